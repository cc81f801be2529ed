"""Text → hashed word and character n-grams, in any script.

Models store these hashes, so neither they nor the way text is folded and cut may ever change.
"""

import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..._native.jit import inlined, jit

MAX_CHARACTERS = 100_000  # the rest of a cell is not read
LONGEST_CHARACTER_NGRAM = 4
PAIR_WINDOW = 3  # words this near to each other also count as a pair in either order

# Letters join into words. A sign, such as punctuation or an emoji, is a word by itself, and so is
# each character of a script that has no spaces. Character n-grams run over those scripts too.
_SPACE, _SIGN, _UNSPACED, _LETTER = range(4)
_EMOJI = (0x1F000, 0x1FAFF)
_UNSPACED_SCRIPTS = (
    (0x0E00, 0x0EFF),  # Thai, Lao
    (0x1000, 0x109F),  # Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x3040, 0x30FF),  # kana
    (0x3400, 0x9FFF),  # Han
    (0x20000, 0x20000),  # more Han; this entry stands for all higher code points
)
# What is hashed first, so that different kinds of n-gram differ.
_WORD, _BIGRAM, _PAIR, _CHARACTERS = map(np.uint64, range(1, 5))
_EDGE = np.uint64(0)  # of a text among words, and of a word among characters
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class Words(NamedTuple):
    """The words of n rows of k cells each. Cells are counted row by row."""

    points: np.ndarray  # the code points of all the folded cells
    classes: np.ndarray  # each point's: a space, a letter and so on
    cell_points: np.ndarray  # (n k + 1,): where each cell starts in `points`
    cell_words: np.ndarray  # (n k + 1,): and where in `spans` and `hashes`
    spans: np.ndarray  # (words, 2): each word's start and end in `points`
    hashes: np.ndarray  # uint32 (words,): the same in every column

    def spell(self, word: int) -> str:
        start, end = self.spans[word]
        return "".join(map(chr, self.points[start:end]))

    @property
    def signs(self) -> np.ndarray:
        """bool (words,): which are only punctuation or symbols."""
        return self.classes[self.spans[:, 0]] == _SIGN


class Ngrams(NamedTuple):
    """The distinct n-grams of each cell, in two parts: those of words, then those of characters."""

    starts: np.ndarray  # (2 n k + 1,): where each part starts in `hashes`
    hashes: np.ndarray  # uint32; they differ from column to column


def fold_text(texts: pa.Array, limit: int) -> pa.Array:
    """The start of each cell, in NFKC and without case. A null becomes empty."""
    # Twice the limit at first, because composing accents shortens a text.
    texts = pc.utf8_slice_codeunits(texts, 0, 2 * limit).fill_null("")
    if pc.all(pc.string_is_ascii(texts)).as_py():
        texts = pc.ascii_lower(texts)
    else:
        # By way of upper case, so that both forms of the small sigma meet.
        texts = pc.utf8_lower(pc.utf8_upper(pc.utf8_normalize(texts, "NFKC")))
        texts = pc.replace_substring(pc.replace_substring(texts, "ß", "ss"), "’", "'")
    return pc.utf8_slice_codeunits(texts, 0, limit)


def split_words(columns: Sequence[pa.Array], limit: int = MAX_CHARACTERS) -> Words:
    """The words of some rows, from one large_string array for each text column."""
    cells = pa.concat_arrays([fold_text(column, limit) for column in columns])
    cells = cells.take(np.arange(len(cells)).reshape(len(columns), -1).T.ravel())
    _, offsets, data = cells.buffers()
    n_bytes = np.frombuffer(offsets, np.int64)[len(cells)]
    points = np.frombuffer(str(data[:n_bytes], "utf-8").encode("utf-32-le"), "<u4")
    classes = _character_classes().take(points, mode="clip")
    cell_points = np.concatenate([[0], np.cumsum(pc.utf8_length(cells).to_numpy())])
    cell_words = np.zeros_like(cell_points)
    spans, hashes = np.empty((len(points), 2), np.int64), np.empty(len(points), np.uint32)
    _find_words(points, classes, cell_points, cell_words, spans, hashes)
    n_words = cell_words[-1]
    return Words(points, classes, cell_points, cell_words, spans[:n_words], hashes[:n_words])


def hash_ngrams(words: Words, n_columns: int) -> Ngrams:
    """Each cell's words, bigrams, near pairs of words, and character n-grams within words."""
    n_cells, n_words = len(words.cell_points) - 1, len(words.hashes)
    n_of_words = (2 + PAIR_WINDOW) * n_words + n_cells
    n_of_characters = (LONGEST_CHARACTER_NGRAM - 1) * (len(words.points) + n_words)
    starts = np.zeros(2 * n_cells + 1, np.int64)
    hashes = np.empty(n_of_words + n_of_characters, np.uint32)
    _hash_cells(*words[:4], words.hashes, n_columns, starts, hashes)
    # The table that finds repeats has room for twice the n-grams of any cell.
    bits = max(int(np.diff(starts).max(initial=0)).bit_length() + 1, 17)
    _drop_repeats(starts, hashes, np.full(1 << bits, -1, np.int32), bits)
    return Ngrams(starts, hashes[: starts[-1]])


