"""The checks that decide whether a night may be scored, and whether it counts as good."""

import glob
import posixpath
import time
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from ..cluster.progress import say
from ..columns.wording import counted, listing, percent
from ..errors import GateError, InputError
from ..io.locations import Location
from ..storage.results import REPORT

_LONGEST_PAUSE_SECONDS = 10.0


@dataclass(frozen=True)
class Gates:
    max_rejected: float
    min_rows: int
    min_single_share: float | None
    fail_on_drift: bool

    def __post_init__(self) -> None:
        shares = {"max-rejected": self.max_rejected, "min-single-share": self.min_single_share}
        for name, share in shares.items():
            if share is not None and not 0 <= share <= 1:
                raise InputError(f"--{name} takes a share from 0 to 1, such as 0.05, not {share}.")
        if self.min_rows < 0:
            raise InputError(f"--min-rows must be 0 or more, not {self.min_rows}.")

    def check_size(self, data: Location, n_rows: int) -> None:
        if n_rows < self.min_rows:
            raise InputError(
                f"{data} has {counted(n_rows, 'row')}, fewer than --min-rows {self.min_rows}. "
                "Check that the input is complete."
            )

    def check_rejected(self, n_rejected: int, n_rows: int, example: str | None) -> None:
        if self._too_many(n_rejected, n_rows):
            raise InputError(
                f"At least {n_rejected:,} of {counted(n_rows, 'row')} cannot be scored, more than "
                f"--max-rejected {self.max_rejected:g}, so nothing was published. The first is "
                f"{str(example).rstrip('.')}. Mend the input, or raise --max-rejected to get such "
                "rows in rejected/."
            )

    def check_result(self, out: Location, summary: dict[str, Any]) -> None:
        """Judge a published result. A rerun may ask for more than the run that made it."""
        failures = []
        share, n_rejected = summary["single_share"], summary["n_rejected"]
        if share is not None and share < (self.min_single_share or 0):
            failures.append(
                f"{percent(share, 2)} of the rows got a single class, less than "
                f"--min-single-share {self.min_single_share:g}"
            )
        if self.fail_on_drift and summary["drift"]:
            columns = summary["drift_columns"]
            failures.append(
                "the input has drifted" + (f" in {listing(columns)}" if columns else "")
            )
        if self._too_many(n_rejected, summary["n_rows"] + n_rejected):
            failures.append(f"more rows were rejected than --max-rejected {self.max_rejected:g}")
        if failures:
            raise GateError(
                f"The results are written, but {', and '.join(failures)}. See {out / REPORT}."
            )

    def _too_many(self, n_rejected: int, n_rows: int) -> bool:
        return n_rejected > 0 and n_rejected / n_rows > self.max_rejected


def await_marker(data: Location, marker: str, minutes: float) -> Location:
    """Wait until upstream has written its marker, and return where it is."""
    if not minutes >= 0:
        raise InputError(f"--wait-minutes must be 0 or more, not {minutes}.")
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
