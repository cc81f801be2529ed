"""Find the results under a folder."""

import datetime
import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from ..io.locations import Location
from .results import MANIFEST, WORK

_DAY = re.compile(
    r"(?<!\d)(\d{4})(?:[-/_.](?:month=)?(\d\d?)[-/_.](?:day=)?(\d\d?)|(\d\d)(\d\d))(?!\d)"
)


def result_folders(
    root: Location, depth: int = 32, stop_at: Callable[[Location], object] = lambda _: False
) -> Iterator[Location]:
    """The folders, down to `depth`, that hold a result, finished or not.

    A folder for which `stop_at` is true is given as it is, without a look inside.
    """
    try:
        entries = root.entries()
    except PermissionError:  # Somebody else's folder may lie beside ours.
        return
    if {info.base_name for info in entries} & {MANIFEST, WORK}:
        yield root
        return
    for info in entries:
        if depth and not info.is_file and not info.base_name.startswith("."):
            folder = root.at(info.path)
            yield from [folder] if stop_at(folder) else result_folders(folder, depth - 1, stop_at)


def day_in(path: str) -> tuple[datetime.date, int] | None:
    """The last date in a path, and where it starts.

    As in `2026-12-01`, `20261201`, `2026/12/01` or `year=2026/month=12/day=1`.
    """
    for found in reversed(list(_DAY.finditer(path))):
        with suppress(ValueError):
            return datetime.date(*map(int, filter(None, found.groups()))), found.start()
    return None
