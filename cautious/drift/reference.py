"""What a night is compared with, made from the model's profile of its training rows."""

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ..columns.rows import Rows
from ..columns.schema import UNSEEN, Schema
from ..model.fitted import Model
from ..novelty.search import nearest
from ..novelty.space import Space
from ..training.copies import copy_groups
from .anchors import Anchors
from .calendar import CalendarBins
from .categories import (
    ALWAYS_NEW,
    LevelBins,
    common_levels,
    late_share,
    level_counts,
    singleton_share,
)
from .histograms import FENCE, Bins, Counts, NullBins, NumberBins, Values
from .significance import DesignEffect
from .tails import UpperTail

# Distances are taken between this many rows of training, the anchors, and as many of the night.
MAX_POINTS = 2_000

_MAX_ROWS = 20_000
_MAX_VECTOR_ENTRIES, _MAX_SPACE_FEATURES = 16, 128
# In standard deviations. It keeps one wild value from deciding a distance.
_FARTHEST = 15.0
# The solver's tolerance must not lift a degree of about 0 over its threshold.
_MIN_DOUBT = 0.01
# A column that the model leans on more than this is no mere number of a batch.
_MAX_BATCH_SHARE = 0.05
# So many training rows at each end may be errors, and set no bound.
_RARE = 0.002


@dataclass(frozen=True)
class Feature:
    """A column of the matrix that is counted. It belongs to `column` of the schema."""

    column: int
    position: int
    bins: Bins


