"""Pick the rows of a finished result that people should look at."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..columns.encoding import encode
from ..labels.label_files import kept_labels
from ..nights.totals import strata_of
from ..progress import progress
from ..storage.finished import TO_REREAD, FinishedResult
from .selection import Pool

COST = "expected_cost"
# Sums of probabilities times one price differ in their last bits, and must still tie.
_COST_TYPE = pa.float32()


def pick_to_learn(result: FinishedResult, budget: int, new_only: bool) -> np.ndarray:
    """The row ids whose labels would teach the most, the most doubtful first."""
    pool = Pool(result.model, budget, new_only)
    tables = _unlabelled(result, [*TO_REREAD, "epistemic"])
    doubtful = (table.filter(pc.field("epistemic") >= pool.floor) for table in tables)
    for rows, stored in result.reread(doubtful):
        row_ids, doubts, probabilities = (
            rows[name].to_numpy() for name in ("row_id", "epistemic", "probability")
        )
        pool.offer(row_ids, doubts, probabilities, encode(result.model.schema, stored).rows)
    return pool.pick()


def pick_errors(result: FinishedResult, budget: int) -> np.ndarray:
    """The row ids most likely to be wrong or, if the night has costs, the dearest; worst first."""
    columns = ["row_id", "probability"]
    order = [("probability", "ascending"), ("row_id", "ascending")]
    if has_costs := COST in result.answer_columns:
        columns, order = [*columns, COST], [(COST, "descending"), *order]
    worst: list[pa.Table] = []
    for table in _unlabelled(result, columns):
        table = table.select(columns)
        if has_costs:
            table = table.set_column(2, COST, table[COST].cast(_COST_TYPE))
        worst = [pa.concat_tables([*worst, table]).sort_by(order).slice(0, budget)]
    return worst[0]["row_id"].to_numpy()


def pick_for_audit(result: FinishedResult, columns: list[str]) -> Iterator[pa.Table]:
    """These columns of the rows that do not go through, and of the audit rows, in input order."""
    for table in _unlabelled(result, [*columns, *result.strata_columns]):
        through, audit = strata_of(table.select(result.strata_columns))
        yield table.filter(~through | audit)


def _unlabelled(result: FinishedResult, columns: list[str]) -> Iterator[pa.Table]:
    """The rows of `predictions` that had no label, and got none later."""
    # An input with labels on all its rows is a rehearsal, in which any row may be picked.
    is_rehearsal = result.manifest.summary["n_labelled"] == result.n_rows
    late = kept_labels(result)
    with progress("Looking through rows", result.n_rows) as advance:
        for table in result.read("predictions", [*columns, "u65"]):
            wanted = late.beside(table["row_id"])["row_id"].is_null()
            yield table.filter(wanted if is_rehearsal else pc.and_(wanted, table["u65"].is_null()))
            advance(len(table))
