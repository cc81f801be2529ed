"""The `review` command: write the rows that people should look at."""

import numpy as np

from ..columns.cells import quote
from ..columns.wording import counted
from ..errors import InputError
from ..io.files import output_location
from ..io.locations import Location
from ..io.spreadsheet import write_sheet
from ..labels.label_files import keeps_only_totals
from ..progress import Table, show, warn
from ..review.picking import COST, pick_errors, pick_to_learn
from ..review.sheet import Sheet
from ..storage.finished import FinishedResult
from .options.base import job
from .options.review import ReviewOptions


@job
def review(options: ReviewOptions) -> None:
    """Write the rows that people should look at. The options are those of `cautious review`."""
    target = Location.parse(str(options.to))
    if target.exists():
        raise InputError(
            f"{target} exists, and may hold somebody's labels. Move it, or give another --to."
        )
    result = FinishedResult(options.out, options.data, options.model)
    if not result.n_rows:
        raise InputError(f"{result.out} holds no scored row, so there is nothing to review.")
    if keeps_only_totals(result):
        warn(
            "The late labels of this result were not kept row by row, so their rows may be picked. "
            "Join them again with `cautious report --labels`."
        )
    sheet, target = Sheet(result), output_location(target, result.out, result.manifest.data)
    if options.budget is None:
        tables, order = sheet.for_audit(), "in the input's order"
    else:
        picked, order = _pick(result, options.aim, options.budget)
        tables = iter([sheet.of_rows(picked)])
    n_rows = write_sheet(tables, target)
    step = "give the file to `cautious report --labels FILE`"
    if options.aim == "learn":
        step = "put the file beside the training data, and train on that folder"
    rows = [("Rows", f"{n_rows:,}, {order}"), ("File", str(target))]
    if n_rows:
        rows.append(("Next", f"Fill in column {quote(sheet.label)}, and {step}."))
    show(Table("Picked for review", rows))


def _pick(result: FinishedResult, aim: str, budget: int) -> tuple[np.ndarray, str]:
    """The row ids, and their order in words."""
    if aim == "errors":
        picked = pick_errors(result, budget)
        first = "dearest" if COST in result.answer_columns else "most likely to be wrong"
    else:
        picked, first = pick_to_learn(result, budget, new_only=True), "most doubtful"
        if not len(picked) and len(picked := pick_to_learn(result, budget, new_only=False)):
            warn(
                "The training data hold these rows or near copies, so their labels will teach "
                "little."
            )
    if not len(picked):
        raise InputError(f"Every row of {result.out} has a label, so there is nothing to review.")
    if len(picked) < budget:
        copies = ", and near copies," if aim == "learn" else ""
        warn(
            f"Only {counted(len(picked), 'row')} could be picked. Rows that have a label "
            f"already{copies} are left out."
        )
    return picked, f"the {first} first"
