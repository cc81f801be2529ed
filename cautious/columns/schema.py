"""Which columns of a table are features, and where each one sits in the matrix."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pyarrow as pa

from .rows import Rows

Kind = Literal["number", "boolean", "category", "vector", "text", "date"]

UNSEEN = -1  # the code of a category that training did not meet


@dataclass(frozen=True)
class Column:
    """One feature. A vector fills `width` matrix columns, and every other kind fills one.

    `unit` is what stood beside the numbers in the training text, such as `%` or `kg`.
    """

    name: str
    kind: Kind = "number"
    categories: tuple[str, ...] = ()
    width: int = 1
    unit: str = ""


@dataclass(frozen=True)
class Schema:
    """The features in matrix order. `named` is false if they came from a plain array."""

    columns: tuple[Column, ...]
    named: bool = True

    @classmethod
    def of_array(cls, width: int) -> Self:
        return cls(tuple(Column(f"column_{index}") for index in range(width)), named=False)

    @property
    def width(self) -> int:
        return sum(column.width for column in self.columns)

    @property
    def names(self) -> list[str]:
        """One name for each matrix column."""
        return [
            f"{column.name}[{index}]" if column.kind == "vector" else column.name
            for column in self.columns
            for index in range(column.width)
        ]

    @property
    def slices(self) -> list[slice]:
        """The matrix columns of each of `columns`."""
        ends = np.cumsum([column.width for column in self.columns]).tolist()
        return [slice(end - c.width, end) for c, end in zip(self.columns, ends, strict=True)]

    @property
    def text_columns(self) -> list[Column]:
        """In the order of `Rows.texts`."""
        return [column for column in self.columns if column.kind == "text"]

    def no_rows(self) -> Rows:
        texts = tuple(pa.array([], pa.large_string()) for _ in self.text_columns)
        return Rows(np.empty((0, self.width)), texts)

    @property
    def category_counts(self) -> np.ndarray:
        """For each matrix column, its number of categories, or 0 if it is no category."""
        counts = np.array([len(column.categories) for column in self.columns], dtype=np.int64)
        return np.repeat(counts, [column.width for column in self.columns])
