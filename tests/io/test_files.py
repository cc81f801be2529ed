"""Finding the input, and naming a file that cannot be read."""

import bz2
import gzip
import io
import json
import lzma
import os
import zipfile

import numpy as np
import pyarrow as pa
import pytest

from cautious.errors import InputError
from cautious.io.files import SourceFile, describe_change, find_files
from cautious.training.reading import read_training
from tests.support.files import read_for_scoring, sample, through_json, write

FRAME = sample(3000)
PARQUET, TEXT = FRAME.to_parquet(), FRAME.to_csv(index=False).encode()


@pytest.fixture
def tree(tmp_path):
    data = [
        "a.csv",
        "day=1/b.parquet",
        "day=2/_kind=x%2Fy/c.parquet",
        "odd [1]/d.csv",
        "readme.csv",
    ]
    side = ["_SUCCESS", ".a.csv.crc", "a.csv.md5", "_temporary/e.csv", "README.md", "~$a.csv"]
    for name in data + side:
        write(tmp_path / name, "x")
    return tmp_path


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("", "abcdr"),
        ("*", "abcdr"),
        ("**", "abcdr"),
        ("*.csv", "ar"),
        ("**/*.parquet", "bc"),
        ("day=*", "bc"),
        ("day=[2-3]/*/*", "c"),
        ("odd [1]", "d"),
        ("odd [1]/*.csv", "d"),
        ("_temporary/e.csv", "e"),
    ],
)
def test_paths_and_globs(tree, pattern, names):
    assert "".join(file.location.name[0] for file in find_files(tree / pattern)) == names


def test_partitions_survive_json(tree):
    file = find_files(tree / "day=2")[0]
    assert (file.outer[-1], file.partitions) == (("day", "2"), (("_kind", "x/y"),))
    assert SourceFile.from_json(through_json(file.to_json())) == file


def test_a_folder_in_the_given_path_is_no_feature_but_can_be_kept(tmp_path):
    trained = read_training(write(tmp_path / "split=train/a.csv", "x,y\n1.5,a\n2.5,b\n"), "y")
    assert trained.schema.names == ["x"]
    night = read_for_scoring(
        write(tmp_path / "split=test/a.csv", "x\n3\n"), trained, keep=["split"]
    )
    assert night.passthrough["split"].to_pylist() == ["test"]


@pytest.mark.parametrize(
    "folders", ["year=2026/month=3/day={}", "Date=2026-03-0{}/hour=7", "loaded=2026030{}", "dt={}"]
)
def test_folders_of_time_are_no_features_but_can_be_kept(tmp_path, folders):
    for day in range(1, 4):
        write(tmp_path / folders.format(day) / f"shop=s{day}/a.csv", f"x,y\n{day}.5,a\n2.25,b\n")
    trained = read_training(tmp_path, "y")
    assert trained.schema.names == ["x", "shop"]
    name = folders.partition("=")[0]
    assert read_for_scoring(tmp_path, trained, keep=[name]).passthrough[name].null_count == 0


def test_an_earlier_model_still_gets_the_folder_that_it_learnt_from(tmp_path):
    trained = read_training(write(tmp_path / "t.csv", "x,day,y\n1.5,1,a\n2.5,2,b\n"), "y")
    write(tmp_path / "night/day=20/a.csv", "x\n3\n")
    assert read_for_scoring(tmp_path / "night", trained).values.tolist() == [[3, 20]]


@pytest.mark.parametrize(
    ("path", "message"),
    [("gone", "does not exist"), ("*.tsv", "No file matches"), ("none", "holds no data file")],
)
def test_nothing_to_read(tree, path, message):
    write(tree / "none/_SUCCESS", "")
    with pytest.raises(InputError, match=message):
        find_files(tree / path)


def test_a_list_of_files_stands_for_them(tree):
    chosen = find_files(tree)[1:3]
    listing = write(tree / "_some.files.json", json.dumps([file.to_json() for file in chosen]))
    assert find_files(listing) == chosen
    with pytest.raises(InputError, match="is no list of files"):
        find_files(write(listing, '{"x": 1}'))


