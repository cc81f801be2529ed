"""Open gaps between a row's scores, so that its pairs agree on tiers of classes.

A pair knows only its own two classes. Left alone, it admits a third class to a set more readily
than the utility would, and near-ties form long chains that no preorder can follow. So the classes
are cut into tiers: the set of greatest expected utility, then the best set among the rest, and so
on. Each tier moves down as a whole until a gap parts it from the one above.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._native.jit import helper, jit
from ..._native.named_arrays import NamedArrays, stored
from ...pairs.score_pairs import LOWEST_SCORE, ScorePairs


class Spacing(NamedTuple):
    """`Tiers` for one model's pairs, as compiled code takes them."""

    discount: float  # of the utility, as in `ScorePairs`
    narrow_gap: float  # holds at a caution of 1
    wide_gap: float
    room: float  # what both have to spare
    novel_width: float
    tail_depth: float
    width_share: float


@dataclass(frozen=True)
class Tiers(NamedArrays):
    # From this width on, close pairs are incomparable. That needs no transitivity, and so no tiers.
    novel_width: float = stored("novel_width", 1.5)
    # The pairs' disagreement must be small beside the width too, or no bound could show it.
    width_per_intercept: float = stored("width_per_intercept", 8.0)
    # Classes this far under the best one share their mean score.
    tail_depth: float = stored("tail_depth", math.log(1000.0))
    largest_caution: float = stored("largest_caution", 4.0)  # up to which a wide gap holds
    # Gaps exceed the margin at which a pair turns strict by this much, and this share of the width.
    clearance: float = stored("clearance", 0.15)
    width_share: float = stored("width_share", 0.3)

    def spacing(self, pairs: ScorePairs) -> Spacing:
        intercept = pairs.likelihoods.largest_intercept
        room, odds = self.clearance + intercept, 2 * pairs.weights[1]
        gaps = math.log1p(odds) + room, math.log1p(self.largest_caution * odds) + room
        novel_width = max(self.novel_width, self.width_per_intercept * intercept)
        return Spacing(pairs.discount, *gaps, room, novel_width, self.tail_depth, self.width_share)


@jit(_nrt=False)
def space_tiers(
    log_probabilities: np.ndarray,
    widths: np.ndarray,
    spacing: Spacing,
    scores: np.ndarray,
    order: np.ndarray,
) -> None:
    """Fill the `scores` (n, M) that the pairs see, and each row's classes in their `order`."""
    n_classes = scores.shape[1]
    for row in range(len(scores)):
        values, ranked = scores[row], order[row]
        best = second = LOWEST_SCORE
        for k in range(n_classes):
            value = values[k] = max(LOWEST_SCORE, log_probabilities[row, k])
            best, second = max(best, value), max(second, min(best, value))
        novel = widths[row] >= spacing.novel_width
        floor = LOWEST_SCORE if novel else min(best - spacing.tail_depth, second)
        n_head, n_tail, tail_sum = 0, 0, 0.0
        for k in range(n_classes):
            if values[k] >= floor:
                ranked[n_head] = k
                n_head += 1
            else:
                n_tail += 1
                ranked[n_classes - n_tail] = k
                tail_sum += values[k]
        _sort(ranked, n_head, values)
        if not novel:
            for place in range(n_head, n_classes):
                values[ranked[place]] = tail_sum / n_tail
            _open_gaps(values, ranked, n_head, spacing, spacing.width_share * widths[row])


@helper
def _open_gaps(
    values: np.ndarray, ranked: np.ndarray, n_head: int, spacing: Spacing, extra: float
) -> None:
    """The tail, which starts at `n_head`, is the last tier."""
    wide, best = spacing.wide_gap + extra, values[ranked[0]]
    start, shift, n_tiers = 0, 0.0, 0
    while start < len(ranked):
        stop = len(ranked)
        if start < n_head:
            stop = _end_of_best_set(values, ranked, start, n_head, spacing.discount)
        if start == 0:
            # The runner-up never moves, so that `caution` alone decides whether a row gets a list.
            if stop == 1 and best - values[ranked[1]] < wide:
                stop = 2
        else:
            above, gap = values[ranked[start - 1]], wide
            if n_tiers == 1 and start < n_head and above - values[ranked[start]] < wide:
                # One class waits nearer, for more caution to admit. Several, or one nearer than
                # the top tier is deep, could draw a member out of the set instead.
                stop = start + 1
                gap = min(max(spacing.narrow_gap + extra, best - above + spacing.room), wide)
            shift = min(shift, above - gap - values[ranked[start]])
        for place in range(start, stop):
            values[ranked[place]] += shift
        start, n_tiers = stop, n_tiers + 1


@helper
def _end_of_best_set(
    values: np.ndarray, ranked: np.ndarray, start: int, n_head: int, discount: float
) -> int:
    """Take in classes from `start` on for as long as that raises the expected utility."""
    total = earned = 1.0
    for place in range(start + 1, n_head):
        share = 1.0 / (place - start + 1)
        total += math.exp(values[ranked[place]] - values[ranked[start]])
        expected = total * share * (1.0 + discount * (1.0 - share))
        if expected <= earned:
            return place
        earned = expected
    return n_head


@helper
def _sort(ranked: np.ndarray, count: int, values: np.ndarray) -> None:
    """The first `count` by falling value, then by class. Shell's sort compiles far faster than
    NumPy's."""
    stride = 1
    while 9 * stride < count:
        stride = 3 * stride + 1
    while stride > 0:
        for filled in range(stride, count):
            member, place = ranked[filled], filled
            value = values[member]
            while place >= stride:
                before = ranked[place - stride]
                if values[before] > value or (values[before] == value and before < member):
                    break
                ranked[place] = before
                place -= stride
            ranked[place] = member
        stride //= 3
