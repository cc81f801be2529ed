"""Labelled rows, as training takes them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from .rows import Rows
from .schema import UNSEEN, Schema

# One process holds at most this many rows of a table, fewer if they are wide.
MAX_HELD_ROWS, MIN_HELD_ROWS, HELD_CELLS = 200_000, 30_000, 8_000_000
# However rare a class is, this many of its rows are held.
RARE_CLASS_ROWS = 20


def held_rows(width: int) -> int:
    return int(np.clip(HELD_CELLS // max(width, 1), MIN_HELD_ROWS, MAX_HELD_ROWS))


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
