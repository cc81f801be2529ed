"""Sets of 512 rows in compiled code, as one bit a row in a vector register, with `&`, `|` and `^`.

In memory a set is `WORDS` int64, and the lowest bit of the first is row 0.
"""

from typing import Any

from llvmlite import ir
from numba import types

from ..._native.vector_type import (
    Vector,
    address,
    broadcast,
    define_operator,
    holds,
    intrinsic,
    loader,
    splatter,
)

WORDS, WORD_ROWS = 8, 64
ROWS = WORDS * WORD_ROWS
NUMBER_BITS = 7
NO_ROW, EVERY_ROW = 0, -1  # for `splat`

_sets, _values = Vector(types.int64, WORDS), Vector(types.float32, WORD_ROWS)
_WORD, _FLAGS = ir.IntType(WORD_ROWS), ir.VectorType(ir.IntType(1), WORD_ROWS)
_BYTES = ir.VectorType(ir.IntType(8), WORD_ROWS)

load, splat = loader(_sets), splatter(_sets)
for _operation in ("and_", "or_", "xor"):
    define_operator(_sets, _operation, _operation)


@intrinsic
def rows_above(typing: Any, values: Any, offset: Any, threshold: Any) -> Any:
    """The word of the 64 float32 `values` from a flat offset on that exceed the threshold."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start = address(context, builder, signature, args)
        own = builder.load(
            builder.bitcast(start, _values.llvm.as_pointer()), align=4, typ=_values.llvm
        )
        return builder.bitcast(
            holds(builder, own, ">", broadcast(builder, _values, args[2])), _WORD
        )

    return types.int64(values, types.intp, types.float32), generate


@intrinsic
def write_numbers(typing: Any, numbers: Any, offset: Any, sets: Any, word: Any) -> Any:
    """Write a byte for each row of one word, from an offset on. Set k has the rows with bit k."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        found = _BYTES([0] * WORD_ROWS)
        words = context.make_array(sets)(context, builder, args[2]).data
        for bit in range(NUMBER_BITS):
            own = builder.gep(words, [builder.add(args[3], _WORD(bit * WORDS))])
            has_bit = builder.bitcast(builder.load(own), _FLAGS)
            found = builder.select(
                has_bit, builder.or_(found, _BYTES([1 << bit] * WORD_ROWS)), found
            )
        start = address(context, builder, signature, args)
        builder.store(found, builder.bitcast(start, _BYTES.as_pointer()), align=1)

    return types.void(numbers, types.intp, sets, types.int64), generate


@intrinsic
def lowest_bit(typing: Any, word: Any) -> Any:
    """Its position, in a word that is not 0."""
    return word(word), lambda _, builder, __, args: builder.cttz(args[0], ir.IntType(1)(1))
