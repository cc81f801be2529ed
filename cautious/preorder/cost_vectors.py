"""A pair's four integer costs in one vector register, with `+`, `-` and `>>`."""

from typing import Any

from llvmlite import ir
from numba import types

from .._native.vector_type import (
    Vector,
    define_operator,
    holds,
    intrinsic,
    loader,
    shuffle,
    splatter,
)

CostVector = Any  # It exists in compiled code only.

_costs = Vector(types.int64, 4)

load = loader(_costs)
splat = splatter(_costs)
define_operator(_costs, "add", "add")
define_operator(_costs, "sub", "sub")
define_operator(_costs, "rshift", "ashr")


@intrinsic
def first_of(typing: Any, costs: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.extract_element(args[0], ir.IntType(32)(0))

    return types.int64(_costs), generate


@intrinsic
def if_above(typing: Any, value: Any, limit: Any, then: Any, otherwise: Any) -> Any:
    """In each position, `then if value > limit else otherwise`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(holds(builder, args[0], ">", args[1]), *args[2:])

    return _costs(_costs, _costs, _costs, _costs), generate


def picker(*positions: int) -> Any:
    """A function of a vector that gives its entries at these positions."""

    @intrinsic
    def pick(typing: Any, costs: Any) -> Any:
        return _costs(_costs), _shuffling(positions)

    return pick


def mixer(*positions: int) -> Any:
    """A function of two vectors that gives the entries at these positions of the eight."""

    @intrinsic
    def mix(typing: Any, first: Any, second: Any) -> Any:
        return _costs(_costs, _costs), _shuffling(positions)

    return mix


def _shuffling(positions: tuple[int, ...]) -> Any:
    return lambda _, builder, __, args: shuffle(builder, args[0], args[-1], positions)
