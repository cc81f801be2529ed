"""Read CSV and TSV in bounded memory, as untyped text."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import InputError
from . import arrays
from .files import SourceFile
from .layout import SAMPLE_LINES, find_layout
from .lines import MAX_LINE_LENGTH, Lines
from .options import TextOptions
from .splitting import Cells, Splitter
from .spreadsheet import REVIEW_COLUMN, unguard
from .stored import Run, StoredTable
from .untyped import text_field

_REVIEW_HEADER = re.compile(rf'(^|[,;\t])"?{REVIEW_COLUMN}"?($|[,;\t\r])')
_TOTAL = re.compile(r"(grand )?totals?:?|sum|summe|gesamt", re.IGNORECASE)


class TextTable(StoredTable):
    """One open text file."""

    def __init__(
        self, file: SourceFile, lines: Lines, options: TextOptions, expected: Sequence[str]
    ) -> None:
        self.file, self._lines, self._n_empty = file, lines, 0
        self.warnings, self.incomplete = lines.warnings, lines.incomplete
        self._guarded = False  # whether a cell so far may have a spreadsheet's apostrophe
        first = lines.line()
        if _REVIEW_HEADER.search(first):  # it has its own layout, whatever the files beside it need
            options = TextOptions(decimal=None if "," in first else options.decimal)
        self._n_skipped = options.skip_rows or 0
        first = next(islice(chain([first], iter(lines.line, "")), self._n_skipped, None), "")
        sample, length = [first], 0
        while len(sample) < SAMPLE_LINES and length < MAX_LINE_LENGTH and (line := lines.line()):
            sample.append(line)
            length += len(line)
        self.layout = layout = find_layout(sample, options, expected, file.path)
        if layout is None:
            if any(block.strip() for block in iter(lines.block, "")):
                raise InputError(
                    f"{file.path} has no table in its first {SAMPLE_LINES:,} lines. "
                    "Say where it begins with --skip-rows."
                )
            self.schema = pa.schema([])
            return
        lines.warnings += layout.warnings
        names = unguard(pa.array(layout.names, pa.string())).to_pylist()
        self.schema = pa.schema(map(text_field, names, layout.decimals))
        self._head = "".join(sample[layout.first_line :]) + lines.block()

    @property
    def index(self) -> set[str]:
        return set(self.names[:1] if self.layout and self.layout.has_row_names else [])

    def batches(self, positions: Sequence[int]) -> Iterator[Run]:
        """The chosen columns of every row. A faulty line is a row of nulls with an error."""
        schema = pa.schema(self.schema.field(at) for at in positions)
        runs = pairwise(chain(self._split(), [([], {})]))
        for number, ((columns, errors), following) in enumerate(runs):
            errors = self._stray_rows(columns, number == 0, is_last=not following[0]) | errors
            chosen = [unguard(columns[at]) if self._guarded else columns[at] for at in positions]
            yield pa.Table.from_arrays(chosen, schema=schema), errors
        if count := self._n_empty:
            skipped = f"{self.file.path}: skipped {count:,} empty row{'s' * (count > 1)}."
            self._lines.warnings.append(skipped)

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
            empty = empty[arrays.flags(pc.equal(arrays.trim(column.take(empty)), ""))]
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
                repeats = repeats[arrays.flags(pc.equal(arrays.trim(column.take(repeats)), name))]
        errors = dict.fromkeys(repeats.tolist(), "the row repeats the header")
        if is_first and header and not any((c[0].as_py() or "").strip(" -=") for c in columns):
            errors[0] = "the row under the header holds only dashes"
        if is_last and n_rows > 1:
            last = [(column[-1].as_py() or "").strip() for column in columns]
            at = next((at for at, cell in enumerate(last) if cell), 0)
            is_alone = pc.index(arrays.trim(columns[at]), last[at]).as_py() == n_rows - 1
            if _TOTAL.fullmatch(last[at]) and is_alone:
                errors[n_rows - 1] = f"the last row begins with {last[at]!r}, so it holds totals"
        return errors
