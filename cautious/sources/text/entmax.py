"""A linear classifier for sparse rows of about unit length, and many classes.

It minimises ‖W‖² / 2 + C Σ w loss(Wᵀx + b, y) with the 1.5-entmax loss. That acts like the logistic
loss where classes overlap, and like a hinge where they do not: far classes get probability 0, so a
step touches few weights. b is fixed at the classes' prior, so Wᵀx is the row's own evidence, and an
empty row has none. The solver is stochastic dual coordinate ascent: W = C Σ w x (e_y − p)ᵀ, and a
step finds one row's best p.
"""

import math
from collections.abc import Iterable

import numpy as np
from scipy.sparse import csr_array

from ..._native.jit import helper, jit

Block = tuple[csr_array, np.ndarray, np.ndarray]  # float32 rows, their classes and their weights

# A row's p may spread over this many classes, so that memory does not grow with rows × classes.
MAX_SUPPORT = 32
MIN_EPOCHS, MAX_EPOCHS = 4, 20
MIN_STEPS = 40_000  # small tables get more epochs


def fit_entmax(
    blocks: Iterable[Block], counts: np.ndarray, shape: tuple[int, int], cost: float, seed: int
) -> np.ndarray:
    """W, float32 (features, classes), for C = `cost`, from rows of this `shape` and these weighted
    class `counts`. They must be in random order, and `blocks` must give the same ones each time."""
    random, (n_rows, n_features) = np.random.default_rng(seed), shape
    weights = np.zeros((n_features, len(counts)), np.float32)
    support = np.zeros((n_rows, min(len(counts), MAX_SUPPORT)), np.int32)
    shares = np.zeros(support.shape, np.float32)
    prior, scratch = prior_scores(counts), np.empty((2, len(counts)), np.float32)
    for _ in range(np.clip(MIN_STEPS // max(n_rows, 1), MIN_EPOCHS, MAX_EPOCHS)):
        start = 0
        for matrix, codes, row_weights in blocks:
            rows = matrix.indptr, matrix.indices, matrix.data, codes.astype(np.int64)
            duals = support[start : start + len(codes)], shares[start : start + len(codes)]
            order = random.permutation(len(codes))
            _sweep(*rows, order, cost * row_weights, prior, *duals, weights, *scratch)
            start += len(codes)
    return weights


def prior_scores(counts: np.ndarray) -> np.ndarray:
    """The scores whose entmax is the classes' shares."""
    return (2 * np.sqrt(counts / max(counts.sum(), 1))).astype(np.float32)


@jit
def _sweep(
    starts: np.ndarray,
    features: np.ndarray,
    values: np.ndarray,
    codes: np.ndarray,
    order: np.ndarray,
    costs: np.ndarray,
    prior: np.ndarray,
    support: np.ndarray,
    shares: np.ndarray,
    weights: np.ndarray,
    scores: np.ndarray,
    changes: np.ndarray,
) -> None:
    """One step for each row. Its p has `shares` on the classes in `support`; all 0 stands for e_y,
    where the row adds nothing to W."""
    n_classes, width = weights.shape[1], support.shape[1]
    for row in order:
        # Unsigned positions spare the test for a negative index.
        first, end = np.uintp(starts[row]), np.uintp(starts[row + 1])
        squares, cost = 0.0, costs[row]
        for code in range(n_classes):
            scores[code], changes[code] = prior[code], 0
        for at in range(first, end):
            feature, value = np.uintp(features[at]), values[at]
            squares += value * value
            for code in range(n_classes):
                scores[code] += value * weights[feature, code]
        if squares == 0:
            continue
        if shares[row, 0] == 0:
            support[row, 0], shares[row, 0] = codes[row], 1
        for place in range(width):
            scores[support[row, place]] += cost * squares * shares[row, place]
            changes[support[row, place]] += cost * shares[row, place]
        _select_best(scores, shares[row], support[row])
        _solve_shares(shares[row], cost * squares)
        for place in range(width):
            changes[support[row, place]] -= cost * shares[row, place]
        for code in range(n_classes):
            change = changes[code]
            if change != 0:
                for at in range(first, end):
                    weights[np.uintp(features[at]), code] += values[at] * change


@helper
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


@helper
def _solve_shares(scores: np.ndarray, curvature: float) -> None:
    """Replace falling scores by the p that sums to 1 with 2 √p + curvature · p = (score − τ)₊. The
    sum is convex in τ, so Newton's method climbs to the root from where the first p is 1."""
    threshold = scores[0] - 2 - curvature
    for _ in range(50):
        total, slope = 0.0, 0.0
        for score in scores:
            if score > threshold:
                radical = math.sqrt(1 + curvature * (score - threshold))
                root = (score - threshold) / (1 + radical)
                total += root * root
                slope += root / radical
        threshold += (total - 1) / slope
        if total < 1 + 1e-3:
            break
    for place in range(len(scores)):
        excess = scores[place] - threshold
        root = excess / (1 + math.sqrt(1 + curvature * excess)) if excess > 0 else 0.0
        scores[place] = root * root
