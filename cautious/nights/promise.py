"""Whether labels show the accepted rows under their promise, beyond chance."""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from ..decisions.audit import Checked

RISK = 0.01  # of calling a promise broken that is kept
ENOUGH_LABELS = 200
MAX_POOLED_NIGHTS = 14


class PromiseCheck(NamedTuple):
    is_broken: bool
    checked: Checked
    n_nights: int  # that the labels are from


def check_promise(level: float, own: Checked, earlier: Iterable[Checked]) -> PromiseCheck | None:
    """None if nothing measures the night. `earlier` nights, the newest first, fill up its labels.

    They can confirm a shortfall, but they do not overrule a night's own good labels.
    """
    pooled, n_nights = own, int(own.n_labels > 0)
    keeps_it = own.n_labels and own.n_right >= level * own.n_labels
    if not keeps_it and own.chance(level) >= RISK and own.n_labels < ENOUGH_LABELS:
        for night in islice(earlier, MAX_POOLED_NIGHTS):
            pooled = Checked(pooled.n_labels + night.n_labels, pooled.n_right + night.n_right)
            n_nights += night.n_labels > 0
            if pooled.n_labels >= ENOUGH_LABELS:
                break
    if pooled.chance(level) < RISK:
        return PromiseCheck(True, pooled, n_nights)
    return PromiseCheck(False, own, 1) if own.n_labels else None
