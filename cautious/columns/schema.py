"""Which columns of a table are features, and where each one sits in the matrix."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pyarrow as pa

from . import cells
from .dates import DateOrder
from .rows import Rows

Kind = Literal["number", "boolean", "category", "vector", "text", "date"]

UNSEEN = -1  # the code of a category that training did not meet
TOO_LARGE = 1e100  # squares of such values, summed over a table, would overflow


@dataclass(frozen=True)
class Column:
    """One feature. A vector fills `width` matrix columns, a date one for each of its calendar
    `parts`, and every other kind one. That of a text holds its length.

    Models store these fields under these names. A field that is added must have as its default
    the way in which earlier models read the column.
    """

    name: str
    kind: Kind = "number"
    categories: tuple[str, ...] = ()
    width: int = 1
    unit: str = ""  # what stood beside the numbers in the training text, such as `%` or `kg`
    parts: tuple[str, ...] = ()
    date_order: DateOrder = ""
    has_words: bool = False  # a category of phrases, which are also read as text
    optional: bool = False  # a night may lack it, and it then counts as null

    # Where a feature that is no column of the input comes from
    source: str = ""  # the input's column
    path: tuple[str, ...] = ()  # the keys that lead to a field of its objects
    aspect: Literal["", "unit", "prefix", "rank"] = ""  # the side of each cell that is read
    ranks: tuple[str, ...] = ()  # the levels of an ordered category, lowest first
    between: tuple[str, ...] = ()  # the two features of dates whose distance in days it is

    # Dates
    zone: str = "UTC"  # on whose clock a time with a zone is read; if empty, on its own
    sentinels: tuple[str, ...] = ()  # words and days that stand for no date
    midnight_share: float = 1.0  # of the training cells

    # Numbers, as in `Notation`
    scale: str = ""
    any_mark: bool = False
    decimal: str = ""
    # The least and the greatest training value, of dates too
    limits: tuple[float, ...] = field(default=(), compare=False)

    markup: Literal["", "html", "list"] = ""  # what is taken out of a text

    @property
    def input(self) -> str:
        """The name of the input's column."""
        return self.source or self.name

    @cached_property
    def levels(self) -> pa.Array:
        return pa.array(self.categories, pa.string())

    @cached_property
    def looser_levels(self) -> list[tuple[cells.Spelling, pa.Array]]:
        return list(cells.respelt(self.levels, cells.looser_spellings(self.levels)))


@dataclass(frozen=True)
class Schema:
    """The features in matrix order, stored as a `Column` is. Those of an array are not `named`."""

    columns: tuple[Column, ...]
    named: bool = True
    # All columns of the DataFrame that it was learnt from, to name those of a later array
    frame_names: tuple[str, ...] = field(default=(), compare=False)
    sparse_width: int = 0  # of the matrix that it was learnt from, if too wide to be made dense

    @classmethod
    def of_array(cls, width: int) -> Self:
        return cls(tuple(Column(f"column_{index}") for index in range(width)), named=False)

    @cached_property
    def width(self) -> int:
        return sum(column.width for column in self.columns)

    @property
    def inputs(self) -> list[str]:
        """The input's columns that the features are read from."""
        return list(dict.fromkeys(column.input for column in self.columns))

    def by_input(self, effects: np.ndarray, inputs: list[str]) -> np.ndarray:
        """Effects (n, columns) summed for each of the input's columns. Two dates share that of the
        days between them."""
        places = {name: at for at, name in enumerate(inputs)}
        sources = {column.name: column.input for column in self.columns}
        sums = np.zeros((len(effects), len(inputs)))
        for effect, column in zip(effects.T, self.columns, strict=True):
            for name in (names := column.between or (column.name,)):
                sums[:, places[sources[name]]] += effect / len(names)
        return sums

    @property
    def names(self) -> list[str]:
        """One name for each matrix column."""
        names = []
        for column in self.columns:
            entries = range(column.width) if column.kind == "vector" else column.parts
            names += [f"{column.name}[{entry}]" for entry in entries] or [column.name]
        return names

    @cached_property
    def slices(self) -> list[slice]:
        """The matrix columns of each of `columns`."""
        ends = np.cumsum([column.width for column in self.columns]).tolist()
        return [slice(end - c.width, end) for c, end in zip(self.columns, ends, strict=True)]

    @property
    def owners(self) -> np.ndarray:
        """For each matrix column, its position in `columns`."""
        return np.repeat(np.arange(len(self.columns)), [column.width for column in self.columns])

    @property
    def kinds(self) -> np.ndarray:
        """For each matrix column, its kind."""
        return np.array([column.kind for column in self.columns])[self.owners]

    @property
    def text_columns(self) -> list[Column]:
        """Texts, and categories that have words, in the order of `Rows.texts`."""
        return [column for column in self.columns if column.kind == "text" or column.has_words]

    def no_rows(self) -> Rows:
        texts = tuple(pa.array([], pa.large_string()) for _ in self.text_columns)
        return Rows(np.empty((0, self.width)), texts)

    @property
    def category_counts(self) -> np.ndarray:
        """For each matrix column, its number of categories, or 0 if it is no category."""
        counts = np.array([len(column.categories) for column in self.columns], dtype=np.int64)
        return np.repeat(counts, [column.width for column in self.columns])
