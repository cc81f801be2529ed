"""The trace of a night with no result. It lies among the unfinished work, and goes with that."""

import datetime
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ..errors import InputError, cause_without_cells
from ..io.locations import Location
from ..nights.record import Gap
from .result_folders import day_in
from .results import SUCCESS, WORK

_FAILURE = "failure.json"
_MAX_LETTERS = 1000


@contextmanager
def leaving_trace(out: Location, day: datetime.date | None) -> Iterator[None]:
    """If the block fails and `out` holds no result, note why.

    Only a night with a day is one of a series, so a mistyped trial leaves no folder behind.
    """
    try:
        yield
    except Exception as error:
        if day or day_in(out.path):
            cause = cause_without_cells(error)[:_MAX_LETTERS]
            is_refused = isinstance(error, InputError)
            gap = Gap(day=day, state="refused" if is_refused else "crashed", cause=cause)
            with suppress(OSError, InputError):  # the folder may be the very cause
                if not (out / SUCCESS).exists():
                    (out / WORK / _FAILURE).write_json(gap.model_dump(mode="json"))
        raise


def read_gap(out: Location) -> Gap:
    """For a folder with no finished result. A run that was killed could note only its start."""
    with suppress(OSError, ValueError):
        return Gap.model_validate_json((out / WORK / _FAILURE).read_bytes())
    day = None
    with suppress(OSError, ValueError, LookupError, TypeError):
        day = datetime.date.fromisoformat((out / WORK / "run.json").read_json()["remember"]["day"])
    return Gap(day=day, state="unfinished")
