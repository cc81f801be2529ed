"""The same on a disk, on S3, and on Google's and Azure's storage."""

import gzip

import numpy as np
import pyarrow as pa
import pytest
from deltalake import write_deltalake

from cautious.cluster.faults import is_bad_input
from cautious.errors import InputError
from cautious.io.files import find_files
from cautious.io.locations import Location
from tests.support.clouds import AZURE_KEY
from tests.support.files import read_rows


def names(folder):
    return [file.path.removeprefix(f"{folder.path}/") for file in folder.files(recursive=True)]


def test_write_move_and_delete(anywhere):
    file, moved = anywhere / "a b/é.csv", anywhere / "c/d/moved.csv"
    assert not anywhere.exists() and names(anywhere) == []
    with pytest.raises(FileNotFoundError):
        file.read_bytes()
    for content in (b"first and longer", b"", b"second"):
        file.write_bytes(content)
        assert Location.parse(str(file)).read_bytes() == content
    assert file.is_file() and file.parent.is_folder()
    moved.write_bytes(b"old")
    file.move_to(moved)
    assert names(anywhere) == ["c/d/moved.csv"] and moved.read_bytes() == b"second"
    moved.parent.delete_if_empty()
    assert moved.exists()
    for _ in range(2):
        file.delete()
        (anywhere / "c").delete_folder()
    assert names(anywhere) == [] and not (anywhere / "c").exists()


def test_a_failed_write_leaves_the_old_file_and_nothing_else(anywhere):
    file = anywhere / "file"
    file.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), file.writing() as sink:
        sink.write(b"half of the new")
        assert file.read_bytes() == b"old"
        raise KeyboardInterrupt
    assert [each.read_bytes() for each in anywhere.files()] == [b"old"]


def test_a_streamed_file_gets_its_content_type(anywhere):
    with (anywhere / "review.csv").writing() as sink:
        sink.write(b"x,y")
    with (anywhere / "review.csv").open() as source:
        expected = b"text/csv; charset=utf-8" if anywhere.is_remote else None
        assert source.metadata().get("Content-Type") == expected


def test_files_are_found_and_read(anywhere):
    values = np.random.default_rng(0).normal(size=30_000)  # too many to be fetched at once
    (anywhere / "shop=a/rows.parquet").write_table(pa.table({"x": values}), row_group_size=9000)
    (anywhere / "shop=b/rows.csv.gz").write_bytes(gzip.compress(b"x\n2.5\n"))
    (anywhere / "_SUCCESS").write_bytes(b"")
    expected = [*({"x": x, "shop": "a"} for x in values), {"x": "2.5", "shop": "b"}]
    assert read_rows(anywhere) == read_rows(anywhere / "*/rows.*") == expected
    (anywhere / "t/.hoodie/log").write_bytes(b"")
    with pytest.raises(InputError, match="Hudi"):
        find_files(anywhere)


# Google's emulator lacks the XML interface by which deltalake lists a table's log.
@pytest.mark.slow
@pytest.mark.parametrize("anywhere", ["s3", "abfs"], indirect=True)
def test_a_delta_table(anywhere, tmp_path):
    for x in (1, 2):
        rows = pa.table({"x": [x], "shop": ["a b"]})
        write_deltalake(tmp_path / "lake", rows, partition_by="shop", mode="overwrite")
    lake = Location.parse(tmp_path / "lake")
    for name in names(lake):
        (anywhere / name).write_bytes((lake / name).read_bytes())
    assert read_rows(anywhere) == [{"x": 2, "shop": "a b"}]
    with pytest.raises(InputError, match="is a Delta table"):
        find_files(anywhere / "shop=a%20b")


@pytest.mark.slow
def test_azure_with_the_account_in_the_address_or_a_wrong_key(azure, monkeypatch):
    ((name, settings),) = azure.items()
    monkeypatch.setenv(name, settings)
    Location.parse("abfss://nights@tests.dfs.core.windows.net/named").write_bytes(b"x")
    assert Location.parse("az://nights/named").read_bytes() == b"x"
    monkeypatch.setenv(name, settings.replace(AZURE_KEY, "aHVzaA=="))
    with pytest.raises(OSError) as caught:
        Location.parse("az://nights/named").read_bytes()
    assert is_bad_input(caught.value) and "aHVzaA" not in str(caught.value)
