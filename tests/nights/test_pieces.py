"""Scoring input: every row comes back once, with its columns in settled types."""

import datetime
import os
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal

from cautious.columns.schema import Column, Schema
from cautious.errors import InputError
from cautious.io import lines
from cautious.io.files import find_files
from cautious.io.locations import Location
from cautious.metrics import UNKNOWN, UNLABELLED
from cautious.nights.input import survey
from cautious.nights.input.pieces import read_piece
from cautious.nights.input.plan import plan_pieces
from cautious.nights.input.request import Request
from cautious.training.reading import read_training
from tests.support.files import read_for_scoring, write

REQUEST = Request(Schema((Column("x"),)), pa.array(["a", "b"]))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    columns = {"k": pa.array([1, 2], pa.int32()), "x": [0.5, 1.5], "y": [1, 2]}
    return read_training(write(tmp_path_factory.mktemp("t") / "t.parquet", columns), "y", id="k")


def write_random_file(path, keys, rng):
    """Each row's x equals its key, or the row is spoilt. Returns the keys of the spoilt rows."""
    spoilt = {key for key in keys if rng.random() < 0.15}
    if rng.random() < 0.5:
        x = pa.array([1e200 if key in spoilt else key for key in keys], pa.float64())
        table = pa.table({"x": x, "k": pa.array(keys, pa.int64())})
        pq.write_table(table, path, row_group_size=int(rng.integers(1, 40)))
        return spoilt
    faults = ["{0},oops", "{0},-1e200", "{0}", "{0},1,2", '{0},"1']
    rows = [(rng.choice(faults) if key in spoilt else "{0},{0}").format(key) for key in keys]
    endings = rng.choice(["\n", "\r\n", "\n\n", "\n,\n"], len(rows), p=[0.7, 0.1, 0.1, 0.1])
    write(path, "k,x\n" + "".join(row + end for row, end in zip(rows, endings, strict=True)))
    return spoilt


@pytest.mark.parametrize("seed", range(40))
def test_input_rows_equal_predictions_plus_rejected(tmp_path, monkeypatch, trained, seed):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(survey, "MAX_GROUP_ROWS", 20)
    monkeypatch.setattr(lines, "BLOCK_BYTES", int(rng.integers(20, 500)))
    places, spoilt = [], set()
    for number, n_rows in enumerate(rng.choice([0, 1, 3, 20, 50], rng.integers(1, 6)).tolist()):
        path = tmp_path / f"part-{number}"
        spoilt |= write_random_file(path, list(range(len(places), len(places) + n_rows)), rng)
        places += [(str(path), row) for row in range(n_rows)]

    night = read_for_scoring(tmp_path, trained, rows_per_piece=int(rng.integers(5, 60)))

    good = [row for row in range(len(places)) if row not in spoilt]
    assert night.plan.n_rows == len(places)
    assert night.passthrough["row_id"].to_pylist() == night.passthrough["k"].to_pylist() == good
    assert night.values[:, 0].tolist() == good
    assert night.rejected["row_id"].to_pylist() == sorted(spoilt)
    assert all(night.rejected["error"].to_pylist())
    for row in night.passthrough.to_pylist() + night.rejected.to_pylist():
        assert (row["source_file"], row["source_row"]) == places[row["row_id"]]


def plan_for(data, staging, rows_per_piece):
    surveys = survey.survey_files(find_files(data), REQUEST, Location.parse(staging))
    return plan_pieces(surveys, REQUEST, rows_per_piece)


def test_a_huge_row_group_is_staged_and_cut_evenly(tmp_path):
    x = np.arange(survey.MAX_GROUP_ROWS + 1000.0)
    path = write(tmp_path / "big.parquet", {"x": x, "unused": x})
    plan = plan_for(path, tmp_path / "staging", 100_000)
    assert [piece.n_rows for piece in plan.pieces] == [100_000, 100_000, len(x) - 200_000]
    for staged in (tmp_path / "staging").iterdir():
        assert pq.read_metadata(staged).row_group(0).num_rows < 20_000
        assert "unused" not in pq.read_schema(staged).names
    assert_array_equal(read_piece(plan.pieces[1], REQUEST).rows.values[:, 0], x[100_000:200_000])


