"""Class scores from the n-grams of the text columns: a linear classifier and naive Bayes."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from scipy.sparse import csr_array

from ..._native.executor import Executor
from ..._native.named_arrays import NamedArrays, stored
from ...columns.rows import Rows
from ...training.training_set import TrainingSet
from ..source import Scores, Source
from .fitting import (
    ShuffledRows,
    distinct_texts,
    fit_by_folds,
    in_blocks,
    join_scores,
    scores_of_rows,
    texts_only,
)
from .ngram_vocabulary import Vectors, Vocabulary
from .sparse_weights import SparseWeights

MAX_NGRAMS = 350_000
MAX_FITTED_WEIGHTS = 48_000_000  # n-grams × classes: with many classes, fewer n-grams are kept
MAX_STORED_WEIGHTS = 1_700_000  # for each of the two outputs
SMOOTHING = 0.005  # of naive Bayes: a tenth or so of what one row gives to one n-gram


@dataclass(frozen=True)
class _Classifiers(NamedArrays):
    linear: SparseWeights = stored("linear")
    # Naive Bayes: log P(n-gram | class) is `bayes` + `bayes_floor`, so that `bayes` is sparse.
    bayes: SparseWeights = stored("bayes")
    bayes_floor: np.ndarray = stored("bayes_floor")
    # These bring the two outputs to about the scale of log probabilities.
    linear_scale: float = stored("linear_scale", 2.0)
    bayes_scale: float = stored("bayes_scale", 0.25)

    def scores(self, vectors: Vectors) -> Scores:
        """The outlier scores are NaN for a row with no text."""
        matrix = vectors.matrix
        mass = matrix @ np.ones(matrix.shape[1], np.float32)
        linear = self.linear_scale * self.linear.scores(matrix)
        bayes = self.bayes_scale * (self.bayes.scores(matrix) + mass[:, None] * self.bayes_floor)
        bayes -= bayes.mean(axis=1, keepdims=True)
        unknown = 1 - np.diff(matrix.indptr) / np.maximum(vectors.n_ngrams, 1)
        outlier_scores = np.column_stack([unknown, -linear.max(axis=1), -bayes.max(axis=1)])
        outlier_scores[vectors.n_ngrams == 0] = np.nan
        return Scores(np.stack([linear, bayes], axis=2), outlier_scores)


@dataclass(frozen=True)
class NgramSource(Source):
    """The outputs are the linear classifier's and naive Bayes's. The outlier scores are the
    share of unknown n-grams, and each output's best score, negated. A row with no text gets scores
    of 0 and the usual outlier scores."""

    name: ClassVar[str] = "text"
    is_first_stage: ClassVar[bool] = True

    vocabulary: Vocabulary = stored("vocabulary")
    classifiers: _Classifiers = stored("classifiers")
    usual_outlier_scores: np.ndarray = stored("usual_strangeness")

    @classmethod
    def fit(cls, training: TrainingSet, executor: Executor) -> tuple[Self, Scores] | None:
        if not training.rows.texts:
            return None
        rows = texts_only(training.rows)
        max_ngrams = min(MAX_NGRAMS, MAX_FITTED_WEIGHTS // training.n_classes)
        vocabulary = Vocabulary.fit(rows, max_ngrams)
        if not len(vocabulary.hashes):
            return None
        learner = _NgramLearner(replace(training.with_values(rows.values), rows=rows), vocabulary)
        classifiers, held_out, usual = fit_by_folds(learner, executor, "the text model")
        return cls(vocabulary, classifiers, usual), held_out

    def scores(self, rows: Rows) -> Scores:
        distinct, places = distinct_texts(rows)
        vectors = map(self.vocabulary.vectors, in_blocks(distinct))
        parts = [self.classifiers.scores(block) for block in vectors]
        return scores_of_rows(parts, places, self.usual_outlier_scores)

    def unknown_words(self, rows: Rows) -> list[list[list[str]]]:
        """For each row and text column, the words that training never saw, folded to lower case."""
        return [row for block in in_blocks(rows) for row in self.vocabulary.unknown_words(block)]


@dataclass
class _NgramLearner:
    training: TrainingSet
    vocabulary: Vocabulary

    @property
    def n_features(self) -> int:
        return len(self.vocabulary.hashes)

    def matrix(self, positions: np.ndarray) -> csr_array:
        return self.vocabulary.vectors(self.training.rows[positions]).matrix

    def fit(self, rows: ShuffledRows, cost: float) -> _Classifiers:
        linear = SparseWeights.of(rows.fit_linear(cost), MAX_STORED_WEIGHTS)
        n_classes = self.training.n_classes
        sums = np.zeros((self.n_features, n_classes), np.float32)
        for matrix, codes, weights in rows:
            owners = np.repeat(np.arange(len(codes)), np.diff(matrix.indptr))
            mass = matrix.data * weights.astype(np.float32)[owners]
            np.add.at(sums.ravel(), matrix.indices * n_classes + codes[owners], mass)
        sums /= SMOOTHING
        n_met = max(np.count_nonzero(sums.any(axis=1)), 1)
        floor = -np.log(sums.sum(axis=0, dtype=float) + n_met).astype(np.float32)
        bayes = SparseWeights.of(np.log1p(sums, out=sums), MAX_STORED_WEIGHTS)
        return _Classifiers(linear, bayes, floor)

    def test(self, rows: ShuffledRows, cost: float, tested: np.ndarray) -> Scores:
        classifiers = self.fit(rows, cost)
        # The vocabulary comes from all rows. A fold must not know what its tested rows put there.
        counts = np.zeros(self.n_features, np.int64)
        for matrix, *_ in rows:
            counts += np.bincount(matrix.indices, minlength=self.n_features)
        known = counts >= self.vocabulary.min_count
        parts = []
        for block in in_blocks(tested):
            vectors = self.vocabulary.vectors(self.training.rows[block])
            vectors.matrix.data *= known[vectors.matrix.indices]
            vectors.matrix.eliminate_zeros()
            parts.append(classifiers.scores(vectors))
        return join_scores(parts)
