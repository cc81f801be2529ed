"""Moments out of columns of any type: dates and times, their text, and serial numbers."""

from contextlib import suppress
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from . import cells, numbers

DateOrder = Literal["", "day first", "month first"]
DATE_ADVICE = (
    "A date such as 01/02/2026 cannot be read unless training showed whether the day or the month "
    "comes first. Write dates as 2026-02-01."
)

DAY = 86_400
_TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_SPREADSHEET_EPOCH = 25_569  # 1970-01-01, in days
_YEAR_LAST = r"(\d\d?)([-/.]) ?(\d\d?)[-/.] ?(?:\d\d|\d{4})(?:\D.*)?"
_TIME_ONLY = r"\d\d?:\d\d.*"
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
_TIME = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?(?: ?(?:[a-z]{1,4}|[+-]\d\d(?::?\d\d)?))*"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
MOMENT = rf"{_WEEKDAY}(?:{_DATE})(?:(?:t|,? ){_TIME})?|\d{{8}}t\d{{6}}z?|\d\d?:\d\d:\d\d(?:\.\d+)?"


class Moments(NamedTuple):
    """Seconds since 1970, in UTC where the zone is known; NaN where missing or `bad`."""

    seconds: np.ndarray
    bad: np.ndarray


def read_moments(column: pa.Array, order: DateOrder = "", decimal: str | None = None) -> Moments:
    """With no `order`, a date that reads in two ways, such as 01/02/2026, is bad."""
    array = cells.flat(column)
    if pa.types.is_date(array.type):
        array = array.cast(pa.timestamp("ms"))
    if pa.types.is_timestamp(array.type) or pa.types.is_time(array.type):
        ticks = array.view(pa.int64() if array.type.bit_width == 64 else pa.int32())
        whole = np.floor_divide(ticks.fill_null(0).to_numpy(), _TICKS[array.type.unit])
        seconds = np.where(cells.flags(array.is_valid()), whole, np.nan)
        return Moments(seconds, np.zeros(len(array), dtype=bool))
    values, index = cells.distinct(array)
    text = cells.tidy(values)
    seconds = _from_numbers(numbers.read_numbers(values, decimal).values)
    if (spelt := cells.matches(text, MOMENT)).any():
        seconds[spelt] = _from_text(text.filter(spelt), order)
    return Moments(seconds[index], (np.isnan(seconds) & ~cells.is_blank(text))[index])


def read_times(column: pa.Array, order: DateOrder, decimal: str | None) -> np.ndarray:
    """Numbers that put the rows in order of time, from dates or plain numbers. NaN becomes -inf."""
    times = read_moments(column, order, decimal).seconds
    if not pa.types.is_temporal(column.type):
        # A counter may pass through the range of serial dates.
        counts = numbers.read_numbers(column, decimal).values
        times = np.where(np.isnan(counts), times, counts)
    return np.where(np.isnan(times), -np.inf, times)


def learn_order(text: pa.Array) -> DateOrder:
    """Which comes first in dates such as 13/02/2026, if any of them shows it."""
    shown = text.filter(cells.matches(text, _YEAR_LAST))
    first, mark, second = (
        pc.replace_substring_regex(shown, f"^{_YEAR_LAST}$", rf"\{group}") for group in (1, 2, 3)
    )
    day_first, month_first = (
        pc.any(pc.greater(number.cast(pa.int64()), 12)).as_py() for number in (first, second)
    )
    if day_first != month_first:
        return "day first" if day_first else "month first"
    # No country writes the month first between full stops.
    return "day first" if not day_first and pc.all(pc.equal(mark, ".")).as_py() else ""


def _from_numbers(values: np.ndarray) -> np.ndarray:
    """20261201, a spreadsheet's serial days, or seconds to nanoseconds since 1970."""
    seconds = np.full(len(values), np.nan)
    serial = (values >= 10_000) & (values < 100_000)
    seconds[serial] = np.round((values[serial] - _SPREADSHEET_EPOCH) * DAY)
    packed = (values >= 19_000_101) & (values <= 21_001_231)
    digits = pa.array(values[packed].astype(np.int64)).cast(pa.string())
    dates = pc.strptime(digits, "%Y%m%d", "s", error_is_null=True)
    seconds[packed] = dates.cast(pa.int64()).to_numpy(zero_copy_only=False)
    for ticks in _TICKS.values():
        counted = (values >= 1e8 * ticks) & (values < 1e10 * ticks)
        seconds[counted] = values[counted] // ticks
    return seconds


def _from_text(text: pa.Array, order: DateOrder) -> np.ndarray:
    for zone in (None, "UTC"):  # ISO dates, which Arrow reads a hundred times as fast
        with suppress(pa.ArrowInvalid):
            return read_moments(text.cast(pa.timestamp("us", zone))).seconds
    text = pc.replace_substring_regex(text, f"^({_TIME_ONLY})$", r"1970-01-01 \1")
    text = pc.replace_substring_regex(text, r"(\d+)年(\d+)月(\d+)日", r"\1-\2-\3")
    seconds = _parse(text, day_first=False)
    if order != "month first" and (year_last := cells.matches(text, _YEAR_LAST)).any():
        other = _parse(text.filter(year_last), day_first=True)
        dotted = cells.matches(text.filter(year_last), r"\d+\..*")
        settled = (order == "day first") | dotted | (other == seconds[year_last])
        seconds[year_last] = np.where(settled, other, np.nan)
    return seconds


def _parse(text: pa.Array, day_first: bool) -> np.ndarray:
    import pandas as pd

    moments = pd.to_datetime(
        text.to_pandas(), format="mixed", dayfirst=day_first, utc=True, errors="coerce"
    )
    return read_moments(pa.array(moments)).seconds
