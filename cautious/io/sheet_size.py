"""Keep one stray cell, far from the table, from filling the memory.

Calamine holds a sheet as a full rectangle from its first cell to its last, at 32 bytes a cell.
"""

import io
import re
import zipfile
from typing import NoReturn

from ..errors import InputError

MAX_CELLS = 100_000_000  # calamine's own limit
MAX_EMPTY_CELLS = 10_000_000

_BYTES_PER_CELL = 20  # no cell with a value takes less in a sheet's XML
_DIMENSION = re.compile(rb'<dimension ref="\w+:([A-Z]+)(\d+)"')
_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"([^>]*)(?<!/)>(.*?)</c>', re.DOTALL)
_TAG = re.compile(rb"<[^>]*>")


def without_far_blanks(workbook: bytes, where: str) -> bytes:
    """The workbook, less the cells of mere spaces in each .xlsx sheet that is mostly empty."""
    if not zipfile.is_zipfile(io.BytesIO(workbook)):
        return workbook
    archive = zipfile.ZipFile(io.BytesIO(workbook))
    sheets = [name for name in archive.namelist() if re.fullmatch(r"xl/worksheets/.*\.xml", name)]
    tidied = {name: xml for name in sheets if (xml := _tidied(archive, name, where))}
    if not tidied:
        return workbook
    with zipfile.ZipFile(content := io.BytesIO(), "w") as copy:
        for name in archive.namelist():
            copy.writestr(name, tidied.get(name) or archive.read(name))
    return content.getvalue()


def refuse_large_sheet(where: str) -> NoReturn:
    raise InputError(
        f"{where} has a sheet that spans more than {MAX_CELLS:,} cells, or {MAX_EMPTY_CELLS:,} "
        "empty ones, which is the limit. Delete any stray cell far from the table (Ctrl+End finds "
        "it), or save the table as CSV."
    )


def _tidied(archive: zipfile.ZipFile, name: str, where: str) -> bytes | None:
    """The sheet's XML without its blank cells; None if the sheet is small or full as it is."""
    with archive.open(name) as sheet:
        corner = _DIMENSION.search(sheet.read(4096))
    room = archive.getinfo(name).file_size // _BYTES_PER_CELL
    if corner and _column_number(corner[1]) * int(corner[2]) <= 2 * room + 100_000:
        return None
    shared = b"".join(archive.read(n) for n in archive.namelist() if "sharedStrings" in n)
    texts = re.findall(rb"(?s)<si(?:/>|>(.*?)</si>)", shared)
    blanks = {b"%d" % at for at, text in enumerate(texts) if not _TAG.sub(b"", text).strip()}
    columns, n_rows, n_cells = {b"A"}, 0, 0

    def kept(cell: re.Match[bytes]) -> bytes:
        nonlocal n_rows, n_cells
        value = _TAG.sub(b"", cell[4]).strip()
        if not value or (value in blanks and b't="s"' in cell[3]):
            return b""
        columns.add(cell[1])
        n_rows, n_cells = max(n_rows, int(cell[2])), n_cells + 1
        return cell[0]

    xml = _CELL.sub(kept, archive.read(name))
    if max(map(_column_number, columns)) * n_rows - n_cells > MAX_EMPTY_CELLS:
        refuse_large_sheet(where)
    return xml


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters[::-1]))
