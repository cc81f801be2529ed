"""The most probable preorder of each row: split it, search the parts, prove what is left."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._native.jit import helper, jit, plain_array
from ..errors import InputError
from .arguments import checked_quadruples, checked_weights, class_count
from .backtracking import backtrack
from .costs import (
    ABOVE,
    INDIFFERENT,
    UNITS_PER_NAT,
    at_least,
    fill_costs,
    fill_favourites,
)
from .search import search
from .splitting import is_preorder, split

ALWAYS_PROVEN = 12
# Backtracking gets this many trials on a part of up to _SMALL_PART classes.
TRIALS, _SMALL_PART = 4_000, 7
# The work that the search may spend on one part, in steps of the bound.
BUDGET = 8_000_000
# A larger part is seldom proven however long the search, so it gets only a quarter of that.
_LARGE_PART = 32
# Where a proof is due, the search goes on for this many budgets before HiGHS takes over.
_PATIENCE = 25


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
        "ilp" runs the integer program alone, which is far slower.
    prove_optimal : bool
        Lift the budget that a row of more than 12 classes has.
    """
    if solver not in ("auto", "ilp"):
        raise InputError(f"solver must be 'auto' or 'ilp', not {solver!r}.")
    checked = checked_quadruples(quadruples)
    if solver == "auto":
        return solve(checked, weights, prove_optimal)
    n_classes = class_count(checked.shape[1])
    weights = checked_weights(weights, n_classes)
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
    quadruples = plain_array(quadruples)
    n_rows, n_classes = len(quadruples), class_count(quadruples.shape[1])
    weights = checked_weights(weights, n_classes)
    relation = np.empty((n_rows, n_classes, n_classes), bool)
    gaps = np.zeros(n_rows, np.int64)
    open_parts = np.zeros((n_rows, n_classes), np.int16)
    scratch, transitive = _Scratch.of(n_classes), np.empty(n_rows, bool)
    _take_favourites(quadruples, weights, scratch, np.arange(n_classes), relation, transitive)
    # Each further step is compiled only once a row needs it.
    if not transitive.all():
        rows = np.flatnonzero(~transitive)
        _split_rows(
            quadruples, weights, rows, bool(top_only), TRIALS, scratch, relation, open_parts
        )
    if open_parts.any():
        proven_size = n_classes if prove_optimal else ALWAYS_PROVEN
        _search_parts(quadruples, weights, proven_size, BUDGET, relation, gaps, open_parts)
        for row in np.flatnonzero(open_parts.any(axis=1)):
            for part in np.unique(open_parts[row][open_parts[row] > 0]):
                members = np.flatnonzero(open_parts[row] == part)
                _prove_part(quadruples[row], weights, members, relation[row])
    return Preorders(relation, _undominated(relation), gaps / UNITS_PER_NAT)


def solve_favourites(favourites: np.ndarray) -> tuple[Preorders, np.ndarray]:
    """From tables (n, M, M) of each pair's favourite relation. Gives those relations, and the rows
    where they are no preorder. For all other rows they are the most probable one."""
    n_rows, n_classes = favourites.shape[:2]
    relation, transitive = (
        (favourites == ABOVE) | (favourites == INDIFFERENT),
        np.empty(n_rows, bool),
    )
    _mark_preorders(favourites, np.arange(n_classes), _Scratch.of(n_classes).masks, transitive)
    return Preorders(relation, _undominated(relation), np.zeros(n_rows)), np.flatnonzero(
        ~transitive
    )


@jit(_nrt=False)
def _mark_preorders(
    tables: np.ndarray, classes: np.ndarray, masks: np.ndarray, transitive: np.ndarray
) -> None:
    for row in range(len(tables)):
        transitive[row] = is_preorder(tables[row], classes, masks)


