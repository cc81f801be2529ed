"""How much the answers of any model depend on each input column."""

from collections.abc import Callable

import numpy as np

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
    text_owners = [at for at, c in enumerate(schema.columns) if c.kind == "text" or c.has_words]
    owners, changes = schema.owners, np.empty(len(schema.columns))
    for block in blocks:
        values = np.where(np.isin(owners, block), donors.values, base.values)
        sides = zip(text_owners, donors.texts, base.texts, strict=True)
        texts = tuple(theirs if at in block else own for at, theirs, own in sides)
        first, second = np.split(probabilities(Rows(values, texts)), 2)
        changes[block] = np.square(first - second).sum() / len(block)
    total = np.sort(changes).sum()
    return changes / total if total else np.full(len(changes), 1 / len(changes))
