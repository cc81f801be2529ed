"""Choose and fit a kernel, and give each training row its scores from the other folds."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from .._native.executor import Executor
from .._native.threads import one_thread
from .distances import distances, pad_anchors
from .folds import sample_rows
from .kernels import KernelScores

SEARCH_ROWS = 1_000
# Up to this many rows, each is a landmark. Above it, a sample is regressed on a smaller one.
LANDMARKS, REGRESSION_ROWS = 2_500, 30_000
CHUNK = 4_096
# A setting (a, b) has a mean distance of 2^a between rows, and a ridge of 10^(b/2).
SHARPNESS, RIDGES, START = range(-6, 7), range(-8, 3), (0, -3)
MOVES = ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, -1))
# One mislabelled row must not decide the setting.
WORST_LOG_PROBABILITY = -6.0


class _Table(NamedTuple):
    scaled: np.ndarray
    codes: np.ndarray
    folds: np.ndarray
    n_classes: int
    seed: int

    def take(self, rows: np.ndarray) -> "_Table":
        return self._replace(
            scaled=self.scaled[rows], codes=self.codes[rows], folds=self.folds[rows]
        )

    def sample(self, size: int) -> np.ndarray:
        return sample_rows(self.codes, size, self.seed)

    @property
    def targets(self) -> np.ndarray:
        return np.eye(self.n_classes)[self.codes]


class _Fit(NamedTuple):
    kernel: KernelScores
    held_out_scores: np.ndarray | None  # if every row is a landmark
    fold_coefficients: dict[int, np.ndarray]  # if not


def fit_kernels(
    scaled: np.ndarray,
    codes: np.ndarray,
    folds: np.ndarray,
    shapes: list[tuple[bool, np.ndarray]],
    seed: int,
    executor: Executor,
) -> tuple[list[KernelScores], list[np.ndarray]]:
    """A kernel and held-out scores (n, M) for each shape: `taxicab`, and a relative stretch."""
    table = _Table(scaled, codes, folds, codes.max() + 1, seed)
    used = table.sample(REGRESSION_ROWS)
    fits = executor(_choose_and_fit, table.take(used), shapes, "Choosing kernels")
    kernels = [replace(fit.kernel, landmarks=used[fit.kernel.landmarks]) for fit in fits]
    if fits[0].held_out_scores is not None:
        return kernels, [np.asarray(fit.held_out_scores) for fit in fits]
    present = np.unique(folds).tolist()
    shared = table, kernels, [fit.fold_coefficients for fit in fits]
    scores = np.empty((len(fits), len(codes), table.n_classes), np.float32)
    for fold, part in zip(present, executor(_score_fold, shared, present, "Scoring"), strict=True):
        scores[:, folds == fold] = part
    return kernels, list(scores)


def _choose_and_fit(table: _Table, shape: tuple[bool, np.ndarray]) -> _Fit:
    taxicab, stretch = shape
    with one_thread():
        sharpness, ridge = _search(table.take(table.sample(SEARCH_ROWS)), taxicab, stretch)
        stretch = stretch * (sharpness if taxicab else np.sqrt(sharpness))
        landmarks = table.sample(LANDMARKS)
        among = _gram(_between(table.scaled[landmarks], table.scaled[landmarks], taxicab, stretch))
        kernel = KernelScores(taxicab, stretch, landmarks, np.empty(0))
        if len(landmarks) < len(table.codes):
            return _regress_on_landmarks(table, kernel, ridge * among)
        coefficients, scores = _regress(table, among, ridge)
    return _Fit(replace(kernel, coefficients=coefficients), scores, {})


def _search(table: _Table, taxicab: bool, stretch: np.ndarray) -> tuple[float, float]:
    """Walk downhill in held-out log loss. Gives the factor of the distances, and the ridge."""
    apart = _between(table.scaled, table.scaled, taxicab, stretch)
    unit = 1.0 / (apart.mean() or 1.0)

    def settings(point: tuple[int, int]) -> tuple[float, float]:
        return unit * 2.0 ** point[0], 10.0 ** (point[1] / 2)

    @cache
    def loss(point: tuple[int, int]) -> float:
        if point[0] not in SHARPNESS or point[1] not in RIDGES:
            return np.inf
        sharpness, ridge = settings(point)
        return _log_loss(_regress(table, _gram(apart * sharpness), ridge)[1], table.codes)

    point = START
    while True:
        neighbours = ((point[0] + a, point[1] + b) for a, b in MOVES)
        better = next((near for near in neighbours if loss(near) < 0.998 * loss(point)), None)
        if better is None:
            return settings(point)
        point = better


def _log_loss(scores: np.ndarray, codes: np.ndarray) -> float:
    """Of a softmax at its best temperature, since the pairwise models will rescale the scores."""

    def at(log_factor: float) -> np.ndarray:
        return log_softmax(np.exp(log_factor) * scores, axis=1)[np.arange(len(codes)), codes]

    def penalised(log_factor: float) -> float:
        return float(np.exp(2 * log_factor) / 800 - at(log_factor).sum())

    best = minimize_scalar(penalised, bounds=(-2, 5), method="bounded", options={"xatol": 0.02})
    return float(-np.maximum(at(best.x), WORST_LOG_PROBABILITY).mean())


def _regress(table: _Table, gram: np.ndarray, ridge: float) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients (M, n) and held-out scores. Overwrites `gram`.

    With A the inverse of the ridged Gram matrix and α = AY, a fit without the rows F misses their
    targets by A[F, F]⁻¹ α[F], so one inverse serves all folds.
    """
    gram[np.diag_indices_from(gram)] += ridge
    factor = cho_factor(gram.T, overwrite_a=True, check_finite=False)
    scores = table.targets
    coefficients = cho_solve(factor, scores, check_finite=False)
    upper = lapack.dpotri(factor[0], overwrite_c=True)[0]
    for fold in np.unique(table.folds):
        rows = np.flatnonzero(table.folds == fold)
        block = cho_factor(upper[np.ix_(rows, rows)], check_finite=False)
        scores[rows] -= cho_solve(block, coefficients[rows], check_finite=False)
    return np.ascontiguousarray(coefficients.T), scores


