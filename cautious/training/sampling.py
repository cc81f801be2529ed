"""Which rows of a large table are held in memory. The others are its remainder."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..columns import cells
from ..columns.rows import split_mix
from .training_set import TrainingSet

# One process holds at most this many rows of a table, fewer if they are wide.
MAX_HELD_ROWS, MIN_HELD_ROWS, HELD_CELLS = 200_000, 30_000, 8_000_000
# However rare a class is, this many of its rows are held.
RARE_CLASS_ROWS = 20
# Folds need several groups or times.
MIN_HELD_KEYS = 30
# A table may be this much larger than its sample, and still be held whole.
SLACK = 1.1
# A column with more different values is no label, and will be refused.
_MAX_LABELS = 5_000


def held_rows(width: int) -> int:
    return int(np.clip(HELD_CELLS // max(width, 1), MIN_HELD_ROWS, MAX_HELD_ROWS))


def draws_of(row_ids: np.ndarray) -> np.ndarray:
    """A number from 0 to 1 for each row, which looks random but depends on its position alone."""
    return split_mix(row_ids.astype(np.uint64)) / 2.0**64


class SampleBounds(NamedTuple):
    """A row is held if its key and its draw are within these. Its key is its draw, its group's, or
    its time negated, so the draw matters only where a few keys have very many rows."""

    by_time: bool
    key: float = np.inf
    draw: float = np.inf

    def holds(self, row_ids: np.ndarray, keys: np.ndarray) -> np.ndarray:
        return (keys <= self.key) & (draws_of(row_ids) <= self.draw)

    def leaves(self, row_ids: np.ndarray, keys: np.ndarray) -> np.ndarray:
        """The remainder. Further rows of a held group are no part of it, as the group is tested."""
        return ~self.holds(row_ids, keys) if self.by_time else keys > self.key

    def tightened(self, row_ids: np.ndarray, keys: np.ndarray, size: int) -> "SampleBounds":
        """The bounds that leave about `size` of these rows."""
        distinct = np.unique(keys)
        key = min(self.key, max(np.partition(keys, size)[size], distinct[:MIN_HELD_KEYS][-1]))
        within = draws_of(row_ids[keys <= key])
        draw = np.partition(within, size)[size] if len(within) > SLACK * size else np.inf
        return SampleBounds(self.by_time, float(key), float(min(self.draw, draw)))


class Sampler:
    """Of a stream of rows, holds about `size` with the least keys, and the first of each class."""

    def __init__(self, size: int | None, by_time: bool) -> None:
        self.size, self.bounds = size, SampleBounds(by_time)
        self.n_offered = self.n_remaining = 0
        self.row_ids, self._keys = np.empty(0, np.int64), np.empty(0)
        self._is_first = np.empty(0, bool)
        self._label_counts: Counter[str] = Counter()

    @property
    def n_unused(self) -> int:
        """The rows that are neither held nor in the remainder."""
        return self.n_offered - self.n_remaining - len(self.row_ids)

    def offer(
        self, labels: pa.Array | pa.ChunkedArray, row_ids: np.ndarray, keys: np.ndarray
    ) -> np.ndarray:
        """A mask of the rows of a batch that are held, until `thin` says otherwise."""
        self.n_offered += len(row_ids)
        is_first = self._first_of_their_labels(labels)
        kept = self._keep(row_ids, keys, is_first)
        self.row_ids = np.append(self.row_ids, row_ids[kept])
        self._keys = np.append(self._keys, keys[kept])
        self._is_first = np.append(self._is_first, is_first[kept])
        return kept

    def thin(self, slack: float = SLACK) -> bool:
        """Go back to `size` rows if there are this many times as many, and say whether it did."""
        if self.size is None or len(self.row_ids) <= slack * self.size:
            return False
        self.bounds = self.bounds.tightened(self.row_ids, self._keys, self.size)
        held = self.row_ids, self._keys, self._is_first
        kept = self._keep(*held)
        self.row_ids, self._keys, self._is_first = (part[kept] for part in held)
        return True

    def _keep(self, row_ids: np.ndarray, keys: np.ndarray, is_first: np.ndarray) -> np.ndarray:
        kept = self.bounds.holds(row_ids, keys) | is_first
        self.n_remaining += int((~kept & self.bounds.leaves(row_ids, keys)).sum())
        return kept

    def _first_of_their_labels(self, labels: pa.Array | pa.ChunkedArray) -> np.ndarray:
        is_first = np.zeros(len(labels), dtype=bool)
        values, index = cells.distinct(labels)
        if self.size is None or max(len(values), len(self._label_counts)) > _MAX_LABELS:
            return is_first
        for place, label in enumerate(cells.as_text(values).to_pylist()):
            if (missing := RARE_CLASS_ROWS - self._label_counts[label]) > 0:
                rows = np.flatnonzero(index == place)[:missing]
                is_first[rows] = True
                self._label_counts[label] += len(rows)
        return is_first


def held_part(table: TrainingSet) -> TrainingSet:
    """The sample of a table that is in memory whole, with its remainder if it is large."""
    sampler = Sampler(held_rows(table.schema.width), by_time=table.times is not None)
    row_ids = np.arange(len(table.codes))
    keys = draws_of(table.groups) if table.times is None else -table.times
    sampler.offer(pa.array(table.codes), row_ids, keys)
    if not sampler.thin():
        return table
    left = np.setdiff1d(row_ids[sampler.bounds.leaves(row_ids, keys)], sampler.row_ids)
    return replace(table.take(sampler.row_ids), remainder=_RemainderInMemory(table, left))


@dataclass(frozen=True)
class _RemainderInMemory:
    table: TrainingSet
    positions: np.ndarray

    @property
    def n_rows(self) -> int:
        return len(self.positions)

    def is_readable(self) -> bool:
        return True

    def read(self, shard: int, n_shards: int) -> Iterator[TrainingSet]:
        own = self.positions[shard::n_shards]
        for batch in np.array_split(own, len(own) // 50_000 + 1):
            yield self.table.take(batch)
