"""Labels, roles, bad rows and review files in a training input."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from cautious.errors import InputError
from cautious.io import lines
from cautious.io.options import TextOptions
from cautious.io.spreadsheet import write_csv
from cautious.training.reading import read_training
from tests.support.files import read_for_scoring, sample, sample_values, write

RNG = np.random.default_rng(0)


def train_on_labels(tmp_path, labels):
    """Labels in one string are the cells of a CSV file."""
    if isinstance(labels, str):
        content = "x,y\n" + "".join(f"0.5,{label}\n" for label in labels.split("/"))
    else:
        content = {"x": [0.5] * len(labels), "y": labels}
    return read_training(write(tmp_path / "t", content), "y")


@pytest.mark.parametrize(
    ("labels", "kind", "classes", "n_unlabelled"),
    [
        (["10", "9", None, " "], pa.string(), ["10", "9"], 2),
        (pa.array([10, 9, None], pa.int8()), pa.int8(), [9, 10], 1),
        ([1.0, 2.0, np.nan], pa.float64(), [1, 2], 1),
        ([True, False], pa.bool_(), [False, True], 0),
        (pa.array(["b", "a"]).dictionary_encode(), pa.string(), ["a", "b"], 0),
        ("10/9/", pa.int64(), [9, 10], 1),
        ("1.0/2.0/NA", pa.int64(), [1, 2], 1),
        ("1.000e+00/1.200E+01/\uff11", pa.int64(), [1, 12], 0),
        ("TRUE/false", pa.bool_(), [False, True], 0),
        ("007/7/1e3", pa.string(), ["007", "1e3", "7"], 0),
        ("NA/None/null/", pa.string(), ["NA", "None"], 2),
        ("a/b/NULL/nan", pa.string(), ["a", "b"], 2),
    ],
)
def test_labels_keep_their_type(tmp_path, labels, kind, classes, n_unlabelled):
    data = train_on_labels(tmp_path, labels)
    assert (data.roles["label_type"], data.classes.tolist()) == (str(kind), classes)
    assert data.n_unlabelled == n_unlabelled
    assert (f"Left out {n_unlabelled} unlabelled" in " ".join(data.warnings)) == bool(n_unlabelled)
    night = read_for_scoring(tmp_path / "t", data)
    assert "is a training file" in night.warnings
    assert night.passthrough["y"].type == kind
    assert_array_equal(night.codes[data.row_ids], data.codes)
    assert night.passthrough["y"].null_count == n_unlabelled


@pytest.mark.parametrize("labels", [[0.5, 1.0], "0.5/1.25", list(range(50)), [np.inf, 1.0]])
def test_a_continuous_label_is_refused(tmp_path, labels):
    with pytest.raises(InputError, match="'y' is continuous"):
        train_on_labels(tmp_path, labels)


@pytest.mark.parametrize("as_csv", [False, True])
def test_labels_that_differ_only_in_case_or_spaces(tmp_path, as_csv):
    labels = ["cat", "cat ", "Dog", "dog", "dog"]
    data = train_on_labels(tmp_path, "/".join(labels) if as_csv else labels)
    assert data.classes.tolist() == ["cat", "dog"]
    assert "'cat', 'cat '" in data.warnings[0]


def test_columns_that_give_the_label_away(tmp_path):
    y = RNG.integers(0, 3, 300)
    columns = {
        "code": (y * 7) % 5,
        "word": np.array(["u", "v", "w"])[y],
        "score": y + RNG.random(300) / 2,
        "useful": y + RNG.normal(0, 0.4, 300),
        "noise": RNG.random(300),
    }
    data = read_training(write(tmp_path / "t", columns | {"y": y}), "y")
    assert [warning.split("'")[1] for warning in data.warnings] == ["code", "word", "score"]
    assert data.schema.names == list(columns)


def test_numbers_that_may_be_serial_dates(tmp_path):
    columns = {"due": [46023, 46100, None], "pay": [46023, 61000, 39000], "y": [1, 2, 1]}
    (warning,) = read_training(write(tmp_path / "t", columns), "y").warnings
    assert "'due' may hold dates" in warning


def test_roles_are_no_features(tmp_path):
    text = "k,g,d,x,y\n7,b,1,0.5,a\n8,,2,1.5,b\n9,a,3,2.5,\n10,b,4,3.5,a\n11,,5,4.5,b\n"
    data = read_training(write(tmp_path / "t.csv", text), "Y", id="K", drop=["D"], group="G")
    assert data.schema.names == ["x"]
    assert (data.row_ids.tolist(), data.groups.tolist()) == ([0, 1, 3, 4], [0, 1, 0, 2])
    assert (data.roles["label"], data.roles["id"], data.roles["id_type"]) == ("Y", "K", "int64")


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("width,y\n1,a\n", {"drop": ["widht"]}, "did you mean 'width'"),
        ("x,y\n1,a\n", {"id": "Y"}, "both --label and --id"),
        ("x,y\n1,a\n", {"group": "g"}, "no column 'g'.*--group"),
        ("x,y\n1,a\n", {"drop": ["x"]}, "no column that can be a feature"),
        ("x,x,y\n1,2,a\n", {}, "several columns called 'x'"),
        ("x,y\n", {}, "has no rows"),
        ("x,y\n1,\n", {}, "no labelled rows"),
        ("x,y\n" + "1e200,a\n" * 5 + "1,b\n" * 5, {}, "5 of 10 rows cannot be used"),
    ],
)
def test_refusals(tmp_path, text, options, message):
    with pytest.raises(InputError, match=message):
        read_training(write(tmp_path / "t.csv", text), "y", **options)


def test_bad_rows_are_named_and_leave_no_class_behind(tmp_path):
    write(tmp_path / "a.csv", "x,y\n" + "".join(f"{n}.5,{n % 2}\n" for n in range(30)))
    write(tmp_path / "b.csv", "x,y\nkg,class\n1.5,0\n1,2,3\n")
    data = read_training(tmp_path, "y")
    assert (data.classes.tolist(), len(data.rows.values), data.n_rejected) == ([0, 1], 31, 2)
    assert "b.csv, source_row 0: column 'x': 'kg' is not a number" in data.warnings[-1]
    assert "b.csv, source_row 2: line 4 has 3 cells" in data.warnings[-1]


def test_a_feature_that_some_files_lack(tmp_path):
    write(tmp_path / "a.csv", "x,z,y\n1.5,1,a\n2.5,2,b\n")
    write(tmp_path / "b.csv", "x,note,y\n3.5,hm,a\n")
    with pytest.raises(InputError, match=r"b\.csv has no column 'z'.*--drop"):
        read_training(tmp_path, "y")
    data = read_training(tmp_path, "y", drop=["z"])
    assert data.schema.names == ["x"] and "'note'" in data.warnings[0]


def test_a_large_text_file_is_held_compactly_with_the_same_values(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 40_000)
    frame = sample(3000)
    write(tmp_path / "a.csv", frame[:2900].to_csv(index=False, sep=";", decimal=","))
    write(tmp_path / "b.csv", frame[2900:].to_csv(index=False))
    assert_array_equal(read_training(tmp_path, "label").rows.values, sample_values(frame))


def review_table(frame, labels):
    night = pa.Table.from_pandas(frame.iloc[:, ::-1].drop(columns="label"), preserve_index=False)
    extra = {"row_id": range(len(frame)), "shift": ["early"] * len(frame), "label": labels}
    extra["prediction_set"] = [["NA", "None"]] * len(frame)
    return pa.table({name: night[name] for name in night.column_names} | extra)


@pytest.mark.parametrize("review_name", ["review.csv", "review.parquet"])
@pytest.mark.parametrize("train_name", ["train.csv", "train.parquet"])
def test_a_filled_review_file_adds_rows_and_no_feature(tmp_path, train_name, review_name):
    frame = sample(100)
    old, new = frame[:40], frame[40:]
    as_text = "Export\n" + old.to_csv(index=False, sep=";", decimal=",")
    write(tmp_path / train_name, as_text.encode("cp1252") if "csv" in train_name else old)
    review = review_table(new, pa.array(new["label"].where(new.index < 90)))
    with open(tmp_path / review_name, "wb") as sink:
        write_csv([review], sink) if "csv" in review_name else pa.parquet.write_table(review, sink)

    text = TextOptions(skip_rows=1, delimiter=";", decimal=",", encoding="cp1252")
    data = read_training(tmp_path, "label", id="id", text=text)
    assert data.schema.names == ["amount", "visits", "town", "member"]
    assert_array_equal(data.rows.values, sample_values(pd.concat([new[:50], old])))
    assert data.n_unlabelled == 10


@pytest.mark.parametrize("typed", [[2.0, np.nan], ["2", ""], pa.array([2, None], pa.int8())])
def test_reviewed_labels_in_another_type_join_the_same_classes(tmp_path, typed):
    write(tmp_path / "a.parquet", {"x": [0.5, 1.5], "y": [1, 2]})
    write(tmp_path / "b.parquet", {"x": [2.5, 3.5], "y": typed, "prediction_set": [[1], [2]]})
    data = read_training(tmp_path, "y")
    assert (data.roles["label_type"], data.classes.tolist()) == ("int64", [1, 2])
    assert data.codes.tolist() == [0, 1, 1]


def test_a_review_file_alone(tmp_path):
    frame = sample()
    data = read_training(write(tmp_path / "r", review_table(frame, frame["label"])), "label")
    assert data.schema.names == ["member", "town", "visits", "amount", "shift"]