class _Scratch(NamedTuple):
    """Made in Python, since code that allocates takes longer to compile."""

    favourites: np.ndarray
    parts: np.ndarray
    masks: np.ndarray
    costs: np.ndarray
    tables: np.ndarray

    @classmethod
    def of(cls, n_classes: int) -> "_Scratch":
        return cls(
            np.empty((n_classes, n_classes), np.int8),
            np.empty((6, n_classes), np.int64),
            np.empty((n_classes, (n_classes + 63) // 64), np.int64),
            np.empty((_SMALL_PART**2 // 2, 4), np.int64),
            np.empty((2, _SMALL_PART, _SMALL_PART), np.int8),
        )


@jit(_nrt=False)
def _take_favourites(
    quadruples: np.ndarray,
    weights: tuple[float, float],
    scratch: _Scratch,
    classes: np.ndarray,
    relation: np.ndarray,
    transitive: np.ndarray,
) -> None:
    """Fill `relation` by each pair's largest degree, and say where that is a preorder."""
    for row in range(len(quadruples)):
        fill_favourites(quadruples[row], weights, scratch.favourites)
        _put_part(scratch.favourites, classes, relation[row])
        transitive[row] = is_preorder(scratch.favourites, classes, scratch.masks)


@jit(_nrt=False)
def _split_rows(
    quadruples: np.ndarray,
    weights: tuple[float, float],
    rows: np.ndarray,
    top_only: bool,
    trials: int,
    scratch: _Scratch,
    relation: np.ndarray,
    open_parts: np.ndarray,
) -> None:
    """Mend `relation` in these rows, except for the parts that it numbers in `open_parts`."""
    n_classes = relation.shape[1]
    favourites, parts, masks, costs, tables = scratch
    for row in rows:
        fill_favourites(quadruples[row], weights, favourites)
        n_open = 0
        for part in range(split(favourites, top_only, parts, masks)):
            members = parts[0][parts[1, part] : parts[2, part]]
            if len(members) <= _SMALL_PART:
                fill_costs(quadruples[row], weights, members, n_classes, costs)
                table = tables[0, : len(members)]
                if backtrack(costs, table, tables[1, : len(members)], trials):
                    _put_part(table, members, relation[row])
                    continue
            n_open += 1
            for member in members:
                open_parts[row, member] = n_open


@jit
def _search_parts(
    quadruples: np.ndarray,
    weights: tuple[float, float],
    proven_size: int,
    budget: int,
    relation: np.ndarray,
    gaps: np.ndarray,
    open_parts: np.ndarray,
) -> None:
    """Fill in the open parts and their `gaps`. Only those that still need a proof stay open."""
    n_classes = relation.shape[1]
    found = np.empty(n_classes, np.int64)
    for row in range(len(quadruples)):
        for part in range(1, n_classes):
            size = 0
            for member in range(n_classes):
                found[size] = member
                size += open_parts[row, member] == part
            if size == 0:
                break
            members, needs_proof = found[:size], size <= proven_size
            table = np.empty((size, size), np.int8)
            costs = np.empty((size * (size - 1) // 2, 4), np.int64)
            fill_costs(quadruples[row], weights, members, n_classes, costs)
            allowed = budget // 4 if size > _LARGE_PART else budget
            gap, finished = search(costs, table, budget * _PATIENCE if needs_proof else allowed)
            _put_part(table, members, relation[row])
            if not needs_proof:
                gaps[row] += gap
            if finished or not needs_proof:
                for member in members:
                    open_parts[row, member] = 0


@helper
def _put_part(table: np.ndarray, members: np.ndarray, relation: np.ndarray) -> None:
    for first in range(len(members)):
        for second in range(len(members)):
            relation[members[first], members[second]] = at_least(table[first, second])


def _prove_part(
    row: np.ndarray, weights: tuple[float, float], members: np.ndarray, relation: np.ndarray
) -> None:
    """Solve the classes `members` of one row by the integer program, into `relation` (M, M)."""
    from .program import solve_program  # Few runs need PuLP and HiGHS, and they are slow to load.

    costs = np.empty((math.comb(len(members), 2), 4), np.int64)
    _fill_costs(row, weights, members, len(relation), costs)
    table = solve_program(costs, len(members))
    relation[np.ix_(members, members)] = (table == ABOVE) | (table == INDIFFERENT)


_fill_costs = jit(fill_costs)


def _undominated(relation: np.ndarray) -> np.ndarray:
    sets = np.empty(relation.shape[:2], bool)
    _mark_undominated(relation, sets)
    return sets


@jit(_nrt=False)
def _mark_undominated(relation: np.ndarray, sets: np.ndarray) -> None:
    n_rows, n_classes = sets.shape
    for row in range(n_rows):
        for member in range(n_classes):
            beaten = False
            for other in range(n_classes):
                beaten |= relation[row, other, member] > relation[row, member, other]
            sets[row, member] = not beaten
