"""The promise on accepted rows, against rows whose true accuracy is known."""

import numpy as np
import pytest
from scipy.stats import binom

from cautious.decisions.acceptance import Acceptance, rows_to_promise


def calibration(rng, n_rows, flattery):
    """Errors are `flattery` times as common as the probabilities say."""
    probabilities = np.sort(rng.uniform(0.7, 1, n_rows))[::-1]
    return Acceptance(probabilities, rng.random(n_rows) > flattery * (1 - probabilities), n_rows)


@pytest.mark.parametrize("flattery", [0.5, 1, 1.25])
def test_the_promise_is_broken_in_at_most_a_tenth_of_calibrations(flattery):
    rng = np.random.default_rng(0)
    thresholds = np.array([calibration(rng, 4000, flattery).threshold(0.95) for _ in range(300)])
    # Above a threshold t, the mean error is flattery × (1 − t) / 2.
    broken = (flattery * (1 - thresholds) / 2 > 0.05).sum()
    assert broken <= binom.ppf(0.99, 300, 0.1)
    assert np.median(1 - thresholds) > 0.7 * 0.1 / flattery  # of the most that could be accepted


def test_too_few_rows_promise_nothing_and_name_what_can_be():
    assert rows_to_promise(0.95) == 45
    few, enough = (Acceptance(np.full(n, 0.99), np.ones(n, bool), n) for n in (44, 45))
    assert enough.share(0.95) == 1 and enough.shortfall(0.95) is None
    assert few.share(0.95) == 0
    assert "The highest level that can be is 0.94, for 100%" in few.shortfall(0.95)


def test_no_eligible_row_promises_nothing():
    none = Acceptance(np.empty(0), np.empty(0, bool), 50)
    assert "No level can be promised" in none.shortfall(0.9)


def test_days_that_err_together_keep_the_promise_only_as_units():
    """Each of 12 days has its own factor on the errors, whose mean is 1."""
    rng, broken = np.random.default_rng(0), np.zeros(2)
    for _ in range(150):
        probabilities, days = np.sort(rng.uniform(0.7, 1, 3000))[::-1], rng.integers(12, size=3000)
        is_right = rng.random(3000) > rng.uniform(0.2, 1.8, 12)[days] * (1 - probabilities)
        both = (Acceptance(probabilities, is_right, 3000, units=units) for units in (None, days))
        broken += [(1 - one.threshold(0.9)) / 2 > 0.1 for one in both]
    assert broken[1] <= binom.ppf(0.99, 150, 0.1) < broken[0]


def test_weights_undo_a_sample_that_favours_the_wrong_rows():
    """Right rows are labelled a fifth as often. Among all rows, 0.9 holds down to 0.8."""
    rows = calibration(np.random.default_rng(0), 40_000, 1)
    kept = ~rows.is_right | (np.arange(40_000) % 5 == 0)
    weights = np.where(rows.is_right, 5.0, 1.0)[kept]
    sample = rows.probabilities[kept], rows.is_right[kept], kept.sum()
    weighted = Acceptance(*sample, weights=weights / weights.mean())
    assert 0.8 <= weighted.threshold(0.9) < 0.83 < 0.95 < Acceptance(*sample).threshold(0.9)
    assert weighted.share(0.9) == pytest.approx(0.63, abs=0.04)


def test_the_levels_shown_suit_a_hard_table():
    rng = np.random.default_rng(0)
    probabilities = np.sort(rng.uniform(0.2, 0.7, 5000))[::-1]
    trade = Acceptance(probabilities, rng.random(5000) < probabilities, 5000).trade()
    assert [level for level, _ in trade] == [0.4, 0.5, 0.6, 0.7]
    assert [share for _, share in trade] == pytest.approx([1, 0.78, 0.37, 0], abs=0.06)


def test_with_units_no_level_is_out_of_reach_below_one_that_is_not():
    """The test of 0.98 starts among rows that err far more often than they say."""
    rows = np.arange(3000)
    found = np.linspace(0.9995, 0.95, 3000), (rows < 360) | (rows % 10 > 0), 3000
    by_day = Acceptance(*found, units=rows % 11)
    assert by_day.share(0.98) == by_day.share(0.99) == pytest.approx(0.12)
