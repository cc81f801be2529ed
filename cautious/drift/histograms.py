"""Count a column's values in bins that training fixed, and compare a night's counts with them."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from ..columns.wording import number
from .significance import DesignEffect, Share, range_differs, share_differs
from .verdict import MISSING, Check

Counts = NDArray[np.int64]
Values = NDArray[np.float64]

_QUANTILES = 16
# A value this common, such as 0 in a sparse column, would hide a change in all the others.
_MODE_SHARE = 0.3
# How far past the training range a value is "far outside", as a share of that range.
FENCE = 0.1
# A value saved with fewer digits than at training is still the same value.
_ROUNDING = 1e-3
_MIN_MARGIN = 1e-12
# So is the mode with a little noise, as a share of how far the other values lie from it.
_JITTER = 0.05
_UNIT_HINT_SHARE = 0.4


class ColumnCounts(NamedTuple):
    """One column's counts at training and in the night, and what else is known of the night."""

    before: Counts
    after: Counts
    effect: DesignEffect
    alpha: float  # the chance of a false alarm from all checks of the column
    span: tuple[float, float]
    new_levels: list[str]  # a sample of the cells that hold an unseen category

    def share(self, trait: str, bins: list[int], alpha: float) -> Check:
        expected, seen = (Share(each[bins].sum(), each.sum()) for each in (self.before, self.after))
        changed = share_differs(expected, seen, self.effect, alpha)
        return Check(trait=trait, expected=expected.value, seen=seen.value, changed=changed)

    @property
    def rows(self) -> tuple[float, float]:
        """The independent rows on both sides."""
        return self.effect.rows(self.before.sum(), self.after.sum())


class Bins(Protocol):
    def count(self, values: Values) -> Counts:
        """The last bin holds the nulls."""

    def compare(self, comparison: ColumnCounts) -> Check | None:
        """The largest change, if there is any, in counts without the nulls."""


def column_changes(bins: Bins, comparison: ColumnCounts) -> tuple[Check | None, Check | None]:
    """The change in the share of nulls, and that in the other values."""
    before, after, alpha = comparison.before[:-1], comparison.after[:-1], comparison.alpha
    nulls, values = comparison.share(MISSING, [-1], alpha / 4), None
    if before.any() and after.any():
        values = bins.compare(comparison._replace(before=before, after=after, alpha=alpha * 3 / 4))
    return nulls if nulls.changed else None, values


class NullBins:
    """For a column whose values are bound to differ from night to night, such as a date."""

    def count(self, values: Values) -> Counts:
        nulls = np.count_nonzero(np.isnan(values))
        return np.array([len(values) - nulls, nulls])

    def compare(self, comparison: ColumnCounts) -> None:
        return None


@dataclass(frozen=True)
class NumberBins:
    """The bins lie between `cuts`, the outer two beyond the fences."""

    cuts: Values
    span: tuple[float, float]
    mode: float | None
    are_lengths: bool  # of texts

    @classmethod
    def learn(cls, values: Values, are_lengths: bool) -> Self:
        distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
        if not len(distinct):
            return cls(np.zeros(2), (np.nan, np.nan), None, are_lengths)
        low, high = float(distinct[0]), float(distinct[-1])
        margin = FENCE * high - FENCE * low or max(_ROUNDING * abs(low), _MIN_MARGIN)
        cuts = np.array([low - margin, high + margin])
        if len(distinct) == 1:
            return cls(cuts, (low, high), None, are_lengths)
        # Halfway between two training values, where no rounding moves a value across.
        halfway = distinct[:-1] / 2 + distinct[1:] / 2
        mode = None
        if counts.max() >= _MODE_SHARE * counts.sum():
            mode = float(distinct[counts.argmax()])
            gaps = np.abs(distinct - mode)
            others = np.repeat(gaps[gaps > 0], counts[gaps > 0])
            slack = min(max(others.min() / 2, _JITTER * float(np.median(others))), margin / 2)
            cuts = np.r_[cuts, mode - slack, mode + slack]
            counts[gaps <= slack] = 0
            halfway[np.abs(halfway - mode) <= slack] = mode + slack
        ranks = np.arange(1, _QUANTILES) / _QUANTILES * counts.sum()
        below = np.searchsorted(np.cumsum(counts), ranks).clip(max=len(halfway) - 1)
        return cls(np.unique(np.r_[cuts, halfway[below]]), (low, high), mode, are_lengths)

    def count(self, values: Values) -> Counts:
        places = np.searchsorted(self.cuts, values, side="right") + np.isnan(values)
        return np.bincount(places, minlength=len(self.cuts) + 2)

    def compare(self, comparison: ColumnCounts) -> Check | None:
        noun, alpha = "text lengths" if self.are_lengths else "values", comparison.alpha / 4
        outside = comparison.share(f"{noun} far outside the training range", [0, -1], alpha)
        checks = [outside, self._compare_shape(noun, comparison, alpha)]
        if self.mode is not None:
            mode_bin = int(np.searchsorted(self.cuts, self.mode, side="right"))
            mode = number(self.mode, 4)
            before, after = comparison.before.copy(), comparison.after.copy()
            before[mode_bin] = after[mode_bin] = 0
            others = comparison._replace(before=before, after=after)
            checks += [
                comparison.share(f"{noun} at or near {mode}", [mode_bin], alpha),
                self._compare_shape(f"{noun} (leaving out {mode})", others, alpha),
            ]
        changed = [check for check in checks if check and check.changed]
        if not changed:
            return None
        worst, span = max(changed, key=lambda check: check.size), comparison.span
        remark = (
            f"Its {noun} now run from about {_from_to(span)}, against {_from_to(self.span)} then."
        )
        if not self.are_lengths:
            if abs(worst.seen - worst.expected) >= _UNIT_HINT_SHARE and span[0] < span[1]:
                remark += " Has its unit or scale changed?"
            elif worst is outside:
                remark += " Some rows may be of a new class, or in another unit."
        return worst.model_copy(update={"remark": remark})

    def _compare_shape(self, subject: str, comparison: ColumnCounts, alpha: float) -> Check | None:
        """Check the interval of values whose share changed the most."""
        before, after = comparison.before, comparison.after
        if not before.any() or not after.any():
            return None
        ahead = np.r_[0, np.cumsum(after) / after.sum() - np.cumsum(before) / before.sum()]
        start, stop = sorted((int(ahead.argmin()), int(ahead.argmax())))
        return Check(
            trait=f"{subject} {self._interval(start, stop, before + after)}",
            expected=before[start:stop].sum() / before.sum(),
            seen=after[start:stop].sum() / after.sum(),
            changed=range_differs(float(np.ptp(ahead)), comparison.rows, alpha),
        )

    def _interval(self, start: int, stop: int, counts: Counts) -> str:
        """The bins from `start` up to `stop` in words."""
        bounds = []
        if counts[:start].any():
            bounds.append(f"above {number(self.cuts[start - 1], 4)}")
        if counts[stop:].any() and stop > start:
            bounds.append(f"below {number(self.cuts[stop - 1], 4)}")
        return " and ".join(bounds) or "of any size"


def _from_to(span: tuple[float, float]) -> str:
    return f"{number(span[0], 4)} to {number(span[1], 4)}"
