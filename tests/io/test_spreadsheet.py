"""CSV for a spreadsheet: nothing runs as a formula, and everything reads back."""

import csv
import datetime
from dataclasses import replace

import numpy as np
import pyarrow as pa
from numpy.testing import assert_array_equal

from cautious.io.spreadsheet import write_csv
from cautious.training.reading import read_training
from tests.support.files import write

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "\r=1", "\uff1d1", '=CALL("x")']


def written(path, *tables):
    with open(path, "wb") as sink:
        write_csv(map(pa.table, tables), sink)
    with open(path, encoding="utf-8-sig", newline="") as source:
        return list(csv.reader(source))


def test_no_cell_runs_as_a_formula(tmp_path):
    columns = {"=name": FORMULAS, "prediction_set": [[cell, "b"] for cell in FORMULAS]}
    header, *rows = written(tmp_path / "a.csv", columns)
    assert header == ["'=name", "prediction_set"]
    assert rows == [[f"'{cell}", f"'{cell} | b"] for cell in FORMULAS]


def test_numbers_and_sets_stay_plain_under_one_header(tmp_path):
    columns = {"x": [-1.5], "code": ["-3"], "prediction_set": [[2, 10]], "day": [datetime.date.max]}
    row = ["-1.5", "-3", "2 | 10", "9999-12-31"]
    assert written(tmp_path / "a.csv", columns, columns) == [list(columns), row, row]


def test_a_file_reads_back_with_the_same_values(tmp_path):
    rng = np.random.default_rng(0)
    words = ["=1+1", "'=1", "'quoted'", "-", "a,b", 'say "hi"', "two\nlines", "é"]
    columns = {
        "=x": pa.array(rng.normal(size=40), pa.float32(), mask=rng.random(40) < 0.2),
        "word": words * 5,
        "flag": [True, False, None, True] * 10,
        "wait": pa.array(rng.integers(-5000, 5000, 40), pa.duration("ms")),
        "vector": pa.array([None, *rng.normal(size=(39, 3)).tolist()], pa.list_(pa.float32(), 3)),
        "y": ["+", "-", "@home", "-1"] * 10,
    }
    written(tmp_path / "a.csv", columns)
    again = read_training(tmp_path / "a.csv", "y")
    stored = read_training(write(tmp_path / "a.parquet", columns), "y")
    # A duration is written as bare seconds, so only its unit is lost.
    for ours, theirs in zip(again.schema.columns, stored.schema.columns, strict=True):
        assert ours == replace(theirs, unit="", scale="")
    assert again.schema.width == 7
    assert_array_equal(again.rows.values, stored.rows.values)
    assert again.classes[again.codes].tolist() == columns["y"]
