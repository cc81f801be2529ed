"""Numbers and booleans out of columns of any type, text included."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..io.untyped import DOUBTFUL, GROUPED, WITH_COMMA, WITH_POINT
from . import cells, durations, units
from .chunks import Parsed, decimal_mark  # noqa: F401

PADDED_CODE = r"0\d+"  # as in 007, which a number would not keep

_INFINITY = "inf(?:inity)?"
_DIGITS = rf"[.,]?\d(?:[\d.,'\x{{2019}} ]*\d)?(?:e[+-]?\d+)?|{_INFINITY}\b"
_BEFORE = r"\D{0,8}\pL\.|\D{0,10}?"  # The point in Rs.500 is no decimal mark.
_CELL = rf"(?i)^(?P<before>{_BEFORE})(?P<digits>{_DIGITS})(?P<after>\D{{0,20}}|\D*\pL[23])$"
# Thousands set off by spaces or apostrophes, and India's lakhs
_SPACED = rf"{GROUPED}(?:[ '\x{{2019}}]\d\d\d)+(?:[.,]\d*)?"
_LAKHS = r"\d\d?(?:,\d\d)+,\d\d\d(?:\.\d*)?"
_FEW_CELLS = 2_000  # which take less time to match than `_CELL` takes to compile
_FAILED_FORMULAS = ("#div/0!", "#value!", "#num!", "#ref!")


class Notation(NamedTuple):
    """How a column writes its numbers.

    `unit` may stand beside them; with none, a currency may. Words of the `scale` are converted.
    With `any_mark`, so may anything else. `decimal` settles a cell such as 1,234.
    """

    unit: str = ""
    scale: str = ""
    any_mark: bool = False
    decimal: str = ""


class Split(NamedTuple):
    """Each cell's digits, and in `shapes` its index into `affixes`. None there is no number."""

    digits: pa.Array
    shapes: np.ndarray
    affixes: list[units.Affixes | None]


def read_numbers(
    column: pa.Array, decimal: str | None = None, notation: Notation | None = None
) -> Parsed:
    """Read a column as float64. `decimal` is the mark of the file that it comes from."""
    array, notation = cells.flat(column), notation or Notation()
    read = _read(array, decimal, notation)
    if seconds_in_unit := units.SCALES["time"].get(notation.unit):
        return _with_durations(array, read, seconds_in_unit)
    if notation.unit != "%" or notation.any_mark:
        return read
    # A bare 0.5 may be 0.5% or 50%.
    bare = ~cells.matches(cells.as_text(array), ".*[%\uff05].*") & (np.abs(read.values) > 0)
    return Parsed(np.where(bare, np.nan, read.values), read.bad | bare, read.ambiguous)


def read_marks(column: pa.Array, notation: Notation) -> pa.Array:
    """What stands beside each number and is not converted, or null for a cell that is none."""
    text, index = cells.distinct(column)
    found = split(cells.as_text(text))
    marks = [one and one.meaning(notation.scale, notation.unit)[1] for one in found.affixes]
    return pa.array(marks, pa.string()).take(found.shapes[index])


def read_booleans(column: pa.Array) -> Parsed:
    """Read true and false, in any usual spelling, as 1 and 0."""
    values, index = cells.distinct(column)
    keys = pc.ascii_lower(cells.category_key(values))
    truths = np.array([cells.TRUTHS.get(key, np.nan) for key in keys.to_pylist()], dtype=float)
    bad = np.isnan(truths) & ~cells.is_blank(keys)
    return Parsed.of(truths[index], bad[index])


def read_plain(text: pa.Array, decimal: str | None) -> np.ndarray | None:
    """The quick way, for text that holds only bare numbers and blanks."""
    if len(text) > 20 and read_plain(text[:20], decimal) is None:
        return None  # a cast that fails in every cell is slow
    if decimal in (",", DOUBTFUL) and pc.any(pc.match_substring(text, ".")).as_py():
        return None  # a point may be grouping thousands
    if decimal == ",":
        text = pc.replace_substring(text, ",", ".")
    with suppress(pa.ArrowInvalid):
        return _floats(text)
    with suppress(pa.ArrowInvalid):
        text = cells.trim(text)
        return _floats(cells.blank_out(text, cells.is_blank(text)))
    return None


