"""The list of triples of classes that the bound works on.

A row of the list has the 3 x 4 costs that the triple holds, then its pairs (i, j), (j, k) and
(i, k) for i < j < k, and last its position among all triples. The list only grows on the way down
the search tree, so a node's list starts with that of each ancestor.
"""

from typing import NamedTuple

import numpy as np

from .._native.jit import helper
from .costs import at_least, pair_index

PAIRS, _POSITION, WIDTH = 12, 15, 16
# A shorter list gives a weaker bound, never a wrong one.
_MAX_LENGTH = 40_000

# The first 32 powers of two leave different remainders when divided by 37.
_BIT_NUMBER = np.zeros(37, np.int64)
_BIT_NUMBER[2 ** np.arange(32, dtype=np.int64) % 37] = np.arange(32)


class Triples(NamedTuple):
    """Room for the list. Its length is kept by the caller."""

    rows: np.ndarray
    listed: np.ndarray  # For each of all triples, whether it has a row.
    masks: np.ndarray  # Scratch: for each class, the classes that it is at least as good as.


@helper
def no_triples(size: int) -> Triples:
    """An empty list for `size` classes."""
    n_triples = size * (size - 1) * (size - 2) // 6
    listed = np.empty(n_triples, np.int8)
    for position in range(n_triples):
        listed[position] = False
    rows = np.empty((min(n_triples, _MAX_LENGTH), WIDTH), np.int64)
    return Triples(rows, listed, np.empty((size, (size + 31) // 32), np.int64))


@helper
def forget(triples: Triples, start: int, stop: int) -> None:
    """Take the rows from `start` to `stop`, the last ones, off the list."""
    for triple in range(start, stop):
        triples.listed[triples.rows[triple, _POSITION]] = False


@helper
def list_broken(table: np.ndarray, triples: Triples, count: int) -> tuple[int, bool]:
    """Append the triples on which `table` is not transitive, as far as there is room.

    Returns the new length of the list, and whether the table is a preorder.
    """
    rows, listed, masks = triples
    size, n_words = masks.shape
    _fill_masks(table, masks)
    transitive = True
    for a in range(size):
        for b in range(size):
            if_a_over_b = -np.int64(at_least(table[a, b]))
            for word in range(n_words):
                missing = masks[b, word] & ~masks[a, word] & if_a_over_b
                while missing:
                    transitive = False
                    if count == len(rows):
                        return count, False
                    lowest = missing & -missing
                    missing ^= lowest
                    c = 32 * word + _BIT_NUMBER[lowest % 37]
                    i, k = min(a, min(b, c)), max(a, max(b, c))
                    count += _append(rows, listed, count, i, a + b + c - i - k, k, size)
    return count, transitive


@helper
def _fill_masks(table: np.ndarray, masks: np.ndarray) -> None:
    for a in range(len(table)):
        for word in range(masks.shape[1]):
            mask = 0
            for b in range(32 * word, min(32 * word + 32, len(table))):
                mask |= at_least(table[a, b]) << (b & 31)
            masks[a, word] = mask


@helper
def _append(
    rows: np.ndarray, listed: np.ndarray, count: int, i: int, j: int, k: int, size: int
) -> bool:
    position = k * (k - 1) * (k - 2) // 6 + j * (j - 1) // 2 + i
    if listed[position]:
        return False
    listed[position] = True
    for column in range(PAIRS):
        rows[count, column] = 0
    rows[count, PAIRS] = pair_index(i, j, size)
    rows[count, PAIRS + 1] = pair_index(j, k, size)
    rows[count, PAIRS + 2] = pair_index(i, k, size)
    rows[count, _POSITION] = position
    return True
