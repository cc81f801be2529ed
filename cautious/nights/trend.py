"""Whether a run of nights is getting worse, and the signs that training again would pay."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import pyarrow as pa

from ..columns.class_table import NO_TABLE, ClassTable
from ..decisions.audit import Estimate
from .accepted_classes import CheckedClass, weak_classes
from .new_classes import NewClass, still_unknown
from .record import NightRecord
from .standing import Pooled, measured, pooled

_N_RECENT = 3  # nights that stand for "now"
_N_CLASS_NIGHTS = 7  # with labels, over which classes are pooled
# The least changes that matter: points of accuracy, and Cohen's h for a share, as 50% to 40%
_ACCURACY_STEP, _SHARE_STEP = 0.03, 0.2
_Z = 2.58  # Trends are read every morning, so chance must seldom make one.
_NEW_CLASS_SHARE = 0.01
_NEW_LABELS = 0.5  # for each training row
_INPUT_GATES = {"columns", "complete", "max_rejected", "min_rows"}


class Change(NamedTuple):
    before: float
    now: float
    direction: int  # 0 unless it is both large and beyond chance
    n_before: int  # nights
    recent: Sequence[NightRecord]


class Training(NamedTuple):
    """What the latest night knows of its model."""

    n_rows: int
    held_out_accuracy: float | None
    classes: Sequence[str] = ()
    class_table: ClassTable = NO_TABLE


@dataclass(frozen=True)
class Trend:
    """A field is None or empty where the nights cannot tell.

    Nights whose input was at fault say nothing of the model, so they are left out.
    """

    nights: Sequence[NightRecord]  # all, in order
    accuracy: Change | None
    through_share: Change | None
    # The rest is of the latest night's model alone.
    recent_accuracy: Pooled | None
    recent_accepted_accuracy: Pooled | None
    new_classes: list[NewClass]
    weak_classes: list[CheckedClass]
    n_labels: int
    signs: "Signs"

    @classmethod
    def of(cls, nights: Sequence[NightRecord], training: Training | None) -> Self:
        latest = nights[-1]
        sound = [n for n in nights if n.n_rows and not _INPUT_GATES.intersection(n.failed_gates)]
        alike = [n for n in sound if n.promised_accuracy == latest.promised_accuracy]
        own = [night for night in sound if night.model_id == latest.model_id]
        own_alike = [night for night in alike if night.model_id == latest.model_id]
        labelled = [night for night in own if night.n_labelled][-_N_CLASS_NIGHTS:]
        checked = measured(own_alike, "accepted")[-_N_CLASS_NIGHTS:]
        recent = pooled(measured(own, "all")[-_N_RECENT:], "all")
        new_classes = NewClass.pooled([night.new_classes for night in labelled])
        if new_classes and training and training.class_table.has_renames:
            classes = pa.array(training.classes, pa.string())
            new_classes = still_unknown(new_classes, classes, training.class_table)
        n_labels = sum(night.n_labelled for night in own)
        own_accuracy, own_share = _accuracy_change(own), _share_change(own_alike)
        signs = Signs(
            has_new_classes=sum(new.share for new in new_classes) >= _NEW_CLASS_SHARE,
            broke_promise=next((n for n in checked[::-1][:_N_RECENT] if n.promise_broken), None),
            lost_accuracy=own_accuracy if own_accuracy and own_accuracy.direction < 0 else None,
            held_out_accuracy=_held_out_if_missed(recent, training),
            lost_share=own_share if own_share and own_share.direction < 0 else None,
            outgrown_rows=training.n_rows
            if training and n_labels >= _NEW_LABELS * training.n_rows
            else None,
        )
        return cls(
            nights=nights,
            accuracy=_accuracy_change(sound),
            through_share=_share_change(alike),
            recent_accuracy=recent,
            recent_accepted_accuracy=pooled(checked, "accepted"),
            new_classes=new_classes,
            weak_classes=weak_classes(
                (night.checked_classes for night in checked), latest.promised_accuracy or 0
            ),
            n_labels=n_labels,
            signs=signs,
        )


class Signs(NamedTuple):
    """That training again would pay. Each is false or None if it does not show."""

    has_new_classes: bool
    broke_promise: NightRecord | None
    lost_accuracy: Change | None
    held_out_accuracy: float | None  # if the recent nights are well under it
    lost_share: Change | None
    outgrown_rows: int | None  # the training rows, if the labels since then would add much


def _split(nights: Sequence[NightRecord]) -> tuple[Sequence[NightRecord], Sequence[NightRecord]]:
    cut = len(nights) - min(_N_RECENT, len(nights) // 2)
    return nights[:cut], nights[cut:]


def _accuracy_change(nights: Sequence[NightRecord]) -> Change | None:
    before, now = (pooled(part, "all") for part in _split(measured(nights, "all")))
    if not before or not now:
        return None
    change = now.estimate.value - before.estimate.value
    chance = _Z * math.hypot(_standard_error(before), _standard_error(now))
    direction = _sign(change, max(_ACCURACY_STEP, chance))
    return Change(
        before.estimate.value, now.estimate.value, direction, len(before.nights), now.nights
    )


def _share_change(nights: Sequence[NightRecord]) -> Change | None:
    parts = _split(nights)
    if not parts[1]:
        return None
    sizes = [sum(night.n_rows for night in part) for part in parts]
    before, now = (
        sum(night.n_rows * (night.through_share or 0) for night in part) / size
        for part, size in zip(parts, sizes, strict=True)
    )
    h = 2 * (math.asin(math.sqrt(now)) - math.asin(math.sqrt(before)))
    chance = _Z * math.sqrt(1 / sizes[0] + 1 / sizes[1])
    return Change(before, now, _sign(h, max(_SHARE_STEP, chance)), len(parts[0]), parts[1])


def _held_out_if_missed(recent: Pooled | None, training: Training | None) -> float | None:
    if not recent or not training or (held_out := training.held_out_accuracy) is None:
        return None
    at_training = Pooled(Estimate(held_out, held_out, held_out), training.n_rows, [])
    chance = _Z * math.hypot(_standard_error(recent), _standard_error(at_training))
    return held_out if held_out - recent.estimate.value >= max(_ACCURACY_STEP, chance) else None


def _standard_error(found: Pooled) -> float:
    """That of the audit, and the luck of which rows came. 3.29 errors span a 90% interval."""
    value, low, high = found.estimate
    return math.hypot((high - low) / 3.29, math.sqrt(value * (1 - value) / found.n_rows))


def _sign(change: float, least: float) -> int:
    return (change >= least) - (change <= -least)
