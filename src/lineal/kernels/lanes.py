"""A Numba type that holds one float64 for each of several problems, which are solved together.

Code that uses it reads as if it solved one problem. Numba's cache does not see edits here: after
one, delete this folder's `__pycache__`.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from lineal.kernels.vectors import DOUBLE, LANES, Emitter, untyped_intrinsic

WIDTH = 2 * LANES  # two registers, so that one can work while the other waits for a division

_VECTOR = ir.VectorType(DOUBLE, WIDTH)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


_LANES = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)  # type: ignore[no-untyped-call]


def _vectors(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """The arguments, with each plain number repeated in all lanes."""
    return [
        value
        if kind == _LANES
        else Emitter(builder).splat(context.cast(builder, value, kind, types.float64), WIDTH)
        for value, kind in zip(arguments, signature.args, strict=True)
    ]


def _pointer(context: Any, builder: Any, kind: Any, array: Any, row: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [row])


@untyped_intrinsic
def load(typing: Any, array: Any, row: Any) -> Any:
    """One row of a C-ordered float64 matrix that has WIDTH columns."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, array, *arguments), align=8)

    return _LANES(array, types.intp), lower


@untyped_intrinsic
def store(typing: Any, array: Any, row: Any, value: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = _vectors(context, builder, signature.replace(args=[value]), arguments[2:])[0]
        builder.store(vector, _pointer(context, builder, array, *arguments[:2]), align=8)
        return context.get_dummy_value()

    return types.void(array, types.intp, value), lower


@untyped_intrinsic
def if_above(typing: Any, value: Any, limit: Any, then: Any, otherwise: Any) -> Any:
    """In each lane, `then if value > limit else otherwise`."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vectors = _vectors(context, builder, signature, arguments)
        return builder.select(builder.fcmp_ordered(">", *vectors[:2]), *vectors[2:])

    return _LANES(value, limit, then, otherwise), lower


@untyped_intrinsic
def any_positive(typing: Any, value: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.fcmp_ordered(">", arguments[0], _VECTOR(None))
        return cgutils.is_not_null(builder, builder.bitcast(bits, ir.IntType(WIDTH)))

    return types.boolean(value), lower


def _define(instruction: str, *operators: Any) -> None:
    """Give the type an arithmetic operator, whose other side may be a plain number."""

    def typer(left: Any, right: Any) -> Any:
        return _LANES if _LANES in (left, right) else None

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vectors = _vectors(context, builder, signature, arguments)
        return getattr(builder, instruction)(*vectors, flags=["contract"])

    for each in operators:
        type_callable(each)(lambda context: typer)
        for sides in (_LANES, _LANES), (_LANES, types.Number), (types.Number, _LANES):
            lower_builtin(each, *sides)(lower)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul, operator.imul)
_define("fdiv", operator.truediv)
