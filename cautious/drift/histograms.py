"""Watch one feature: count its values in bins that training fixed, and compare the counts."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..columns.schema import UNSEEN, Column
from ..columns.wording import clip, number
from .significance import (
    Check,
    Share,
    Weight,
    categories_differ,
    range_differs,
    share_differs,
)

Counts = NDArray[np.int64]
Values = NDArray[np.float64]

MISSING = "missing values"
UNSEEN_CATEGORIES = "categories that training never saw"

_QUANTILES = 16
# A value this common, such as 0 in a sparse column, would hide a change in all the others.
_USUAL_SHARE = 0.3
# How far past the training range a value is "far outside", as a share of that range.
_FENCE = 0.1
# A value saved with fewer digits than at training is still the same value.
_ROUNDING = 1e-3
_LEAST_MARGIN = 1e-12
# So is the usual value with a little noise, as a share of how far the others lie from it.
_JITTER = 0.05
# Rarer categories share one bin, so there are at most 50.
_LEAST_CATEGORY_SHARE = 0.02
_LEAST_CATEGORY_ROWS = 10
_UNIT_HINT_SHARE = 0.4


@dataclass(frozen=True)
class NumberWatch:
    """The bins lie between `cuts`, the outer two beyond the fences. Then comes one for nulls."""

    cuts: Values
    span: tuple[float, float]
    usual: float | None

    @classmethod
    def learn(cls, values: Values) -> "NumberWatch":
        distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
        if not len(distinct):
            return cls(np.zeros(2), (np.nan, np.nan), None)
        low, high = float(distinct[0]), float(distinct[-1])
        margin = _FENCE * high - _FENCE * low or max(_ROUNDING * abs(low), _LEAST_MARGIN)
        cuts = np.array([low - margin, high + margin])
        if len(distinct) == 1:
            return cls(cuts, (low, high), None)
        # Halfway between two training values, where no rounding moves a value across.
        halfway = distinct[:-1] / 2 + distinct[1:] / 2
        usual = None
        if counts.max() >= _USUAL_SHARE * counts.sum():
            usual = float(distinct[counts.argmax()])
            gaps = np.abs(distinct - usual)
            others = np.repeat(gaps, counts * (gaps > 0))
            slack = min(max(others.min() / 2, _JITTER * float(np.median(others))), margin / 2)
            cuts = np.r_[cuts, usual - slack, usual + slack]
            counts[gaps <= slack] = 0
            halfway[np.abs(halfway - usual) <= slack] = usual + slack
        ranks = np.arange(1, _QUANTILES) / _QUANTILES * counts.sum()
        below = np.searchsorted(np.cumsum(counts), ranks).clip(max=len(halfway) - 1)
        return cls(np.unique(np.r_[cuts, halfway[below]]), (low, high), usual)

    def count(self, values: Values) -> Counts:
        # Sorting is several times faster than a search for each value, and puts the nulls last.
        ends = np.searchsorted(np.sort(values), [*self.cuts, np.nan])
        return np.diff(ends, prepend=0, append=len(values))

    def compare(
        self, before: Counts, after: Counts, span: tuple[float, float], weight: Weight, risk: float
    ) -> list[Check]:
        """`before` and `after` are counts without the nulls, and `span` is the night's range."""
        outside = "values far outside the training range"
        checks = [
            _compare_share(outside, [0, -1], before, after, weight, risk / 4),
            self._compare_shape("values", before, after, weight, risk / 4),
        ]
        if self.usual is not None:
            spot = int(np.searchsorted(self.cuts, self.usual, side="right"))
            exactly = number(self.usual, 4)
            others = np.arange(len(before)) != spot
            checks += [
                _compare_share(
                    f"values at or near {exactly}", [spot], before, after, weight, risk / 4
                ),
                self._compare_shape(
                    f"values (leaving out {exactly})",
                    before * others,
                    after * others,
                    weight,
                    risk / 4,
                ),
            ]
        worst = max(checks, key=lambda check: (check.changed, check.size))
        remark = (
            f"Its values now run from {self._span(span)}, against {self._span(self.span)} then."
        )
        if abs(worst.seen - worst.expected) >= _UNIT_HINT_SHARE and span[0] < span[1]:
            remark += " Has its unit or scale changed?"
        elif worst.trait == outside:
            remark += " Some rows may be of a new class, or in another unit."
        return [replace(worst, remark=remark)]

    def _compare_shape(
        self, subject: str, before: Counts, after: Counts, weight: Weight, risk: float
    ) -> Check:
        """Check the interval of values whose share changed the most."""
        if not before.any() or not after.any():
            return Check(subject, 0.0, 0.0, changed=False)
        ahead = (
            np.cumsum(np.r_[0, after]) / after.sum() - np.cumsum(np.r_[0, before]) / before.sum()
        )
        start, stop = sorted((int(ahead.argmin()), int(ahead.argmax())))
        rows = weight.rows(before.sum(), after.sum())
        return Check(
            f"{subject} {self._interval(start, stop, before + after)}",
            expected=float(before[start:stop].sum() / before.sum()),
            seen=float(after[start:stop].sum() / after.sum()),
            changed=range_differs(float(np.ptp(ahead)), rows, risk),
        )

    def _interval(self, start: int, stop: int, counts: Counts) -> str:
        """The bins from `start` up to `stop` in words."""
        bounds = []
        if counts[:start].any():
            bounds.append(f"above {number(self.cuts[start - 1], 4)}")
        if counts[stop:].any() and stop > start:
            bounds.append(f"below {number(self.cuts[stop - 1], 4)}")
        return " and ".join(bounds) or "of any size"

    @staticmethod
    def _span(span: tuple[float, float]) -> str:
        return f"{number(span[0], 4)} to {number(span[1], 4)}"


