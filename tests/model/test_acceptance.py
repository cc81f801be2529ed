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
