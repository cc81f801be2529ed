"""Numbers, booleans and vectors out of columns of any type, text included."""

import re
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..io.untyped import DECIMAL_KEY, DOUBTFUL, GROUPED, WITH_COMMA, WITH_POINT
from . import cells, durations

_CURRENCY = "[$€£¥₹]"
_SPACED = rf"{GROUPED}(?:[ '\x{{2019}}]\d\d\d)+(?:[.,]\d*)?"


class Numbers(NamedTuple):
    """`values` has NaN where a cell is missing or `bad`. A `doubtful` cell is also `bad`."""

    values: np.ndarray
    bad: np.ndarray
    doubtful: np.ndarray


def decimal_mark(field: pa.Field) -> str | None:
    """The decimal mark of a CSV column, or None if the column has a type of its own."""
    mark = (field.metadata or {}).get(DECIMAL_KEY)
    return None if mark is None or cells.flat_type(field.type) != pa.string() else mark.decode()


def read_numbers(column: pa.Array, decimal: str | None = None, unit: str = "") -> Numbers:
    """Read a column as float64. Text may have `unit`, or else a currency sign, by its numbers."""
    array = cells.flat(column)
    read = _read(array, decimal, unit)
    if unit in durations.SECONDS_IN:
        return _with_durations(array, read, durations.SECONDS_IN[unit])
    if unit != "%":
        return read
    # A bare 0.5 may be 0.5% or 50%.
    bare = ~cells.matches(cells.as_text(array), ".*[%\uff05].*") & (np.abs(read.values) > 0)
    return Numbers(np.where(bare, np.nan, read.values), read.bad | bare, read.doubtful)


def read_booleans(column: pa.Array) -> Numbers:
    """Read true and false, in any usual spelling, as 1 and 0."""
    values, index = cells.distinct(column)
    keys = pc.ascii_lower(cells.category_key(values))
    truths = np.array([cells.TRUTHS.get(key, np.nan) for key in keys.to_pylist()], dtype=float)
    bad = np.isnan(truths) & ~cells.is_blank(keys)
    return Numbers(truths[index], bad[index], np.zeros(len(index), dtype=bool))


def as_lists(column: pa.Array) -> pa.Array:
    """A column of lists. Text such as `[0.5, 2]` is split, and other text gives an empty list."""
    array = cells.flat(column)
    if cells.is_list(array.type):
        return array
    text = cells.tidy(array)
    text = cells.blank_out(text, cells.is_blank(text))
    inside = cells.trim(pc.utf8_trim(text, "[]{}()"))
    return pc.split_pattern_regex(inside, r"\s*,\s*|\s+")


def read_vectors(column: pa.Array, width: int) -> Numbers:
    """Read lists of `width` numbers as an (n, width) matrix. A null list is all missing."""
    lists = as_lists(column)
    fits = cells.flags(pc.equal(lists.value_lengths(), width))
    items = read_numbers(lists.filter(fits).flatten(), ".")
    values = np.full((len(lists), width), np.nan)
    values[fits] = items.values.reshape(-1, width)
    bad = ~fits & cells.flags(lists.is_valid())
    bad[fits] = items.bad.reshape(-1, width).any(axis=1)
    return Numbers(values, bad, np.zeros(len(lists), dtype=bool))


def _read(array: pa.Array, decimal: str | None, unit: str) -> Numbers:
    kind = array.type
    if pa.types.is_duration(kind):
        ticks = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}[kind.unit]
        return _all_good(_floats(array.cast(pa.int64())) / ticks)
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or kind in (pa.bool_(), pa.null()):
        return _all_good(_floats(array))
    # Decimals go by way of text too, since Arrow's direct cast can miss the nearest float.
    text = cells.as_text(array)
    with suppress(pa.ArrowInvalid):
        _cast_simple(text[:20], decimal)  # a cast that fails in every cell is slow
        return _all_good(_cast_simple(text, decimal))
    texts, index = cells.distinct(text)
    return Numbers(*(part[index] for part in _parse(texts, decimal, unit)))


def _with_durations(array: pa.Array, read: Numbers, seconds_in_unit: float) -> Numbers:
    """In a column of time spans, also read those of a type or a spelling of their own."""
    if pa.types.is_duration(array.type):
        return read._replace(values=read.values / seconds_in_unit)
    if not read.bad.any():
        return read
    values, bad = read.values.copy(), read.bad.copy()
    values[bad] = durations.read_seconds(cells.tidy(array.filter(bad))) / seconds_in_unit
    return Numbers(values, bad & np.isnan(values), read.doubtful)


def _cast_simple(text: pa.Array, decimal: str | None) -> np.ndarray:
    """The quick way, for text that holds only bare numbers and blanks."""
    if decimal in (",", DOUBTFUL) and pc.any(pc.match_substring(text, ".")).as_py():
        raise pa.ArrowInvalid("a point may be grouping thousands")
    if decimal == ",":
        text = pc.replace_substring(text, ",", ".")
    try:
        return _floats(text)
    except pa.ArrowInvalid:
        text = cells.trim(text)
        return _floats(cells.blank_out(text, cells.is_blank(text)))


def _floats(array: pa.Array) -> np.ndarray:
    return array.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def _all_good(values: np.ndarray) -> Numbers:
    none = np.zeros(len(values), dtype=bool)
    return Numbers(values, none, none)


def _parse(text: pa.Array, decimal: str | None, unit: str) -> Numbers:
    text = cells.trim(text)
    blank = cells.is_blank(text)
    values, doubtful = _by_decimal_mark(text, decimal)
    odd = np.isnan(values) & ~blank & ~doubtful
    if odd.any():
        values[odd], doubtful[odd] = _by_decimal_mark(
            _strip_formatting(text.filter(odd), unit), decimal
        )
    return Numbers(values, np.isnan(values) & ~blank, doubtful)


def _by_decimal_mark(text: pa.Array, decimal: str | None) -> tuple[np.ndarray, np.ndarray]:
    """The values, and which cells could be read in two ways and so were not read."""
    doubtful = np.zeros(len(text), dtype=bool)
    if decimal in (".", ","):
        return _with_mark(text, decimal), doubtful
    with_point, with_comma = _with_mark(text, "."), _with_mark(text, ",")
    doubtful = np.isfinite(with_point) & np.isfinite(with_comma) & (with_point != with_comma)
    if decimal != DOUBTFUL:
        doubtful &= cells.flags(pc.match_substring(text, ","))
    values = np.where(np.isnan(with_point), with_comma, with_point)
    values[doubtful] = np.nan
    return values, doubtful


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
