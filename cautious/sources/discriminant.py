"""Gaussian classes: linear and quadratic discriminant analysis, which need no search to fit."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from scipy.linalg import solve_triangular

from .._native.executor import Executor
from .._native.named_arrays import stored
from .._native.simd import pad_rows, transform
from ..columns.rows import Rows
from ..training.training_set import TrainingSet
from .source import Scores, Source, floored_log_softmax
from .standardising import Standardiser

MAX_WIDTH = 400
# Classes × inputs². Past it, the classes share one covariance.
MAX_QUADRATIC_CELLS = 50_000
# Covariances are shrunk as if they also had this many rows an input of the next simpler one.
PRIOR_ROWS = 0.05, 0.5
_RIDGE = 1e-3


@dataclass(frozen=True)
class DiscriminantSource(Source):
    name: ClassVar[str] = "discriminant"

    standardiser: Standardiser = stored("standardiser")
    log_priors: np.ndarray = stored("log_priors")
    whitening: np.ndarray = stored("whitening")  # (d, d), of the shared covariance
    means: np.ndarray = stored("means")  # (M, d), whitened
    own_whitenings: np.ndarray | None = stored("own_whitenings")  # (M, d, d), after the shared one

    @classmethod
    def fit(cls, training: TrainingSet, executor: Executor) -> tuple[Self, Scores] | None:
        standardiser = Standardiser.fit(training.schema, training.rows.values)
        # One-hot columns are far from Gaussian, and the linear source has them.
        if not 0 < len(standardiser.numbers) <= MAX_WIDTH:
            return None
        standardiser = standardiser.numbers_only()
        inputs, codes = standardiser.apply(training.rows.values), training.codes

        def fitted(rows: np.ndarray) -> Any:
            return cls(standardiser, *_estimate(training.with_values(inputs).take(rows)))

        source = fitted(np.arange(len(codes)))
        n_outputs = 1 if source.own_whitenings is None else 2
        held_out = np.zeros((len(codes), training.n_classes, n_outputs), np.float32)
        distances = np.zeros((len(codes), 1))
        for train, test in training.splits():
            found = fitted(train)._scores(inputs[test])
            held_out[test], distances[test] = found.classes, found.outlier_scores
        return source, Scores(held_out, distances)

    def scores(self, rows: Rows) -> Scores:
        return self._scores(self.standardiser.apply(rows.values))

    def _scores(self, inputs: np.ndarray) -> Scores:
        """The outlier score is the Mahalanobis distance to the nearest class."""
        white = _times(inputs, self.whitening)
        lengths = (white * white).sum(axis=1, keepdims=True)
        squares = lengths - 2 * _times(white, self.means) + (self.means * self.means).sum(axis=1)
        outputs = [floored_log_softmax(self.log_priors - squares / 2)]
        if self.own_whitenings is not None:
            for code, (mean, own) in enumerate(zip(self.means, self.own_whitenings, strict=True)):
                squares[:, code] = np.square(_times(white - mean, own)).sum(axis=1)
            volumes = np.log(np.diagonal(self.own_whitenings, axis1=1, axis2=2)).sum(axis=1)
            outputs.append(floored_log_softmax(self.log_priors + volumes - squares / 2))
        nearest = np.sqrt(squares.min(axis=1, keepdims=True).clip(min=0))
        return Scores(np.stack(outputs, axis=2, dtype=np.float32), nearest)


def _times(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """rows @ matrix.T, with each row rounded alike wherever it stands."""
    return transform(np.ascontiguousarray(rows), pad_rows(matrix))[:, : len(matrix)]


def _estimate(
    table: TrainingSet,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray | None]:
    inputs, codes, n_classes = table.values, table.codes, table.n_classes
    (n_rows, width), weights = inputs.shape, table.weights / table.weights.mean()
    counts = np.bincount(codes, weights, n_classes)
    members = sparse.csr_array((weights, (codes, np.arange(n_rows))), (n_classes, n_rows))
    means = members @ inputs / np.maximum(counts, 1e-300)[:, None]
    residuals = (inputs - means[codes]) * np.sqrt(weights)[:, None]
    variances = np.diag(np.square(residuals).mean(axis=0))
    shared = _whitening(residuals, n_rows, variances, PRIOR_ROWS[0] * width)
    own = None
    if n_classes * width**2 <= MAX_QUADRATIC_CELLS:
        white, prior_rows = residuals @ shared.T, PRIOR_ROWS[1] * width + 1
        parts = ((white[codes == code], count) for code, count in enumerate(counts))
        own = np.array([_whitening(*part, np.eye(width), prior_rows) for part in parts])
    return np.log(counts + 0.1), shared, means @ shared.T, own


def _whitening(
    residuals: np.ndarray, n_rows: float, prior: np.ndarray, prior_rows: float
) -> np.ndarray:
    covariance = (residuals.T @ residuals + prior_rows * prior) / (n_rows + prior_rows)
    identity = np.eye(len(prior))
    return solve_triangular(
        np.linalg.cholesky(covariance + _RIDGE * identity), identity, lower=True
    )
