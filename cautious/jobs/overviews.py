"""The short tables that `train`, `score` and `models` show at their end."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ..cluster.progress import Table, warn
from ..columns.wording import NO_VALUE, count, counted, listing, number, percent
from ..errors import InputError
from ..io.locations import Location
from ..storage.models import current_model_id, list_model_ids, read_version
from ..storage.results import REPORT

if TYPE_CHECKING:
    from ..model.fitted import Model

_HELD_OUT = ("u65", "u80", "coverage", "single_share", "single_accuracy")


def training_overview(
    model: "Model", model_id: str, folder: Location, is_current: bool, seconds: float
) -> Table:
    columns = [column.name for column in model.schema.columns]
    rows = [
        ("Rows", count(model.profile.n_rows)),
        ("Columns", f"{len(columns):,}: {listing(columns)}"),
        ("Classes", f"{len(model.classes):,}: {listing(list(map(str, model.classes)))}"),
        ("Chose", model.choice["description"]),
        ("Weights", "epistemic {:g}, aleatoric {:g}".format(*model.weights)),
    ]
    if model.conformal:
        coverage, per_class = model.conformal
        rows.append(("Conformal", f"coverage {coverage:g}" + " for each class" * per_class))
    rows += [
        ("Time", _duration(seconds)),
        ("Model", model_id + (" (current)" if is_current else " (not made current)")),
        ("Folder", str(folder)),
    ]
    return Table("Trained", rows)


def held_out_overview(held_out: Sequence[Mapping[str, Any]], caution: float) -> Table:
    rows = [
        [
            f"{figures['caution']:g}" + " (this model)" * (figures["caution"] == caution),
            *(score_text(figures[name]) for name in _HELD_OUT),
        ]
        for figures in held_out
    ]
    header = ["caution", *(name.replace("_", " ") for name in _HELD_OUT)]
    return Table("On held-out rows", rows, header)


def scoring_overview(out: Location, manifest: dict[str, Any]) -> Table:
    summary, seconds = manifest["summary"], manifest["timings"]["total_seconds"]
    n_rows = summary["n_rows"]

    def part(name: str) -> str:
        share = summary[name]
        return NO_VALUE if share is None else f"{count(share * n_rows)} ({percent(share)})"

    rows = [
        ("Rows", f"{n_rows:,} scored, {summary['n_rejected']:,} rejected"),
        ("One class", part("single_share")),
        ("Classes overlap", part("aleatoric_share") + " aleatoric"),
        ("Too little data", part("epistemic_share") + " epistemic"),
        ("Some of both", part("mixed_share") + " mixed"),
    ]
    if summary["n_labelled"]:
        scores = (f"{name} {score_text(summary[name])}" for name in ("u65", "u80", "coverage"))
        rows.append(("Scores", f"{', '.join(scores)} on {counted(summary['n_labelled'], 'label')}"))
    if summary["n_unknown_labels"]:
        rows.append(("Unknown labels", f"{summary['n_unknown_labels']:,}, which score 0"))
    if n_rows:
        rows.append(("Proven optimal", percent(1 - manifest["n_unproven"] / n_rows)))
    drifted = listing(summary["drift_columns"]) or "yes, see the report"
    speed = manifest["timings"]["rows_per_second"]
    rows += [
        ("Drift", drifted if summary["drift"] else "none"),
        ("Time", _duration(seconds) + (f"; scoring at {number(speed)} rows/s" if speed else "")),
        ("Model", manifest["model_id"]),
        ("Result", str(out)),
        ("Report", str(out / REPORT)),
    ]
    day = manifest["options"]["day"]
    return Table(f"Scored {day}" if day else "Scored", rows)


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


def _duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:.1f} min"
