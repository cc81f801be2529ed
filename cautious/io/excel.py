"""Read one sheet of a workbook by way of TSV, so that titles and totals are treated alike."""

import csv
import datetime
import io
from collections.abc import Sequence
from dataclasses import replace

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from ..columns.cells import quote, quote_all
from ..columns.names import locate
from ..errors import InputError
from .files import SourceFile
from .lines import Lines
from .options import TextOptions
from .spreadsheet import REVIEW_COLUMN
from .text import TextTable


class ExcelTable(TextTable):
    def __init__(
        self, file: SourceFile, content: bytes, options: TextOptions, expected: Sequence[str]
    ) -> None:
        try:
            book = CalamineWorkbook.from_object(io.BytesIO(content))
            visible = [
                s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible
            ]
            sheets = map(book.get_sheet_by_name, visible or book.sheet_names)
            sheet = next((s for s in sheets if s.height), None) or book.get_sheet_by_index(0)
            self._notes = []
            if any(REVIEW_COLUMN in row for row in sheet.to_python(nrows=1)):
                options = TextOptions()  # as for a review file that is CSV
            elif options.sheet is not None:
                sheet = book.get_sheet_by_name(_find_sheet(book.sheet_names, options.sheet, file))
            elif others := [other.name for other in sheets if other.height]:
                self._notes.append(
                    f"{file.path}: only the sheet {quote(sheet.name)} is read, and not "
                    f"{quote_all(others)}. Choose one with --sheet."
                )
        except CalamineError as error:
            raise InputError(
                f"{file.path} is no workbook, or is damaged or locked by a password ({error}). "
                "Save it again as .xlsx, or leave it out with a glob such as '*.parquet'."
            ) from None
        options = replace(options, delimiter="\t", decimal=options.decimal or ".")
        super().__init__(file, Lines(_as_tsv(sheet, options.decimal), file.path), options, expected)

    @property
    def warnings(self) -> list[str]:
        return self._notes + super().warnings

    def _options_for_review_file(self, options: TextOptions, header: str) -> TextOptions:
        return options


def _find_sheet(names: list[str], wanted: str, file: SourceFile) -> str:
    numbers = [str(number) for number in range(1, len(names) + 1)]
    for spellings in (names, numbers):
        if (found := locate(spellings, [wanted], file.path)[0]) is not None:
            return names[found]
    raise InputError(
        f"{file.path} has no sheet {quote(wanted)}. Give --sheet one of {quote_all(names, 20)}, "
        "or a number from 1."
    )


def _as_tsv(sheet: CalamineSheet, decimal: str | None) -> io.StringIO:
    """Each row stays on the line of its number, for messages and for --skip-rows."""
    text = io.StringIO(newline="")
    writer = csv.writer(text, delimiter="\t", quoting=csv.QUOTE_ALL)
    if sheet.height:
        writer.writerows([_as_text(cell, decimal) for cell in row] for row in sheet.iter_rows())
    text.seek(0)
    return text


def _as_text(cell: object, decimal: str | None) -> str:
    if isinstance(cell, float):
        is_whole = cell.is_integer() and abs(cell) < 1e15  # beyond it, Excel has lost digits
        return str(int(cell)) if is_whole else f"{cell!r}".replace(".", decimal or ".")
    if isinstance(cell, datetime.timedelta):
        return f"{cell.days} days {cell % datetime.timedelta(days=1)}"
    return str(cell)
