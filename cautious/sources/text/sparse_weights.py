"""A features × classes matrix of bounded size: its largest entries, in four bytes each."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from ..._native.jit import jit
from ..._native.named_arrays import NamedArrays, stored
from ..._native.simd import FLOAT32_LANES, load, splat_at, zeros_like
from ..._native.vector_type import store

_MAX_LEVEL = np.iinfo(np.int16).max


@dataclass(frozen=True)
class SparseWeights(NamedArrays):
    starts: np.ndarray = stored("starts")  # (features + 1,): where each one's entries start
    classes: np.ndarray = stored("classes")
    levels: np.ndarray = stored("levels")  # int16: the weights, in steps
    step: float = stored("step")
    n_classes: int = stored("n_classes")

    @classmethod
    def of(cls, weights: np.ndarray, max_entries: int) -> Self:
        sizes = np.abs(weights[weights != 0])
        step = float(sizes.max(initial=0)) / _MAX_LEVEL or 1.0
        floor = step / 2
        if len(sizes) > max_entries:
            sizes.partition(-max_entries - 1)
            floor = max(floor, sizes[-max_entries - 1])
        kept = np.flatnonzero((weights > floor) | (weights < -floor))
        features, classes = np.divmod(kept, weights.shape[1])
        starts = np.searchsorted(features, np.arange(len(weights) + 1)).astype(np.uint32)
        levels = np.rint(weights[features, classes] / step).astype(np.int16)
        return cls(starts, classes.astype(np.uint16), levels, step, weights.shape[1])

    def scores(self, matrix: csr_array) -> np.ndarray:
        """float32 (n, classes): `matrix` times the weights."""
        rows = matrix.indptr, matrix.indices, matrix.data
        if self._dense is not None:
            padded = np.empty(
                (matrix.shape[0], self.n_classes + -self.n_classes % FLOAT32_LANES), np.float32
            )
            _multiply_dense(*rows, self._dense, self.n_classes, padded)
            return padded[:, : self.n_classes]
        scores = np.zeros((matrix.shape[0], self.n_classes), np.float32)
        _multiply(*rows, self.starts, self.classes, self.levels, scores)
        return scores * np.float32(self.step)

    @cached_property
    def _dense(self) -> np.ndarray | None:
        """The whole matrix, if at least a third of it is filled: it then multiplies faster.
        It is flat, and has room for a register to be loaded from its last entry."""
        shape = len(self.starts) - 1, self.n_classes
        if 3 * len(self.levels) < shape[0] * shape[1]:
            return None
        values = self.levels * np.float32(self.step)
        whole = csr_array((values, self.classes, self.starts), shape=shape).toarray()
        return np.pad(whole.ravel(), (0, FLOAT32_LANES))


@jit(_nrt=False)
def _multiply_dense(
    row_starts: np.ndarray,
    features: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
    n_classes: int,
    scores: np.ndarray,
) -> None:
    """The columns of `scores` past `n_classes` get nonsense."""
    for row in range(len(scores)):
        for first in range(0, n_classes, FLOAT32_LANES):
            sums = zeros_like(load(weights, 0))
            for at in range(np.uintp(row_starts[row]), np.uintp(row_starts[row + 1])):
                sums = sums + splat_at(values, at) * load(weights, features[at] * n_classes + first)
            store(scores, row * scores.shape[1] + first, sums)


@jit
def _multiply(
    row_starts: np.ndarray,
    features: np.ndarray,
    values: np.ndarray,
    starts: np.ndarray,
    classes: np.ndarray,
    levels: np.ndarray,
    scores: np.ndarray,
) -> None:
    for row in range(len(scores)):
        for at in range(row_starts[row], row_starts[row + 1]):
            feature, value = features[at], values[at]
            for entry in range(np.uintp(starts[feature]), np.uintp(starts[feature + 1])):
                scores[row, classes[entry]] += value * np.float32(levels[entry])
