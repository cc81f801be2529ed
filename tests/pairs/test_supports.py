import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cautious import PreorderClassifier
from cautious.pairs import pair as pair_module
from cautious.pairs.landscape import RADII, survey
from cautious.pairs.likelihood import log_likelihood, maximise
from cautious.pairs.pair import Pair
from tests.support.slow_solvers import blobs, pair_supports, paper_supports


def problem(kind):
    """Design rows, their signs, a penalty and queries."""
    random = np.random.default_rng(sum(map(ord, kind)))
    n_rows, width, apart, penalty = {
        "overlapping": (120, 4, 0.5, 1.0),
        "separable": (60, 3, 6.0, 1.0),
        "separable, tiny penalty": (200, 4, 3.0, 1e-3),
        "wide": (14, 25, 0.5, 0.05),
        "outliers": (150, 4, 1.0, 0.1),
        "one row": (40, 3, 1.0, 1.0),
        "constant columns": (50, 5, 1.0, 1.0),
        "many rows": (6000, 3, 0.4, 1.0),
        "many rows, nearly separable": (6000, 3, 1.8, 0.03),
        "many rows, heavy tails": (6000, 3, 0.5, 1.0),
    }[kind]
    y = np.where(np.arange(n_rows + 5) % 2, 1.0, -1.0)
    size = (n_rows + 5, width)
    x = apart * y[:, None] + (
        random.standard_t(1.5, size) if "heavy" in kind else random.normal(size=size)
    )
    x[:, 0] = 1
    if kind == "outliers":
        x[:4, 1:] *= 300
        x[-2:, 1:] *= [[40], [1000]]
    if kind == "one row":
        y[1:] = 1
    if kind == "constant columns":
        x[:n_rows, 1:3] = [0, 7]
    x[-4:-2, 1:] -= apart * y[-4:-2, None]  # Two queries near the boundary.
    return x[:n_rows], y[:n_rows], penalty, x[n_rows:]


KINDS = [
    "overlapping",
    "separable",
    "separable, tiny penalty",
    "wide",
    "outliers",
    "one row",
    "constant columns",
    "many rows",
    "many rows, nearly separable",
    "many rows, heavy tails",
]


def fitted(x, y, penalty, keep_rows=True):
    rows = x * y[:, None]
    beta = maximise(rows, penalty)
    return Pair(lambda: rows, penalty, beta, keep_rows), beta


@pytest.mark.parametrize("kind", KINDS)
def test_supports_are_within_the_tolerance_of_the_definition(kind):
    x, y, penalty, queries = problem(kind)
    pair, beta = fitted(x, y, penalty)
    expected = [pair_supports(x, y, penalty, query) for query in queries]
    for tolerance in (1e-2, 1e-3, 1e-6):
        found = pair.supports(queries, queries @ beta, tolerance)
        np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize("kind", KINDS)
def test_no_proof_claims_too_much(kind):
    """Many queries, against the tightest tolerance, which the test above checks."""
    x, y, penalty, _ = problem(kind)
    pair, beta = fitted(x, y, penalty)
    random = np.random.default_rng(1)
    queries = random.normal(size=(400, x.shape[1])) * random.lognormal(size=(400, 1))
    queries[:, 0] = 1
    exact = pair.supports(queries, queries @ beta, 1e-6)
    for tolerance in (3e-2, 1e-3):
        assert np.abs(pair.supports(queries, queries @ beta, tolerance) - exact).max() <= tolerance
    ceilings = np.clip(exact[:, 0] + random.normal(0, 0.05, 400), 1e-3, 0.999)
    proven = pair.proves_at_most(queries, queries @ beta, ceilings)
    assert proven.sum() > 50
    assert (exact[proven, 0] <= ceilings[proven] + 1e-6).all()


@pytest.mark.parametrize("kind", KINDS)
def test_the_bounds_hold_at_random_points(kind):
    x, y, penalty, _ = problem(kind)
    rows = x * y[:, None]
    beta = maximise(rows, penalty)
    bounds, _ = survey(rows, penalty, beta)
    axes, random = bounds.whitening[: len(beta)], np.random.default_rng(2)
    for place, radius in enumerate(RADII[1:], 1):
        for direction in random.normal(size=(20, len(beta))):
            moved = beta + radius * (direction / np.linalg.norm(direction)) @ axes
            drop = log_likelihood(rows, penalty, beta) - log_likelihood(rows, penalty, moved)
            assert drop >= bounds.curvature[place] * radius**2 / 2 - 1e-8
            assert abs(drop - radius**2 / 2) <= bounds.errors[0, place] * radius**2 / 2 + 1e-8


