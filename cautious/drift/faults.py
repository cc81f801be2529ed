"""Columns so changed that the answers cannot be trusted, and the rows that each concerns."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import BaseModel

from ..columns.rows import Rows
from ..columns.schema import UNSEEN
from ..columns.wording import clip
from ..model.fitted import Model

# A night fails if its faulty columns together are estimated to cost this much accuracy.
MAX_HARM = 0.07

Concerned = Literal["all", "empty", "unseen"]


class ColumnFault(BaseModel, frozen=True):
    column: str
    harm: float  # the accuracy that it is estimated to cost the whole night, from 0 to 1
    clause: str  # follows the column's name, and holds no cell's value
    concerns: Concerned = "all"

    @property
    def text(self) -> str:
        cost = f"about {max(round(100 * self.harm), 1)} in 100 answers"
        return f"“{clip(self.column)}” {self.clause}, which may spoil {cost}"


def concerned_rows(model: Model, faults: Sequence[ColumnFault], rows: Rows) -> np.ndarray:
    """bool (n,): the rows whose answers the faults put in question. Each row is judged alone."""
    schema = model.schema
    starts = {c.name: place.start for c, place in zip(schema.columns, schema.slices, strict=True)}
    concerned = np.zeros(len(rows), dtype=bool)
    for fault in faults:
        concerned |= concerned_cells(fault.concerns, rows.values[:, starts[fault.column]])
    return concerned


def concerned_cells(concerns: Concerned, cells: np.ndarray) -> np.ndarray:
    if concerns == "all":
        return np.ones(len(cells), dtype=bool)
    return np.isnan(cells) if concerns == "empty" else cells == UNSEEN
