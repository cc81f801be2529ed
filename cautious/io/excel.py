"""Read one sheet of a workbook by way of TSV, so that titles and totals are treated alike."""

import csv
import datetime
import io
from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from ..errors import InputError, quote, quote_all
from .files import SourceFile
from .layout import HEADER_LINES
from .lines import Lines
from .names import name_key
from .options import TextOptions
from .spreadsheet import REVIEW_COLUMN
from .text import TextTable
from .untyped import text_field


class ExcelTable(TextTable):
    def __init__(
        self, file: SourceFile, content: bytes, options: TextOptions, expected: Sequence[str]
    ) -> None:
        self.file = file
        self._notes: list[str] = []
        try:
            book = CalamineWorkbook.from_object(io.BytesIO(content))
            sheet = book.get_sheet_by_index(0)
            if any(REVIEW_COLUMN in row for row in sheet.to_python(nrows=1)):
                options = TextOptions()  # as for a review file that is CSV
            elif options.sheet is not None:
                sheet = book.get_sheet_by_name(self._find_sheet(book.sheet_names, options.sheet))
            elif len(book.sheet_names) > 1:
                sheet = self._choose_sheet(book, expected) or sheet
        except CalamineError as error:
            raise InputError(
                f"{file.path} is no workbook, or is damaged or locked by a password ({error}). "
                "Save it again as .xlsx, or leave it out with a glob such as '*.parquet'."
            ) from None
        mark = options.decimal or "."
        text, with_fractions = _as_tsv(sheet, mark)
        super().__init__(file, Lines(text, file.path), replace(options, delimiter="\t"), expected)
        # Only numbers that were typed as text leave their decimal mark to be found.
        self.schema = pa.schema(
            text_field(field.name, mark) if at in with_fractions else field
            for at, field in enumerate(self.schema)
        )

    @property
    def warnings(self) -> list[str]:
        return self._notes + super().warnings

    def _options_for_review_file(self, options: TextOptions, header: str) -> TextOptions:
        return options

    def _find_sheet(self, names: list[str], wanted: str) -> str:
        numbers = [str(number) for number in range(1, len(names) + 1)]
        for spellings in (list(map(name_key, names)), numbers):
            if name_key(wanted) in spellings:
                return names[spellings.index(name_key(wanted))]
        raise InputError(
            f"{self.file.path} has no sheet {quote(wanted)}. Give --sheet one of "
            f"{quote_all(names, 20)}, or a number from 1."
        )

    def _choose_sheet(
        self, book: CalamineWorkbook, expected: Sequence[str]
    ) -> CalamineSheet | None:
        """The first visible one with the most expected names in a row."""
        wanted, n_named = set(map(name_key, expected)), {}
        for about in book.sheets_metadata:
            if about.visible == SheetVisibleEnum.Visible:
                rows = book.get_sheet_by_name(about.name).to_python(nrows=HEADER_LINES)
                if counts := [len(wanted & {name_key(str(cell)) for cell in row}) for row in rows]:
                    n_named[about.name] = max(counts)
        if not n_named:
            return None
        best = max(n_named, key=n_named.__getitem__)
        if others := [name for name in n_named if name != best]:
            self._notes.append(
                f"{self.file.path}: only the sheet {quote(best)} is read, and not "
                f"{quote_all(others)}. Choose one with --sheet."
            )
        return book.get_sheet_by_name(best)


def _as_tsv(sheet: CalamineSheet, decimal: str) -> tuple[io.StringIO, set[int]]:
    """The text, whose lines are the sheet's rows, and the columns that have stored fractions."""
    text, with_fractions = io.StringIO(newline=""), set()
    writer = csv.writer(text, delimiter="\t", quoting=csv.QUOTE_ALL)
    for row in sheet.iter_rows() if sheet.height else ():
        cells: list[object] = list(row)
        for at, cell in enumerate(row):
            if isinstance(cell, datetime.timedelta):
                cells[at] = f"{cell.days} days {cell % datetime.timedelta(days=1)}"
            elif isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
                cells[at] = int(cell)
            elif isinstance(cell, float):
                cells[at] = repr(cell).replace(".", decimal)
                with_fractions.add(at)
        writer.writerow(cells)
    text.seek(0)
    return text, with_fractions
