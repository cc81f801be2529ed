"""All that a model says follows from a correction of its probabilities."""

import numpy as np
import pytest
from scipy.special import softmax

from cautious import PreorderClassifier
from cautious.decisions.correction import Correction
from cautious.decisions.costs import CostTable
from cautious.pairs.reference_solvers import newton_support
from tests.support.business import clouds

TILT = Correction(2.0, (1.5, 0.0, -1.0))


@pytest.fixture(scope="module", params=["auto", "paper"])
def fitted(request):
    X, y = clouds(np.random.default_rng(0), 700, apart=1.5)
    estimator = PreorderClassifier(preset=request.param).fit(X[:400], y[:400])
    return estimator._model, estimator._values(X[400:])


def test_the_probabilities_and_sets_follow(fitted):
    model, rows = fitted
    before, after = model.decide(rows), model.corrected(TILT).decide(rows)
    assert (after.uncorrected == before.uncorrected).all()
    expected = softmax(before.uncorrected / 2 + TILT.bias, axis=1)
    np.testing.assert_allclose(TILT.apply(before.uncorrected), expected)
    assert np.isclose(after.probabilities, expected).all(axis=1).mean() > 0.97
    assert (after.prediction == expected.argmax(axis=1)).mean() > 0.97
    assert after.sets[:, 0].sum() > before.sets[:, 0].sum()
    assert after.sets[:, 2].sum() < before.sets[:, 2].sum()
    assert (model.corrected(TILT).sets(rows) == after.sets).all()


def test_unknown_classes_lower_the_probabilities_and_send_rows_to_people(fitted):
    model, rows = fitted
    before, after = model.decide(rows), model.corrected(Correction(unknown_share=0.4)).decide(rows)
    np.testing.assert_allclose(after.probabilities, 0.6 * before.probabilities)
    assert (after.sets == before.sets).all()
    costs = CostTable(np.arange(4), np.c_[1 - np.eye(3), np.full(3, 0.3)])
    assert (costs.choose(before.probabilities)[0] != 3).any()
    actions, expected = costs.choose(after.probabilities)
    assert (actions == 3).all() and np.allclose(expected, 0.3)


def test_the_papers_corrected_supports_are_those_of_a_plain_solver():
    X, y = clouds(np.random.default_rng(0), 110, apart=1.5)
    estimator = PreorderClassifier.paper().fit(X[:100], y[:100])
    model, rows = estimator._model, estimator._values(X[100:])
    pairs = model.predictor.pair_models
    pair = pairs.training.signed(0, 1), 1.0, pairs.coefficients[0]
    expected = [
        [newton_support(*pair, sign * x / 2, sign * 1.5) for sign in (1, -1)]
        for x in model.predictor._design(rows).shared
    ]
    np.testing.assert_allclose(model.corrected(TILT).supports(rows)[:, 0], expected, atol=1e-3)
