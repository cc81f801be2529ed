"""Stored folders of every format must keep opening, and keep their answers.

`make_format_fixtures.py` wrote them. `format_1/orders` is from `save` in format 1.
"""

import json
import shutil
from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cautious import PreorderClassifier, jobs
from cautious.columns.schema import Column, Kind, Schema
from cautious.errors import InputError
from cautious.io.locations import Location
from cautious.jobs.labelling import report
from cautious.sources import ensemble as sources
from cautious.storage import model_format
from cautious.storage.models import load_model
from cautious.storage.results import read_manifest
from tests.support.job_nights import TABLES, read


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "stored")


def edit_json(file, change):
    document = json.loads(file.read_text())
    change(document)
    file.write_text(json.dumps(document))


@pytest.mark.parametrize(
    ("number", "name"),
    [
        (1, "paper"),
        (1, "tuned"),
        (2, "paper"),
        (2, "tuned"),
        (2, "every_source"),
        (2, "categories"),
        (3, "paper"),
        (3, "tuned"),
        (3, "every_source"),
        (3, "categories"),
        (3, "network"),
    ],
)
def test_a_stored_model_gives_its_stored_answers(number, name):
    stored = Path(__file__).with_name(f"format_{number}")
    expected = json.loads((stored / "expected.json").read_text())[name]
    model, rows = PreorderClassifier.load(stored / name), pd.read_parquet(stored / "night.parquet")
    assert model.classes_.tolist() == expected["classes"]
    assert model.predict_set(rows).tolist() == expected["sets"]
    # A degree is the difference of two supports, and each run has its own error in both.
    tolerance = 4 * model.tolerance
    np.testing.assert_allclose(
        model.predict_quadruples(rows), expected["quadruples"], atol=tolerance
    )
    np.testing.assert_allclose(model.predict_proba(rows), expected["probabilities"], atol=1e-5)


def test_a_default_model_of_the_first_release_keeps_its_answers_when_saved_again(stored, tmp_path):
    night = pd.read_parquet(stored / "orders.parquet")  # with that release's own answers
    old = PreorderClassifier.load(stored / "orders")
    old.save(tmp_path / "again")
    for model in (old, PreorderClassifier.load(tmp_path / "again")):
        found = model.predict_frame(night)
        assert found["prediction_set"].tolist() == night["prediction_set"].map(list).tolist()
        assert found["reason"].tolist() == night["reason"].tolist()
        np.testing.assert_allclose(found["probability"], night["probability"], atol=1e-9)
    assert night["reason"].nunique() > 2


def test_a_source_from_a_later_release_asks_for_an_upgrade(monkeypatch):
    monkeypatch.setattr(sources, "SOURCES", [])
    with pytest.raises(InputError, match="score source 'levels'.*Upgrade"):
        PreorderClassifier.load(Path(__file__).with_name("format_2") / "tuned")


@given(
    st.lists(st.text(), min_size=2, max_size=4, unique=True)
    | st.lists(st.integers(-(2**63), 2**63 - 1), min_size=2, max_size=4, unique=True),
    st.lists(
        st.builds(
            Column,
            st.text(),
            st.sampled_from(get_args(Kind)),
            st.lists(st.text(), max_size=3).map(tuple),
            unit=st.text(),
            has_words=st.booleans(),
            optional=st.booleans(),
        ),
        max_size=3,
    ),
    st.floats(1e-9, 1e9),
)
def test_a_models_records_survive_json(classes, columns, caution):
    model = replace(
        load_model(Path(__file__).with_name("format_2") / "paper"),
        classes=np.array(classes, dtype=object if isinstance(classes[0], str) else None),
        schema=Schema(tuple(columns)),
    ).with_settings(caution=caution)
    state, arrays = model_format.write(model)
    again = model_format.read(json.loads(json.dumps(state)), arrays)
    assert again.classes.tolist() == classes
    for part in ("schema", "settings", "held_out", "roles", "weights"):
        assert getattr(again, part) == getattr(model, part)


def test_a_stored_result_opens_and_matches_a_new_one(stored, client, tmp_path):
    old, new = stored / "result", tmp_path / "new"
    assert read_manifest(Location.parse(old))["summary"]["n_rows"] == 12
    (old / "report.html").unlink()
    report(old)
    assert "fern" in (old / "report.html").read_text()

    jobs.score(stored / "night.parquet", stored / "tuned", new, client=client)
    for name in TABLES:
        before = list(read(old, name).schema)
        assert list(read(new, name).schema)[: len(before)] == before  # new columns go at the end
    answers = ["prediction", "prediction_set", "conformal_set", "model_id"]
    assert read(new, "predictions").select(answers) == read(old, "predictions").select(answers)
    jobs.score(stored / "night.parquet", stored / "paper", old, overwrite=True, client=client)
    assert "conformal_set" not in read(old, "predictions").column_names


def open_folder(folder):
    if folder.name == "result":
        return read_manifest(Location.parse(folder))
    return PreorderClassifier.load(folder)


@pytest.mark.parametrize(
    "pattern", ["paper/current.json", "paper/versions/*/model.json", "result/_manifest.json"]
)
def test_a_newer_format_asks_for_an_upgrade(stored, pattern):
    (file,) = stored.glob(pattern)
    edit_json(file, lambda document: document.update(format=99))
    with pytest.raises(InputError, match=f"{file.name} has format 99.*Upgrade"):
        open_folder(stored / pattern.partition("/")[0])


@pytest.mark.parametrize("share_left", [0, 0.5])
@pytest.mark.parametrize(
    "pattern",
    [
        "tuned/current.json",
        "tuned/versions/*/model.json",
        "tuned/versions/*/arrays.npz",
        "result/_manifest.json",
        "result/predictions/*.parquet",
    ],
)
def test_a_truncated_file_is_named(stored, pattern, share_left):
    (file,) = stored.glob(pattern)
    content = file.read_bytes()
    file.write_bytes(content[: int(share_left * len(content))])
    with pytest.raises(InputError, match=f"{file.name} is damaged"):
        open_folder(stored / pattern.partition("/")[0])


@pytest.mark.slow
def test_no_flipped_byte_gives_another_model(stored):
    (file,) = stored.glob("paper/versions/*/arrays.npz")
    content = file.read_bytes()
    rows = pd.read_parquet(stored / "night.parquet")
    expected, refused = PreorderClassifier.load(stored / "paper").predict_proba(rows), 0
    for position in range(0, len(content), 7):
        changed = bytearray(content)
        changed[position] ^= 0xFF
        file.write_bytes(changed)
        try:
            model = PreorderClassifier.load(stored / "paper")
        except InputError:
            refused += 1
        else:  # a byte that holds no data, such as a file's time
            assert np.array_equal(model.predict_proba(rows), expected)
    assert refused


def test_an_edited_model_is_refused(stored):
    (file,) = stored.glob("paper/versions/*/model.json")
    edit_json(file, lambda document: document["state"]["classes"].reverse())
    with pytest.raises(InputError, match="does not match its id"):
        PreorderClassifier.load(stored / "paper")


def test_a_pickle_among_the_arrays_is_never_loaded(stored, tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    (file,) = stored.glob("paper/versions/*/arrays.npz")
    np.savez(file, values=np.array([Touch()], dtype=object))
    with pytest.raises(InputError, match="damaged"):
        PreorderClassifier.load(stored / "paper")
    assert not (tmp_path / "ran").exists()
