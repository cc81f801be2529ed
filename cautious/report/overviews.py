"""The short tables that `score`, `report` and `models` show at their end."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..columns.wording import NO_VALUE, count, counted, listing, number, percent
from ..errors import InputError
from ..io.locations import Location
from ..progress import Table, warn
from ..storage.labelled import LABELLED
from ..storage.models import current_model_id, list_model_ids, read_version
from ..storage.results import REPORT

if TYPE_CHECKING:
    from ..nights.measures import NightMeasures
    from ..storage.manifest import ScoringManifest
    from .morning import Morning


def scoring_overview(out: Location, manifest: ScoringManifest, morning: Morning) -> Table:
    summary, seconds = manifest.summary, manifest.timings.total_seconds
    n_rows, drift = summary["n_rows"], morning.night.drift

    def part(share: float | None) -> str:
        return NO_VALUE if share is None else f"{count(share * n_rows)} ({percent(share)})"

    n_tentative = morning.night.facts.n_tentative
    tentative = f", {n_tentative:,} of them likelier wrong than right" if n_tentative else ""
    rows = [
        *morning.answers,
        ("Rows", f"{n_rows:,} scored, {summary['n_rejected']:,} rejected"),
        ("One class", part(summary["single_share"]) + tentative),
        ("Classes overlap", part(summary["aleatoric_share"]) + " aleatoric"),
        ("Too little data", part(summary["epistemic_share"]) + " epistemic"),
        ("Some of both", part(summary["mixed_share"]) + " mixed"),
        *_figures(morning),
    ]
    if n_rows:
        rows.append(("Proven optimal", percent(1 - manifest.n_unproven / n_rows)))
    drifted = listing(drift.columns) or "yes, see the report"
    speed = manifest.timings.rows_per_second
    rows += [
        ("Drift", drifted if drift.drifted else "none"),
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


def labelling_overview(out: Location, morning: Morning) -> Table:
    summary, rows = morning.tables.summary, morning.answers
    if late := morning.tables.late:
        rows += [
            ("Rows with a label", f"{summary['n_labelled']:,} of {summary['n_rows']:,}"),
            ("Rows with no label", count(late.n_missing)),
            ("Labels with no row", count(late.n_unmatched)),
            ("Tables", str(out / LABELLED)),
        ]
    return Table("Report refreshed", [*rows, *_figures(morning), ("Report", str(out / REPORT))])


def _figures(morning: Morning) -> list[tuple[str, str]]:
    summary, measures, rows = morning.tables.summary, morning.record, morning.accuracies
    if measures.mean_expected_cost is not None:
        rows.append(("Cost a row", _cost_text(measures)))
    if summary["n_labelled"]:
        figures = {"u65": summary["u65"], "u80": summary["u80"], "coverage": summary["coverage"]}
        scores = ", ".join(f"{name} {score_text(value)}" for name, value in figures.items())
        caveat = "" if morning.is_fully_labelled else ", which may be the hard rows"
        rows.append(("Scores", f"{scores} on {counted(summary['n_labelled'], 'label')}{caveat}"))
    if summary["n_unknown_labels"]:
        rows.append(("Unknown labels", f"{summary['n_unknown_labels']:,}, which score 0"))
    failed = [gate.gate for gate in morning.verdict.failed]
    if morning.verdict.gates:
        rows.append(("Gates", f"failed: {listing(failed)}" if failed else "passed"))
    return rows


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
