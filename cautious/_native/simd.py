"""A register of floats at a time for compiled code: one SIMD lane for each query row.

BLAS rounds a row differently depending on the shape around it. Here every lane does the same
operations in the same order, so a row's result cannot depend on its neighbours.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import DTypeLike

from .jit import helper, jit
from .vector_type import (
    Vector,
    address,
    broadcast,
    define_operator,
    holds,
    intrinsic,
    larger,
    loader,
    smaller,
    splatter,
    store,
)

REGISTER_BYTES = 64
LANES, FLOAT32_LANES = 8, 16  # The first is for float64.
# `multiply` keeps this many output rows in registers; their count must be a multiple of it.
STRIP = 4

_floats = Vector(types.float64, LANES)
_VECTOR, _INTEGERS = _floats.llvm, Vector(types.int64, LANES).llvm

_KINDS = {types.float64: _floats, types.float32: Vector(types.float32, FLOAT32_LANES)}

load, splat = loader(*_KINDS.values()), splatter(_floats)
for _kind in _KINDS.values():
    define_operator(_kind, "add", "fadd")
    define_operator(_kind, "sub", "fsub")
    define_operator(_kind, "mul", "fmul")
define_operator(_floats, "truediv", "fdiv")


def _call(builder: Any, name: str, *args: Any) -> Any:
    vector = args[0].type
    name = f"llvm.{name}.v{vector.count}f{8 * REGISTER_BYTES // vector.count}"
    kind = ir.FunctionType(vector, [vector] * len(args))
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


@intrinsic
def splat_at(typing: Any, array: Any, offset: Any) -> Any:
    """The number at a flat offset of a C-ordered array, in every lane."""
    kind = _KINDS[array.dtype]

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return broadcast(builder, kind, builder.load(address(context, builder, signature, args)))

    return (kind(array, types.intp), generate) if kind.fits(array) else None


@intrinsic
def zeros_like(typing: Any, kind: Any) -> Any:
    return kind(kind), lambda *_: kind.llvm([0.0] * kind.llvm.count)


@intrinsic
def fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c."""
    return a(a, a, a), lambda _, builder, __, args: _call(builder, "fmuladd", *args)


@intrinsic
def any_less(typing: Any, a: Any, b: Any) -> Any:
    """Whether a < b in some lane."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(holds(builder, args[0], "<", args[1]), ir.IntType(a.llvm.count))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(a, a), generate


@intrinsic
def absolute(typing: Any, a: Any) -> Any:
    return _floats(_floats), lambda _, builder, __, args: _call(builder, "fabs", *args)


@intrinsic
def exp(typing: Any, x: Any) -> Any:
    """eˣ to a relative error under 1e-12, with x clamped to ±300 so that no product is subnormal.

    Writes x = k ln 2 + r, takes the Taylor series of eʳ, and adds k to the exponent bits.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def constant(value: float) -> Any:
            return _VECTOR([value] * LANES)

        x = smaller(builder, larger(builder, args[0], constant(-300.0)), constant(300.0))
        rounder = constant(1.5 * 2.0**52)  # Adding it leaves k in the lowest bits.
        shifted = _call(builder, "fmuladd", x, constant(1 / math.log(2)), rounder)
        r = _call(builder, "fmuladd", builder.fsub(shifted, rounder), constant(-math.log(2)), x)
        series = constant(1 / math.factorial(10))
        for degree in range(9, -1, -1):
            series = _call(builder, "fmuladd", series, r, constant(1 / math.factorial(degree)))
        power = builder.shl(builder.bitcast(shifted, _INTEGERS), _INTEGERS([52] * LANES))
        return builder.bitcast(builder.add(builder.bitcast(series, _INTEGERS), power), _VECTOR)

    return _floats(_floats), generate


@helper
def aligned_empty(size: int, dtype: DTypeLike) -> np.ndarray:
    """A flat array that starts where a cache line does, so that no register straddles two."""
    room: np.ndarray = np.empty(size + REGISTER_BYTES, dtype)
    start = -np.intp(room.ctypes.data) % REGISTER_BYTES // room.itemsize
    return room[start : start + size]


@jit(_nrt=False)
def multiply(
    matrix: np.ndarray,
    start: int,
    row_step: int,
    column_step: int,
    n_rows: int,
    n_columns: int,
    tile: np.ndarray,
    out: np.ndarray,
) -> None:
    """out (n_rows, LANES) = A @ tile (n_columns, LANES), for a block of `matrix` or its transpose.

    A[i, k] is at the flat offset start + i * row_step + k * column_step.
    """
    for row in range(0, n_rows, STRIP):
        first = second = third = fourth = splat(0.0)
        at = start + row * row_step
        for k in range(n_columns):
            x = load(tile, k * LANES)
            first = fma(splat_at(matrix, at), x, first)
            second = fma(splat_at(matrix, at + row_step), x, second)
            third = fma(splat_at(matrix, at + 2 * row_step), x, third)
            fourth = fma(splat_at(matrix, at + 3 * row_step), x, fourth)
            at += column_step
        store(out, row * LANES, first)
        store(out, (row + 1) * LANES, second)
        store(out, (row + 2) * LANES, third)
        store(out, (row + 3) * LANES, fourth)


@jit(_nrt=False)
def fill_tile(rows: np.ndarray, first: int, tile: np.ndarray) -> None:
    """Put the rows from `first` on into the lanes, repeating the last row where they run out."""
    for lane in range(tile.shape[1]):
        row = min(first + lane, len(rows) - 1)
        for k in range(rows.shape[1]):
            tile[k, lane] = rows[row, k]


@jit(_nrt=False)
def empty_tile(tile: np.ndarray, rows: np.ndarray, first: int) -> None:
    """The reverse of `fill_tile`."""
    for lane in range(min(tile.shape[1], len(rows) - first)):
        for k in range(rows.shape[1]):
            rows[first + lane, k] = tile[k, lane]


@jit
def transform(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """rows @ matrix.T, for a `matrix` whose row count is a multiple of STRIP."""
    n_out, n_in = matrix.shape
    result = np.empty((len(rows), n_out))
    tile, out = np.empty((n_in, LANES)), np.empty((n_out, LANES))
    for first in range(0, len(rows), LANES):
        fill_tile(rows, first, tile)
        multiply(matrix, 0, n_in, 1, n_out, n_in, tile, out)
        empty_tile(out, result, first)
    return result


def pad_rows(array: np.ndarray, value: float = 0.0) -> np.ndarray:
    """A C-ordered float64 copy with rows of `value` added up to a multiple of STRIP."""
    padded = np.full((len(array) + -len(array) % STRIP, *array.shape[1:]), value)
    padded[: len(array)] = array
    return padded
