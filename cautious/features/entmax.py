"""A linear classifier for sparse rows of about unit length, and many classes.

It minimises ‖W‖² / 2 + C Σ loss(Wᵀx, y) with the 1.5-entmax loss (Peters, Niculae and Martins
2019). That acts like the logistic loss where classes overlap, and like a hinge where they do not:
far classes get probability 0, so a step touches few weights. The solver is stochastic dual
coordinate ascent, where W = C Σ x (e_y − p)ᵀ and a step finds one row's best p.
"""

from collections.abc import Iterable

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.sparse import csr_array
from scipy.special import log_softmax

from .._native.jit import jit

Block = tuple[csr_array, np.ndarray]  # float32 rows and their classes

# A row's p may spread over this many classes, so that memory does not grow with rows × classes.
MAX_SUPPORT = 32
MIN_EPOCHS, MAX_EPOCHS = 4, 20
MIN_STEPS = 40_000  # small tables get more epochs


def fit_entmax(
    blocks: Iterable[Block], n_rows: int, shape: tuple[int, int], cost: float, seed: int
) -> np.ndarray:
    """W, float32 of `shape` (features, classes), for C = `cost`. The rows must be in random order,
    and `blocks` must give the same ones each time that it is read."""
    random = np.random.default_rng(seed)
    weights = np.zeros(shape, np.float32)
    support = np.zeros((n_rows, min(shape[1], MAX_SUPPORT)), np.int32)
    shares = np.zeros(support.shape, np.float32)
    for _ in range(np.clip(MIN_STEPS // max(n_rows, 1), MIN_EPOCHS, MAX_EPOCHS)):
        start = 0
        for matrix, codes in blocks:
            duals = support[start : start + len(codes)], shares[start : start + len(codes)]
            rows = matrix.indptr, matrix.indices, matrix.data, codes.astype(np.int64)
            _sweep(*rows, random.permutation(len(codes)), float(cost), *duals, weights)
            start += len(codes)
    return weights


def calibrated_loss(scores: np.ndarray, codes: np.ndarray) -> float:
    """The mean log loss of `scores` (n, M) at their best temperature."""

    def loss(log_factor: float) -> float:
        return -log_softmax(scores * np.exp(log_factor), axis=1)[
            np.arange(len(codes)), codes
        ].mean()

    return minimize_scalar(loss, bounds=(-4, 4), method="bounded", options={"xatol": 0.02}).fun


@jit
def _sweep(
    starts: np.ndarray,
    features: np.ndarray,
    values: np.ndarray,
    codes: np.ndarray,
    order: np.ndarray,
    cost: float,
    support: np.ndarray,
    shares: np.ndarray,
    weights: np.ndarray,
) -> None:
    """One step for each row. Its p has `shares` on the classes in `support`; all 0 stands for e_y,
    where the row adds nothing to W."""
    n_classes, width = weights.shape[1], support.shape[1]
    scores, change = np.empty(n_classes, np.float32), np.empty(n_classes, np.float32)
    best = np.empty(width, np.float32)
    for row in order:
        squares = 0.0
        for code in range(n_classes):
            scores[code], change[code] = 0, 0
        for at in range(starts[row], starts[row + 1]):
            feature, value = features[at], values[at]
            squares += value * value
            for code in range(n_classes):
                scores[code] += value * weights[feature, code]
        if squares == 0:
            continue
        if shares[row, 0] == 0:
            support[row, 0], shares[row, 0] = codes[row], 1
        for place in range(width):
            scores[support[row, place]] += cost * squares * shares[row, place]
            change[support[row, place]] += cost * shares[row, place]
        _select_best(scores, best, support[row])
        _solve_shares(best, cost * squares, shares[row])
        for place in range(width):
            change[support[row, place]] -= cost * shares[row, place]
        for at in range(starts[row], starts[row + 1]):
            feature, value = features[at], values[at]
            for code in range(n_classes):
                weights[feature, code] += value * change[code]


@jit
def _select_best(scores: np.ndarray, best: np.ndarray, classes: np.ndarray) -> None:
    """Fill `best` and `classes` with the highest scores, from the top."""
    for code in range(len(scores)):
        place = min(code, len(best))
        while place > 0 and best[place - 1] < scores[code]:
            if place < len(best):
                best[place], classes[place] = best[place - 1], classes[place - 1]
            place -= 1
        if place < len(best):
            best[place], classes[place] = scores[code], code


@jit
def _solve_shares(scores: np.ndarray, curvature: float, shares: np.ndarray) -> None:
    """The p that sums to 1 with 2 √p + curvature · p = max(score − τ, 0), for falling scores. The
    sum is convex in τ, so Newton's method climbs to the root from where the first p is 1."""
    threshold = scores[0] - 2 - curvature
    for _ in range(50):
        total, slope = 0.0, 0.0
        for place in range(len(scores)):
            excess = max(scores[place] - threshold, 0.0)
            radical = np.sqrt(1 + curvature * excess)
            root = excess / (1 + radical)
            shares[place] = root * root
            total += root * root
            slope += root / radical
        if total < 1 + 1e-5:
            break
        threshold += (total - 1) / slope
