"""How much each row counts: the checks on weights, and weights for a learner that takes none."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from ..columns.numbers import decimal_mark, read_numbers
from ..errors import InputError, quote
from .training_set import TrainingSet

RULE = "A weight is a finite number, 0 or more."
# Whole weights repeat their rows exactly, unless the table would grow past both of these.
_MAX_GROWTH, _MAX_ROWS = 2, 100_000


def first_bad_weight(weights: np.ndarray) -> tuple[int, str] | None:
    """The position of the first weight that breaks the `RULE`, and how it does."""
    for row in np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))[:1]:
        if np.isnan(weights[row]):
            return int(row), "empty or no number"
        return int(row), "negative" if weights[row] < 0 else "infinite"
    return None


def read_weights(
    table: pa.Table, column: int | str, used: np.ndarray, start: int, place: Callable[[int], str]
) -> np.ndarray:
    """0 for the rows that are not `used`. `place` names a bad row, counted from `start`."""
    field = table.field(column)
    weights = np.where(used, read_numbers(table[column], decimal_mark(field)).values, 0.0)
    if bad := first_bad_weight(weights):
        fault = f"the weight in column {quote(field.name)} is {bad[1]}"
        raise InputError(f"{place(start + bad[0])}: {fault}. {RULE}")
    return weights


def repeated_by_weight(table: TrainingSet) -> TrainingSet:
    """Each row about as often as it weighs, and each class at least once. All then weigh 1."""
    weights, n_rows = table.weights, len(table.codes)
    if not table.is_weighted:
        return table
    if (weights % 1).any() or weights.sum() > max(_MAX_GROWTH * n_rows, _MAX_ROWS):
        weights = weights * (_MAX_GROWTH / weights.mean())
    # Rounding the running sum keeps each class's total to within a row.
    order = np.argsort(table.codes, kind="stable")
    repeats = np.empty(n_rows, np.int64)
    repeats[order] = np.diff(np.round(np.cumsum(weights[order])), prepend=0)
    first = np.unique(table.codes, return_index=True)[1]
    repeats[first] += np.bincount(table.codes, repeats)[table.codes[first]] == 0
    repeated = table.take(np.repeat(np.arange(n_rows), repeats))
    return replace(repeated, weights=np.ones(len(repeated.codes)))
