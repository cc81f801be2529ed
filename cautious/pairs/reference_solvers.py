"""Two solvers that take one support at a time: the paper's recipe, and the fallback.

Both give the support of the first class, sup min(π_H(β), tanh((offset + x·β)/2)). Negate x and
the offset for the second.
"""

from collections.abc import Callable

import numpy as np
import scipy
from scipy.special import expit, log_expit, logit

from .likelihood import log_likelihood, maximise

GRID = np.linspace(0.5, 1.0, 50, endpoint=False)
# tanh(t/2) is 1 to within rounding beyond this margin.
LARGEST_MARGIN = 40.0

# Minus the log likelihood at β, and its gradient.
Loss = Callable[[np.ndarray], tuple[float, np.ndarray]]


def grid_support(
    rows: np.ndarray, penalty: float, best: np.ndarray, x: np.ndarray, offset: float = 0.0
) -> float:
    def loss(beta: np.ndarray) -> tuple[float, np.ndarray]:
        margins = rows @ beta
        value = 0.5 * penalty * (beta @ beta) - log_expit(margins).sum()
        return value, penalty * beta - expit(-margins) @ rows

    return search_grid(loss, best, x, offset)


def search_grid(loss: Loss, best: np.ndarray, x: np.ndarray, offset: float = 0.0) -> float:
    """The paper's recipe: SLSQP on the plane σ(offset + x·β) = α for 50 α, from the top down."""
    least = loss(best)[0]
    support, beta = max(float(np.tanh((offset + x @ best) / 2)), 0.0), best
    for alpha in GRID[::-1]:
        if 2 * alpha - 1 <= support:
            break
        margin = logit(alpha) - offset
        plane = {"type": "eq", "fun": lambda b, t=margin: x @ b - t, "jac": lambda _: x}
        found = scipy.optimize.minimize(loss, beta, jac=True, method="SLSQP", constraints=plane)
        beta = found.x
        support = max(support, min(np.exp(least - found.fun), 2 * alpha - 1))
    return support


def newton_support(
    rows: np.ndarray, penalty: float, best: np.ndarray, x: np.ndarray, offset: float = 0.0
) -> float:
    """Full Newton steps on each plane offset + x·β = t, inside a bracketed root search on t."""
    peak, top = offset + float(x @ best), log_likelihood(rows, penalty, best)
    beta = best

    def excess(margin: float) -> float:
        nonlocal beta
        starts = [near + x * (margin - offset - x @ near) / (x @ x) for near in (beta, best)]
        start = max(starts, key=lambda near: log_likelihood(rows, penalty, near))
        beta = maximise(rows, penalty, start, normal=x)
        return np.exp(log_likelihood(rows, penalty, beta) - top) - np.tanh(margin / 2)

    low = max(peak, 0.0)
    if low >= LARGEST_MARGIN or excess(low) <= 0:
        return float(np.tanh(low / 2))
    high = low + 1.0
    while excess(high) > 0:
        if high >= LARGEST_MARGIN:
            return 1.0
        low, high = high, 2 * high
    return float(np.tanh(scipy.optimize.brentq(excess, low, high, xtol=1e-9) / 2))
