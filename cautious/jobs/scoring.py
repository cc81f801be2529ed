"""The `score` job: from its options to a `ScoringRun`, and then the gates."""

from dataclasses import fields
from typing import Any

from ..cluster.connection import Cluster
from ..cluster.progress import show, step, warn
from ..io.locations import Location
from ..storage.results import ResultFolder
from .gates import Gates, await_marker
from .options.base import job
from .options.score import ScoreOptions
from .overviews import scoring_overview
from .scoring_run import Order, ScoringRun

_MAX_FINDINGS = 5  # the report has them all


@job
def score(options: ScoreOptions) -> dict[str, Any]:
    """Score every row of the input into a result folder. A rerun goes on where it stopped.

    The options are those of `cautious score`. Returns the row of `summary.parquet`.
    """
    order, gates = _parse(options)
    with Cluster(**dict(options.cluster)) as cluster:
        marker: Location | None = None
        if options.wait_for:
            name = options.with_day(options.wait_for)
            marker = step("wait", await_marker, order.data, name, options.wait_minutes)
        with ResultFolder(order.out, options.overwrite) as folder:
            manifest = ScoringRun(order, gates, cluster, folder, marker).run()
    show(scoring_overview(order.out, manifest))
    for finding in manifest["drift_findings"][:_MAX_FINDINGS]:
        warn(finding)
    summary = manifest["summary"]
    gates.check_size(order.data, summary["n_rows"] + summary["n_rejected"])
    gates.check_result(order.out, summary)
    ids = {name: manifest[name] for name in ("model_id", "run_id")}
    return {**summary, **ids, "day": order.day}


def check_options(**keywords: Any) -> None:
    """Refuse what `score` would refuse before it reads anything."""
    options = ScoreOptions.parse(keywords)
    _parse(options)
    Cluster(**dict(options.cluster))


def _parse(options: ScoreOptions) -> tuple[Order, Gates]:
    order = Order(
        data=options.location(options.data),
        model=options.location(options.model),
        out=options.location(options.out),
        model_id=options.model_id,
        keep=tuple(options.keep),
        detail=options.detail,
        prove_optimal=options.prove_optimal,
        csv=options.csv,
        day=options.day,
        text=options.files.text,
    )
    return order, Gates(**{field.name: getattr(options, field.name) for field in fields(Gates)})
