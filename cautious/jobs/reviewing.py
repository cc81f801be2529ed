"""The `review` command: write the rows that people should look at."""

import numpy as np

from ..columns.cells import quote
from ..columns.wording import counted
from ..errors import InputError
from ..io.files import output_location
from ..io.locations import Location
from ..io.spreadsheet import write_csv
from ..labels.label_files import keeps_only_totals
from ..progress import Table, show, warn
from ..review.picking import COST, pick_errors, pick_to_learn
from ..review.sheet import review_sheet
from ..storage.finished import FinishedResult
from .options.base import job
from .options.review import ReviewOptions


@job
def review(options: ReviewOptions) -> None:
    """Write the rows that people should look at. The options are those of `cautious review`."""
    target = Location.parse(options.to)
    if target.exists():
        raise InputError(
            f"{target} exists, and may hold somebody's labels. Move it, or give another --to."
        )
    result = FinishedResult(options.out)
    if not result.n_rows:
        raise InputError(f"{result.out} holds no scored row, so there is nothing to review.")
    if keeps_only_totals(result):
        warn(
            "The late labels of this result were not kept row by row, so their rows may be picked. "
            "Join them again with `cautious report --labels`."
        )
    picked, first = _pick(result, options)
    if not len(picked):
        raise InputError(f"Every row of {result.out} has a label, so there is nothing to review.")
    if len(picked) < options.budget:
        copies = ", and near copies," if options.aim == "learn" else ""
        warn(
            f"Only {counted(len(picked), 'row')} could be picked. Rows that have a label "
            f"already{copies} are left out."
        )
    target = output_location(target, result.out, result.manifest.data)
    sheet = review_sheet(result, picked)
    if target.name.lower().endswith(".csv"):
        with target.writing() as sink:
            write_csv([sheet], sink)
    else:
        target.write_table(sheet)
    label = quote(sheet.column_names[-1])
    next_step = f"Fill in {label}, put the file beside the training data, and train on that folder."
    if options.aim == "errors":
        next_step = f"Fill in {label}, and give the file to `cautious report --labels FILE --add`."
    rows = [("Rows", f"{len(sheet):,}, the {first} first"), ("File", str(target))]
    show(Table("Picked for review", [*rows, ("Next", next_step)]))


def _pick(result: FinishedResult, options: ReviewOptions) -> tuple[np.ndarray, str]:
    """The row ids, and which come first."""
    if options.aim == "errors":
        first = "dearest" if COST in result.answer_columns else "most likely to be wrong"
        return pick_errors(result, options.budget), first
    picked = pick_to_learn(result, options.budget, new_only=True)
    if not len(picked) and len(picked := pick_to_learn(result, options.budget, new_only=False)):
        warn("The training data hold these rows or near copies, so their labels will teach little.")
    return picked, "most doubtful"
