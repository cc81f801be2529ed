"""The order of the rows in time: from the column that is given, or one that shows it."""

from collections.abc import Mapping, Sequence

import numpy as np
import scipy

from ..columns import dates
from ..columns.chunks import Chunk
from ..columns.kinds import judge
from ..columns.kinds.sample import Sample
from ..columns.schema import Column, Schema
from ..errors import InputError, quote

# Rows are in order if their ranks by place and by date agree this well, over this many of both.
_MIN_CORRELATION, _MIN_ROWS, _MIN_DAYS = 0.9, 50, 5


def checked_times(times: np.ndarray, name: str, where: str, option: str) -> np.ndarray:
    """`times` (n,) as `dates.read_times` gives them, if they can put the rows in order."""
    if np.isfinite(times).mean() < 0.9 or len(np.unique(times)) < 2:
        raise InputError(
            f"{where}: column {quote(name)} cannot put the rows in order. Give {option} a column "
            "of several numbers, or of dates that read in only one way, such as 2026-02-01."
        )
    return times


def days_of(times: np.ndarray) -> np.ndarray:
    """The calendar days of times that count seconds. A shorter count stays as it is."""
    known = np.isfinite(times)
    if not known.any() or np.ptp(times[known]) < 2 * dates.DAY:
        return times
    return np.floor(times / dates.DAY)


def ordering_column(columns: Mapping[str, Sequence[Chunk]], schema: Schema) -> str | None:
    """The column of dates that rise or fall most steadily down the rows, if one does."""
    no_dates = {column.input for column in schema.columns if column.kind != "date"}
    found = {name: _agreement(name, columns[name]) for name in columns if name not in no_dates}
    best = max(found, key=found.__getitem__, default=None)
    return best if best is not None and found[best] >= _MIN_CORRELATION else None


def _agreement(name: str, chunks: Sequence[Chunk]) -> float:
    column = judge(Sample(name, chunks))
    if not isinstance(column, Column) or column.kind != "date":
        return 0.0
    parts = (dates.read_moments(one.array, column.date_order, one.decimal) for one in chunks)
    days = np.concatenate([part.instants for part in parts]) // dates.DAY
    known = days[np.isfinite(days)]
    if len(known) < max(0.95 * len(days), _MIN_ROWS) or len(np.unique(known)) < _MIN_DAYS:
        return 0.0
    return abs(float(scipy.stats.spearmanr(known, np.arange(len(known))).statistic))
