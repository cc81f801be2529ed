"""Spot features that are kept, but that the user should look at."""

import numpy as np

from ..columns.cells import quote
from ..columns.rows import Rows
from ..columns.schema import Schema

_SAMPLE_ROWS = 20_000
_FEW_PATTERNS = 50
_ROWS_PER_VALUE = 5  # with fewer, a value can match one class by chance
_SERIAL_DAYS = (40_179, 51_136)  # the years 2010 to 2039
_SLACK = 0.01  # as a share of the rows outside the largest class


def leak_warnings(
    schema: Schema,
    values: np.ndarray,
    codes: np.ndarray,
    how_to_drop: str = "leave it out with --drop",
    scores: str | None = None,
) -> list[str]:
    """Warn about each column that alone tells the class of nearly every row. Those that start with
    `scores` are meant to."""
    rows = np.random.default_rng(0).permutation(len(codes))[:_SAMPLE_ROWS]
    values, codes = values[rows], codes[rows]
    # Among copies, every value seems to belong to its row's class, so they count as one witness.
    n_witnesses = len(np.unique(Rows(values).fingerprints()))
    if n_witnesses <= _FEW_PATTERNS:
        n_witnesses = len(rows)
    minority = len(codes) - np.bincount(codes, minlength=1).max()
    if minority < _ROWS_PER_VALUE:
        return []
    leaks = []
    for column, place in zip(schema.columns, schema.slices, strict=True):
        cells = values[:, place.start]
        if column.kind in ("vector", "text", "date"):
            cells = np.isnan(cells)  # such as a date that only the deals that were won have
        is_meant = scores and column.name.startswith(scores)
        if not is_meant and _tells(cells, codes, _SLACK * minority, n_witnesses):
            leaks.append(column.name)
    return [
        f"Column {quote(name)} alone gives the label away. If it is not known when rows are "
        f"scored, {how_to_drop}."
        for name in leaks[:5]
    ]


def serial_date_warnings(schema: Schema, values: np.ndarray) -> list[str]:
    """Warn about numbers that may be a spreadsheet's dates, though their name does not say so."""
    low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    suspect = (_SERIAL_DAYS[0] <= low) & (low < high) & (high <= _SERIAL_DAYS[1])
    return [
        f"Column {quote(name)} may hold dates as a spreadsheet's serial numbers. If it does, "
        "read it with --as COL=date."
        for name in np.array(schema.names)[suspect][:5]
    ]


def _tells(values: np.ndarray, codes: np.ndarray, slack: float, n_witnesses: int) -> bool:
    """Whether each value, or each of a few ranges of values, belongs to one class."""
    different, ranks = np.unique(values, return_inverse=True)
    n_classes = codes.max() + 1
    pairs, counts = np.unique(ranks * n_classes + codes, return_counts=True)
    largest = np.zeros(len(different), dtype=np.int64)
    np.maximum.at(largest, pairs // n_classes, counts)
    if len(codes) - largest.sum() > slack:
        return False
    changes = np.count_nonzero(np.diff(pairs % n_classes))
    return len(different) * _ROWS_PER_VALUE <= n_witnesses or changes < n_classes + slack
