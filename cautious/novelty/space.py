"""Rows as points, so that plain distances say how unlike they are, whatever the model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._native.named_arrays import NamedArrays, stored
from ..columns.schema import Schema
from ..sources.standardising import level_positions, without_sentinels

_SAMPLE_ROWS = 50_000
_CATEGORY_DIMENSIONS = 8
# In standard deviations. It keeps squares finite.
FARTHEST = 1e9


@dataclass(frozen=True)
class Space(NamedArrays):
    """Numbers in standard deviations from their median, and a direction for each level."""

    features: np.ndarray = stored("positions")  # the matrix columns that it reads, numbers first
    centres: np.ndarray = stored("centres")
    scales: np.ndarray = stored("scales")
    # For each category column, a row for each level, then one for null and one for unseen levels
    directions: tuple[np.ndarray, ...] = stored("directions", ())
    farthest: float = stored("farthest", FARTHEST)  # where a wild number stops

    @classmethod
    def learn(
        cls, schema: Schema, values: np.ndarray, features: np.ndarray, farthest: float = FARTHEST
    ) -> Self:
        """From training `values` (n, schema.width), for the matrix columns `features`."""
        counts, sample = schema.category_counts, values[:: len(values) // _SAMPLE_ROWS + 1]
        numbers, categories = features[counts[features] == 0], features[counts[features] > 0]
        summary = np.array([_centre_and_scale(sample[:, at]) for at in numbers]).reshape(-1, 2)
        directions = tuple(_directions(count + 2) for count in counts[categories])
        return cls(
            np.r_[numbers, categories],
            summary[:, 0].copy(),
            summary[:, 1].copy(),
            directions,
            farthest,
        )

    def keeping_levels(self, common: Sequence[np.ndarray]) -> Self:
        """With one direction for all levels of each category column but its `common` codes."""
        pooled = []
        for directions, codes in zip(self.directions, common, strict=True):
            kept = _directions(len(codes) + 2)
            pooled.append(np.tile(kept[-1], (len(directions), 1)))
            pooled[-1][codes], pooled[-1][-2] = kept[:-2], kept[-2]
        return replace(self, directions=tuple(pooled))

    def place(self, cells: np.ndarray) -> np.ndarray:
        """The points (n, d) of `cells`, which has the columns `features`. A null number lies at
        the median."""
        numbers, codes = np.hsplit(cells, [len(self.centres)])
        with np.errstate(over="ignore"):
            numbers = ((numbers - self.centres) / self.scales).clip(-self.farthest, self.farthest)
        levels = zip(self.directions, codes.T, strict=True)
        placed = [directions[level_positions(own)] for directions, own in levels]
        return np.hstack([np.where(np.isnan(numbers), 0.0, numbers), *placed])


def _centre_and_scale(column: np.ndarray) -> tuple[float, float]:
    """The median and the standard deviation, without sentinels. A column that is mostly one value
    gets a larger scale, or any other value would look far."""
    known = without_sentinels(column)
    if not len(known):
        return 0.0, np.inf
    low, median, high = np.quantile(known, [0.1, 0.5, 0.9])
    span = known[-1] - known[0]
    if np.isin(known, known[[0, -1]]).all():
        return median, span / 2 or max(abs(median), 1.0)
    return median, known.std() if high > low else max(known.std(), span / 8)


def _directions(count: int) -> np.ndarray:
    """Unit vectors about √2 apart, as two random numbers of one standard deviation are."""
    if count <= _CATEGORY_DIMENSIONS:
        return np.eye(count)
    points = np.random.default_rng(0).normal(size=(count, _CATEGORY_DIMENSIONS))
    return points / np.linalg.norm(points, axis=1, keepdims=True)
