"""The `score` job: from its options to a `ScoringRun`, and then the gates."""

import datetime
import os
from dataclasses import fields
from typing import Any

from distributed import Client

from ..cluster.connection import Cluster
from ..cluster.progress import show, step, warn
from ..errors import InputError
from ..io.locations import Location
from ..io.options import TextOptions
from ..storage.results import ResultFolder
from .gates import Gates, await_marker
from .options import as_names, fill_day, parse_day
from .overviews import scoring_overview
from .scoring_run import Order, ScoringRun

DETAILS = ("sets", "preorder", "pairs")
_MAX_FINDINGS = 5  # the report has them all


def score(
    data: str | os.PathLike[str],
    model: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    model_id: str | None = None,
    keep: list[str] | str | None = None,
    detail: str = "preorder",
    prove_optimal: bool = False,
    csv: bool = False,
    max_rejected: float = 0.05,
    overwrite: bool = False,
    day: datetime.date | str | None = None,
    wait_for: str | None = None,
    wait_minutes: float = 120,
    min_rows: int = 0,
    min_single_share: float | None = None,
    fail_on_drift: bool = False,
    no_header: bool = False,
    skip_rows: int | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    client: Client | None = None,
) -> dict[str, Any]:
    """Score every row of the input into a result folder. A rerun goes on where it stopped.

    The options are those of `cautious score`. Returns the row of `summary.parquet`.
    """
    order, gates = _parse(locals())
    with Cluster(workers, scheduler, client) as cluster:
        marker: Location | None = None
        if wait_for:
            marker = step(
                "wait", await_marker, order.data, fill_day(wait_for, order.day), wait_minutes
            )
        with ResultFolder(order.out, overwrite) as folder:
            manifest = ScoringRun(order, gates, cluster, folder, marker).run()
    show(scoring_overview(order.out, manifest))
    for finding in manifest["drift_findings"][:_MAX_FINDINGS]:
        warn(finding)
    summary = manifest["summary"]
    gates.check_size(order.data, summary["n_rows"] + summary["n_rejected"])
    gates.check_result(order.out, summary)
    ids = {name: manifest[name] for name in ("model_id", "run_id")}
    return {**summary, **ids, "day": order.day}


def check_options(**options: Any) -> None:
    """Refuse what `score` would refuse before it reads anything."""
    _parse(options)
    Cluster(options["workers"], options["scheduler"])


def _parse(options: dict[str, Any]) -> tuple[Order, Gates]:
    if options["detail"] not in DETAILS:
        raise InputError(f"--detail must be sets, preorder or pairs, not '{options['detail']}'.")
    day = parse_day(options["day"])
    order = Order(
        data=Location.parse(fill_day(options["data"], day)),
        model=Location.parse(fill_day(options["model"], day)),
        out=Location.parse(fill_day(options["out"], day)),
        model_id=options["model_id"] or None,
        keep=as_names(options["keep"]),
        detail=options["detail"],
        prove_optimal=options["prove_optimal"],
        csv=options["csv"],
        day=day,
        text=TextOptions(**{field.name: options[field.name] for field in fields(TextOptions)}),
    )
    return order, Gates(**{field.name: options[field.name] for field in fields(Gates)})