def test_a_row_group_of_many_pieces_is_decoded_once(tmp_path):
    x = np.arange(50_000.0)
    files, size = find_files(write(tmp_path / "a", {"x": x})), survey.PieceSize(lambda n: 1000)
    (found,) = survey.survey_files(files, REQUEST, Location.parse(tmp_path / "staging"), size)
    assert all(part.staged for part in found.parts)
    piece = plan_pieces([found], REQUEST, 1000).pieces[16]
    assert_array_equal(read_piece(piece, REQUEST).rows.values[:, 0], x[16_000:17_000])


def test_small_files_share_pieces_and_are_not_copied(tmp_path):
    for number in range(300):
        write(tmp_path / f"in/{number:03d}.parquet", {"x": [number, number]})
    plan = plan_for(tmp_path / "in", tmp_path / "staging", 100_000)
    assert len(plan.pieces) == 2 and not (tmp_path / "staging").exists()
    values = np.concatenate([read_piece(piece, REQUEST).rows.values for piece in plan.pieces])
    assert_array_equal(values[:, 0], np.repeat(range(300), 2))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda path: os.utime(path, ns=(0, 0)), "has changed"),
        (lambda path: write(path, {"z": [1]}), "has changed"),
        (lambda path: write(path, b"PAR1\x15"), "has changed"),
        (os.unlink, "is gone"),
    ],
)
def test_a_file_that_changes_after_the_plan(tmp_path, change, message):
    path = write(tmp_path / "a.parquet", {"x": [1.0, 2.0]})
    plan = plan_for(path, tmp_path / "staging", 10)
    change(path)
    with pytest.raises(InputError, match=f"a.parquet {message} since the run began"):
        read_piece(plan.pieces[0], REQUEST)


@pytest.mark.parametrize(
    ("columns", "keep", "message"),
    [
        ({"k": [1], "xx": [1]}, [], r"b\.parquet has no column 'x' \(did you mean 'xx'"),
        ({"x": [1]}, [], r"b\.parquet has no column 'k'.*--id"),
        ({"k": [1], "x": [1]}, ["note"], r"b\.parquet has no column 'note'.*--keep"),
        ({"k": [1], "x": [datetime.date.min]}, [], r"b\.parquet: column 'x' has the type date"),
    ],
)
def test_a_missing_column_in_any_file_stops_the_job(tmp_path, trained, columns, keep, message):
    write(tmp_path / "a.parquet", {"k": [1], "x": [1], "note": ["hm"]})
    write(tmp_path / "b.parquet", columns)
    with pytest.raises(InputError, match=message):
        read_for_scoring(tmp_path, trained, keep=keep)


def test_the_id_and_the_label_take_their_training_types(tmp_path, trained):
    text = "k,x,y\n1.0,1,2.0\n2,1,3\n3,1,cat\n4,1,NA\nk,x,y\n"
    night = read_for_scoring(write(tmp_path / "a.csv", text), trained)
    assert night.passthrough["k"].equals(pa.chunked_array([[1, 2, 3, 4]], pa.int32()))
    assert night.passthrough["y"].to_pylist() == [2, 3, None, None]
    assert night.codes.tolist() == [1, UNKNOWN, UNKNOWN, UNLABELLED]
    assert night.rejected["error"].to_pylist() == ["the row repeats the header"]


@pytest.mark.parametrize(
    ("text", "stored", "expected"),
    [
        ("007", ["8"], ["007", "8"]),
        ("7", ["x"], ["7", "x"]),
        ("7", [1.5], [7.0, 1.5]),
        ('"1,5"', [2], [1.5, 2.0]),
        ("NA", [2], [None, 2]),
        ("NA", pa.nulls(1), ["NA", None]),
        ("+4930123", [2], ["+4930123", "2"]),
        ("12345678901234567890123", [2], ["12345678901234567890123", "2"]),
        ("01/02/2026", pa.nulls(1), ["01/02/2026", None]),
        ("2026-02-01", [datetime.date.max], [datetime.date(2026, 2, 1), datetime.date.max]),
        ("", [{"a": [1]}], [None, {"a": [1]}]),
    ],
)
def test_a_kept_column_gets_one_type_that_loses_nothing(tmp_path, trained, text, stored, expected):
    write(tmp_path / "a.csv", f"k,x,note\n1,1,{text}\n")
    write(tmp_path / "b.parquet", {"k": [2], "x": [1], "Note": stored})
    night = read_for_scoring(tmp_path, trained, rows_per_piece=1, keep=["note"])
    assert night.passthrough["note"].equals(pa.chunked_array([expected]))


