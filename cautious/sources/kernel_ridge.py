"""Kernel ridge regression on the class indicators, with a Gaussian or a Laplacian kernel.

The kernel is 1 + exp(−distance), between standardised rows multiplied by inverse length scales.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import ClassVar, Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack

from .._native.executor import Executor
from .._native.named_arrays import NamedArrays, stored
from .._native.simd import pad_rows
from ..columns.rows import Rows
from ..training.folds import assign_folds, sample_rows
from ..training.training_set import TrainingSet
from .distances import distances, kernel_sums, pad_anchors
from .source import LARGE, Scores, Source, tempered_log_loss
from .standardising import Standardiser
from .trees import forests
from .trees.votes import scores_of_votes

SEARCH_ROWS = 800
# Up to this many rows, each is a landmark. Above it, a sample is regressed on a smaller one.
LANDMARKS, LANDMARK_CELLS, REGRESSION_ROWS = 2_500, 2_000_000, 20_000
# More than the other sources have: they cost little here, and keep held-out scores near the final.
FOLDS, FOLDS_IF_LARGE = 20, 5
CHUNK = 4_096
# A setting (a, b) has a mean distance of 2^a between rows, and a ridge of 10^(b/2).
SHARPNESS, RIDGES = range(-6, 7), range(-8, 3)
START = 0, -3
MOVES = ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, -1))
PILOT_TREES = 40
# On a large table a kernel is dear, so on a sample it must first do this much better than a forest,
# and on a still larger one than a linear kernel too.
PILOT_LOSS_RATIO = 0.9


@dataclass(frozen=True)
class Kernel(NamedArrays):
    manhattan: bool = stored("taxicab")  # Laplacian, on absolute differences; else Gaussian
    inverse_scales: np.ndarray = stored("stretch")
    landmarks: np.ndarray = stored("landmarks")  # float32 (m, width), standardised
    coefficients: np.ndarray = stored("coefficients")  # (M, m)

    def scores(self, inputs: np.ndarray) -> np.ndarray:
        """(n, M)."""
        sums = kernel_sums(
            inputs * self.inverse_scales, self._anchors, self.manhattan, self._padded
        )
        return sums[:, : len(self.coefficients)] + self.coefficients.sum(axis=1)

    def gram(self, inputs: np.ndarray) -> np.ndarray:
        """(n, m)."""
        count = len(self.landmarks)
        return _gram(distances(inputs * self.inverse_scales, self._anchors, count, self.manhattan))

    @cached_property
    def _anchors(self) -> np.ndarray:
        return pad_anchors(self.landmarks * self.inverse_scales)

    @cached_property
    def _padded(self) -> np.ndarray:
        return pad_rows(self.coefficients)


@dataclass(frozen=True)
class GaussianKernelSource(Source):
    """Its columns are weighted by their relevance to a forest."""

    name: ClassVar[str] = "Gaussian kernel"
    manhattan: ClassVar[bool] = False

    standardiser: Standardiser = stored("standardiser")
    kernel: Kernel = stored("kernel")

    @classmethod
    def fit(cls, training: TrainingSet, executor: Executor) -> tuple[Self, Scores] | None:
        codes, folds = training.codes, training.folds
        if len(codes) > LANDMARKS and training.n_classes > SEARCH_ROWS // 4:
            return None
        if training.tested.all():
            n_folds = FOLDS if len(codes) <= LANDMARKS else FOLDS_IF_LARGE
            folds = assign_folds(codes, training.groups, n_folds, training.seed)
        standardiser = Standardiser.fit(training.schema, training.rows.values)
        # As the landmarks are stored, so that a training row is at no distance from its own.
        inputs = standardiser.apply(training.rows.values, np.float32)
        table = replace(training.with_values(inputs), folds=folds)
        [found] = executor(_choose_and_fit, table, [cls.manhattan], f"Fitting a {cls.name}")
        return found and (cls(standardiser, found[0]), _scores(found[1]))

    def scores(self, rows: Rows) -> Scores:
        return _scores(self.kernel.scores(self.standardiser.apply(rows.values)))


class LaplacianKernelSource(GaussianKernelSource):
    """Its columns all weigh the same."""

    name = "Laplacian kernel"
    manhattan = True


def _scores(scores: np.ndarray) -> Scores:
    return Scores(scores[:, :, None], ambiguity=-scores.max(axis=1, keepdims=True))


def _choose_and_fit(table: TrainingSet, manhattan: bool) -> tuple[Kernel, np.ndarray] | None:
    pilot = _sample(table, SEARCH_ROWS)
    inverse_scales, to_beat = np.ones(table.values.shape[1]), np.inf
    is_large = len(table.codes) > LANDMARKS
    if is_large or not manhattan:
        grown = forests.grow(pilot, ("best", PILOT_TREES, 0))
        if is_large:
            to_beat = PILOT_LOSS_RATIO * _log_loss(scores_of_votes(grown.votes), pilot)
        if not manhattan:
            inverse_scales = np.sqrt(grown.relevance)
    if len(table.codes) > LARGE:
        products = pilot.values.astype(np.float64) @ pilot.values.T + 1
        losses = (
            _log_loss(_regress(pilot, products.copy(), ridge)[1], pilot) for ridge in (30, 1000)
        )
        to_beat = min(to_beat, PILOT_LOSS_RATIO * min(losses))
    loss, sharpness, ridge = _search(pilot, manhattan, inverse_scales)
    if loss > to_beat:
        return None
    inverse_scales = inverse_scales * (sharpness if manhattan else np.sqrt(sharpness))
    return fit_kernel(table, manhattan, inverse_scales, ridge)


def fit_kernel(
    table: TrainingSet, manhattan: bool, inverse_scales: np.ndarray, ridge: float
) -> tuple[Kernel, np.ndarray]:
    """The kernel, and each tested row's scores (n, M) from the other folds."""
    landmarks = _sample(table, min(LANDMARKS, LANDMARK_CELLS // len(inverse_scales))).values
    kernel = Kernel(manhattan, inverse_scales, landmarks, np.empty(0))
    among = kernel.gram(landmarks)
    if len(landmarks) < len(table.codes):
        return _regress_on_landmarks(table, kernel, ridge * among)
    coefficients, scores = _regress(table, among, ridge)
    return replace(kernel, coefficients=coefficients), scores


def _search(
    table: TrainingSet, manhattan: bool, inverse_scales: np.ndarray
) -> tuple[float, float, float]:
    """Walk downhill in held-out log loss. Gives it, the factor of the distances, and the ridge."""
    rescaled = table.values * inverse_scales
    apart = distances(rescaled, pad_anchors(rescaled), len(rescaled), manhattan)
    unit = 1.0 / (apart.mean() or 1.0)

    def settings(point: tuple[int, int]) -> tuple[float, float]:
        return unit * 2.0 ** point[0], 10.0 ** (point[1] / 2)

    @cache
    def loss(point: tuple[int, int]) -> float:
        if point[0] not in SHARPNESS or point[1] not in RIDGES:
            return np.inf
        sharpness, ridge = settings(point)
        return _log_loss(_regress(table, _gram(apart * sharpness), ridge)[1], table)

    point = START
    while True:
        neighbours = ((point[0] + a, point[1] + b) for a, b in MOVES)
        better = next((near for near in neighbours if loss(near) < 0.998 * loss(point)), None)
        if better is None:
            return loss(point), *settings(point)
        point = better


def _log_loss(scores: np.ndarray, table: TrainingSet) -> float:
    tested = table.tested
    return tempered_log_loss(scores[tested], table.codes[tested])


def _regress(table: TrainingSet, gram: np.ndarray, ridge: float) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients (M, n) and held-out scores. Overwrites `gram`.

    With A the inverse of the ridged Gram matrix and α = AY, a fit without the rows F misses their
    targets by A[F, F]⁻¹ α[F], so one inverse serves all folds.
    """
    gram[np.diag_indices_from(gram)] += ridge / table.weights.clip(min=1e-6)
    factor = cho_factor(gram.T, overwrite_a=True, check_finite=False)
    targets = _targets(table)
    coefficients = cho_solve(factor, targets, check_finite=False)
    upper, scores = lapack.dpotri(factor[0], overwrite_c=True)[0], np.zeros_like(targets)
    for _, rows in table.splits():
        block = cho_factor(upper[np.ix_(rows, rows)], check_finite=False)
        scores[rows] = targets[rows] - cho_solve(block, coefficients[rows], check_finite=False)
    return np.ascontiguousarray(coefficients.T), scores


def _regress_on_landmarks(
    table: TrainingSet, kernel: Kernel, penalty: np.ndarray
) -> tuple[Kernel, np.ndarray]:
    """By the normal equations, from which each fold's share is then taken away in turn."""
    used = _sample(table, REGRESSION_ROWS)

    def moments(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        left, right = np.zeros_like(penalty), np.zeros((len(penalty), table.n_classes))
        for start in range(0, len(rows), CHUNK):
            part = used.take(rows[start : start + CHUNK])
            roots = np.sqrt(part.weights)[:, None]
            gram = kernel.gram(part.values)
            gram *= roots
            left += gram.T @ gram
            right += gram.T @ (roots * _targets(part))
        return left, right

    def solved(left: np.ndarray, right: np.ndarray) -> Kernel:
        factor = cho_factor(left.T, overwrite_a=True, check_finite=False)
        coefficients = cho_solve(factor, right, check_finite=False).T
        return replace(kernel, coefficients=np.ascontiguousarray(coefficients))

    folds = np.unique(table.folds).tolist()
    shares = {fold: moments(np.flatnonzero(used.folds == fold)) for fold in folds}
    left, right = penalty.copy(), np.zeros((len(penalty), table.n_classes))
    for own_left, own_right in shares.values():
        left += own_left
        right += own_right
    # Just above the rounding of the sums, so that repeated landmarks do no harm.
    left[np.diag_indices_from(left)] += 1e-14 * np.trace(left)
    scores = np.zeros((len(table.codes), table.n_classes), np.float32)
    for fold in np.unique(table.folds[table.tested]).tolist():
        rows, (own_left, own_right) = table.folds == fold, shares[fold]
        scores[rows] = solved(left - own_left, right - own_right).scores(table.values[rows])
    return solved(left, right), scores


def _sample(table: TrainingSet, size: int) -> TrainingSet:
    return table.take(sample_rows(table.codes, size, table.seed))


def _targets(table: TrainingSet) -> np.ndarray:
    return np.eye(table.n_classes)[table.codes]


def _gram(apart: np.ndarray) -> np.ndarray:
    """1 + exp(−apart), in place."""
    np.exp(-np.minimum(apart, 300.0, out=apart), out=apart)
    apart += 1.0
    return apart
