"""Numbers that the model does not lean on. A value outside their range must cost nothing."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .._native.named_arrays import NamedArrays, stored
from ..sources.standardising import without_sentinels
from ..training.training_set import TrainingSet

# A column is idle with less than this part of an even share of the importance, unless it varies
# with the class: then others merely stand in for it, and a wild value there still counts.
IDLE_SHARE = 0.05
_BINS, _STANDARD_DEVIATIONS, _LEAST_CHI_SQUARE_A_ROW = 6, 3.5, 0.005


@dataclass(frozen=True)
class IdleColumns(NamedArrays):
    """Each of the arrays has an entry for each matrix column."""

    is_idle: np.ndarray = stored("is_idle")
    lows: np.ndarray = stored("lows")
    highs: np.ndarray = stored("highs")
    medians: np.ndarray = stored("medians")
    # With more cells out of range, the row itself is strange, whichever columns they are in.
    max_cells: int = stored("max_cells", 2)

    @classmethod
    def fit(cls, training: TrainingSet, importances: np.ndarray, exact: set[int]) -> Self | None:
        """None if no number is idle. Those at the positions `exact` never are."""
        schema, values = training.schema, training.rows.values
        is_number = schema.kinds == "number"
        is_idle = is_number & (importances[schema.owners] < IDLE_SHARE / len(importances))
        for at in np.flatnonzero(is_idle):
            is_idle[at] = not _varies_with_class(values[:, at], training.codes)
        is_idle[list(exact)] = False
        if not is_idle.any():
            return None
        summary = np.tile([[-np.inf], [np.inf], [np.nan]], schema.width)
        for at in np.flatnonzero(is_number):
            if len(known := without_sentinels(values[:, at])):
                summary[:, at] = known[0], known[-1], known[len(known) // 2]
        return cls(is_idle, *summary)

    def imputed(self, values: np.ndarray) -> np.ndarray:
        """With the median for each idle value that is all that takes its row out of range."""
        is_outside = (values < self.lows) | (values > self.highs)
        is_imputed = (is_outside.sum(axis=1) <= self.max_cells) & ~(is_outside & ~self.is_idle).any(
            axis=1
        )
        is_outside &= is_imputed[:, None]
        return np.where(is_outside, self.medians, values) if is_outside.any() else values


def _varies_with_class(column: np.ndarray, codes: np.ndarray) -> bool:
    """By Pearson's χ² between its quantiles and the classes: beyond chance, and not negligible."""
    from scipy.stats.contingency import crosstab, expected_freq  # Scoring does without them.

    edges = np.quantile(np.nan_to_num(column), np.arange(1, _BINS) / _BINS)
    bins = np.searchsorted(edges, column) + np.searchsorted(edges, column, side="right")
    counts = crosstab(bins, codes).count
    expected = expected_freq(counts)
    freedom = (counts.shape[0] - 1) * (counts.shape[1] - 1)
    excess = (np.square(counts - expected) / expected).sum() - freedom
    return excess > max(
        _STANDARD_DEVIATIONS * np.sqrt(2 * freedom), _LEAST_CHI_SQUARE_A_ROW * len(column)
    )
