"""The audit sample, and accuracy without bias from labels that mostly come for the hard rows.

A night has two strata: the rows that go through (accepted or, with no promise, of one class), and
the others. A stratum that is all but fully labelled counts as it is. Of any other, only the audit
rows count, since nobody knows why its other labels were given.
"""

import datetime
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import scipy

from ..columns.rows import split_mix

OTHERS, THROUGH = STRATA = 0, 1
DEFAULT_SHARE, DEFAULT_ROWS = 0.1, 300
FULLY_LABELLED = 0.95
CONFIDENCE = 0.9
# With labels for fewer of its audit rows, those may have been picked too.
_AUDIT_LABELLED = 0.5


def default_share(n_rows: int) -> float:
    return min(DEFAULT_SHARE, DEFAULT_ROWS / max(n_rows, 1))


def draws(row_ids: np.ndarray, n_rows: int, day: datetime.date | None) -> np.ndarray:
    """For each row, a number in [0, 1) that looks random. An audit takes those under its share."""
    night = np.array([(day.toordinal() if day else 0) << 40 | n_rows], np.uint64)
    bits = split_mix(split_mix(night) + row_ids.astype(np.uint64))
    return (bits >> np.uint64(11)) / 2.0**53


class Estimate(NamedTuple):
    """A share of rows that are right, with its interval at `CONFIDENCE`."""

    value: float
    low: float
    high: float

    @classmethod
    def pooled(cls, right_rows: np.ndarray, n_rows: float) -> Self:
        """From (k, [value, low, high]). The parts are independent, so squared margins add up."""
        value, low, high = right_rows.T
        total = value.sum()
        ends = total - math.hypot(*(value - low)), total + math.hypot(*(high - value))
        return cls(*(float(count / n_rows) for count in (total, *ends)))


class Checked(NamedTuple):
    """The labels of a stratum that are a fair sample of it."""

    n_labels: int = 0
    n_right: int = 0

    def chance(self, accuracy: float) -> float:
        """Of so few right labels, if the rows have this accuracy. With no labels it is 1."""
        return float(scipy.special.bdtr(self.n_right, self.n_labels, accuracy))


@dataclass(frozen=True)
class Strata:
    counts: np.ndarray  # int (stratum, is audit, [rows, labelled rows, right rows])

    @classmethod
    def of(
        cls, through: np.ndarray, audit: np.ndarray, is_labelled: np.ndarray, is_right: np.ndarray
    ) -> Self:
        """All four are bool (n,)."""
        cells = 2 * through + audit
        kinds = cells, cells[is_labelled], cells[is_labelled & is_right]
        counts = np.column_stack([np.bincount(kind, minlength=4) for kind in kinds])
        return cls(counts.reshape(2, 2, 3))

    def n_rows(self, stratum: int) -> int:
        return int(self.counts[stratum, :, 0].sum())

    def checked(self, stratum: int) -> Checked:
        return Checked(*self.counts[stratum, self.is_fair[stratum], 1:].sum(axis=0).tolist())

    @property
    def weights(self) -> np.ndarray:
        """(stratum, is audit): how many rows a label stands for; 0 if it is no fair sample."""
        each = [self.n_rows(s) / max(self.checked(s).n_labels, 1) for s in STRATA]
        return self.is_fair * np.array(each)[:, None]

    @property
    def least_weights(self) -> np.ndarray:
        """As `weights`, but a label that is no fair sample still stands for its own row."""
        return np.maximum(self.weights, 1)

    def estimate(self, strata: Sequence[int] = STRATA) -> Estimate | None:
        """The accuracy over these strata; None if the labels leave much of them unmeasured."""
        n_rows = sum(map(self.n_rows, strata))
        unmeasured = sum(self.n_rows(s) for s in strata if not self.checked(s).n_labels)
        if not n_rows or unmeasured > (1 - FULLY_LABELLED) * n_rows:
            return None
        return Estimate.pooled(np.array([self._right_rows(stratum) for stratum in strata]), n_rows)

    @property
    def is_fair(self) -> np.ndarray:
        """bool (stratum, is audit): whether the labels there are a fair sample."""
        rows, labelled = self.counts[..., 0], self.counts[..., 1]
        is_whole = labelled.sum(axis=1) >= FULLY_LABELLED * rows.sum(axis=1)
        return np.column_stack([is_whole, is_whole | (labelled >= _AUDIT_LABELLED * rows)[:, 1]])

    def _right_rows(self, stratum: int) -> tuple[float, float, float]:
        """Their number, and Clopper and Pearson's interval, narrowed for a finite stratum."""
        n_rows, n_labelled, fewest = self.counts[stratum].sum(axis=0).tolist()
        most = fewest + n_rows - n_labelled
        n_labels, n_right = self.checked(stratum)
        if fewest == most or not n_labels:
            return (fewest + most) / 2, fewest, most
        scale, tail = (n_rows - 1) / (n_rows - n_labels), (1 - CONFIDENCE) / 2
        right, wrong = scale * n_right, scale * (n_labels - n_right)
        low = scipy.special.betaincinv(right, wrong + 1, tail) if right else 0.0
        high = scipy.special.betaincinv(right + 1, wrong, 1 - tail) if wrong else 1.0
        counts = n_rows * n_right / n_labels, math.floor(n_rows * low), math.ceil(n_rows * high)
        value, low, high = np.clip(counts, fewest, most).tolist()
        return value, low, high
