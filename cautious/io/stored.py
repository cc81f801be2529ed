"""What the readers of all formats have in common."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import pyarrow as pa

from ..errors import InputError, quote
from .arrays import flat, flat_type
from .files import SourceFile
from .ranks import with_ranks

BATCH_ROWS = 32_768

Run = tuple[pa.Table, dict[int, str]]  # consecutive rows, and the cause for each that is no data


class StoredTable:
    """One open file. A format sets `schema`, and gives `batches` of the flat form of its types."""

    file: SourceFile
    schema: pa.Schema
    # The sizes of the row groups, only where `batches` also takes a range of rows
    group_rows: list[int] | None = None
    # These two are complete once the batches are read.
    warnings: Sequence[str] = ()
    incomplete: Collection[str] = ()  # signs that the file is not whole, as words after its name

    def batches(self, positions: Sequence[int]) -> Iterator[Run]:
        """The chosen columns of every row. It can run once."""
        raise NotImplementedError

    @cached_property
    def names(self) -> list[str]:
        return self.schema.names

    @property
    def index(self) -> set[str]:
        """The columns that hold a stored pandas index, or its periods, which pass for integers."""
        names = {name for name in self._pandas.get("index_columns", []) if isinstance(name, str)}
        columns = self._pandas.get("columns", [])
        return names | {
            c.get("field_name") for c in columns if "period" in str(c.get("numpy_type"))
        }

    @property
    def range_index(self) -> tuple[str | None, range] | None:
        """The name and the values of a `RangeIndex`, which pandas keeps in the metadata alone."""
        for index in self._pandas.get("index_columns", []):
            if isinstance(index, dict) and index.get("kind") == "range":
                values = range(index["start"], index["stop"], index["step"])
                # Tools that split or filter a table pass its metadata on unchanged.
                if len(values) == self.count_rows():
                    return index["name"], values
        return None

    def count_rows(self) -> int | None:
        """The number of rows, where the file states it."""
        return None if self.group_rows is None else sum(self.group_rows)

    @property
    def categorical(self) -> set[str]:
        """The columns saved as categories. Parquet itself restores only those of strings."""
        columns = self._pandas.get("columns", [])
        names = {c.get("field_name") for c in columns if c.get("pandas_type") == "categorical"}
        return names | {field.name for field in self.schema if pa.types.is_dictionary(field.type)}

    def _names_at(self, positions: Sequence[int]) -> list[str]:
        """For readers that choose columns by name."""
        names = [self.names[at] for at in positions]
        if len(set(self.names)) < len(self.names):
            for name in names:
                if self.names.count(name) > 1:
                    raise InputError(
                        f"{self.file.path} has several columns called {quote(name)}. "
                        "Rename or remove all but one."
                    )
        return names

    def _flat_table(self, rows: pa.RecordBatch) -> pa.Table:
        if self._is_flat:
            return pa.Table.from_batches([rows.replace_schema_metadata()])
        fields = [
            with_ranks(field.with_type(flat_type(field.type)), column)
            for field, column in zip(rows.schema, rows.columns, strict=True)
        ]
        return pa.Table.from_arrays(list(map(flat, rows.columns)), schema=pa.schema(fields))

    @cached_property
    def _is_flat(self) -> bool:
        return all(flat_type(kind) == kind for kind in set(self.schema.types))

    @cached_property
    def _pandas(self) -> Any:
        """The JSON in which pandas describes the DataFrame that it saved."""
        with suppress(ValueError):
            return self.schema.pandas_metadata or {}
        return {}
