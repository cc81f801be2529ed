"""Numbers and booleans out of columns of any type, text included."""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..io.untyped import DOUBTFUL, GROUPED, WITH_COMMA, WITH_POINT
from . import cells, durations
from .chunks import Parsed, decimal_mark  # noqa: F401

PADDED_CODE = r"0\d+"  # as in 007, which a number would not keep
_CURRENCY = "[$€£¥₹]"
_SPACED = rf"{GROUPED}(?:[ '\x{{2019}}]\d\d\d)+(?:[.,]\d*)?"


def read_numbers(column: pa.Array, decimal: str | None = None, unit: str = "") -> Parsed:
    """Read a column as float64. Text may have `unit`, or else a currency sign, by its numbers."""
    array = cells.flat(column)
    read = _read(array, decimal, unit)
    if unit in durations.SECONDS_IN:
        return _with_durations(array, read, durations.SECONDS_IN[unit])
    if unit != "%":
        return read
    # A bare 0.5 may be 0.5% or 50%.
    bare = ~cells.matches(cells.as_text(array), ".*[%\uff05].*") & (np.abs(read.values) > 0)
    return Parsed(np.where(bare, np.nan, read.values), read.bad | bare, read.ambiguous)


def are_plain(column: pa.Array | pa.ChunkedArray, decimal: str | None) -> bool:
    """Whether every cell is blank or a bare number, and none is a padded code."""
    if cells.flat_type(column.type) != pa.string():
        return cells.is_number(cells.flat_type(column.type))
    text = cells.trim(cells.flat(column))
    if _plain(text, decimal) is None:
        return False
    return not cells.matches(text.filter(pc.starts_with(text, "0")), PADDED_CODE).any()


def read_booleans(column: pa.Array) -> Parsed:
    """Read true and false, in any usual spelling, as 1 and 0."""
    values, index = cells.distinct(column)
    keys = pc.ascii_lower(cells.category_key(values))
    truths = np.array([cells.TRUTHS.get(key, np.nan) for key in keys.to_pylist()], dtype=float)
    bad = np.isnan(truths) & ~cells.is_blank(keys)
    return Parsed.of(truths[index], bad[index])


def _read(array: pa.Array, decimal: str | None, unit: str) -> Parsed:
    kind = array.type
    if pa.types.is_duration(kind):
        ticks = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}[kind.unit]
        return Parsed.of(_floats(array.cast(pa.int64())) / ticks)
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or kind in (pa.bool_(), pa.null()):
        return Parsed.of(_floats(array))
    # Decimals go by way of text too, since Arrow's direct cast can miss the nearest float.
    text = cells.as_text(array)
    if (values := _plain(text, decimal)) is not None:
        return Parsed.of(values)
    texts, index = cells.distinct(text)
    return Parsed(*(part[index] for part in _parse(texts, decimal, unit)[:3]))


def _with_durations(array: pa.Array, read: Parsed, seconds_in_unit: float) -> Parsed:
    """In a column of time spans, also read those of a type or a spelling of their own."""
    if pa.types.is_duration(array.type):
        return read._replace(values=read.values / seconds_in_unit)
    if not read.bad.any():
        return read
    values, bad = read.values.copy(), read.bad.copy()
    values[bad] = durations.read_seconds(cells.tidy(array.filter(bad))) / seconds_in_unit
    return Parsed(values, bad & np.isnan(values), read.ambiguous)


def _plain(text: pa.Array, decimal: str | None) -> np.ndarray | None:
    """The quick way, for text that holds only bare numbers and blanks."""
    if len(text) > 20 and _plain(text[:20], decimal) is None:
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


def _floats(array: pa.Array) -> np.ndarray:
    return array.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def _parse(text: pa.Array, decimal: str | None, unit: str) -> Parsed:
    text = cells.trim(text)
    blank = cells.is_blank(text)
    values, ambiguous = _by_decimal_mark(text, decimal)
    odd = np.isnan(values) & ~blank & ~ambiguous
    if odd.any():
        values[odd], ambiguous[odd] = _by_decimal_mark(
            _strip_formatting(text.filter(odd), unit), decimal
        )
    return Parsed(values, np.isnan(values) & ~blank, ambiguous)


def _by_decimal_mark(text: pa.Array, decimal: str | None) -> tuple[np.ndarray, np.ndarray]:
    """The values, and which cells could be read in two ways and so were not read."""
    ambiguous = np.zeros(len(text), dtype=bool)
    if decimal in (".", ","):
        return _with_mark(text, decimal), ambiguous
    with_point, with_comma = _with_mark(text, "."), _with_mark(text, ",")
    ambiguous = np.isfinite(with_point) & np.isfinite(with_comma) & (with_point != with_comma)
    if decimal != DOUBTFUL:
        ambiguous &= cells.flags(pc.match_substring(text, ","))
    values = np.where(np.isnan(with_point), with_comma, with_point)
    values[ambiguous] = np.nan
    return values, ambiguous


def _with_mark(text: pa.Array, mark: str) -> np.ndarray:
    pattern, grouping = (WITH_POINT, ",") if mark == "." else (WITH_COMMA, ".")
    numbers = cells.blank_out(text, ~cells.matches(text, pattern + "|[+-]?inf(?:inity)?"))
    numbers = pc.replace_substring(pc.replace_substring(numbers, grouping, ""), mark, ".")
    return np.array(_floats(numbers))


def _strip_formatting(text: pa.Array, unit: str) -> pa.Array:
    """Strip what spreadsheets and accountants put around and inside a number."""
    text = pc.replace_substring(pc.utf8_normalize(text, "NFKC"), "\u2212", "-")
    text = pc.replace_substring_regex(text, r"^\((.+)\)$|^(.*\d)-$", r"-\1\2")
    text = pc.replace_substring_regex(text, "(?i)^true$", "1")
    text = pc.replace_substring_regex(text, "(?i)^false$", "0")
    sign = re.escape(unit) or _CURRENCY
    text = pc.replace_substring_regex(text, rf"^([+-]?){sign} ?| ?{sign}$", r"\1")
    joined = pc.replace_substring_regex(text, r"[ '\x{2019}]", "")
    return pc.if_else(cells.matches(text, _SPACED), joined, text)
