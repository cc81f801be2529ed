"""Lists of grades, against enumeration."""

import numpy as np
from numpy.testing import assert_allclose

from cautious.decisions.grades import best_ranges, without_gaps
from cautious.metrics import set_utility

GRADES = np.array([3, 0, 4, 1])  # class 2 has no rank


def test_a_gap_is_filled_in_the_order_of_the_ranks():
    sets = np.array([[0, 0, 0, 1, 1], [1, 0, 1, 0, 0], [0, 0, 1, 0, 0]], bool)
    expected = [[1, 0, 0, 1, 1], [1, 0, 1, 0, 0], [0, 0, 1, 0, 0]]
    assert without_gaps(sets, GRADES).astype(int).tolist() == expected


def test_the_best_range_has_the_greatest_expected_utility_of_all():
    rng = np.random.default_rng(0)
    probabilities, sets = rng.dirichlet(np.ones(5), 200), rng.random((200, 5)) < 0.5
    found = best_ranges(sets, probabilities, GRADES, "u65")

    def expected(members):
        return (probabilities * members).sum(axis=1) * set_utility(members.sum(axis=1), "u65")

    ranges = [np.isin(range(5), GRADES[a:b]) for a in range(4) for b in range(a + 1, 5)]
    every = [expected(one | sets & (np.arange(5) == 2)) for one in ranges]
    assert_allclose(expected(found), np.max(every, axis=0))
    assert (without_gaps(found, GRADES) == found).all()
