"""The `score` job: wait for the input, make the result, and judge it by the gates."""

from typing import Any

from ..cluster.connection import Cluster
from ..io.files import output_location
from ..io.locations import Location
from ..progress import say, show, step, warn
from ..report.overviews import scoring_overview
from ..storage.night_tables import NightTables
from ..storage.results import ResultFolder
from .gates import enforce, judge
from .options.base import job
from .options.score import ScoreOptions
from .scoring_run import ScoringRun
from .waiting import await_marker

_MAX_FINDINGS = 5  # the report has them all


@job
def score(options: ScoreOptions) -> dict[str, Any]:
    """Score every row of the input into a result folder. A rerun goes on where it stopped.

    The options are those of `cautious score`. Returns the row of `summary.parquet`.
    """
    data, _, out = options.locations()
    with Cluster(**dict(options.cluster)) as cluster:
        marker: Location | None = None
        if options.wait_for:
            name = options.with_day(options.wait_for)
            marker = step("wait", await_marker, data, name, options.wait_minutes)
        out = output_location(out, data, options.costs and options.location(options.costs))
        with ResultFolder(out, options.overwrite) as folder:
            run = ScoringRun(options, cluster, folder, marker)
            manifest = run.result()
            limits = run.limits
            verdict, night = step("apply gates", judge, out, limits, manifest.stamp)
    show(scoring_overview(out, manifest, NightTables.read(out).measures, night.drift, verdict))
    for finding in night.drift.findings[:_MAX_FINDINGS]:
        warn(finding)
    if any(gate.gate == "min_accuracy" and gate.value is None for gate in verdict.gates):
        say("No row has a label yet, so `cautious report --labels` will apply --min-accuracy.")
    summary = manifest.summary
    limits.check_size(data, summary["n_rows"] + summary["n_rejected"])
    enforce(out, verdict, night.drift.columns)
    return {**summary, **vars(manifest.stamp)}


def check_options(**keywords: Any) -> None:
    """Refuse what `score` would refuse before it reads anything."""
    options = ScoreOptions.parse(keywords)
    options.locations()
    Cluster(**dict(options.cluster))
