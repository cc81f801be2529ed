"""Copies of rows, which are no new evidence, told from rows that are equal by chance."""

import numpy as np
from numpy.typing import NDArray

from ..columns.rows import Rows
from .space import Matrix

# Fewer copies of a row than this, on average, are chance.
MIN_COPIES = 1.02


def distinct_rows(values: Matrix) -> NDArray[np.intp]:
    """The position of the first of each set of equal rows, in order."""
    return np.sort(np.unique(Rows(values).fingerprints(), return_index=True)[1])


def copies_per_row(values: Matrix) -> float:
    """How many times more distinct rows there are once each column is shuffled by itself.

    It is about 1 for a few columns of categories, though nearly all their rows have equals.
    """
    n_distinct = len(distinct_rows(values))
    if n_distinct == len(values):
        return 1.0
    shuffled = np.random.default_rng(0).permuted(values, axis=0)
    return max(len(distinct_rows(shuffled)) / n_distinct, 1.0)
