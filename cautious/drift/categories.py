"""Count the levels of a category, and name those that moved."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ..columns.schema import UNSEEN
from ..columns.wording import listing, named, percent
from .histograms import ColumnCounts, Counts, Values
from .significance import (
    MIN_MOVED,
    Share,
    categories_differ,
    excess_distance,
    levels_differ,
    share_differs,
)
from .verdict import UNSEEN_CATEGORIES, Check

# The commonest levels that get a bin each
_MAX_LEVELS = 10_000
# Among more levels than these, a common one needs this share and this many rows.
_FEW_LEVELS = 16
_MIN_COMMON_SHARE, _MIN_COMMON_ROWS = 0.02, 10
# Where more of the cells than this are new anyway, still more new ones say nothing.
ALWAYS_NEW = 0.75
_MAX_NAMED = 3
_MIN_NAMED_CHANGE = 0.03


def level_counts(codes: Values, n_levels: int) -> Counts:
    return np.bincount(codes[codes >= 0].astype(np.intp), minlength=n_levels)


def singleton_share(codes: Values, groups: NDArray[np.int64] | None) -> float:
    """The share of cells whose level occurs in no other row, or in no other group.

    New rows hold about this share of unseen levels (Good and Turing).
    """
    valid = ~np.isnan(codes)
    levels = codes[valid].astype(np.int64)
    units = np.arange(len(levels)) if groups is None else groups[valid]
    met, n_units = np.unique(np.unique(np.c_[levels, units], axis=0)[:, 0], return_counts=True)
    return Share(np.isin(levels, met[(n_units == 1) | (met == UNSEEN)]).sum(), len(levels)).value


def late_share(codes: Values) -> float:
    """How many more of a table's last rows have a new level than if its order were random, as with
    the number of a batch, or where customers come and go. `codes` are in the table's order."""
    known = codes[codes >= 0]
    if len(np.unique(known)) <= _FEW_LEVELS:
        return 0.0
    cut, orders = int(0.8 * len(known)), (known, np.random.default_rng(0).permutation(known))
    in_order, by_chance = (np.isin(each[cut:], each[:cut], invert=True).mean() for each in orders)
    return max(float(in_order - by_chance), 0.0)


@dataclass(frozen=True)
class LevelBins:
    """A bin for each of `names`, then one each for the other levels, unseen ones and nulls."""

    names: list[str]
    bins: NDArray[np.intp]  # for each code, then for nulls and for UNSEEN, which is -1
    unseen_share: float  # on an ordinary night

    @classmethod
    def learn(cls, names: Sequence[str], counts: Counts, unseen_share: float) -> Self:
        kept = np.argsort(-counts, kind="stable")[:_MAX_LEVELS]
        bins = np.full(len(names) + 2, len(kept))
        bins[kept] = np.arange(len(kept))
        bins[-2:] = len(kept) + 2, len(kept) + 1
        return cls([names[code] for code in kept], bins, unseen_share)

    def count(self, values: Values) -> Counts:
        # `fmax` gives the nulls the code -2.
        codes = np.fmax(values, -2).astype(np.intp)
        return np.bincount(self.bins[codes], minlength=len(self.names) + 3)

    def compare(self, comparison: ColumnCounts) -> Check | None:
        # Training cannot hold unseen levels, so from here on they count among the others.
        before, after = (np.r_[each[:-2], each[-2:].sum()] for each in comparison[:2])
        pooled = comparison._replace(before=before, after=after)
        was, now = before / before.sum(), after / after.sum()
        if unseen := self._compare_unseen(comparison):
            remark = f"{_new_levels_text(comparison.new_levels)} {self._movers_text(was, now)}"
            return unseen.model_copy(update={"remark": remark.strip()})
        if not self._distribution_differs(pooled):
            return None
        change = now[:-1] - was[:-1]
        top = int(np.argmax(change) if change.max() >= -change.min() / 2 else np.argmin(change))
        if abs(change[top]) >= _MIN_NAMED_CHANGE:
            trait, expected, seen = f"the value {named(self.names[top], 40)}", was[top], now[top]
            remark = self._movers_text(was, now, but=top)
        else:  # many small changes
            risen = np.flatnonzero(now > was)
            trait, expected, seen = "the values that rose", was[risen].sum(), now[risen].sum()
            largest = np.argsort(-change, kind="stable")[:_MAX_NAMED]
            remark = f"The most did {listing([named(self.names[at], 40) for at in largest])}."
        expected, seen = min(expected, 1.0), min(seen, 1.0)
        return Check(trait=trait, expected=expected, seen=seen, changed=True, remark=remark)

    def _compare_unseen(self, comparison: ColumnCounts) -> Check | None:
        rows = comparison.before.sum()
        expected = Share(self.unseen_share * rows, rows)
        seen = Share(comparison.after[-1], comparison.after.sum())
        if expected.value > ALWAYS_NEW or seen.value <= expected.value:
            return None
        if not share_differs(expected, seen, comparison.effect, comparison.alpha / 3):
            return None
        return Check(
            trait=UNSEEN_CATEGORIES, expected=expected.value, seen=seen.value, changed=True
        )

    @staticmethod
    def _distribution_differs(comparison: ColumnCounts) -> bool:
        """Among the common levels beside all others as one, among all levels, or in just one."""
        before, after, alpha = comparison.before, comparison.after, comparison.alpha * 2 / 9
        common = common_levels(before[:-1])
        change = after[common] / after.sum() - before[common] / before.sum()
        moved = float(np.abs(change).sum() + abs(change.sum())) / 2
        n_bins = len(common) + int((before + after).sum() > (before + after)[common].sum())
        rows = comparison.rows
        if categories_differ(moved, n_bins, rows, alpha):
            return True
        if levels_differ(excess_distance(before, after, rows), rows, alpha):
            return True
        rises = after[:-1] / after.sum() - before[:-1] / before.sum()
        top = int(np.argmax(rises))
        return rises[top] >= MIN_MOVED and comparison.share("", [top], alpha / len(rises)).changed

    def _movers_text(self, was: Values, now: Values, but: int | None = None) -> str:
        change = np.abs(now - was)[:-1]
        movers = [
            f"{named(self.names[at], 40)} went from {percent(was[at])} to {percent(now[at])}"
            for at in np.argsort(-change, kind="stable")[:_MAX_NAMED]
            if at != but and change[at] >= _MIN_NAMED_CHANGE
        ]
        return f"{listing(movers)}." if movers else ""


def common_levels(counts: Counts) -> NDArray[np.intp]:
    if len(counts) <= _FEW_LEVELS:
        return np.flatnonzero(counts > 1)
    return np.flatnonzero(counts >= max(_MIN_COMMON_SHARE * counts.sum(), _MIN_COMMON_ROWS))


def _new_levels_text(cells: list[str]) -> str:
    counts = Counter(cells)
    names = [named(name, 40) for name, _ in counts.most_common(_MAX_NAMED)]
    if len(counts) > _MAX_NAMED:
        names.append("others")
    return f"New: {listing(names)}." if names else ""
