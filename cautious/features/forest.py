"""Grow the forests, and give each training row the votes of the trees that did not see it."""

from typing import NamedTuple

import numpy as np
import sklearn
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from .._native.executor import Executor
from .trees import Forest, scores_of_votes

# A random forest, and extra trees.
KINDS = (DecisionTreeClassifier, ExtraTreeClassifier)
TREES, BATCHES = 200, 4
# Each tree draws its own rows from the whole table, so this bounds its size but wastes no data.
ROWS_A_TREE = 12_000


class Grown(NamedTuple):
    forests: list[Forest]
    held_out_scores: list[np.ndarray]  # (n, M) for each forest
    relevance: np.ndarray  # (width,): each column's share of the random forest's splits


class _Table(NamedTuple):
    scaled: np.ndarray  # float32
    codes: np.ndarray
    units: np.ndarray  # what is drawn as one: a group, or else a row
    seed: int


def grow_forests(
    scaled: np.ndarray, codes: np.ndarray, groups: np.ndarray | None, seed: int, executor: Executor
) -> Grown:
    units = np.arange(len(codes)) if groups is None else np.unique(groups, return_inverse=True)[1]
    table = _Table(scaled.astype(np.float32), codes, units, seed)
    tasks = [(kind, batch) for kind in range(len(KINDS)) for batch in range(BATCHES)]
    batches = executor(_grow_batch, table, tasks, "Growing trees")
    forests, scores, importances = [], [], []
    for start in range(0, len(batches), BATCHES):
        trees, votes, importance = zip(*batches[start : start + BATCHES], strict=True)
        forests.append(Forest.join(list(trees)))
        scores.append(scores_of_votes(sum(votes[1:], votes[0])))
        importances.append(np.sum(importance, axis=0) + 1e-12)
    return Grown(forests, scores, importances[0] / importances[0].sum())


def _grow_batch(table: _Table, task: tuple[int, int]) -> tuple[Forest, np.ndarray, np.ndarray]:
    random = np.random.default_rng([table.seed, *task])
    votes = np.zeros((len(table.codes), table.codes.max() + 1), np.float32)
    trees, importance = [], np.zeros(table.scaled.shape[1])
    splits = np.random.RandomState(random.integers(2**32))
    tree = KINDS[task[0]](max_features="sqrt", random_state=splits)
    for _ in range(TREES // BATCHES):
        rows, weights, unseen = _draw(table, random)
        with sklearn.config_context(skip_parameter_validation=True):
            tree.fit(table.scaled[rows], table.codes[rows], weights, check_input=False)
        trees.append(Forest.of_tree(tree))
        trees[-1].add_votes(table.scaled, unseen, votes)
        importance += tree.tree_.compute_feature_importances()
    return Forest.join(trees), votes, importance


def _draw(table: _Table, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A bootstrap of the units: a tree's rows, their weights, and the rows that it may vote on."""
    n_units = table.units.max() + 1
    draws = np.bincount(random.integers(n_units, size=n_units), minlength=n_units)[table.units]
    rows = np.flatnonzero(draws)
    if len(rows) > ROWS_A_TREE:
        rows = np.sort(random.choice(rows, ROWS_A_TREE, replace=False, shuffle=False))
    is_seen = np.zeros(n_units, dtype=bool)
    is_seen[table.units[rows]] = True
    return rows, draws[rows].astype(np.float64), np.flatnonzero(~is_seen[table.units])
