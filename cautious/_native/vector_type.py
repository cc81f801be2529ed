"""Vector registers as values in compiled code, for `simd` and `preorder.cost_vectors`.

numba has no such type, and cannot vectorise these loops by itself. LLVM maps the operations to
whatever registers the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.extending import models, overload, register_model

# Its stub has callers pass the `typing` argument, which numba supplies.
intrinsic: Callable[[Callable[..., Any]], Any] = extending.intrinsic

_ELEMENTS = {
    types.float64: ir.DoubleType(),
    types.float32: ir.FloatType(),
    types.int64: ir.IntType(64),
}


class Vector(types.Type):
    """`count` numbers, all of one type."""

    def __init__(self, element: Any, count: int) -> None:
        super().__init__(name=f"{count} x {element}")
        self.element = element
        self.llvm = ir.VectorType(_ELEMENTS[element], count)

    def fits(self, array: Any) -> bool:
        """Whether it can be loaded from an array of this type."""
        contiguous = isinstance(array, types.Array) and array.layout == "C"
        return contiguous and array.dtype == self.element


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, kind.llvm)


def address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Where an intrinsic's first two arguments point: an array and a flat offset."""
    array = context.make_array(signature.args[0])(context, builder, args[0])
    return builder.gep(array.data, [args[1]])


def shuffle(builder: Any, first: Any, second: Any, positions: tuple[int, ...]) -> Any:
    mask = ir.VectorType(ir.IntType(32), len(positions))(positions)
    return builder.shuffle_vector(first, second, mask)


def broadcast(builder: Any, kind: Vector, value: Any) -> Any:
    first = builder.insert_element(kind.llvm(ir.Undefined), value, ir.IntType(32)(0))
    return shuffle(builder, first, first, (0,) * kind.llvm.count)


def loader(*kinds: Vector) -> Any:
    """`load(array, offset)`: the vector that starts at a flat offset of a C-ordered array."""

    @intrinsic
    def load(typing: Any, array: Any, offset: Any) -> Any:
        kind = next((kind for kind in kinds if kind.fits(array)), kinds[0])

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            start = address(context, builder, signature, args)
            pointer = builder.bitcast(start, kind.llvm.as_pointer())
            return builder.load(pointer, align=4, typ=kind.llvm)

        return (kind(array, types.intp), generate) if kind.fits(array) else None

    return load


def splatter(kind: Vector) -> Any:
    """`splat(value)`: one number in every position."""

    @intrinsic
    def splat(typing: Any, value: Any) -> Any:
        return kind(kind.element), lambda _, builder, __, args: broadcast(builder, kind, args[0])

    return splat


@intrinsic
def store(typing: Any, array: Any, offset: Any, kind: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        start = address(context, builder, signature, args)
        builder.store(args[2], builder.bitcast(start, kind.llvm.as_pointer()), align=4)

    return (types.void(array, types.intp, kind), generate) if kind.fits(array) else None


def holds(builder: Any, a: Any, comparison: str, b: Any) -> Any:
    of_floats = not isinstance(a.type.element, ir.IntType)
    return (builder.fcmp_ordered if of_floats else builder.icmp_signed)(comparison, a, b)


def larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(holds(builder, a, ">", b), a, b)


def smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(holds(builder, a, "<", b), a, b)


def _binary(emit: Callable[[Any, Any, Any], Any]) -> Any:
    @intrinsic
    def operation(typing: Any, a: Any, b: Any) -> Any:
        return a(a, a), lambda _, builder, __, args: emit(builder, *args)

    return operation


maximum = _binary(larger)
minimum = _binary(smaller)


def define_operator(kind: Vector, symbol: str, instruction: str) -> None:
    """Let a function of the `operator` module, by name, be one LLVM instruction on two `kind`s."""
    operation = _binary(lambda builder, a, b: getattr(builder, instruction)(a, b))

    def apply(a, b):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
        return operation(a, b)

    # Namesakes differ only by a counter of the process, and cached code from several processes is
    # linked together. Without a name of its own, a sum could be linked to another run's product.
    apply.__qualname__ = f"vector_{instruction}_{kind.element}"

    def choose(a, b):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
        # numba compares this signature with that of `apply`, annotations included.
        return apply if a == kind and b == kind else None

    overload(getattr(operator, symbol))(choose)
