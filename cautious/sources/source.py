"""What a score source is: anything that learns to give each row a score for each class."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from .._native.executor import Executor
from .._native.named_arrays import NamedArrays
from ..columns.rows import Rows
from ..training.training_set import TrainingSet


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


def floored_log_softmax(scores: np.ndarray) -> np.ndarray:
    """Log probabilities (n, M) that stop near ln(0.001 / M). One source that is sure and wrong then
    cannot outvote all the others."""
    weights = np.exp(scores - scores.max(axis=1, keepdims=True), order="C")
    return np.log(weights / weights.sum(axis=1, keepdims=True) + 1e-3 / scores.shape[1])
