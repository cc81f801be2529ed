"""What is created is no more readable than what it is made from."""

import os
import stat

import pytest

from cautious.io.files import output_location
from tests.support.files import write


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize(
    ("file_mode", "folder_mode", "expected"),
    [(0o644, 0o755, 0o644), (0o640, 0o755, 0o640), (0o600, 0o755, 0o600), (0o644, 0o700, 0o600)],
)
def test_the_strictest_file_or_folder_of_the_input_decides(
    tmp_path, file_mode, folder_mode, expected
):
    write(tmp_path / "in/open.csv", "x")
    write(tmp_path / "in/rows.csv", "x").chmod(file_mode)
    (tmp_path / "in").chmod(folder_mode)
    (tmp_path / "out").mkdir(0o755)
    (output_location(tmp_path / "out", tmp_path / "in") / "new/file").write_bytes(b"")
    assert mode(tmp_path / "out/new/file") == expected
    assert mode(tmp_path / "out/new") == expected | (expected & 0o444) >> 2
    assert mode(tmp_path / "out") == 0o755


@pytest.mark.skipif(os.geteuid() != 0, reason="only root may give a file to any group")
def test_another_group_s_input_is_not_opened_to_ours(tmp_path):
    os.chown(rows := write(tmp_path / "rows.csv", "x"), -1, os.getegid() + 1)
    rows.chmod(0o640)
    output_location(tmp_path / "file", rows).write_bytes(b"")
    assert mode(tmp_path / "file") == 0o600
