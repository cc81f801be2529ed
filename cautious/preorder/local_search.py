"""Good preorders without a proof: move one class at a time while that lowers the cost.

A move gives a class v a new relation to one other class a, and changes v's relations to the rest
only as far as transitivity demands. So the table is a preorder after every move.
"""

from itertools import product

import numpy as np

from .._native.jit import helper
from .costs import ABOVE, BELOW, FORBIDDEN, INCOMPARABLE, INDIFFERENT, mirrored, pair_index

_MAX_ROUNDS = 8


def _repaired(v_to_a: int, a_to_b: int, v_to_b: int) -> int:
    """The relation of v to b after a move, given the one before."""
    if v_to_a == INDIFFERENT:
        return a_to_b
    a_over_b, b_over_a = a_to_b in (ABOVE, INDIFFERENT), a_to_b in (BELOW, INDIFFERENT)
    over, under = v_to_b in (ABOVE, INDIFFERENT), v_to_b in (BELOW, INDIFFERENT)
    if v_to_a == ABOVE:
        over, under = over or a_over_b, under and a_to_b == BELOW
    elif v_to_a == BELOW:
        over, under = over and a_to_b == ABOVE, under or b_over_a
    else:
        over, under = over and not b_over_a, under and not a_over_b
    return ((INCOMPARABLE, BELOW), (ABOVE, INDIFFERENT))[over][under]


_REPAIRED = np.array([_repaired(*move) for move in product(range(4), repeat=3)], np.int8)


@helper
def build_preorder(guide: np.ndarray, costs: np.ndarray, table: np.ndarray, allowance: int) -> int:
    """Fill `table` with a preorder, and return the number of relations looked at.

    The classes are inserted one by one where `guide` (P, 4) is cheapest, and then moved under the
    true `costs` until `allowance` relations have been looked at. With those costs as the guide
    too, the result has no forbidden relation.
    """
    size = len(table)
    prices = np.empty((size, 4), np.int64)
    looked_at = 0
    for mover in range(size):
        for other in range(mover):
            table[mover, other] = table[other, mover] = INCOMPARABLE
        table[mover, mover] = INDIFFERENT
        looked_at += _settle(guide, table, mover, mover + 1, prices)[1]
    unmoved = 0
    for turn in range(_MAX_ROUNDS * size):
        moved, effort = _settle(costs, table, turn % size, size, prices)
        looked_at += effort
        unmoved = 1 if moved else unmoved + 1
        if unmoved == size or looked_at > allowance:
            break
    return looked_at


@helper
def _settle(
    costs: np.ndarray, table: np.ndarray, mover: int, count: int, prices: np.ndarray
) -> tuple[bool, int]:
    """Make the best move of one class among the first `count`, until no move helps."""
    _fill_prices(costs, mover, count, len(table), prices)
    moved, looked_at = False, 0
    for _ in range(count):
        lowest = 0
        for other in range(count):
            lowest += prices[other, table[mover, other]]
        best_anchor, best_relation = -1, 0
        for anchor in range(count):
            for relation in range(4):
                if prices[anchor, relation] >= prices[anchor, table[mover, anchor]]:
                    continue
                price = 0
                for other in range(count):
                    move = 16 * relation + 4 * table[anchor, other] + table[mover, other]
                    price += prices[np.uint64(other), np.uint8(_REPAIRED[np.uint8(move)])]
                looked_at += count
                if price < lowest:
                    lowest, best_anchor, best_relation = price, anchor, relation
        if best_anchor < 0:
            break
        moved = True
        for other in range(count):
            if other != mover:
                move = 16 * best_relation + 4 * table[best_anchor, other] + table[mover, other]
                table[mover, other] = _REPAIRED[move]
                table[other, mover] = mirrored(table[mover, other])
    return moved, looked_at + 4 * count


@helper
def _fill_prices(costs: np.ndarray, mover: int, count: int, size: int, prices: np.ndarray) -> None:
    """`prices[other, relation]` is the cost of that relation of `mover` to `other`."""
    for other in range(count):
        pair = pair_index(min(mover, other), max(mover, other), size)
        for relation in range(4):
            seen = relation if mover < other else mirrored(relation)
            prices[other, relation] = 0 if other == mover else min(costs[pair, seen], FORBIDDEN)
