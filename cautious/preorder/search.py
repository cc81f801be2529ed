"""Depth-first branch and bound for one part, within a budget of work.

Work is counted in steps of the bound on one triple, and all else is converted to that unit. It
depends on the costs alone, so the result is the same on a slow machine and a fast one.
"""

import numpy as np

from .._native.jit import helper
from .bound import RULED_OUT, ascend, read_off
from .branching import choose_branch, is_settled
from .costs import FORBIDDEN, STEP, keep_if_better, total_cost
from .local_search import build_preorder
from .triples import Triples, forget, list_broken, no_triples

# Sweeps over the listed triples between two looks for new ones.
_SWEEPS = 12
# A node is divided once the bound, at its present pace, would need this many more rounds of sweeps.
_ROUNDS_AHEAD, _ROUNDS_AHEAD_AT_ROOT = 8, 12
_NODES_PER_LOCAL_SEARCH = 4
_LOOKS_PER_STEP = 16
_MAX_STACK_BYTES = 2**27


@helper
def search(costs: np.ndarray, best: np.ndarray, budget: int) -> tuple[int, bool]:
    """Fill the table `best` with the cheapest preorder that the budget finds for `costs` (P, 4).

    Returns a proven bound on how much cheaper the optimum is, and whether the search was finished.
    """
    table = np.empty(best.shape, np.int8)
    triples = no_triples(len(best))
    work = build_preorder(costs, costs, best, budget * _LOOKS_PER_STEP) // _LOOKS_PER_STEP
    budget += work
    limit = total_cost(costs, best)
    count, n_nodes = 0, 0
    stack = [(0, _root_costs(costs), _copied(triples.rows, count))]
    while len(stack) > 0 and work < budget:
        bound, reduced, held = stack.pop()
        if bound > limit:
            continue
        forget(triples, len(held), count)
        _copy(held, triples.rows, len(held))
        ahead = _ROUNDS_AHEAD if n_nodes else _ROUNDS_AHEAD_AT_ROOT
        bound, limit, count, effort = _tighten(
            costs, best, table, reduced, triples, len(held), bound, limit, ahead, budget - work
        )
        work += effort
        n_nodes += 1
        if bound > limit or is_settled(reduced, best, limit - bound):
            continue
        if n_nodes % _NODES_PER_LOCAL_SEARCH == 1:
            allowance = budget * _LOOKS_PER_STEP // 4
            work += build_preorder(reduced, costs, table, allowance) // _LOOKS_PER_STEP
            limit = keep_if_better(costs, table, best, limit)
        pair, relation = choose_branch(reduced, triples.rows, count, limit - bound)
        without = _copied(reduced, len(reduced))
        for other in range(4):
            (without if other == relation else reduced)[pair, other] = RULED_OUT
        held = _copied(triples.rows, count)
        stack.append((bound, without, held))
        stack.append((bound, reduced, held))
        if len(stack) * 8 * (reduced.size + held.size) > _MAX_STACK_BYTES:
            break
    lowest = limit
    for node in range(len(stack)):
        lowest = min(lowest, stack[node][0])
    return (limit - lowest) // STEP * STEP, len(stack) == 0


@helper
def _tighten(
    costs: np.ndarray,
    best: np.ndarray,
    table: np.ndarray,
    reduced: np.ndarray,
    triples: Triples,
    count: int,
    bound: int,
    limit: int,
    rounds_ahead: int,
    budget: int,
) -> tuple[int, int, int, int]:
    """Raise a node's bound while that pays. Returns the bound, limit, count and work done."""
    work, stalled = 0, False
    while bound <= limit:
        bound = read_off(reduced, bound, limit, table)
        if bound > limit:
            break
        count, transitive = list_broken(table, triples, count)
        work += len(costs)
        if transitive:
            limit = keep_if_better(costs, table, best, limit)
        if stalled or work >= budget or is_settled(reduced, best, limit - bound):
            break
        before = bound
        for _ in range(_SWEEPS):
            if bound <= limit:
                bound = ascend(reduced, triples.rows, count, bound, limit)
                work += count
        stalled = bound - before <= (limit - bound) // rounds_ahead
    return bound, limit, count, work


@helper
def _root_costs(costs: np.ndarray) -> np.ndarray:
    reduced = _copied(costs, len(costs))
    for pair in range(len(costs)):
        for relation in range(4):
            if costs[pair, relation] == FORBIDDEN:
                reduced[pair, relation] = RULED_OUT
    return reduced


@helper
def _copied(source: np.ndarray, n_rows: int) -> np.ndarray:
    target = np.empty((n_rows, source.shape[1]), np.int64)
    _copy(source, target, n_rows)
    return target


@helper
def _copy(source: np.ndarray, target: np.ndarray, n_rows: int) -> None:
    """A loop, as an assignment to a slice takes numba seconds to compile."""
    for row in range(n_rows):
        for column in range(source.shape[1]):
            target[row, column] = source[row, column]
