"""Split the lines of a text file into cells, and account for every line.

Arrow reads each block that is valid by RFC 4180. Any other block goes through Python's `csv`
module, which is slower but lets a faulty line be named without losing its neighbours. Arrow and
DuckDB alone would not do: after a quote that never closes, both misread the later rows.
"""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ..errors import InputError, quote
from . import arrays
from .layout import TextLayout, split_lines
from .lines import CUT, MAX_LINE_LENGTH, Lines
from .options import SPACES

Cells = tuple[list[pa.Array], dict[int, str]]  # the columns, and the cause for each faulty row

_MAX_CELLS = 1 << 20
_RFC_CELL, _SPARK_CELL = r'"(?:[^"]|"")*"', r'"(?:[^"\\]|\\.)*"'

csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_LINE_LENGTH))


class Splitter:
    """Splits the blocks of one file in order. A faulty row becomes a row of nulls."""

    def __init__(self, lines: Lines, layout: TextLayout, n_lines_above: int) -> None:
        self._lines, self._layout, self._n_lines = lines, layout, n_lines_above
        self._delimiter, self._width = layout.delimiter, len(layout.names)
        self._sign = re.escape(layout.delimiter)
        self._is_spark = False  # whether a backslash escapes quotes, and itself

    def split(self, block: str) -> Iterator[Cells]:
        if '"' in block:
            block = self._with_standard_quotes(block)
        if columns := self._split_valid(block):
            self._n_lines += block.count("\n")
            if "\r" in block:
                self._n_lines += block.count("\r") - block.count("\r\n")
            yield columns, {}
            return
        rows, nulls = self._rows(deque(io.StringIO(block, newline=""))), [None] * self._width
        while some := list(islice(rows, _MAX_CELLS // self._width)):
            errors = {at: row for at, row in enumerate(some) if isinstance(row, str)}
            lists = [nulls if isinstance(row, str) else row for row in some]
            flat = pa.array(lists, pa.list_(pa.string())).flatten()
            by_column = flat.take(np.arange(len(flat)).reshape(len(some), -1).T.ravel())
            yield [by_column.slice(at, len(some)) for at in range(0, len(flat), len(some))], errors

    def _with_standard_quotes(self, block: str) -> str:
        """The block up to the end of its last row, with Spark's escapes written by RFC 4180."""
        block = self._to_end_of_row(block)
        if not self._is_spark and '\\"' in block and not self._is_valid(block, _RFC_CELL):
            self._is_spark = self._is_valid(block, _SPARK_CELL) or bool(re.search(r'\\"\w', block))
            block = self._to_end_of_row(block)
        if not (self._is_spark and "\\" in block):
            return block
        cell = rf'(?s)(?<![^{self._sign}\r\n])"(?:[^"\\]++|\\.)*+"(?![^{self._sign}\r\n])'
        return re.sub(cell, _unescaped, block)

    def _to_end_of_row(self, block: str) -> str:
        def n_quotes(text: str) -> int:
            return text.count('"') - (self._is_spark and text.replace("\\\\", "").count('\\"'))

        more, length, count = [block], 0, n_quotes(block)
        while count % 2 and length <= MAX_LINE_LENGTH and (line := self._lines.line()):
            more.append(line)
            length, count = length + len(line), count + n_quotes(line)
        return "".join(more)

    def _is_valid(self, block: str, quoted_cell: str) -> bool:
        """Whether every quote belongs to a quoted cell."""
        cell = f'(?:{quoted_cell}|[^"{self._sign}\\r\\n]*)'
        pattern = f"(?s)^{cell}(?:[{self._sign}\\r\\n]{cell})*$"
        return pc.match_substring_regex(block, pattern).as_py()

    def _split_valid(self, block: str) -> list[pa.Array] | None:
        """The columns of a block that is valid by RFC 4180, or else None."""
        if self._delimiter == SPACES or not self._delimiter.isascii():
            return None
        if '"' in block and not self._is_valid(block, _RFC_CELL):
            return None
        names, content = [str(position) for position in range(self._width)], block.encode()
        with suppress(pa.ArrowInvalid):
            table = pa.csv.read_csv(
                pa.BufferReader(content),
                pa.csv.ReadOptions(
                    use_threads=False, block_size=len(content) + 1, column_names=names
                ),
                pa.csv.ParseOptions(delimiter=self._delimiter, newlines_in_values=True),
                pa.csv.ConvertOptions(
                    check_utf8=False, column_types=dict.fromkeys(names, pa.string())
                ),
            )
            return [arrays.flat(column) for column in table.columns]
        return None

    def _rows(self, pending: deque[str]) -> Iterator[list[str] | str]:
        """The cells of each row, or what is wrong with it."""
        while pending:
            line, number = pending[0], self._n_lines + 1
            row, taken = self._next_row(pending)
            self._n_lines += len(taken)
            if row is None:
                fault = "a quote that is not closed"
            elif len(row) == self._width:
                yield row
                continue
            elif not "".join(row).strip(" \t\0\x1a"):
                continue
            elif self._layout.doubled_tabs and row[-1] and sum(map(bool, row)) == self._width:
                yield [cell for cell in row if cell]
                continue
            else:
                fault = f"{len(row)} cell{'s' * (len(row) > 1)} in place of {self._width}"
            if len(row or ()) < self._width and not taken[-1].endswith(("\n", "\r")):
                self._lines.incomplete.add(CUT)
            excerpt = quote(line.rstrip("\r\n"), 120)
            yield f"line {number:,} has {fault}: {excerpt}"

    def _next_row(self, pending: deque[str]) -> tuple[list[str] | None, list[str]]:
        """Take one row: its cells, or None if its quotes do not pair up, and its lines."""
        taken: list[str] = []
        length, is_open_at_end = 0, False

        def feed() -> Iterator[str]:
            nonlocal length, is_open_at_end
            while length <= MAX_LINE_LENGTH:
                line = pending.popleft() if pending else self._lines.line()
                if is_open_at_end := not line:
                    return
                taken.append(line)
                length += len(line)
                yield line

        row = None
        with suppress(csv.Error):
            row = next(split_lines(feed(), self._delimiter, strict=True))
        if row is not None and (len(taken) == 1 or len(row) == self._width):
            return row, taken
        # The row is faulty. If the lines that it ran into are rows, a stray quote joined them.
        widths = [len(self._split_loosely(line)) for line in taken[1:] if not line.isspace()]
        if 2 * widths.count(self._width) >= max(len(widths), 1):
            if is_open_at_end and not taken[-1].endswith(("\n", "\r")):
                self._lines.incomplete.add(CUT)
            pending.extendleft(reversed(taken[1:]))
            del taken[1:]
        elif is_open_at_end:
            self._lines.incomplete.add(CUT)
        elif length > MAX_LINE_LENGTH:
            raise InputError(
                f"{self._lines.where} has a cell of more than {MAX_LINE_LENGTH:,} characters from "
                f"line {self._n_lines + 1:,} on, which is the limit. Save the table as Parquet."
            )
        if len(taken) > 1:
            return row, taken
        row = self._split_loosely(taken[0])
        return None if row[-1].endswith("\n") else row, taken

    def _split_loosely(self, line: str) -> list[str]:
        """The cells of one line, whatever its quotes. One that stays open has the line end."""
        return next(split_lines([line.rstrip("\r\n") + "\n"], self._delimiter))


def _unescaped(cell: re.Match[str]) -> str:
    return "\\".join(part.replace('\\"', '""') for part in cell[0].split("\\\\"))
