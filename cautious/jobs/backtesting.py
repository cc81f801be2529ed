"""The `backtest` job: what would have happened on a dated table, under each policy."""

from functools import partial

import pyarrow as pa

from ..cluster.connection import Cluster
from ..errors import InputError
from ..evaluation.policies import BACKTEST_FILE, POLICIES, Backtest, ReplayedNight
from ..evaluation.timeline import DatedTable, Period, Timeline
from ..io.files import SourceFile, find_files, output_location, refuse_result_in_input
from ..io.locations import Location
from ..io.records import table_of
from ..progress import progress, say, show, step
from ..report.backtest import backtest_overviews, backtest_page
from ..storage.results import REPORT, ResultFolder, make_run_id
from ..storage.workspace import Workspace
from .databases import reading_query
from .options.backtest import BacktestOptions
from .options.base import job
from .replay import Replay

_FILES = [BACKTEST_FILE, REPORT]


@job
@reading_query("out")
def backtest(options: BacktestOptions) -> pa.Table:
    """Replay a dated table through the real jobs. A rerun goes on where it stopped.

    The options are those of `cautious backtest`. Returns the table in `backtest.parquet`.
    """
    data, out = Location.parse(options.data), output_location(options.out, options.data)
    choices = options.model_dump(mode="json", exclude={"out", "overwrite", "cluster"})
    with (
        Cluster(**dict(options.cluster)) as cluster,
        ResultFolder(out, options.overwrite) as folder,
    ):
        files = step("find files", find_files, data)
        refuse_result_in_input(data, files, out, _FILES)
        inputs = [file.to_json() for file in files]
        run_id = make_run_id("backtest", inputs, choices)
        step("claim", folder.claim)
        if step("look for a result", folder.finished, run_id):
            say(f"{out} already holds this result; there is nothing to do.")
        else:
            work = step("begin", folder.begin, run_id, _FILES)
            try:
                _replay(options, files, cluster, work)
            except InputError:
                folder.discard()
                raise
            details = {"job": "backtest", "options": choices, "inputs": inputs}
            step("publish", folder.publish, run_id, _FILES, details)
        table = (out / BACKTEST_FILE).read_table()
    nights = list(map(ReplayedNight.model_validate, table.to_pylist()))
    for overview in backtest_overviews(_findings(options, nights), out / REPORT):
        show(overview)
    return table


def _replay(
    options: BacktestOptions, files: list[SourceFile], cluster: Cluster, work: Workspace
) -> None:
    timeline = Timeline(work.note("timeline"))
    cut = partial(_cut, options, files, timeline)
    periods = step("cut into nights", work.once, "periods.json", list[Period], cut)
    replay, nights = Replay(options, timeline, periods, work, cluster), []
    say("Training the first model")
    step("train", replay.model, 1)
    with progress("Replaying nights", options.nights) as advance:
        for night in range(1, options.nights + 1):
            nights += [step(f"night {night}, {p}", replay.night, night, p) for p in POLICIES]
            advance(1)
    work.staged(BACKTEST_FILE).write_table(table_of(ReplayedNight, nights))
    work.staged(REPORT).write_bytes(backtest_page(_findings(options, nights)).encode())


def _cut(options: BacktestOptions, files: list[SourceFile], timeline: Timeline) -> list[Period]:
    training = options.training
    assert training.time
    given = (value for value in dict(training).values() if isinstance(value, str))
    named = [*given, *training.drop, *training.column_kinds]
    table = DatedTable(files, options.files.text, options.label, training.time, named)
    return timeline.write(table, options.start, options.nights)


def _findings(options: BacktestOptions, nights: list[ReplayedNight]) -> Backtest:
    promises = options.training.accept_accuracy, options.training.conformal
    return Backtest(options.data, nights, *promises, options.label_delay, options.retrain_every)
