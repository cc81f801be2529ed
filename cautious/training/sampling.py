"""Which rows of a large table are held in memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..columns.rows import split_mix
from .training_set import TrainingSet

# One process holds at most this many rows of a table, fewer if they are wide.
MAX_HELD_ROWS, MIN_HELD_ROWS, HELD_CELLS = 200_000, 30_000, 8_000_000
# However rare a class is, this many of its rows are held.
RARE_CLASS_ROWS = 20
# Folds need several groups or times.
MIN_HELD_KEYS = 30


def held_rows(width: int) -> int:
    return int(np.clip(HELD_CELLS // max(width, 1), MIN_HELD_ROWS, MAX_HELD_ROWS))


def draws_of(row_ids: np.ndarray) -> np.ndarray:
    """A number from 0 to 1 for each row, which looks random but depends on its position alone."""
    return split_mix(row_ids.astype(np.uint64)) / 2.0**64


class Limits(NamedTuple):
    """Which rows of a large table are held. A row's key is its draw, its group's, or its time
    negated.

    Rows of one key stay together, so those past `key` are the remainder. Where a few keys have very
    many rows, they are thinned by their own draws as well.
    """

    key: float = np.inf
    draw: float = np.inf

    def holds(self, keys: np.ndarray, draws: np.ndarray) -> np.ndarray:
        return (keys <= self.key) & (draws <= self.draw)

    def tightened(self, keys: np.ndarray, draws: np.ndarray, size: int) -> "Limits":
        """The limits that leave about `size` of these rows."""
        distinct = np.unique(keys)
        key = min(self.key, max(np.partition(keys, size)[size], distinct[:MIN_HELD_KEYS][-1]))
        within = draws[keys <= key]
        draw = np.partition(within, size)[size] if len(within) > 1.1 * size else np.inf
        return Limits(float(key), float(min(self.draw, draw)))


@dataclass(frozen=True)
class RemainderInMemory:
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
