"""Exact backtracking for a small part. It compiles in a tenth of the branch and bound's time, and
most runs need nothing else."""

import numpy as np

from .._native.jit import helper
from .costs import FORBIDDEN, INDIFFERENT, at_least, keep_if_better, mirrored, pair_index


@helper
def backtrack(costs: np.ndarray, best: np.ndarray, table: np.ndarray, budget: int) -> bool:
    """Fill the table `best` with the optimum for `costs` (P, 4), if `budget` trials suffice.

    Each class in turn is related to those before it. A round only follows choices up to a limit on
    their cost, which at least doubles until a preorder is found. `table` is scratch.
    """
    size = len(best)
    for member in range(size):
        table[member, member] = INDIFFERENT
        for other in range(size):
            best[member, other] = 4  # The tie rule prefers any relation to this.
    limit = 0
    while best[0, 1] == 4:
        first, second, cost, least_refused = 0, 1, 0, FORBIDDEN
        table[0, 1] = -1
        while second > 0:
            pair = pair_index(first, second, size)
            relation = table[first, second] + 1
            if relation > 0:
                cost -= costs[pair, relation - 1]
            if relation == 4:
                first, second = (first - 1, second) if first else (second - 2, second - 1)
                continue
            budget -= 1
            if budget < 0:
                return False
            table[first, second], table[second, first] = relation, mirrored(relation)
            cost += costs[pair, relation]
            if cost > limit:
                least_refused = min(least_refused, cost)
                continue
            if not _is_transitive(table, first, second):
                continue
            if first == size - 2:
                limit = keep_if_better(costs, table, best, limit)
            else:
                first, second = (first + 1, second) if first + 1 < second else (0, second + 1)
                table[first, second] = -1
        limit = max(2 * limit, least_refused)
    return True


@helper
def _is_transitive(table: np.ndarray, b: int, c: int) -> bool:
    """On the triples of b, c and a class before b."""
    bc, cb = at_least(table[b, c]), at_least(table[c, b])
    for a in range(b):
        ab, ba = at_least(table[a, b]), at_least(table[b, a])
        ac, ca = at_least(table[a, c]), at_least(table[c, a])
        forward = ((ab & bc) > ac) | ((bc & ca) > ba) | ((ca & ab) > cb)
        if forward | ((cb & ba) > ca) | ((ac & cb) > ab) | ((ba & ac) > bc):
            return False
    return True
