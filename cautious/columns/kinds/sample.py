"""The training cells of one column, and the counts that every kind's guess rests on.

A guess rests on the values and not on their stored type, so that a table gives the same schema as
Parquet, as CSV and as a DataFrame.
"""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from .. import cells, numbers
from ..chunks import Chunk
from ..schema import Column

MIN_ROWS = 20  # fewer values may all differ by chance
NO_VALUES = "has no values"

# A feature, or the reason why the column is none.
Verdict = Column | str


class CellCounts(NamedTuple):
    """Different cells in sorted order, their numbers of rows, and which of them are no numbers."""

    keys: pa.Array
    counts: np.ndarray
    is_word: np.ndarray

    def only(self, chosen: np.ndarray) -> "CellCounts":
        return CellCounts(self.keys.filter(chosen), self.counts[chosen], self.is_word[chosen])

    def share(self, chosen: np.ndarray) -> float:
        return self.counts[chosen].sum() / max(self.counts.sum(), 1)


class Sample:
    """`chunks` leaves out those of `all_chunks` that are all null, whose type means nothing.

    The cells are the field at `path` of the objects in the input's column `source`, if given.
    """

    def __init__(
        self, name: str, chunks: Sequence[Chunk], source: str = "", path: tuple[str, ...] = ()
    ) -> None:
        self.name, self.all_chunks, self.source, self.path = name, chunks, source, path
        self.orders_rows = False
        self.chunks = [chunk for chunk in chunks if chunk.array.null_count < len(chunk.array)]
        self.types = {cells.flat_type(chunk.array.type) for chunk in self.chunks}
        self.is_categorical = any(chunk.categorical for chunk in self.chunks)
        self.name_words = [w.lower() for w in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]

    @cached_property
    def is_plain_numbers(self) -> bool:
        """Whether all cells are bare numbers, which spares the sorting that `counted` does."""
        return not self.is_categorical and all(numbers.are_plain(*c[:2]) for c in self.chunks)

    @cached_property
    def counted(self) -> CellCounts:
        tables = []
        for chunk in self.chunks:
            values, index = cells.distinct(chunk.array)
            read = numbers.read_numbers(cells.as_text(values), chunk.decimal)
            key = cells.category_key(values, chunk.decimal).fill_null("")
            count = np.bincount(index, minlength=len(values))
            tables.append(
                pa.table({"key": key, "count": count, "word": read.bad & ~read.ambiguous})
            )
        totals = pa.concat_tables(tables).group_by("key", use_threads=False)
        totals = totals.aggregate([("count", "sum"), ("word", "all")]).sort_by("key")
        counts, is_word = totals["count_sum"].to_numpy(), totals["word_all"].to_numpy()
        return CellCounts(cells.flat(totals["key"]), counts, is_word)

    @cached_property
    def filled(self) -> CellCounts:
        """The cells that spell "no value" in no way."""
        return self.counted.only(~cells.is_blank(self.counted.keys))

    @cached_property
    def levels(self) -> CellCounts:
        """The cells that are values if the column is a category."""
        keys = self.counted.keys
        return self.counted.only(~cells.is_blank(keys, cells.BLANKS) & ~cells.is_r_missing(keys))

    def share(self, pattern: str) -> float:
        """The share of the filled cells that match a pattern which no bare number matches."""
        if self.is_plain_numbers:
            return 0.0
        return self.filled.share(cells.matches(self.filled.keys, pattern))

    def is_nearly_empty(self, n_filled: int) -> bool:
        """Whether so few cells cannot tell what later ones will hold."""
        return int(n_filled) < min(
            MIN_ROWS, sum(len(chunk.array) for chunk in self.all_chunks) / 10
        )
