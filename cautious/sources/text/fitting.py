"""What the two text sources share: tuning, fitting by folds, and rows without text.

Such a row has NaN for its outlier scores at first, and then gets the usual ones. Whether a null is
strange is no question about text.
"""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import numpy as np
from scipy.sparse import csr_array

from ..._native.executor import Executor
from ...columns.rows import Rows
from ...training.folds import sample_rows
from ...training.training_set import TrainingSet
from ..source import Scores, tempered_log_loss
from .entmax import Block, fit_entmax, prior_scores

BLOCK_ROWS = 512  # become vectors at a time
MAX_CACHED_VALUES = 25_000_000  # of the training vectors; the rest are made again in each epoch
COSTS = (0.25, 1.0, 4.0, 16.0)  # candidates for the linear classifier's C
MAX_TUNING_ROWS = 20_000


class TextLearner(Protocol):
    """How a source turns its training rows into vectors and classifiers, as workers get it."""

    training: TrainingSet

    @property
    def n_features(self) -> int: ...

    def matrix(self, positions: np.ndarray) -> csr_array:
        """These rows as the linear classifier sees them."""

    def fit(self, rows: "ShuffledRows", cost: float) -> Any:
        """The source's classifiers."""

    def test(self, rows: "ShuffledRows", cost: float, tested: np.ndarray) -> Scores:
        """What classifiers fitted on `rows` say of the `tested` ones."""


class ShuffledRows:
    """Some training rows in random order, as blocks for the solver, to be read often."""

    def __init__(self, learner: TextLearner, positions: np.ndarray) -> None:
        self.learner, training = learner, learner.training
        self.positions = np.random.default_rng(training.seed).permutation(positions)
        self.counts = np.bincount(
            training.codes[positions], training.weights[positions], training.n_classes
        )
        self._cached: dict[int, csr_array] = {}
        self._room = MAX_CACHED_VALUES

    def __iter__(self) -> Iterator[Block]:
        for number, chosen in enumerate(in_blocks(self.positions)):
            matrix = self._cached.get(number)
            if matrix is None:
                matrix = self.learner.matrix(chosen)
                if matrix.nnz <= self._room:
                    self._cached[number] = matrix
                    self._room -= matrix.nnz
            yield matrix, self.learner.training.codes[chosen], self.learner.training.weights[chosen]

    def fit_linear(self, cost: float) -> np.ndarray:
        shape = len(self.positions), self.learner.n_features
        return fit_entmax(self, self.counts, shape, cost, self.learner.training.seed)


def fit_by_folds(
    learner: TextLearner, executor: Executor, title: str
) -> tuple[Any, Scores, np.ndarray]:
    """The classifiers from all rows, the held-out scores, and a text's median outlier scores."""
    training = learner.training
    splits = list(training.splits())
    (cost,) = executor(_choose_cost, learner, splits[:1], f"Tuning {title}")
    tasks = [(cost, np.arange(len(training.rows)), None), *((cost, *split) for split in splits)]
    classifiers, *folds = executor(_fit_or_test, learner, tasks, f"Fitting {title}")

    found = np.concatenate([fold.outlier_scores for fold in folds])
    found = found[~np.isnan(found[:, 0])]
    usual = np.median(found, axis=0) if len(found) else np.zeros(found.shape[1])
    classes = np.zeros((len(training.rows), *folds[0].classes.shape[1:]), np.float32)
    outlier_scores = np.zeros((len(training.rows), len(usual)))
    for _, tested in splits:
        fold = folds.pop(0)
        classes[tested], outlier_scores[tested] = fold.classes, fold.outlier_scores
    return classifiers, Scores(classes, _filled(outlier_scores, usual)), usual


def in_blocks(rows: Any) -> Iterator[Any]:
    """Slices of rows or of positions; one empty slice if there are none."""
    return (rows[start : start + BLOCK_ROWS] for start in range(0, len(rows) or 1, BLOCK_ROWS))


def texts_only(rows: Rows) -> Rows:
    return Rows(rows.values[:, :0], rows.texts)


def distinct_texts(rows: Rows) -> tuple[Rows, np.ndarray]:
    """One row for each combination of texts, and each row's place among those."""
    places = np.zeros(len(rows), np.int64)
    for column in rows.texts:
        encoded = column.dictionary_encode(null_encoding="encode")
        pairs = places * len(encoded.dictionary) + encoded.indices.to_numpy()
        places = np.unique(pairs, return_inverse=True)[1]
    return texts_only(rows)[np.unique(places, return_index=True)[1]], places


def join_scores(parts: Sequence[Scores]) -> Scores:
    outlier_scores = np.concatenate([np.asarray(part.outlier_scores) for part in parts])
    return Scores(np.concatenate([part.classes for part in parts]), outlier_scores)


def scores_of_rows(parts: Sequence[Scores], places: np.ndarray, usual: np.ndarray) -> Scores:
    """The rows' scores, from those of the blocks of their `distinct_texts`."""
    joined = join_scores(parts)
    return Scores(joined.classes[places], _filled(np.asarray(joined.outlier_scores), usual)[places])


def _filled(outlier_scores: np.ndarray, usual: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(outlier_scores), usual, outlier_scores)


def _choose_cost(learner: TextLearner, split: tuple[np.ndarray, np.ndarray]) -> float:
    codes, seed = learner.training.codes, learner.training.seed
    fitted_on, tested = (
        ShuffledRows(learner, part[sample_rows(codes[part], size, seed)])
        for part, size in zip(split, (MAX_TUNING_ROWS, MAX_TUNING_ROWS // 4), strict=True)
    )

    def held_out_loss(cost: float) -> float:
        weights = fitted_on.fit_linear(cost)
        scores = np.concatenate([matrix @ weights for matrix, *_ in tested])
        scores += prior_scores(fitted_on.counts)
        return tempered_log_loss(scores, codes[tested.positions])

    return min(COSTS, key=held_out_loss)


def _fit_or_test(learner: TextLearner, task: tuple[float, np.ndarray, np.ndarray | None]) -> Any:
    cost, fitted_on, tested = task
    rows = ShuffledRows(learner, fitted_on)
    return learner.fit(rows, cost) if tested is None else learner.test(rows, cost, tested)
