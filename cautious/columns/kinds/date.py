"""Dates and times as calendar parts, and the days between two dates.

The date itself is a feature only where every night's lie in the same range, as birth dates do.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from .. import cells, dates
from ..chunks import Chunk, Moments, Parsed
from ..dates import DAY, HOUR, OrderSigns
from ..schema import Column
from .sample import MIN_ROWS, Sample, Verdict

CYCLES = ("month", "day", "weekday", "hour")
NO_CYCLE = "holds dates or times that cover no whole day, week or year, so a night's are new"

_YEAR = 365.2425 * DAY
_DATE_WORDS = {"date", "day", "datetime", "timestamp", "when", "created", "updated", "modified"}
_TIME_WORDS = {"time", "ts", "dt", "at", "epoch"}
_BIRTH_WORDS = {"birth", "born", "dob", "birthday", "birthdate"}
# The days that databases and people write for "unknown" or "never".
_SENTINEL_DAYS = (
    *("0001-01-01", "1753-01-01", "1800-01-01", "1899-12-30", "1899-12-31", "1900-01-01"),
    *("1970-01-01", "2099-12-31", "2199-12-31", "2999-12-31", "4712-12-31", "9999-01-01"),
    *("9999-09-09", "9999-12-31"),
)
_MAX_SENTINELS = 3  # different cells of a column of dates that are none, such as "never"
_MAX_PAIRED = 5  # of more dates, the emptier ones are compared with the fullest alone
_MIN_YEARS = 5  # that a date must span to count as a number


class Signs(NamedTuple):
    """What the cells of a night show of how a column of dates is written."""

    order: OrderSigns = OrderSigns()
    n_at_midnight: int = 0
    has_times: bool = False

    def plus(self, other: "Signs") -> "Signs":
        order = OrderSigns(*(a + b for a, b in zip(self.order, other.order, strict=True)))
        n_at_midnight = self.n_at_midnight + other.n_at_midnight
        return Signs(order, n_at_midnight, self.has_times or other.has_times)


def guess(sample: Sample) -> Verdict | None:
    if any(map(pa.types.is_temporal, sample.types)):
        return learn(sample)
    if sample.is_plain_numbers:
        return None
    is_date = cells.matches(sample.filled.keys, dates.MOMENT)
    has_sentinels = (~is_date).sum() <= _MAX_SENTINELS and is_date.sum() >= MIN_ROWS
    return learn(sample) if has_sentinels or sample.filled.share(is_date) >= 0.8 else None


def guess_numbers(sample: Sample, values: np.ndarray, is_id: bool) -> Verdict | None:
    """For dates such as 20261201, times since 1970, and serial days under a date's name."""
    words = set(sample.name_words)
    is_named = bool(words & (_DATE_WORDS | _TIME_WORDS | _BIRTH_WORDS))
    # About 1995 to 2065, or 2001 to 2040 where only the values speak for a date.
    first, last = (8e8, 3e9) if is_named else (1e9, 2.2e9)
    ranges = [(19_000_101, 21_001_231)] + [(first * t, last * t) for t in dates.TICKS.values()]
    if words & _BIRTH_WORDS:
        ranges.append((10_000, 60_000))
    elif words & _DATE_WORDS:
        ranges.append((35_000, 60_000))
    low, high = values.min(), values.max()
    for first, last in ranges:
        if high < first or low > last:
            continue
        inside = (values >= first) & (values <= last)
        if not inside.all() and not _are_sentinels(values[~inside], values[inside]):
            continue
        if first == 19_000_101:
            month, day = values[inside] // 100 % 100, values[inside] % 100
            is_date = np.isin(month, range(1, 13)).all() and np.isin(day, range(1, 32)).all()
            return learn(sample) if is_date else None
        if is_named:
            return learn(sample)
        if not is_id and len(np.unique(values)) > 2 * MIN_ROWS:
            verdict = learn(sample)
            return verdict if isinstance(verdict, Column) and verdict.parts else None
    return None


def learn(sample: Sample) -> Verdict:
    """A column with no `parts` is a feature only if `with_gaps` finds a use for it."""
    order = dates.learn_order(*(chunk.array for chunk in sample.chunks))
    column = Column(sample.name, "date", date_order=order, zone="")
    moments = _all_moments(column, sample)
    sentinels = _recurring_words(sample, moments.bad)
    if not _is_clock(moments.seconds):
        sentinels += _SENTINEL_DAYS
    column = replace(column, zone=_zone(sample, moments), sentinels=sentinels, optional=True)
    moments = _all_moments(column, sample)
    seconds = moments.seconds[np.isfinite(moments.seconds)]
    if moments.bad.sum() > len(seconds) / 4:
        return (
            "holds dates or times that cannot be read in only one way, as 01/02/2026 cannot. "
            "Write them as 2026-02-01"
        )
    parts = covered_cycles(seconds)
    if "hour" in parts:
        column = replace(column, midnight_share=float(np.mean(seconds % DAY == 0)))
    if _keeps_its_range(sample, seconds):
        parts += ("year",)
        column = replace(column, limits=(float(seconds.min()), float(seconds.max())))
    return replace(column, parts=parts, width=len(parts))


