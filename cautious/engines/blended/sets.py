"""Sets from ordered scores, in about M steps a row and with few pairs solved.

A pair's *favourite* is its relation with the largest weighted degree. Bounds that hold for all
pairs show, from a difference of scores alone, what the favourite can be. A row is settled here
only if that proves which set the most probable preorder has.
"""

from typing import NamedTuple

import numpy as np

from ..._native.jit import helper, jit
from ...metrics import ALEATORIC, CONFIDENT, EPISTEMIC
from ...pairs.score_pairs import Likelihoods
from ...pairs.score_supports import largest_support, least_support, support
from ...preorder.costs import ABOVE, BELOW, FLOOR, INCOMPARABLE, INDIFFERENT, favourite, mirrored

UNSETTLED = -1
# Under a width of about 0.93, the aleatoric degree of a tie exceeds its epistemic one.
_INCOMPARABLE_WIDTH = 1.0
_ROUNDING = 1e-9
_BISECTIONS, _CELLS = 10, 8


class Rule(NamedTuple):
    """What picks the favourites, beside the pairs and the row."""

    epistemic_weight: float
    aleatoric_weight: float
    tolerance: float


@jit(_nrt=False)
def settle_sets(
    pairs: Likelihoods,
    scores: np.ndarray,
    order: np.ndarray,
    widths: np.ndarray,
    rule: Rule,
    sets: np.ndarray,
    reason: np.ndarray,
) -> None:
    """Mark each row's set in `sets`, which starts empty, and fill `reason`.

    A row whose reason is UNSETTLED gets a group that lies above all other classes instead.
    """
    n_classes = scores.shape[1]
    for row in range(len(scores)):
        values, ranked, width = scores[row], order[row], widths[row]
        if width >= _INCOMPARABLE_WIDTH:
            count = _mark_partial_order(pairs, values, ranked, width, rule, sets[row])
            if count > 0:
                reason[row] = EPISTEMIC if count > 1 else CONFIDENT
                continue
        size = 1
        while size < n_classes:
            gap = values[ranked[size - 1]] - values[ranked[size]]
            if gap > pairs.largest_intercept and _is_always_strict(pairs, gap, width, rule):
                break
            size += 1
        size, reason[row] = _settle_group(pairs, values, ranked, size, width, rule)
        for place in range(size):
            sets[row, ranked[place]] = True


@jit(_nrt=False)
def settle_favourites(
    pairs: Likelihoods,
    scores: np.ndarray,
    widths: np.ndarray,
    rule: Rule,
    favourites: np.ndarray,
) -> None:
    """Fill each row's table of `favourites` (n, M, M). Only pairs near a threshold are solved."""
    n_classes = scores.shape[1]
    for row in range(len(scores)):
        values, width, table = scores[row], widths[row], favourites[row]
        high = 8.0 + 4.0 * width
        strict = _bracket_threshold(pairs, width, rule, high, 1.0)
        strict = strict if strict < high else np.inf
        # Up to the lead `close`, every pair has the favourite `of_close`.
        close, of_close = -1.0, INDIFFERENT
        if _is_always_indifferent(pairs, 0.0, width, rule):
            close = 0.0
        else:
            never = _bracket_threshold(pairs, width, rule, high, -1.0)
            if never > 0.0 and _is_never_indifferent(pairs, never, width, rule):
                close, of_close = never, INCOMPARABLE
        for first in range(n_classes):
            table[first, first] = INDIFFERENT
            for second in range(first + 1, n_classes):
                lead = values[first] - values[second]
                if abs(lead) >= strict:
                    found = ABOVE if lead > 0 else BELOW
                elif abs(lead) <= close:
                    found = of_close
                else:
                    found = _favourite(pairs, values, first, second, width, rule)
                table[first, second], table[second, first] = found, mirrored(found)


@helper
def _settle_group(
    pairs: Likelihoods, values: np.ndarray, ranked: np.ndarray, size: int, width: float, rule: Rule
) -> tuple[int, int]:
    """How many of the first `size` classes remain, and why: one beats all, or all are alike."""
    n_beaten, n_incomparable, n_others = 0, 0, 0
    for a in range(size - 1):
        for b in range(size - 1, a, -1):
            lead = values[ranked[a]] - values[ranked[b]]
            if size > 3 and _is_always_indifferent(pairs, lead, width, rule):
                break
            relation = _favourite(pairs, values, ranked[a], ranked[b], width, rule)
            n_beaten += relation == ABOVE
            n_incomparable += relation == INCOMPARABLE
            n_others += relation != INDIFFERENT
        if n_beaten == size - 1 and a == 0:
            return 1, CONFIDENT
        if n_others > n_incomparable:
            return size, UNSETTLED
    if size == 1:
        return 1, CONFIDENT
    if n_others == 0:
        return size, ALEATORIC
    return size, EPISTEMIC if 2 * n_incomparable == size * (size - 1) else UNSETTLED


