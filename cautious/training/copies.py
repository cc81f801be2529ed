"""Rows that training holds more than once.

A copy in another fold would be found again, and flatter every held-out figure. So copies share a
group, the sources see each once, and the model remembers their labels for when such a row returns.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.special import gammaln

from .._native.named_arrays import NamedArrays, stored
from ..columns.rows import Rows, find_sorted
from ..columns.schema import Schema
from .training_set import TrainingSet

# Among a few categories, rows are alike by chance, and the night's will be too. They are no copies
# where independent columns would give this many such rows.
EXPECTED_BY_CHANCE = 0.1
FEW_VALUES = 50
# How many rows of evidence the sources' probabilities may be worth against a row's own labels
STRENGTHS = (0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0)


def copy_groups(schema: Schema, rows: Rows) -> np.ndarray:
    """(n,): a number from 0 for each row, which it shares with its copies."""
    first, alike = np.unique(rows.fingerprints(), return_index=True, return_inverse=True)[1:]
    if len(first) == len(rows):
        return np.arange(len(rows))
    by_chance = equal_by_chance(schema, rows, len(rows))
    return _numbered(np.where(by_chance, np.arange(len(rows)), first[alike]))


def equal_by_chance(schema: Schema, rows: Rows, n_rows: int) -> np.ndarray:
    """bool (n,): the rows that would have an equal among `n_rows` like these, with no copying."""
    first, alike, counts = np.unique(
        rows.fingerprints(), return_index=True, return_inverse=True, return_counts=True
    )[1:]
    log_expected = np.full(len(first), np.log(n_rows))
    for column, kind in zip(rows.values[first].T, schema.kinds, strict=True):
        index = np.unique(column, return_inverse=True)[1]
        if kind == "text":
            share = np.where(np.isnan(column), 1.0, 0.0)
        elif kind == "category" or index.max() < FEW_VALUES:
            share = np.bincount(index, counts)[index] / len(rows)
        else:  # Its own copies must not make a measurement look common.
            share = (np.bincount(index)[index] - 1) / max(len(first) - 1, 1)
        log_expected += np.log(share + 1e-300)
    return (log_expected >= np.log(EXPECTED_BY_CHANCE))[alike]


def joined_groups(copies: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The user's groups, with each copy moved to its first row's. Merging the groups instead would
    let a few copies make one group of them all."""
    first, index = np.unique(copies, return_index=True, return_inverse=True)[1:]
    return _numbered(groups[first][index])


def _numbered(keys: np.ndarray) -> np.ndarray:
    return np.unique(keys, return_inverse=True)[1]


@dataclass(frozen=True)
class RepeatedRows(NamedArrays):
    """The labels of each row that training held several times, by its fingerprint."""

    fingerprints: np.ndarray = stored("fingerprints")  # sorted
    starts: np.ndarray = stored("starts")  # these three are a sparse matrix (rows, M)
    classes: np.ndarray = stored("classes")
    counts: np.ndarray = stored("counts")
    strength: float = stored("strength")

    @classmethod
    def learn(
        cls,
        table: TrainingSet,
        copies: np.ndarray,
        held_out: np.ndarray,
        held_out_copies: np.ndarray,
    ) -> Self | None:
        """`held_out` has the log probabilities of some rows, and `held_out_copies` their groups."""
        sizes = np.bincount(copies)
        repeated = sizes[copies] > 1
        if not repeated.any():
            return None
        weights = table.weights / table.weights.mean()
        labels = sparse.csr_array((weights.astype(np.float32), (copies, table.codes)))
        labels.resize(len(sizes), held_out.shape[1])
        groups, first = np.unique(held_out_copies, return_index=True)
        several = sizes[groups] > 1
        strength = _likeliest_strength(labels[groups[several]], np.exp(held_out[first[several]]))
        prints, first = np.unique(table.rows[repeated].fingerprints(), return_index=True)
        kept = labels[copies[repeated][first]]
        return cls(prints, kept.indptr, kept.indices, kept.data, strength)

    def update(self, rows: Rows, log_probabilities: np.ndarray) -> np.ndarray:
        """Let each known row's labels correct its log probabilities, in place. Gives those rows."""
        places, is_known = find_sorted(self.fingerprints, rows.fingerprints())
        known = np.flatnonzero(is_known)
        if len(known):
            shape = len(self.fingerprints), log_probabilities.shape[1]
            labels = sparse.csr_array((self.counts, self.classes, self.starts), shape)
            evidence = labels[places[known]].toarray()
            evidence = evidence + self.strength * np.exp(log_probabilities[known]) + 1e-300
            log_probabilities[known] = np.log(evidence / evidence.sum(axis=1, keepdims=True))
        return known


def _likeliest_strength(labels: sparse.csr_array, probabilities: np.ndarray) -> float:
    """The concentration of a Dirichlet law around the probabilities that best explains the
    labels."""
    cells, sizes = labels.tocoo(), labels.sum(axis=1)
    own = probabilities[cells.row, cells.col] + 1e-6

    def log_likelihood(strength: float) -> float:
        found = gammaln(strength * own + cells.data) - gammaln(strength * own)
        return found.sum() - (gammaln(strength + sizes) - gammaln(strength)).sum()

    return max(STRENGTHS, key=log_likelihood)
