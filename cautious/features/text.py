"""Class scores from the n-grams of the text columns: a linear classifier and naive Bayes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from .._native.executor import Executor
from .._native.named_arrays import NamedArrays, stored
from ..columns.rows import Rows
from .entmax import Block, choose_cost, fit_entmax
from .folds import sample_rows
from .ngram_vocabulary import BLOCK_ROWS, Vectors, Vocabulary, row_blocks
from .source import Scores, TrainingSet
from .sparse_weights import SparseWeights
from .text_scores import distinct_texts, gather_held_out, join_scores, scores_of_rows, texts_only

MAX_NGRAMS = 350_000
MAX_FITTED_WEIGHTS = 48_000_000  # n-grams × classes: with many classes, fewer n-grams are kept
MAX_STORED_WEIGHTS = 1_700_000  # for each of the two opinions
MAX_CACHED_VALUES = 25_000_000  # of the training vectors; the rest are hashed again in each epoch
COSTS = (0.25, 1.0, 4.0, 16.0)  # candidates for the linear classifier's C
MAX_TUNING_ROWS = 20_000
SMOOTHING = 0.005  # of naive Bayes: a tenth or so of what one row gives to one n-gram
# These bring the two opinions to about the scale of log probabilities.
LINEAR_SCALE, BAYES_SCALE = 2.0, 0.25


@dataclass(frozen=True)
class _Classifiers(NamedArrays):
    linear: SparseWeights = stored("linear")
    # Naive Bayes: log P(n-gram | class) is `bayes` + `bayes_floor`, so that `bayes` is sparse.
    bayes: SparseWeights = stored("bayes")
    bayes_floor: np.ndarray = stored("bayes_floor")

    def scores(self, vectors: Vectors) -> Scores:
        """The strangeness is NaN for a row with no text."""
        matrix = vectors.matrix
        mass = matrix @ np.ones(matrix.shape[1], np.float32)
        linear = LINEAR_SCALE * self.linear.scores(matrix)
        bayes = BAYES_SCALE * (self.bayes.scores(matrix) + mass[:, None] * self.bayes_floor)
        bayes -= bayes.mean(axis=1, keepdims=True)
        unknown = 1 - np.diff(matrix.indptr) / np.maximum(vectors.n_ngrams, 1)
        strangeness = np.column_stack([unknown, -linear.max(axis=1), -bayes.max(axis=1)])
        strangeness[vectors.n_ngrams == 0] = np.nan
        return Scores(np.stack([linear, bayes], axis=2), strangeness)


@dataclass(frozen=True)
class NgramSource(NamedArrays):
    """The opinions are the linear classifier's and naive Bayes's. The signs of strangeness are the
    share of unknown n-grams, and each opinion's best score, negated. A row with no text gets scores
    of 0 and the usual strangeness."""

    name: ClassVar[str] = "text"

    vocabulary: Vocabulary = stored("vocabulary")
    classifiers: _Classifiers = stored("classifiers")
    usual_strangeness: np.ndarray = stored("usual_strangeness")

    @classmethod
    def fit(cls, training: TrainingSet, executor: Executor) -> tuple[Self, Scores] | None:
        if not training.rows.texts:
            return None
        rows = texts_only(training.rows)
        max_ngrams = min(MAX_NGRAMS, MAX_FITTED_WEIGHTS // training.n_classes)
        vocabulary = Vocabulary.fit(rows, max_ngrams)
        if not len(vocabulary.hashes):
            return None
        problem = _Problem(vocabulary, rows, training.codes, training.n_classes, training.seed)
        splits = list(training.splits())
        (cost,) = executor(_choose_cost, problem, splits[:1], "Tuning the text model")
        tasks = [(np.arange(len(rows)), None, cost), *((*split, cost) for split in splits)]
        classifiers, *folds = executor(_fit_task, problem, tasks, "Fitting the text model")
        held_out, usual = gather_held_out(training, folds)
        return cls(vocabulary, classifiers, usual), held_out

    def scores(self, rows: Rows) -> Scores:
        distinct, places = distinct_texts(rows)
        blocks = row_blocks(distinct) or [distinct]
        parts = [self.classifiers.scores(self.vocabulary.vectors(block)) for block in blocks]
        return scores_of_rows(join_scores(parts), places, self.usual_strangeness)

    def unknown_words(self, rows: Rows) -> list[list[list[str]]]:
        """For each row and text column, the words that training never saw, folded to lower case."""
        return [row for block in row_blocks(rows) for row in self.vocabulary.unknown_words(block)]


class _Problem(NamedTuple):
    vocabulary: Vocabulary
    rows: Rows
    codes: np.ndarray
    n_classes: int
    seed: int

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.vocabulary.hashes), self.n_classes


class _Blocks:
    """Some training rows in random order, as vectors and classes, to be read many times."""

    def __init__(self, problem: _Problem, positions: np.ndarray) -> None:
        self.problem = problem
        self.positions = np.random.default_rng(problem.seed).permutation(positions)
        self.counts = np.bincount(problem.codes[positions], minlength=problem.n_classes)
        self.cached: dict[int, csr_array] = {}
        self.room = MAX_CACHED_VALUES

    def __iter__(self) -> Iterator[Block]:
        for start in range(0, len(self.positions), BLOCK_ROWS):
            chosen = self.positions[start : start + BLOCK_ROWS]
            matrix = self.cached.get(start)
            if matrix is None:
                matrix = self.problem.vocabulary.vectors(self.problem.rows[chosen]).matrix
                if matrix.nnz <= self.room:
                    self.cached[start] = matrix.copy()  # without the spare room of its buffers
                    self.room -= matrix.nnz
            yield matrix, self.problem.codes[chosen]

    def fit_linear(self, cost: float) -> np.ndarray:
        return fit_entmax(self, self.counts, self.problem.shape[0], cost, self.problem.seed)


def _choose_cost(problem: _Problem, split: tuple[np.ndarray, np.ndarray]) -> float:
    fitted_on, tested = (
        _Blocks(problem, part[sample_rows(problem.codes[part], size, problem.seed)])
        for part, size in zip(split, (MAX_TUNING_ROWS, MAX_TUNING_ROWS // 4), strict=True)
    )
    return choose_cost(COSTS, fitted_on.fit_linear, fitted_on.counts, tested)


def _fit_task(
    problem: _Problem, task: tuple[np.ndarray, np.ndarray | None, float]
) -> _Classifiers | Scores:
    """The classifiers, or if there are rows to test, only the scores of those."""
    fitted_on, tested, cost = task
    blocks = _Blocks(problem, fitted_on)
    linear = SparseWeights.of(blocks.fit_linear(cost), MAX_STORED_WEIGHTS)
    sums, counts = np.zeros(problem.shape, np.float32), np.zeros(problem.shape[0], np.int64)
    for matrix, codes in blocks:
        classes = np.repeat(codes, np.diff(matrix.indptr))
        np.add.at(sums.ravel(), matrix.indices * problem.n_classes + classes, matrix.data)
        counts += np.bincount(matrix.indices, minlength=len(counts))
    # The vocabulary comes from all rows. A fold must not know what only its tested rows put there.
    known = counts >= problem.vocabulary.min_count
    sums /= SMOOTHING
    floor = -np.log(sums.sum(axis=0, dtype=float) + max(known.sum(), 1)).astype(np.float32)
    bayes = SparseWeights.of(np.log1p(sums, out=sums), MAX_STORED_WEIGHTS)
    classifiers = _Classifiers(linear, bayes, floor)
    if tested is None:
        return classifiers
    parts = []
    for block in row_blocks(problem.rows[tested]):
        vectors = problem.vocabulary.vectors(block)
        vectors.matrix.data *= known[vectors.matrix.indices]
        vectors.matrix.eliminate_zeros()
        parts.append(classifiers.scores(vectors))
    return join_scores(parts)
