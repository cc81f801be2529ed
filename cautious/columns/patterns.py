"""Signs that a column holds dates, ids, codes, free text or numbers with a unit."""

import re
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from . import cells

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
_MOMENT = rf"{_WEEKDAY}(?:{_DATE})(?:(?:t|,? ){_TIME})?|\d{{8}}t\d{{6}}z?|\d\d?:\d\d:\d\d(?:\.\d+)?"

_WITH_UNIT = re.compile(r"[-+\u2212]?\d(?:[\d.,' ]*\d)? ?([^\d\s.,()+-][^\d\s()]{0,7})")

_ID_WORDS = {"id", "uid", "uuid", "guid", "key", "rowid", "idx", "serial"}
_DATE_WORDS = {"date", "day", "datetime", "timestamp", "when", "created", "updated", "modified"}
_TIME_WORDS = {"time", "ts", "dt", "at", "epoch"}
# Days since 1900 in a spreadsheet, then seconds to nanoseconds since 1970: about 1995 to 2065.
_DATE_RANGES = [(35_000, 60_000)] + [(8e8 * scale, 3e9 * scale) for scale in (1, 1e3, 1e6, 1e9)]

_SAMPLE = 10_000
MIN_ROWS = 20  # fewer values may all differ by chance


def is_date_text(text: pa.Array) -> np.ndarray:
    return cells.matches(text, _MOMENT)


def is_date_number(name: str, values: np.ndarray) -> bool:
    """Whether the numbers are dates such as 20261201, or serial dates under a date's name."""
    low, high = values.min(), values.max()
    if low >= 19_000_101 and high <= 21_001_231:
        month, day = values // 100 % 100, values % 100
        return bool(np.isin(month, range(1, 13)).all() and np.isin(day, range(1, 32)).all())
    words = set(_words(name))
    ranges = _DATE_RANGES if words & _DATE_WORDS else _DATE_RANGES[1:] * bool(words & _TIME_WORDS)
    return any(first <= low and high <= last for first, last in ranges)


def is_id_number(name: str, values: np.ndarray) -> bool:
    """Whether whole numbers name or count the rows, and measure nothing."""
    if len(values) < MIN_ROWS or (values != np.floor(values)).any():
        return False
    different = np.unique(values)
    if has_id_name(name):
        return len(different) > len(values) / 2
    if len(different) < 0.98 * len(values):
        return False
    low, high = different[0], different[-1]
    is_counter = high - low < 1.5 * len(values)
    return bool(is_counter or (low >= 1e8 and len(f"{low:.0f}") == len(f"{high:.0f}")))


def has_id_name(name: str) -> bool:
    words = _words(name)
    return bool(words) and (words[-1] in _ID_WORDS or words[0] == "id" or words == ["index"])


def is_prose(text: pa.Array) -> bool:
    return pc.mean(pc.count_substring(text, " ")).as_py() >= 4


def has_phrases(text: pa.Array) -> bool:
    """Whether these different cells are often several words, as breeds and job titles are."""
    joints = pc.count_substring_regex(text[:: len(text) // _SAMPLE + 1], r"\pL\pL[ /,&-]+\pL\pL")
    return pc.mean(pc.greater(joints, 0)).as_py() >= 0.3


def is_language(text: pa.Array) -> bool:
    """Whether cells that mostly differ are words, in any script, and not serial numbers."""
    sample = text[:: len(text) // _SAMPLE + 1]
    # Chinese, Japanese and Thai have no spaces between their words.
    wordy = r"\pL\pL[^\pL\d]*\s.*\pL|\pL.*\s.*\pL\pL|[^\x00-\x7f]{3}|^[\pL\pM'.@-]{3,}$"
    return cells.flags(pc.match_substring_regex(sample, wordy)).mean() >= 0.5


def is_code(text: pa.Array) -> np.ndarray:
    """Which cells are a few letters and then digits, as V57 and E849.1 are."""
    return cells.matches(text, r"[a-z]{1,3}-?\d[\w.-]*")


def shared_unit(text: pa.Array) -> str:
    """The sign or word that follows the number in most of these different cells."""
    sample = pc.utf8_normalize(text[:1000], "NFKC").to_pylist()
    units = Counter(found[1] for cell in sample if (found := _WITH_UNIT.fullmatch(cell)))
    if not units:
        return ""
    unit, count = units.most_common(1)[0]
    # A few values such as 2a, 3a and 4a are more likely to be categories.
    certain = unit == "%" or count > 10
    return unit if certain and count >= 0.8 * len(sample) else ""


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
