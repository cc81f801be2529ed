"""A table that is too large for memory, kept on the local disk in buckets by key.

Two such tables with the same number of buckets can be joined one bucket at a time.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

KEY = "key"
ROWS_IN_MEMORY = 1 << 18


class Buckets:
    """Takes tables of one schema, with the text column `KEY`, which has no nulls."""

    def __init__(self, tables: Iterable[pa.Table], folder: Path) -> None:
        folder.mkdir()
        self._file = folder / "rows.arrow"
        # The positions of each bucket's batches in the file.
        self._batches = [_write(self._file, ((0, table) for table in _regroup(tables)), 1)[0]]
        self.n_rows = sum(len(table) for table in self.read(0))

    def split(self, count: int) -> None:
        """Deal the rows into `count` buckets. It comes second, once the sizes are known."""
        if count > 1:
            dealt = self._file.with_name("dealt.arrow")
            parts = (part for table in self.read(0) for part in _deal(table, count))
            batches = _write(dealt, parts, count)
            self._file.unlink(missing_ok=True)
            self._file, self._batches = dealt, batches

    def read(self, bucket: int) -> Iterator[pa.Table]:
        """The bucket's rows in their first order, a bounded number at a time."""
        if self._batches[bucket]:
            # Not mapped into memory, where pages once read would count against the process.
            with pa.OSFile(str(self._file)) as source:
                reader = pa.ipc.open_file(source)
                yield from _regroup(pa.table(reader.get_batch(i)) for i in self._batches[bucket])


def _regroup(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """The same rows in tables of about `ROWS_IN_MEMORY`, none of them empty."""
    held: list[pa.Table] = []
    n_held = 0
    for table in tables:
        held.append(table)
        n_held += len(table)
        if n_held >= ROWS_IN_MEMORY:
            yield pa.concat_tables(held).combine_chunks()
            held, n_held = [], 0
    if n_held:
        yield pa.concat_tables(held).combine_chunks()


def _deal(table: pa.Table, count: int) -> Iterator[tuple[int, pa.Table]]:
    hashes = pd.util.hash_array(table[KEY].to_numpy(), categorize=False)
    buckets = (hashes % count).astype(np.int64)
    ordered = table.take(np.argsort(buckets, kind="stable"))
    sizes = np.bincount(buckets)
    for bucket, end in zip(np.flatnonzero(sizes), np.cumsum(sizes[sizes > 0]), strict=True):
        yield int(bucket), ordered.slice(end - sizes[bucket], sizes[bucket])


def _write(file: Path, parts: Iterable[tuple[int, pa.Table]], count: int) -> list[list[int]]:
    positions: list[list[int]] = [[] for _ in range(count)]
    writer, n_batches = None, 0
    try:
        for bucket, table in parts:
            writer = writer or pa.ipc.new_file(str(file), table.schema)
            for batch in table.to_batches():
                writer.write_batch(batch)
                positions[bucket].append(n_batches)
                n_batches += 1
    finally:
        if writer is not None:
            writer.close()
    return positions
