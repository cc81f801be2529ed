"""Lists of grades, such as stars, are ranges with no gap.

`grades` (K,) are the positions of the classes that have a rank, lowest first. Other classes may be
in a list or not, whatever its range.
"""

import numpy as np

from ..metrics import set_utility


def without_gaps(sets: np.ndarray, grades: np.ndarray) -> np.ndarray:
    """The sets, bool (n, M), with every grade between their lowest and their highest."""
    filled, own = sets.copy(), sets[:, grades]
    from_lowest = np.logical_or.accumulate(own, axis=1)
    filled[:, grades] = from_lowest & np.logical_or.accumulate(own[:, ::-1], axis=1)[:, ::-1]
    return filled


def best_ranges(
    sets: np.ndarray, probabilities: np.ndarray, grades: np.ndarray, utility: str
) -> np.ndarray:
    """The sets with the range of greatest expected utility in place of their grades."""
    ranges, rows = sets.copy(), np.arange(len(sets))
    ranges[:, grades] = False
    n_others, p_others = ranges.sum(axis=1), (probabilities * ranges).sum(axis=1)
    sums = np.pad(probabilities[:, grades].cumsum(axis=1), ((0, 0), (1, 0)))
    best, (first, length) = np.full(len(sets), -1.0), np.zeros((2, len(sets)), np.int64)
    for size in range(1, len(grades) + 1):
        covered = sums[:, size:] - sums[:, :-size]
        start = covered.argmax(axis=1)
        expected = (covered[rows, start] + p_others) * set_utility(n_others + size, utility)
        wins = expected > best
        best[wins], first[wins], length[wins] = expected[wins], start[wins], size
    places = np.arange(len(grades))
    ranges[:, grades] = (places >= first[:, None]) & (places < (first + length)[:, None])
    return ranges
