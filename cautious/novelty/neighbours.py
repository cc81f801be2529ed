"""How far a row's numbers lie from the training rows, and how far for that neighbourhood."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from .._native.jit import jit
from .._native.named_arrays import NamedArrays, stored
from ..sources.standardising import content_order, without_sentinels
from ..training.folds import sample_rows
from ..training.training_set import TrainingSet

# Anchors × columns, which is the work for each row
ANCHOR_CELLS, MIN_ANCHORS, MAX_ANCHORS = 160_000, 400, 5_000
TESTED_ROWS = 5_000
# An anchor's reach is the distance to this many neighbours.
NEIGHBOURS = 8
_FARTHEST = 1e9


class Gaps(NamedTuple):
    distance: np.ndarray  # to the nearest anchor, in standard deviations
    ratio: np.ndarray  # to that anchor's reach: high in a hole of a crowded region


@dataclass(frozen=True)
class Neighbours(NamedArrays):
    positions: np.ndarray = stored("positions")
    centres: np.ndarray = stored("centres")
    scales: np.ndarray = stored("scales")
    anchors: np.ndarray = stored("anchors")  # float32 (columns, anchors)
    reaches: np.ndarray = stored("reaches")

    @classmethod
    def fit(cls, training: TrainingSet, codes: set[int]) -> tuple[Self, np.ndarray, Gaps] | None:
        """Also gives some tested rows, and their gaps from other groups. `codes` are the positions
        of numbers that only name things. None if there are no other numbers."""
        from sklearn.neighbors import NearestNeighbors

        values, kinds = training.rows.values, training.schema.kinds
        is_measure = np.isin(kinds, ("number", "vector", "boolean"))
        positions = [at for at in content_order(values) if is_measure[at] and at not in codes]
        if not positions:
            return None
        sample = values[:: len(values) // 50_000 + 1]
        centres, scales = np.array([_centre_and_scale(sample[:, at]) for at in positions]).T
        place = _Placing(np.array(positions), centres.copy(), scales.copy())
        size = int(np.clip(ANCHOR_CELLS // len(positions), MIN_ANCHORS, MAX_ANCHORS))
        rows = sample_rows(training.codes, size, training.seed)
        points = place(values[rows])
        distinct = np.unique(points, axis=0)
        count = min(NEIGHBOURS + 1, len(distinct))
        reaches = NearestNeighbors().fit(distinct).kneighbors(points, count)[0][:, -1]
        # A tight cluster, or a stray row, says little of how far its like may be.
        reaches = np.maximum(reaches, np.median(reaches)) + 1e-6
        fitted = cls(*place, np.ascontiguousarray(points.T), reaches.astype(np.float32))
        tested = np.flatnonzero(training.tested)
        tested = tested[:: len(tested) // TESTED_ROWS + 1]
        groups = training.groups.astype(np.int64)
        return fitted, tested, fitted._gaps(values[tested], groups[tested], groups[rows])

    def gaps(self, values: np.ndarray) -> Gaps:
        apart = np.zeros(len(values), np.int64), np.ones(len(self.reaches), np.int64)
        return self._gaps(values, *apart)

    def _gaps(self, values: np.ndarray, groups: np.ndarray, anchor_groups: np.ndarray) -> Gaps:
        points = _Placing(self.positions, self.centres, self.scales)(values)
        squares, nearest = np.zeros(len(points)), np.zeros(len(points), np.int64)
        sums = np.empty(len(self.reaches), np.float32)
        _find_nearest(points, groups, self.anchors, anchor_groups, sums, squares, nearest)
        return Gaps(np.sqrt(squares), np.sqrt(squares) / self.reaches[nearest])


class _Placing(NamedTuple):
    positions: np.ndarray
    centres: np.ndarray
    scales: np.ndarray

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """A null takes the median. What it hides is counted with the column's importance."""
        points = ((values[:, self.positions] - self.centres) / self.scales).clip(
            -_FARTHEST, _FARTHEST
        )
        return np.ascontiguousarray(np.nan_to_num(points, copy=False), np.float32)


def _centre_and_scale(column: np.ndarray) -> tuple[float, float]:
    """The standard deviation, unless the column is mostly one value and any other would look
    far."""
    known = without_sentinels(column)
    if not len(known):
        return 0.0, np.inf
    low, median, high = np.quantile(known, [0.1, 0.5, 0.9])
    span = known[-1] - known[0]
    if np.isin(known, known[[0, -1]]).all():
        return median, span / 2 or max(abs(median), 1.0)
    return median, known.std() if high > low else max(known.std(), span / 8)


@jit(_nrt=False)
def _find_nearest(
    points: np.ndarray,
    groups: np.ndarray,
    anchors: np.ndarray,
    anchor_groups: np.ndarray,
    sums: np.ndarray,
    squares: np.ndarray,
    nearest: np.ndarray,
) -> None:
    """For each point, the nearest anchor of another group, and the squared distance to it."""
    for row in range(len(points)):
        for anchor in range(len(sums)):
            sums[anchor] = 0
        for column in range(len(anchors)):
            value, others = points[row, column], anchors[column]
            for anchor in range(len(sums)):
                sums[anchor] += (others[anchor] - value) * (others[anchor] - value)
        least = np.float32(np.inf)
        for anchor in range(len(sums)):
            if sums[anchor] < least and anchor_groups[anchor] != groups[row]:
                least, nearest[row] = sums[anchor], anchor
                squares[row] = least
