"""Whether a node of the search needs children, and on which pair to divide it.

`slack` is the cost of the best known preorder less the node's bound. Below STEP the node holds
nothing cheaper, and only the tie rule can still prefer one of its preorders.
"""

import numpy as np

from .._native.jit import helper
from .bound import RULED_OUT
from .costs import STEP
from .triples import PAIRS

# A relation is a contender while its reduced cost is under this fraction of the slack.
_CONTENDER = 1 / 8
_SOFTENING = 1 / 20


@helper
def is_settled(reduced: np.ndarray, best: np.ndarray, slack: int) -> bool:
    """Whether a node, whose cheapest relations were tried, has nothing left to beat `best`."""
    may_win = slack >= STEP
    undecided = False
    pair = 0
    for first in range(len(best)):
        for second in range(first + 1, len(best)):
            n_open, earliest = _open_relations(reduced, pair)
            if not may_win and earliest > best[first, second]:
                return True
            may_win |= earliest < best[first, second]
            undecided |= n_open > 1
            if may_win and undecided:
                return False
            pair += 1
    return True


@helper
def choose_branch(reduced: np.ndarray, rows: np.ndarray, count: int, slack: int) -> tuple[int, int]:
    """A pair and the relation to try first: a close call that many triples disagree about."""
    disputes = _count_disputes(reduced, rows, count, slack)
    chosen, chosen_relation, top_score = 0, 0, 0.0
    for pair in range(len(reduced)):
        n_open, earliest = _open_relations(reduced, pair)
        if n_open == 1:
            continue
        if slack < STEP:
            return pair, earliest
        cheapest, runner_up = earliest, RULED_OUT
        for relation in range(earliest + 1, 4):
            runner_up = min(runner_up, max(reduced[pair, relation], reduced[pair, cheapest]))
            if reduced[pair, relation] < reduced[pair, cheapest]:
                cheapest = relation
        score = (disputes[pair] + 1e-3) / (runner_up + _SOFTENING * slack)
        if score > top_score:
            chosen, chosen_relation, top_score = pair, cheapest, score
    return chosen, chosen_relation


@helper
def _open_relations(reduced: np.ndarray, pair: int) -> tuple[int, int]:
    """How many relations of the pair are not ruled out, and the tie rule's choice among them."""
    n_open, earliest = 0, 0
    for relation in range(3, -1, -1):
        if reduced[pair, relation] < RULED_OUT:
            n_open, earliest = n_open + 1, relation
    return n_open, earliest


@helper
def _count_disputes(reduced: np.ndarray, rows: np.ndarray, count: int, slack: int) -> np.ndarray:
    """For each pair, the number of triples that put different costs on its contenders."""
    disputes = np.empty(len(reduced), np.int64)
    for pair in range(len(reduced)):
        disputes[pair] = 0
    for triple in range(count):
        for side in range(3):
            pair = rows[triple, PAIRS + side]
            highest, lowest = -RULED_OUT, RULED_OUT
            for relation in range(4):
                if reduced[pair, relation] <= _CONTENDER * slack:
                    highest = max(highest, rows[triple, 4 * side + relation])
                    lowest = min(lowest, rows[triple, 4 * side + relation])
            disputes[pair] += highest > lowest
    return disputes
