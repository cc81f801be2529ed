"""What a worker runs. The scheduler imports this module too, so it stays light."""

import pickle
from dataclasses import dataclass
from typing import Any

from ..io.locations import Location
from ..storage.formats import package_version
from .faults import ClusterSetupError


@dataclass(repr=False)
class Box:
    """Keeps Dask from looking inside a value, and workers from printing it in their logs."""

    value: Any


def run_task(shared: Box, call: Box, driver_version: str) -> Box:
    """Run a pickled `(function, item)`, which the scheduler thus never has to import."""
    from .._native.threads import one_thread

    require_version("A worker", package_version(), driver_version)  # it may have joined late
    function, item = pickle.loads(call.value)
    with one_thread():
        return Box(function(shared.value, item))


def require_version(who: str, theirs: object, ours: str) -> None:
    if theirs != ours:
        has = f"has cautious {theirs}" if isinstance(theirs, str) else "lacks cautious"
        raise ClusterSetupError(
            f"{who} {has}, but this job runs cautious {ours}. Install that on the whole cluster."
        )


def first_unseen(locations: list[Location]) -> tuple[Location, OSError | None] | None:
    for location in locations:
        try:
            if not location.exists():
                return location, None
        except OSError as error:
            return location, error
    return None
