"""The short tables that `train` shows at its end."""

from typing import Final

from ..columns.schema import Column
from ..columns.wording import count, counted, listing, percent
from ..decisions.acceptance import CONFIDENCE
from ..errors import quote, quote_all
from ..io.locations import Location
from ..metrics import Measures
from ..model.fitted import Model
from ..model.held_out import BOOSTED
from ..progress import Table
from .overviews import duration_text, score_text

_HELD_OUT: Final = ("u65", "u80", "coverage", "single_share", "single_accuracy")
_HELD_OUT_HEADER = [name.replace("_", " ") for name in _HELD_OUT]
_MAX_COLUMNS = 20


def training_overview(
    model: Model,
    model_id: str,
    folder: Location,
    is_current: bool,
    seconds: float,
    time: str | None,
) -> Table:
    """`time` is the column that put the rows in order."""
    columns = [column.name for column in model.schema.columns]
    n_tested, kept_out = model.acceptance.n_rows if model.acceptance else 0, ""
    if time and n_tested:
        kept_out = f"; a first fit was tested on the latest {n_tested:,} by column {quote(time)}"
    elif model.calibration:
        kept_out = f", and {n_tested:,} to calibrate on"
    rows = [
        ("Rows", count(model.profile.n_rows + model.profile.n_further_rows) + kept_out),
        ("Columns", f"{len(columns):,}: {listing(columns)}"),
        ("Classes", f"{len(model.classes):,}: {quote_all(list(model.classes))}"),
        ("Chose", model.choice["description"]),
        (
            "Weights",
            "epistemic {:g}, aleatoric {:g} (--caution multiplies both)".format(*model.weights),
        ),
    ]
    if model.conformal:
        coverage, per_class = model.conformal
        scope = " for each class" if per_class else ""
        rows.append(("Conformal", f"coverage {coverage:g}{scope}"))
    rows += [
        ("Time", duration_text(seconds)),
        ("Model", model_id + (" (current)" if is_current else " (not made current)")),
        ("Folder", str(folder)),
    ]
    return Table("Trained", rows)


def model_overviews(model: Model) -> list[Table]:
    """Those for which the model has figures."""
    tables = _columns(model), _against_baselines(model), _by_caution(model), _acceptance(model)
    return [table for table in tables if table.rows]


def suspects_overview(n_suspects: int, n_rows: int, file: Location, id: str | None) -> Table:
    step = f"Correct its labels, and train again with --labels {file} --on {id or 'row_id'}."
    rows = [("Rows", f"{n_suspects:,} of {n_rows:,}, the worst first"), ("File", str(file))]
    return Table("Labels that are likely wrong", [*rows, ("Next", step)])


def _columns(model: Model) -> Table:
    columns, importances = model.schema.columns, model.profile.importances
    shares = [None] * len(columns) if importances is None else importances.tolist()
    ranked = sorted(zip(columns, shares, strict=True), key=lambda pair: -(pair[1] or 0))
    # A wrong guess at a kind must show, however little the column then seems to matter.
    shown = ranked[:_MAX_COLUMNS]
    others = [pair for pair in ranked[_MAX_COLUMNS:] if pair[0].kind != "number"]
    shown += others[:_MAX_COLUMNS]
    rows = [[column.name, _kind(column), percent(share)] for column, share in shown]
    if n_more := len(ranked) - len(shown):
        rest = None if importances is None else max(1 - sum(share or 0 for _, share in shown), 0)
        rows.append([counted(n_more, "more column"), "", percent(rest)])
    return Table("Columns (--as changes a kind)", rows, ["column", "kind", "importance"])


def _kind(column: Column) -> str:
    if column.has_words:
        return "category with words"
    return f"date ({', '.join(column.parts)})" if column.kind == "date" else column.kind


def _against_baselines(model: Model) -> Table:
    own = model.held_out_figures
    methods = {"this model": own, **model.baselines} if own and model.baselines else {}
    has_text = any(column.kind == "text" for column in model.schema.columns)
    notes = {BOOSTED: ", no text"} if has_text else {}
    rows = [[name + notes.get(name, ""), *_figures(figures)] for name, figures in methods.items()]
    return Table("On held-out rows", rows, ["", *_HELD_OUT_HEADER])


def _by_caution(model: Model) -> Table:
    rows = []
    for figures in model.held_out:
        mark = " (this model)" if figures["caution"] == model.settings.caution else ""
        rows.append([f"{figures['caution']:g}{mark}", *_figures(figures)])
    return Table("On held-out rows, by caution", rows, ["caution", *_HELD_OUT_HEADER])


def _acceptance(model: Model) -> Table:
    acceptance, promised = model.acceptance, model.promise
    trade = acceptance.trade() if acceptance else []
    title = f"Rows that --accept-accuracy would accept, with {CONFIDENCE:.0%} confidence"
    if acceptance:
        title += f", from {acceptance.n_rows:,} rows"
    rows = [
        [f"{level:g}" + (" (this model)" if level == promised else ""), percent(share)]
        for level, share in trade
    ]
    return Table(title, rows, ["accuracy", "accepted"])


def _figures(measures: Measures) -> list[str]:
    return [score_text(measures[name]) for name in _HELD_OUT]
