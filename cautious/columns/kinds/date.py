"""Dates and times as calendar parts. The date itself is no feature: every night's is new."""

import numpy as np
import pyarrow as pa

from .. import dates
from ..chunks import Chunk, Parsed
from ..dates import DAY
from ..schema import Column
from .sample import MIN_ROWS, Sample, Verdict

PARTS = ("month", "day", "weekday", "hour")

_DATE_WORDS = {"date", "day", "datetime", "timestamp", "when", "created", "updated", "modified"}
_TIME_WORDS = {"time", "ts", "dt", "at", "epoch"}
# Days since 1900 in a spreadsheet, then seconds to nanoseconds since 1970: about 1995 to 2065.
_RANGES = [(35_000, 60_000)] + [(8e8 * scale, 3e9 * scale) for scale in (1, 1e3, 1e6, 1e9)]


def guess(sample: Sample) -> Verdict | None:
    is_typed = any(map(pa.types.is_temporal, sample.types))
    return learn(sample) if is_typed or sample.share(dates.MOMENT) >= 0.8 else None


def guess_numbers(sample: Sample, values: np.ndarray) -> Verdict | None:
    """For dates such as 20261201, and serial dates under a date's name."""
    low, high = values.min(), values.max()
    if low >= 19_000_101 and high <= 21_001_231:
        month, day = values // 100 % 100, values % 100
        is_date = np.isin(month, range(1, 13)).all() and np.isin(day, range(1, 32)).all()
        return learn(sample) if is_date else None
    words = set(sample.name_words)
    ranges = _RANGES if words & _DATE_WORDS else _RANGES[1:] * bool(words & _TIME_WORDS)
    return learn(sample) if any(first <= low and high <= last for first, last in ranges) else None


def learn(sample: Sample) -> Verdict:
    order = dates.learn_order(sample.tally.keys) if pa.string() in sample.types else ""
    moments = [dates.read_moments(chunk.array, order, chunk.decimal) for chunk in sample.chunks]
    seconds, bad = map(np.concatenate, zip(*moments, strict=True))
    if bad.sum() > np.isfinite(seconds).sum() / 4:
        return (
            "holds dates or times that cannot be read in only one way, as 01/02/2026 cannot. "
            "Write them as 2026-02-01"
        )
    if not (parts := covered_parts(seconds)):
        return "holds dates or times that cover no whole day, week or year, so a night's are new"
    return Column(sample.name, "date", (), len(parts), parts=parts, date_order=order, optional=True)


def read(column: Column, chunk: Chunk) -> Parsed:
    seconds, bad = dates.read_moments(chunk.array, column.date_order, chunk.decimal)
    return Parsed.of(calendar_parts(seconds, column.parts), bad)


def covered_parts(seconds: np.ndarray) -> tuple[str, ...]:
    """The parts whose cycle these moments go through. A later night would be new in the others."""
    seconds = seconds[np.isfinite(seconds)]
    if len(seconds) < MIN_ROWS:
        return ()
    month, day, weekday, hour = calendar_parts(seconds, PARTS).T
    # Sentinels such as 9999-12-31 must not stretch the span.
    first, last = np.quantile(seconds // DAY, [0.02, 0.98], method="nearest")
    is_clock = first == last == 0
    covered = {
        "month": last - first >= 330 and len(np.unique(month)) == 12,
        # Within one month, the day is the date itself.
        "day": last - first >= 55 and len(np.unique(day)) >= 28,
        "weekday": last - first >= 6 and len(np.unique(weekday)) >= 5 and np.ptp(day) > 3,
        "hour": (last > first or is_clock) and np.ptp(hour) > 0,
    }
    return tuple(part for part in PARTS if covered[part])


def calendar_parts(seconds: np.ndarray, parts: tuple[str, ...]) -> np.ndarray:
    """(n, parts). Months and days count from 1, Monday is 0, and the hour has a fraction."""
    missing = ~np.isfinite(seconds)
    days, within = np.divmod(np.where(missing, 0, seconds).astype(np.int64), DAY)
    months = days.astype("datetime64[D]").astype("datetime64[M]")
    every = {
        "month": months.astype(np.int64) % 12 + 1,
        "day": days - months.astype("datetime64[D]").astype(np.int64) + 1,
        "weekday": (days + 3) % 7,
        "hour": within // 60 / 60,
    }
    return np.column_stack([np.where(missing, np.nan, every[part]) for part in parts])
