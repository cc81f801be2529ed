"""Read any rows of a Parquet file in bounded memory."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate, groupby

import pyarrow as pa
import pyarrow.parquet as pq

from ..errors import InputError, quote_all
from .arrays import is_list
from .files import SourceFile
from .parquet_types import open_metadata
from .stored import BATCH_ROWS, Run, StoredTable

_BATCH_BYTES = 16 << 20
_PREFETCH_BYTES = 64 << 20
_MIN_BUFFER_BYTES = 1 << 18


class ParquetTable(StoredTable):
    """One open Parquet file."""

    group_rows: list[int]

    def __init__(self, file: SourceFile, source: pa.NativeFile) -> None:
        self.file, self._source = file, source
        self._is_remote = file.location.is_remote and not isinstance(source, pa.BufferReader)
        self._metadata, self._decoders = open_metadata(source)
        self.footer_bytes: int = self._metadata.serialized_size
        self._local = self._open(buffer_size=_MIN_BUFFER_BYTES, pre_buffer=False)
        self.schema = self._local.schema_arrow
        for name, (kind, _) in self._decoders.items():
            self.schema = self.schema.set(self.schema.get_field_index(name), pa.field(name, kind))
        groups = map(self._metadata.row_group, range(self._metadata.num_row_groups))
        self.group_rows = [group.num_rows for group in groups]

    @cached_property
    def row_bytes(self) -> float:
        """About how much memory a row takes."""
        if not any(self.group_rows):
            return 1
        group = self._metadata.row_group(self.group_rows.index(max(self.group_rows)))
        values = sum(group.column(at).num_values for at in range(group.num_columns))
        return max(group.total_byte_size, 8 * values, 1) / group.num_rows

    def stored_bytes(self, positions: Sequence[int]) -> int:
        """What these columns take in the file."""
        return sum(self._group_bytes(self._leaves(positions), range(len(self.group_rows))))

    def batches(
        self, positions: Sequence[int], start: int = 0, stop: int | None = None
    ) -> Iterator[Run]:
        """The chosen columns of the rows from `start` to `stop`."""
        names = self._names_at(positions)
        firsts = [0, *accumulate(self.group_rows)]
        stop = firsts[-1] if stop is None else stop
        size = stop if stop <= 256 else max(min(int(_BATCH_BYTES / self.row_bytes), BATCH_ROWS), 1)
        groups = [
            group
            for group, n_rows in enumerate(self.group_rows)
            if n_rows and firsts[group] < stop and firsts[group + 1] > start
        ]
        for reader, run in self._readers(positions, groups):
            first = firsts[run[0]]
            for read in self._read(reader, size, run, names):
                skip = max(start - first, 0)
                if skip < read.num_rows:
                    rows = read.slice(skip, stop - first - skip)
                    yield self._table(rows, names), {}
                first += read.num_rows
                if first >= stop:
                    return
            if first != firsts[run[-1] + 1]:
                raise pa.ArrowInvalid("a row group has fewer rows than it claims")

    def _open(self, buffer_size: int, pre_buffer: bool) -> pq.ParquetFile:
        return pq.ParquetFile(
            self._source,
            metadata=self._metadata,
            buffer_size=buffer_size,
            pre_buffer=pre_buffer,
            page_checksum_verification=True,
            coerce_int96_timestamp_unit="us",  # nanoseconds end in 2262, and Spark's dates do not
        )

    def _readers(
        self, positions: Sequence[int], groups: list[int]
    ) -> Iterator[tuple[pq.ParquetFile, list[int]]]:
        """Runs of row groups. From a cloud a run comes in a few requests, unless it is large."""
        if not self._is_remote:
            yield from ((self._local, [group]) for group in groups)
            return
        leaves = self._leaves(positions)
        sizes = dict(zip(groups, self._group_bytes(leaves, groups), strict=True))
        ends = dict(zip(groups, accumulate(sizes.values()), strict=True))
        for _, members in groupby(groups, key=lambda group: ends[group] // _PREFETCH_BYTES):
            run = list(members)
            if sum(sizes[group] for group in run) <= 2 * _PREFETCH_BYTES:
                yield self._open(buffer_size=0, pre_buffer=True), run
            else:
                each = max(2 * _PREFETCH_BYTES // len(leaves), _MIN_BUFFER_BYTES)
                yield self._open(buffer_size=each, pre_buffer=False), run

    def _leaves(self, positions: Sequence[int]) -> list[int]:
        """Parquet's own columns, of which a nested one has several."""
        names = {self.names[at] for at in positions}
        return [at for at, path in enumerate(self._local.reader.column_paths) if path[0] in names]

    def _group_bytes(self, leaves: list[int], groups: Sequence[int]) -> Iterator[int]:
        for group in map(self._metadata.row_group, groups):
            yield sum(group.column(leaf).total_compressed_size for leaf in leaves)

    def _read(
        self, reader: pq.ParquetFile, size: int, groups: list[int], names: list[str]
    ) -> Iterator[pa.RecordBatch]:
        try:
            yield from reader.iter_batches(size, groups, names, use_threads=False)
        except pa.ArrowInvalid as error:
            lists = [name for name in names if is_list(self.schema.field(name).type)]
            if "list offsets" in str(error) and "DuckDB" in self._metadata.created_by and lists:
                raise InputError(
                    f"{self.file.path}: one of the lists {quote_all(lists)} has a null row in a "
                    "fixed-size array such as FLOAT[3], which DuckDB writes in a way that Arrow "
                    "cannot read. Cast it to a list, such as FLOAT[], when you write the file."
                ) from None
            raise

    def _table(self, rows: pa.RecordBatch, names: list[str]) -> pa.Table:
        table = self._flat_table(rows if rows.schema.names == names else rows.select(names))
        for name in self._decoders.keys() & names:
            decoded = self._decoders[name].decode(table[name].combine_chunks())
            table = table.set_column(names.index(name), name, decoded)
        return table
