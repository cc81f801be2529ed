"""The costs that a night was scored with, kept for the labels that come later."""

import hashlib
import json

import numpy as np
import pyarrow as pa

from ..decisions.costs import CostTable
from ..io.locations import Location

COSTS_FILE = "_costs.parquet"


def costs_digest(costs: CostTable) -> str:
    """Equal for equal costs, however their file spells them."""
    content = json.dumps(costs.actions.tolist()).encode() + costs.costs.astype("<f8").tobytes()
    return hashlib.sha256(content).hexdigest()[:16]


def write_costs(file: Location, costs: CostTable) -> None:
    """A column for each action, and a row for each class in the model's order."""
    file.write_table(pa.Table.from_arrays(list(costs.costs.T), costs.actions.tolist()))


def read_costs(out: Location) -> CostTable | None:
    """None if the night was scored without --costs."""
    if not (out / COSTS_FILE).exists():
        return None
    table = (out / COSTS_FILE).read_table()
    return CostTable(np.array(table.column_names, dtype=object), np.column_stack(table.columns))
