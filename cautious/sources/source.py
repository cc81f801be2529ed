"""What a score source is: anything that learns to give each row a score for each class."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import scipy
from scipy.special import log_softmax

from .._native.executor import Executor
from .._native.named_arrays import NamedArrays
from ..columns.rows import Rows
from ..training.training_set import TrainingSet

# Above this many rows, a dear source is fitted once, and tested on the validation rows alone.
LARGE = 10_000
MAX_VALIDATION_ROWS = 8_000
# One mislabelled row must not decide a source's setting.
WORST_LOG_PROBABILITY = -6.0


@dataclass(frozen=True)
class Scores:
    """A source's view of n rows. All are finite.

    `classes` is (n, M, k): k outputs for each class, best on a scale like a log probability's. The
    blend learns a weight for each output. `outlier_scores` is (n, j), on any scale: they rise where
    the source does not know the row. `ambiguity` is like it, for scores that also rise where the
    classes merely overlap, and so cannot make a row epistemic by themselves.
    """

    classes: np.ndarray
    outlier_scores: np.ndarray | None = None
    ambiguity: np.ndarray | None = None
    is_partial: bool = False  # of held-out scores: only the `validation_rows` have any

    def take(self, rows: np.ndarray) -> "Scores":
        outlier_scores, ambiguity = (
            None if own is None else own[rows] for own in (self.outlier_scores, self.ambiguity)
        )
        return Scores(self.classes[rows], outlier_scores, ambiguity)


class Source(NamedArrays):
    """A source is a frozen dataclass of `stored` fields, with a `name`, `fit` and `scores`."""

    name: ClassVar[str]  # under which a model holds and stores it; it never changes
    # Sources of the second stage also read the first stage's scores, as further columns. One that
    # reads a special kind of column belongs to the first. This never changes either.
    is_first_stage: ClassVar[bool] = False
    # The user's own model stands as it is, unless the blend beats it beyond chance.
    is_users: ClassVar[bool] = False

    @classmethod
    def fit(cls, training: TrainingSet, executor: Executor) -> tuple[Self, Scores] | None:
        """The fitted source, and the training rows' scores from fits that did not see their
        folds (zeros where never tested). None if the table has nothing for this source."""
        raise NotImplementedError

    @classmethod
    def pilot(cls, training: TrainingSet, executor: Executor) -> Scores | None:
        """For a large table, held-out scores of the `validation_rows` from a far cheaper fit. The
        source is fitted only if those add to the sources before it. None if it has no such fit."""
        return None

    def scores(self, rows: Rows) -> Scores:
        """A row's scores must be the same to the bit whichever rows come with it."""
        raise NotImplementedError

    def code_columns(self) -> set[int]:
        """Where the values hold numbers that it found to name things, and not to measure them."""
        return set()

    def exact_columns(self, width: int) -> set[int]:
        """Which of `width` values must reach it as they are, and never be imputed."""
        return set()

    def unknown_words(self, rows: Rows) -> list[list[list[str]]] | None:
        """For each row and text column, the words that training never saw, if it can tell."""
        return None


def validation_rows(training: TrainingSet) -> np.ndarray:
    """bool (n,): the rows on which the sources are weighed against each other. They are the tested
    rows or, if a large table has all its rows tested, whole groups of half the first fold."""
    if len(training.codes) <= LARGE or not training.tested.all():
        return training.tested
    groups, sizes = np.unique(training.groups[training.folds == 0], return_counts=True)
    order = np.random.default_rng(training.seed).permutation(len(groups))
    count = np.searchsorted(sizes[order].cumsum(), min(sizes.sum() / 2, MAX_VALIDATION_ROWS)) + 1
    return np.isin(training.groups, groups[order[:count]])


def tempered_log_loss(scores: np.ndarray, codes: np.ndarray) -> float:
    """Of a softmax at its best temperature, since the blend will rescale the scores."""

    def at(log_factor: float) -> np.ndarray:
        return log_softmax(np.exp(log_factor) * scores, axis=1)[np.arange(len(codes)), codes]

    def penalised(log_factor: float) -> float:
        return float(np.exp(2 * log_factor) / 800 - at(log_factor).sum())

    best = scipy.optimize.minimize_scalar(
        penalised, bounds=(-2, 5), method="bounded", options={"xatol": 0.02}
    )
    return float(-np.maximum(at(best.x), WORST_LOG_PROBABILITY).sum() / max(len(codes), 1))


def floored_log_softmax(scores: np.ndarray) -> np.ndarray:
    """Log probabilities (n, M) that stop near ln(0.001 / M). One source that is sure and wrong then
    cannot outvote all the others."""
    weights = np.exp(scores - scores.max(axis=1, keepdims=True), order="C")
    return np.log(weights / weights.sum(axis=1, keepdims=True) + 1e-3 / scores.shape[1])
