"""Read Arrow IPC (Feather) and ORC files from start to end."""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from .files import SourceFile
from .stored import BATCH_ROWS, Run, StoredTable

FILE_SIGNATURE, STREAM_SIGNATURE = b"ARROW1\0\0", b"\xff\xff\xff\xff"
_END_OF_STREAM = STREAM_SIGNATURE + bytes(4)


class ArrowTable(StoredTable):
    def __init__(self, file: SourceFile, source: pa.NativeFile, is_stream: bool) -> None:
        self.file, self._source = file, source
        self._open = pa.ipc.open_stream if is_stream else pa.ipc.open_file
        self.schema = self._reader().schema
        if is_stream and source.read_at(8, file.size - 8) != _END_OF_STREAM:
            self.incomplete = ["lacks the mark that ends an Arrow stream"]

    def batches(self, positions: Sequence[int]) -> Iterator[Run]:
        for rows in self._read(positions):
            rows.validate(full=True)  # nothing else checks these bytes before they are used
            for start in range(0, len(rows), BATCH_ROWS):
                yield self._flat_table(rows.slice(start, BATCH_ROWS)), {}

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
            if self._source.tell() < self.file.size and not self.incomplete:
                self.incomplete = ["goes on after the end of its first Arrow stream"]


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

    def batches(self, positions: Sequence[int]) -> Iterator[Run]:
        schema, n_read = pa.schema(self.schema.field(at) for at in positions), 0
        try:
            for rows in self._orc.iter_batches(BATCH_ROWS, columns=list(positions)):
                yield self._flat_table(rows.cast(schema, safe=False)), {}
                n_read += len(rows)
        except pa.ArrowInvalid as error:
            if "nanosecond" not in str(error):
                raise
            # Arrow cannot read a time such as 9999-12-31 00:00. This reader is slower, and can.
            from pyorc import Reader, StructRepr

            reader = Reader(self._source, column_names=schema.names, struct_repr=StructRepr.DICT)
            reader.seek(n_read)
            while records := reader.read(BATCH_ROWS):
                yield self._flat_table(pa.RecordBatch.from_pylist(records, schema)), {}

    def count_rows(self) -> int:
        return self._orc.nrows
