"""Class scores from a sentence encoder: a linear classifier, and each class's nearest text."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from ..._native.executor import Executor, in_process
from ..._native.named_arrays import NamedArrays, stored
from ..._native.threads import one_thread
from ...columns.rows import Rows
from ...training.folds import sample_rows
from ...training.training_set import TrainingSet
from ..source import Scores, Source
from .fitting import (
    ShuffledRows,
    distinct_texts,
    fit_by_folds,
    in_blocks,
    join_scores,
    scores_of_rows,
)
from .sentence_encoder import SentenceEncoder

MAX_EXAMPLE_BYTES = 10_000_000
# float32 multiplies whole-number vectors shorter than 2¹² exactly, in whatever order BLAS adds.
_MAX_ROUNDED_LENGTH = 4_000


def check_encoder(name: str) -> None:
    """Fetch the encoder and try it. Raise an `InputError` if it or `cautious[text]` is missing."""
    SentenceEncoder.load(name).embed([], in_process)


_MAX_CHARACTERS = 5_000  # more than the tokens that an encoder takes


class _Embedded(NamedTuple):
    vectors: np.ndarray  # float16: one for each distinct text, and last a zero for no text
    places: np.ndarray  # (n, text columns): each cell's vector

    @classmethod
    def of(cls, rows: Rows, encoder: SentenceEncoder, executor: Executor) -> Self:
        starts = [pc.utf8_slice_codeunits(column, 0, _MAX_CHARACTERS) for column in rows.texts]
        cells = pc.utf8_trim_whitespace(pa.concat_arrays(starts))
        encoded = pc.if_else(pc.equal(cells, ""), None, cells).dictionary_encode()
        vectors = encoder.embed(encoded.dictionary.to_pylist(), executor)
        places = encoded.indices.fill_null(len(vectors)).to_numpy().reshape(len(starts), -1).T
        return cls(np.concatenate([vectors, np.zeros((1, encoder.width), np.float16)]), places)

    def cells(self, positions: np.ndarray) -> np.ndarray:
        """float32 (rows, text columns, width)."""
        return np.ascontiguousarray(self.vectors[self.places[positions]], np.float32)


@dataclass(frozen=True)
class _Classifiers(NamedArrays):
    centres: np.ndarray = stored("centres")  # (text columns, width): the mean vectors
    weights: np.ndarray = stored("weights")
    examples: np.ndarray = stored("examples")  # int8: training rows' vectors, sorted by class
    example_classes: np.ndarray = stored("example_classes")
    # These bring the two outputs to about the scale of log probabilities.
    linear_scale: float = stored("linear_scale", 2.0)
    cosine_scale: float = stored("cosine_scale", 10.0)

    def scores(self, cells: np.ndarray) -> Scores:
        linear = self.linear_scale * (_centred(cells, self.centres) @ self.weights)
        cosines = self._best_cosines(_rounded(cells))
        nearest = self.cosine_scale * (cosines - cosines.mean(axis=1, keepdims=True))
        outlier_scores = np.column_stack([1 - cosines.max(axis=1), -linear.max(axis=1)]).astype(
            float
        )
        outlier_scores[~cells.any(axis=(1, 2))] = np.nan
        return Scores(np.stack([linear, nearest], axis=2), outlier_scores)

    def _best_cosines(self, rounded: np.ndarray) -> np.ndarray:
        """(n, M). A class with no example gets the worst cosine of the others."""
        best = np.zeros((len(rounded), self.weights.shape[1]), np.float32)
        if len(self.examples):
            examples, lengths = self._float_examples
            with one_thread():
                products = rounded @ examples.T
            products /= lengths
            classes, starts = np.unique(self.example_classes, return_index=True)
            found = np.maximum.reduceat(products, starts, axis=1) / _lengths(rounded)[:, None]
            best[:] = found.min(axis=1, keepdims=True)
            best[:, classes] = found
        return best

    @cached_property
    def _float_examples(self) -> tuple[np.ndarray, np.ndarray]:
        examples = self.examples.astype(np.float32)
        return examples, _lengths(examples)


@dataclass(frozen=True)
class EncoderSource(Source):
    """The outputs are the linear classifier's, and the cosine to each class's nearest training
    text. The outlier scores are the cosine distance to the nearest of all, and the best
    linear score, negated. A row with no text gets scores of 0 and the usual outlier scores."""

    name: ClassVar[str] = "encoder"
    is_first_stage: ClassVar[bool] = True

    encoder: SentenceEncoder = stored("encoder")
    classifiers: _Classifiers = stored("classifiers")
    usual_outlier_scores: np.ndarray = stored("usual_strangeness")

    @classmethod
    def fit(cls, training: TrainingSet, executor: Executor) -> tuple[Self, Scores] | None:
        if training.given.text_encoder is None or not training.rows.texts:
            return None
        encoder = SentenceEncoder.load(training.given.text_encoder)
        embedded = _Embedded.of(training.rows, encoder, executor)
        if not embedded.vectors.any():
            return None
        centres = _centres(embedded)
        learner = _EncoderLearner(training.with_values(training.values[:, :0]), embedded, centres)
        classifiers, held_out, usual = fit_by_folds(learner, executor, "the encoder's model")
        return cls(encoder, classifiers, usual), held_out

    def scores(self, rows: Rows) -> Scores:
        distinct, places = distinct_texts(rows)
        parts = []
        for block in in_blocks(distinct):
            cells = _Embedded.of(block, self.encoder, in_process).cells(np.arange(len(block)))
            parts.append(self.classifiers.scores(cells))
        return scores_of_rows(parts, places, self.usual_outlier_scores)


@dataclass
class _EncoderLearner:
    training: TrainingSet
    embedded: _Embedded
    centres: np.ndarray

    @property
    def n_features(self) -> int:
        return self.centres.size

    def matrix(self, positions: np.ndarray) -> csr_array:
        return _centred(self.embedded.cells(positions), self.centres)

    def fit(self, rows: ShuffledRows, cost: float) -> _Classifiers:
        chosen = self._choose_examples(rows.positions)
        blocks = [_rounded(self.embedded.cells(part)).astype(np.int8) for part in in_blocks(chosen)]
        classes = self.training.codes[chosen].astype(np.int32)
        return _Classifiers(self.centres, rows.fit_linear(cost), np.concatenate(blocks), classes)

    def test(self, rows: ShuffledRows, cost: float, tested: np.ndarray) -> Scores:
        classifiers = self.fit(rows, cost)
        blocks = map(self.embedded.cells, in_blocks(tested))
        return join_scores([classifiers.scores(cells) for cells in blocks])

    def _choose_examples(self, positions: np.ndarray) -> np.ndarray:
        """As many distinct rows with text as there is room for, sorted by class."""
        places = self.embedded.places
        positions = positions[(places[positions] < len(self.embedded.vectors) - 1).any(axis=1)]
        keys = np.column_stack([self.training.codes[positions], places[positions]])
        positions = positions[np.unique(keys, axis=0, return_index=True)[1]]
        room = MAX_EXAMPLE_BYTES // self.n_features
        return positions[sample_rows(self.training.codes[positions], room, self.training.seed)]


def _centres(embedded: _Embedded) -> np.ndarray:
    """Each column's mean vector, with one made-up zero among them, so that no text is the mean."""
    sums, counts = 0.0, 1
    for cells in map(embedded.cells, in_blocks(np.arange(len(embedded.places)))):
        sums, counts = sums + cells.sum(axis=0, dtype=float), counts + cells.any(axis=2).sum(axis=0)
    return (sums / np.reshape(counts, (-1, 1))).astype(np.float32)


def _centred(cells: np.ndarray, centres: np.ndarray) -> csr_array:
    """Rows of length 1, in which a cell without text stays 0. Sparse for the solver, and because a
    sparse product, unlike BLAS's, rounds a row the same in any company."""
    centred = np.where(cells.any(axis=2, keepdims=True), cells - centres, 0)
    centred = centred.reshape(len(cells), centres.size)
    return csr_array(centred / _lengths(centred)[:, None])


def _rounded(cells: np.ndarray) -> np.ndarray:
    """Each row's cells as one vector, scaled and rounded to whole numbers that fit int8."""
    vectors = cells.reshape(len(cells), cells.shape[1] * cells.shape[2])
    steps = np.maximum(np.abs(vectors).max(axis=1) / 127, _lengths(vectors) / _MAX_ROUNDED_LENGTH)
    return np.rint(vectors / steps[:, None])


def _lengths(vectors: np.ndarray) -> np.ndarray:
    """With 1 for a zero vector, to divide by."""
    lengths = np.sqrt(np.square(vectors).sum(axis=1))
    return np.where(lengths > 0, lengths, 1)
