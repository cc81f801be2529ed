from itertools import combinations

import numpy as np
import pytest
from scipy import optimize, stats
from sklearn.datasets import load_iris, make_blobs
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.estimator_checks import check_estimator

from cautious import NondetClassifier, PreorderClassifier, VoteClassifier, u65_scorer
from cautious.columns.rows import Rows
from cautious.estimators.baselines import fitted_strengths, nondet_sets, vote_winners


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", [VoteClassifier.paper(), NondetClassifier.paper()], ids=repr)
def test_scikit_learns_checks_pass(estimator):
    check_estimator(estimator)


def reference_votes(X, y):
    """The winners under fitted and under equal strengths, and the fitted strengths."""
    design = np.column_stack([np.ones(len(X)), MinMaxScaler().fit_transform(X)])
    votes, strengths = np.zeros((2, len(X), y.max() + 1)), []
    for i, j in combinations(range(y.max() + 1), 2):
        own = (y == i) | (y == j)
        pair = LogisticRegression(fit_intercept=False, tol=1e-10).fit(design[own], y[own] == i)
        s = pair.predict_proba(design)[:, 1]
        errors = np.abs(s - (y == i))[own]
        strength = optimize.minimize_scalar(
            lambda rate, e=errors: -stats.truncexpon.logpdf(e, rate, scale=1 / rate).sum(),
            bounds=(1e-3, 1e3),
        ).x
        strengths.append(strength)
        votes[:, :, i] += np.outer([strength, 1], s - 0.5)
        votes[:, :, j] -= np.outer([strength, 1], s - 0.5)
    return *votes.argmax(axis=2), strengths


def test_the_strengths_maximise_the_likelihood_of_the_errors():
    X, y = load_iris(return_X_y=True)
    adaptive, _, expected = reference_votes(X, y)
    model = VoteClassifier.paper().fit(X, y)._model
    strengths = fitted_strengths(model)
    np.testing.assert_allclose(strengths, expected, rtol=1e-4)
    np.testing.assert_array_equal(vote_winners(model, strengths, Rows(X)), adaptive)


def test_vote_takes_the_better_of_fitted_and_equal_strengths():
    leads = []
    for seed in range(5):
        X, y = make_blobs([60] * 4, cluster_std=[1, 2, 3, 4], random_state=seed)
        adaptive, plain, _ = reference_votes(X, y)
        leads.append((adaptive == y).sum() - (plain == y).sum())
        expected = adaptive if leads[-1] >= 0 else plain
        np.testing.assert_array_equal(VoteClassifier.paper().fit(X, y).predict(X), expected)
    assert min(leads) < 0 < max(leads)


def test_nondet_maximises_the_expected_f1_over_all_subsets():
    probabilities = np.random.default_rng(0).dirichlet(np.ones(5), 200)
    subsets = (np.arange(1, 32)[:, None] >> np.arange(5)) % 2
    expected_f1 = probabilities @ subsets.T * 2 / (1 + subsets.sum(axis=1))
    np.testing.assert_array_equal(nondet_sets(probabilities), subsets[expected_f1.argmax(axis=1)])


@pytest.mark.parametrize("preset", ["paper", "auto"])
def test_the_baselines_share_the_pairwise_models_and_take_a_frame(preset):
    iris = load_iris(as_frame=True)
    X, y = iris.data, iris.target_names[iris.target]
    nondet = NondetClassifier(preset=preset).fit(X, y)
    vote = VoteClassifier(preset=preset).fit(X, y)
    probabilities = PreorderClassifier(preset=preset).fit(X, y).predict_proba(X)
    np.testing.assert_array_equal(nondet.predict_proba(X.iloc[:, ::-1]), probabilities)
    np.testing.assert_array_equal(nondet.predict_set(X), nondet_sets(probabilities))
    assert u65_scorer(vote, X, y) == pytest.approx(vote.score(X, y))
    assert vote.score(X, y) > 0.9
