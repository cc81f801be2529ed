from dataclasses import fields
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax

from cautious import most_probable_preorder
from cautious.engines.blended import evidence
from cautious.engines.blended.evidence import ScoreEvidence, ScorePairs
from cautious.metrics import ALEATORIC, CONFIDENT, EPISTEMIC, expected_utility_sets, set_utility
from cautious.pairs.design import class_pairs
from tests.support.slow_solvers import calibrated_scores


@cache
def fitted(n_classes, scale, utility="u65", n_rows=3000, bias=0.0):
    scores, codes = calibrated_scores(n_rows, n_classes, scale)
    scores[:, 0] += bias
    return ScorePairs.fit(scores, codes, utility)


def mixed_widths(n_rows, seed=0):
    random = np.random.default_rng(seed)
    kinds = np.zeros(n_rows), random.uniform(0, 3, n_rows), 10 ** random.uniform(0, 6, n_rows)
    return np.choose(random.choice(3, n_rows, p=[0.3, 0.5, 0.2]), kinds)


def decide(pairs, scores, widths, detail="sets", caution=1.0, tolerance=1e-3):
    evidence = ScoreEvidence(pairs, scores, np.broadcast_to(widths, len(scores)), tolerance, False)
    return evidence.decide(np.multiply(pairs.weights, caution), detail, False)


@given(
    n_classes=st.sampled_from([2, 3, 5, 8, 9]),
    scale=st.sampled_from([0.0, 0.2, 1.0, 5.0]),
    utility=st.sampled_from(["u65", "u80"]),
    bias=st.sampled_from([0.0, 0.0, 2.0]),
    caution=st.sampled_from([1.0, 0.01, 0.25, 2.0, 4.0, 30.0, (0.1, 3.0), (3.0, 0.1)]),
    tolerance=st.sampled_from([1e-6, 1e-3, 0.1]),
    seed=st.integers(1, 1000),
)
def test_every_detail_follows_from_the_quadruples(
    n_classes, scale, utility, bias, caution, tolerance, seed
):
    pairs = fitted(n_classes, scale, utility, bias=bias)
    scores, widths = calibrated_scores(60, n_classes, scale, seed)[0], mixed_widths(60, seed)
    whole = decide(pairs, scores, widths, "pairs", caution, tolerance)
    expected = most_probable_preorder(whole.quadruples, np.multiply(pairs.weights, caution))
    own = (class_pairs(n_classes) == whole.prediction[:, None, None]).any(axis=2)
    doubts = (whole.quadruples[..., 2:] * own[..., None]).max(axis=1)
    np.testing.assert_array_equal(whole.relation, expected.relation)
    by_bounds = decide(pairs, scores, widths, "preorder", caution, tolerance)
    np.testing.assert_array_equal(by_bounds.relation, expected.relation)
    for found in (whole, by_bounds, decide(pairs, scores, widths, "sets", caution, tolerance)):
        np.testing.assert_array_equal(found.sets, expected.sets)
        np.testing.assert_array_equal(found.reason, whole.reason)
        np.testing.assert_allclose(found.epistemic, doubts[:, 0], rtol=1e-9)
        np.testing.assert_allclose(found.aleatoric, doubts[:, 1], rtol=0, atol=1e-12)


@pytest.mark.parametrize("detail", ["sets", "pairs"])
def test_a_row_does_not_depend_on_its_neighbours(detail):
    pairs, scores, widths = fitted(7, 1.0), calibrated_scores(200, 7, 1.0, 1)[0], mixed_widths(200)
    together = decide(pairs, scores, widths, detail, 2.0)
    for rows in ([], [5], np.random.default_rng(0).permutation(200)[:37]):
        apart = decide(pairs, scores[rows], widths[rows], detail, 2.0)
        for name in (field.name for field in fields(together)):
            if getattr(together, name) is not None:
                np.testing.assert_array_equal(getattr(apart, name), getattr(together, name)[rows])


@pytest.mark.parametrize("utility", ["u65", "u80"])
@pytest.mark.parametrize("scale", [0.3, 1.0, 4.0])
@pytest.mark.parametrize("n_classes", [3, 12, 150])
def test_the_sets_earn_what_the_best_sets_earn(n_classes, scale, utility):
    pairs = fitted(n_classes, scale, utility, n_rows=8 * n_classes)
    found = decide(pairs, calibrated_scores(2000, n_classes, scale, 1)[0], 0.0)
    best, ours = (
        np.mean((found.probabilities * sets).sum(axis=1) * set_utility(sets.sum(axis=1), utility))
        for sets in (expected_utility_sets(found.probabilities, utility), found.sets)
    )
    assert ours > best - 3e-4


