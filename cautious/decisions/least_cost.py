"""The compiled loop that picks actions. A reader of stored costs need not wait for numba."""

import numpy as np

from .._native.jit import jit

_ROUNDING = 1e-6


@jit
def least_expected_cost(
    probabilities: np.ndarray, costs: np.ndarray, scales: np.ndarray, is_scaled: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """No matrix product, whose rounding would depend on how many rows come together.

    Probability that a row lacks is that of unknown classes, for which each action costs its most.
    """
    chosen, least = np.empty(len(probabilities), np.int64), np.empty(len(probabilities))
    expected = np.empty(costs.shape[1])
    for row in range(len(probabilities)):
        expected[:] = 0.0
        for code in range(len(costs)):
            for action in range(len(expected)):
                expected[action] += probabilities[row, code] * costs[code, action]
        unknown = 1.0 - probabilities[row].sum()
        if unknown > _ROUNDING:
            for action in range(len(expected)):
                expected[action] += unknown * costs[:, action].max()
        for action in range(len(expected)):
            if is_scaled[action]:
                expected[action] *= scales[row]
        chosen[row] = expected.argmin()
        least[row] = expected[chosen[row]]
    return chosen, least
