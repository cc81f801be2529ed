"""Read any rows of a Parquet file in bounded memory."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

import pyarrow as pa
import pyarrow.parquet as pq

from ..columns.cells import flat, flat_type, quote
from ..errors import InputError
from .batches import Batch
from .files import SourceFile

_BATCH_ROWS = 32_768
_BATCH_BYTES = 16 << 20


class ParquetTable:
    """One open Parquet file."""

    def __init__(self, file: SourceFile, source: pa.NativeFile) -> None:
        self._file = file
        # Without a buffer, Arrow would load each column of a row group whole.
        self._parquet = pq.ParquetFile(
            source, buffer_size=1 << 18, pre_buffer=False, page_checksum_verification=True
        )
        self.schema = self._parquet.schema_arrow
        self.names: list[str] = self.schema.names
        metadata = self._parquet.metadata
        self.group_rows = [metadata.row_group(at).num_rows for at in range(metadata.num_row_groups)]

    @property
    def index(self) -> set[str]:
        """The columns that hold a stored pandas index, or its periods, which pass for integers."""
        names = {name for name in self._pandas.get("index_columns", []) if isinstance(name, str)}
        columns = self._pandas.get("columns", [])
        return names | {
            c.get("field_name") for c in columns if "period" in str(c.get("numpy_type"))
        }

    @property
    def categorical(self) -> set[str]:
        """The columns saved as categories. Arrow itself restores only those of strings."""
        columns = self._pandas.get("columns", [])
        names = {c.get("field_name") for c in columns if c.get("pandas_type") == "categorical"}
        return names | {field.name for field in self.schema if pa.types.is_dictionary(field.type)}

    @cached_property
    def row_bytes(self) -> float:
        """About how much memory a row takes."""
        if not any(self.group_rows):
            return 1
        group = self._parquet.metadata.row_group(self.group_rows.index(max(self.group_rows)))
        values = sum(group.column(at).num_values for at in range(group.num_columns))
        return max(group.total_byte_size, 8 * values, 1) / group.num_rows

    def batches(
        self, positions: Sequence[int], start: int = 0, stop: int | None = None
    ) -> Iterator[Batch]:
        """The chosen columns of the rows from `start` to `stop`."""
        names = [self.names[at] for at in positions]
        stop = sum(self.group_rows) if stop is None else stop
        size = stop if stop <= 256 else max(min(int(_BATCH_BYTES / self.row_bytes), _BATCH_ROWS), 1)
        end = 0
        for group, n_rows in enumerate(self.group_rows):
            first, end = end, end + n_rows
            if end <= start or first >= stop or not n_rows:
                continue
            for read in self._parquet.iter_batches(size, [group], names, use_threads=False):
                skip = max(start - first, 0)
                if skip < read.num_rows:
                    rows = read.slice(skip, stop - first - skip)
                    yield Batch(self._table(rows, names), first + skip, {})
                first += read.num_rows
                if first >= stop:
                    return
            if first != end:
                raise pa.ArrowInvalid(f"row group {group} has fewer rows than it claims")

    def _table(self, rows: pa.RecordBatch, names: list[str]) -> pa.Table:
        if rows.schema.names != names:
            if repeated := [name for name in names if self.names.count(name) > 1]:
                raise InputError(
                    f"{self._file.path} has several columns called {quote(repeated[0])}. "
                    "Rename or remove all but one."
                )
            rows = rows.select(names)
        if not self._is_plain:
            kinds = [field.with_type(flat_type(field.type)) for field in rows.schema]
            return pa.Table.from_arrays(list(map(flat, rows.columns)), schema=pa.schema(kinds))
        return pa.Table.from_batches([rows.replace_schema_metadata()])

    @cached_property
    def _is_plain(self) -> bool:
        return all(flat_type(kind) == kind for kind in set(self.schema.types))

    @cached_property
    def _pandas(self) -> dict:
        with suppress(ValueError):
            return self.schema.pandas_metadata or {}
        return {}
