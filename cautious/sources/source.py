"""What a score source is: anything that learns to give each row a score for each class."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from .._native.executor import Executor
from ..columns.rows import Rows
from ..columns.schema import Schema
from ..training.examples import Remainder

NEVER_TESTED = -1


@dataclass(frozen=True)
class TrainingSet:
    """n labelled rows of M classes. A fold may lack a class, and so may the rest without it."""

    schema: Schema
    rows: Rows
    codes: np.ndarray  # (n,): each row's class
    n_classes: int
    # (n,): each row's fold. With a time column only the latest rows have one, and the others are
    # NEVER_TESTED, so that no held-out score comes from a fit on the future.
    folds: np.ndarray
    groups: np.ndarray  # (n,), from 0: a group shares a fold, and copies of a row share a group
    seed: int
    text_encoder: str | None = None  # a name on the Hugging Face hub, or a folder
    estimator: Any = None  # the user's own scikit-learn classifier
    labels: np.ndarray | None = None  # (M,): the classes, as that classifier is to see them
    score_positions: np.ndarray | None = None  # (M,): where the values hold given probabilities
    remainder: Remainder | None = None  # of a table that is too large to hold
    # With a remainder, the sorted fingerprints of the rows that are held, for fitting or not
    kept_out: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))

    @property
    def tested(self) -> np.ndarray:
        """bool (n,): the rows that get held-out scores."""
        return self.folds != NEVER_TESTED

    def splits(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each fold, the positions of the rows to fit on and of those to score."""
        for fold in np.unique(self.folds[self.tested]):
            yield np.flatnonzero(self.folds != fold), np.flatnonzero(self.folds == fold)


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
