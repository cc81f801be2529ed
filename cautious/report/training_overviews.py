"""The short tables that `train` shows at its end."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..cluster.progress import Table
from ..columns.wording import count, listing
from ..io.locations import Location
from ..model.fitted import Model
from .overviews import duration_text, score_text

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
        ("Time", duration_text(seconds)),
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
