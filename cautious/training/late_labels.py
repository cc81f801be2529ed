"""Labels that came after their rows, once they are joined to them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..columns import cells
from ..columns.names import locate
from ..io.untyped import text_field


def latest(newer: pa.Array | pa.ChunkedArray, older: pa.Array | pa.ChunkedArray) -> pa.Array:
    """The label that wins: the newer, or where there is none the older. As text if types differ."""
    if newer.type != older.type:
        newer, older = cells.as_text(newer), cells.as_text(older)
    return cells.flat(pc.coalesce(newer, older))


@dataclass(frozen=True)
class LateLabels:
    """For the n rows of an input that got one."""

    on: str  # the column that they were joined by
    row_ids: np.ndarray  # (n,), ascending: positions in the whole input
    labels: pa.DictionaryArray  # (n,)
    weights: np.ndarray  # (n,): one over each row's chance of having been labelled
    warnings: Sequence[str] = ()

    def put_in(self, table: pa.Table, first_row_id: int, label: str) -> tuple[pa.Table, np.ndarray]:
        """Consecutive rows with the winning labels in the column `label`, and the rows' weights."""
        start, stop = self.row_ids.searchsorted([first_row_id, first_row_id + len(table)])
        at, weights = np.full(len(table), -1), np.ones(len(table))
        at[self.row_ids[start:stop] - first_row_id] = np.arange(start, stop)
        weights[at >= 0] = self.weights[start:stop]
        labels = self.labels.take(pa.array(at, mask=at < 0)).dictionary_decode()
        [column] = locate(table.column_names, [label], "The input")
        if column is None:
            return table.append_column(label, labels), weights
        if start == stop:
            return table, weights
        own, field = cells.flat(table.column(column)), table.field(column)
        # As the untyped text of a CSV file, they take the narrowest type that holds both.
        field = field if own.type == labels.type else text_field(field.name)
        return table.set_column(column, field, latest(labels, own)), weights
