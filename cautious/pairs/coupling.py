"""Class probabilities from pairwise ones: the second method of Wu, Lin and Weng (2004)."""

import numpy as np

from .._native.jit import jit

CLIP = 1e-7


@jit
def couple(margins: np.ndarray, n_classes: int) -> np.ndarray:
    """Probabilities p (n, M) that minimise pᵀQp with Σp = 1, from pairwise margins (n, P).

    With s_ij = σ(margin), Q_ii = Σ_j s_ji² and Q_ij = −s_ji s_ij. On Σp = 1, adding 11ᵀ to Q
    changes nothing and makes it positive definite, so p is (Q + 11ᵀ)⁻¹1, normalised.
    """
    probabilities = np.empty((len(margins), n_classes))
    system = np.empty((n_classes, n_classes))
    for row in range(len(margins)):
        system[:] = 1.0
        pair = 0
        for i in range(n_classes):
            for j in range(i + 1, n_classes):
                s = min(max(1.0 / (1.0 + np.exp(-margins[row, pair])), CLIP), 1.0 - CLIP)
                system[i, i] += (1.0 - s) ** 2
                system[j, j] += s**2
                system[i, j] -= s * (1.0 - s)
                pair += 1
        _solve_for_ones(system, probabilities[row])
    return probabilities


@jit
def _solve_for_ones(upper: np.ndarray, p: np.ndarray) -> None:
    """Eliminate in the upper triangle of a positive definite system, and normalise the answer."""
    size = len(p)
    p[:] = 1.0
    for i in range(size):
        for j in range(i + 1, size):
            factor = upper[i, j] / upper[i, i]
            p[j] -= factor * p[i]
            for k in range(np.uint64(j), np.uint64(size)):
                upper[j, k] -= factor * upper[i, k]
    for i in range(size - 1, -1, -1):
        for j in range(i + 1, size):
            p[i] -= upper[i, j] * p[j]
        p[i] /= upper[i, i]
    total = 0.0
    for i in range(size):
        p[i] = max(p[i], 0.0)  # Negative only by rounding.
        total += p[i]
    for i in range(size):
        p[i] /= total
