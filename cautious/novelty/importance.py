"""How much the answers of any model depend on each input column."""

from collections.abc import Callable

import numpy as np
import pyarrow.compute as pc

from ..columns.rows import Rows
from ..columns.schema import Schema

# Predictions in all, and rows for one column
BUDGET, MIN_ROWS, MAX_ROWS = 16_000, 24, 400
# Of more columns, neighbours are measured together.
MAX_BLOCKS = 300


def column_importances(
    schema: Schema, rows: Rows, probabilities: Callable[[Rows], np.ndarray], seed: int
) -> np.ndarray:
    """Each column's share of the squared change in probabilities when it takes other rows' values.

    Both sides of a change have a stranger's value. Against the row's own, a model that has learnt
    the row by heart would make even a column of noise look important.
    """
    blocks = np.array_split(np.arange(len(schema.columns)), min(len(schema.columns), MAX_BLOCKS))
    size = int(np.clip(BUDGET // (2 * len(blocks)), MIN_ROWS, MAX_ROWS))
    random = np.random.default_rng(seed)
    base = rows[np.tile(random.integers(len(rows), size=size), 2)]
    donors = rows[random.integers(len(rows), size=2 * size)]
    changes = np.empty(len(schema.columns))
    for block in blocks:
        is_taken = np.tile(np.isin(np.arange(len(changes)), block), (len(base), 1))
        first, second = np.split(probabilities(mixed(schema, base, donors, is_taken)), 2)
        changes[block] = np.square(first - second).sum() / len(block)
    total = np.sort(changes).sum()
    return changes / total if total else np.full(len(changes), 1 / len(changes))


def mixed(schema: Schema, rows: Rows, donors: Rows, is_taken: np.ndarray) -> Rows:
    """The rows, with their donors' cells where `is_taken` (n, columns of the schema) is true."""
    values = np.where(is_taken[:, schema.owners], donors.values, rows.values)
    owners = (schema.columns.index(column) for column in schema.text_columns)
    sides = zip(owners, donors.texts, rows.texts, strict=True)
    texts = tuple(pc.if_else(is_taken[:, at], theirs, own) for at, theirs, own in sides)
    if rows.frame is None or donors.frame is None:
        return Rows(values, texts, rows.frame)
    import pandas as pd

    frame = rows.frame.reset_index(drop=True)
    own, theirs = ({str(name): name for name in side.frame} for side in (rows, donors))
    for column, taken in zip(schema.columns, is_taken.T, strict=True):
        if taken.any() and column.name in own and column.name in theirs:
            both = pd.concat([frame[own[column.name]], donors.frame[theirs[column.name]]])
            frame[own[column.name]] = both.iloc[np.arange(len(rows)) + len(rows) * taken].array
    return Rows(values, texts, frame)
