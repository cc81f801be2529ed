"""Which new versions take over, and what `--like` carries on."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cautious import jobs
from cautious.columns.encoding import encode_frame
from cautious.errors import CautiousWarning, GateError, InputError
from cautious.io.locations import Location
from cautious.storage.models import current_model_id, list_model_ids, load_model
from tests.support.job_nights import FEATURES, make_rows
from tests.support.report_nights import run

STORED = Path(__file__).parents[1] / "storage"
FIRST = {"id": "tag", "drop": "leak", "accept_accuracy": 0.45, "conformal": 0.9, "caution": 2}


def labelled(seed):
    rows = make_rows(300, seed).to_pandas()
    return rows.assign(leak=rows["label"], batch=np.arange(300) // 2, w=1 + np.arange(300) % 2)


@pytest.fixture
def train(tmp_path):
    def train(rows, *label, **options):
        rows.to_csv(tmp_path / "rows.csv", index=False, sep="|")
        return jobs.train(tmp_path / "rows.csv", *label, model=tmp_path / "model", **options)

    return train


@pytest.fixture
def first(train):
    options = FIRST | {"group": "batch", "weight": "w", "delimiter": "|", "seed": 3}
    return train(labelled(1), "label", preset="paper", **options)["model_id"]


def test_a_worse_version_is_kept_but_takes_over_only_when_told(first, train, tmp_path):
    model, rows = tmp_path / "model", labelled(2)
    rows["label"] = rows["label"].sample(frac=1, random_state=0).to_numpy()
    rows.to_csv(tmp_path / "rows.csv", index=False, sep="|")
    output = run("train", tmp_path / "rows.csv", "--model", model, "--like", "current", status=3)
    assert "its held-out u65 is 0." in output and "can accept no row" in output
    assert current_model_id(model) == first and len(list_model_ids(Location.parse(model))) == 2
    with pytest.warns(CautiousWarning, match="cannot be promised"):
        forced = train(rows, like=first, promote=True)
    assert current_model_id(model) == forced["model_id"] != first


@pytest.mark.parametrize(
    ("option", "loss"),
    [("id", "the id"), ("accept_accuracy", "the promise"), ("conformal", "the sets")],
)
def test_a_version_that_loses_a_column_does_not_take_over(first, train, tmp_path, option, loss):
    options = FIRST | {option: None, "drop": ["leak", "batch", "w"]}
    rows = labelled(2).drop(columns=["tag"] * (option == "id"))
    with pytest.raises(GateError, match=f"not made current: it loses {loss}"):
        train(rows, "label", preset="paper", **options)
    assert current_model_id(tmp_path / "model") == first


def test_like_supplies_what_is_not_given_even_where_that_is_the_default(first, train, tmp_path):
    assert train(labelled(1), like="current")["model_id"] == first
    train(labelled(1).drop(columns="leak"), like=first, caution=1, seed=0, promote=True)
    train(labelled(1)[10:], like="current", promote=True)
    new = load_model(tmp_path / "model")
    assert new.schema.inputs == FEATURES and (new.promise, new.conformal) == (0.45, (0.9, False))
    assert (new.settings.caution, new.settings.random_state, new.settings.preset) == (1, 0, "paper")
    with pytest.raises(InputError, match="Give --label"):
        train(labelled(3))


def test_like_a_version_that_does_not_record_what_it_dropped(train, tmp_path):
    shutil.copytree(STORED / "format_1/paper", tmp_path / "model")
    old, rows = load_model(tmp_path / "model"), pd.read_parquet(STORED / "format_1/night.parquet")
    rows = rows.assign(kind=np.arange(len(rows)) % 2, leak=np.arange(len(rows)) % 2)
    with pytest.warns(CautiousWarning, match="does not record its --drop"):
        train(rows, like="current", promote=True)
    new = load_model(tmp_path / "model")
    assert new.schema.inputs == old.schema.inputs and "leak" in new.roles["drop"]


def test_a_model_takes_another_promise_if_it_holds_calibration_rows(train, tmp_path):
    train(labelled(1)[[*FEATURES, "label"]], "label", preset="paper")
    model = load_model(tmp_path / "model")
    rows = make_rows(3000, 9).to_pandas()
    values = encode_frame(model.schema, rows)
    assert model.promise is None and model.decide(values, "sets").accept is None
    for level in (0.6, 0.7):
        answers = model.with_promise(level).decide(values, "sets")
        assert (model.classes[answers.prediction] == rows["label"])[answers.accept].mean() >= level
    with pytest.raises(InputError, match="holds no calibration rows"):
        load_model(STORED / "format_1/paper").with_promise(0.8)