def test_an_input_with_no_rows_has_the_same_columns(tmp_path, trained):
    empty = read_for_scoring(write(tmp_path / "a.csv", "k,x\n"), trained)
    filled = read_for_scoring(write(tmp_path / "b.csv", "k,x,y\n1,1,1\n"), trained)
    assert (empty.plan.n_rows, empty.values.shape) == (0, (0, 1))
    assert empty.passthrough.schema == filled.passthrough.schema
    assert empty.rejected.schema == filled.rejected.schema


def test_clashing_names_are_prefixed(tmp_path, trained):
    keep = ["row_id", "input_row_id", "Reason", "error", "x", "K"]
    path = write(tmp_path / "a.parquet", {name: [1] for name in keep})
    night = read_for_scoring(path, trained, keep=keep, reserved=["reason"])
    names = ["k", "input_input_row_id", "input_row_id", "input_Reason", "input_error", "x", "y"]
    assert night.passthrough.column_names[3:] == names


def test_scoring_a_training_file_or_its_copy_gives_a_warning(tmp_path):
    file = write(tmp_path / "t.parquet", {"k": [1, 2], "x": [0.5, 1.5], "y": [1, 2]})
    trained = read_training(file, "y", id="k")
    assert "t.parquet is a training file" in read_for_scoring(file, trained).warnings
    copy = write(tmp_path / "copy.csv", "x,k\n0.5,1\n1.5,2\n")
    assert "copy.csv is a training file" in read_for_scoring(copy, trained).warnings
    other = write(tmp_path / "other.parquet", {"k": [1, 2], "x": [0.5, 2.5], "y": [1, 2]})
    assert not read_for_scoring(other, trained).warnings


def with_columns(trained, *columns):
    return replace(trained, schema=Schema(columns))


def test_texts_and_dates_may_be_absent_or_nonsense_with_one_warning(tmp_path, trained):
    note = Column("note", "text", optional=True)
    when = Column("when", "date", parts=("hour",), optional=True)
    model = with_columns(trained, Column("x"), note, when)
    write(tmp_path / "a.csv", "k,x,note,when\n1,1,late,2026-01-05 07:00\n2,2,,soon\n")
    write(tmp_path / "b.parquet", {"k": [3], "x": [3], "when": [[1, 2]]})
    write(tmp_path / "c.csv", "k,x,when\n4,4,never\n")
    night = read_for_scoring(tmp_path, model, rows_per_piece=1)
    assert night.values[:, 0].tolist() == [1, 2, 3, 4] and not len(night.rejected)
    assert np.isnan(night.values[:, 1:]).tolist() == [[False, False]] + [[True, True]] * 3
    (warning,) = night.warnings.splitlines()
    assert "without 'note'" in warning and "cannot be read in 'when'" in warning
    assert "day or the month comes first" in warning

    with pytest.raises(InputError, match=r"b\.parquet has no column 'note'"):
        read_for_scoring(tmp_path, with_columns(trained, note))


def test_a_piece_names_the_new_categories_of_its_good_rows(tmp_path, trained):
    model = with_columns(trained, Column("x"), Column("town", "category", ("Cork",)))
    text = "k,x,town\n1,1,Oslo\n2,1,CORK\n3,oops,Rome\n4,1,\n5,1,Bern\n"
    (piece,) = read_for_scoring(write(tmp_path / "a.csv", text), model).pieces
    assert piece.new_levels["town"].to_pylist() == ["Oslo", "Bern"]
