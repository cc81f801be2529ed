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
_PERMUTATIONS, _AT_ONCE = 400, 50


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
    # Only which neighbours lie in each ball matters, and not their order.
    distances = squared_distances(points[:_CENTRES], points)
    neighbours = np.argpartition(distances, sizes - 1, axis=1)[:, : sizes[-1]]

    def scan(marked: NDArray[np.bool_]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For k ways (points, k) to mark the night's rows, the fullest ball of each size: its
        evidence, and its shares of the training rows and of the night, each (k, sizes)."""
        rings = [
            ring.sum(axis=1, dtype=np.int16) for ring in np.hsplit(marked[neighbours], sizes[:-1])
        ]
        inside = np.cumsum(rings, axis=0).max(axis=1).T
        expected, seen = (sizes - inside) / n_training, inside / n_night
        large = (seen - expected >= MIN_RISE) & (seen >= _MIN_RATIO * expected)
        pooled = sizes / len(points)
        evidence = n_night * _divergence(seen, pooled) + n_training * _divergence(expected, pooled)
        return evidence * large, expected, seen

    found = np.vstack(scan(is_night[:, None]))
    evidence, expected, seen = found[:, found[0].argmax()].tolist()
    if not evidence:
        return None
    # One ball has this evidence with a chance of about exp(-evidence), so much needs no test.
    if evidence < np.log(_CENTRES * len(sizes) / alpha):
        as_strong = 1  # the night itself
        for _ in range(_PERMUTATIONS // _AT_ONCE):
            shuffled = rng.permuted(np.repeat(is_night[:, None], _AT_ONCE, axis=1), axis=0)
            as_strong += int((scan(shuffled)[0].max(axis=1) >= evidence).sum())
            if as_strong > alpha * (_PERMUTATIONS + 1):
                return None
    return Check(trait=TRAIT, expected=expected, seen=seen, changed=True)


def _divergence(share: np.ndarray, pooled: np.ndarray) -> np.ndarray:
    return xlogy(share, share / pooled) + xlogy(1 - share, (1 - share) / (1 - pooled))
