"""One pass over a pair's training rows, for a tile of points z: the hot loop of the supports."""

import math

import numpy as np

from .._native.jit import jit
from .._native.simd import LANES, exp, fma, load, multiply, splat, splat_at
from .._native.vector_type import maximum, store

# Rows that stay in the first-level cache between the two products, and share one logarithm.
BLOCK = 128
DROP, CURVATURE, LARGEST_SQUARE, PRODUCT = range(4)


@jit(_nrt=False)
def visit_rows(
    directions: np.ndarray,
    terms: np.ndarray,
    n_rows: int,
    points: np.ndarray,
    gradients: np.ndarray,
    sums: np.ndarray,
    changes: np.ndarray,
    block_gradients: np.ndarray,
) -> None:
    """Fill `gradients` (d, LANES) and `sums` (4, LANES) for f at `points` (d, LANES).

    Only the first `n_rows` count exactly. With δ = a·z, a row's remainder is
    log(1 + p(e^δ − 1)) − pδ − ½wδ². `changes` (BLOCK, LANES) and `block_gradients` (d, LANES)
    are scratch. A point far enough to overflow gets an infinite drop.
    """
    size = directions.shape[1]
    one, squares, largest = splat(1.0), splat(0.0), splat(0.0)
    for k in range(size):
        z = load(points, k * LANES)
        squares = fma(z, z, squares)
        store(gradients, k * LANES, z)
    curvature = squares
    store(sums, DROP * LANES, splat(0.5) * squares)
    for first in range(0, n_rows, BLOCK):
        count = min(BLOCK, n_rows - first)
        multiply(directions, first * size, size, 1, count, size, points, changes)
        product, expansion = one, splat(0.0)
        for row in range(count):
            at = 3 * (first + row)
            p, w = splat_at(terms, at + 1), splat_at(terms, at + 2)
            change = load(changes, row * LANES)
            odds = exp(splat_at(terms, at) + change)
            factor = odds + (one - p)
            product = product * factor
            moved, expected = odds / factor, fma(w, change, p)
            expansion = fma(change, p + expected, expansion)
            square = change * change
            curvature = fma(square, moved * (one - moved) - w, curvature)
            largest = maximum(square, largest)
            store(changes, row * LANES, moved - expected)
        multiply(directions, first * size, 1, size, size, count, changes, block_gradients)
        for k in range(size):
            total = load(gradients, k * LANES) + load(block_gradients, k * LANES)
            store(gradients, k * LANES, total)
        store(sums, DROP * LANES, fma(splat(-0.5), expansion, load(sums, DROP * LANES)))
        store(sums, PRODUCT * LANES, product)
        for lane in range(LANES):
            # Past this, an exponential may have been clamped.
            sound = sums[PRODUCT, lane] < 1e85
            sums[DROP, lane] += math.log(sums[PRODUCT, lane]) if sound else math.inf
    store(sums, CURVATURE * LANES, curvature)
    store(sums, LARGEST_SQUARE * LANES, largest)
