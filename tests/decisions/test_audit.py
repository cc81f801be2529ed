"""The audit's draw, and estimates against the truth that they estimate."""

import datetime

import numpy as np
import pytest
from scipy.stats import binom, kstest

from cautious.decisions.audit import OTHERS, THROUGH, Checked, Strata, default_share, draws
from cautious.nights.promise import check_promise

DAY = datetime.date(2026, 3, 1)


def test_a_draw_is_uniform_and_depends_on_the_row_and_the_night_alone():
    rows = np.arange(20_000)
    drawn = draws(rows, 20_000, DAY)
    assert kstest(drawn, "uniform").pvalue > 0.01
    assert (draws(rows[7_000:], 20_000, DAY) == drawn[7_000:]).all()
    next_day = draws(rows, 20_000, DAY + datetime.timedelta(1))
    assert abs(np.corrcoef(drawn, next_day)[0, 1]) < 0.03
    assert abs(np.corrcoef(drawn[1:], next_day[:-1])[0, 1]) < 0.03
    assert (default_share(500), default_share(30_000)) == (0.1, 0.01)


@pytest.mark.parametrize(("n_rows", "sure"), [(300, 0.95), (1000, 0.8), (4000, 0.99)])
@pytest.mark.parametrize("others_labelled", [1, 0.3])
def test_estimates_have_no_bias_and_their_intervals_hold(n_rows, sure, others_labelled):
    rng = np.random.default_rng(0)
    through = rng.random(n_rows) < 0.6
    is_right = rng.random(n_rows) < np.where(through, sure, 0.5)
    truths = np.array([is_right.mean(), is_right[through].mean()])
    found = []
    for _ in range(400):
        audit = rng.random(n_rows) < 0.1
        # People label the mistakes first.
        picked = ~through & ((others_labelled == 1) | ~is_right & (rng.random(n_rows) < 0.6))
        strata = Strata.of(through, audit, audit | picked, is_right)
        found.append([strata.estimate(), strata.estimate([THROUGH])])
    value, low, high = np.transpose(found, (2, 0, 1))
    np.testing.assert_allclose(value.mean(axis=0), truths, atol=0.008)
    assert (((low <= truths) & (truths <= high)).mean(axis=0) >= 0.9).all()
    assert (high - low).mean() < 6 * value.std(axis=0).mean() + 0.03


def test_whole_labels_give_the_truth_and_picked_ones_give_nothing():
    through, is_right = np.arange(100) < 70, np.arange(100) % 7 > 0
    none, every = np.zeros(100, bool), np.ones(100, bool)
    assert Strata.of(through, none, every, is_right).estimate() == (0.85, 0.85, 0.85)
    reviewed = Strata.of(through, np.arange(100) % 10 == 0, ~through, is_right)
    assert reviewed.estimate() is None and reviewed.estimate([THROUGH]) is None
    assert reviewed.estimate([OTHERS]).value == is_right[70:].mean()
    assert reviewed.weights.tolist() == [[1, 1], [0, 0]]


def test_a_promise_is_broken_only_beyond_chance():
    least = int(binom.ppf(0.01, 300, 0.9))
    assert not check_promise(0.9, Checked(300, least), [Checked(300, 0)]).is_broken
    assert check_promise(0.9, Checked(300, least - 1), []).is_broken


def test_nights_with_few_labels_are_pooled_but_do_not_overrule_good_ones():
    poor = [Checked(10, 7)] * 30
    assert not check_promise(0.9, poor[0], []).is_broken
    assert check_promise(0.9, poor[0], poor) == (True, (150, 105), 15)
    assert not check_promise(0.9, Checked(10, 10), poor).is_broken
    assert check_promise(0.9, Checked(), [Checked(10, 9)] * 30) is None
