"""Doubt reaches the probabilities, and all that is made of them."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cautious import PreorderClassifier, jobs
from cautious.engines.ceiling import Ceiling
from cautious.errors import GateError
from tests.support.business import TEAMS, clouds

COSTS = pd.DataFrame(1 - np.eye(3), TEAMS, TEAMS).assign(review=0.3)
STORED = Path(__file__).parents[1] / "storage"


@pytest.fixture(scope="module", params=["auto", "paper"])
def fitted(request):
    """A model, ordinary rows with their labels, and epistemic rows far from the data."""
    rng = np.random.default_rng(0)
    X, y = clouds(rng, 1200)
    model = PreorderClassifier(preset=request.param).fit(X[:400], y[:400])
    model.conformalize(X[400:700], y[400:700])
    far = X[700:] + 300 * rng.normal(size=(500, 4))
    far = far[model.predict_frame(far)["reason"] == "epistemic"]
    assert len(far) >= 30
    return model, X[700:], y[700:], far


def test_the_ceiling_is_a_mix_of_certainty_and_a_guess():
    fitted = np.array([[1.0, 0, 0, 0], [0.3, 0.3, 0.2, 0.2], [0.9, 0.1, 0, 0], [1.0, 0, 0, 0]])
    found = Ceiling().apply(fitted, np.arange(3), np.array([0.6, 0.6, 0.4]))
    np.testing.assert_allclose(found.probabilities[0], [0.55, 0.15, 0.15, 0.15])
    assert (found.probabilities[1:] == fitted[1:]).all()
    assert found.is_novel.tolist() == [True, True, False, False]


def test_far_rows_are_not_sure_and_go_to_a_person(fitted):
    model, _, _, far = fitted
    probabilities, frame = model.predict_proba(far), model.predict_frame(far)
    assert probabilities.max() <= 0.8
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert (frame["probability"] <= probabilities.max(axis=1)).all()
    actions = model.predict_action(far, COSTS)
    assert (actions["action"] == "review").mean() >= 0.95
    assert actions["expected_cost"].min() >= 0.2


def test_the_conformal_set_of_a_far_row_has_several_classes(fitted):
    model, _, _, far = fitted
    assert (model.predict_conformal_set(far, 0.9).sum(axis=1) > 1).mean() >= 0.9


def test_explain_claims_no_certainty_for_a_far_row(fitted):
    model, rows, _, far = fitted
    novel, ordinary = (model.explain(X[:30]).sum(axis=1).median() for X in (far, rows))
    assert novel < ordinary


def test_ordinary_rows_keep_their_calibration(fitted):
    model, rows, labels, _ = fitted
    found = model.predict_proba(rows)
    before = model._model.fitted_probabilities(model._values(rows))
    assert (found == before).all(axis=1).mean() >= 0.99
    truth = labels[:, None] == model.classes_
    assert np.log(before[truth] / found[truth]).mean() < 0.005


@pytest.mark.parametrize("name", ["format_1/tuned", "format_2/tuned", "format_2/paper"])
def test_a_stored_model_is_not_sure_of_far_rows(name):
    model = PreorderClassifier.load(STORED / name)
    night = pd.concat(
        [pd.read_parquet((STORED / name).with_name("night.parquet"))] * 10, ignore_index=True
    )
    night[["height", "width"]] = 500 * np.random.default_rng(0).normal(size=(len(night), 2))
    found = model.predict_frame(night).query("reason == 'epistemic'")
    assert len(found) >= 10
    assert found["probability"].max() <= 0.8
    costs = pd.DataFrame(1 - np.eye(len(model.classes_)), model.classes_).assign(review=0.15)
    actions = model.predict_action(night.iloc[found.index], costs)
    assert (actions["action"] == "review").all()


@pytest.mark.slow
def test_a_night_of_far_rows_goes_to_a_person_under_costs(client, tmp_path):
    folder = STORED / "format_2"
    night = pd.read_parquet(folder / "night.parquet").dropna(subset=["height", "width"])
    night.assign(height=1e4, width=-1e4).to_parquet(tmp_path / "night.parquet")
    classes = PreorderClassifier.load(folder / "tuned").classes_
    costs = pd.DataFrame(1 - np.eye(len(classes)), classes, classes).assign(review=0.3)
    costs.to_csv(tmp_path / "costs.csv", index_label="class")
    paths = tmp_path / "night.parquet", folder / "tuned", tmp_path / "out"
    with suppress(GateError):
        jobs.score(*paths, costs=tmp_path / "costs.csv", client=client)
    found = pd.read_parquet(tmp_path / "out" / "predictions")
    assert set(found["reason"]) == {"epistemic"} and set(found["action"]) == {"review"}
    assert found["probability"].max() < 0.5 and np.allclose(found["expected_cost"], 0.3)
