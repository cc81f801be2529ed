"""Split the lines of a text file into cells, and account for every line.

Arrow reads a block in which each line is one whole row. Any other block goes through Python's
`csv` module, which is slower but lets a faulty line be named without losing its neighbours.
Arrow and DuckDB alone would not do: after a quote that never closes, both misread the later rows.
"""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ..errors import quote
from . import arrays
from .layout import Layout, split_lines
from .lines import MAX_LINE_LENGTH, Lines
from .options import SPACES

Cells = tuple[list[pa.Array], dict[int, str]]  # the columns, and the cause for each faulty row

_MAX_CELLS = 1 << 20

csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_LINE_LENGTH))


class Splitter:
    """Splits the blocks of one file in order. A faulty line becomes a row of nulls."""

    def __init__(self, lines: Lines, layout: Layout, n_lines_above: int) -> None:
        self._lines, self._layout, self._n_lines = lines, layout, n_lines_above
        self._delimiter, self._width = layout.delimiter, len(layout.names)

    def split(self, block: str) -> Iterator[Cells]:
        uniform = block.replace("\r\n", "\n").replace("\r", "\n") if "\r" in block else block
        columns = _split_regular(uniform, self._delimiter, self._width)
        if columns is not None:
            self._n_lines += uniform.count("\n")
            yield columns, {}
            return
        rows, nulls = self._rows(deque(io.StringIO(block, newline=""))), [None] * self._width
        while some := list(islice(rows, _MAX_CELLS // self._width)):
            errors = {at: row for at, row in enumerate(some) if isinstance(row, str)}
            lists = [nulls if isinstance(row, str) else row for row in some]
            flat = pa.array(lists, pa.list_(pa.string())).flatten()
            by_column = flat.take(np.arange(len(flat)).reshape(len(some), -1).T.ravel())
            yield [by_column.slice(at, len(some)) for at in range(0, len(flat), len(some))], errors

    def _rows(self, pending: deque[str]) -> Iterator[list[str] | str]:
        """The cells of each row, or what is wrong with it."""
        while pending:
            line, number = pending[0], self._n_lines + 1
            row = self._next_row(pending)
            if row is None:
                yield f"line {number:,} has a quote that is not closed: {_excerpt(line)}"
            elif len(row) == self._width:
                yield row
            elif not "".join(row).strip(" \t\0\x1a"):
                continue
            elif self._layout.doubled_tabs and row[-1] and sum(map(bool, row)) == self._width:
                yield [cell for cell in row if cell]
            else:
                count = f"{len(row)} cell{'s' * (len(row) > 1)} in place of {self._width}"
                yield f"line {number:,} has {count}: {_excerpt(line)}"

    def _next_row(self, pending: deque[str]) -> list[str] | None:
        """Take one row. It runs over several lines only if that makes it a whole row."""
        taken: list[str] = []

        def feed() -> Iterator[str]:
            length = 0
            while length <= MAX_LINE_LENGTH:
                line = pending.popleft() if pending else self._lines.line()
                if not line:
                    return
                taken.append(line)
                length += len(line)
                yield line

        row = _first_row(split_lines(feed(), self._delimiter, strict=True))
        if row is not None and (len(taken) == 1 or self._is_one_row(row, taken)):
            self._n_lines += len(taken)
            return row
        self._n_lines += 1
        pending.extendleft(reversed(taken[1:]))
        return _split_loosely(taken[0], self._delimiter)

    def _is_one_row(self, row: list[str], lines: list[str]) -> bool:
        """False if two stray quotes have joined lines that are each a whole row."""
        each_whole = all(line.count(self._delimiter) == self._width - 1 for line in lines)
        return len(row) == self._width and not (each_whole and self._width > 1)


def _split_regular(block: str, delimiter: str, width: int) -> list[pa.Array] | None:
    """The columns of a block that has one whole row on each line, or else None."""
    if delimiter == SPACES or not delimiter.isascii():
        return None
    body = block.rstrip("\n")
    if '"' in body:
        spaced = re.search(f'(?:^|[\n{re.escape(delimiter)}]) +"', body) if ' "' in body else None
        if spaced or '\\"' in body or _split_loosely(body.rpartition("\n")[2], delimiter) is None:
            return None
    names = [str(position) for position in range(width)]
    content = f"{body}\n".encode()
    try:
        table = pa.csv.read_csv(
            pa.BufferReader(content),
            pa.csv.ReadOptions(use_threads=False, block_size=len(content) + 1, column_names=names),
            pa.csv.ParseOptions(delimiter=delimiter),
            pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    n_blank = len(re.findall(b"(?m)^\n", content)) if b"\n\n" in b"\n" + content else 0
    if table.num_rows != content.count(b"\n") - n_blank:
        return None
    return [arrays.flat(column) for column in table.columns]


def _split_loosely(line: str, delimiter: str) -> list[str] | None:
    """The cells of one line whose quotes break the standard, or None if a quote stays open."""
    line = line.rstrip("\r\n") + "\n"
    if '\\"' in line:  # as Spark writes a quote inside a cell
        row = _first_row(split_lines([line], delimiter, strict=True, escapechar="\\"))
        if row is not None:
            return row
    row = _first_row(split_lines([line], delimiter))
    return None if row and row[-1].endswith("\n") else row


def _first_row(reader: Iterator[list[str]]) -> list[str] | None:
    try:
        return next(reader)
    except csv.Error:
        return None


def _excerpt(line: str) -> str:
    return quote(line.rstrip("\r\n"), 120)
