"""How a night, or a run of nights, stands against its gates and its promise."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from ..decisions.audit import THROUGH, Estimate, Strata
from .measures import NightMeasures
from .record import NightRecord

# A promise counts as kept only once the interval rules out a shortfall of more than this.
MARGIN = 0.05
# A shortfall within this is taken for the chance of a finite run of nights.
TOLERANCE = 0.01

Standing = Literal[
    "broken", "failed", "empty", "none accepted", "not measured", "unsettled", "kept", "measured"
]
Rows = Literal["all", "accepted"]


class Pooled(NamedTuple):
    """An accuracy over the measured nights of a run."""

    estimate: Estimate
    n_rows: float
    nights: list[NightRecord]


def standing(night: NightRecord) -> Standing:
    """The worst that applies. A night with no promise is at best `measured`."""
    if night.promise_broken:
        return "broken"
    if night.failed_gates:
        return "failed"
    if not night.n_rows:
        return "empty"
    if night.promised_accuracy is None:
        return "measured" if estimate_of(night, "all") else "not measured"
    if not night.n_accepted:
        return "none accepted"
    if (estimate := estimate_of(night, "accepted")) is None:
        return "not measured"
    return "kept" if _keeps(estimate, night.promised_accuracy) else "unsettled"


def run_standing(estimate: Estimate, promise: float) -> Standing:
    if estimate.high < promise - TOLERANCE:
        return "broken"
    return "kept" if _keeps(estimate, promise) else "unsettled"


def estimate_of(night: NightMeasures, rows: Rows) -> Estimate | None:
    name = "estimated_accuracy" if rows == "all" else "estimated_accepted_accuracy"
    value, low, high = (getattr(night, name + end) for end in ("", "_low", "_high"))
    return None if value is None else Estimate(value, low, high)


def measured(nights: Sequence[NightRecord], rows: Rows) -> list[NightRecord]:
    return [night for night in nights if estimate_of(night, rows)]


def pooled(nights: Sequence[NightRecord], rows: Rows) -> Pooled | None:
    """Each night counts by its rows."""
    if not (nights := measured(nights, rows)):
        return None
    sizes = np.array([night.n_rows if rows == "all" else night.n_accepted for night in nights])
    right_rows = np.array([estimate_of(night, rows) for night in nights]) * sizes[:, None]
    return Pooled(Estimate.pooled(right_rows, sizes.sum()), float(sizes.sum()), nights)


def labels_to_settle(n_rows: int, accuracy: float) -> int:
    """How many of `n_rows`, drawn at random, measure such an accuracy to within `MARGIN`."""

    def settles(n_labels: int) -> bool:
        counts = np.zeros((2, 2, 3))
        counts[THROUGH] = [n_rows - n_labels, 0, 0], [n_labels, n_labels, n_labels * accuracy]
        estimate = Strata(counts).estimate([THROUGH])
        return estimate is not None and estimate.value - estimate.low <= MARGIN

    return bisect_left(range(n_rows), True, lo=1, key=settles)


def _keeps(estimate: Estimate, promise: float) -> bool:
    return estimate.value >= promise and estimate.low >= promise - MARGIN
