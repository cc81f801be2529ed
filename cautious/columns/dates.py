"""Moments out of columns of any type: dates and times, their text, and serial numbers."""

import re
from contextlib import suppress
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from . import cells, numbers
from .chunks import Moments

DateOrder = Literal["", "day first", "month first"]
DATE_ADVICE = (
    "A date such as 01/02/2026 cannot be read unless other cells show whether the day or the month "
    "comes first. Write dates as 2026-02-01."
)
DAY, HOUR = 86_400, 3_600
TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_SPREADSHEET_EPOCH = 25_569  # 1970-01-01, in days

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"(?:[012]?\d|3[01])"
_YEAR = r"(?:19|20)\d\d"
_DATE = "|".join(
    [
        rf"\d{{4}}[-/.]{_DAY}[-/.]{_DAY}",
        rf"{_DAY}[-/.] ?{_DAY}[-/.] ?(?:\d\d|\d{{4}})",
        rf"{_DAY}(?:st|nd|rd|th|\.)?[-/ ]?{_MONTH},?[-/ ]?(?:\d\d|\d{{4}})",
        rf"{_MONTH}[- ](?:{_DAY}(?:st|nd|rd|th)?,? )?(?:\d\d|\d{{4}})",
        rf"{_DAY}-{_MONTH}",
        rf"{_YEAR}[-/](?:0[1-9]|1[0-2])",
        rf"{_YEAR}年{_DAY}月{_DAY}日",
    ]
)
_ZONE = r"(?: ?(?:[a-z]{1,4}|[+-]\d\d?(?::?\d\d)?))*(?: ?[\[(][\w/+ -]+[\])]| \w+/[\w/]+)?"
_TIME = (
    rf"(?:(?:[01]?\d|2[0-4]):[0-5]\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]\.?m\.?)?|\d\d? ?[ap]m){_ZONE}"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_BEFORE_TIME = r"(?:t|:|,? +(?:at )?)"
MOMENT = rf"{_WEEKDAY}(?:{_DATE})(?:{_BEFORE_TIME}{_TIME})?|\d{{8}}t\d{{6}}z?|{_TIME}"
# Only for cells that match MOMENT.
_SPLIT = (
    rf"(?i)^(?:(?P<date>.{{5,}}?){_BEFORE_TIME})??(?P<hour>\d\d?)"
    r"(?P<rest>(?::\d\d(?::\d\d)?|\s?[ap]m))(?:[.,]\d+)?(?P<tail>(?:[^:\d].*)?)$"
)
_YEAR_LAST = r"(?P<first>\d\d?)(?P<mark>[-/.]) ?(?P<second>\d\d?)[-/.] ?(?:\d\d|\d{4})(?:\D.*)?"
_NO_DATE = r"0+|-1|9+|0+[-/.]0+[-/.]0+(?:\D.*)?"  # how databases write that there is none


class OrderSigns(NamedTuple):
    """How many cells can only have the day first, such as 13/02/2026, and how many the month."""

    day_first: int = 0
    month_first: int = 0

    def order(self, otherwise: DateOrder) -> DateOrder:
        """What nearly all of them show. A column that mixes both ways has no order."""
        if not any(self):
            return otherwise
        if min(self) > max(self) / 10:
            return ""
        return "day first" if self.day_first > self.month_first else "month first"


def read_moments(column: pa.Array, order: DateOrder = "", decimal: str | None = None) -> Moments:
    """With no `order`, a date that reads in two ways, such as 01/02/2026, is bad."""
    array = cells.flat(column)
    if pa.types.is_date(array.type):
        array = array.cast(pa.timestamp("ms"))
    if pa.types.is_timestamp(array.type) or pa.types.is_time(array.type):
        return _from_type(array)
    if array.type == pa.string() and (moments := _from_iso(array)) is not None:
        return moments
    values, index = cells.distinct(array)
    text = cells.tidy(values)
    spelt = cells.matches(text, MOMENT)
    found = _unzoned(np.full(len(text), np.nan))
    counts = numbers.read_numbers(values.filter(~spelt), decimal).values
    for chosen, part in ((~spelt, _from_numbers(counts)), (spelt, _from_text(text, spelt, order))):
        for whole, some in zip(found, part, strict=True):
            whole[chosen] = some
    unread = np.isnan(found.seconds)
    text = text.filter(unread)
    found.bad[unread] = ~cells.is_blank(text) & ~cells.matches(text, _NO_DATE)
    return Moments(*(part[index] for part in found))


def read_times(column: pa.Array, order: DateOrder, decimal: str | None) -> np.ndarray:
    """Numbers that put the rows in order of time, from dates or plain numbers. NaN becomes -inf."""
    times = read_moments(column, order, decimal).instants
    if not pa.types.is_temporal(column.type):
        # A counter may pass through the range of serial dates.
        counts = numbers.read_numbers(column, decimal).values
        times = np.where(np.isnan(counts), times, counts)
    return np.where(np.isnan(times), -np.inf, times)


def order_signs(column: pa.Array | pa.ChunkedArray) -> OrderSigns:
    if cells.flat_type(column.type) != pa.string():
        return OrderSigns()
    values, rows = cells.distinct(column)
    values = cells.trim(values)
    is_year_last = cells.matches(values, _YEAR_LAST)
    days, index = cells.distinct(pc.utf8_slice_codeunits(values.filter(is_year_last), 0, 12))
    counts = np.bincount(index, np.bincount(rows, minlength=len(values))[is_year_last], len(days))
    found = pc.extract_regex(days, f"^{_YEAR_LAST}")
    first, second = (found.field(name).cast(pa.int64()).to_numpy() for name in ("first", "second"))
    day_first, month_first = (first > 12) & (second <= 12), (second > 12) & (first <= 12)
    return OrderSigns(int(counts[day_first].sum()), int(counts[month_first].sum()))


def learn_order(*parts: pa.Array | pa.ChunkedArray) -> DateOrder:
    """Which comes first in a column of dates such as 13/02/2026, if any of them shows it."""
    return OrderSigns(*np.sum([order_signs(part) for part in parts], axis=0).tolist()).order("")


def on_clock_of(zone: str, moments: Moments) -> np.ndarray:
    """The moments' seconds on the clock of a zone, or as they are written if `zone` is empty.

    A zone such as +01:00 is all that a text shows of a place, whose clocks may move by an hour.
    """
    moved = np.isfinite(moments.offsets + moments.seconds)
    if zone.startswith(("+", "-")):
        moved &= moments.in_utc | (np.abs(moments.offsets - _offset(zone)) > HOUR)
    if not zone or not moved.any():
        return moments.seconds
    instants = pa.array(moments.instants[moved].astype(np.int64), pa.timestamp("s", zone))
    seconds = moments.seconds.copy()
    seconds[moved] = _from_type(instants).seconds
    return seconds


def _unzoned(seconds: np.ndarray) -> Moments:
    n = len(seconds)
    return Moments(seconds, np.full(n, np.nan), np.zeros(n, bool), np.zeros(n, bool))


def _from_type(array: pa.Array) -> Moments:
    ticks = array.view(pa.int64() if array.type.bit_width == 64 else pa.int32())
    whole = np.floor_divide(ticks.fill_null(0).to_numpy(), TICKS[array.type.unit])
    moments = _unzoned(np.where(cells.flags(array.is_valid()), whole, np.nan))
    if not (zone := getattr(array.type, "tz", None)):
        return moments
    local = pc.local_timestamp(pa.array(whole, pa.timestamp("s", zone))).cast(pa.int64())
    offsets = (local.to_numpy() - whole).astype(float)
    in_utc = np.full(len(array), zone in ("UTC", "Etc/UTC", "+00:00"))
    return Moments(moments.seconds + offsets, offsets, in_utc, moments.bad)


def _from_numbers(values: np.ndarray) -> Moments:
    """20261201, a spreadsheet's serial days, or seconds to nanoseconds since 1970."""
    seconds, offsets, in_utc, _ = moments = _unzoned(np.full(len(values), np.nan))
    serial = (values >= 10_000) & (values < 100_000)
    seconds[serial] = np.round((values[serial] - _SPREADSHEET_EPOCH) * DAY)
    packed = (values >= 19_000_101) & (values <= 21_001_231) | (values == 99_991_231)
    digits = pa.array(values[packed].astype(np.int64)).cast(pa.string())
    seconds[packed] = _from_type(pc.strptime(digits, "%Y%m%d", "s", error_is_null=True)).seconds
    for ticks in TICKS.values():
        counted = (values >= 1e8 * ticks) & (values < 1e10 * ticks)
        seconds[counted], offsets[counted], in_utc[counted] = values[counted] // ticks, 0, True
    return moments


def _from_iso(text: pa.Array) -> Moments | None:
    """The quick way, for a column that Arrow itself can read."""
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            text[:20].cast(pa.timestamp("us", zone))  # a cast that fails in every cell is slow
            moments = _from_type(text.cast(pa.timestamp("us", zone)))
            if zone is None:
                return moments
            ends = pc.utf8_slice_codeunits(text.fill_null(""), -6)
            offsets, in_utc = _zones(pc.replace_substring_regex(ends, r"^[^Z+-]*", ""))
            return Moments(moments.seconds + offsets, offsets, in_utc, moments.bad)
    return None


def _from_text(all_text: pa.Array, spelt: np.ndarray, order: DateOrder) -> Moments:
    """Days, times of day and zones are read apart, since each has few different values."""
    text = all_text.filter(spelt)
    if (moments := _from_iso(text)) is not None:
        return moments
    text = pc.replace_substring_regex(text, r"(?i)^(\d{8})t(\d\d)(\d\d)", r"\1 \2:\3:")
    found = pc.extract_regex(text, _SPLIT)
    date, hour, rest, tail = (pc.struct_field(found, [at]) for at in range(4))
    seconds = _days(pc.coalesce(date, text), order)
    clocks, index = cells.distinct(pc.binary_join_element_wise(hour, rest, tail, ""))
    seconds += _times_of_day(clocks.fill_null("0"))[index]
    return Moments(seconds, *_zones(tail.fill_null("")), np.zeros(len(text), bool))


def _days(text: pa.Array, order: DateOrder) -> np.ndarray:
    """A time with no date lies on the first day of 1970."""
    text, index = cells.distinct(text)
    text = pc.replace_substring_regex(text, r"(\d+)年(\d+)月(\d+)日", r"\1-\2-\3")
    text = pc.if_else(pc.equal(text, ""), "1970-01-01", text)
    seconds = _parse(text, day_first=False)
    if order != "month first" and (year_last := cells.matches(text, _YEAR_LAST)).any():
        other = _parse(text.filter(year_last), day_first=True)
        # No country writes the month first between full stops.
        dotted = cells.matches(text.filter(year_last), r"\d+\..*")
        settled = (order == "day first") | dotted | (other == seconds[year_last])
        seconds[year_last] = np.where(settled, other, np.nan)
    return seconds[index]


def _parse(text: pa.Array, day_first: bool) -> np.ndarray:
    import pandas as pd

    days = pd.to_datetime(text.to_pandas(), format="mixed", dayfirst=day_first, errors="coerce")
    return _from_type(pa.array(days)).seconds


def _times_of_day(text: pa.Array) -> np.ndarray:
    found = pc.extract_regex(text, r"(?i)^(?P<h>\d+):?(?P<m>\d*):?(?P<s>\d*) ?(?P<half>[ap]\.?m|)")
    hours, minutes, seconds = (
        pc.utf8_lpad(found.field(name), 1, "0").cast(pa.float64()).to_numpy() for name in "hms"
    )
    half = found.field("half")
    on_dial = hours % 12 + 12 * cells.matches(half, "p.*")
    return HOUR * np.where(cells.matches(half, ""), hours, on_dial) + 60 * minutes + seconds


def _zones(text: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The `offsets` and `in_utc` of `Moments`, from what follows each time of day."""
    zones, index = cells.distinct(text)
    in_utc = cells.matches(zones, r"(?:[^+-]* )?(?:z|utc|gmt)\b[^+-]*")
    offsets = np.where(in_utc, 0.0, [_offset(zone) for zone in zones.to_pylist()])
    return offsets[index], in_utc[index]


def _offset(zone: str) -> float:
    if not (found := re.search(r"([+-])(\d\d?):?(\d\d)?", zone)):
        return np.nan
    return int(found[1] + "1") * (HOUR * int(found[2]) + 60 * int(found[3] or 0))
