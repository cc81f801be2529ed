"""How far a row's numbers lie from the training rows, and how far for that neighbourhood."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from .._native.named_arrays import stored
from ..sources.standardising import content_order
from ..training.folds import sample_rows
from ..training.training_set import TrainingSet
from .kd_tree import KdTree
from .search import nearest
from .space import Space

# Anchors × columns, which is the work for each row
ANCHOR_CELLS, MIN_ANCHORS, MAX_ANCHORS = 160_000, 400, 5_000
# An anchor's reach is the distance to this many neighbours.
NEIGHBOURS = 8
# A move of this many standard deviations is far, though a stray training row may lie farther.
FAR = 6.0


class Gaps(NamedTuple):
    distance: np.ndarray  # to the nearest anchor, in standard deviations
    ratio: np.ndarray  # to that anchor's reach: high in a hole of a crowded region

    def limits(self) -> np.ndarray:
        """(2, 2): from the gaps of held-out rows, where each stops being usual, and is far."""
        shares = [0.5, 0.9, 0.99, 0.998]
        typical, edge, rare, rarest = np.quantile(self.distance, shares, method="lower")
        # In many columns a move adds at a right angle to the usual gap; in few, part of it is spent
        # crossing the data. Either way, far must lie beyond the gaps of ordinary rows.
        moved = min(np.hypot(typical, FAR), edge + FAR * 2 / 3)
        far = max(moved, rare + min(rare / 4, rare - typical), edge + 0.1)
        far = max(far, rarest * (len(self.distance) > 1_000))
        usual, unusual = np.quantile(self.ratio, [0.95, 0.998], method="lower")
        usual = max(usual, 1.0)
        return np.array([[edge, far], [usual, max(1.1 * unusual, 1.5 * usual)]])


@dataclass(frozen=True, kw_only=True)
class Neighbours(Space):
    """The space of a table's measurements, with some training rows as anchors in it."""

    anchors: np.ndarray = stored("anchors")  # float32 (columns, anchors)
    reaches: np.ndarray = stored("reaches")

    @classmethod
    def fit(
        cls, training: TrainingSet, code_columns: set[int], tested: np.ndarray
    ) -> tuple[Self, Gaps] | None:
        """The fit, and the gaps of the `tested` rows from other groups. None if the table has no
        numbers but those at `code_columns`, which only name things."""
        values, groups = training.values, training.groups
        is_measure = np.isin(training.schema.kinds, ("number", "vector", "boolean"))
        features = [at for at in content_order(values) if is_measure[at] and at not in code_columns]
        if not features:
            return None
        space = Space.learn(training.schema, values, np.array(features))
        size = int(np.clip(ANCHOR_CELLS // len(features), MIN_ANCHORS, MAX_ANCHORS))
        rows = sample_rows(training.codes, size, training.seed)
        points = space.place(values[rows][:, space.features]).astype(np.float32)
        distinct = np.unique(points, axis=0)
        reaches = np.sqrt(nearest(points, distinct, rank=min(NEIGHBOURS + 1, len(distinct)))[0])
        # A tight cluster, or a stray row, says little of how far its like may be.
        reaches = np.maximum(reaches, np.median(reaches)) + 1e-6
        fitted = cls(**vars(space), anchors=points.T.copy(), reaches=reaches.astype(np.float32))
        gaps = fitted.gaps(values[tested], groups[tested], groups[rows])
        # A row whose group has all the anchors has no gap.
        return fitted, Gaps(*np.nan_to_num(gaps, posinf=0.0))

    def gaps(
        self,
        values: np.ndarray,
        groups: np.ndarray | None = None,
        anchor_groups: np.ndarray | None = None,
    ) -> Gaps:
        points = self.place(values[:, self.features]).astype(np.float32)
        if groups is None:
            squares, places = self._tree.nearest(points)
            places = self._distinct[places]
        else:
            squares, places = nearest(points, self.anchors.T, groups, anchor_groups)
        return Gaps(np.sqrt(squares), np.sqrt(squares) / self.reaches[places])

    @cached_property
    def _distinct(self) -> np.ndarray:
        """The first of each set of equal anchors. The others would only be ties to break."""
        return np.sort(np.unique(self.anchors.T, axis=0, return_index=True)[1])

    @cached_property
    def _tree(self) -> KdTree:
        return KdTree.of(self.anchors.T[self._distinct])
