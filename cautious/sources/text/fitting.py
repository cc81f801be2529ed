"""What the two text sources share: tuning, fitting by folds, and rows without text.

Such a row has NaN for its strangeness at first, and then gets the usual one. Whether a null is
strange is no question about text.
"""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from ..._native.executor import Executor
from ...columns.rows import Rows
from ...training.folds import sample_rows
from ..source import Scores, TrainingSet
from .entmax import Block, calibrated_loss, fit_entmax, prior_scores

BLOCK_ROWS = 512  # become vectors at a time
MAX_CACHED_VALUES = 25_000_000  # of the training vectors; the rest are made again in each epoch
COSTS = (0.25, 1.0, 4.0, 16.0)  # candidates for the linear classifier's C
MAX_TUNING_ROWS = 20_000


class TextProblem(Protocol):
    """A source's training rows, as workers get them."""

    codes: np.ndarray
    n_classes: int
    seed: int

    @property
    def n_features(self) -> int: ...

    def matrix(self, positions: np.ndarray) -> csr_array:
        """These rows as the linear classifier sees them."""

    def fit(self, rows: "ShuffledRows", cost: float) -> Any:
        """The source's classifiers."""

    def test(self, rows: "ShuffledRows", cost: float, tested: np.ndarray) -> Scores:
        """What classifiers fitted on `rows` say of the `tested` ones."""


class ShuffledRows:
    """Some training rows in random order, as blocks of vectors and classes, to be read often."""

    def __init__(self, problem: TextProblem, positions: np.ndarray) -> None:
        self.problem = problem
        self.positions = np.random.default_rng(problem.seed).permutation(positions)
        self.counts = np.bincount(problem.codes[positions], minlength=problem.n_classes)
        self._cached: dict[int, csr_array] = {}
        self._room = MAX_CACHED_VALUES

    def __iter__(self) -> Iterator[Block]:
        for number, chosen in enumerate(in_blocks(self.positions)):
            matrix = self._cached.get(number)
            if matrix is None:
                matrix = self.problem.matrix(chosen)
                if matrix.nnz <= self._room:
                    self._cached[number] = matrix
                    self._room -= matrix.nnz
            yield matrix, self.problem.codes[chosen]

    def fit_linear(self, cost: float) -> np.ndarray:
        return fit_entmax(self, self.counts, self.problem.n_features, cost, self.problem.seed)


def fit_by_folds(
    problem: TextProblem, training: TrainingSet, executor: Executor, title: str
) -> tuple[Any, Scores, np.ndarray]:
    """The classifiers from all rows, the held-out scores, and the median strangeness of a text."""
    splits = list(training.splits())
    (cost,) = executor(_choose_cost, problem, splits[:1], f"Tuning {title}")
    tasks = [(cost, np.arange(len(training.rows)), None), *((cost, *split) for split in splits)]
    classifiers, *folds = executor(_fit_or_test, problem, tasks, f"Fitting {title}")

    signs = np.concatenate([fold.strangeness for fold in folds])
    signs = signs[~np.isnan(signs[:, 0])]
    usual = np.median(signs, axis=0) if len(signs) else np.zeros(signs.shape[1])
    classes = np.zeros((len(training.rows), *folds[0].classes.shape[1:]), np.float32)
    strangeness = np.zeros((len(training.rows), len(usual)))
    for _, tested in splits:
        fold = folds.pop(0)
        classes[tested], strangeness[tested] = fold.classes, fold.strangeness
    return classifiers, Scores(classes, _filled(strangeness, usual)), usual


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
        places = pd.factorize(places * len(encoded.dictionary) + encoded.indices.to_numpy())[0]
    return texts_only(rows)[np.unique(places, return_index=True)[1]], places


def join_scores(parts: Sequence[Scores]) -> Scores:
    strangeness = np.concatenate([np.asarray(part.strangeness) for part in parts])
    return Scores(np.concatenate([part.classes for part in parts]), strangeness)


def scores_of_rows(parts: Sequence[Scores], places: np.ndarray, usual: np.ndarray) -> Scores:
    """The rows' scores, from those of the blocks of their `distinct_texts`."""
    joined = join_scores(parts)
    return Scores(joined.classes[places], _filled(np.asarray(joined.strangeness), usual)[places])


def _filled(strangeness: np.ndarray, usual: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(strangeness), usual, strangeness)


def _choose_cost(problem: TextProblem, split: tuple[np.ndarray, np.ndarray]) -> float:
    fitted_on, tested = (
        ShuffledRows(problem, part[sample_rows(problem.codes[part], size, problem.seed)])
        for part, size in zip(split, (MAX_TUNING_ROWS, MAX_TUNING_ROWS // 4), strict=True)
    )

    def held_out_loss(cost: float) -> float:
        weights = fitted_on.fit_linear(cost)
        scores = np.concatenate([matrix @ weights for matrix, _ in tested])
        scores += prior_scores(fitted_on.counts)
        return calibrated_loss(scores, problem.codes[tested.positions])

    return min(COSTS, key=held_out_loss)


def _fit_or_test(problem: TextProblem, task: tuple[float, np.ndarray, np.ndarray | None]) -> Any:
    cost, fitted_on, tested = task
    rows = ShuffledRows(problem, fitted_on)
    return problem.fit(rows, cost) if tested is None else problem.test(rows, cost, tested)
