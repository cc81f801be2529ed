"""Limited-memory BFGS for one point of the support search."""

import numpy as np

from .._native.jit import jit

MEMORY = 12
_IN_VECTORS = {"reassoc", "contract"}


@jit(_nrt=False, fastmath=_IN_VECTORS)
def dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for k in range(len(a)):
        total += a[k] * b[k]
    return total


@jit(_nrt=False, fastmath=_IN_VECTORS)
def combine(out: np.ndarray, a: float, x: np.ndarray, b: float, y: np.ndarray) -> None:
    """out = a x + b y."""
    for k in range(len(out)):
        out[k] = a * x[k] + b * y[k]


@jit(_nrt=False, fastmath=_IN_VECTORS)
def apply_inverse(
    steps: np.ndarray, changes: np.ndarray, count: int, vectors: np.ndarray, scratch: np.ndarray
) -> None:
    """Multiply both `vectors` (2, d) by the inverse Hessian, in place.

    The inverse is the identity, updated by the first `count` pairs of a step in z and the change in
    the gradient that came with it. `scratch` is (MEMORY, 3).
    """
    size = vectors.shape[1]
    for m in range(count - 1, -1, -1):
        curvature = first = second = 0.0
        for k in range(size):
            curvature += steps[m, k] * changes[m, k]
            first += steps[m, k] * vectors[0, k]
            second += steps[m, k] * vectors[1, k]
        scale = 1.0 / curvature if curvature > 1e-200 else 0.0
        first, second = first * scale, second * scale
        scratch[m, 0], scratch[m, 1], scratch[m, 2] = first, second, scale
        for k in range(size):
            vectors[0, k] -= first * changes[m, k]
            vectors[1, k] -= second * changes[m, k]
    for m in range(count):
        first = second = 0.0
        for k in range(size):
            first += changes[m, k] * vectors[0, k]
            second += changes[m, k] * vectors[1, k]
        first = scratch[m, 0] - first * scratch[m, 2]
        second = scratch[m, 1] - second * scratch[m, 2]
        for k in range(size):
            vectors[0, k] += first * steps[m, k]
            vectors[1, k] += second * steps[m, k]
