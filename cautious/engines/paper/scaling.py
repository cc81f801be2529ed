"""The paper's scaling, and that of every model of format 1: nulls filled, categories one-hot."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..._native.named_arrays import NamedArrays, stored
from ...columns.schema import UNSEEN
from ...sources.standardising import content_order

# Rarer categories get no column of their own.
MAX_LEVELS, MAX_LEVELS_IN_ALL = 64, 512
# Scaled values stop here, so that their squares stay finite.
FARTHEST = 1e30


@dataclass(frozen=True)
class Scaling(NamedArrays):
    """The output has (value − offset) / scale for each number, then a 0 or 1 for each level."""

    numbers: np.ndarray = stored("numbers")  # the input columns that are numbers
    fills: np.ndarray = stored("fills")
    offsets: np.ndarray = stored("offsets")
    scales: np.ndarray = stored("scales")
    level_columns: np.ndarray = stored("level_columns")  # for each level, its input column
    levels: np.ndarray = stored("levels")  # and the code that sets it, or NaN if a null does

    @classmethod
    def min_max(cls, values: np.ndarray, category_counts: np.ndarray) -> Self:
        """The paper's settings: nulls take the median, and a constant column has range 1."""
        order = content_order(values)
        numbers = order[category_counts[order] == 0]
        summary = np.zeros((3, len(numbers)))
        for place, column in enumerate(numbers):
            known = values[~np.isnan(values[:, column]), column]
            if len(known):
                summary[:, place] = np.median(known), known.min(), np.ptp(known)
        fills, offsets, scales = summary
        levels = _common_levels(values, order[category_counts[order] > 0])
        return cls(numbers, fills, offsets, np.where(scales > 0, scales, 1.0), *levels)

    @property
    def width(self) -> int:
        return len(self.numbers) + len(self.levels)

    def apply(self, values: np.ndarray) -> np.ndarray:
        """(n, width)."""
        scaled = np.empty((len(values), self.width))
        numbers = scaled[:, : len(self.numbers)]
        numbers[:] = values[:, self.numbers]
        np.copyto(numbers, self.fills, where=np.isnan(numbers))
        with np.errstate(over="ignore"):
            numbers -= self.offsets
            numbers /= self.scales
        np.clip(numbers, -FARTHEST, FARTHEST, out=numbers)
        codes = values[:, self.level_columns]
        nulls = np.isnan(codes) & np.isnan(self.levels)
        scaled[:, len(self.numbers) :] = (codes == self.levels) | nulls
        return scaled

    def count_unseen(self, values: np.ndarray) -> np.ndarray:
        """How many of each row's categories training did not meet."""
        return (np.delete(values, self.numbers, axis=1) == UNSEEN).sum(axis=1)


def _common_levels(values: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The most frequent levels of each column, taken in turns while there is room."""
    found = []
    for place, column in enumerate(columns):
        levels, counts = np.unique(values[:, column], return_counts=True)
        common = np.argsort(-counts, kind="stable")[:MAX_LEVELS]
        found += [(rank, place, level) for rank, level in enumerate(levels[common])]
    kept = np.array(sorted(found)[: max(MAX_LEVELS_IN_ALL, 2 * len(columns))]).reshape(-1, 3)
    return columns[kept[:, 1].astype(np.int64)], kept[:, 2].copy()
