"""The search for neighbours among points (n, d). It is exact, every distance is squared, and a
point's result is the same to the bit whichever points come with it."""

import numpy as np

from ..sources.distances import distances, find_nearest, pad_anchors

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
    """
    if groups is None or anchor_groups is None:
        groups, anchor_groups = np.zeros(len(points)), np.ones(len(anchors))
    squares, places = np.full((len(points), rank), np.inf), np.zeros((len(points), rank), np.int64)
    if len(anchors):
        own, theirs = (np.array(each, np.int64) for each in (groups, anchor_groups))
        find_nearest(_plain(points), own, pad_anchors(_plain(anchors)), theirs, squares, places)
    return squares[:, -1], places[:, -1]


def squared_distances(points: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """(n, anchors)."""
    return distances(_plain(points), pad_anchors(_plain(anchors)), len(anchors), False)


def without_near_copies(points: np.ndarray, radius: float) -> np.ndarray:
    """bool (n,): which points to keep, in order, so that no two lie within `radius`."""
    kept = np.ones(len(points), dtype=bool)
    for start in range(0, len(points), _BLOCK_ROWS):
        stop = start + _BLOCK_ROWS
        for row, near in enumerate(squared_distances(points[start:stop], points[:stop]), start):
            kept[row] = not ((near[:row] <= radius) & kept[:row]).any()
    return kept


def _plain(points: np.ndarray) -> np.ndarray:
    return np.require(points, np.float64, ["C", "W"])