def are_plain(column: pa.Array | pa.ChunkedArray, decimal: str | None) -> bool:
    """Whether every cell is blank or a bare number, and none is a padded code."""
    if cells.flat_type(column.type) != pa.string():
        return cells.is_number(cells.flat_type(column.type))
    text = cells.trim(cells.flat(column))
    if read_plain(text, decimal) is None:
        return False
    return not cells.matches(text.filter(pc.starts_with(text, "0")), PADDED_CODE).any()


def split(text: pa.Array) -> Split:
    """Part the digits from what spreadsheets, accountants and people put around them."""
    text = cells.blank_out(text, cells.flags(pc.greater(pc.binary_length(text), 100)))
    if not pc.all(pc.string_is_ascii(text)).as_py():
        text = pc.replace_substring_regex(pc.utf8_normalize(text, "NFKC"), "[\u2212\u2013]", "-")
        text = pc.replace_substring(text, "∞", "inf")
    text = cells.trim(text)
    digits, shapes = _split_like_the_first(text)
    if (others := cells.flags(digits.is_null())).any():
        own_digits, own_shapes = _split_each(text.filter(others))
        digits = pc.replace_with_mask(digits, others, own_digits)
        shapes = pc.replace_with_mask(shapes, others, own_shapes)
    shapes, index = cells.distinct(shapes)
    affixes = [shape and units.affixes(*shape.split("0")) for shape in shapes.to_pylist()]
    return Split(digits, index, affixes)


def learn_decimal(text: pa.Array) -> str:
    """The decimal mark that these different cells show, also by how they set off thousands."""
    found = split(text)
    digits = found.digits.drop_null()
    is_point, is_comma = cells.matches(digits, WITH_POINT), cells.matches(digits, WITH_COMMA)
    if (is_point & ~is_comma).any() != (is_comma & ~is_point).any():
        return "." if (is_point & ~is_comma).any() else ","
    marks = {m for m in ".," if cells.matches(digits, rf"{GROUPED}[{m}]\d\d\d").any()}
    if len(marks) != 1 or cells.matches(digits, r"\d{4,}").any():
        return ""
    # Beside 924, a 1,291 is no fraction. Nor are dollars and pounds written with a decimal comma.
    in_dollars = marks == {","} and any(a and a.before in ("$", "£") for a in found.affixes)
    if in_dollars or cells.matches(digits, r"[1-9]\d\d").sum() >= 3:
        return "," if marks == {"."} else "."
    return ""


def _split_each(text: pa.Array) -> tuple[pa.Array, pa.Array]:
    """The digits, and each cell with a 0 in their place."""
    found = pc.extract_regex(text, _CELL)
    before, digits, after = (pc.struct_field(found, [at]) for at in range(3))
    for pattern, marks in ((_SPACED, r"[ '\x{2019}]"), (_LAKHS, ",")):
        if (is_grouped := cells.matches(digits, pattern)).any():
            digits = pc.if_else(is_grouped, pc.replace_substring_regex(digits, marks, ""), digits)
    return digits, pc.binary_join_element_wise(before, after, "0")


def _split_like_the_first(text: pa.Array) -> tuple[pa.Array, pa.Array]:
    """The quick way, since most cells of a column have one shape. The others are null."""
    if len(text) <= _FEW_CELLS or not len(shapes := _split_each(text[:10])[1].drop_null()):
        return (pa.nulls(len(text), pa.string()),) * 2
    before, after = shapes[0].as_py().split("0")
    start, end = ("".join(rf"\x{{{ord(c):x}}}" for c in side) for side in (before, after))
    fits = pc.match_substring_regex(text, rf"^{start}(?:\d[\d.,]*)?\d{end}$")
    digits = pc.utf8_slice_codeunits(text, len(before), -len(after) or None)
    fits = cells.flags(fits) & ~cells.matches(digits, _LAKHS)
    return pc.if_else(fits, digits, None), pc.if_else(fits, shapes[0], None)


