"""The `score` job: wait for the input, make the result, and judge it by the gates."""

import datetime
from typing import Any

from ..cluster.connection import Cluster
from ..errors import CellsWarning
from ..io.files import output_location
from ..io.locations import Location
from ..nights.summaries import Summary
from ..nights.verdict import Limits
from ..progress import say, show, step, warn
from ..report.overviews import scoring_overview
from ..storage.gaps import leaving_trace
from ..storage.results import ResultFolder
from .alerts import alerting
from .databases import check_query, night_input, update_tables
from .judging import enforce, judge_again
from .options.base import job
from .options.score import ScoreOptions
from .scoring_run import ScoringRun
from .waiting import await_marker

_MAX_FINDINGS = 5  # the report has them all


class Scored(Summary):
    """The row of `summary.parquet`."""

    model_id: str
    run_id: str
    day: datetime.date | None


@job
def score(options: ScoreOptions) -> Scored:
    """Score every row of the input into a result folder. A rerun goes on where it stopped.

    The options are those of `cautious score`. Returns the row of `summary.parquet`.
    """
    out = options.location(options.out)
    with alerting(f"Scoring into {out}"), leaving_trace(out, options.day):
        return _score(options)


def _score(options: ScoreOptions) -> Scored:
    data, _, out = options.locations()
    check_query(options.files.query, options.data)
    with Cluster(**dict(options.cluster)) as cluster:
        marker: Location | None = None
        if options.wait_for:
            name = options.with_day(options.wait_for)
            marker = step("wait", await_marker, data, name, options.wait_minutes)
        out = output_location(out, data, options.costs and options.location(options.costs))
        with ResultFolder(out, options.overwrite) as folder:
            with night_input(options, folder) as files_at:
                run = ScoringRun(options, cluster, folder, marker, files_at)
                manifest = run.result()
            judged = step("apply gates", judge_again, folder, run.asked_limits)
            update_tables(out, judged.verdict.passed, options.publishing)
    verdict, summary = judged.verdict, manifest.summary
    show(scoring_overview(out, manifest, judged))
    for finding in judged.night.drift.findings[:_MAX_FINDINGS]:
        warn(finding, CellsWarning)
    if any(gate.gate == "min_accuracy" and gate.value is None for gate in verdict.gates):
        say(
            "Too few rows have labels yet, so `cautious report --labels` will apply --min-accuracy."
        )
    Limits().after(verdict).refuse_small(str(data), summary["n_rows"] + summary["n_rejected"])
    enforce(out, verdict.failed)
    return Scored(**summary, model_id=manifest.model_id, run_id=manifest.run_id, day=options.day)


def check_options(**keywords: Any) -> None:
    """Refuse what `score` would refuse before it reads anything."""
    options = ScoreOptions.parse(keywords)
    options.locations()
    check_query(options.files.query, options.data)
    Cluster(**dict(options.cluster))
