"""A perceptron of two hidden layers, which rows go through in vector registers."""

from dataclasses import dataclass

import numpy as np

from ..._native.jit import helper, inlined, jit
from ..._native.named_arrays import NamedArrays, stored
from ..._native.simd import LANES, aligned_empty, empty_tile, fill_tile, fma, load, splat_at
from ..._native.vector_type import store

# A layer computes this many outputs at once, and has a multiple of it.
STRIP = 8
_LANES = 2 * LANES


@dataclass(frozen=True)
class Perceptron(NamedArrays):
    weights: tuple[np.ndarray, ...] = stored("weights")  # float32 (outputs, inputs) for each layer
    biases: tuple[np.ndarray, ...] = stored("biases")

    def outputs(self, inputs: np.ndarray) -> np.ndarray:
        """float32 (n, outputs), the same to the bit whichever rows come together."""
        first, second, last = zip(self.weights, self.biases, strict=True)
        return _forward(np.ascontiguousarray(inputs, np.float32), *first, *second, *last)


@inlined
def gate(x: np.float32) -> np.float32:
    """The activation is x · gate(x): a SiLU whose sigmoid is three straight lines."""
    return min(max(x * np.float32(0.25) + np.float32(0.5), np.float32(0)), np.float32(1))


@jit
def _forward(
    inputs: np.ndarray,
    first_weights: np.ndarray,
    first_biases: np.ndarray,
    second_weights: np.ndarray,
    second_biases: np.ndarray,
    last_weights: np.ndarray,
    last_biases: np.ndarray,
) -> np.ndarray:
    result = np.empty((len(inputs), len(last_biases)), np.float32)
    tile, first = _tile(inputs.shape[1]), _tile(len(first_biases))
    second, last = _tile(len(second_biases)), _tile(len(last_biases))
    for start in range(0, len(inputs), _LANES):
        fill_tile(inputs, start, tile)
        _layer(tile, first_weights, first_biases, first)
        _activate(first.ravel())
        _layer(first, second_weights, second_biases, second)
        _activate(second.ravel())
        _layer(second, last_weights, last_biases, last)
        empty_tile(last, result, start)
    return result


@helper
def _tile(size: int) -> np.ndarray:
    return aligned_empty(size * _LANES, np.float32).reshape(size, _LANES)


@jit(_nrt=False)
def _activate(values: np.ndarray) -> None:
    for at in range(len(values)):
        values[at] *= gate(values[at])


@jit(_nrt=False)
def _layer(tile: np.ndarray, weights: np.ndarray, biases: np.ndarray, out: np.ndarray) -> None:
    size = len(tile)
    for unit in range(0, len(biases), STRIP):
        a, b = splat_at(biases, unit), splat_at(biases, unit + 1)
        c, d = splat_at(biases, unit + 2), splat_at(biases, unit + 3)
        e, f = splat_at(biases, unit + 4), splat_at(biases, unit + 5)
        g, h = splat_at(biases, unit + 6), splat_at(biases, unit + 7)
        for k in range(size):
            x, at = load(tile, k * _LANES), unit * size + k
            a, b = fma(splat_at(weights, at), x, a), fma(splat_at(weights, at + size), x, b)
            c, d = (
                fma(splat_at(weights, at + 2 * size), x, c),
                fma(splat_at(weights, at + 3 * size), x, d),
            )
            e, f = (
                fma(splat_at(weights, at + 4 * size), x, e),
                fma(splat_at(weights, at + 5 * size), x, f),
            )
            g, h = (
                fma(splat_at(weights, at + 6 * size), x, g),
                fma(splat_at(weights, at + 7 * size), x, h),
            )
        for place, sums in enumerate((a, b, c, d, e, f, g, h)):
            store(out, (unit + place) * _LANES, sums)
