"""Labelled rows, as training takes them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from ..columns.rows import Rows, split_mix
from ..columns.schema import UNSEEN, Schema
from ..metrics import UNKNOWN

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


class Remainder(Protocol):
    """The labelled rows of a large table that are not held."""

    @property
    def n_rows(self) -> int: ...

    def is_readable(self) -> bool:
        """Whether this process can reach them."""

    def read(self, shard: int, n_shards: int) -> Iterator[tuple[Rows, np.ndarray]]:
        """Every `n_shards`-th row or so, with its class code, a batch at a time."""


@dataclass(frozen=True)
class Examples:
    schema: Schema
    rows: Rows
    classes: np.ndarray
    codes: np.ndarray  # each row's position in `classes`
    groups: np.ndarray | None = None
    times: np.ndarray | None = None  # in any unit; only their order counts
    remainder: Remainder | None = None

    def take(self, chosen: np.ndarray, remainder: Remainder | None = None) -> "Examples":
        groups, times = (
            None if part is None else part[chosen] for part in (self.groups, self.times)
        )
        rows, codes = self.rows[chosen], self.codes[chosen]
        return Examples(self.schema, rows, self.classes, codes, groups, times, remainder)

    def split(self, train: np.ndarray, test: np.ndarray) -> tuple["Examples", Rows, np.ndarray]:
        """Training rows with just their own classes, and test rows with their codes among those."""
        present, codes = np.unique(self.codes[train], return_inverse=True)
        training = replace(self.take(train), classes=self.classes[present], codes=codes)
        recoded = np.full(len(self.classes), UNKNOWN)
        recoded[present] = np.arange(len(present))
        return training, self.as_queries(test, training), recoded[self.codes[test]]

    def as_queries(self, chosen: np.ndarray, training: "Examples") -> Rows:
        """Some rows as a model of `training` would meet them at night. The table was encoded as a
        whole, but a category that those training rows lack is new to it."""
        queries = self.rows[np.asarray(chosen)]
        for column in np.flatnonzero(self.schema.category_counts):
            cells = queries.values[:, column]
            cells[~np.isin(cells, training.rows.values[:, column]) & ~np.isnan(cells)] = UNSEEN
        return queries


@dataclass(frozen=True)
class RemainderInMemory:
    examples: Examples
    positions: np.ndarray

    @property
    def n_rows(self) -> int:
        return len(self.positions)

    def is_readable(self) -> bool:
        return True

    def read(self, shard: int, n_shards: int) -> Iterator[tuple[Rows, np.ndarray]]:
        own = self.positions[shard::n_shards]
        for batch in np.array_split(own, len(own) // 50_000 + 1):
            yield self.examples.rows[batch], self.examples.codes[batch]
