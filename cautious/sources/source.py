"""What a score source is: anything that learns to give each row a score for each class."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Protocol, Self

import numpy as np

from .._native.executor import Executor
from ..columns.rows import Rows
from ..training.training_set import TrainingSet


@dataclass(frozen=True)
class Scores:
    """A source's view of n rows. All are finite.

    `classes` is (n, M, k): k opinions on each class, best on a scale like a log probability's. The
    blend learns a weight for each opinion. `strangeness` is (n, j): signs that the source does not
    know the row, on any scale on which more is stranger. `ambiguity` is like it, for signs that
    also rise where the classes merely overlap. Those rank rows, and never make one epistemic.
    """

    classes: np.ndarray
    strangeness: np.ndarray | None = None
    ambiguity: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> "Scores":
        strangeness, ambiguity = (
            None if signs is None else signs[rows] for signs in (self.strangeness, self.ambiguity)
        )
        return Scores(self.classes[rows], strangeness, ambiguity)


class Source(Protocol):
    name: ClassVar[str]  # under which a model holds and stores it; it never changes

    @classmethod
    def fit(cls, training: TrainingSet, executor: Executor) -> tuple[Self, Scores] | None:
        """The fitted source, and the training rows' scores from fits that did not see their
        folds (zeros where never tested). None if the table has nothing for this source."""

    def scores(self, rows: Rows) -> Scores:
        """A row's scores must be the same to the bit whichever rows come with it."""

    def to_arrays(self) -> dict[str, np.ndarray]: ...

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self: ...


def floored_log_softmax(scores: np.ndarray) -> np.ndarray:
    """Log probabilities (n, M) that stop near ln(0.001 / M). One source that is sure and wrong then
    cannot outvote all the others."""
    weights = np.exp(scores - scores.max(axis=1, keepdims=True), order="C")
    return np.log(weights / weights.sum(axis=1, keepdims=True) + 1e-3 / scores.shape[1])
