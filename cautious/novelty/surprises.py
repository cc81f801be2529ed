"""Cells that training gives no reason to expect: a new level, or a null."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from .._native.jit import jit, plain_array
from .._native.named_arrays import NamedArrays, stored
from ..sources.levels import MIN_LEVELS, keys_of
from ..training.training_set import TrainingSet

# A kind of cell that this share of the training rows have is no surprise at all.
ORDINARY_SHARE = 0.01


@dataclass(frozen=True)
class Surprises(NamedArrays):
    """Each weight is its column's importance, less the more often training met such a cell."""

    importances: np.ndarray = stored("importances")  # for each matrix column
    null_weights: np.ndarray = stored("null_weights")
    usual_missing: float = stored("usual_missing")  # the most importance that ordinary rows lack
    positions: np.ndarray = stored("positions")  # of the columns that have levels
    levels: tuple[np.ndarray, ...] = stored("levels")  # those that training saw, sorted
    level_weights: np.ndarray = stored("level_weights")
    severe_share: float = stored("severe_share", 0.2)  # of the importance

    @classmethod
    def fit(cls, training: TrainingSet, importances: np.ndarray, codes: set[int]) -> Self:
        """`importances` has one for each column of the schema, and `codes` the positions of numbers
        that only name things."""
        values, owners = training.rows.values, training.schema.owners
        importances = (importances / np.bincount(owners))[owners]
        is_null = np.isnan(values)
        missing = (is_null * importances.astype(np.float32)).sum(axis=1)
        positions, levels, weights = [], [], []
        kinds = training.schema.kinds
        for at in np.flatnonzero(np.isin(kinds, ("category", "number")) & (importances > 0)):
            is_code = kinds[at] == "category" or at in codes
            if not (is_code or _is_few_whole_numbers(values[:1_000, at])):
                continue
            seen, index = np.unique(keys_of(values[:, at]), return_inverse=True)
            if weight := importances[at] * _rarity(_share_new(index, training)):
                positions.append(at)
                levels.append(seen)
                weights.append(weight)
        return cls(
            importances,
            importances * _rarity(is_null.mean(axis=0)),
            float(np.quantile(missing, 1 - ORDINARY_SHARE / 5)),
            np.array(positions, np.int64),
            tuple(levels),
            np.array(weights),
        )

    def severities(self, values: np.ndarray) -> np.ndarray:
        """(n,): the importance that is new or unexpectedly missing, over `severe_share`."""
        is_null = np.isnan(values)
        share, rows = np.zeros(len(values)), np.flatnonzero(is_null.any(axis=1))
        # Nulls that are each ordinary may still be too many at once.
        missing = (is_null[rows] * self.importances).sum(axis=1)
        excess = (missing - self.usual_missing) / max(1 - self.usual_missing, 0.1)
        share[rows] = np.maximum((is_null[rows] * self.null_weights).sum(axis=1), excess)
        _add_new_levels(plain_array(values), self.positions, *self._seen, self.level_weights, share)
        share[is_null.all(axis=1) & (self.usual_missing < 0.99)] = 1.0
        return share / self.severe_share

    @cached_property
    def _seen(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """All `levels` in a row, where each column's start, and whether those are whole numbers."""
        are_whole = np.array([(own == np.floor(own)).all() for own in self.levels], bool)
        return np.concatenate([[], *self.levels]), np.cumsum([0, *map(len, self.levels)]), are_whole


@jit(_nrt=False)
def _add_new_levels(
    values: np.ndarray,
    positions: np.ndarray,
    levels: np.ndarray,
    starts: np.ndarray,
    are_whole: np.ndarray,
    weights: np.ndarray,
    share: np.ndarray,
) -> None:
    for row in range(len(values)):
        for column in range(len(positions)):
            cell, place = values[row, positions[column]], starts[column]
            size = starts[column + 1] - place
            while size > 1:  # a binary search with no branch to mispredict
                half = size >> 1
                place += half * (levels[place + half] <= cell)
                size -= half
            # A fraction among whole numbers is a measurement.
            if levels[place] != cell and (
                cell == np.floor(cell) if are_whole[column] else cell == cell
            ):
                share[row] += weights[column]


def _is_few_whole_numbers(column: np.ndarray) -> bool:
    """Such as the numbers of six regions, which the trees tell apart without any encoding."""
    known = np.unique(column[~np.isnan(column)])
    return len(known) < MIN_LEVELS and bool((known == np.floor(known)).all())


def _share_new(levels: np.ndarray, training: TrainingSet) -> float:
    """The share of rows whose level lies in their group alone, which after Good and Turing is the
    chance that the next row's is new. With a time column, also that of the latest rows."""
    some_group = np.zeros(levels.max() + 1, training.groups.dtype)
    some_group[levels] = training.groups
    is_shared = np.bincount(levels, training.groups != some_group[levels]) > 0
    if training.tested.all():
        return float(1 - is_shared[levels].mean())
    return float(1 - np.isin(levels[training.tested], levels[~training.tested]).mean())


def _rarity(share: np.ndarray | float) -> np.ndarray:
    return np.maximum(1 - share / ORDINARY_SHARE, 0.0)
