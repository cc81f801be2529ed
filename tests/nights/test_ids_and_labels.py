"""An id keeps its exact value and never costs a row. A label matches as a category does."""

import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from cautious.errors import InputError
from cautious.io.options import TextOptions
from cautious.metrics import UNKNOWN, UNLABELLED
from cautious.training.reading import read_training
from tests.support.files import read_for_scoring, write

LONG = 1_234_567_890_123_456_789
FLOATS, SHORTS = pa.array([None, 2.0]), pa.array([1, 2], pa.int16())
DAYS = [datetime.date(2026, 1, 1), datetime.date(2026, 1, 2)]


def write_column(path, name, cells, **others):
    """Cells in one string are those of a CSV file."""
    if isinstance(cells, str):
        rows = (["5", cell, *others.values()] for cell in cells.split("/"))
        return write(path, "".join("\t".join(row) + "\n" for row in [["x", name, *others], *rows]))
    columns = {key: [value] * len(cells) for key, value in ({"x": 0.5} | others).items()}
    return write(path, columns | {name: cells})


def ids_at_night(folder, trained_ids, *files, **options):
    trained = read_training(write_column(folder / "t", "k", trained_ids, y="a"), "y", id="k")
    for number, ids in enumerate(files):
        write_column(folder / f"night/{number}", "k", ids)
    night = read_for_scoring(folder / "night", trained, rows_per_piece=1, **options)
    assert not len(night.rejected)
    return night.passthrough["k"].combine_chunks()


@pytest.mark.parametrize(
    ("trained", "files", "expected"),
    [
        (FLOATS, [[LONG, LONG + 1]], pa.array([LONG, LONG + 1])),
        (FLOATS, [f"{LONG}/{LONG + 1}"], pa.array([LONG, LONG + 1])),
        (FLOATS, [[1.0, np.nan], [LONG]], pa.array([1, None, LONG])),
        (FLOATS, [[7], "8.0/NA/1.5"], pa.array([7.0, 8.0, None, 1.5])),
        (FLOATS, ["1.1/1.10"], pa.array(["1.1", "1.10"])),
        (FLOATS, ["007/$5"], pa.array(["007", "$5"])),
        (FLOATS.cast(pa.float32()), [[2.0**24 + 1]], pa.array([2**24 + 1])),
        (SHORTS, [[40_000]], pa.array([40_000])),
        (SHORTS, [[3], "4/5.0"], pa.array([3, 4, 5], pa.int16())),
        (SHORTS, [SHORTS, "40000"], pa.array([1, 2, 40_000])),
        (SHORTS, [pa.array([2**63], pa.uint64())], pa.array([2**63], pa.uint64())),
        (SHORTS, [pa.array([2**63], pa.uint64()), [-1]], pa.array([str(2**63), "-1"])),
        (SHORTS, [[3], "007/A-1"], pa.array(["3", "007", "A-1"])),
        (SHORTS, [[1.5]], pa.array(["1.5"])),
        (SHORTS, [f"{LONG}000"], pa.array([f"{LONG}000"])),
        (["a", "b"], [[LONG], "1.0"], pa.array([str(LONG), "1.0"])),
        (DAYS, ["2026-01-01/2026-01-02"], pa.array(DAYS)),
        (DAYS, [[datetime.datetime(2026, 1, 1, 9)]], pa.array(["2026-01-01 09:00:00.000000"])),
    ],
)
def test_ids_keep_their_type_or_else_widen(tmp_path, trained, files, expected):
    assert ids_at_night(tmp_path, trained, *files).equals(expected)


def test_an_id_with_a_thousands_point_does_not_become_1(tmp_path):
    commas = TextOptions(decimal=",")
    assert ids_at_night(tmp_path, SHORTS, "1/1.000", text=commas).to_pylist() == ["1", "1.000"]
    path = write(tmp_path / "t.csv", "k;x;y\n1.000;0,5;a\n2.000;1,5;b\n")
    assert read_training(path, "y", id="k", text=commas).roles["id_type"] == "string"


@pytest.mark.parametrize("save", [pd.DataFrame.to_parquet, pd.DataFrame.to_feather])
@pytest.mark.parametrize("index", [pd.RangeIndex(50, 10, -4), pd.Index(np.arange(10) ** 2)])
@pytest.mark.parametrize(("name", "id"), [("k", "k"), (None, "__index_level_0__")])
def test_a_pandas_index_can_be_the_id(tmp_path, save, index, name, id):
    frame = pd.DataFrame({"x": np.arange(10) / 3, "y": [1, 2] * 5}, index.rename(name))
    save(frame, tmp_path / "t")
    assert read_training(tmp_path / "t", "y").schema.names == ["x"]
    night = read_for_scoring(tmp_path / "t", read_training(tmp_path / "t", "y", id=id), 3)
    assert night.passthrough[id].to_pylist() == index.tolist()


def test_the_range_index_of_a_table_that_was_cut_is_not_believed(tmp_path):
    frame = pd.DataFrame({"x": [0.5, 1.5, 2.5], "y": [1, 2, 1]}).rename_axis("k")
    path = write(tmp_path / "t", pa.Table.from_pandas(frame).slice(1))
    with pytest.raises(InputError, match="no column 'k'"):
        read_training(path, "y", id="k")


@pytest.mark.parametrize(
    ("classes", "labels", "codes"),
    [
        (["billing", "sales"], ["SALES", " Billing.", "other", None], [1, 0, UNKNOWN, UNLABELLED]),
        (["1", "2"], [2.0, 1.0], [1, 0]),
        (["1.0", "2.0"], [2, 1], [1, 0]),
        (["false", "true"], "True/FALSE", [1, 0]),
        (["no", "yes"], [True, False], [1, 0]),
        ([0, 1], [True, False], [1, 0]),
        ([7, 8], "007/8.0/9", [0, 1, UNKNOWN]),
        ([False, True], "yes/0", [1, 0]),
    ],
)
def test_a_label_matches_in_any_spelling(tmp_path, classes, labels, codes):
    trained = read_training(write_column(tmp_path / "t", "y", classes), "y")
    night = read_for_scoring(write_column(tmp_path / "n", "y", labels), trained)
    assert night.codes.tolist() == codes
    for code, label in zip(codes, night.passthrough["y"].to_pylist(), strict=True):
        assert code < 0 or label == classes[code]


@pytest.mark.parametrize("labels", [["cat", None, "dog"], "cat//dog"])
def test_a_night_with_no_known_label_stops(tmp_path, labels):
    trained = read_training(write_column(tmp_path / "t", "y", ["a", "b"]), "y")
    write_column(tmp_path / "night/0", "y", pa.nulls(3))
    assert read_for_scoring(tmp_path / "night", trained).codes.tolist() == [UNLABELLED] * 3
    write_column(tmp_path / "night/1", "y", labels)
    with pytest.raises(InputError, match=r"'y' of .*night/1 .*'cat', 'dog'.*model: 'a', 'b'"):
        read_for_scoring(tmp_path / "night", trained)
    write_column(tmp_path / "night/2", "y", ["b"])
    assert read_for_scoring(tmp_path / "night", trained).codes[-1] == 1
