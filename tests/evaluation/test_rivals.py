import numpy as np
import pytest
from sklearn.datasets import load_wine

from cautious.evaluation.rivals import standard_rivals
from cautious.metrics import expected_utility_sets


@pytest.mark.parametrize(("utility", "a", "b"), [("u65", 1.6, 0.6), ("u80", 2.2, 1.2)])
def test_the_sets_have_the_best_expected_utility_of_all_subsets(utility, a, b):
    probabilities = np.random.default_rng(0).dirichlet(np.ones(5), 200)
    subsets = (np.arange(1, 32)[:, None] >> np.arange(5)) % 2
    size = subsets.sum(axis=1)
    best = (probabilities @ subsets.T * (a / size - b / size**2)).argmax(axis=1)
    np.testing.assert_array_equal(expected_utility_sets(probabilities, utility), subsets[best])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["forest", "svm", "logistic"])
def test_each_rival_learns_quietly_beside_a_class_of_one_row(name):
    X, y = load_wine(return_X_y=True)
    y[0] = 3
    rival = standard_rivals()[name].fit(X[::2], y[::2])
    assert (rival.predict_proba(X[1::2]).argmax(axis=1) == y[1::2]).mean() > 0.9


@pytest.mark.parametrize("name", ["svm", "logistic"])
def test_too_few_rows_for_a_grid_search_still_fit(name):
    rival = standard_rivals()[name].fit([[0.0], [0.1], [1.0]], [0, 0, 1])
    assert rival.predict_proba([[0.5]]).sum() == pytest.approx(1)
