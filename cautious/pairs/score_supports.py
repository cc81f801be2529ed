"""The supports of the pairs in `score_pairs`.

Let the intercept move by u, and let f(u) be the drop in log likelihood. If f were its quadratic
model u²/2s², a support would depend only on the fitted margin and on the width √(s² + σ²). The
logistic loss has |f‴| ≤ f″, which bounds the error of that. Where the bound exceeds the tolerance,
Newton's method on the bins gives the exact value.
"""

import math

import numpy as np

from .._native.jit import helper, jit
from .crossing import margin_of
from .score_pairs import Likelihoods

# Beyond this drop a support is under 1e-13, far below any tolerance. From there it falls as a power
# of the drop, so that it keeps its order and never rounds to 0.
_TAIL_START, _TAIL_POWER = 30.0, 10.0
# A drop of half its square is beyond the smallest tolerance.
_LARGEST_RADIUS = 5.5
# Up to that radius, an exact support is the quadratic model's for a variance within this share of
# the fitted one.
_VARIANCE_ERROR = 0.2


@helper
def quadratic_support(margin: float, variance: float) -> float:
    """exp(−r²/2) at the radius r where it equals tanh((margin + r · width) / 2).

    Newton's method on margin + r · width − level(r²/2), which is increasing and concave in r.
    """
    width = math.sqrt(variance)
    radius = -margin / width
    if margin > 40.0:
        return 1.0
    if radius < 8.5:
        guess = 2.0 * math.exp(-0.5 * margin) if margin > 0.0 else 2.0
        radius = max(radius, guess / (1.0 + 0.5 * width * guess))
        for _ in range(60):
            drop = 0.5 * radius * radius
            value = math.exp(-drop)
            rest = 1.0 - value if drop > 1e-5 else drop * (1.0 - 0.5 * drop)
            miss = margin + radius * width - math.log((1.0 + value) / rest)
            step = miss / (width + 2.0 * radius * value / (rest * (1.0 + value)))
            radius = max(radius - step, 0.25 * radius)
            if abs(step) <= 1e-7 * radius:
                break
    drop = 0.5 * radius * radius
    if drop > _TAIL_START:
        drop = _TAIL_START + _TAIL_POWER * math.log(1.0 + (drop - _TAIL_START) / _TAIL_POWER)
    return math.exp(-drop)


@helper
def radius_of(support: float) -> float:
    """The r of `quadratic_support`."""
    drop = -math.log(support)
    if drop > _TAIL_START:
        drop = _TAIL_START + _TAIL_POWER * (math.exp((drop - _TAIL_START) / _TAIL_POWER) - 1.0)
    return math.sqrt(2.0 * drop)


@helper
def support(
    pairs: Likelihoods, first: int, second: int, lead: float, width: float, tolerance: float
) -> float:
    """The support of `first`, whose score is `lead` above that of `second`."""
    margin, variance = lead + pairs.intercepts[first, second], pairs.variances[first, second]
    novelty = width * width
    value = quadratic_support(margin, variance + novelty)
    low, high = value - 0.98 * tolerance, value + 0.98 * tolerance
    if (
        low <= 0.0 or margin + _reach(low, variance, novelty, pairs.penalty, 1.0) >= margin_of(low)
    ) and (
        high >= 1.0
        or margin + _reach(high, variance, novelty, pairs.penalty, -1.0) <= margin_of(high)
    ):
        return value
    start = radius_of(value) * variance / math.sqrt(variance + novelty)
    return _exact_support(pairs, first, second, margin, novelty, start)


@helper
def _reach(
    likelihood: float, variance: float, novelty: float, penalty: float, side: float
) -> float:
    """How far the margin can rise at this relative likelihood: at least (`side` 1) or at most.

    For |u| ≤ U ≤ 1, the rows' part of f is between 1 − U/3 and 1 + U/3 + U²/9 times its quadratic
    model. At the radius r, |u| stays under 1.1 r s.
    """
    radius = min(math.sqrt(-2.0 * math.log(likelihood)), _LARGEST_RADIUS)
    third = 1.1 * radius * math.sqrt(variance) / 3.0
    error = third + third * third if side > 0.0 else -third
    return radius * math.sqrt(variance / (1.0 + (1.0 - penalty * variance) * error) + novelty)


