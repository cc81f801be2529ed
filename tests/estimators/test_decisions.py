"""Accepting, acting and explaining from Python, and a saved model in the jobs."""

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

from cautious import PreorderClassifier, jobs
from cautious.errors import CautiousWarning
from tests.support.business import TEAMS, clouds

RNG = np.random.default_rng(0)
TRAINING, CALIBRATION, (NIGHT, TRUTH) = (clouds(RNG, n, apart=2) for n in (400, 1500, 1500))


@pytest.fixture
def model():
    return PreorderClassifier.paper().fit(*TRAINING)


def test_accepted_rows_keep_the_promise_and_are_never_epistemic():
    model = PreorderClassifier().fit(*TRAINING)
    with pytest.raises(NotFittedError, match="conformalize"):
        model.predict_accept(NIGHT)
    accepted = model.conformalize(*CALIBRATION).predict_accept(NIGHT, accuracy=0.95)
    assert accepted.mean() > 0.5 and (model.predict(NIGHT) == TRUTH)[accepted].mean() >= 0.95
    far = NIGHT.assign(x=NIGHT.x + 12)
    assert model._model.fitted_probabilities(model._values(far)).max(axis=1).mean() > 0.9
    for caution in (1, 1e-6):
        assert not model.set_params(caution=caution).predict_accept(far).any()
    with pytest.warns(CautiousWarning, match="0.9999 cannot be promised.*highest level"):
        assert not model.predict_accept(NIGHT, accuracy=0.9999).any()


def test_the_action_has_the_least_expected_cost(model):
    costs = pd.DataFrame(10 * (1 - np.eye(3)), TEAMS, TEAMS).assign(review=1.0)
    found = model.predict_action(NIGHT[100:200], costs[::-1])
    expected = pd.DataFrame(model.predict_proba(NIGHT[100:200]), range(100, 200), TEAMS) @ costs
    assert found["action"].tolist() == expected.idxmin(axis=1).tolist()
    pd.testing.assert_series_equal(found["expected_cost"], expected.min(axis=1), check_names=False)


@pytest.mark.filterwarnings("ignore::cautious.errors.CautiousWarning")
def test_explain_has_every_input_column_and_names_the_cause():
    X = TRAINING[0].assign(row=range(400))
    found = PreorderClassifier.paper().fit(X, X["y"] > 1).explain(X[50:150])
    assert found.columns.equals(X.columns) and found.index.equals(X.index[50:150])
    assert (found.idxmax(axis=1) == "y").mean() >= 0.9 and not found["row"].any()


def test_a_saved_model_scores_a_night_as_a_trained_one_does(model, client, tmp_path):
    with pytest.raises(NotFittedError):
        model.save(tmp_path / "model", conformal=0.9)
    model.conformalize(*CALIBRATION)
    model.save(tmp_path / "model", label="team", id="ticket", conformal=0.9, accept_accuracy=0.9)
    NIGHT.assign(team=TRUTH, ticket=range(1500)).to_parquet(tmp_path / "night.parquet")
    summary = jobs.score(
        tmp_path / "night.parquet", tmp_path / "model", tmp_path / "out", client=client
    )
    found = pd.read_parquet(tmp_path / "out" / "predictions")
    assert summary["accuracy"] == pytest.approx(model.score(NIGHT, TRUTH))
    assert found["ticket"].tolist() == list(range(1500))
    assert found["accept"].tolist() == model.predict_accept(NIGHT, 0.9).tolist()
    sizes = model.predict_conformal_set(NIGHT, 0.9).sum(axis=1)
    assert found["conformal_set"].map(len).tolist() == sizes.tolist()


def test_the_name_of_y_is_the_label_column_of_a_saved_model(client, tmp_path):
    PreorderClassifier.paper().fit(TRAINING[0], pd.Series(TRAINING[1], name="team")).save(
        tmp_path / "model"
    )
    NIGHT.assign(team=TRUTH).to_parquet(tmp_path / "night.parquet")
    summary = jobs.score(
        tmp_path / "night.parquet", tmp_path / "model", tmp_path / "out", client=client
    )
    assert summary["n_labelled"] == 1500
