"""When a difference between the training rows and a night counts as a change.

It must be large, because among a million rows every difference is significant. It must also be
beyond chance, because among fifty rows large differences are common.
"""

import math
from typing import NamedTuple

import numpy as np
import scipy

# The least size of a change in a share, as Cohen's h: from 0% to 2.2%, 5% to 13%, or 50% to 65%.
MIN_SHARE_CHANGE = 0.3
# The least share of a column's values that must move into another range or other categories.
MIN_MOVED = 0.15
# The least rise in a share of strange rows.
MIN_RISE = 0.025
# The exact test is slow past this many rows, and gains nothing.
_MAX_ROWS_TESTED = 100_000


class Share(NamedTuple):
    """`hits` out of `rows`."""

    hits: float
    rows: float

    @property
    def value(self) -> float:
        return min(float(self.hits / self.rows), 1.0) if self.rows else 0.0


class DesignEffect(NamedTuple):
    """How many rows make one independent row, at training and in the night.

    Copies, and rows of one group, are less evidence than their number suggests.
    """

    training: float = 1.0
    night: float = 1.0

    @classmethod
    def measure(
        cls, scores: np.ndarray, groups: np.ndarray | None, sampled: float
    ) -> "DesignEffect":
        """The design effect of `scores`, which cover a share `sampled` of the training rows."""
        centred = scores - scores.mean()
        if groups is None or not centred.any():
            return cls()
        effect = max(float((np.bincount(groups, centred) ** 2).sum() / (centred**2).sum()), 1.0)
        # The night's groups are whole, and so larger than they are in the sample.
        return cls(effect, 1 + (effect - 1) / sampled)

    def at_least(self, training: float, night: float) -> "DesignEffect":
        return DesignEffect(max(self.training, training), max(self.night, night))

    def rows(self, training: float, night: float) -> tuple[float, float]:
        return max(training / self.training, 1.0), max(night / self.night, 1.0)


def cohens_h(before: float, after: float) -> float:
    """Cohen's h, under which a step from 0% to 2% is as large as one from 50% to 64%."""
    return abs(2 * math.asin(math.sqrt(after)) - 2 * math.asin(math.sqrt(before)))


def share_differs(
    expected: Share,
    seen: Share,
    effect: DesignEffect,
    alpha: float,
    least: float = MIN_SHARE_CHANGE,
) -> bool:
    """Whether the change is large, and Fisher's one-sided test puts its chance under `alpha`."""
    if not expected.rows or not seen.rows or cohens_h(expected.value, seen.value) < least:
        return False
    rows = [round(min(n, _MAX_ROWS_TESTED)) for n in effect.rows(expected.rows, seen.rows)]
    (low, low_rows), (high, high_rows) = sorted(
        zip((expected.value, seen.value), rows, strict=True)
    )
    low_hits, high_hits = round(low * low_rows), round(high * high_rows)
    chance = _fishers_chance(high_hits, high_rows, low_hits, low_rows)
    return bool(chance < alpha)


def _fishers_chance(hits: int, rows: int, other_hits: int, other_rows: int) -> float:
    """The hypergeometric tail, without the second that `scipy.stats` takes to import."""

    def log_ways(n: int, k: np.ndarray | int) -> np.ndarray:
        return -np.log1p(n) - scipy.special.betaln(n - k + 1, k + 1)

    both = hits + other_hits
    more = np.arange(hits, min(both, rows) + 1)
    ways = log_ways(rows, more) + log_ways(other_rows, both - more)
    return float(np.exp(ways - log_ways(rows + other_rows, both)).sum())


def range_differs(moved: float, rows: tuple[float, float], alpha: float) -> bool:
    """Kuiper's test. `moved` is the largest change in the share of any interval of values."""
    squared = moved**2 * _joint_size(*rows)
    chance = 2 * (4 * squared - 1) * math.exp(-2 * squared) if squared > 1 else 1.0
    return bool(moved >= MIN_MOVED and chance < alpha)


def categories_differ(moved: float, n_bins: int, rows: tuple[float, float], alpha: float) -> bool:
    """`moved` is the total variation distance: Hoeffding's bound over all sets of categories."""
    log_chance = n_bins * math.log(2) - 2 * moved**2 * _joint_size(*rows)
    return bool(moved >= MIN_MOVED and log_chance < math.log(alpha))


def excess_distance(before: np.ndarray, after: np.ndarray, rows: tuple[float, float]) -> float:
    """The total variation distance of two counts, less a bound on what chance alone would give.

    Among many levels most are rare, and two samples of one source are far apart. The last bin
    pools levels of unknown counts, so it is bounded as if each of its rows had its own.
    """
    before, after = before / before.sum() * rows[0], after / after.sum() * rows[1]
    night_share = rows[1] / sum(rows)
    totals = before + after
    variances = totals * night_share * (1 - night_share)
    # Both bound the mean absolute deviation of the night's part of a level's rows.
    by_chance = np.minimum(np.sqrt(variances), 2 * variances)
    by_chance[-1] = 2 * variances[-1]
    deviations = np.abs(after - totals * night_share)
    return float((deviations - by_chance).sum() / (2 * _joint_size(*rows)))


def levels_differ(excess: float, rows: tuple[float, float], alpha: float) -> bool:
    """McDiarmid's bound on an `excess_distance`."""
    return excess >= MIN_MOVED and -2 * excess**2 * _joint_size(*rows) < math.log(alpha)


def _joint_size(first: float, second: float) -> float:
    return first * second / (first + second) if first and second else 0.0
