"""How many independent rows some weighted rows are worth, if those of a day or a group err alike.

This is the design effect of survey sampling (Kish 1965). A unit is a period of time or a group.
"""

import numpy as np
import scipy

# A variance from few units is widened as Student's t widens a one-sided interval of this level.
_LEVEL = 0.9


def unit_correlation(is_error: np.ndarray, weights: np.ndarray, units: np.ndarray) -> float:
    """The correlation, from 0 to 1, between the errors of two rows of one unit. All are (n,)."""
    rate, totals = np.average(is_error, weights=weights), np.bincount(units, weights)
    n_units, alone = np.count_nonzero(totals), weights @ weights
    pairs = totals @ totals - alone
    if n_units < 2 or n_units == len(units) or is_error.all() or not is_error.any():
        return 0.0
    excess = np.bincount(units, weights * (is_error - rate))
    variance = excess @ excess * n_units / (n_units - 1)
    widening = (scipy.special.stdtrit(n_units - 1, _LEVEL) / scipy.special.ndtri(_LEVEL)) ** 2
    return float(np.clip(widening * (variance / (rate * (1 - rate)) - alone) / pairs, 0, 1))


def effective_rows(
    weights: np.ndarray, units: np.ndarray | None = None, correlation: float = 0.0
) -> float:
    """The number of rows itself, if they weigh the same and err independently."""
    totals = weights if units is None else np.bincount(units, weights)
    spread = (1 - correlation) * (weights @ weights) + correlation * (totals @ totals)
    return float(weights.sum() ** 2 / spread) if spread else 0.0