@cache
def _character_classes() -> np.ndarray:
    by_category = {"L": _LETTER, "M": _LETTER, "N": _LETTER, "P": _SIGN, "S": _SIGN}
    categories = map(unicodedata.category, map(chr, range(_UNSPACED_SCRIPTS[-1][1] + 1)))
    classes = np.array([by_category.get(name[0], _SPACE) for name in categories], dtype=np.uint8)
    classes[_EMOJI[0] : _EMOJI[1] + 1] = _SIGN  # also those newer than this Python
    for first, last in _UNSPACED_SCRIPTS:
        classes[first : last + 1] = _UNSPACED
    return classes


@inlined
def _mix(state: np.uint64, value: np.uint64) -> np.uint64:
    """The hash of a sequence, from that of its start and one more value. Use the upper half."""
    return ((state ^ (state >> np.uint64(32))) * _MULTIPLIER + value) * _MULTIPLIER


@jit
def _find_words(
    points: np.ndarray,
    classes: np.ndarray,
    cell_points: np.ndarray,
    cell_words: np.ndarray,
    spans: np.ndarray,
    hashes: np.ndarray,
) -> None:
    n_words, state = 0, _WORD
    for cell in range(len(cell_points) - 1):
        previous = _SPACE
        for at in range(cell_points[cell], cell_points[cell + 1]):
            if classes[at] != _SPACE:
                if classes[at] != _LETTER or previous != _LETTER:
                    spans[n_words, 0], state = at, _WORD
                    n_words += 1
                state = _mix(state, np.uint64(points[at]))
                spans[n_words - 1, 1], hashes[n_words - 1] = at + 1, state >> np.uint64(32)
            previous = classes[at]
        cell_words[cell + 1] = n_words


@jit
def _hash_cells(
    points: np.ndarray,
    classes: np.ndarray,
    cell_points: np.ndarray,
    cell_words: np.ndarray,
    words: np.ndarray,
    n_columns: int,
    starts: np.ndarray,
    hashes: np.ndarray,
) -> None:
    n, half = 0, np.uint64(32)
    for cell in range(len(cell_points) - 1):
        column = np.uint64(cell % n_columns)
        first, end = cell_words[cell], cell_words[cell + 1]
        bigram = _mix(_mix(_BIGRAM, column), _EDGE)
        for at in range(first, end):
            word = np.uint64(words[at])
            hashes[n] = _mix(_mix(_WORD, column), word) >> half
            hashes[n + 1] = _mix(bigram, word) >> half
            n += 2
            bigram = _mix(_mix(_BIGRAM, column), word)
            for other in range(at + 1, min(at + 1 + PAIR_WINDOW, end)):
                near = np.uint64(words[other])
                low, high = (word, near) if word < near else (near, word)
                hashes[n] = _mix(_mix(_mix(_PAIR, column), low), high) >> half
                n += 1
        if end > first:
            hashes[n] = _mix(bigram, _EDGE) >> half
            n += 1
        starts[2 * cell + 1] = n

        # The n-grams that start at each letter, or at the edge before a word.
        first, end = cell_points[cell], cell_points[cell + 1]
        for at in range(first - 1, end):
            in_word = at >= first and classes[at] >= _UNSPACED
            state = _mix(_mix(_CHARACTERS, column), np.uint64(points[at]) if in_word else _EDGE)
            for last in range(at + 1, at + LONGEST_CHARACTER_NGRAM):
                goes_on = last < end and classes[last] >= _UNSPACED
                if in_word or goes_on:
                    state = _mix(state, np.uint64(points[last]) if goes_on else _EDGE)
                    hashes[n] = state >> half
                    n += 1
                if not goes_on:
                    break
                in_word = True
        starts[2 * cell + 2] = n


@jit
def _drop_repeats(starts: np.ndarray, hashes: np.ndarray, slots: np.ndarray, bits: int) -> None:
    """Keep the first of equal hashes in each part, in place. A slot holds a position in `hashes`,
    and is free if that lies before the part."""
    n, start, mask = 0, 0, len(slots) - 1
    for part in range(len(starts) - 1):
        first, end = starts[part], starts[part + 1]
        for at in range(start, end):
            value = hashes[at]
            slot = np.int64(value) >> (32 - bits)
            while slots[slot] >= first and hashes[slots[slot]] != value:
                slot = (slot + 1) & mask
            if slots[slot] < first:
                slots[slot], hashes[n] = n, value
                n += 1
        start, starts[part + 1] = end, n
