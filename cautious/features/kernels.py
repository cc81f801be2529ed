"""Kernel features: each class's score under kernel ridge regression on the class indicators."""

from dataclasses import dataclass

import numpy as np

from .._native.named_arrays import NamedArrays, stored
from .._native.simd import pad_rows
from .distances import kernel_sums, pad_anchors


@dataclass(frozen=True)
class KernelScores(NamedArrays):
    """The kernel is 1 + exp(−distance), between scaled rows multiplied by `stretch`."""

    taxicab: bool = stored(
        "taxicab"
    )  # a Laplacian kernel on absolute differences; else a Gaussian one
    stretch: np.ndarray = stored("stretch")  # (width,)
    landmarks: np.ndarray = stored("landmarks")  # (m,): positions among the training rows
    coefficients: np.ndarray = stored("coefficients")  # (M, m)

    def scores(self, scaled: np.ndarray, scaled_landmarks: np.ndarray) -> np.ndarray:
        """(n, M)."""
        anchors = pad_anchors(scaled_landmarks * self.stretch)
        sums = kernel_sums(
            scaled * self.stretch, anchors, self.taxicab, pad_rows(self.coefficients)
        )
        return sums[:, : len(self.coefficients)] + self.coefficients.sum(axis=1)
