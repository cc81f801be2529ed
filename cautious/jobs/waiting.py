"""`--wait-for`: waiting until the job upstream has written its marker."""

import glob
import posixpath
import time
from itertools import takewhile

from ..errors import InputError
from ..io.locations import Location
from ..progress import say

_LONGEST_PAUSE_SECONDS = 10.0


def await_marker(data: Location, marker: str, minutes: float) -> Location:
    """Wait until upstream has written its marker, and return where it is."""
    deadline, pause = time.monotonic() + 60 * minutes, 0.0
    while not (found := _marker_of(data, marker)).exists():
        left = deadline - time.monotonic()
        if left <= 0:
            raise InputError(
                f"{found} did not appear within {minutes:g} minutes. Check the job that writes "
                "it, or raise --wait-minutes."
            )
        if not pause:
            say(f"Waiting up to {minutes:g} minutes for {found}")
        pause = min(pause + 0.2, _LONGEST_PAUSE_SECONDS)
        time.sleep(min(pause, left))
    return found


def _marker_of(data: Location, marker: str) -> Location:
    """A bare name lies in the input's folder: for a glob, the last one before any wildcard."""
    if "://" in marker or posixpath.isabs(marker):
        return Location.parse(marker)
    if glob.has_magic(data.path) and not data.exists():
        fixed = takewhile(lambda part: not glob.has_magic(part), data.path.split("/"))
        data = data.at("/".join(fixed) or "/")
    return (data.parent if data.is_file() else data) / marker
