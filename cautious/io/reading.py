"""Open any input file as a table, with its Hive partitions as columns."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pyarrow as pa

from ..columns.names import check_column_count, name_key
from ..columns.numbers import DECIMAL_KEY
from ..errors import InputError
from . import formats
from .batches import Batch
from .files import SourceFile
from .options import TextOptions
from .parquet import ParquetTable
from .text import TextTable


class InputTable:
    """One open file. `names` are its own columns and then those that its path gives."""

    def __init__(
        self, file: SourceFile, source: pa.NativeFile, text: TextOptions, expected: Sequence[str]
    ) -> None:
        self.file = file
        self.stored: ParquetTable | TextTable
        if formats.is_parquet(file, source):
            self.stored = ParquetTable(file, source)
            check_column_count(len(self.stored.names), file.path)
        else:
            stream = formats.open_text(file, source, text.encoding)
            self.stored = TextTable(file, stream, text, expected)
        self.folders = dict(file.outer + file.partitions)
        if self.folders:
            own = {name_key(name) for name in self.stored.names}
            self.folders = {k: v for k, v in self.folders.items() if name_key(k) not in own}
        self.names = self.stored.names + list(self.folders)

    @property
    def is_blank(self) -> bool:
        """Whether the file has no columns at all."""
        return not self.stored.names

    @property
    def warnings(self) -> list[str]:
        """What the user should know; complete once the batches are read."""
        blank = [f"{self.file.path} is empty: it has no columns and no rows."] * self.is_blank
        return (self.stored.warnings if isinstance(self.stored, TextTable) else []) + blank

    @property
    def no_features(self) -> set[str]:
        """The columns that place a row and do not describe it: an index, or an outer folder."""
        outer = self.folders.keys() - dict(self.file.partitions).keys()
        saved_index = {n for n in self.names if n.startswith(("Unnamed: 0", "__index_level_"))}
        return self.stored.index | outer | saved_index

    def field(self, position: int) -> pa.Field:
        if isinstance(self.stored, ParquetTable) and position < len(self.stored.names):
            return self.stored.schema.field(position)
        return pa.field(self.names[position], pa.string(), metadata={DECIMAL_KEY: "."})

    def batches(
        self, positions: Sequence[int], rows: tuple[int, int] | None = None
    ) -> Iterator[Batch]:
        """The columns at `positions`, which must ascend. Only Parquet can give a range of rows."""
        n_stored = len(self.stored.names)
        # With no stored column there would be nothing to count the rows by.
        stored = [at for at in positions if at < n_stored] or [0]
        if self.is_blank:
            return
        with formats.naming_faults(self.file):
            for batch in self.stored.batches(stored, *rows or ()):
                table = batch.table
                for at in positions:
                    if at >= n_stored:
                        value = pa.scalar(self.folders[self.names[at]], pa.string())
                        table = table.append_column(self.field(at), pa.repeat(value, len(table)))
                if table.num_columns > len(positions):
                    table = table.remove_column(0)
                yield batch._replace(table=table)


@contextmanager
def open_table(
    file: SourceFile, text: TextOptions, expected: Sequence[str] = ()
) -> Iterator[InputTable]:
    """Open a file, and check afterwards that it has not changed.

    In a text file, the `expected` column names tell the header from the lines above it.
    """
    with formats.naming_faults(file):
        source = formats.open_bytes(file)
    with source:
        try:
            with formats.naming_faults(file):
                table = InputTable(file, source, text, expected)
            yield table
        except InputError:
            file.check_unchanged()  # a change would be the real cause
            raise
    file.check_unchanged()


def few(warnings: Sequence[str], limit: int = 10) -> list[str]:
    """Cut short the warnings about single files, of which there can be thousands."""
    more = len(warnings) - limit
    return [*warnings[:limit], *[f"There are {more:,} more warnings about files."] * (more > 0)]
