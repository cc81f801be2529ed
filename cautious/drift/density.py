"""Look for a dense cluster of the night's rows where training had few or none.

A new class can lie among the known ones, where none of its rows is far from a training row.
Together they still stand out. This scans balls of nearest neighbours, with a permutation test.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from ..novelty.search import squared_distances, without_near_copies
from .significance import MIN_RISE
from .verdict import Check

TRAIT = "rows in one place that training hardly covers"

_CENTRES = 400
# A ball holds one of these shares of the night's rows, if it holds no training row.
_BALL_SHARES = (0.035, 0.05, 0.07, 0.1, 0.14, 0.2)
_MIN_RATIO = 3
_PERMUTATIONS = 400


def check_new_cluster(
    training: np.ndarray, night: np.ndarray, radius: float, alpha: float
) -> Check | None:
    """Both are points in a `Space`. Gives a check only if it found such a place."""
    rng = np.random.default_rng(0)
    order = rng.permutation(len(training) + len(night))
    points, is_night = np.vstack([training, night])[order], order >= len(training)
    # Copies of one row are one piece of evidence, for whichever side has the first.
    kept = without_near_copies(points, radius)
    points, is_night = points[kept], is_night[kept]
    n_night, n_training = int(is_night.sum()), int((~is_night).sum())
    if not n_night or not n_training:
        return None

    sizes = np.unique(np.ceil(np.array(_BALL_SHARES) * n_night).astype(np.intp))
    neighbours = np.argsort(squared_distances(points[:_CENTRES], points), axis=1)[:, : sizes[-1]]

    def scan(marked: NDArray[np.bool_]) -> tuple[float, float, float]:
        """The evidence of the best ball, and its shares of the training rows and of the night."""
        inside = np.cumsum(marked[neighbours], axis=1, dtype=np.int16)[:, sizes - 1].max(axis=0)
        expected, seen = (sizes - inside) / n_training, inside / n_night
        large = (seen - expected >= MIN_RISE) & (seen >= _MIN_RATIO * expected)
        pooled = sizes / len(points)
        evidence = n_night * _divergence(seen, pooled) + n_training * _divergence(expected, pooled)
        best = int(np.argmax(evidence * large))
        return float(evidence[best] * large[best]), float(expected[best]), float(seen[best])

    evidence, expected, seen = scan(is_night)
    as_strong = 1  # the night itself
    for _ in range(_PERMUTATIONS):
        as_strong += scan(rng.permutation(is_night))[0] >= evidence
        if as_strong > alpha * (_PERMUTATIONS + 1):
            return None
    return Check(trait=TRAIT, expected=expected, seen=seen, changed=True)


def _divergence(share: np.ndarray, pooled: np.ndarray) -> np.ndarray:
    return xlogy(share, share / pooled) + xlogy(1 - share, (1 - share) / (1 - pooled))
