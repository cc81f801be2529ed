"""A support vector machine, for small tables that are mostly categories or whole numbers.

Their classes often follow a hard rule, which the hinge loss fits and least squares only approaches.
"""

from dataclasses import dataclass
from itertools import combinations, product
from typing import ClassVar, Self

import numpy as np

from .._native.executor import Executor
from .._native.named_arrays import stored
from ..columns.rows import Rows
from ..training.training_set import TrainingSet
from .distances import distances, pad_anchors
from .kernel_ridge import Kernel
from .source import Scores, Source, tempered_log_loss
from .standardising import Standardiser

MAX_ROWS, MAX_CLASSES = 2_500, 12
# Whole numbers count in a table of at most this many columns.
FEW_COLUMNS = 12
# The mean squared distance between rows in the kernel's units, and the cost of a margin error
SHARPNESSES, COSTS = (0.5, 2.0, 8.0), (1.0, 10.0, 100.0, 1000.0)
# If the hardest margin does best, the classes have no noise, and these are tried too.
HARDER = tuple(product((0.03, 0.125, 0.5), (1e4, 1e5)))


@dataclass(frozen=True)
class SvmSource(Source):
    name: ClassVar[str] = "SVM"

    n_classes: int = stored("n_classes")
    standardiser: Standardiser = stored("standardiser")
    kernel: Kernel = stored("kernel")  # with one output for each pair of classes
    intercepts: np.ndarray = stored("intercepts")

    @classmethod
    def fit(cls, training: TrainingSet, executor: Executor) -> tuple[Self, Scores] | None:
        codes, n_classes = training.codes, training.n_classes
        is_discrete = np.isin(training.schema.kinds, ("category", "boolean"))
        if len(is_discrete) <= FEW_COLUMNS:
            is_discrete |= ~(training.values % 1 > 0).any(axis=0)
        if len(codes) > MAX_ROWS or n_classes > MAX_CLASSES or is_discrete.mean() < 0.75:
            return None
        standardiser = Standardiser.fit(training.schema, training.rows.values)
        inputs = standardiser.apply(training.rows.values)
        squares = distances(inputs, pad_anchors(inputs), len(inputs), False)
        unit = squares.mean() or 1.0
        table = training.with_values(squares / unit)
        trials: dict[tuple[float, float], np.ndarray] = {}
        losses, tested = {}, training.tested
        for settings in (tuple(product(SHARPNESSES, COSTS)), HARDER):
            found = executor(_held_out_scores, table, settings, "Fitting an SVM")
            for setting, scores in zip(settings, found, strict=True):
                trials[setting] = scores
                losses[setting] = tempered_log_loss(scores[tested], codes[tested])
            sharpness, cost = min(losses, key=losses.__getitem__)
            if cost < COSTS[-1]:
                break
        gram = np.exp(-sharpness * table.values)
        coefficients, intercepts = _fit_pairs(gram, table, np.arange(len(codes)), cost)
        used = np.union1d(np.flatnonzero(coefficients.any(axis=0)), [0])
        inverse_scales = np.full(inputs.shape[1], np.sqrt(sharpness / unit))
        landmarks = inputs[used].astype(np.float32)
        kernel = Kernel(
            False, inverse_scales, landmarks, np.ascontiguousarray(coefficients[:, used])
        )
        return cls(n_classes, standardiser, kernel, intercepts), Scores(
            trials[sharpness, cost][:, :, None]
        )

    def scores(self, rows: Rows) -> Scores:
        # The kernel's constant adds nothing, since a pair's coefficients sum to 0.
        margins = self.kernel.scores(self.standardiser.apply(rows.values)) + self.intercepts
        return Scores(_least_margins(margins, self.n_classes)[:, :, None])


def _held_out_scores(table: TrainingSet, setting: tuple[float, float]) -> np.ndarray:
    """From a table whose values (n, n) are the squared distances, in units of their mean."""
    sharpness, cost = setting
    gram, scores = np.exp(-sharpness * table.values), np.zeros((len(table.codes), table.n_classes))
    for train, test in table.splits():
        coefficients, intercepts = _fit_pairs(gram, table, train, cost)
        scores[test] = _least_margins(gram[test] @ coefficients.T + intercepts, table.n_classes)
    return scores


def _fit_pairs(
    gram: np.ndarray, table: TrainingSet, rows: np.ndarray, cost: float
) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients (P, n) and intercepts of margins in favour of each pair's first class."""
    from sklearn.svm import SVC

    pairs = list(combinations(range(table.n_classes), 2))
    coefficients, intercepts = np.zeros((len(pairs), len(gram))), np.zeros(len(pairs))
    for place, pair in enumerate(pairs):
        own = rows[np.isin(table.codes[rows], pair)]
        is_first = table.codes[own] == pair[0]
        if is_first.all() or not is_first.any():
            intercepts[place] = 1.0 if is_first.any() else -1.0
            continue
        svm = SVC(C=cost, kernel="precomputed")
        svm.fit(gram[np.ix_(own, own)], is_first, table.weights[own])
        coefficients[place, own[svm.support_]] = svm.dual_coef_[0]
        intercepts[place] = svm.intercept_[0]
    return coefficients, intercepts


def _least_margins(margins: np.ndarray, n_classes: int) -> np.ndarray:
    """(n, M): each class's margin against its closest rival."""
    first, second = np.triu_indices(n_classes, 1)
    square = np.full((len(margins), n_classes, n_classes), np.inf)
    square[:, first, second], square[:, second, first] = margins, -margins
    return square.min(axis=2)
