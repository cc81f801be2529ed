"""The `history` job: many nights in one table and on one page."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import pyarrow as pa

from ..errors import InputError
from ..io.files import output_location
from ..io.locations import Location
from ..io.records import table_of
from ..nights.record import Gap, NightRecord, in_order, with_missing_days
from ..nights.trend import Training
from ..progress import progress, show, step, warn
from ..report.history import History, history_overview, history_page
from ..report.morning import training_of
from ..storage.history import history_table, read_folder
from ..storage.night_file import STORED_NIGHT, read_night
from ..storage.result_folders import result_folders
from ..storage.results import MANIFEST, REPORT, WORK
from .options.base import job
from .options.history import HistoryOptions

HISTORY, GAPS = "history.parquet", "gaps.parquet"

# Each request to S3 waits for a round trip.
_READERS = 16


@job
def history(options: HistoryOptions) -> pa.Table:
    """Draw all the nights under a folder on one page, and write their figures as one table.

    The options are those of `cautious history`. Returns the table.
    """
    root, out = Location.parse(options.results), output_location(options.out, options.results)
    step("check output", _refuse_other_files, out)
    nights, gaps = step("read nights", _read_nights, root)
    for gap in gaps:
        if gap.folder:
            warn(f"{root / gap.folder} has no result ({gap.state}). {gap.cause or ''}".strip())
    if not nights:
        raise InputError(
            f"{root} holds no finished result of `cautious score`. Give the folder that the "
            "nights' --out folders are in."
        )
    table = history_table(nights)
    latest = root if (root / MANIFEST).exists() else root / nights[-1].folder
    found = History(str(root), nights, gaps, _training(latest))
    step("publish", _publish, out, table, found)
    show(history_overview(found, out / HISTORY, out / REPORT))
    return table


def _refuse_other_files(out: Location) -> None:
    if out.is_file():
        raise InputError(f"{out} is a file. Give a folder for --out.")
    is_result = (out / MANIFEST).exists() or (out / WORK).exists()
    if is_result or ((out / REPORT).exists() and not (out / HISTORY).exists()):
        raise InputError(
            f"{out} has a {REPORT} of its own, which would be lost. Give another --out."
        )


def _read_nights(root: Location) -> tuple[list[NightRecord], list[Gap]]:
    """The nights with a result, and those without, each in order."""
    folders = [] if root.is_file() else list(result_folders(root))
    found = []
    with progress("Reading nights", len(folders)) as advance, ThreadPoolExecutor(_READERS) as pool:
        for outcome in pool.map(partial(read_folder, root=root), folders):
            found.append(outcome)
            advance(1)
    nights = in_order([outcome for outcome in found if isinstance(outcome, NightRecord)])
    return nights, with_missing_days(nights, [gap for gap in found if isinstance(gap, Gap)])


def _training(latest: Location) -> Training | None:
    with suppress(InputError, PermissionError):  # the page can do without
        return training_of(read_night(latest / STORED_NIGHT))
    return None


def _publish(out: Location, table: pa.Table, found: History) -> None:
    # The table comes first, since it marks the page as ours to replace.
    (out / HISTORY).write_table(table)
    (out / GAPS).write_table(table_of(Gap, found.gaps))
    (out / REPORT).write_bytes(history_page(found).encode())