def with_gaps(verdicts: Mapping[str, Verdict], samples: Mapping[str, Sample]) -> dict[str, Verdict]:
    """The verdicts, followed by the days between each two dates that rows often have both of."""
    columns = [c for c in verdicts.values() if isinstance(c, Column) and c.kind == "date"]
    gaps = {}
    if len(columns) > 1:
        moments = {column.name: _all_moments(column, samples[column.name]) for column in columns}
        columns.sort(key=lambda c: (np.isnan(moments[c.name].seconds).sum(), c.name))
        pairs = list(combinations(columns[:_MAX_PAIRED], 2))
        for first, second in pairs + [(columns[0], other) for other in columns[_MAX_PAIRED:]]:
            if gap := _gap(first, second, moments):
                gaps[gap.name] = gap
    paired = {name for gap in gaps.values() for name in gap.between}
    unused = {
        c.name: replace(c, parts=("filled",), width=1) if c.name in paired else NO_CYCLE
        for c in columns
        if not c.parts
    }
    return {**verdicts, **unused, **{name: g for name, g in gaps.items() if name not in verdicts}}


def read(column: Column, chunk: Chunk) -> Parsed:
    moments = _moments(column, chunk)
    return Parsed.of(_parts(column, moments.seconds), moments.bad)._replace(moments=moments)


def days_between(start: Moments, end: Moments) -> np.ndarray:
    """By the clock, unless both say which zone they are in."""
    return (end.seconds - start.seconds - np.nan_to_num(end.offsets - start.offsets)) / DAY


def signs(column: Column, chunk: Chunk) -> Signs:
    order = dates.order_signs(chunk.array)
    if "hour" not in column.parts:
        return Signs(order, has_times=True)
    for cells_tried in (chunk.array[:100], chunk.array):
        seconds = dates.read_moments(cells_tried, "day first", chunk.decimal).seconds
        if (seconds % DAY > 0).any():
            return Signs(order, has_times=True)
    return Signs(order, int(np.isfinite(seconds).sum()))


def as_written(columns: Sequence[Column], shown: Mapping[str, Signs]) -> tuple[Column, ...]:
    """The columns, with the dates set to be read as a night shows that it writes them."""

    def adapted(column: Column) -> Column:
        own, order = shown[column.name], column.date_order
        if not any(own.order):  # Dates that were written alike in training still are.
            alike = (c for c in columns if c.name in shown and c.date_order == order)
            order = next(filter(None, (shown[c.name].order.order("") for c in alike)), order)
        share = column.midnight_share
        lost_times = not own.has_times and share**own.n_at_midnight < 1e-6
        return replace(
            column, date_order=own.order.order(order), midnight_share=0.0 if lost_times else share
        )

    return tuple(adapted(column) if column.name in shown else column for column in columns)