def _read(array: pa.Array, decimal: str | None, notation: Notation) -> Parsed:
    kind = array.type
    if pa.types.is_duration(kind):
        ticks = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}[kind.unit]
        return Parsed.of(_floats(array.cast(pa.int64())) / ticks)
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or kind in (pa.bool_(), pa.null()):
        return Parsed.of(_floats(array))
    if kind == pa.string() and notation.decimal == ",":
        decimal = decimal or DOUBTFUL
    # Decimals go by way of text too, since Arrow's direct cast can miss the nearest float.
    text = cells.as_text(array)
    if (values := read_plain(text, decimal)) is not None:
        return Parsed.of(values)
    texts, index = cells.distinct(text)
    return Parsed(*(part[index] for part in _parse(cells.trim(texts), decimal, notation)[:3]))


def _with_durations(array: pa.Array, read: Parsed, seconds_in_unit: float) -> Parsed:
    """In a column of time spans, also read those of a type or a spelling of their own."""
    if pa.types.is_duration(array.type):
        return read._replace(values=read.values / seconds_in_unit)
    if not read.bad.any():
        return read
    values, bad = read.values.copy(), read.bad.copy()
    values[bad] = durations.read_seconds(cells.tidy(array.filter(bad))) / seconds_in_unit
    return Parsed(values, bad & np.isnan(values), read.ambiguous)


def _floats(array: pa.Array) -> np.ndarray:
    return array.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def _parse(text: pa.Array, decimal: str | None, notation: Notation) -> Parsed:
    blank = cells.is_blank(text, cells.BLANKS + cells.MAYBE_BLANKS + _FAILED_FORMULAS)
    digits, factors = cells.blank_out(text, blank), np.ones(len(text))
    if (formatted := ~blank & ~cells.matches(text, f"{WITH_POINT}|{WITH_COMMA}")).any():
        odd = text.filter(formatted)
        if (is_truth := cells.matches(odd, "true|false")).any():
            odd = pc.if_else(is_truth, pc.if_else(cells.matches(odd, "true"), "1", "0"), odd)
        found = split(odd)
        factors[formatted] = np.array([_factor(a, notation) for a in found.affixes])[found.shapes]
        digits = pc.replace_with_mask(digits, formatted, found.digits)
    values, ambiguous = _by_decimal_mark(digits, decimal, notation.decimal)
    values *= factors
    return Parsed(values, np.isnan(values) & ~blank, ambiguous & ~np.isnan(factors))


def _factor(affixes: units.Affixes | None, notation: Notation) -> float:
    """NaN where a mark stands beside the number that the column does not have."""
    if affixes is None:
        return np.nan
    factor, mark = affixes.meaning(notation.scale, notation.unit)
    is_usual = mark == units.mark_key(notation.unit) if notation.unit else units.is_currency(mark)
    return factor if not mark or is_usual or notation.any_mark else np.nan


def _by_decimal_mark(
    text: pa.Array, decimal: str | None, usual: str
) -> tuple[np.ndarray, np.ndarray]:
    """The values, and which cells could be read in two ways and so were not read."""
    if decimal in (".", ",") and usual in ("", decimal):
        return _with_mark(text, decimal), np.zeros(len(text), dtype=bool)
    first = _with_mark(text, usual or ".")
    if usual and decimal not in (".", ",") and np.isnan(first).sum() == text.null_count:
        return first, np.zeros(len(text), dtype=bool)
    second = _with_mark(text, "." if usual == "," else ",")
    if decimal in (".", ","):
        # The file's mark holds, unless the cells can only be read as training's were.
        as_trained = np.isnan(first).sum() < np.isnan(second).sum()
        return first if as_trained else second, np.zeros(len(text), dtype=bool)
    values = np.where(np.isnan(first), second, first)
    ambiguous = np.isfinite(first) & np.isfinite(second) & (first != second)
    if usual and not (np.isnan(first) & np.isfinite(second)).any():
        ambiguous[:] = False  # No cell speaks against the column's usual mark.
    elif decimal != DOUBTFUL:
        ambiguous &= cells.flags(pc.match_substring(text, ","))
    values[ambiguous] = np.nan
    return values, ambiguous


def _with_mark(text: pa.Array, mark: str) -> np.ndarray:
    pattern, grouping = (WITH_POINT, ",") if mark == "." else (WITH_COMMA, ".")
    numbers = cells.blank_out(text, ~cells.matches(text, f"{pattern}|{_INFINITY}"))
    numbers = pc.replace_substring(pc.replace_substring(numbers, grouping, ""), mark, ".")
    return np.array(_floats(numbers))
