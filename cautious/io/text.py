"""Read CSV and TSV in bounded memory, as untyped text."""

import io
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice, pairwise
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..columns import cells
from ..columns.numbers import DECIMAL_KEY
from ..errors import InputError
from .batches import Batch
from .files import SourceFile
from .formats import foreign_file
from .layout import SAMPLE_LINES, find_layout
from .lines import Lines
from .options import TextOptions
from .splitting import Cells, Splitter
from .spreadsheet import REVIEW_COLUMN, unguard

_CONTROL = re.compile("[\0-\x08\x0e-\x19]")
_REVIEW_HEADER = re.compile(rf'(^|[,;\t])"?{REVIEW_COLUMN}"?($|[,;\t])')
_TOTAL = re.compile(r"(grand )?totals?:?|sum|summe|gesamt", re.IGNORECASE)


class TextTable:
    """One open text file. `batches` can run once."""

    def __init__(
        self, file: SourceFile, stream: TextIO, options: TextOptions, expected: Sequence[str]
    ) -> None:
        self._file, self._lines, self._n_empty = file, Lines(stream, file.path), 0
        self._guarded = False  # whether a cell so far may have a spreadsheet's apostrophe
        first = self._lines.line()
        options = _for_review_file(options, first) if _REVIEW_HEADER.search(first) else options
        self._n_skipped = options.skip_rows or 0
        lines = chain([first], iter(self._lines.line, ""))
        first = next(islice(lines, self._n_skipped, None), "")
        head = io.StringIO(first + self._lines.block())
        sample, rest = list(islice(head, SAMPLE_LINES)), head.read()
        start = "".join(sample)[:4096]
        if len(_CONTROL.findall(start)) > max(len(start) / 20, 2):
            raise foreign_file(file, "a binary file")
        self.layout = layout = find_layout(sample, options, expected, file.path)
        if layout is None and (rest.strip() or self._lines.block()):
            raise InputError(
                f"{file.path} has no table in its first {SAMPLE_LINES:,} lines. "
                "Say where it begins with --skip-rows."
            )
        self.names = unguard(pa.array(layout.names if layout else [], pa.string())).to_pylist()
        self.index = set(self.names[:1] if layout and layout.has_row_names else [])
        self._head = "".join(sample[layout.first_line :]) + rest if layout else ""

    @property
    def warnings(self) -> list[str]:
        warnings = list(self.layout.warnings) if self.layout else []
        if self._lines.used_windows_1252:
            warnings.append(
                f"{self._file.path} is not UTF-8, so it is read as Windows-1252. "
                "If it has another encoding, give that with --encoding."
            )
        if count := self._n_empty:
            warnings.append(f"{self._file.path}: skipped {count:,} empty row{'s' * (count > 1)}.")
        return warnings

    def batches(self, positions: Sequence[int]) -> Iterator[Batch]:
        """The chosen columns of every row. A faulty line is a row of nulls with an error."""
        assert self.layout
        marks = self.layout.decimals
        schema = pa.schema(
            pa.field(self.names[at], pa.string(), metadata={DECIMAL_KEY: marks[at]})
            for at in positions
        )
        first_row = 0
        for (columns, errors), following in pairwise(chain(self._split(), [([], {})])):
            errors = self._stray_rows(columns, first_row == 0, is_last=not following[0]) | errors
            chosen = [unguard(columns[at]) if self._guarded else columns[at] for at in positions]
            yield Batch(pa.Table.from_arrays(chosen, schema=schema), first_row, errors)
            first_row += len(columns[0])

    def _split(self) -> Iterator[Cells]:
        assert self.layout
        splitter = Splitter(self._lines, self.layout, self._n_skipped + self.layout.first_line)
        for block in chain([self._head], iter(self._lines.block, "")):
            self._guarded = self._guarded or "'" in block
            for split in splitter.split(block):
                columns, errors = self._drop_empty_rows(*split)
                if len(columns[0]):
                    yield columns, errors

    def _drop_empty_rows(self, columns: list[pa.Array], errors: dict[int, str]) -> Cells:
        empty = np.arange(len(columns[0]))
        for column in columns:
            empty = empty[cells.flags(pc.equal(cells.trim(column.take(empty)), ""))]
            if not len(empty):
                return columns, errors
        self._n_empty += len(empty)
        rest = np.delete(np.arange(len(columns[0])), empty)
        moved = {row - int(np.searchsorted(empty, row)): cause for row, cause in errors.items()}
        return [column.take(rest) for column in columns], moved

    def _stray_rows(self, columns: list[pa.Array], is_first: bool, is_last: bool) -> dict[int, str]:
        """Rows of the right width that are no data: the header again, dashes under it, totals."""
        assert self.layout
        header, n_rows = self.layout.header, len(columns[0])
        repeats = np.arange(n_rows if len(header) == len(columns) else 0)
        for name, column in zip(header, columns, strict=False):
            if len(repeats):
                repeats = repeats[cells.flags(pc.equal(cells.trim(column.take(repeats)), name))]
        errors = dict.fromkeys(repeats.tolist(), "the row repeats the header")
        if is_first and header and not any((c[0].as_py() or "").strip(" -=") for c in columns):
            errors[0] = "the row under the header holds only dashes"
        if is_last and n_rows > 1:
            last = [(column[-1].as_py() or "").strip() for column in columns]
            at = next((at for at, cell in enumerate(last) if cell), 0)
            is_alone = pc.index(cells.trim(columns[at]), last[at]).as_py() == n_rows - 1
            if _TOTAL.fullmatch(last[at]) and is_alone:
                errors[n_rows - 1] = f"the last row begins with {last[at]!r}, so it holds totals"
        return errors


def _for_review_file(options: TextOptions, header: str) -> TextOptions:
    """A review file has its own layout, whatever options the files beside it need."""
    return TextOptions(decimal=None if "," in header else options.decimal)