def covered_cycles(seconds: np.ndarray) -> tuple[str, ...]:
    """The cycles that these moments go through. A later night would be new in the others."""
    if len(seconds) < MIN_ROWS:
        return ()
    month, day, weekday, hour = _parts(Column("", "date", parts=CYCLES), seconds).T
    # A few mistyped years must not stretch the span.
    first, last = np.quantile(seconds // DAY, [0.02, 0.98], method="nearest")
    covered = {
        "month": last - first >= 330 and len(np.unique(month)) == 12,
        # Within one month, the day is the date itself.
        "day": last - first >= 55 and len(np.unique(day)) >= 28,
        "weekday": last - first >= 6 and len(np.unique(weekday)) >= 5 and np.ptp(day) > 3,
        "hour": (last > first or first == 0) and np.ptp(hour) > 0,
    }
    return tuple(cycle for cycle in CYCLES if covered[cycle])


def _moments(column: Column, chunk: Chunk) -> Moments:
    """On the clock of the column's zone, and without its sentinels."""
    moments = dates.read_moments(chunk.array, column.date_order, chunk.decimal)
    seconds, offsets, _, bad = moments
    if getattr(chunk.array.type, "tz", None) != column.zone:
        seconds = dates.on_clock_of(column.zone, moments)
        offsets = offsets + seconds - moments.seconds
    days = np.array([s for s in column.sentinels if s in _SENTINEL_DAYS], "datetime64[D]")
    low, high = (end.reduce(moments.seconds, initial=np.nan) for end in (np.fmin, np.fmax))
    for start in days.astype(np.int64) * DAY:
        if low - DAY < start <= high:
            is_sentinel = (moments.seconds >= start) & (moments.seconds < start + DAY)
            seconds = np.where(is_sentinel, np.nan, seconds)
    if bad.any():
        words = cells.category_key(cells.flat(chunk.array).filter(bad))
        bad[bad] = ~np.isin(words.to_numpy(zero_copy_only=False), column.sentinels)
    return Moments(seconds, offsets, moments.in_utc, bad)


def _all_moments(column: Column, sample: Sample) -> Moments:
    parts = [_moments(column, chunk) for chunk in sample.all_chunks]
    return Moments(*map(np.concatenate, zip(*parts, strict=True)))


def _parts(column: Column, seconds: np.ndarray) -> np.ndarray:
    """(n, parts). Months and days count from 1, Monday is 0, and hour and year have a fraction."""
    missing = ~np.isfinite(seconds)
    days, within = np.divmod(np.where(missing, 0, seconds).astype(np.int64), DAY)
    months = days.astype("datetime64[D]").astype("datetime64[M]")
    first, last = column.limits or (0, 0)
    every = {
        "month": months.astype(np.int64) % 12 + 1,
        "day": days - months.astype("datetime64[D]").astype(np.int64) + 1,
        "weekday": (days + 3) % 7,
        # Where midnight does not happen, it is a date that has lost its time.
        "hour": np.where((within > 0) | (column.midnight_share > 0), within // 60 / 60, np.nan),
        # Later dates count as the latest that training had, so that time alone makes no row new.
        "year": 1970 + seconds.clip(first, last) / _YEAR,
        "filled": 1.0,
    }
    return np.column_stack([np.where(missing, np.nan, every[part]) for part in column.parts])


def _is_clock(seconds: np.ndarray) -> bool:
    """Whether these are times of day with no date."""
    return not ((seconds < 0) | (seconds > DAY)).any()


def _are_sentinels(others: np.ndarray, values: np.ndarray) -> bool:
    return len(np.unique(others)) <= _MAX_SENTINELS and len(np.unique(values)) >= MIN_ROWS


def _recurring_words(sample: Sample, bad: np.ndarray) -> tuple[str, ...]:
    if not bad.any():
        return ()
    keys = pa.concat_arrays([cells.category_key(chunk.array) for chunk in sample.all_chunks])
    words, index = cells.distinct(keys.filter(bad))
    words = words.filter((np.bincount(index) > 1) & ~cells.matches(words, dates.MOMENT))
    return tuple(sorted(words.to_pylist())) if len(words) <= _MAX_SENTINELS else ()


def _zone(sample: Sample, moments: Moments) -> str:
    """The one zone that the cells are in, or none if each is on a local clock of its own."""
    filled = np.isfinite(moments.seconds)
    offsets = moments.offsets[filled]
    if len(named := {getattr(kind, "tz", None) for kind in sample.types} - {None}) == 1:
        return str(named.pop())
    if not len(offsets) or np.isnan(offsets).any() or np.ptp(offsets) > HOUR:
        return ""
    if moments.in_utc[filled].all():
        return "UTC"
    usual = int(np.quantile(offsets, 0.5, method="lower")) // 60
    return f"{'-' if usual < 0 else '+'}{abs(usual) // 60:02}:{abs(usual) % 60:02}"


def _keeps_its_range(sample: Sample, seconds: np.ndarray) -> bool:
    """Whether later nights will have dates like these, and not later ones."""
    if sample.orders_rows or len(seconds) < MIN_ROWS or not np.ptp(seconds):
        return False
    ranks = np.unique(seconds, return_inverse=True)[1]
    goes_with_rows = abs(np.corrcoef(ranks, np.arange(len(ranks)))[0, 1]) > 0.5
    if set(sample.name_words) & _BIRTH_WORDS:
        return not goes_with_rows or ranks[0] in (0, ranks.max())  # a list may be sorted by age
    # A time of day, or a name such as `created_at`, marks when the row itself happened.
    if np.ptp(seconds % DAY) > HOUR or set(sample.name_words) <= _DATE_WORDS | _TIME_WORDS:
        return False
    first, last = np.quantile(seconds, [0.02, 0.98])
    return last - first >= _MIN_YEARS * _YEAR and not goes_with_rows


def _gap(first: Column, second: Column, moments: Mapping[str, Moments]) -> Column | None:
    one, other = moments[first.name], moments[second.name]
    if len(one.seconds) != len(other.seconds) or _is_clock(one.seconds) != _is_clock(other.seconds):
        return None
    days = days_between(one, other)
    days = days[np.isfinite(days)]
    if len(days) < MIN_ROWS or not np.ptp(days):
        return None
    start, end = (first, second) if np.median(days) >= 0 else (second, first)
    name, between = f"days from {start.name} to {end.name}", (start.name, end.name)
    return Column(name, optional=True, source=end.input, between=between)
