import io
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, log_softmax

from cautious.engines.blended.evidence import ScoreEvidence
from cautious.pairs.score_pairs import ScorePairs
from tests.support.slow_solvers import calibrated_scores, offset_supports


def counted_rows(scores, codes, first=0, second=1):
    """A pair's leads, rounded to quarters and within the cut, and their signs."""
    leads = np.round(4 * (scores[:, first] - scores[:, second])) / 4
    used = np.isin(codes, (first, second)) & (np.abs(leads) <= 4)
    return leads[used], np.where(codes[used] == first, 1.0, -1.0)


@given(
    n_rows=st.sampled_from([0, 1, 16, 400, 1000, 3000]),
    scale=st.floats(0.1, 4),
    bias=st.sampled_from([0, 0, 0.5, -6]),
    lead=st.floats(-1, 1) | st.floats(-30, 30),
    width=st.sampled_from([0, 0, 0.01, 0.2, 1, 4, 100, 1e6]),
)
def test_supports_agree_with_the_slow_solver(n_rows, scale, bias, lead, width):
    scores, codes = calibrated_scores(n_rows, 2, scale)
    scores[:, 0] += bias
    pairs = ScorePairs.fit(scores, codes, "u65")
    expected = offset_supports(*counted_rows(scores, codes), pairs.penalty, lead, width)
    query = log_softmax([[lead, 0]], axis=1)
    for tolerance in (1e-6, 1e-4, 1e-3, 0.1):
        found = ScoreEvidence(pairs, query, np.array([width]), tolerance, False).supports()
        assert found[0, 0] == pytest.approx(expected, abs=tolerance)


def test_a_tight_tolerance_is_met_where_the_quadratic_model_misses_it():
    scores, codes = calibrated_scores(6000, 2, 0.3)
    scores[:, 0] += 3  # With all rows on one side, the likelihood is at its most skewed.
    codes = (np.arange(6000) % 20 == 0).astype(int)
    pairs, leads = ScorePairs.fit(scores, codes, "u65"), np.linspace(-0.5, 0.5, 9)
    expected = [offset_supports(*counted_rows(scores, codes), pairs.penalty, x, 0) for x in leads]
    queries = log_softmax(leads[:, None] * [1, 0], axis=1)
    tight, loose = (
        np.abs(ScoreEvidence(pairs, queries, np.zeros(9), limit, False).supports()[:, 0] - expected)
        for limit in (1e-6, 0.1)
    )
    assert tight.max() <= 1e-6 < loose.max() / 10


def test_the_grid_is_at_most_its_step_too_low():
    scores, codes = calibrated_scores(500, 3, 1.0)
    pairs, widths = ScorePairs.fit(scores, codes, "u65"), np.array([0, 0.5, 2, 1e6])
    exact, grid = (ScoreEvidence(pairs, scores[:4], widths, 1e-6, by) for by in (False, True))
    shortfall = exact.supports() - grid.supports()
    assert shortfall.min() > -1e-4 and 1e-3 < shortfall.max() < 0.0201
    decided = grid.decide(pairs.weights, "pairs", False)
    np.testing.assert_array_equal(grid.sets(pairs.weights, False), decided.sets)
    assert decided.epistemic[-1] == pytest.approx(0.98)


def test_mean_errors_are_those_of_the_counted_rows():
    scores, codes = calibrated_scores(900, 3, 2.0)
    pairs = ScorePairs.fit(scores, codes, "u65")
    for error, pair in zip(pairs.mean_errors(), [(0, 1), (0, 2), (1, 2)], strict=True):
        leads, y = counted_rows(scores, codes, *pair)
        margins = leads + pairs.likelihoods.intercepts[pair]
        assert error == pytest.approx(expit(-y * margins).mean())
        assert y @ expit(-y * margins) == pytest.approx(pairs.penalty * (margins - leads)[0])


def test_weights_count_as_copies_of_rows():
    scores, codes = calibrated_scores(200, 3, 1.0)
    weights = np.tile([0, 10], 100)
    weighted = ScorePairs.fit(scores, codes, "u65", weights)
    copied = ScorePairs.fit(np.tile(scores[1::2], (2, 1)), np.tile(codes[1::2], 2), "u65")
    np.testing.assert_array_equal(weighted.counts, copied.counts)


@pytest.mark.parametrize(("utility", "limit"), [("u65", 3 / 7), ("u80", 1.5)])
def test_the_weights_approach_those_of_certain_pairs(utility, limit):
    few, many = (ScorePairs.fit(*calibrated_scores(n, 2, 0.5), utility) for n in (20, 200_000))
    assert limit < many.weights[0] == many.weights[1] < 1.02 * limit < few.weights[0]


def test_the_pairs_survive_saving_and_pickling():
    scores, codes = calibrated_scores(300, 4, 1.0)
    pairs = ScorePairs.fit(scores, codes.clip(1), "u80")  # The first class has no row.
    copies = pairs, ScorePairs.from_arrays(pairs.to_arrays()), pickle.loads(pickle.dumps(pairs))
    first, *others = (ScoreEvidence(c, scores, np.zeros(300), 1e-3, False) for c in copies)
    for other in others:
        np.testing.assert_array_equal(other.supports(), first.supports())


@pytest.mark.slow
def test_a_thousand_classes_take_a_few_megabytes():
    pairs, file = ScorePairs.fit(*calibrated_scores(8000, 1000, 1.0), "u65"), io.BytesIO()
    np.savez_compressed(file, **pairs.to_arrays())
    assert file.tell() < 10e6
