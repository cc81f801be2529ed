"""A random forest, and extra trees. A training row gets the votes of the trees that did not see
it."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from ..._native.executor import Executor
from ..._native.named_arrays import stored
from ...columns.rows import Rows
from ...training.folds import NEVER_TESTED
from ...training.training_set import TrainingSet
from ..source import Scores, Source, validation_rows
from ..standardising import Standardiser
from .votes import Forest, scores_of_votes

BATCHES = 2
TREES, TREES_IF_LARGE, LARGE = 120, 60, 8_000
PILOT_TREES = 10
# The search for a best split takes time for every class at every threshold.
MANY_CLASSES = 200
# Each tree draws its own rows from the whole table, so this bounds its time but wastes no data.
ROWS_A_TREE = 30_000
# In a whole forest, at about 20 bytes each when stored
MAX_LEAVES = 300_000


class Grown(NamedTuple):
    forest: Forest
    votes: np.ndarray  # (n, M), of the trees that did not see the row
    relevance: np.ndarray  # (width,): each input's share of the splits' gain


@dataclass(frozen=True)
class ForestSource(Source):
    name: ClassVar[str] = "forest"
    splitter: ClassVar[str] = "best"

    n_classes: int = stored("n_classes")
    standardiser: Standardiser = stored("standardiser")
    forest: Forest = stored("forest")

    @classmethod
    def fit(cls, training: TrainingSet, executor: Executor) -> tuple[Self, Scores] | None:
        is_many = training.n_classes > MANY_CLASSES
        if is_many and cls.splitter == "best":
            return None
        standardiser = Standardiser.fit(training.schema, training.rows.values)
        inputs = standardiser.apply(training.rows.values, np.float32)
        table = training.with_values(inputs)
        n_trees = TREES if len(inputs) <= LARGE and not is_many else TREES_IF_LARGE
        tasks = [(cls.splitter, n_trees // BATCHES, batch) for batch in range(BATCHES)]
        title = f"Growing the {cls.name}"
        grown = tested = executor(
            grow, replace(table, folds=np.zeros_like(table.folds)), tasks, title
        )
        if not training.tested.all():
            tested = executor(grow, table, tasks, title)
        votes = np.sum([batch.votes for batch in tested], axis=0)
        forest = Forest.join([batch.forest for batch in grown])
        return cls(training.n_classes, standardiser, forest), _scores(scores_of_votes(votes))

    @classmethod
    def pilot(cls, training: TrainingSet, executor: Executor) -> Scores | None:
        if training.n_classes > MANY_CLASSES:
            return None
        inputs = Standardiser.fit(training.schema, training.values).apply(
            training.values, np.float32
        )
        folds = np.where(validation_rows(training), 0, NEVER_TESTED)
        table = replace(training.with_values(inputs), folds=folds)
        task = cls.splitter, PILOT_TREES, 0
        [grown] = executor(grow, table, [task], f"Trying the {cls.name}")
        return _scores(scores_of_votes(grown.votes))

    def scores(self, rows: Rows) -> Scores:
        return _scores(
            self.forest.scores(self.standardiser.apply(rows.values, np.float32), self.n_classes)
        )


class ExtraTreesSource(ForestSource):
    name = "extra trees"
    splitter = "random"


def _scores(roots: np.ndarray) -> Scores:
    return Scores(roots[:, :, None], ambiguity=-roots.max(axis=1, keepdims=True))


def grow(table: TrainingSet, task: tuple[str, int, int]) -> Grown:
    """Some trees: their splitter, their number, and the number of this batch. Where only some
    rows are tested, no tree draws those."""
    from sklearn import config_context
    from sklearn.tree import DecisionTreeClassifier

    splitter, n_trees, batch = task
    random = np.random.default_rng([table.seed, len(splitter), batch])
    votes = np.zeros((len(table.codes), table.n_classes), np.float32)
    trees: list[Forest] = []
    relevance = np.full(table.values.shape[1], 1e-12)
    splits = np.random.RandomState(random.integers(2**32))
    tree: Any = DecisionTreeClassifier(splitter=splitter, max_features="sqrt", random_state=splits)
    allowed = np.unique(table.groups if table.tested.all() else table.groups[~table.tested])
    while len(trees) < n_trees:
        rows, weights, unseen = _draw(table, allowed, random)
        with config_context(skip_parameter_validation=True), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The number of unique classes")
            tree.fit(table.values[rows], table.codes[rows], weights, check_input=False)
        if not trees and tree.get_n_leaves() * n_trees * BATCHES > MAX_LEAVES:
            tree.min_samples_leaf *= 2  # A noisy table fills its trees with leaves of one row.
            continue
        trees.append(Forest.of_tree(tree))
        trees[-1].add_votes(table.values, unseen, votes)
        relevance += tree.tree_.compute_feature_importances()
    return Grown(Forest.join(trees), votes, relevance / relevance.sum())


def _draw(
    table: TrainingSet, allowed: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A bootstrap of the groups: a tree's rows, their weights, and the rows that it may vote on."""
    n_groups = table.groups.max() + 1
    # A full-grown tree fits a light row as well as a heavy one, so light groups are drawn less.
    sizes = np.bincount(table.groups).clip(min=1)
    chances = (np.bincount(table.groups, table.weights) / sizes).clip(max=1)
    chances /= chances[allowed].max()
    drawn = random.choice(allowed, len(allowed))
    if chances[allowed].min() < 1:
        drawn = np.append(drawn[random.random(len(drawn)) < chances[drawn]], drawn[0])
    draws = np.bincount(drawn, minlength=n_groups)[table.groups]
    rows = np.flatnonzero(draws)
    if len(rows) > ROWS_A_TREE:
        rows = np.sort(random.choice(rows, ROWS_A_TREE, replace=False, shuffle=False))
    is_seen = np.zeros(n_groups, dtype=bool)
    is_seen[table.groups[rows]] = True
    weights = draws[rows] * table.weights[rows] / chances[table.groups[rows]]
    return rows, weights, np.flatnonzero(~is_seen[table.groups])
