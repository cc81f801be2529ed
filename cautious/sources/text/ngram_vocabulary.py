"""The n-grams that a model knows, as hashes, and the TF-IDF vectors that they give to rows."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array, vstack

from ..._native.jit import jit
from ..._native.named_arrays import NamedArrays, stored
from ...columns.rows import Rows
from .fitting import in_blocks
from .ngrams import MAX_CHARACTERS, hash_ngrams, split_words

MAX_WORDS = 500_000
MAX_COUNTED = 4_000_000  # distinct hashes while counting; beyond that the rarest are forgotten
_BUCKET_BITS = 18
_MAX_BLOCK_BYTES = 2_500_000


class Vectors(NamedTuple):
    matrix: csr_array  # float32 (n, known n-grams)
    n_ngrams: np.ndarray  # (n,): known or not


@dataclass(frozen=True)
class Vocabulary(NamedArrays):
    hashes: np.ndarray = stored("hashes")  # sorted
    weights: np.ndarray = stored("weights")  # for each of those, and a last one for any other
    min_count: int = stored("min_count")  # n-grams of fewer training rows are left out
    words: np.ndarray = stored("words")  # the sorted hashes of single words, however rare
    max_characters: int = stored("max_characters", 5_000)  # of a cell; the default is format 2's

    @classmethod
    def fit(cls, rows: Rows, max_size: int) -> Self:
        ngram_counts, word_counts = _Counter(), _Counter()
        for block in (part for some in in_blocks(rows) for part in _by_size(some)):
            words = split_words(block.texts)
            word_counts.add(words.hashes)
            ngram_counts.add(hash_ngrams(words, len(rows.texts)).hashes)
        hashes, counts, min_count = ngram_counts.commonest(max_size)
        # The root of the usual inverse document frequency, which leans too hard on rare n-grams.
        weights = np.sqrt(1 + np.log((len(rows) + 1) / np.append(counts, 1).clip(max=len(rows))))
        known_words = word_counts.commonest(MAX_WORDS)[0]
        return cls(hashes, weights.astype(np.float32), min_count, known_words, MAX_CHARACTERS)

    def vectors(self, rows: Rows) -> Vectors:
        """Each column's words, and its characters, take an equal share of a row's unit length.
        Unknown n-grams use up length too, so that a strange text gets weak scores."""
        if len(blocks := _by_size(rows)) > 1:
            matrices, counts = zip(*map(self.vectors, blocks), strict=True)
            return Vectors(vstack(matrices, format="csr"), np.concatenate(counts))
        n_parts = 2 * len(rows.texts)
        starts, hashes = hash_ngrams(split_words(rows.texts, self.max_characters), len(rows.texts))
        places, values = np.empty(len(hashes), np.int32), np.empty(len(hashes), np.float32)
        _find(hashes, self._buckets, self._padded_hashes, self.weights, places, values)
        ends = np.zeros(len(starts), np.int32)
        _normalise(starts, n_parts, len(self.hashes), places, values, ends)
        parts = (values[: ends[-1]], places[: ends[-1]], ends[::n_parts].copy())
        matrix = csr_array(parts, shape=(len(rows), len(self.hashes)))
        return Vectors(matrix, np.diff(starts[::n_parts]))

    def unknown_words(self, rows: Rows) -> list[list[list[str]]]:
        n_columns = len(rows.texts)
        words = split_words(rows.texts, self.max_characters)
        unknown = np.flatnonzero(~np.isin(words.hashes, self.words) & ~words.signs)
        by_cell = np.split(unknown, np.searchsorted(unknown, words.cell_words[1:-1]))
        cells = [list(dict.fromkeys(map(words.spell, cell))) for cell in by_cell]
        return [cells[row * n_columns : (row + 1) * n_columns] for row in range(len(rows))]

    @cached_property
    def _padded_hashes(self) -> np.ndarray:
        """With the largest hash at the end, where every search stops."""
        return np.append(self.hashes, np.uint32(2**32 - 1))

    @cached_property
    def _buckets(self) -> np.ndarray:
        """Where the hashes with each value of the leading bits start."""
        sizes = np.bincount(self.hashes >> (32 - _BUCKET_BITS), minlength=1 << _BUCKET_BITS)
        return np.concatenate([[0], np.cumsum(sizes)]).astype(np.int32)


def _by_size(rows: Rows) -> list[Rows]:
    """The rows in runs with a bounded length of text, since a character takes 50 bytes of work."""
    if len(rows) == 1 or sum(text.nbytes for text in rows.texts) <= _MAX_BLOCK_BYTES:
        return [rows]
    return _by_size(rows[: len(rows) // 2]) + _by_size(rows[len(rows) // 2 :])


class _Counter:
    """Counts hashes in bounded memory."""

    def __init__(self) -> None:
        self.hashes, self.counts = np.empty(0, np.uint32), np.empty(0, np.int64)
        self.waiting: list[np.ndarray] = []

    def add(self, hashes: np.ndarray) -> None:
        self.waiting.append(hashes.copy())
        if sum(map(len, self.waiting)) > MAX_COUNTED:
            self.hashes, self.counts, _ = self.commonest(MAX_COUNTED)
            self.waiting = []

    def commonest(self, max_size: int) -> tuple[np.ndarray, np.ndarray, int]:
        """The sorted hashes and counts that reach a least count, and that count."""
        new, new_counts = np.unique(
            np.concatenate([self.hashes[:0], *self.waiting]), return_counts=True
        )
        hashes = np.concatenate([self.hashes, new])
        order = np.argsort(hashes, kind="stable")
        hashes, firsts = np.unique(hashes[order], return_index=True)
        counts = np.add.reduceat(np.concatenate([self.counts, new_counts])[order], firsts)
        if len(hashes) <= max_size:
            return hashes, counts, 1
        min_count = int(np.sort(counts)[-max_size - 1]) + 1
        return hashes[counts >= min_count], counts[counts >= min_count], min_count


@jit
def _find(
    hashes: np.ndarray,
    buckets: np.ndarray,
    known: np.ndarray,
    weights: np.ndarray,
    places: np.ndarray,
    values: np.ndarray,
) -> None:
    """Fill in each hash's place in `known`, or else the last, and the weight there. Each step is a
    pass of its own, so that the processor overlaps its waits for memory."""
    n_known = len(known) - 1
    for at in range(len(hashes)):
        places[at] = buckets[np.uintp(hashes[at]) >> np.uintp(32 - _BUCKET_BITS)]
    for at in range(len(hashes)):
        place, value = np.uintp(places[at]), hashes[at]
        for _ in range(3):  # nearly always enough, and with no branch to mispredict
            place += np.uintp(known[place] < value)
        while known[place] < value:
            place += np.uintp(1)
        places[at] = np.intp(place) if known[place] == value else n_known
    for at in range(len(hashes)):
        values[at] = weights[np.uintp(places[at])]


@jit
def _normalise(
    starts: np.ndarray,
    n_parts: int,
    n_known: int,
    places: np.ndarray,
    values: np.ndarray,
    ends: np.ndarray,
) -> None:
    """Scale each part to its share of the length, and drop the unknown n-grams, in place."""
    n = 0
    for part in range(len(starts) - 1):
        first, end = np.uintp(starts[part]), np.uintp(starts[part + 1])
        squares = 0.0
        for at in range(first, end):
            squares += values[at] * values[at]
        scale = 1 / math.sqrt(n_parts * squares)
        for at in range(first, end):
            place = places[at]
            places[n], values[n] = place, values[at] * scale
            n += place < n_known
        ends[part + 1] = n
