"""The four relations of a pair, and what each of them costs.

A relation costs ln(the pair's largest degree / its own degree), after the floor and the weights.
Costs are integers, so that sums are exact: a tie is a tie, and a bound is a proof.

A *table* of relations is int8 (M, M), and `table[i, j]` is the relation of i to j.
"""

import math
from typing import Any

import numpy as np

from .._native.jit import helper
from .relations import Relation

# Compiled code indexes arrays with them, so it takes the bare numbers.
INCOMPARABLE, INDIFFERENT = Relation.INCOMPARABLE.value, Relation.INDIFFERENT.value
ABOVE, BELOW = Relation.FIRST_PREFERRED.value, Relation.SECOND_PREFERRED.value

FLOOR = 1e-4

# Logarithms are rounded to 2**-30. A cost is a multiple of STEP, which leaves the bounds some finer
# digits to share out.
STEP = 16
UNITS_PER_NAT = STEP * 2.0**30
FORBIDDEN = 2**52

# Within these limits no sum of costs overflows, and none reaches FORBIDDEN for one class. Twice the
# classes have four times the pairs, so above MANY_CLASSES a pair may cost only a quarter as much.
MAX_CLASSES, MANY_CLASSES = 1000, 500
MAX_WEIGHT, MAX_WEIGHT_OF_MANY = 1e30, 1e6


@helper
def mirrored(relation: int) -> int:
    """The relation of j to i, given that of i to j."""
    return relation ^ (relation >> 1)


@helper
def at_least(relation: Any) -> bool:
    """Whether the first class is preferred or indifferent to the second."""
    return INDIFFERENT <= relation <= ABOVE


@helper
def pair_index(first: int, second: int, size: int) -> int:
    """The position of the pair first < second in `itertools.combinations(range(size), 2)`."""
    return first * (2 * size - first - 3) // 2 + second - 1


@helper
def _degrees(
    row: np.ndarray, pair: int, weights: tuple[float, float]
) -> tuple[float, float, float, float]:
    return (
        max(row[pair, 2], FLOOR) * weights[0],
        max(row[pair, 3], FLOOR) * weights[1],
        row[pair, 0],
        row[pair, 1],
    )


@helper
def favourite(incomparable: float, indifferent: float, above: float, below: float) -> int:
    """The relation with the largest weighted degree, or the tie rule's choice among several."""
    if max(above, below) > max(incomparable, indifferent):
        return ABOVE + (below > above)
    return INCOMPARABLE + (indifferent > incomparable)


@helper
def fill_favourites(row: np.ndarray, weights: tuple[float, float], table: np.ndarray) -> None:
    """Give each pair of one row of quadruples (P, 4) the relation with its largest degree."""
    pair = 0
    for first in range(len(table)):
        table[first, first] = INDIFFERENT
        for second in range(first + 1, len(table)):
            incomparable, indifferent, above, below = _degrees(row, pair, weights)
            relation = favourite(incomparable, indifferent, above, below)
            table[first, second] = relation
            table[second, first] = mirrored(relation)
            pair += 1


@helper
def fill_costs(
    row: np.ndarray,
    weights: tuple[float, float],
    members: np.ndarray,
    n_classes: int,
    costs: np.ndarray,
) -> None:
    """Fill `costs`, int64 (pairs of `members`, 4), for the classes `members` in ascending order."""
    size, pair = len(members), 0
    for first in range(size):
        for second in range(first + 1, size):
            degrees = _degrees(row, pair_index(members[first], members[second], n_classes), weights)
            largest = max(max(degrees[0], degrees[1]), max(degrees[2], degrees[3]))
            ceiling = _rounded_log(largest)
            for relation in range(4):
                degree = degrees[relation]
                if degree == largest:
                    costs[pair, relation] = 0
                elif degree > 0:
                    # Never 0: rounding must not turn a favourite into a tie.
                    costs[pair, relation] = STEP * max(ceiling - _rounded_log(degree), 1)
                else:
                    costs[pair, relation] = FORBIDDEN
            pair += 1


@helper
def _rounded_log(degree: float) -> int:
    return math.floor(math.log(degree) * (UNITS_PER_NAT / STEP) + 0.5)


@helper
def total_cost(costs: np.ndarray, table: np.ndarray) -> int:
    """The cost of a table of relations."""
    total, pair = 0, 0
    for first in range(len(table)):
        for second in range(first + 1, len(table)):
            total += costs[pair, table[first, second]]
            pair += 1
    return total


@helper
def keep_if_better(costs: np.ndarray, table: np.ndarray, best: np.ndarray, limit: int) -> int:
    """Replace `best`, whose cost is `limit`, if `table` beats it. Returns the winner's cost."""
    cost, pair, first_difference = 0, 0, 0
    for first in range(len(table)):
        for second in range(first + 1, len(table)):
            cost += costs[pair, table[first, second]]
            if cost > limit or costs[pair, table[first, second]] == FORBIDDEN:
                return limit
            if first_difference == 0:
                first_difference = table[first, second] - best[first, second]
            pair += 1
    if cost < limit or first_difference < 0:
        for first in range(len(table)):
            for second in range(len(table)):
                best[first, second] = table[first, second]
    return cost
