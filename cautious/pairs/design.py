"""The numbers that the pairwise models see."""

from typing import NamedTuple

import numpy as np

from .._native.simd import pad_rows, transform


class Design(NamedTuple):
    """Features of n rows. The pair (i, j) sees `shared`, then `scores[:, i] − scores[:, j]`."""

    shared: np.ndarray  # (n, s), the intercept's column of ones among them
    scores: np.ndarray  # (n, M, k): k outputs on each class; k may be 0

    @property
    def n_classes(self) -> int:
        return self.scores.shape[1]

    def of_pair(self, first: int, second: int, rows: np.ndarray | slice) -> np.ndarray:
        """The design rows (len(rows), s + k) of one pair."""
        lead = self.scores[rows, first].astype(np.float64) - self.scores[rows, second]
        return np.ascontiguousarray(np.hstack([self.shared[rows], lead]))

    def margins(self, coefficients: np.ndarray) -> np.ndarray:
        """x·β (n, P) for the coefficients (P, s + k) of all pairs."""
        split = self.shared.shape[1]
        shared = transform(np.ascontiguousarray(self.shared), pad_rows(coefficients[:, :split]))
        margins, (first, second) = shared[:, : len(coefficients)], class_pairs(self.n_classes).T
        for k, slopes in enumerate(coefficients[:, split:].T):
            scores = self.scores[:, :, k].astype(np.float64)
            margins += slopes * (scores[:, first] - scores[:, second])
        return np.ascontiguousarray(margins)


def class_pairs(n_classes: int) -> np.ndarray:
    """All (i, j) with i < j, as (P, 2), in the order of `itertools.combinations`."""
    return np.column_stack(np.triu_indices(n_classes, 1))


def pair_positions(n_classes: int) -> np.ndarray:
    """(M, M): where the pair of two different classes stands in `class_pairs`, either way round."""
    positions = np.zeros((n_classes, n_classes), dtype=np.int64)
    positions[np.triu_indices(n_classes, 1)] = np.arange(n_classes * (n_classes - 1) // 2)
    return positions + positions.T
