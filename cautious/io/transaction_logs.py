"""Recognise a folder whose log decides which of its files count, such as a Delta table."""

import re
from contextlib import suppress

from ..errors import InputError
from .locations import Location

DELTA_LOG = "_delta_log"

_EXPORT = "Export the table as Parquet."
_KINDS = {
    DELTA_LOG: ("a Delta table", "Give the folder of that table itself."),
    ".hoodie": ("a Hudi table", _EXPORT),
    "metadata": ("an Iceberg table", _EXPORT),
    "_spark_metadata": ("the output of a Spark stream", "Write it again with a batch job."),
}
LOG_NAMES = frozenset(_KINDS)
_ICEBERG_LOG = re.compile(r"v?\d+(-[0-9a-f-]+)?(\.gz)?\.metadata\.json(\.gz)?")


def refuse_log(log: Location) -> None:
    """Refuse the folder that holds `log`, whose name is one of `LOG_NAMES`."""
    if log.name == "metadata":
        is_log = log.is_folder() and any(_ICEBERG_LOG.fullmatch(f.name) for f in log.files())
    else:
        is_log = log.is_folder()
    if is_log:
        kind, remedy = _KINDS[log.name]
        raise InputError(
            f"{log.parent} is {kind}, whose files may hold rows that were deleted or never "
            f"committed, so they cannot be read one by one. {remedy}"
        )


def refuse_logs_above(place: Location) -> None:
    """Refuse a file or a folder that lies inside such a table."""
    place = place.at(place.store.without_links(place.path))
    while place != place.parent:
        place = place.parent
        for name in _KINDS:
            with suppress(OSError):  # access may end at the folder that was given
                refuse_log(place / name)
