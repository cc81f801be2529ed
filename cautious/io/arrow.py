"""Read Arrow IPC (Feather) and ORC files from start to end."""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from .batches import Batch
from .files import SourceFile
from .stored import BATCH_ROWS, StoredTable

FILE_SIGNATURE, STREAM_SIGNATURE = b"ARROW1\0\0", b"\xff\xff\xff\xff"
_END_OF_STREAM = STREAM_SIGNATURE + bytes(4)


class ArrowTable(StoredTable):
    def __init__(self, file: SourceFile, source: pa.NativeFile, is_stream: bool) -> None:
        self.file, self._source = file, source
        self._open = pa.ipc.open_stream if is_stream else pa.ipc.open_file
        self.schema = self._reader().schema
        self._is_cut = is_stream and source.read_at(8, file.size - 8) != _END_OF_STREAM
        self._has_more = False

    @property
    def incomplete(self) -> list[str]:
        if self._is_cut:
            return ["lacks the mark that ends an Arrow stream"]
        return ["goes on after the end of its first Arrow stream"] * self._has_more

    def batches(self, positions: Sequence[int]) -> Iterator[Batch]:
        first_row = 0
        for rows in self._read(positions):
            rows.validate(full=True)  # nothing else checks these bytes before they are used
            for start in range(0, len(rows), BATCH_ROWS):
                yield Batch(self._flat_table(rows.slice(start, BATCH_ROWS)), first_row + start, {})
            first_row += len(rows)

    def count_rows(self) -> int:
        return sum(map(len, self._read([0])))

    def _reader(self, positions: Sequence[int] = ()) -> pa.RecordBatchReader:
        self._source.seek(0)
        options = pa.ipc.IpcReadOptions(use_threads=False, included_fields=list(positions))
        return self._open(self._source, options=options)

    def _read(self, positions: Sequence[int]) -> Iterator[pa.RecordBatch]:
        reader = self._reader(positions)
        if isinstance(reader, pa.RecordBatchFileReader):
            yield from map(reader.get_batch, range(reader.num_record_batches))
        else:
            yield from reader
            self._has_more = self._source.tell() < self.file.size


class OrcTable(StoredTable):
    def __init__(self, file: SourceFile, source: pa.NativeFile) -> None:
        from pyarrow.orc import ORCFile

        self.file, self._source, self._orc = file, source, ORCFile(source)
        self.schema = pa.schema(
            field.with_type(pa.timestamp("us", field.type.tz))  # nanoseconds end in 2262
            if pa.types.is_timestamp(field.type)
            else field
            for field in self._orc.schema
        )

    def batches(self, positions: Sequence[int]) -> Iterator[Batch]:
        schema, first_row = pa.schema(self.schema.field(at) for at in positions), 0
        try:
            for rows in self._orc.iter_batches(BATCH_ROWS, columns=list(positions)):
                yield Batch(self._flat_table(rows.cast(schema, safe=False)), first_row, {})
                first_row += len(rows)
        except pa.ArrowInvalid as error:
            if "nanosecond" not in str(error):
                raise
            # Arrow cannot read a time such as 9999-12-31 00:00. This reader is slower, and can.
            from pyorc import Reader, StructRepr

            reader = Reader(self._source, column_names=schema.names, struct_repr=StructRepr.DICT)
            reader.seek(first_row)
            while records := reader.read(BATCH_ROWS):
                rows = pa.RecordBatch.from_pylist(records, schema)
                yield Batch(self._flat_table(rows), first_row, {})
                first_row += len(rows)

    def count_rows(self) -> int:
        return self._orc.nrows
