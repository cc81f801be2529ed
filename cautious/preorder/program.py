"""The paper's integer program, stated in PuLP and solved by HiGHS."""

from concurrent.futures import ThreadPoolExecutor
from itertools import combinations, permutations

import highspy
import numpy as np
import pulp

from .costs import ABOVE, BELOW, FORBIDDEN, INCOMPARABLE, INDIFFERENT, UNITS_PER_NAT

# HiGHS works to absolute tolerances near 1e-6, so it gets the costs in thousandths of a nat.
_SCALE = 1000 / UNITS_PER_NAT
_TIE_SLACK = 1e-4
# One solve settles the ties of this many pairs: its weights go up to 4 to that power.
_PAIRS_AT_ONCE = 6

Choices = list[dict[int, pulp.LpVariable]]


def solve_program(costs: np.ndarray, size: int) -> np.ndarray:
    """The table of relations (size, size) that is optimal for `costs` (P, 4)."""
    problem, choices, cost = _state_program(costs, size)
    chosen = _minimise(problem, cost, choices)
    if _may_tie(costs, chosen):
        problem += _n_kept(choices, chosen) <= len(choices) - 1
        if _cost_of(costs, _minimise(problem, cost, choices)) <= _cost_of(costs, chosen):
            chosen = _first_of_ties(costs, size, chosen)
    table = np.full((size, size), INDIFFERENT, np.int8)
    first, second = np.triu_indices(size, 1)
    table[first, second] = chosen
    table[second, first] = np.array([INCOMPARABLE, INDIFFERENT, BELOW, ABOVE])[chosen]
    return table


def _state_program(
    costs: np.ndarray, size: int
) -> tuple[pulp.LpProblem, Choices, pulp.LpAffineExpression]:
    problem = pulp.LpProblem("preorder", pulp.LpMinimize)
    choices, at_least = [], {}
    for pair, (i, j) in enumerate(combinations(range(size), 2)):
        options = {
            relation: problem.add_variable(f"x_{pair}_{relation}", 0, 1, cat="Binary")
            for relation in range(4)
            if costs[pair, relation] != FORBIDDEN
        }
        choices.append(options)
        problem += pulp.lpSum(options.values()) == 1
        at_least[i, j] = pulp.lpSum(options[r] for r in (ABOVE, INDIFFERENT) if r in options)
        at_least[j, i] = pulp.lpSum(options[r] for r in (BELOW, INDIFFERENT) if r in options)
    for a, b, c in permutations(range(size), 3):
        problem += at_least[a, b] + at_least[b, c] - at_least[a, c] <= 1
    cost = pulp.lpSum(
        float(costs[pair, relation] * _SCALE) * variable
        for pair, options in enumerate(choices)
        for relation, variable in options.items()
    )
    return problem, choices, cost


def _minimise(
    problem: pulp.LpProblem, objective: pulp.LpAffineExpression, choices: Choices
) -> np.ndarray:
    problem.setObjective(objective)
    # A thread's first solve fixes HiGHS's thread count there, and any other count then fails. A
    # thread of our own keeps the caller's solves and ours apart.
    with ThreadPoolExecutor(1) as thread:
        thread.submit(problem.solve, pulp.HiGHS(msg=False, gapRel=0, gapAbs=0, threads=1)).result()
    # PuLP 3.3 also reports an interrupted solve as optimal.
    status = problem.solverModel.getModelStatus()
    if status != highspy.HighsModelStatus.kOptimal:
        raise RuntimeError(f"HiGHS did not solve the preorder's integer program: {status}")
    return np.array([max(options, key=lambda r: options[r].value()) for options in choices])


def _cost_of(costs: np.ndarray, chosen: np.ndarray) -> int:
    return int(costs[np.arange(len(costs)), chosen].sum())


def _may_tie(costs: np.ndarray, chosen: np.ndarray) -> bool:
    """Whether a chosen cost recurs among the others. If not, only a coincidence could tie."""
    taken = np.arange(4) == chosen[:, None]
    paid, spared = costs[taken], costs[~taken]
    return bool(np.isin(paid[paid > 0], spared).any() or (costs == 0).sum() > len(costs))


def _n_kept(choices: Choices, chosen: np.ndarray) -> pulp.LpAffineExpression:
    return pulp.lpSum(options[taken] for options, taken in zip(choices, chosen, strict=True))


def _first_of_ties(costs: np.ndarray, size: int, chosen: np.ndarray) -> np.ndarray:
    """The tie rule's choice among the preorders that cost as little as `chosen`."""
    problem, choices, cost = _state_program(costs, size)
    problem += cost <= _cost_of(costs, chosen) * _SCALE + _TIE_SLACK
    for start in range(0, len(choices), _PAIRS_AT_ONCE):
        pairs = range(start, min(start + _PAIRS_AT_ONCE, len(choices)))
        if chosen[pairs].any():
            rank = pulp.lpSum(
                relation * 4 ** (pairs[-1] - pair) * variable
                for pair in pairs
                for relation, variable in choices[pair].items()
            )
            earlier = _minimise(problem, rank, choices)
            if _cost_of(costs, earlier) <= _cost_of(costs, chosen):
                chosen = earlier
        for pair in pairs:
            problem += choices[pair][chosen[pair]] == 1
    return chosen