class Reference:
    """`values` are training rows, in random order."""

    def __init__(self, model: Model) -> None:
        self.schema, self._profile = schema, profile = model.schema, model.profile
        held = len(profile.values)
        rows = np.random.default_rng(0).choice(held, min(held, _MAX_ROWS), replace=False)
        self.values = np.asfortranarray(profile.values[rows], dtype=np.float64)
        self._groups = None if profile.groups is None else profile.groups[rows]
        self.doubt = UpperTail.learn(np.asarray(model.held_out_doubt, float), floor=_MIN_DOUBT)

        categories = np.flatnonzero(schema.category_counts).tolist()
        self._level_counts = dict(zip(categories, profile.level_counts, strict=True))
        self.features = [
            Feature(index, position, self._bins(index, position))
            for index, (column, place) in enumerate(zip(schema.columns, schema.slices, strict=True))
            for position in (place.start + evenly(column.width, _MAX_VECTOR_ENTRIES)).tolist()
        ]
        # Distances leave out texts, and the columns that are bound to move.
        steady = [f.column for f in self.features if isinstance(f.bins, NumberBins | LevelBins)]
        varies = np.fmax.reduce(self.values) > np.fmin.reduce(self.values)
        usable = np.flatnonzero(np.isin(schema.owners, steady) & (schema.kinds != "text") & varies)
        usable = usable[evenly(len(usable), _MAX_SPACE_FEATURES)]
        self.space = Space.learn(schema, self.values, usable, _FARTHEST)

    @cached_property
    def anchors(self) -> Anchors:
        """Some training rows, as points in `space`."""
        return self._anchors_at(self.space.place(self.values[:MAX_POINTS, self.space.features]))

    def beside(self, night: np.ndarray, without: list[int]) -> tuple[Anchors, np.ndarray]:
        """The anchors, and the points of a night's values, without some columns of the schema.

        Unseen levels lie with the rare ones, or they would set ordinary rows of a night apart.
        """
        features, counts = self.space.features, self.schema.category_counts
        distinct = self.values[self._distinct]
        space = self.space.keeping_levels(
            [
                common_levels(level_counts(distinct[:, at], counts[at]))
                for at in features
                if counts[at]
            ]
        )
        left_out = np.isin(self.schema.owners[features], without)
        training, points = (
            space.place(np.where(left_out, np.nan, values[:MAX_POINTS, features]))
            for values in (self.values, night)
        )
        return self._anchors_at(training), points

    def donors(self, night: np.ndarray, without: list[int]) -> np.ndarray:
        """For each row of a night's values, those of a training row that is like it in all columns
        but these."""
        anchors, points = self.beside(night, without)
        rng = np.random.default_rng(0)  # One more dimension, at random, settles ties.
        points, others = (np.c_[each, rng.random(len(each))] for each in (points, anchors.points))
        return self.values[nearest(points, others)[1]]

    def features_of(self, column: int) -> list[Feature]:
        return [feature for feature in self.features if feature.column == column]

    def ordinary_range(self, column: int) -> tuple[np.ndarray, np.ndarray]:
        """For each matrix column of a column, the bounds that hardly any row should pass."""
        place, bins = self.schema.slices[column], self.features_of(column)[0].bins
        if isinstance(bins, CalendarBins):
            return np.array(bins.span[:1]), np.array(bins.span[1:])
        cells, in_order = self.values[:, place], self._profile.values[:, place.start]
        if np.isnan(cells).all(axis=0).any() or _rises_with_rows(in_order):
            return np.array([-np.inf]), np.array([np.inf])
        low, high = np.nanquantile(cells, [_RARE, 1 - _RARE], axis=0)
        if self.schema.columns[column].kind == "text":  # a longer text has lost nothing
            return low / 2, np.array([np.inf])
        return low - FENCE * (high - low), high + FENCE * (high - low)

    def training_counts(self, feature: Feature) -> list[Counts]:
        """Of the training rows, and also without their copies, which a night need not have."""
        values = self.values[:, feature.position]
        counts = [feature.bins.count(values)]
        if self.copies > 1:
            counts.append(feature.bins.count(values[self._distinct]))
        return counts

    def design_effect(self, feature: Feature) -> DesignEffect:
        if self._groups is None:
            return DesignEffect()
        ranks = np.unique(self.values[:, feature.position], return_inverse=True)[1]
        return DesignEffect.measure(ranks, self._groups, len(ranks) / self._profile.n_rows)

    @property
    def copies(self) -> float:
        """How many times a row occurs in the sample of the training rows, on average."""
        return len(self.values) / len(self._distinct)

    @property
    def distinct_anchors(self) -> NDArray[np.intp]:
        return self._distinct[self._distinct < MAX_POINTS]

    @cached_property
    def _distinct(self) -> NDArray[np.intp]:
        # The profile has no texts, and equal lengths make no copies.
        values = np.where(self.schema.kinds == "text", np.nan, self.values)
        return distinct_rows(self.schema, Rows(values))

    def _anchors_at(self, points: np.ndarray) -> Anchors:
        groups = None if self._groups is None else self._groups[:MAX_POINTS]
        return Anchors(points, groups, len(points) / self._profile.n_rows)

    def _bins(self, index: int, position: int) -> Bins:
        column, values = self.schema.columns[index], self.values[:, position]
        if column.kind == "date":
            return NullBins()
        if column.kind == "boolean":
            return LevelBins.learn(("false", "true"), level_counts(values, 2), 0.0)
        if calendar := CalendarBins.learn(column, values):
            return calendar
        if position not in self._level_counts:
            return NumberBins.learn(values, are_lengths=column.kind == "text")
        counts, in_order = self._level_counts[position], self._profile.values[:, position]
        late, importances = late_share(in_order), self._profile.importances
        if late > ALWAYS_NEW and importances is not None and importances[index] <= _MAX_BATCH_SHARE:
            return NullBins()  # the number of a batch
        known = in_order[in_order >= 0]
        if np.count_nonzero(np.diff(known)) < len(np.unique(known)):
            late = 0.0  # The table is merely sorted by this column.
        unseen = min(self._unseen_share(values, counts) + late, 1.0)
        return LevelBins.learn(column.categories, counts, unseen)

    def _unseen_share(self, codes: Values, all_counts: Counts) -> float:
        """The share of unseen levels on an ordinary night."""
        groups = None if self._groups is None else self._groups[self._distinct]
        share = singleton_share(codes[self._distinct], groups)
        if groups is not None or len(codes) == self._profile.n_rows or not all_counts.any():
            return share
        # The sample's share is too high, since the model knows the levels of all the rows.
        copies = self._profile.n_rows / self._distinct_training_rows
        singletons = np.count_nonzero((all_counts > 0) & (all_counts <= 2 * copies - 1))
        too_rare_to_know = np.mean(codes[~np.isnan(codes)] == UNSEEN) if share else 0.0
        return min(share, float(singletons * copies / all_counts.sum() + too_rare_to_know))

    @property
    def _distinct_training_rows(self) -> float:
        """Of a large table the profile keeps the smallest fingerprints, which are uniform."""
        prints = self._profile.fingerprints
        covered = 1.0 if self._profile.has_all_fingerprints else float(prints[-1]) / 2**64
        return min(len(prints) / covered, self._profile.n_rows)


def _rises_with_rows(cells: Values) -> bool:
    """As a counter does, which every night takes past its training range."""
    known = cells[~np.isnan(cells)]
    steps = np.diff(known[:: len(known) // 30 + 1])
    return bool((steps >= 0).all() and np.count_nonzero(steps) > 2)


def distinct_rows(schema: Schema, rows: Rows) -> NDArray[np.intp]:
    """The positions of the rows that are no copy of an earlier one, in order."""
    return np.sort(np.unique(copy_groups(schema, rows), return_index=True)[1])


def evenly(size: int, limit: int) -> NDArray[np.intp]:
    """At most `limit` evenly spaced positions in `range(size)`."""
    return np.linspace(0, size - 1, min(size, limit)).round().astype(np.intp)


_references: WeakKeyDictionary[Model, Reference] = WeakKeyDictionary()


def reference_of(model: Model) -> Reference:
    """Made once in each process, and the same in all."""
    if model not in _references:
        _references[model] = Reference(model)
    return _references[model]
