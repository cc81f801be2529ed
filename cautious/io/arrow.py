"""Read Arrow IPC (Feather) and ORC files from start to end."""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from .batches import Batch
from .files import SourceFile
from .stored import BATCH_ROWS, StoredTable

FILE_SIGNATURE, STREAM_SIGNATURE = b"ARROW1\0\0", b"\xff\xff\xff\xff"


class ArrowTable(StoredTable):
    def __init__(self, file: SourceFile, source: pa.NativeFile, is_stream: bool) -> None:
        self.file, self._source = file, source
        self._open = pa.ipc.open_stream if is_stream else pa.ipc.open_file
        self.schema = self._reader().schema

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
            return map(reader.get_batch, range(reader.num_record_batches))
        return iter(reader)


class OrcTable(StoredTable):
    def __init__(self, file: SourceFile, source: pa.NativeFile) -> None:
        from pyarrow.orc import ORCFile

        self.file, self._orc = file, ORCFile(source)
        self.schema = self._orc.schema

    def batches(self, positions: Sequence[int]) -> Iterator[Batch]:
        first_row = 0
        for rows in self._orc.iter_batches(BATCH_ROWS, columns=list(positions)):
            yield Batch(self._flat_table(rows), first_row, {})
            first_row += len(rows)

    def count_rows(self) -> int:
        return self._orc.nrows
