"""Waiting until the job upstream has delivered all of the input."""

import datetime
import glob
import posixpath
import time
from collections.abc import Callable
from itertools import takewhile

from ..errors import InputError
from ..io.files import find_files
from ..io.locations import Location
from ..progress import say
from .options.score import ScoreOptions

USUAL_MARKER = "_SUCCESS"
QUIET_SECONDS = 60.0
_DAYS_SEEN = 8  # a week and tonight
_LONGEST_PAUSE_SECONDS = 10.0


def await_marker(data: Location, marker: str, minutes: float) -> Location:
    """Wait until upstream has written its marker, and return where it is."""
    _await(lambda: _marker_of(data, marker).exists(), str(_marker_of(data, marker)), minutes)
    return _marker_of(data, marker)


def await_delivery(options: ScoreOptions) -> None:
    """Wait for `_SUCCESS` if a recent day had one, and else until the input is there and still.

    A marker that several days share says nothing of tonight's input.
    """
    data, today = options.location(options.data), options.day or datetime.date.today()
    if data.is_database:  # it shows no sign of a delivery
        return

    def has_own_marker(day: datetime.date) -> bool:
        that_days = options.model_copy(update={"day": day}).location(options.data)
        marker = _marker_of(that_days, USUAL_MARKER)
        return str(day) in marker.path and marker.exists()

    if any(has_own_marker(today - datetime.timedelta(days=back)) for back in range(_DAYS_SEEN)):
        await_marker(data, USUAL_MARKER, options.wait_minutes)
    else:
        minutes = options.wait_minutes + QUIET_SECONDS / 60
        _await(_is_still(data), f"a finished delivery at {data}", minutes)


def _is_still(data: Location) -> Callable[[], bool]:
    """It is watched by our own clock, since a copy may keep the times of its source."""
    seen, since = None, 0.0

    def check() -> bool:
        nonlocal seen, since
        try:
            files = find_files(data)
        except InputError:  # nothing has come yet
            files = []
        if files != seen:
            seen, since = files, time.monotonic()
        return bool(files) and time.monotonic() - since >= QUIET_SECONDS

    return check


def _await(has_come: Callable[[], bool], what: str, minutes: float) -> None:
    deadline, pause = time.monotonic() + 60 * minutes, 0.0
    while not has_come():
        left = deadline - time.monotonic()
        if left <= 0:
            raise InputError(
                f"{what} did not appear within {minutes:g} minutes. Check the job that writes "
                "it, or raise --wait-minutes."
            )
        if not pause:
            say(f"Waiting up to {minutes:g} minutes for {what}")
        pause = min(pause + 0.2, _LONGEST_PAUSE_SECONDS)
        time.sleep(min(pause, left))


def _marker_of(data: Location, marker: str) -> Location:
    """A bare name lies in the input's folder: for a glob, the last one before any wildcard."""
    if "://" in marker or posixpath.isabs(marker):
        return Location.parse(marker)
    if data.is_database:
        raise InputError("With a query, --wait-for needs the full path or address of its marker.")
    if glob.has_magic(data.path) and not data.exists():
        fixed = takewhile(lambda part: not glob.has_magic(part), data.path.split("/"))
        data = data.at("/".join(fixed) or "/")
    return (data.parent if data.is_file() else data) / marker
