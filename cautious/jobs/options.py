"""Options that reach a job in several forms."""

import datetime
import os
from collections.abc import Iterable

from ..errors import InputError
from ..io.locations import Location

PLACEHOLDER = "{day}"


def as_names(names: Iterable[str] | str | None) -> tuple[str, ...]:
    """The columns of an option that can be repeated, each once."""
    return (names,) if isinstance(names, str) else tuple(dict.fromkeys(names or ()))


def parse_day(day: datetime.date | str | None) -> datetime.date | None:
    if isinstance(day, datetime.datetime):
        return day.date()
    if not isinstance(day, str):
        return day
    try:
        return datetime.date.fromisoformat(day) if day else None
    except ValueError:
        raise InputError(f"--day takes a date such as 2026-12-01, not '{day}'.") from None


def fill_day(address: str | os.PathLike[str], day: datetime.date | None) -> str:
    text = os.fspath(address)
    if PLACEHOLDER in text and day is None:
        raise InputError(f"{Location.parse(text)} has {PLACEHOLDER} in it. Give a date with --day.")
    return text.replace(PLACEHOLDER, str(day))
