"""From the supports of a block of rows to their sets, with no more work than the answer needs."""

import numpy as np

from ..._native.jit import jit
from ...pairs.design import class_pairs
from ...pairs.supports import Supports, quadruples_of
from ...preorder.costs import FLOOR, pair_index
from ...preorder.solving import Preorders, solve
from ..predictor import Weights


def top_preorders(supports: Supports, weights: Weights, prove_optimal: bool) -> Preorders:
    """The sets of the whole preorders, from the pairs within each row's top group. The relation is
    only valid among a set's members."""
    sets = _top_groups(supports, weights)
    # All at once first, so that each pair is visited once.
    supports.between(*np.nonzero(np.triu(sets[:, :, None] & sets[:, None, :], 1)))
    relation = np.tile(np.eye(supports.n_classes, dtype=bool), (len(sets), 1, 1))
    sizes, gaps = sets.sum(axis=1), np.zeros(len(sets))
    for size in np.unique(sizes[sizes > 1]):
        rows = np.flatnonzero(sizes == size)[:, None]
        members = np.nonzero(sets[rows[:, 0]])[1].reshape(-1, size)
        first, second = members[:, class_pairs(size)].transpose(2, 0, 1)
        quadruples = quadruples_of(supports.between(rows, first, second))
        part = solve(quadruples, weights, prove_optimal, top_only=True)
        sets[rows, members], gaps[rows[:, 0]] = part.sets, part.optimality_gap
        relation[rows[:, :, None], members[:, :, None], members[:, None, :]] = part.relation
    return Preorders(relation, sets, gaps)


def doubts(
    supports: Supports, prediction: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The largest epistemic and aleatoric degrees between the `prediction` of each of these `rows`
    and another class."""
    others = np.arange(supports.n_classes - 1)
    others = others + (others >= prediction[:, None])
    values = supports.between(rows[:, None], prediction[:, None], others)
    return values.min(axis=2).max(axis=1), 1.0 - values.max(axis=2).min(axis=1)


def _top_groups(supports: Supports, weights: Weights) -> np.ndarray:
    """For each row, classes (n, M) that are each preferred to all others by their largest degree.

    Such a group splits off exactly, and holds the set. It starts from the likeliest class and takes
    in whichever class one of its members fails to beat.
    """
    top = np.zeros((len(supports.margins), supports.n_classes), dtype=bool)
    top[np.arange(len(top)), _leaders(supports.margins, supports.n_classes)] = True
    fresh = top.copy()
    while fresh.any():
        rows, inside = np.nonzero(fresh)
        places, outside = np.nonzero(~top[rows])
        rows, inside = rows[places], inside[places]
        unbeaten = ~_beats(supports, rows, inside, outside, weights)
        fresh[:] = False
        fresh[rows[unbeaten], outside[unbeaten]] = True
        top |= fresh
    return top


def _beats(
    supports: Supports, rows: np.ndarray, first: np.ndarray, second: np.ndarray, weights: Weights
) -> np.ndarray:
    """Where "first preferred" is the strictly largest weighted degree of the solved quadruple.

    The fitted model alone gives the first class a support of tanh(margin / 2). If the second's is
    proven low enough beside that, for any values within the tolerance, neither needs solving.
    """
    beats = np.zeros(len(rows), dtype=bool)
    if not supports.by_grid:  # The grid's values have no tolerance to reason from.
        least = np.tanh(supports.margins_between(rows, first, second) / 2) - supports.tolerance
        ceilings = _beaten_below(least, weights) - supports.tolerance
        hopeful = np.flatnonzero(ceilings > 0)
        beats[hopeful] = supports.proves_at_most(
            rows[hopeful], second[hopeful], first[hopeful], ceilings[hopeful]
        )
    rest = np.flatnonzero(~beats)
    values = supports.between(rows[rest], first[rest], second[rest])
    beats[rest] = values[:, 1] < _beaten_below(values[:, 0], weights)
    return beats


def _beaten_below(support: np.ndarray, weights: Weights) -> np.ndarray:
    """The rival support under which `support` wins outright, less a hair for rounding."""
    against_floors = np.maximum(weights[0] * FLOOR, weights[1] * np.maximum(1 - support, FLOOR))
    return np.minimum(support / (1 + weights[0]), support - against_floors) - 1e-12


@jit
def _leaders(margins: np.ndarray, n_classes: int) -> np.ndarray:
    """The winner of a knock-out, which is the class that wins all its pairs if there is one."""
    leaders = np.zeros(len(margins), np.int64)
    for row in range(len(margins)):
        for challenger in range(1, n_classes):
            holder = leaders[row]
            if margins[row, pair_index(holder, challenger, n_classes)] < 0:
                leaders[row] = challenger
    return leaders
