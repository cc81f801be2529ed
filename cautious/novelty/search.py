"""The search for neighbours among points (n, d). It is exact, every distance is squared, and a
point's result is the same to the bit whichever points come with it."""

import numpy as np
from numpy.typing import DTypeLike

from .._native.jit import helper, jit
from .._native.simd import (
    REGISTER_BYTES,
    STRIP,
    aligned_empty,
    any_less,
    fill_tile,
    load,
    splat_at,
    zeros_like,
)
from .._native.vector_type import minimum, store
from ..sources.distances import distances, pad_anchors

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
    if groups is None or anchor_groups is None:
        groups, anchor_groups = np.zeros(len(points)), np.ones(len(anchors))
    squares, places = np.full((len(points), rank), np.inf), np.zeros((len(points), rank), np.int64)
    if len(anchors):
        own, theirs = (np.array(each, np.int64) for each in (groups, anchor_groups))
        dtype = np.result_type(points, anchors, np.float32)
        padded = pad_anchors(_plain(anchors, dtype))
        _find_nearest(_plain(points, dtype), own, padded, theirs, squares, places)
    return squares[:, -1], places[:, -1]


def squared_distances(points: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """(n, anchors)."""
    return distances(_plain(points), pad_anchors(_plain(anchors)), len(anchors), False)


def without_near_copies(points: np.ndarray, radius: float) -> np.ndarray:
    """bool (n,): which points to keep, in order, so that no two lie within `radius`."""
    kept = np.ones(len(points), dtype=bool)
    for start in range(0, len(points), _BLOCK_ROWS):
        stop = start + _BLOCK_ROWS
        earlier = np.tril(squared_distances(points[start:stop], points[:stop]) <= radius, start - 1)
        for row in np.flatnonzero(earlier.any(axis=1)).tolist():
            kept[start + row] = not (earlier[row] & kept[:stop]).any()
    return kept


def _plain(points: np.ndarray, dtype: DTypeLike = np.float64) -> np.ndarray:
    return np.require(points, dtype, ["C", "W"])


@jit
def _find_nearest(
    points: np.ndarray,
    groups: np.ndarray,
    anchors: np.ndarray,
    anchor_groups: np.ndarray,
    squares: np.ndarray,
    places: np.ndarray,
) -> None:
    """Fill `squares` (n, k), which starts at inf, and `places`, nearest first. Each point has a
    lane. Stored models break ties by how these sums round, so they use no fused multiply-add."""
    size, lanes = points.shape[1], REGISTER_BYTES // points.itemsize
    tile = aligned_empty(size * lanes, points.dtype).reshape(size, lanes)
    found = np.empty((STRIP, lanes), points.dtype)
    limits = np.empty(lanes, points.dtype)
    for start in range(0, len(points), lanes):
        fill_tile(points, start, tile)
        count = min(lanes, len(points) - start)
        for lane in range(lanes):
            limits[lane] = np.inf if lane < count else 0.0
        for anchor in range(0, len(anchors), STRIP):
            first = second = third = fourth = zeros_like(load(limits, 0))
            for k in range(size):
                x, at = load(tile, k * lanes), anchor * size + k
                a, b = x - splat_at(anchors, at), x - splat_at(anchors, at + size)
                c, d = x - splat_at(anchors, at + 2 * size), x - splat_at(anchors, at + 3 * size)
                first, second = first + a * a, second + b * b
                third, fourth = third + c * c, fourth + d * d
            if not any_less(
                minimum(minimum(first, second), minimum(third, fourth)), load(limits, 0)
            ):
                continue
            store(found, 0, first)
            store(found, lanes, second)
            store(found, 2 * lanes, third)
            store(found, 3 * lanes, fourth)
            for own in range(anchor, min(anchor + STRIP, len(anchor_groups))):
                if any_less(load(found, (own - anchor) * lanes), load(limits, 0)):
                    for lane in range(count):
                        square, row = found[own - anchor, lane], start + lane
                        if square < limits[lane] and anchor_groups[own] != groups[row]:
                            limits[lane] = _insert(squares, places, row, square, own)


@helper
def _insert(squares: np.ndarray, places: np.ndarray, row: int, square: float, anchor: int) -> float:
    """Put an anchor into a row's sorted list, and give the distance of the last on it."""
    at = squares.shape[1] - 1
    while at > 0 and squares[row, at - 1] > square:
        squares[row, at], places[row, at] = squares[row, at - 1], places[row, at - 1]
        at -= 1
    squares[row, at], places[row, at] = square, anchor
    return squares[row, -1]
