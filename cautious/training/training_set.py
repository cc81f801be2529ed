"""The one record of labelled rows, from the reader to every score source."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..columns.class_table import NO_TABLE, ClassTable
from ..columns.rows import Rows
from ..columns.schema import UNSEEN, Schema
from ..metrics import UNKNOWN
from .folds import NEVER_TESTED


class Remainder(Protocol):
    """The labelled rows of a large table that are not held in memory."""

    @property
    def n_rows(self) -> int: ...

    def is_readable(self) -> bool:
        """Whether this process can reach them."""

    def read(self, shard: int, n_shards: int) -> Iterator["TrainingSet"]:
        """Every `n_shards`-th row or so, in batches, with its time, and its weight on any scale."""


class GivenModels(NamedTuple):
    """Models that the user brings, each of which becomes a score source."""

    text_encoder: str | None = None  # a name on the Hugging Face hub, or a folder
    estimator: Any = None  # a scikit-learn classifier
    score_positions: np.ndarray | None = None  # (M,): where the values hold its probabilities


def _unset() -> Any:
    return field(default_factory=lambda: np.empty(0))


@dataclass(frozen=True)
class TrainingSet:
    """n labelled rows of M classes. By default each row is a group of its own, weighs 1, and is in
    no fold. A fold may lack a class, and so may the rest without it."""

    schema: Schema
    rows: Rows
    classes: np.ndarray  # (M,)
    codes: np.ndarray  # (n,): each row's position in `classes`
    groups: np.ndarray = _unset()  # (n,), from 0: the rows of a group share a fold
    times: np.ndarray | None = None  # (n,), in any unit
    weights: np.ndarray = _unset()  # (n,): how much each row counts; sources get a mean of 1
    # (n,). With times only the latest rows have a fold, so that no held-out score comes from a fit
    # on the future.
    folds: np.ndarray = _unset()
    seed: int = 0
    given: GivenModels = field(default_factory=GivenModels)
    remainder: Remainder | None = None
    # With a remainder, the sorted fingerprints of the rows that are held, for fitting or not
    kept_out: np.ndarray = _unset()
    class_table: ClassTable = NO_TABLE

    def __post_init__(self) -> None:
        n_rows = len(self.codes)
        if not len(self.groups):
            object.__setattr__(self, "groups", np.arange(n_rows))
        if not len(self.weights):
            object.__setattr__(self, "weights", np.ones(n_rows))
        if not len(self.folds):
            object.__setattr__(self, "folds", np.full(n_rows, NEVER_TESTED))

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @property
    def values(self) -> np.ndarray:
        return self.rows.values

    @property
    def is_grouped(self) -> bool:
        return len(np.unique(self.groups)) < len(self.groups)

    @property
    def is_weighted(self) -> bool:
        return bool(np.ptp(self.weights) > 0)

    @property
    def tested(self) -> np.ndarray:
        """bool (n,): the rows that get held-out scores."""
        return self.folds != NEVER_TESTED

    def splits(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each fold, the positions of the rows to fit on and of those to score."""
        for fold in np.unique(self.folds[self.tested]):
            yield np.flatnonzero(self.folds != fold), np.flatnonzero(self.folds == fold)

    def take(self, chosen: np.ndarray) -> "TrainingSet":
        """Some rows, by a mask or by positions."""
        return replace(
            self,
            rows=self.rows[chosen],
            codes=self.codes[chosen],
            groups=self.groups[chosen],
            times=None if self.times is None else self.times[chosen],
            weights=self.weights[chosen],
            folds=self.folds[chosen],
        )

    def with_values(self, values: np.ndarray) -> "TrainingSet":
        """The same labels on a source's own inputs (n, any width), and nothing else that is dear to
        send to a worker."""
        parts = self.classes, self.codes, self.groups, self.times, self.weights, self.folds
        return TrainingSet(Schema(()), Rows(values), *parts, self.seed)

    def split(self, train: np.ndarray, test: np.ndarray) -> tuple["TrainingSet", "TrainingSet"]:
        """The `train` rows with just their own classes, and the `test` rows as a model of those
        would meet them at night: a class that they lack is UNKNOWN, and a category UNSEEN."""
        present, codes = np.unique(self.codes[train], return_inverse=True)
        training = replace(self.take(train), classes=self.classes[present], codes=codes)
        recoded = np.full(self.n_classes, UNKNOWN)
        recoded[present] = np.arange(len(present))
        queries = replace(
            self.take(test), classes=training.classes, codes=recoded[self.codes[test]]
        )
        for column in np.flatnonzero(self.schema.category_counts):
            cells = queries.values[:, column]
            cells[~np.isin(cells, training.values[:, column]) & ~np.isnan(cells)] = UNSEEN
        return training, queries
