"""Work out from the first lines of a text file how its table is laid out.

No sniffer can be told which names to expect, so the header is found here. DuckDB's, for one, takes
a title that a spreadsheet has padded with commas for the header.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, NamedTuple

from ..errors import InputError, quote, quote_all
from . import untyped
from .names import check_column_count, name_key
from .options import SPACES, TextOptions

SAMPLE_LINES = 1_000
HEADER_LINES = 200  # among which the header is sought

_DELIMITERS = ("\t", ";", "|", ",", SPACES)  # in the order of preference
_SNIFFED_LENGTH = 20_000
_DECIDING_VOTES = 5
_COMMENT_SIGNS = ("#", "//", "%", ";;")
_BLANKS = frozenset(untyped.BLANKS + untyped.MAYBE_BLANKS)
_is_numeric = re.compile(r"[+-]?[.,]?\d(?:[\d.,]*\d)?\.?(?:[eE][+-]?\d+)?").fullmatch
_FORMATTING = re.compile(r"^[^\w.,]+|[^\d.,]+$|(?<=\d)[\s'](?=\d\d\d)")
_OTHER_SPACE = re.compile(r"\t|\xa0(?!\d\d\d(?!\d))")  # but not the one in 1 234
_OUTER_SPACE = re.compile(r"^ +|(?<! ) +(?=[\r\n]|$)")
_DECIMAL_COMMA = re.compile(r"(?<!\S)[+-]?\d+,\d+(?!\S)")
_has_point = re.compile(untyped.WITH_POINT, re.IGNORECASE).fullmatch
_has_comma = re.compile(untyped.WITH_COMMA, re.IGNORECASE).fullmatch


@dataclass(frozen=True)
class TextLayout:
    """`names` and `decimals` have one entry for each cell of a row."""

    delimiter: str
    first_line: int  # the number of lines above the data
    names: list[str]
    decimals: list[str]
    header: list[str]  # as written; empty if there is none
    has_row_names: bool  # the first column has no name, as pandas and R write their index
    doubled_tabs: bool  # tabs align the cells, so two in a row mean no empty cell
    warnings: list[str]


class _Row(NamedTuple):
    cells: list[str]
    start: int
    end: int

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def n_numbers(self) -> int:
        return sum(1 for cell in self.cells if _is_numeric(cell))

    @property
    def is_comment(self) -> bool:
        return self.cells[0].startswith(_COMMENT_SIGNS) and self.cells[0] != "#"


def split_lines(lines: Iterable[str], delimiter: str, strict: bool = False) -> Any:
    """A `csv.reader` of the cells of `lines`."""
    if delimiter == SPACES:
        lines = (_OUTER_SPACE.sub("", _OTHER_SPACE.sub(" ", line)) for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def find_layout(
    lines: list[str], options: TextOptions, expected: Sequence[str], where: str
) -> TextLayout | None:
    """The layout, or None for a file with no cells. The `expected` names point to the header."""
    wanted = set() if options.no_header else {name_key(name) for name in expected}
    delimiter = options.delimiter
    hint = re.fullmatch(r'"?sep=(.)"?[\r\n]*', lines[0], re.IGNORECASE) if lines else None
    if hint:  # Excel's way to name the delimiter
        delimiter, lines = delimiter or hint[1], ["\n", *lines[1:]]
    delimiter = delimiter or _choose_delimiter(lines[:HEADER_LINES], wanted)
    rows = _rows(lines, delimiter)
    if not rows:
        return None
    width = _usual_width(rows)
    if options.skip_rows is not None:
        top = 0
    else:
        top = _first_data_row(rows, width) if options.no_header else _header(rows, width, wanted)
    if options.no_header:
        header, body, first_line = [], rows[top:], rows[top].start
    else:
        header, body, first_line = rows[top].cells, rows[top + 1 :], rows[top].end
    names = _names(header, body) if header else [""] * width
    check_column_count(len(names), where)
    regular = [row.cells for row in body if len(row.cells) == len(names)]
    if wanted and _is_data(header, regular, wanted):
        raise InputError(
            f"{where} seems to have no header: it begins with {quote_all(header, 4)}. Pass "
            f"--no-header; its columns are then column_0 to column_{width - 1}."
        )
    if header and sum(_is_record(row, width) for row in rows[:top]) > 2:
        raise InputError(
            f"{where} has rows of data above its header on line {rows[top].start + 1}. Move the "
            f"header to the top, or pass --skip-rows {rows[top].start} if they are no data."
        )
    return TextLayout(
        delimiter,
        first_line,
        [name or f"column_{position}" for position, name in enumerate(names)],
        _decimal_marks(regular, len(names), delimiter, options.decimal),
        header,
        has_row_names=bool(header) and not names[0],
        doubled_tabs=delimiter == "\t" and bool(regular) and all(map(all, regular)),
        warnings=_warnings(where, lines, rows[:top], header, names),
    )


def _rows(lines: list[str], delimiter: str) -> list[_Row]:
    """The rows that hold anything, with trimmed cells."""
    rows, start = [], 0
    # An open quote in a comment must not swallow the header.
    comments = list(
        takewhile(lambda line: line.startswith(_COMMENT_SIGNS) or line.isspace(), lines)
    )
    safe = [line.replace('"', "'") if line.count('"') % 2 else line for line in comments]
    reader = split_lines(safe + lines[len(safe) :], delimiter)
    for row in reader:
        trimmed = [cell.strip() for cell in row]
        if any(trimmed):
            rows.append(_Row(trimmed, start, reader.line_num))
        start = reader.line_num
    return rows


def _usual_width(rows: list[_Row], preferred: int = 0) -> int:
    """The most common number of cells in the later rows, which titles do not reach."""
    later = rows[len(rows) // 3 :]
    counts = Counter(len(row.cells) for row in later if not row.is_comment or row.n_numbers)
    counts = counts or Counter(len(row.cells) for row in later)
    return max(counts, key=lambda n: (counts[n], n == preferred, n), default=preferred)


def _choose_delimiter(lines: list[str], wanted: set[str]) -> str:
    """The one that brings out the most expected names. Where none does, CleverCSV chooses."""
    text = "".join(lines)
    trials = {sign: _rows(lines, sign) for sign in _DELIMITERS if sign in text or sign == "\t"}
    if _are_aligned_by_tabs(trials["\t"]):
        return SPACES
    named = {
        sign: max((_n_named(row, wanted) for row in rows if len(row.cells) > 1), default=0)
        for sign, rows in trials.items()
    }
    if not any(named.values()) and any(_n_named(row, wanted) for row in trials["\t"][:1]):
        return "\t"  # a table of one column, whose cells may hold any other sign
    best = [sign for sign in trials if named[sign] == max(named.values())]
    if len(best) == 1 or named[best[0]]:
        return best[0]
    from clevercsv import Detector

    table = "\n".join(line.rstrip("\r\n") for line in lines if not line.startswith(_COMMENT_SIGNS))
    table = table.replace("\0", "")[:_SNIFFED_LENGTH]
    if " " in table and "," not in _DECIMAL_COMMA.sub("", table):
        best = [sign for sign in best if sign != ","]  # as in "1,5 2,5"
    dialect = Detector().detect(table, delimiters=best)
    return dialect.delimiter if dialect and dialect.delimiter in best else best[0]


def _are_aligned_by_tabs(rows: list[_Row]) -> bool:
    """Many rows differ in their number of cells, but hardly in the number of filled ones."""
    width = _usual_width(rows)
    n_alike = sum(len(row.cells) == width for row in rows)
    filled = Counter(len(row.filled) for row in rows if len(row.filled) > 1)
    return n_alike < 0.7 * len(rows) and max(filled.values(), default=0) >= 0.9 * len(rows)


def _n_named(row: _Row, wanted: set[str]) -> int:
    return len(wanted.intersection(map(name_key, _uncommented(row.cells)))) if wanted else 0


def _uncommented(header: list[str]) -> list[str]:
    """NumPy writes its header as a comment."""
    return [header[0].removeprefix("# ").strip(), *header[1:]]


def _header(rows: list[_Row], width: int, wanted: set[str]) -> int:
    """The first row with the most expected names, or else the first full one."""

    def merit(at: int) -> tuple[float, ...]:
        row = rows[at]
        fits = len(row.filled) <= width <= len(row.cells) + 1
        full = fits and len(row.filled) > width / 2
        return _n_named(row, wanted) * (1 + full), full, not row.is_comment

    return max(range(min(len(rows), HEADER_LINES)), key=merit)


def _is_full(row: _Row, width: int) -> bool:
    return len(row.cells) == width and len(row.filled) > width / 2


def _is_record(row: _Row, width: int) -> bool:
    return width > 2 and _is_full(row, width) and row.n_numbers > 0 and not row.is_comment


def _first_data_row(rows: list[_Row], width: int) -> int:
    for at, row in enumerate(rows):
        if _is_full(row, width) and not row.cells[0].startswith("# "):
            return at
        # A ragged or sparse row must be reported, not taken for a title.
        numeric = row.n_numbers >= len(row.filled) / 2 and len(row.cells) > width / 2
        if numeric and not row.is_comment:
            return at
    return 0


def _names(header: list[str], body: list[_Row]) -> list[str]:
    """One name for each cell of a usual row; empty where the header gives none."""
    names = _uncommented(header)
    width = _usual_width(body, preferred=len(names))
    usual = [row.cells for row in body if len(row.cells) == width]
    if names[0] == "#" and width == len(names) - 1:
        return names[1:]
    if not any(names[width:]):
        names = names[:width]
    if width > len(names) and not any(any(row[len(names) :]) for row in usual):
        return names + [""] * (width - len(names))
    if width == len(names) + 1 and width > 2 and _are_row_names([row[0] for row in usual]):
        return ["", *names]
    return names


def _are_row_names(column: list[str]) -> bool:
    """Words or row numbers. A single row, or other numbers, may as well be a ragged line."""
    counts = all(cell.isdigit() for cell in column) and column[0] in ("0", "1")
    words = not any(map(_is_numeric, column))
    return len(column) > 2 and (words or (counts and len(set(column)) == len(column)))


def _is_data(header: list[str], body: list[list[str]], wanted: set[str]) -> bool:
    """Whether the supposed header is like the rows under it."""
    keys = [name_key(name) for name in header]
    body = [row for row in body if row != header]
    if not body or len(header) != len(body[0]) or (len(wanted) > 1 and wanted <= set(keys)):
        return False
    filled = [name for name in header if name]
    if filled == [str(position) for position in range(len(filled))]:  # as pandas numbers columns
        return False
    like_data = [
        bool(name) and (bool(_is_numeric(name)) or name in column)
        for name, column in zip(header, zip(*body, strict=True), strict=True)
    ]
    if any(key in wanted and not alike for key, alike in zip(keys, like_data, strict=True)):
        return False
    return sum(like_data) >= len(filled) / 2


def _decimal_marks(
    body: list[list[str]], width: int, delimiter: str, given: str | None
) -> list[str]:
    """Each column's own mark where a cell proves it, and else the mark of the other columns."""
    if given:
        return [given] * width
    columns = zip(*body, strict=True) if body else [()] * width
    own = [_proven_mark(dict.fromkeys(column)) for column in columns]
    proven = set(own) - {""}
    if len(proven) == 1:
        usual = proven.pop()
    else:
        usual = untyped.DOUBTFUL if proven or delimiter == ";" else ""
    return [mark or usual for mark in own]


def _proven_mark(column: Iterable[str]) -> str:
    votes: Counter[str] = Counter()
    for cell in column:
        if cell.isdigit() or cell.lower() in _BLANKS:
            continue
        number = _FORMATTING.sub("", cell)
        point, comma = _has_point(number), _has_comma(number)
        if not (point and comma):
            vote = "." if point else "," if comma else ""
            votes[vote] += 1
            if votes[vote] == _DECIDING_VOTES:
                break
    return max(("", ".", ","), key=votes.__getitem__)


def _warnings(
    where: str, lines: list[str], skipped: list[_Row], header: list[str], names: list[str]
) -> list[str]:
    if header and len(header) < len(names) and not names[0] and header[0]:
        return [f"{where} has one name too few in its header. Its first column is called column_0."]
    titles = [row for row in skipped if not row.is_comment]
    if titles and (not header or any(_is_record(row, len(names)) for row in titles)):
        first = quote(lines[titles[0].start].strip())
        return [f"{where}: the lines above the table are skipped, starting with {first}."]
    return []
