"""Open any input file as a table, with its Hive partitions as columns."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pyarrow as pa

from ..errors import InputError
from . import formats
from .batches import Batch
from .files import SourceFile
from .names import check_column_count, name_key
from .options import TextOptions
from .untyped import text_field

_UNNAMED_INDEX = "__index_level_0__"  # as pandas stores any other index that has no name
_TIME_FOLDERS = {"year", "quarter", "month", "week", "day", "hour", "minute", "date", "time"}
_TIME_FOLDERS |= {"datetime", "timestamp", "dt", "ds", "ts", "hr", "ymd", "yyyy", "mm", "dd", "hh"}
# JSON Lines has no header, and Spark writes a file for a partition with no rows.
_MAY_BE_EMPTY = re.compile(r"part-\d.*|.*\.(json|jsonl|ndjson)(\.\w+)?")
_DATE = re.compile(r"(19|20)\d\d(-[01]\d(-[0-3]\d.*)?|(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01]))")


class InputTable:
    """One open file. `names` are its own columns, a `RangeIndex`, and those that its path gives."""

    def __init__(
        self, file: SourceFile, source: pa.NativeFile, text: TextOptions, expected: Sequence[str]
    ) -> None:
        self.file = file
        self.stored = formats.open_stored(file, source, text, expected)
        check_column_count(len(self.stored.names), file.path)
        self._ranges: dict[str, range] = {}
        if index := self.stored.range_index:
            name, values = index
            if name is not None or _UNNAMED_INDEX in expected:
                self._ranges[_UNNAMED_INDEX if name is None else str(name)] = values
        self.folders = dict(file.outer + file.partitions)
        if self.folders or self._ranges:
            own = {name_key(name) for name in self.stored.names}
            self._ranges = {k: v for k, v in self._ranges.items() if name_key(k) not in own}
            own.update(map(name_key, self._ranges))
            self.folders = {k: v for k, v in self.folders.items() if name_key(k) not in own}
        self.names = [*self.stored.names, *self._ranges, *self.folders]

    @property
    def is_blank(self) -> bool:
        """Whether the file has no columns at all."""
        return not self.stored.names

    @property
    def warnings(self) -> list[str]:
        """What the user should know; complete once the batches are read."""
        empty = [f"{self.file.path} is empty: it has no columns and no rows."] * self.is_blank
        return [*self.stored.warnings, *empty]

    @property
    def incomplete(self) -> list[str]:
        """A clause for each sign that the file is not whole, once the batches are read."""
        is_lost = self.is_blank and not _MAY_BE_EMPTY.fullmatch(self.file.location.name)
        signs = sorted(self.stored.incomplete) or ["is empty"] * is_lost
        return [f"{self.file.path} {sign}" for sign in signs]

    @property
    def no_features(self) -> set[str]:
        """The columns that place a row and do not describe it: an index, a folder in the path that
        the user gave, or a folder that says when the rows were written."""
        inner = dict(self.file.partitions)
        folders = {
            name
            for name, value in self.folders.items()
            if name not in inner or name_key(name) in _TIME_FOLDERS or _DATE.fullmatch(value or "")
        }
        saved_index = {n for n in self.names if n.startswith(("Unnamed: 0", "__index_level_"))}
        return self.stored.index | self._ranges.keys() | folders | saved_index

    def field(self, position: int) -> pa.Field:
        if position < len(self.stored.names):
            return self.stored.schema.field(position)
        name = self.names[position]
        return pa.field(name, pa.int64()) if name in self._ranges else text_field(name)

    def batches(
        self, positions: Sequence[int], rows: tuple[int, int] | None = None
    ) -> Iterator[Batch]:
        """The columns at `positions`, which must ascend. A range of rows needs row groups."""
        n_stored = len(self.stored.names)
        # With no stored column there would be nothing to count the rows by.
        stored = [at for at in positions if at < n_stored] or [0]
        if self.is_blank:
            return
        first_row = rows[0] if rows else 0
        with formats.naming_faults(self.file):
            for table, errors in self.stored.batches(stored, *rows or ()):
                for at in positions:
                    if at >= n_stored:
                        implied = self._implied(self.names[at], first_row, len(table))
                        table = table.append_column(self.field(at), implied)
                if table.num_columns > len(positions):
                    table = table.remove_column(0)
                yield Batch(table, first_row, errors)
                first_row += len(table)

    def _implied(self, name: str, first_row: int, n_rows: int) -> pa.Array:
        if name in self.folders:
            return pa.repeat(pa.scalar(self.folders[name], pa.string()), n_rows)
        values = self._ranges[name]
        return pa.array(values.start + values.step * (first_row + np.arange(n_rows)))


@contextmanager
def open_table(
    file: SourceFile,
    text: TextOptions,
    expected: Sequence[str] = (),
    allow_incomplete: bool = False,
) -> Iterator[InputTable]:
    """Open a file, and check afterwards that it has not changed, and that it was whole.

    In a text file, the `expected` column names tell the header from the lines above it.
    """
    with formats.naming_faults(file):
        source = formats.open_bytes(file)
    with source:
        try:
            with formats.naming_faults(file):
                table = InputTable(file, source, text, expected)
            yield table
            if table.stored.incomplete and not allow_incomplete:
                raise InputError(
                    f"{', and '.join(table.incomplete)}. Rows would be missing, so give the whole "
                    "table in one piece."
                )
        except InputError:
            file.check_unchanged()  # a change would be the real cause
            raise
    file.check_unchanged()


def limit_warnings(warnings: Sequence[str], limit: int = 10) -> list[str]:
    """Cut short the warnings about single files, of which there can be thousands."""
    if len(warnings) <= limit:
        return list(warnings)
    return [*warnings[:limit], f"There are {len(warnings) - limit:,} more warnings about files."]
