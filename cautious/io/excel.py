"""Read one sheet of a workbook by way of TSV, so that titles and totals are treated alike."""

import csv
import datetime
import io
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from ..errors import InputError, quote, quote_all
from .files import SourceFile
from .layout import HEADER_LINES
from .lines import Lines
from .names import name_key
from .options import TextOptions
from .sheet_size import refuse_large_sheet, without_far_blanks
from .spreadsheet import REVIEW_COLUMN
from .text import TextTable
from .untyped import text_field


class ExcelTable(TextTable):
    def __init__(
        self, file: SourceFile, content: bytes, options: TextOptions, expected: Sequence[str]
    ) -> None:
        self.file = file
        try:
            book = CalamineWorkbook.from_object(io.BytesIO(without_far_blanks(content, file.path)))
            sheet, options, others = self._choose_sheet(book, options, expected)
        except CalamineError as error:
            if "limit exceeded" in str(error):
                refuse_large_sheet(file.path)
            raise InputError(
                f"{file.path} is no workbook, or is damaged or locked by a password ({error}). "
                "Save it again as .xlsx, or leave it out with a glob such as '*.parquet'."
            ) from None
        mark = options.decimal or "."
        text, with_fractions = _as_tsv(sheet, mark)
        lines = Lines(text, "utf-8", file.path)
        super().__init__(file, lines, replace(options, delimiter="\t"), expected)
        # Only numbers that were typed as text leave their decimal mark to be found.
        self.schema = pa.schema(
            text_field(field.name, mark) if at in with_fractions else field
            for at, field in enumerate(self.schema)
        )
        if alike := [name for name, top in others.items() if self._is_alike(top)]:
            lines.incomplete.add(
                f"has rows like those of the sheet {quote(sheet.name)} on {quote_all(alike)}, but "
                "only one sheet is read (choose it with --sheet, or save each as a file)"
            )
        if others:
            lines.warnings.append(
                f"{file.path}: only the sheet {quote(sheet.name)} is read, and not "
                f"{quote_all(list(others))}. Choose one with --sheet."
            )

    def _choose_sheet(
        self, book: CalamineWorkbook, options: TextOptions, expected: Sequence[str]
    ) -> tuple[CalamineSheet, TextOptions, dict[str, list[list[str]]]]:
        """The sheet to read, its options, and the first rows of those that are passed over."""
        first = book.get_sheet_by_index(0)
        if any(REVIEW_COLUMN in row for row in _top(first)[:1]):
            return first, TextOptions(), {}  # as for a review file that is CSV

        def load(name: str) -> CalamineSheet:
            return first if name == first.name else book.get_sheet_by_name(name)

        if options.sheet is not None:
            return load(self._find_sheet(book.sheet_names, options.sheet)), options, {}
        visible = (s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible)
        tops = {name: top for name in visible if (top := _top(load(name)))}
        wanted = set(map(name_key, expected))
        n_named = {name: max(len(wanted & set(row)) for row in top) for name, top in tops.items()}
        best = max(tops, key=n_named.__getitem__, default=first.name)
        return load(best), options, {name: top for name, top in tops.items() if name != best}

    def _find_sheet(self, names: list[str], wanted: str) -> str:
        numbers = [str(number) for number in range(1, len(names) + 1)]
        for spellings in (list(map(name_key, names)), numbers):
            if name_key(wanted) in spellings:
                return names[spellings.index(name_key(wanted))]
        raise InputError(
            f"{self.file.path} has no sheet {quote(wanted)}. Give --sheet one of "
            f"{quote_all(names, 20)}, or a number from 1."
        )

    def _is_alike(self, top: list[list[str]]) -> bool:
        """Whether another sheet has rows under nearly the same header, or as wide with none."""
        names = set(map(name_key, self.layout.header if self.layout else [])) - {""}
        if not names:
            return len(top[0]) == len(self.names)
        return any(len(names & set(row)) >= 0.75 * len(names) for row in top[:-1])


def _top(sheet: CalamineSheet) -> list[list[str]]:
    """The rows with any value among which the header may be, with cells as names are compared."""
    rows = ([name_key(str(cell)) for cell in row] for row in islice(_rows(sheet), HEADER_LINES))
    return list(filter(any, rows))


def _rows(sheet: CalamineSheet) -> Iterator[list[object]]:
    """The rows from the sheet's first on. A merged cell has its value in each of its rows."""
    rows, first_column = sheet.iter_rows() if sheet.start else iter(()), (sheet.start or (0, 0))[1]
    merged: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        if bottom > top and 0 <= left - first_column < sheet.width:
            merged[top].append((left - first_column, bottom))
    spanning: list[tuple[int, int, object]] = []  # the column, the last row and the value
    for number in range(sheet.end[0] + 1 if sheet.end else 0):
        row: list[object]
        try:
            row = list(next(rows))
        except BaseException as error:  # a panic in Rust is no Exception
            if type(error).__name__ not in ("OverflowError", "PanicException"):
                raise
            yield ["a date or a duration in this row is out of range"]
            continue
        if spanning and any(cell != "" for cell in row):
            spanning = [span for span in spanning if span[1] >= number]
            for column, _, value in spanning:
                row[column] = value
        if number in merged:
            spanning += [(column, bottom, row[column]) for column, bottom in merged[number]]
        yield row


def _as_tsv(sheet: CalamineSheet, decimal: str) -> tuple[io.BytesIO, set[int]]:
    """The text, whose lines are the sheet's rows, and the columns that have stored fractions."""
    text, with_fractions = io.TextIOWrapper(content := io.BytesIO(), "utf-8", newline=""), set()
    writer = csv.writer(text, delimiter="\t", quoting=csv.QUOTE_ALL)
    for row in _rows(sheet):
        for at, cell in enumerate(row):
            if isinstance(cell, float):
                if cell.is_integer() and abs(cell) < 2**53:
                    row[at] = int(cell)
                else:
                    row[at] = repr(cell).replace(".", decimal)
                    with_fractions.add(at)
            elif isinstance(cell, datetime.timedelta):
                row[at] = f"{cell.days} days {cell % datetime.timedelta(days=1)}"
        writer.writerow(row)
    text.detach().seek(0)
    return content, with_fractions
