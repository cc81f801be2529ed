"""Only the rows that a table's log counts are read."""

import json
import struct
import sys
import zlib

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

from cautious.errors import InputError
from cautious.io import parquet
from cautious.io.files import SourceFile, find_files
from cautious.training.reading import read_training
from tests.support.files import read_for_scoring, read_rows, through_json, write


def rows(*keys, shop="a"):
    return pa.table({"k": keys, "x": [key + 0.5 for key in keys], "shop": [shop] * len(keys)})


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    path = write(tmp_path_factory.mktemp("t") / "t", {"k": [1, 2], "x": [0.1, 0.2], "y": [1, 2]})
    return read_training(path, "y", id="k")


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    lake = tmp_path_factory.mktemp("lake")
    for keys in ((1, 2), (3, 4)):
        write_deltalake(lake / "table", rows(*keys), partition_by="shop", mode="overwrite")
    (lake / "_link").symlink_to(lake / "table/shop=a")
    return lake


def test_overwritten_rows_are_not_read(lake, trained):
    night = read_for_scoring(lake / "table", trained, keep=["shop"])
    assert night.passthrough.select(["k", "shop"]).to_pydict() == {"k": [3, 4], "shop": ["a", "a"]}
    (file,) = find_files(lake / "table")
    assert file.delta.version == 1 and SourceFile.from_json(through_json(file.to_json())) == file


@pytest.mark.parametrize(
    "path", ["", "table/shop=a", "table/*/*.parquet", "*/shop=a", "**/*.parquet", "_link", None]
)
def test_any_other_way_into_the_table_is_refused(lake, path):
    place = next(lake.glob("table/shop=a/*")) if path is None else lake / path
    with pytest.raises(InputError, match="table is a Delta table.*Give the folder"):
        find_files(place)


@pytest.mark.parametrize("path", ["t", "t/data", "t/data/a.parquet", "t/*/*.parquet", "*/data"])
@pytest.mark.parametrize(
    ("log", "kind"),
    [
        (".hoodie/hoodie.properties", "Hudi"),
        ("metadata/v2.metadata.json", "Iceberg"),
        ("metadata/00001-8c1f-4e2a.gz.metadata.json", "Iceberg"),
        ("_spark_metadata/0", "Spark stream"),
    ],
)
def test_other_tables_with_a_log_are_refused(tmp_path, log, kind, path):
    write(tmp_path / "t/data/a.parquet", rows(1))
    write(tmp_path / "t/metadata/notes.md", "An ordinary folder of this name is no log.")
    assert len(find_files(tmp_path / path)) == 1
    write(tmp_path / "t" / log, "{}")
    with pytest.raises(InputError, match=kind):
        find_files(tmp_path / path)


def edit_log(table, edit):
    log = table / f"_delta_log/{0:020}.json"
    log.write_text(edit(log.read_text()))


@pytest.mark.parametrize("mode", ["name", "id"])
def test_nested_fields_have_the_names_of_the_log(tmp_path, mode):
    orders = [{"total": 2.5, "lines": [{"n": 1}, None]}, None]
    table = rows(1, 2).append_column("order", pa.array(orders))
    write_deltalake(tmp_path, table, configuration={"delta.columnMapping.mode": mode})
    if mode == "id":  # as in a table made from Iceberg's files, only the ids agree
        edit_log(tmp_path, lambda text: text.replace("col-", "other-"))
    assert read_rows(tmp_path) == table.to_pylist()


def test_a_physical_name_counts_only_under_column_mapping(tmp_path):
    write_deltalake(tmp_path, rows(1))
    stale = json.dumps(json.dumps({"delta.columnMapping.physicalName": "col-1"}))[1:-1]
    edit_log(tmp_path, lambda text: text.replace('metadata\\":{}', f'metadata\\":{stale}', 1))
    assert "col-1" in str(DeltaTable(tmp_path).schema().to_json())
    assert read_rows(tmp_path) == rows(1).to_pylist()


