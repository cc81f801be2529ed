"""Multinomial logistic regression on the standardised columns."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import scipy

from .._native.executor import Executor
from .._native.named_arrays import stored
from .._native.simd import pad_rows, transform
from ..columns.rows import Rows
from ..training.folds import sample_rows
from ..training.training_set import TrainingSet
from .source import Scores, Source, floored_log_softmax, validation_rows
from .standardising import Standardiser

PENALTIES = (100.0, 10.0, 1.0, 0.1, 0.01)
MAX_STEPS = 60
# Rows × inputs × classes of one fit. Past it a sample is taken, while that has rows enough.
MAX_WORK, MIN_ROWS_A_CLASS = 30_000_000, 6


@dataclass(frozen=True)
class LinearSource(Source):
    name: ClassVar[str] = "linear"

    standardiser: Standardiser = stored("standardiser")
    coefficients: np.ndarray = stored("coefficients")  # (M, width + 1), the intercept last

    @classmethod
    def fit(cls, training: TrainingSet, executor: Executor) -> tuple[Self, Scores] | None:
        standardiser = Standardiser.fit(training.schema, training.rows.values)
        codes, n_classes = training.codes, training.n_classes
        size = MAX_WORK // ((standardiser.width + 20) * n_classes)
        if size < min(len(codes), MIN_ROWS_A_CLASS * n_classes):
            return None
        inputs = standardiser.apply(training.rows.values, np.float32)
        table = training.with_values(np.pad(inputs, ((0, 0), (0, 1)), constant_values=1))

        def sampled(rows: np.ndarray) -> np.ndarray:
            return rows[sample_rows(codes[rows], size, training.seed)]

        is_held = validation_rows(training)
        is_partial = bool((is_held != training.tested).any())
        once = [(np.flatnonzero(~is_held), np.flatnonzero(is_held))]
        splits = once if is_partial else list(training.splits())
        tasks = [(sampled(train), test) for train, test in splits]
        paths = executor(_follow_path, table, tasks, "Fitting a linear model")
        length = min(map(len, paths))
        best = int(np.sum([[loss for loss, _ in path[:length]] for path in paths], axis=0).argmin())
        held_out = np.zeros((len(codes), n_classes, 1), np.float32)
        for (_, test), path in zip(splits, paths, strict=True):
            held_out[test, :, 0] = floored_log_softmax(table.values[test] @ path[best][1].T)
        start = np.mean([path[best][1] for path in paths], axis=0)
        final = _minimise(table, sampled(np.arange(len(codes))), PENALTIES[best], start)
        return cls(standardiser, final.astype(np.float64)), Scores(held_out, is_partial=is_partial)

    def scores(self, rows: Rows) -> Scores:
        slopes, intercepts = self.coefficients[:, :-1], self.coefficients[:, -1]
        margins = transform(self.standardiser.apply(rows.values), pad_rows(slopes))
        return Scores(floored_log_softmax(margins[:, : len(slopes)] + intercepts)[:, :, None])


def _follow_path(
    table: TrainingSet, task: tuple[np.ndarray, np.ndarray]
) -> list[tuple[float, np.ndarray]]:
    """The held-out loss and the coefficients at each penalty, until it stops helping."""
    train, test = task
    coefficients = np.zeros((table.n_classes, table.values.shape[1]), np.float32)
    path: list[tuple[float, np.ndarray]] = []
    for penalty in PENALTIES:
        coefficients = _minimise(table, train, penalty, coefficients)
        scores = floored_log_softmax(table.values[test] @ coefficients.T)
        own = scores[np.arange(len(test)), table.codes[test]]
        path.append((-float(own @ table.weights[test]), coefficients))
        if len(test) > 500 and len(path) > 1 and path[-1][0] > 0.995 * path[-2][0]:
            break
    return path


def _minimise(
    table: TrainingSet, rows: np.ndarray, penalty: float, start: np.ndarray
) -> np.ndarray:
    inputs = np.ascontiguousarray(table.values[rows].T)
    truth = table.codes[rows], np.arange(len(rows))
    weights = table.weights[rows].astype(np.float32)
    penalties = np.append(np.full(len(inputs) - 1, penalty), 0.1)

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients = flat.reshape(start.shape)
        margins = coefficients.astype(np.float32) @ inputs
        margins -= margins.max(axis=0)
        errors = np.exp(np.maximum(margins, -60))
        totals = errors.sum(axis=0)
        value = np.sum(weights * (np.log(totals) - margins[truth]), dtype=np.float64)
        errors /= totals
        errors[truth] -= 1
        errors *= weights
        pull = penalties * coefficients
        return value + np.vdot(pull, coefficients) / 2, (errors @ inputs.T + pull).ravel()

    options = {"maxiter": MAX_STEPS, "ftol": 1e-5}
    found = scipy.optimize.minimize(
        loss, start.ravel(), jac=True, method="L-BFGS-B", options=options
    )
    return found.x.reshape(start.shape).astype(np.float32)
