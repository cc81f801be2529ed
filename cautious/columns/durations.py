"""Time spans as text: `1 days 02:00:00` from pandas, Python or DuckDB, and `P1DT2H` from Polars,
and `1h 30m` from people.

`pandas.to_timedelta` is no help, since it misreads some of these, such as `PT1.5H`.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from . import cells

SECONDS = "s"  # the unit of a feature that training found to hold time spans

_NUMBER = r"\d+(?:\.\d+)?"
_CLOCK = (
    rf"(?:(?P<days>-?{_NUMBER}) ?days?,? ?)?"
    r"(?:(?P<sign>[+-]?)(?P<hours>\d+):(?P<minutes>[0-5]\d)"
    r"(?::(?P<seconds>[0-5]\d(?:\.\d+)?))?)?"
)
_ISO = (
    rf"(?P<sign>[+-]?)P(?:(?P<days>-?{_NUMBER})D)?(?:T(?:(?P<hours>-?{_NUMBER})H)?"
    rf"(?:(?P<minutes>-?{_NUMBER})M)?(?:(?P<seconds>-?{_NUMBER})S)?)?"
)
_WORDS = (
    rf"(?P<sign>-?)(?:(?P<days>{_NUMBER}) ?d(?:ays?)?,? ?)?"
    rf"(?:(?P<hours>{_NUMBER}) ?h(?:ours?|rs?)?,? ?)?"
    rf"(?:(?P<minutes>{_NUMBER}) ?m(?:in(?:ute)?s?)?,? ?)?"
    rf"(?:(?P<seconds>{_NUMBER}) ?s(?:ec(?:ond)?s?)?)?"
)
# What neither a time of day nor a product code looks like.
_TELLING = r".*days?\b.*|-.*:.*|(?:2[5-9]|[3-9]\d|\d{3,}):.*|[+-]?P.*T.*|.*[dhm].*\d ?[hms].*"
_SAMPLE_ROWS = 10_000


def read_seconds(text: pa.Array) -> np.ndarray:
    """NaN where a trimmed cell is no time span."""
    days, rest, sign = _parts(text, _CLOCK)
    seconds = days + sign * rest  # "-1 days +23:00:00" is minus one hour
    for pattern in (_ISO, _WORDS):
        days, rest, sign = _parts(text, pattern)
        seconds = np.where(np.isnan(seconds), sign * (days + rest), seconds)
    seconds[~cells.matches(text, r".*\d.*")] = np.nan
    return seconds.round(9)


def holds_durations(column: pa.Array | pa.ChunkedArray) -> bool:
    """Whether training should take the column for time spans, by its type or by its text."""
    kind = cells.flat_type(column.type)
    if kind != pa.string():
        return pa.types.is_duration(kind)
    text = cells.tidy(column[:_SAMPLE_ROWS])
    text = text.filter(~cells.is_blank(text))
    if not cells.matches(text, _TELLING).any():
        return False
    return bool(np.isfinite(read_seconds(text)).mean() >= 0.9)


def _parts(text: pa.Array, pattern: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The seconds in the days, those in the rest, and the sign."""
    found = pc.extract_regex(text, f"(?i)^{pattern}$")

    def number(name: str) -> np.ndarray:
        digits = pc.struct_field(found, name)
        digits = pc.if_else(pc.equal(digits, ""), "0", digits)
        return digits.cast(pa.float64()).to_numpy(zero_copy_only=False)

    rest = 3600 * number("hours") + 60 * number("minutes") + number("seconds")
    is_negative = cells.flags(pc.equal(pc.struct_field(found, "sign"), "-"))
    return 86_400 * number("days"), rest, np.where(is_negative, -1, 1)