@helper
def _exact_support(
    pairs: Likelihoods, first: int, second: int, margin: float, novelty: float, change: float
) -> float:
    """Newton's method on the intercept's `change`. The best v for it is σ f′(change)."""
    n_bins, drop = len(pairs.centres), 0.0
    for _ in range(50):
        growth = math.expm1(change)
        drop, slope = 0.5 * pairs.penalty * change * change, pairs.penalty * change
        curvature = pairs.penalty
        for k in range(n_bins):
            count = float(pairs.counts[first, second, k])
            count += pairs.counts[second, first, n_bins - 1 - k]
            if count > 0.0:
                p = 1.0 / (1.0 + math.exp(-pairs.centres[k] - pairs.intercepts[first, second]))
                moved = p * (1.0 + growth) / (1.0 + p * growth)
                drop += count * (math.log1p(p * growth) - p * change)
                slope += count * (moved - p)
                curvature += count * moved * (1.0 - moved)
        drop += 0.5 * novelty * slope * slope
        miss = margin + change + novelty * slope + math.log(math.tanh(0.5 * drop))
        step = miss / ((1.0 + novelty * curvature) * (1.0 + slope / math.sinh(drop)))
        if abs(step) <= 1e-9 * change:
            break
        change = max(change - step, 0.25 * change)
    return math.exp(-drop)


@helper
def least_support(pairs: Likelihoods, margin: float, width: float) -> float:
    """No pair's `support` is lower at this fitted margin."""
    return quadratic_support(margin, (1.0 - _VARIANCE_ERROR) * pairs.least_variance + width * width)


@helper
def largest_support(pairs: Likelihoods, margin: float, width: float) -> float:
    """No pair's `support` is higher at this fitted margin."""
    variance = (1.0 + _VARIANCE_ERROR) * pairs.largest_variance
    return quadratic_support(margin, variance + width * width)


@jit(_nrt=False)
def supports_among(
    pairs: Likelihoods,
    scores: np.ndarray,
    widths: np.ndarray,
    tolerance: float,
    members: np.ndarray,
    supports: np.ndarray,
) -> None:
    """Fill `supports` (n, pairs, 2) for the pairs among each row's `members` (n, k)."""
    for row in range(len(scores)):
        pair = 0
        for a in range(members.shape[1]):
            for b in range(a + 1, members.shape[1]):
                i, j = members[row, a], members[row, b]
                for side in range(2):
                    lead = scores[row, i] - scores[row, j]
                    supports[row, pair, side] = support(pairs, i, j, lead, widths[row], tolerance)
                    i, j = j, i
                pair += 1


@jit(_nrt=False)
def largest_doubts(
    pairs: Likelihoods,
    scores: np.ndarray,
    widths: np.ndarray,
    tolerance: float,
    prediction: np.ndarray,
    doubts: np.ndarray,
) -> None:
    """Fill `doubts` (2, n): the largest epistemic and aleatoric degrees of the prediction's pairs.

    It solves the closest rival, and then only those that one comparison cannot rule out.
    """
    n_classes = scores.shape[1]
    for row in range(len(scores)):
        own, width = prediction[row], widths[row]
        closest = 1 if own == 0 else 0
        for rival in range(n_classes):
            if rival != own and scores[row, rival] > scores[row, closest]:
                closest = rival
        loser, winner = 0.0, 1.0
        loser_radius = loser_margin = winner_radius = winner_margin = 0.0
        for turn in range(n_classes):
            rival = closest if turn == 0 else 0 if turn == closest else turn
            if rival == own:
                continue
            lead = scores[row, own] - scores[row, rival]
            margin, variance = lead + pairs.intercepts[own, rival], pairs.variances[own, rival]
            widest = math.sqrt((1.0 + _VARIANCE_ERROR) * variance + width * width)
            narrowest = math.sqrt((1.0 - _VARIANCE_ERROR) * variance + width * width)
            if (
                turn > 0
                and (loser == 1.0 or loser_radius * widest - margin <= loser_margin)
                and margin + winner_radius * narrowest >= winner_margin
            ):
                continue
            ours = support(pairs, own, rival, lead, width, tolerance)
            theirs = support(pairs, rival, own, -lead, width, tolerance)
            loser, winner = max(loser, min(ours, theirs)), min(winner, max(ours, theirs))
            loser_radius, loser_margin = radius_of(loser), margin_of(loser)
            winner_radius, winner_margin = radius_of(winner), min(margin_of(winner), 40.0)
        doubts[0, row], doubts[1, row] = loser, 1.0 - winner
