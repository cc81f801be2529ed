import os
import subprocess
import sys

import pytest

SOURCE = """
from cautious._native.jit import jit

@jit
def double(x):
    return 2 * x

print(double(21), sum(double.stats.cache_hits.values()))
"""


@pytest.mark.parametrize("has_home", [True, False])
def test_code_is_cached_where_the_package_folder_takes_no_cache(tmp_path, has_home):
    # A file in a folder's place stops root too, which permissions would not.
    (tmp_path / "__pycache__").touch()
    (tmp_path / "script.py").write_text(SOURCE)
    home = str(tmp_path / ("home" if has_home else "__pycache__"))
    environment = os.environ | {"HOME": home, "XDG_CACHE_HOME": home, "TMPDIR": str(tmp_path)}
    environment.pop("NUMBA_CACHE_DIR", None)
    command = [sys.executable, tmp_path / "script.py"]
    runs = [subprocess.check_output(command, env=environment, text=True) for _ in range(2)]
    assert [run.split() for run in runs] == [["42", "0"], ["42", "1"]]


def test_a_change_to_a_called_file_outdates_the_cache(tmp_path):
    (tmp_path / "script.py").write_text(
        "from other import FACTOR\n" + SOURCE.replace("2 *", "FACTOR *")
    )
    for factor in (2, 10):
        (tmp_path / "other.py").write_text(f"FACTOR = {factor}")
        printed = subprocess.check_output([sys.executable, tmp_path / "script.py"], text=True)
        assert printed.split() == [str(21 * factor), "0"]
