"""How unlike each other rows are, measured without the model.

A linear model is sure of itself far from its data, so the search for strange rows, and for varied
rows to review, needs a plain distance as well.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..columns.schema import Schema
from .categories import common_levels

Matrix = NDArray[np.float64]

_MAX_FEATURES = 128
_CATEGORY_DIMENSIONS = 8
# In training ranges. It keeps squares finite, and one wild value from deciding everything.
_FARTHEST = 3.0
_BLOCK_ROWS = 64


@dataclass(frozen=True)
class Space:
    """Numbers in units of their training range, and a direction for each category.

    It looks at the matrix columns `features`, in which the numbers come first.
    """

    features: NDArray[np.intp]
    middle: Matrix
    scale: Matrix
    # A row for each category, then one for nulls and one for UNSEEN, which is -1.
    directions: list[Matrix]

    @classmethod
    def learn(cls, schema: Schema, values: Matrix, usable: NDArray[np.bool_]) -> "Space":
        """`usable` marks the matrix columns that may enter."""
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        varying = np.flatnonzero((high > low) & usable)
        varying = varying[evenly(len(varying), _MAX_FEATURES)]
        counts = schema.category_counts
        numbers, categories = varying[counts[varying] == 0], varying[counts[varying] > 0]
        return cls(
            np.r_[numbers, categories],
            np.array([np.nanmedian(values[:, feature]) for feature in numbers]),
            np.array([_range(values[:, feature]) for feature in numbers]),
            [_directions(count + 2) for count in counts[categories]],
        )

    def pooling_rare_levels(self, cells: Matrix) -> "Space":
        """With one direction for a column's unseen levels and those that are rare in `cells`.

        Only a night has unseen levels, so a direction of their own would set ordinary rows apart.
        """
        pooled = []
        for directions, codes in zip(self.directions, cells.T[len(self.middle) :], strict=True):
            common = common_levels(codes, len(directions) - 2)
            kept = _directions(len(common) + 2)
            own = np.tile(kept[-1], (len(directions), 1))
            own[common], own[-2] = kept[:-2], kept[-2]
            pooled.append(own)
        return replace(self, directions=pooled)

    def place(self, cells: Matrix) -> Matrix:
        """`cells` holds only the columns `features`."""
        numbers, codes = np.hsplit(cells, [len(self.middle)])
        with np.errstate(over="ignore"):
            numbers = np.nan_to_num((numbers - self.middle) / self.scale)
        categories = [
            directions[np.nan_to_num(own, nan=-2).astype(np.intp)]
            for directions, own in zip(self.directions, codes.T, strict=True)
        ]
        return np.hstack([numbers.clip(-_FARTHEST, _FARTHEST), *categories])


def squared_distances(points: Matrix, others: Matrix) -> Matrix:
    return np.vstack([np.empty((0, len(others))), *(d for _, d in _in_blocks(points, others))])


def nearest_distance(
    points: Matrix, others: Matrix, groups: NDArray[np.int64] | None = None
) -> Matrix:
    """The squared distance from each point to the nearest of the others.

    With `groups`, the points are the others themselves, and each looks outside its own group.
    """
    nearest = np.empty(len(points))
    for rows, distances in _in_blocks(points, others):
        if groups is not None:
            distances[groups[rows, None] == groups] = np.inf
        nearest[rows] = distances.min(axis=1, initial=np.inf)
    return np.maximum(nearest, 0.0)


def without_near_copies(points: Matrix, radius: float) -> NDArray[np.bool_]:
    """Which points to keep, in order, so that no two are within the squared distance `radius`."""
    kept = np.ones(len(points), dtype=bool)
    for rows, distances in _in_blocks(points, points):
        for row, near in enumerate(distances <= radius, rows.start):
            kept[row] = not (near[:row] & kept[:row]).any()
    return kept


def _in_blocks(points: Matrix, others: Matrix) -> Iterator[tuple[slice, Matrix]]:
    """Squared distances, from one product for each block, which stays in the processor's cache."""
    left = np.column_stack([points, (points**2).sum(axis=1), np.ones(len(points))])
    right = np.vstack([-2 * others.T, np.ones(len(others)), (others**2).sum(axis=1)])
    for start in range(0, len(points), _BLOCK_ROWS):
        rows = slice(start, start + _BLOCK_ROWS)
        yield rows, left[rows] @ right


def evenly(size: int, limit: int) -> NDArray[np.intp]:
    """At most `limit` evenly spaced positions in `range(size)`."""
    return np.linspace(0, size - 1, min(size, limit)).round().astype(np.intp)


def _range(values: Matrix) -> float:
    """Without the two extremes, so that a training row can stick out of it as a new row can."""
    ordered = np.sort(values[~np.isnan(values)])
    inner = ordered[-2] - ordered[1]
    return float(inner if inner > 0 else ordered[-1] - ordered[0])


def _directions(count: int) -> Matrix:
    """Points about a third of a range apart, as two random numbers are."""
    if count <= _CATEGORY_DIMENSIONS:
        points = np.eye(count)
    else:
        points = np.random.default_rng(0).normal(size=(count, _CATEGORY_DIMENSIONS))
    return points / np.linalg.norm(points, axis=1, keepdims=True) / (3 * np.sqrt(2))
