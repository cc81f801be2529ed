"""The search for neighbours among points (n, d). It is exact, every distance is squared, and a
point's result is the same to the bit whichever points come with it."""

import numpy as np

from .._native.jit import plain_array
from ..sources.distances import distances, pad_anchors
from .kd_tree import KdTree

_BLOCK_ROWS = 256


def nearest(
    points: np.ndarray,
    anchors: np.ndarray,
    groups: np.ndarray | None = None,
    anchor_groups: np.ndarray | None = None,
    rank: int = 1,
) -> tuple[np.ndarray, np.ndarray]:
    """The distance (n,) from each point to its `rank`-th nearest anchor, and its position.

    With groups, a point skips the anchors of its own. Where too few are left, the distance is inf.
    If both are float32, so is the arithmetic, which is twice as fast.
    """
    if not len(anchors) or not len(points):
        return np.full(len(points), np.inf), np.zeros(len(points), np.int64)
    tree = KdTree.of(plain_array(anchors, np.result_type(points, anchors, np.float32)))
    return tree.nearest(points, groups, anchor_groups, rank)


def squared_distances(points: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """(n, anchors)."""
    return distances(plain_array(points), pad_anchors(plain_array(anchors)), len(anchors), False)


def without_near_copies(points: np.ndarray, radius: float) -> np.ndarray:
    """bool (n,): which points to keep, in order, so that no two lie within `radius`."""
    kept = np.ones(len(points), dtype=bool)
    for start in range(0, len(points), _BLOCK_ROWS):
        stop = start + _BLOCK_ROWS
        earlier = np.tril(squared_distances(points[start:stop], points[:stop]) <= radius, start - 1)
        for row in np.flatnonzero(earlier.any(axis=1)).tolist():
            kept[start + row] = not (earlier[row] & kept[:stop]).any()
    return kept