def test_changes_are_described(tree):
    before = find_files(tree)
    assert describe_change(before, find_files(tree)) is None
    write(tree / "z.csv", "x")
    assert describe_change(before, find_files(tree)) == f"{tree}/z.csv is new"
    (tree / "readme.csv").unlink()
    assert describe_change(before, find_files(tree)) == f"{tree}/readme.csv is gone"
    os.utime(tree / "a.csv", ns=(0, 0))
    assert describe_change(before, find_files(tree)) == f"{tree}/a.csv has changed"


def zipped(*names):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name in names:
            archive.writestr(name, TEXT)
    return content.getvalue()


def first_half(content):
    return content[: len(content) // 2]


def with_hole(content):
    return content[:200] + b"\xff" * 200 + content[400:]


def saved(save):
    content = io.BytesIO()
    save(content)
    return content.getvalue()


BROKEN = {
    "cut.parquet": (first_half(PARQUET), "truncated or damaged"),
    "holed.parquet": (PARQUET[:5] + bytes(5000) + PARQUET[5005:], "truncated or damaged"),
    "text.parquet": (TEXT, "not a Parquet file"),
    "cut.csv.gz": (first_half(gzip.compress(TEXT)), "truncated or damaged"),
    "cut.csv.xz": (first_half(lzma.compress(TEXT)), "truncated or damaged"),
    "cut.csv.zst": (first_half(pa.compress(TEXT, "zstd", asbytes=True)), "truncated or damaged"),
    "cut.csv.lz4": (first_half(pa.compress(TEXT, "lz4", asbytes=True)), "truncated or damaged"),
    "cut.zip": (first_half(zipped("a.csv")), "truncated or damaged"),
    "two.zip": (zipped("a.csv", "b.csv"), "an archive of 2 files"),
    "book.xlsx": (zipped("[Content_Types].xml", "xl/workbook.xml"), "no workbook"),
    "packed.parquet.gz": (gzip.compress(PARQUET), "a compressed Parquet file"),
    "rows.json": (b'[{"amount": 1}]\n', "a JSON file"),
    "cut.csv.bz2": (first_half(bz2.compress(TEXT)), "truncated or damaged"),
    "holed.csv.gz": (with_hole(gzip.compress(TEXT)), "truncated or damaged"),
    "holed.csv.xz": (with_hole(lzma.compress(TEXT)), "truncated or damaged"),
    "bad.csv.zst": (b"\x28\xb5\x2f\xfd" + b"\xff" * 99, "truncated or damaged"),
    "cut.feather": (first_half(saved(FRAME.to_feather)), "truncated or damaged"),
    "cut.orc": (first_half(saved(FRAME.to_orc)), "truncated or damaged"),
    "noise.bin": (np.random.default_rng(0).bytes(5000), "a binary file"),
    "notes.txt": (b"Ask about the May export.\n", "has no column"),
}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return read_training(write(tmp_path_factory.mktemp("t") / "t.parquet", PARQUET), "label", "id")


@pytest.mark.parametrize("name", BROKEN)
def test_a_truncated_or_foreign_file_is_named(tmp_path, trained, name):
    content, cause = BROKEN[name]
    write(tmp_path / "a.parquet", PARQUET)
    write(tmp_path / name, content)
    with pytest.raises(InputError, match=f"{name} .*{cause}"):
        read_training(tmp_path, "label")
    with pytest.raises(InputError, match=f"{name} .*{cause}"):
        read_for_scoring(tmp_path, trained)


def test_a_file_of_no_bytes_is_named_and_passed_over(tmp_path, trained):
    write(tmp_path / "a.parquet", FRAME[:5])
    write(tmp_path / "b.parquet", b"")
    night = read_for_scoring(tmp_path, trained)
    assert len(night.values) == 5
    assert "b.parquet is empty" in night.warnings