def _regress_on_landmarks(table: _Table, kernel: KernelScores, penalty: np.ndarray) -> _Fit:
    """By the normal equations, from which each fold's share is then taken away in turn."""
    landmarks = table.scaled[kernel.landmarks]

    def moments(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        left, right = np.zeros_like(penalty), np.zeros((len(penalty), table.n_classes))
        for start in range(0, len(rows), CHUNK):
            part = table.take(rows[start : start + CHUNK])
            gram = _gram(_between(part.scaled, landmarks, kernel.taxicab, kernel.stretch))
            left += gram.T @ gram
            right += gram.T @ part.targets
        return left, right

    def solved(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        factor = cho_factor(left.T, overwrite_a=True, check_finite=False)
        return np.ascontiguousarray(cho_solve(factor, right, check_finite=False).T)

    left, right = moments(np.arange(len(table.codes)))
    left += penalty
    # Just above the rounding of the sums, so that repeated landmarks do no harm.
    left[np.diag_indices_from(left)] += 1e-14 * np.trace(left)
    without = {}
    for fold in np.unique(table.folds).tolist():
        own_left, own_right = moments(np.flatnonzero(table.folds == fold))
        without[fold] = solved(left - own_left, right - own_right)
    return _Fit(replace(kernel, coefficients=solved(left, right)), None, without)


def _score_fold(
    shared: tuple[_Table, list[KernelScores], list[dict[int, np.ndarray]]], fold: int
) -> np.ndarray:
    table, kernels, fold_coefficients = shared
    rows = table.scaled[table.folds == fold]
    scores = []
    for kernel, without in zip(kernels, fold_coefficients, strict=True):
        # A fold that the regression's sample missed is already held out.
        held_out = replace(kernel, coefficients=without.get(fold, kernel.coefficients))
        scores.append(held_out.scores(rows, table.scaled[kernel.landmarks]))
    return np.array(scores, dtype=np.float32)


def _between(
    rows: np.ndarray, others: np.ndarray, taxicab: bool, stretch: np.ndarray
) -> np.ndarray:
    return distances(rows * stretch, pad_anchors(others * stretch), len(others), taxicab)


def _gram(apart: np.ndarray) -> np.ndarray:
    """1 + exp(−apart), in place."""
    np.exp(-np.minimum(apart, 300.0, out=apart), out=apart)
    apart += 1.0
    return apart