@pytest.mark.parametrize("configuration", [None, {"delta.columnMapping.mode": "name"}])
def test_columns_and_partitions_are_those_of_the_log(tmp_path, configuration):
    table = pa.concat_tables([rows(1, shop="a b/c%"), rows(2, shop=None).cast(rows(1).schema)])
    write_deltalake(tmp_path, table, partition_by="shop", configuration=configuration)
    assert sorted(read_rows(tmp_path), key=lambda row: row["k"]) == table.to_pylist()


def test_a_column_that_was_added_later_is_null_in_earlier_files(tmp_path):
    write_deltalake(tmp_path, rows(1))
    later = rows(2).append_column("z", pa.array([7]))
    write_deltalake(tmp_path, later, mode="append", schema_mode="merge")
    assert {row["k"]: row["z"] for row in read_rows(tmp_path)} == {1: None, 2: 7}


def delete_by_vector(table, positions):
    """Commit a deletion vector, as Spark would and deltalake cannot, by the Delta protocol."""
    roaring = struct.pack(
        f"<IIHHI{len(positions)}H", 12346, 1, 0, len(positions) - 1, 16, *positions
    )
    bitmap = struct.pack("<IQI", 1681511377, 1, 0) + roaring
    framed = struct.pack(">BI", 1, len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap))
    vector = {
        "storageType": "p",
        "pathOrInlineDv": write(table / "vector.bin", framed).as_uri(),
        "offset": 1,
        "sizeInBytes": len(bitmap),
        "cardinality": len(positions),
    }
    first = (table / f"_delta_log/{0:020}.json").read_text().splitlines()
    adds = (action["add"] for action in map(json.loads, first) if "add" in action)
    add = min(adds, key=lambda add: add["path"])
    actions = [
        {"remove": {"path": add["path"], "dataChange": True}},
        {"add": add | {"deletionVector": vector}},
    ]
    write(table / f"_delta_log/{1:020}.json", "\n".join(map(json.dumps, actions)))


def test_rows_under_a_deletion_vector_are_not_read(tmp_path, trained, monkeypatch):
    monkeypatch.setattr(parquet, "BATCH_ROWS", 100)
    configuration = {"delta.enableDeletionVectors": "true"}
    write_deltalake(tmp_path, rows(*range(400)), configuration=configuration)
    delete_by_vector(tmp_path, [0, 7, 150])
    live = [key for key in range(400) if key not in (0, 7, 150)]
    assert sorted(pa.table(DeltaTable(tmp_path).scan())["k"].to_pylist()) == live
    night = read_for_scoring(tmp_path, trained, rows_per_piece=90)
    assert night.passthrough["k"].to_pylist() == live
    assert night.passthrough["source_row"].to_pylist() == list(range(397))


def test_a_deletion_vector_concerns_only_its_own_file(tmp_path):
    table, both = tmp_path / "a lake", [rows(1, 2, shop="a b%"), rows(3, 4, shop="c")]
    configuration = {"delta.enableDeletionVectors": "true"}
    write_deltalake(table, pa.concat_tables(both), partition_by="shop", configuration=configuration)
    for file in list(table.glob("shop=*/*")):
        edit_log(table, lambda text, name=file.name: text.replace(name, "part-0.parquet"))
        file.rename(file.with_name("part-0.parquet"))
    delete_by_vector(table, [0])
    (tmp_path / "link").symlink_to(table)
    for path in (table, tmp_path / "link"):
        assert [row["k"] for row in read_rows(path)] == [2, 3, 4]


def test_what_is_missing_is_named(tmp_path, lake, monkeypatch):
    write_deltalake(tmp_path / "holed", rows(1))
    next(tmp_path.glob("holed/*.parquet")).unlink()
    with pytest.raises(InputError, match=r"\.parquet is gone"):
        find_files(tmp_path / "holed")
    write(tmp_path / f"broken/_delta_log/{0:020}.json", "{")
    with pytest.raises(InputError, match="broken cannot be read"):
        find_files(tmp_path / "broken")
    monkeypatch.setitem(sys.modules, "deltalake", None)
    with pytest.raises(InputError, match=r"install cautious\[delta\]"):
        find_files(lake / "table")
