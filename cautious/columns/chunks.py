"""What goes into the reader of a column, and what comes out."""

from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from ..io.arrays import flat_type
from ..io.ranks import ranks_of
from ..io.untyped import DECIMAL_KEY


class Chunk(NamedTuple):
    """Some rows of a column. `decimal` is a CSV file's mark; `categorical` is a stored type, and
    `ranks` are its levels if it has an order."""

    array: pa.Array | pa.ChunkedArray
    decimal: str | None = None
    categorical: bool = False
    ranks: tuple[str, ...] = ()

    @classmethod
    def of(cls, table: pa.Table, column: int | str, categorical: bool = False) -> Self:
        field = table.field(column)
        return cls(table.column(column), decimal_mark(field), categorical, ranks_of(field))


class Moments(NamedTuple):
    """`seconds` count from 1970 on the clock that a cell shows, and are NaN where it is missing or
    `bad`. `offsets` are that clock's lead on UTC, NaN if unknown. `in_utc` are the cells that
    name UTC, and so say nothing of the local time."""

    seconds: np.ndarray
    offsets: np.ndarray
    in_utc: np.ndarray
    bad: np.ndarray

    @property
    def instants(self) -> np.ndarray:
        return self.seconds - np.nan_to_num(self.offsets)


class Parsed(NamedTuple):
    """`values` is (n,) or (n, width), with NaN where a cell is missing or `bad`. An `ambiguous`
    cell can be read in two ways, and is also `bad`. `text` is for the text sources."""

    values: np.ndarray
    bad: np.ndarray
    ambiguous: np.ndarray
    text: pa.Array | None = None
    moments: Moments | None = None

    @classmethod
    def of(cls, values: np.ndarray, bad: np.ndarray | None = None) -> Self:
        none = np.zeros(len(values), dtype=bool)
        return cls(values, none if bad is None else bad, none)


def decimal_mark(field: pa.Field) -> str | None:
    """The decimal mark of a CSV column, or None if the column has a type of its own."""
    mark = (field.metadata or {}).get(DECIMAL_KEY)
    return None if mark is None or flat_type(field.type) != pa.string() else mark.decode()