@pytest.mark.parametrize("kind", ["outliers", "separable, tiny penalty"])
def test_the_fallback_solves_what_the_search_leaves_open(kind, monkeypatch):
    monkeypatch.setattr(pair_module, "settle_by_rows", lambda *_: None)
    x, y, penalty, queries = problem(kind)
    pair, beta = fitted(x, y, penalty)
    expected = [pair_supports(x, y, penalty, query) for query in queries]
    np.testing.assert_allclose(pair.supports(queries, queries @ beta, 1e-6), expected, atol=1e-6)


def test_rebuilt_rows_give_the_same_bits():
    x, y, penalty, queries = problem("many rows, heavy tails")
    (kept, beta), (rebuilt, _) = fitted(x, y, penalty), fitted(x, y, penalty, keep_rows=False)
    arguments = queries, queries @ beta, 1e-5
    np.testing.assert_array_equal(kept.supports(*arguments), rebuilt.supports(*arguments))


def test_the_papers_settings_follow_the_definition():
    X, y = blobs(48, 3, 4, 1.0)
    X[:, 1], X[::7, 2] = 3.0, np.nan
    queries = np.vstack([X[:2], 4 * X[7:9] - 5])
    model = PreorderClassifier.paper(tolerance=1e-6).fit(X, y)
    expected = paper_supports(X, y, queries)
    np.testing.assert_allclose(model.predict_supports(queries), expected, atol=1e-6)
    lead = expected[..., 0] - expected[..., 1]
    degrees = [lead.clip(0), (-lead).clip(0), expected.min(axis=2), 1 - expected.max(axis=2)]
    np.testing.assert_allclose(model.predict_quadruples(queries), np.dstack(degrees), atol=2e-6)


def test_the_grid_is_at_most_one_step_too_low():
    X, y = blobs(60, 3, 2, 0.7)
    model = PreorderClassifier.paper(tolerance=1e-6).fit(X, y)
    exact = model.predict_supports(X[:3])
    shortfall = exact - model.set_params(support_solver="grid").predict_supports(X[:3])
    assert -1e-5 <= shortfall.min() <= shortfall.max() <= 0.02
    assert shortfall.max() > 1e-3


@pytest.mark.parametrize("preset", ["paper", "auto"])
def test_enormous_values_give_valid_supports(preset):
    X, y = blobs(60, 3, 3, 2.0)
    queries = np.array([[1e99, 0, 0], [-1e99, 1e99, 5], [1e12, -1e9, 1e-300], [1e5, 1e5, 1e5]])
    model = PreorderClassifier(preset=preset).fit(X, y)
    supports = model.predict_supports(queries)
    assert ((supports >= 0) & (supports <= 1)).all()
    assert (supports.max(axis=2) > 0.99).all()
    np.testing.assert_allclose(model.predict_proba(queries).sum(axis=1), 1)
    with pytest.raises(ValueError, match="row 1, column 2, and the limit"):
        model.predict([[0, 0, 0], [0, 0, -1.7e308]])


@settings(max_examples=15)
@given(
    seed=st.integers(0, 2**32),
    shape=st.tuples(st.integers(2, 200), st.integers(2, 6)),
    apart=st.floats(0, 4),
    penalty=st.floats(0.01, 10),
    tolerance=st.sampled_from([1e-5, 1e-3, 0.1]),
)
def test_any_problem_agrees_with_the_slow_solver(seed, shape, apart, penalty, tolerance):
    random = np.random.default_rng(seed)
    y = random.choice([-1.0, 1.0], shape[0])
    x = apart * y[:, None] + random.normal(size=shape)
    query = random.normal(size=(1, shape[1]))
    rows = x * y[:, None]
    beta = maximise(rows, penalty)
    found = Pair(lambda: rows, penalty, beta).supports(query, query @ beta, tolerance)[0]
    assert found == pytest.approx(pair_supports(x, y, penalty, query[0]), abs=tolerance)
