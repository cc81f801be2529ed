"""Whole counts of a night's answers, which add up exactly over its pieces."""

from typing import Self

import numpy as np
from pydantic import BaseModel

from ..decisions.decisions import Decisions
from ..metrics import ALEATORIC, CONFIDENT, MIXED, REASONS
from .arrays import Integers

GRID_STEPS = 16
# A longer list says little about any one of its pairs.
MAX_PAIRED_SIZE = 5

# All pairs of 200 classes. Beyond that the rarest are dropped as the pieces are merged.
_MAX_PAIRS = 20_000


class AnswerCounts(BaseModel):
    reasons: Integers
    n_tentative: int  # of the rows with one class
    sizes: Integers
    predicted: Integers  # for each class
    single: Integers  # for each class, the rows that got it alone
    grid: Integers  # by epistemic, then by aleatoric degree

    @classmethod
    def of(cls, decisions: Decisions) -> Self:
        n_classes, prediction = decisions.sets.shape[1], decisions.prediction
        is_single = decisions.reason == CONFIDENT
        single = np.flatnonzero(is_single)
        sizes = np.bincount(decisions.sets[~is_single].sum(axis=1), minlength=n_classes + 1)
        sizes[1] += len(single)
        epistemic, aleatoric = (
            (degree * GRID_STEPS).astype(np.intp).clip(0, GRID_STEPS - 1)
            for degree in (decisions.epistemic, decisions.aleatoric)
        )
        return cls(
            reasons=np.bincount(decisions.reason, minlength=len(REASONS)),
            n_tentative=int(decisions.is_tentative.sum()),
            sizes=sizes,
            predicted=np.bincount(prediction, minlength=n_classes),
            single=np.bincount(prediction[single], minlength=n_classes),
            grid=np.bincount(epistemic * GRID_STEPS + aleatoric, minlength=GRID_STEPS**2),
        )

    def __add__(self, other: Self) -> Self:
        return type(self)(**{name: counts + getattr(other, name) for name, counts in self})

    @property
    def n_rows(self) -> int:
        return int(self.reasons.sum())


class PairCounts(BaseModel):
    """The rows of each pair that occurred. Its key is `first * n_classes + second`."""

    keys: Integers
    rows: Integers

    @classmethod
    def of(cls, keys: np.ndarray, rows: np.ndarray | None = None) -> Self:
        distinct, index = np.unique(keys, return_inverse=True)
        sums = np.bincount(index, rows).astype(np.int64)
        kept = np.sort(np.argsort(-sums, kind="stable")[:_MAX_PAIRS])
        return cls(keys=distinct[kept], rows=sums[kept])

    def __add__(self, other: Self) -> Self:
        return self.of(np.r_[self.keys, other.keys], np.r_[self.rows, other.rows])

    def commonest(self, limit: int, n_classes: int) -> list[tuple[int, int, int]]:
        """As (first, second, rows)."""
        order = np.argsort(-self.rows, kind="stable")[:limit]
        return [(*divmod(int(self.keys[at]), n_classes), int(self.rows[at])) for at in order]


class ListedPairs(BaseModel):
    """The short lists that hold both classes of a pair, by the relation between the two."""

    indifferent: PairCounts
    incomparable: PairCounts
    n_unsplit: int  # lists with a mixed reason and no preorder to tell their pairs apart

    @classmethod
    def of(cls, decisions: Decisions) -> Self:
        listed = np.flatnonzero(decisions.reason != CONFIDENT)
        listed = listed[decisions.sets[listed].sum(axis=1) <= MAX_PAIRED_SIZE]
        unsplit = np.zeros(len(listed), dtype=bool)
        if decisions.relation is None:
            unsplit = decisions.reason[listed] == MIXED
        rows, first, second = _pairs_of_members(decisions.sets, listed[~unsplit])
        if decisions.relation is None:
            indifferent = decisions.reason[rows] == ALEATORIC
        else:  # nothing is strictly preferred to a member, so related members are indifferent
            indifferent = decisions.relation[rows, first, second]
        keys = first * decisions.sets.shape[1] + second
        return cls(
            indifferent=PairCounts.of(keys[indifferent]),
            incomparable=PairCounts.of(keys[~indifferent]),
            n_unsplit=int(unsplit.sum()),
        )

    def __add__(self, other: Self) -> Self:
        return type(self)(**{name: counts + getattr(other, name) for name, counts in self})


def _pairs_of_members(sets: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, ...]:
    """The row and both classes of each pair of members, in sets of at most `MAX_PAIRED_SIZE`."""
    owners, members = np.divmod(np.flatnonzero(sets[rows]), sets.shape[1])
    steps = range(1, MAX_PAIRED_SIZE)
    starts = [np.flatnonzero(owners[:-step] == owners[step:]) for step in steps]
    first = np.concatenate(starts)
    second = np.concatenate([start + step for start, step in zip(starts, steps, strict=True)])
    return rows[owners[first]], members[first], members[second]
