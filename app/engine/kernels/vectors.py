"""A row of factors as one LLVM vector, which stays in registers and takes the widest instructions that there are.

A loop over an array's row gets neither: its length is not known, and LLVM avoids 512-bit instructions in loops.
This uses llvmlite and `numba.core`, which may change in any minor release, so pyproject.toml bounds both.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

FLOAT = ir.FloatType()
FAST = ("fast",)
LINE_FLOATS = 16


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Vector{width}")


@register_model(Vector)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(FLOAT, vector.width))


def _address(context: Any, builder: Any, signature: Any, arguments: Any, width: int) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    row = context.cast(builder, arguments[1], signature.args[1], types.int64)
    return builder.gep(data, [builder.mul(row, row.type(width))])


def _spread(builder: Any, value: Any, vector: Any) -> Any:
    first = builder.insert_element(vector(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), vector.count)(None))


def _loader(width: int) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, element = _address(context, builder, signature, arguments, width), signature.args[0].dtype
        stored = ir.VectorType(context.get_data_type(element), width)
        row = builder.load(builder.bitcast(address, stored.as_pointer()), align=element.bitwidth // 8, typ=stored)
        return row if element == types.float32 else builder.sitofp(row, ir.VectorType(FLOAT, width))

    return emit


@intrinsic(prefer_literal=True)
def row_of(_: Any, table: Any, row: Any, width: Any) -> Any:
    """`table[row]`, of float32 or integers, as a vector. `width` is the table's, and a compile-time constant."""
    return Vector(width.literal_value)(table, row, width), _loader(width.literal_value)


@intrinsic
def row_like(_: Any, table: Any, row: Any, vector: Any) -> Any:
    """`table[row]` as a vector of the same width as `vector`."""
    return vector(table, row, vector), _loader(vector.width)


@intrinsic
def set_row(_: Any, table: Any, row: Any, vector: Any) -> Any:
    """`table[row] = vector`"""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments, vector.width)
        builder.store(arguments[2], builder.bitcast(address, arguments[2].type.as_pointer()), align=4)

    return types.none(table, row, vector), emit


def _prefetch(builder: Any, address: Any) -> None:
    word = ir.IntType(32)
    shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
    function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
    builder.call(function, [builder.bitcast(address, cgutils.voidptr_t), word(0), word(3), word(1)])


@intrinsic
def prefetch(_: Any, table: Any, row: Any, like: Any) -> Any:
    """Starts to bring a row into the cache."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments, like.width)
        for start in range(0, like.width, LINE_FLOATS):
            _prefetch(builder, builder.gep(address, [cgutils.intp_t(start)]))

    return types.none(table, row, like), emit


@intrinsic
def fetch(_: Any, array: Any, start: Any, count: Any) -> Any:
    """Starts to bring `array.ravel()[start : start + count]` into the cache. Any place is harmless."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address, word = _address(context, builder, signature, arguments, 1), cgutils.intp_t
        with cgutils.for_range_slice(builder, word(0), arguments[2], word(512 // array.dtype.bitwidth)) as (offset, _):
            _prefetch(builder, builder.gep(address, [offset]))

    return types.none(array, start, types.intp), emit


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of a vector's entries."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        shape = ir.FunctionType(FLOAT, [FLOAT, arguments[0].type])
        function = cgutils.get_or_insert_function(builder.module, shape, f"llvm.vector.reduce.fadd.v{vector.width}f32")
        return builder.call(function, [FLOAT(0), arguments[0]], fastmath=FAST)

    return types.float32(vector), emit


def _define(operation: Any, instruction: str) -> None:
    """For a vector with a vector or a number."""

    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            left, right = arguments
            if not isinstance(b, Vector):
                right = _spread(builder, context.cast(builder, right, b, types.float32), left.type)
            return getattr(builder, instruction)(left, right, flags=FAST)

        return a(a, b), emit

    @overload(operation, inline="always")
    def _(a: Any, b: Any) -> Any:
        def implementation(a: Any, b: Any) -> Any:
            return apply(a, b)

        return implementation if isinstance(a, Vector) else None


_define(operator.add, "fadd")
_define(operator.mul, "fmul")
