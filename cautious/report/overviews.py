"""The short tables that `score` and `models` show at their end."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..columns.wording import NO_VALUE, count, counted, listing, number, percent
from ..errors import InputError
from ..io.locations import Location
from ..progress import Table, warn
from ..storage.models import current_model_id, list_model_ids, read_version
from ..storage.results import REPORT

if TYPE_CHECKING:
    from ..drift.verdict import Drift
    from ..nights.measures import NightMeasures
    from ..nights.verdict import Verdict
    from ..storage.manifest import ScoringManifest


def scoring_overview(
    out: Location,
    manifest: ScoringManifest,
    measures: NightMeasures,
    drift: Drift,
    verdict: Verdict,
) -> Table:
    summary, seconds = manifest.summary, manifest.timings.total_seconds
    n_rows = summary["n_rows"]

    def part(share: float | None) -> str:
        return NO_VALUE if share is None else f"{count(share * n_rows)} ({percent(share)})"

    rows = [
        ("Rows", f"{n_rows:,} scored, {summary['n_rejected']:,} rejected"),
        ("One class", part(summary["single_share"])),
        ("Classes overlap", part(summary["aleatoric_share"]) + " aleatoric"),
        ("Too little data", part(summary["epistemic_share"]) + " epistemic"),
        ("Some of both", part(summary["mixed_share"]) + " mixed"),
    ]
    if measures.accepted_share is not None:
        promise = f", with a promised accuracy of {percent(measures.promised_accuracy)}"
        rows.append(("Accepted", part(measures.accepted_share) + promise))
    if measures.mean_expected_cost is not None:
        rows.append(("Cost a row", _cost_text(measures)))
    if summary["n_labelled"]:
        figures = {"u65": summary["u65"], "u80": summary["u80"], "coverage": summary["coverage"]}
        scores = (f"{name} {score_text(value)}" for name, value in figures.items())
        rows.append(("Scores", f"{', '.join(scores)} on {counted(summary['n_labelled'], 'label')}"))
    if summary["n_unknown_labels"]:
        rows.append(("Unknown labels", f"{summary['n_unknown_labels']:,}, which score 0"))
    if n_rows:
        rows.append(("Proven optimal", percent(1 - manifest.n_unproven / n_rows)))
    drifted = listing(drift.columns) or "yes, see the report"
    failed: list[str] = [gate.gate for gate in verdict.failed]
    speed = manifest.timings.rows_per_second
    rows += [
        ("Drift", drifted if drift.drifted else "none"),
        ("Gates", f"failed: {listing(failed)}" if failed else "passed"),
        (
            "Time",
            duration_text(seconds) + (f"; scoring at {number(speed)} rows/s" if speed else ""),
        ),
        ("Model", manifest.model_id),
        ("Result", str(out)),
        ("Report", str(out / REPORT)),
    ]
    day = manifest.options.day
    return Table(f"Scored {day}" if day else "Scored", rows)


def _cost_text(measures: NightMeasures) -> str:
    expected, realised = measures.mean_expected_cost, measures.mean_realised_cost
    labelled = "" if realised is None else f", {number(realised)} realised on the labelled rows"
    return f"{number(expected)} expected{labelled}"


def versions_overview(folder: Location) -> Table:
    """A damaged version or pointer is warned about, since this table is the way to a rollback."""
    current, versions = None, []
    model_ids = list_model_ids(folder)
    try:
        current = current_model_id(folder)
    except InputError as error:
        if not model_ids:
            raise
        warn(str(error))
    for model_id in model_ids:
        try:
            versions.append(read_version(folder, model_id))
        except InputError as error:
            warn(str(error))
    rows = [
        [
            "*" * (version.model_id == current),
            version.model_id,
            version.created[:16].replace("T", " "),
            count(version.facts["n_rows"]),
            score_text(version.facts["u65"]),
            version.facts["choice"],
        ]
        for version in sorted(versions, key=lambda version: version.created)
    ]
    header = ["", "model", "trained (UTC)", "rows", "u65", "chose"]
    return Table(f"Models in {folder} (* is current; u65 is held out)", rows, header)


def score_text(value: float | None) -> str:
    return NO_VALUE if value is None else f"{value:.3f}"


def duration_text(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:.1f} min"
