import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit

from cautious import PreorderClassifier, most_probable_preorder
from cautious.engines.paper import predictor as design_predictor
from cautious.pairs.coupling import couple
from cautious.pairs.supports import Supports
from tests.support.slow_solvers import blobs


@pytest.fixture(scope="module", params=[("paper", 6), ("auto", 5), ("paper", 14)], ids=str)
def case(request):
    preset, n_classes = request.param
    model = PreorderClassifier(preset=preset).fit(*blobs(25 * n_classes, n_classes, 4, 1.5))
    queries = blobs(150, n_classes, 4, 1.5, seed=1)[0]
    queries[:15] *= 3
    return model, queries


@pytest.mark.parametrize("caution", [0.05, 1.0, 6.0])
def test_the_short_paths_equal_the_whole_preorder(case, caution):
    model, queries = case
    model.set_params(caution=caution)
    quadruples = model.predict_quadruples(queries)
    whole = most_probable_preorder(quadruples, np.multiply(model.weights_, caution))
    frame = model.predict_frame(queries)
    np.testing.assert_array_equal(model.predict_set(queries), whole.sets)
    np.testing.assert_array_equal(model.predict_preorder(queries), whole.relation)
    np.testing.assert_array_equal(model.predict(queries), frame["prediction"])
    for row, probabilities in enumerate(model.predict_proba(queries)):
        members = sorted(np.flatnonzero(whole.sets[row]), key=lambda code: -probabilities[code])
        among = whole.relation[row][np.ix_(members, members)][~np.eye(len(members), dtype=bool)]
        reason = "aleatoric" if among.all() else "mixed" if among.any() else "epistemic"
        single = "confident" if probabilities[members[0]] >= 0.5 else "tentative"
        own = quadruples[row, (model.pairs_ == members[0]).any(axis=1)]
        assert frame.iloc[row, :7].tolist() == [
            members[0],
            probabilities[members[0]],
            members,
            len(members),
            single if len(members) == 1 else reason,
            own[:, 2].max(),
            own[:, 3].max(),
        ]


def test_a_row_does_not_depend_on_its_neighbours(case, monkeypatch):
    model, queries = case
    model.set_params(caution=1.0)
    methods = model.predict_supports, model.predict_proba, model.predict_preorder
    together = [method(queries) for method in methods]
    order = np.random.default_rng(0).permutation(len(queries))[:40]
    monkeypatch.setattr(design_predictor, "BLOCK_ROWS", 13)
    for method, expected in zip(methods, together, strict=True):
        np.testing.assert_array_equal(method(queries[order]), expected[order])
        np.testing.assert_array_equal(method(queries[[5]]), expected[[5]])


def test_clear_rows_need_no_support_solved(monkeypatch):
    X, y = blobs(600, 6, 8, 4.0)
    model = PreorderClassifier.paper().fit(X, y)
    solved, solve = [], Supports._solve

    def counting(self, pair, rows):
        solved.append(len(rows))
        solve(self, pair, rows)

    monkeypatch.setattr(Supports, "_solve", counting)
    assert (model.predict_set(X).sum(axis=1) == 1).mean() > 0.9
    assert sum(solved) < 0.3 * len(X)
    solved.clear()
    model.predict_frame(X)
    assert 5 * len(X) <= sum(solved) < 5.5 * len(X)


def test_coupling_minimises_its_quadratic_form():
    margins = np.random.default_rng(0).normal(0, 3, (10, 10))
    margins[0] *= 100
    for row, found in zip(margins, couple(margins, 5), strict=True):
        wins = np.zeros((5, 5))
        wins[np.triu_indices(5, 1)] = expit(row).clip(1e-7, 1 - 1e-7)
        wins += np.tril(1 - wins.T, -1)
        best = minimize(
            lambda p, s=wins: ((s.T * p[:, None] - s * p) ** 2).sum(),
            np.full(5, 0.2),
            constraints={"type": "eq", "fun": lambda p: p.sum() - 1},
            tol=1e-14,
        )
        np.testing.assert_allclose(found, best.x, atol=1e-5)
