"""What a score source is: anything that learns to give each row a score for each class."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from .._native.executor import Executor
from ..columns.rows import Rows
from ..columns.schema import Schema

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

    @property
    def tested(self) -> np.ndarray:
        """bool (n,): the rows that get held-out scores."""
        return self.folds != NEVER_TESTED

    def splits(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each fold, the positions of the rows to fit on and of those to score."""
        for fold in np.unique(self.folds[self.tested]):
            yield np.flatnonzero(self.folds != fold), np.flatnonzero(self.folds == fold)


class Scores(NamedTuple):
    """A source's view of n rows. Both are finite.

    `classes` is (n, M, k): k opinions on each class, best on a scale like a log probability's. The
    blend learns a weight for each opinion. `strangeness` is (n, j): signs that the source does not
    know the row, on any scale on which more is stranger.
    """

    classes: np.ndarray
    strangeness: np.ndarray | None = None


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
