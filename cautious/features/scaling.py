"""Encoded values to plain numbers: nulls filled, columns scaled, categories one-hot."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._native.named_arrays import NamedArrays, stored
from ..columns.schema import UNSEEN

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
    levels: np.ndarray = stored(
        "levels"
    )  # and the category code that sets it, or NaN if a null does

    @classmethod
    def min_max(cls, values: np.ndarray, category_counts: np.ndarray) -> Self:
        """The paper's settings: nulls take the median, and a constant column has range 1."""
        return cls._fit(values, category_counts, lambda known: (known.min(), np.ptp(known)))

    @classmethod
    def robust(cls, values: np.ndarray, category_counts: np.ndarray) -> Self:
        """By median and quartiles, so that an outlier cannot squeeze the other rows together.
        A number that has nulls gets a level for them."""
        scaling = cls._fit(values, category_counts, _median_and_spread)
        gaps = [column for column in scaling.numbers if np.isnan(values[:, column]).any()]
        return replace(
            scaling,
            level_columns=np.append(scaling.level_columns, gaps).astype(np.int64),
            levels=np.append(scaling.levels, np.full(len(gaps), np.nan)),
        )

    @classmethod
    def _fit(
        cls,
        values: np.ndarray,
        category_counts: np.ndarray,
        offset_and_scale: Callable[[np.ndarray], tuple[float, float]],
    ) -> Self:
        # Ordered by content, so that the same table gives the same model in any column order.
        order = np.lexsort(values[:: len(values) // 1000 + 1][::-1])
        numbers = order[category_counts[order] == 0]
        summary = np.zeros((3, len(numbers)))
        for place, column in enumerate(numbers):
            known = values[~np.isnan(values[:, column]), column]
            if len(known):
                summary[:, place] = np.median(known), *offset_and_scale(known)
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


def _median_and_spread(known: np.ndarray) -> tuple[float, float]:
    low, median, high = np.quantile(known, [0.25, 0.5, 0.75])
    if high > low:
        return median, high - low
    away = np.abs(known - median)
    return median, float(np.median(away[away > 0])) if away.any() else 0.0


def _common_levels(values: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The most frequent levels of each column, taken in turns while there is room."""
    found = []
    for place, column in enumerate(columns):
        levels, counts = np.unique(values[:, column], return_counts=True)
        common = np.argsort(-counts, kind="stable")[:MAX_LEVELS]
        found += [(rank, place, level) for rank, level in enumerate(levels[common])]
    kept = np.array(sorted(found)[: max(MAX_LEVELS_IN_ALL, 2 * len(columns))]).reshape(-1, 3)
    return columns[kept[:, 1].astype(np.int64)], kept[:, 2].copy()
