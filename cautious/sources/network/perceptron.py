"""A perceptron of two hidden layers, which rows go through in vector registers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from llvmlite.binding import get_host_cpu_features

from ..._native.jit import helper, inlined, jit
from ..._native.named_arrays import NamedArrays, stored
from ..._native.simd import FLOAT32_LANES, aligned_empty, empty_tile, fill_tile, fma, load, splat_at
from ..._native.vector_type import store

STRIP = 8  # A layer's outputs are a multiple of this.
# So many outputs are summed at once. Only AVX-512 has the registers for 8. The bits are the same.
_AT_ONCE = STRIP if get_host_cpu_features().get("avx512f") else 4
_Sums = tuple[Any, Any, Any, Any]  # a vector for each of four outputs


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
    for start in range(0, len(inputs), FLOAT32_LANES):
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
    return aligned_empty(size * FLOAT32_LANES, np.float32).reshape(size, FLOAT32_LANES)


@jit(_nrt=False)
def _activate(values: np.ndarray) -> None:
    for at in range(len(values)):
        values[at] *= gate(values[at])


@jit(_nrt=False)
def _layer(tile: np.ndarray, weights: np.ndarray, biases: np.ndarray, out: np.ndarray) -> None:
    size = len(tile)
    for unit in range(0, len(biases), _AT_ONCE):
        first, second = _biases(biases, unit), _biases(biases, unit + _AT_ONCE - 4)
        for k in range(size):
            x, at = load(tile, k * FLOAT32_LANES), unit * size + k
            first = _add_products(first, x, weights, at, size)
            if _AT_ONCE > 4:
                second = _add_products(second, x, weights, at + 4 * size, size)
        for place, sums in enumerate(first):
            store(out, (unit + place) * FLOAT32_LANES, sums)
        if _AT_ONCE > 4:
            for place, sums in enumerate(second):
                store(out, (unit + 4 + place) * FLOAT32_LANES, sums)


@inlined
def _biases(biases: np.ndarray, unit: int) -> _Sums:
    return (
        splat_at(biases, unit),
        splat_at(biases, unit + 1),
        splat_at(biases, unit + 2),
        splat_at(biases, unit + 3),
    )


@inlined
def _add_products(sums: _Sums, x: Any, weights: np.ndarray, at: int, step: int) -> _Sums:
    return (
        fma(splat_at(weights, at), x, sums[0]),
        fma(splat_at(weights, at + step), x, sums[1]),
        fma(splat_at(weights, at + 2 * step), x, sums[2]),
        fma(splat_at(weights, at + 3 * step), x, sums[3]),
    )
