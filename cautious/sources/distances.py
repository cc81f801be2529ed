"""Distances from query rows to anchor rows, and the two things made of them.

All rows are C-ordered float64. `anchors` has been through `pad_anchors`. A distance is the sum of
the absolute differences if `manhattan`, and else the sum of their squares.
"""

import numpy as np

from .._native.jit import jit
from .._native.simd import (
    LANES,
    STRIP,
    absolute,
    empty_tile,
    exp,
    fill_tile,
    fma,
    load,
    multiply,
    splat,
    splat_at,
)
from .._native.vector_type import store


def pad_anchors(anchors: np.ndarray) -> np.ndarray:
    """Repeat the last anchor up to a multiple of STRIP."""
    return np.pad(anchors, ((0, -len(anchors) % STRIP), (0, 0)), mode="edge")


@jit
def distances(rows: np.ndarray, anchors: np.ndarray, count: int, manhattan: bool) -> np.ndarray:
    """(n, count): the distances to the first `count` anchors."""
    result = np.empty((len(rows), count))
    tile, out = np.empty((rows.shape[1], LANES)), np.empty((len(anchors), LANES))
    for first in range(0, len(rows), LANES):
        fill_tile(rows, first, tile)
        _measure(tile, anchors, manhattan, out)
        empty_tile(out, result, first)
    return result


@jit
def kernel_sums(
    rows: np.ndarray, anchors: np.ndarray, manhattan: bool, coefficients: np.ndarray
) -> np.ndarray:
    """(n, K): exp(−distance) @ coefficients.T, for K a multiple of STRIP."""
    n_sums, count = coefficients.shape
    result, sums = np.empty((len(rows), n_sums)), np.empty((n_sums, LANES))
    tile, out = np.empty((rows.shape[1], LANES)), np.empty((len(anchors), LANES))
    for first in range(0, len(rows), LANES):
        fill_tile(rows, first, tile)
        _measure(tile, anchors, manhattan, out)
        for anchor in range(count):
            store(out, anchor * LANES, exp(splat(0.0) - load(out, anchor * LANES)))
        multiply(coefficients, 0, count, 1, n_sums, count, out, sums)
        empty_tile(sums, result, first)
    return result


@jit(_nrt=False)
def _measure(tile: np.ndarray, anchors: np.ndarray, manhattan: bool, out: np.ndarray) -> None:
    size = anchors.shape[1]
    for anchor in range(0, len(anchors), STRIP):
        first = second = third = fourth = splat(0.0)
        for k in range(size):
            x, at = load(tile, k * LANES), anchor * size + k
            a, b = x - splat_at(anchors, at), x - splat_at(anchors, at + size)
            c, d = x - splat_at(anchors, at + 2 * size), x - splat_at(anchors, at + 3 * size)
            if manhattan:
                first, second = first + absolute(a), second + absolute(b)
                third, fourth = third + absolute(c), fourth + absolute(d)
            else:
                first, second = fma(a, a, first), fma(b, b, second)
                third, fourth = fma(c, c, third), fma(d, d, fourth)
        store(out, anchor * LANES, first)
        store(out, (anchor + 1) * LANES, second)
        store(out, (anchor + 2) * LANES, third)
        store(out, (anchor + 3) * LANES, fourth)
