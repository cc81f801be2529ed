"""The paper's recipe for the supports, on the likelihoods of `score_pairs`."""

import math

import numpy as np
from scipy.special import expit, log_expit

from .design import class_pairs
from .reference_solvers import Loss, search_grid
from .score_pairs import Likelihoods


def grid_supports(pairs: Likelihoods, scores: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """(n, P, 2). The unknowns are the intercept's change, in standard deviations, and v."""
    all_pairs = class_pairs(scores.shape[1])
    supports = np.empty((len(scores), len(all_pairs), 2))
    for pair, (i, j) in enumerate(all_pairs):
        scale = math.sqrt(pairs.variances[i, j])
        loss = _loss(pairs, i, j, scale)
        for row, width in enumerate(widths):
            margin = scores[row, i] - scores[row, j] + pairs.intercepts[i, j]
            x = np.array([scale, width])
            supports[row, pair] = [
                search_grid(loss, np.zeros(2), y * x, y * margin) for y in (1, -1)
            ]
    return supports


def _loss(pairs: Likelihoods, first: int, second: int, scale: float) -> Loss:
    ours, theirs = pairs.counts[first, second], pairs.counts[second, first, ::-1]

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        intercept = pairs.intercepts[first, second] + scale * point[0]
        margins = pairs.centres + intercept
        value = 0.5 * (pairs.penalty * intercept**2 + point[1] ** 2)
        value -= ours @ log_expit(margins) + theirs @ log_expit(-margins)
        slope = pairs.penalty * intercept - ours @ expit(-margins) + theirs @ expit(margins)
        return value, np.array([scale * slope, point[1]])

    return loss