@helper
def _mark_partial_order(
    pairs: Likelihoods,
    values: np.ndarray,
    ranked: np.ndarray,
    width: float,
    rule: Rule,
    members: np.ndarray,
) -> int:
    """Mark and count the unbeaten classes if the favourites are proven a partial order, else 0.

    They are one if none is "indifferent", and if two leads that can be strict add up to one that
    must be.
    """
    best = values[ranked[0]]
    spread = best - values[ranked[-1]]
    never = always = spread
    if not _is_never_strict(pairs, spread, width, rule):
        never = _bracket_threshold(pairs, width, rule, min(spread, 8.0 + 4.0 * width), -1.0)
        always = 2.0 * never
        if never == 0.0 or not _is_always_strict(pairs, always, width, rule):
            return 0
    if not _is_never_indifferent(pairs, always, width, rule):
        return 0
    if never < spread:
        always = _bracket_threshold(pairs, width, rule, always, 1.0)
    count = 0
    for member in ranked:
        if best - values[member] > always:
            break
        beaten = False
        for rival in ranked:
            if beaten or values[rival] - values[member] <= never:
                break
            beaten = _favourite(pairs, values, rival, member, width, rule) == ABOVE
        members[member] = not beaten
        count += not beaten
    return count


@helper
def _bracket_threshold(
    pairs: Likelihoods, width: float, rule: Rule, high: float, side: float
) -> float:
    """A lead from which pairs are always strict (`side` 1), or up to which they never are (−1).

    Where it proves nothing, it returns `high` or 0.
    """
    low = 0.0
    for _ in range(_BISECTIONS):
        lead = 0.5 * (low + high)
        if side > 0.0:
            beyond = _is_always_strict(pairs, lead, width, rule)
        else:
            beyond = not _is_never_strict(pairs, lead, width, rule)
        low, high = (low, lead) if beyond else (lead, high)
    return high if side > 0.0 else low


@helper
def _favourite(
    pairs: Likelihoods, values: np.ndarray, first: int, second: int, width: float, rule: Rule
) -> int:
    lead = values[first] - values[second]
    ours = support(pairs, first, second, lead, width, rule.tolerance)
    theirs = support(pairs, second, first, -lead, width, rule.tolerance)
    epistemic = min(ours, theirs)
    return favourite(
        max(epistemic, FLOOR) * rule.epistemic_weight,
        max(1.0 - max(ours, theirs), FLOOR) * rule.aleatoric_weight,
        ours - epistemic,
        theirs - epistemic,
    )


@helper
def _is_always_strict(pairs: Likelihoods, lead: float, width: float, rule: Rule) -> bool:
    """For any pair, at this lead or more."""
    margin = lead - pairs.largest_intercept
    ours, theirs = least_support(pairs, margin, width), largest_support(pairs, -margin, width)
    return ours - theirs > _larger_doubt(ours, theirs, rule) + _ROUNDING


@helper
def _is_never_strict(pairs: Likelihoods, lead: float, width: float, rule: Rule) -> bool:
    """For any pair, either way round, at this lead or less."""
    margin = lead + pairs.largest_intercept
    ours, theirs = largest_support(pairs, margin, width), least_support(pairs, -margin, width)
    return ours - theirs < _larger_doubt(ours, theirs, rule) - _ROUNDING


@helper
def _larger_doubt(winner: float, loser: float, rule: Rule) -> float:
    epistemic = max(loser, FLOOR) * rule.epistemic_weight
    return max(epistemic, max(1.0 - winner, FLOOR) * rule.aleatoric_weight)


@helper
def _is_always_indifferent(pairs: Likelihoods, lead: float, width: float, rule: Rule) -> bool:
    """For any pair, at this lead or less."""
    margin = lead + pairs.largest_intercept
    winner, loser = largest_support(pairs, margin, width), least_support(pairs, -margin, width)
    epistemic = max(largest_support(pairs, 0.0, width), FLOOR) * rule.epistemic_weight
    return (1.0 - winner) * rule.aleatoric_weight > max(winner - loser, epistemic) + _ROUNDING


@helper
def _is_never_indifferent(pairs: Likelihoods, lead: float, width: float, rule: Rule) -> bool:
    """For any pair, at this lead or less. Each cell of margins is bounded by its two ends."""
    start, end = 0.0, lead + pairs.largest_intercept
    for cell in range(1, _CELLS + 1):
        stop = end * cell / _CELLS
        winner = least_support(pairs, start, width)
        aleatoric = max(1.0 - winner, FLOOR) * rule.aleatoric_weight + _ROUNDING
        if least_support(pairs, -end, width) * rule.epistemic_weight > aleatoric:
            return True
        epistemic = least_support(pairs, -stop, width) * rule.epistemic_weight
        if max(epistemic, winner - largest_support(pairs, -start, width)) <= aleatoric:
            return False
        start = stop
    return True
