"""The `explain` command: why one row of a result got its answer."""

from ..errors import InputError
from ..io.files import output_location
from ..io.locations import Location
from ..progress import Table, show, warn
from ..report.drawing import draw_preorder
from ..review.explanation import Explanation
from ..review.explanation_tables import (
    MAX_CLASSES_SHOWN,
    answer_table,
    column_tables,
    quadruple_table,
    verdict_table,
)
from ..review.lookup import find_row_id
from ..review.scored_row import ScoredRow
from ..storage.finished import FinishedResult
from .options.base import job
from .options.explain import ExplainOptions

_MAX_CLASSES_DRAWN_WHOLE = 200


@job
def explain(options: ExplainOptions) -> None:
    """Say why one row got its answer. The options are those of `cautious explain`."""
    draw = output_location(options.draw, options.out) if options.draw else None
    result = FinishedResult(options.out, options.data, options.model)
    row_id = find_row_id(result, str(options.where)) if options.row is None else options.row
    row = ScoredRow(result, row_id)
    show(answer_table(row))
    try:
        for table in column_tables(row):
            show(table)
    except InputError as error:
        stored = row.stored_explanation()
        if stored is not None:
            _show_classes(stored, draw)
        if stored is None or stored.quadruples is None:
            lacking = "preorder and quadruples" if stored is None else "quadruples"
            raise InputError(
                f"The result does not hold this row's {lacking}, and they cannot be computed "
                f"again. {error} A result scored with --detail pairs needs neither model nor input."
            ) from None
        warn(f"The columns that drove the answer cannot be shown. {error}")
    else:
        _show_classes(row.explanation(), draw)


def _show_classes(explanation: Explanation, draw: Location | None) -> None:
    show(verdict_table(explanation))
    if explanation.quadruples is not None:
        show(quadruple_table(explanation))
    if draw is not None:
        order, title = explanation.order, "Preorder"
        if len(order) > _MAX_CLASSES_DRAWN_WHOLE:
            order, title = order[:MAX_CLASSES_SHOWN], f"Preorder of the best {MAX_CLASSES_SHOWN}"
        names = [explanation.names[i] for i in order]
        draw.write_bytes(draw_preorder(explanation.relation[order][:, order], names).encode())
        show(Table(title, [("Drawn in", str(draw))]))