@dataclass(frozen=True)
class CategoryWatch:
    """One bin for each of `names`, then one each for rare categories, unseen ones and nulls."""

    names: list[str]
    bins: NDArray[np.intp]
    # A category that training met once stands for those that it just missed (Good and Turing).
    met_once: int

    @classmethod
    def learn(cls, values: Values, column: Column) -> "CategoryWatch":
        names = ("false", "true") if column.kind == "boolean" else column.categories
        counts = np.bincount(values[values >= 0].astype(np.intp), minlength=len(names))
        least = max(_LEAST_CATEGORY_SHARE * counts.sum(), _LEAST_CATEGORY_ROWS)
        common = np.flatnonzero(counts >= (least if len(names) > _QUANTILES else 0))
        # Indexed by code, so UNSEEN, which is -1, takes the last entry.
        bins = np.full(len(names) + 1, len(common))
        bins[common] = np.arange(len(common))
        bins[UNSEEN] = len(common) + 1
        return cls([names[code] for code in common], bins, int((counts == 1).sum()))

    def count(self, values: Values) -> Counts:
        codes = values[~np.isnan(values)].astype(np.intp)
        counts = np.bincount(self.bins[codes], minlength=len(self.names) + 2)
        return np.append(counts, len(values) - len(codes))

    def compare(
        self, before: Counts, after: Counts, span: tuple[float, float], weight: Weight, risk: float
    ) -> list[Check]:
        expected = Share(before[-1] + self.met_once, before.sum())
        seen = Share(after[-1], after.sum())
        rose = seen.value > expected.value and share_differs(expected, seen, weight, risk / 2)
        checks = [Check(UNSEEN_CATEGORIES, expected.value, seen.value, rose)]

        before, after = before[:-1], after[:-1]
        if before.any() and after.any():
            was, now = before / before.sum(), after / after.sum()
            moved = float(np.abs(now - was).sum() / 2)
            rows = weight.rows(before.sum(), after.sum())
            most = int(np.argmax(now - was))
            traits = [*(f"the value “{clip(name, 40)}”" for name in self.names), "rare categories"]
            changed = categories_differ(moved, int((before + after > 0).sum()), rows, risk / 2)
            checks.append(Check(traits[most], float(was[most]), float(now[most]), changed))
        return checks


def compare_counts(
    watch: NumberWatch | CategoryWatch,
    before: Counts,
    after: Counts,
    span: tuple[float, float],
    weight: Weight,
    risk: float,
) -> list[Check]:
    """All checks of one feature. If nothing changed, one fails with a chance of about `risk`."""
    checks = [_compare_share(MISSING, [-1], before, after, weight, risk / 4)]
    if before[:-1].any() and after[:-1].any():
        checks += watch.compare(before[:-1], after[:-1], span, weight, risk * 3 / 4)
    return checks


def _compare_share(
    trait: str, bins: list[int], before: Counts, after: Counts, weight: Weight, risk: float
) -> Check:
    expected, seen = (Share(counts[bins].sum(), counts.sum()) for counts in (before, after))
    return Check(trait, expected.value, seen.value, share_differs(expected, seen, weight, risk))