@pytest.mark.parametrize(("n_classes", "scale"), [(4, 1.0), (10, 3.0), (40, 0.5)])
def test_more_caution_gives_more_lists_and_takes_no_class_away(n_classes, scale):
    pairs, scores = fitted(n_classes, scale), calibrated_scores(1000, n_classes, scale, 1)[0]
    sets = np.array(
        [decide(pairs, scores, 0.0, caution=c).sets for c in 2 ** np.arange(-1, 2.1, 0.5)]
    )
    sizes = sets.sum(axis=2)
    assert (np.diff(sizes.mean(axis=1)) > 0).all()
    assert (np.diff((sizes > 1).mean(axis=1)) >= 0).all()
    assert (sets[:-1] > sets[1:]).any(axis=2).mean() < 0.002


@pytest.mark.parametrize("n_classes", [2, 5, 40])
def test_the_reason_names_the_larger_degree(n_classes):
    pairs, widths = fitted(n_classes, 1.5), mixed_widths(2000)
    found = decide(pairs, calibrated_scores(2000, n_classes, 1.5, 1)[0], widths)
    named = np.isin(found.reason, (ALEATORIC, EPISTEMIC))
    agrees = (found.reason == EPISTEMIC) == (found.epistemic > found.aleatoric)
    assert agrees[named].mean() > 0.99
    assert set(found.reason[widths == 0]) == {CONFIDENT, ALEATORIC}
    assert set(found.reason[widths > 1.5]) == {CONFIDENT, EPISTEMIC}
    assert found.sets[widths > 100].all()


def test_tiny_epistemic_degrees_keep_their_order():
    pairs, leads = fitted(3, 1.0), np.linspace(0.5, 90, 300)
    by_lead = decide(pairs, log_softmax(leads[:, None] * [1, 0, 0], axis=1), 0.0).epistemic
    clear = log_softmax(np.tile([12.0, 0, -1], (300, 1)), axis=1)
    by_width = decide(pairs, clear, np.geomspace(1e-3, 1e4, 300)).epistemic
    assert by_lead.min() > 0 and (np.diff(by_lead) < 0).all()
    assert by_width.min() < 1e-30 and (np.diff(by_width) > 0).all()


@pytest.mark.parametrize("scale", [0.3, 3.0])
def test_whole_preorders_are_proven_and_follow_the_probabilities(scale):
    scores = calibrated_scores(200, 26, scale, 1)[0]
    found = decide(fitted(26, scale), scores, mixed_widths(200), "preorder")
    preferred = found.relation > found.relation.transpose(0, 2, 1)
    assert not found.optimality_gap.any()
    assert (scores[:, :, None] >= scores[:, None, :])[preferred].all()


def test_certain_and_even_probabilities():
    with np.errstate(divide="ignore"):
        scores = np.log([[0, 1, 0, 0], [0.5, 0, 0, 0.5], [0.25] * 4, [0, 1, 0, 0]])
    found = decide(fitted(4, 1.0), scores, np.array([0, 0, 0, np.inf]))
    assert found.sets.astype(int).tolist() == [[0, 1, 0, 0], [1, 0, 0, 1], [1] * 4, [1] * 4]
    assert found.reason.tolist() == [CONFIDENT, ALEATORIC, ALEATORIC, EPISTEMIC]


@pytest.mark.parametrize("utility", ["u65", "u80"])
@pytest.mark.parametrize("bias", [0.0, 2.5])
def test_sets_need_no_array_over_all_pairs(bias, utility, monkeypatch):
    sizes, solve = [0], evidence.solve

    def watched(quadruples, *rule, **more):
        sizes.append(quadruples.shape[1])
        return solve(quadruples, *rule, **more)

    monkeypatch.setattr(evidence, "solve", watched)
    scores, widths = calibrated_scores(1000, 150, 1.0, 1)[0], mixed_widths(1000)
    found = decide(fitted(150, 1.0, utility, 20_000, bias), scores, widths)
    assert found.sets.sum(axis=1).max() == 150
    assert max(sizes) <= 10 * 9 // 2
