"""The most probable preorder of each row: split it, search the parts, prove what is left."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._native.jit import jit
from ..errors import InputError
from .costs import (
    ABOVE,
    INDIFFERENT,
    MAX_CLASSES,
    MAX_WEIGHT,
    UNITS_PER_NAT,
    at_least,
    fill_favourites,
    part_costs,
)
from .search import search
from .splitting import split

ALWAYS_PROVEN = 12
# The work that the search may spend on one part, in steps of the bound.
BUDGET = 8_000_000
# A larger part is seldom proven however long the search, so it gets only a quarter of that.
_LARGE_PART = 32
# Where a proof is due, the search goes on for this many budgets before HiGHS takes over.
_PATIENCE = 25
_ROUNDING = 1e-6


@dataclass(frozen=True)
class Preorders:
    """The preorders of n rows over M classes.

    Attributes
    ----------
    relation : bool (n, M, M)
        `[r, i, j]` is true if i is preferred or indifferent to j.
    sets : bool (n, M)
        The classes to which no class is strictly preferred.
    optimality_gap : float (n,)
        0 if the row is proven optimal, else a proven bound on the log-probability it may miss.
    """

    relation: np.ndarray
    sets: np.ndarray
    optimality_gap: np.ndarray


def most_probable_preorder(
    quadruples: ArrayLike,
    weights: tuple[float, float] = (1, 1),
    solver: str = "auto",
    prove_optimal: bool = False,
) -> Preorders:
    """Find each row's preorder with the largest product of degrees, and its undominated set.

    Of equally probable preorders, the first pair on which they differ decides: incomparable goes
    before indifferent, that before first preferred, and that before second preferred.

    Parameters
    ----------
    quadruples : float (n, P, 4)
        For each pair in the order of `itertools.combinations`, the degrees of first preferred,
        second preferred, epistemic and aleatoric.
    weights : (epistemic, aleatoric)
        Factors on those two degrees, applied after they are raised to at least 1e-4.
    solver : "auto" or "ilp"
        "ilp" runs the plain integer program alone, which is far slower.
    prove_optimal : bool
        Lift the budget that a row of more than 12 classes has.
    """
    if solver not in ("auto", "ilp"):
        raise InputError(f"solver must be 'auto' or 'ilp', not {solver!r}.")
    checked = _checked_quadruples(quadruples)
    if solver == "auto":
        return solve(checked, weights, prove_optimal)
    weights = checked_weights(weights)
    n_classes = _class_count(checked.shape[1])
    relation = np.empty((len(checked), n_classes, n_classes), bool)
    for row in range(len(checked)):
        _prove_part(checked[row], weights, np.arange(n_classes), relation[row])
    return Preorders(relation, _undominated(relation), np.zeros(len(checked)))


def solve(
    quadruples: np.ndarray, weights: Any, prove_optimal: bool = False, top_only: bool = False
) -> Preorders:
    """`most_probable_preorder` for quadruples that are known to be sound.

    `top_only` solves just the parts that decide the set. The sets are the same, the gap covers
    those parts, and the relation is then only valid among the members of the set.

    A part's result depends on nothing but its own quadruples. So a group of classes that lies above
    all others gets the same set, relation and `top_only` gap when it is passed alone.
    """
    quadruples = np.require(quadruples, np.float64, ["C", "W"])
    weights = checked_weights(weights)
    n_rows, n_classes = len(quadruples), _class_count(quadruples.shape[1])
    relation = np.empty((n_rows, n_classes, n_classes), bool)
    gaps = np.zeros(n_rows, np.int64)
    unproven = np.zeros((n_rows, n_classes), np.int16)
    proven_size = n_classes if prove_optimal else ALWAYS_PROVEN
    _search_rows(quadruples, weights, bool(top_only), proven_size, BUDGET, relation, gaps, unproven)
    if unproven.any():
        for row in np.flatnonzero(unproven.any(axis=1)):
            for part in np.unique(unproven[row][unproven[row] > 0]):
                members = np.flatnonzero(unproven[row] == part)
                _prove_part(quadruples[row], weights, members, relation[row])
    return Preorders(relation, _undominated(relation), gaps / UNITS_PER_NAT)


@jit
def _search_rows(
    quadruples: np.ndarray,
    weights: tuple[float, float],
    top_only: bool,
    proven_size: int,
    budget: int,
    relation: np.ndarray,
    gaps: np.ndarray,
    unproven: np.ndarray,
) -> None:
    """Fill `relation` and `gaps`. Parts that still need a proof get a number in `unproven`."""
    n_classes = relation.shape[1]
    favourites = np.empty((n_classes, n_classes), np.int8)
    parts = np.empty((6, n_classes), np.int64)
    for row in range(len(quadruples)):
        fill_favourites(quadruples[row], weights, favourites)
        for first in range(n_classes):
            for second in range(n_classes):
                relation[row, first, second] = at_least(favourites[first, second])
        for part in range(split(favourites, top_only, parts)):
            members = parts[0][parts[1, part] : parts[2, part]]
            size = len(members)
            needs_proof = size <= proven_size
            table = np.empty((size, size), np.int8)
            costs = part_costs(quadruples[row], weights, members, n_classes)
            allowed = budget // 4 if size > _LARGE_PART else budget
            gap, finished = search(costs, table, budget * _PATIENCE if needs_proof else allowed)
            if not needs_proof:
                gaps[row] += gap
            for first in range(size):
                if needs_proof and not finished:
                    unproven[row, members[first]] = part + 1
                for second in range(size):
                    relation[row, members[first], members[second]] = at_least(table[first, second])


def _prove_part(
    row: np.ndarray, weights: tuple[float, float], members: np.ndarray, relation: np.ndarray
) -> None:
    """Solve the classes `members` of one row by the integer program, into `relation` (M, M)."""
    from .program import solve_program  # Few runs need PuLP and HiGHS, and they are slow to load.

    table = solve_program(_part_costs(row, weights, members, len(relation)), len(members))
    relation[np.ix_(members, members)] = (table == ABOVE) | (table == INDIFFERENT)


_part_costs = jit(part_costs)


@jit
def _undominated(relation: np.ndarray) -> np.ndarray:
    n_rows, n_classes, _ = relation.shape
    sets = np.empty((n_rows, n_classes), np.bool_)
    for row in range(n_rows):
        for member in range(n_classes):
            beaten = False
            for other in range(n_classes):
                beaten |= relation[row, other, member] > relation[row, member, other]
            sets[row, member] = not beaten
    return sets


def _class_count(n_pairs: int) -> int:
    n_classes = (1 + math.isqrt(1 + 8 * n_pairs)) // 2
    if n_classes * (n_classes - 1) != 2 * n_pairs:
        raise InputError(
            f"A row has {n_pairs} quadruples, but M classes need M(M-1)/2: one for each pair."
        )
    if n_classes > MAX_CLASSES:
        raise InputError(f"{n_classes} classes are too many for a preorder: at most {MAX_CLASSES}.")
    return n_classes


def _checked_quadruples(quadruples: ArrayLike) -> np.ndarray:
    try:
        checked = np.require(quadruples, np.float64, ["C", "W", "E"])
    except (TypeError, ValueError) as error:
        raise InputError(f"quadruples must be an array of numbers: {error}") from None
    if checked.ndim != 3 or checked.shape[2] != 4 or checked.shape[1] == 0:
        raise InputError(
            f"quadruples must have the shape (rows, pairs, 4) with at least one pair, not "
            f"{checked.shape}. For a single row, pass quadruples[None]."
        )
    low, high = -_ROUNDING, 1 + _ROUNDING
    if checked.size and not (checked.min() >= low and checked.max() <= high):
        row, pair, position = np.argwhere(~((checked >= low) & (checked <= high)))[0]
        raise InputError(
            f"Degrees must lie between 0 and 1, but quadruples[{row}, {pair}, {position}] is "
            f"{checked[row, pair, position]}."
        )
    return checked


def checked_weights(weights: Any) -> tuple[float, float]:
    try:
        epistemic, aleatoric = (float(weight) for weight in weights)
    except (TypeError, ValueError):
        epistemic = aleatoric = math.nan
    if not all(1 / MAX_WEIGHT <= weight <= MAX_WEIGHT for weight in (epistemic, aleatoric)):
        raise InputError(
            f"weights must be two positive numbers (epistemic, aleatoric) between "
            f"{1 / MAX_WEIGHT:g} and {MAX_WEIGHT:g}, not {weights!r}."
        )
    return epistemic, aleatoric
