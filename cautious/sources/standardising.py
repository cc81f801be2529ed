"""Encoded values to plain numbers of one scale, for the sources that need no other kind."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from .._native.jit import inlined, jit, plain_array
from .._native.named_arrays import NamedArrays, stored
from ..columns.schema import Schema

# Rarer levels get no column of their own.
MAX_LEVELS, MAX_LEVELS_IN_ALL, MIN_LEVEL_ROWS = 64, 512, 2
# On a large table, where width is dear, the level source speaks for the rarer ones.
MAX_CELLS, MIN_ROOM = 12_000_000, 8
_SAMPLE_ROWS = 20_000
# An extreme value this many ranges of the others away from them is a sentinel, such as 99999.
_SENTINEL_GAP, _MAX_SENTINELS = 10, 3


class LevelMaps(NamedTuple):
    """For some category columns, a whole number for each level, as compiled code takes them."""

    columns: np.ndarray  # positions in the values
    starts: np.ndarray  # where each column's first level is in `entries`
    entries: np.ndarray  # null's and unseen's come just before that

    @classmethod
    def of(cls, columns: np.ndarray, maps: Sequence[np.ndarray]) -> Self:
        """Each map is indexed by `level_positions`."""
        starts = np.cumsum([2, *map(len, maps)])
        entries = np.concatenate([np.empty(0, np.int32), *(np.roll(own, 2) for own in maps)])
        return cls(np.array(columns, np.int64), starts, entries)


@inlined
def mapped_level(maps: LevelMaps, row: np.ndarray, place: int) -> int:
    """The entry for a row's level in the column that has this `place` among the maps."""
    code = row[maps.columns[place]]
    return maps.entries[maps.starts[place] + (int(code) if code == code else -2)]


@dataclass(frozen=True)
class Standardiser(NamedArrays):
    """The output has each number, then a mark for each number that can be null, then the
    categories one-hot. Every column's standard deviation is at most about 1."""

    numbers: np.ndarray = stored("numbers")  # positions in the values
    fills: np.ndarray = stored("fills")
    limits: np.ndarray = stored("limits")  # (2, numbers): a wild value stops here
    scales: np.ndarray = stored("scales")
    nullable: np.ndarray = stored("nullable")
    categories: np.ndarray = stored("categories")
    # For each category column, its levels' output columns, then null's and unseen's; or -1
    slots: tuple[np.ndarray, ...] = stored("slots")
    width: int = stored("width")

    @classmethod
    def fit(cls, schema: Schema, values: np.ndarray) -> Self:
        sample = values[:: len(values) // _SAMPLE_ROWS + 1]
        order, counts = content_order(values), schema.category_counts
        numbers, categories = order[counts[order] == 0], order[counts[order] > 0]
        summary = np.array([_summarise(sample[:, at]) for at in numbers]).reshape(-1, 4).T
        nullable = numbers[np.isnan(sample[:, numbers]).any(axis=0)]
        width, slots = len(numbers) + len(nullable), []
        in_all = min(MAX_LEVELS_IN_ALL, MAX_CELLS // len(values))
        room = int(np.clip(in_all // max(len(categories), 1), MIN_ROOM, MAX_LEVELS))
        for at in categories:
            slots.append(common_levels(values[:, at], counts[at], room, MIN_LEVEL_ROWS))
            is_common = slots[-1] >= 0
            slots[-1][is_common] += width
            width += int(is_common.sum())
        parts = numbers, summary[0], summary[1:3].copy(), summary[3], nullable, categories
        return cls(*parts, tuple(slots), max(width, 1))

    def numbers_only(self) -> Self:
        none = self.categories[:0]
        return replace(self, nullable=none, categories=none, slots=(), width=len(self.numbers))

    def apply(self, values: np.ndarray, dtype: type = np.float64) -> np.ndarray:
        """(n, width)."""
        result: np.ndarray = np.zeros((len(values), self.width), dtype)
        numbers = self.numbers, self.fills, self.limits, self.scales
        _standardise(plain_array(values), *numbers, self.nullable, self._slots, result)
        return result

    @cached_property
    def _slots(self) -> LevelMaps:
        return LevelMaps.of(self.categories, self.slots)


@jit(_nrt=False)
def _standardise(
    values: np.ndarray,
    numbers: np.ndarray,
    fills: np.ndarray,
    limits: np.ndarray,
    scales: np.ndarray,
    nullable: np.ndarray,
    slots: LevelMaps,
    result: np.ndarray,
) -> None:
    for row in range(len(values)):
        own, found = values[row], result[row]
        for at in range(len(numbers)):
            value = own[numbers[at]]
            inside = min(max(value, limits[0, at]), limits[1, at])
            found[at] = (inside - fills[at]) / scales[at] if value == value else 0.0
        # An even split of 0 and 2 has a standard deviation of 1.
        for at in range(len(nullable)):
            found[len(numbers) + at] = 2.0 * np.isnan(own[nullable[at]])
        for at in range(len(slots.columns)):
            slot = mapped_level(slots, own, at)
            if slot >= 0:
                found[slot] = 2.0


def content_order(values: np.ndarray) -> np.ndarray:
    """The columns sorted by what they hold, so that a table gives one model in any column order."""
    return np.lexsort(values[:: len(values) // 1000 + 1][::-1])


def level_positions(codes: np.ndarray) -> np.ndarray:
    """Positions in an array that has the levels, then null, then unseen (whose code is -1)."""
    return np.where(np.isnan(codes), -2, codes).astype(np.int64)


def common_levels(codes: np.ndarray, n_levels: int, room: int, min_rows: int) -> np.ndarray:
    """By `level_positions`, each level's rank by frequency, or -1 if it is too rare."""
    counts = np.bincount(level_positions(codes) % (n_levels + 2), minlength=n_levels + 2)
    common = np.argsort(-counts[:-1], kind="stable")[:room]
    common = common[counts[common] >= min_rows]
    ranks = np.full(n_levels + 2, -1, dtype=np.int32)
    ranks[common] = np.arange(len(common))
    return ranks


def without_sentinels(column: np.ndarray) -> np.ndarray:
    """The known values in order, less any few that stand far apart from all the others."""
    known = np.sort(column[~np.isnan(column)])
    distinct = np.unique(known)
    low, high = 0, len(distinct) - 1
    for _ in range(2):  # One at each end can hide the other's.
        for count in range(_MAX_SENTINELS, 0, -1):
            inner = low + _MAX_SENTINELS * (len(distinct) > 20)
            top = high - count
            if top - inner >= 2 and _is_apart(distinct[inner], distinct[top], distinct[top + 1]):
                high = top
                break
        distinct, low, high = -distinct[::-1], len(distinct) - 1 - high, len(distinct) - 1 - low
    return known[(known >= distinct[low]) & (known <= distinct[high])] if len(known) else known


def _is_apart(lowest: float, highest: float, value: float) -> bool:
    return value - highest > _SENTINEL_GAP * (highest - lowest)


def _summarise(column: np.ndarray) -> tuple[float, float, float, float]:
    """The median, the two limits and the scale. A long tail gets a milder one."""
    known = without_sentinels(column)
    if not len(known):
        return 0.0, 0.0, 0.0, 1.0
    span = known[-1] - known[0]
    scale = max(known.std(), span / 8)
    return float(np.median(known)), known[0] - span / 2, known[-1] + span / 2, scale or 1.0
