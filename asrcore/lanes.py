"""A numba type for LANES float32 values that are added and multiplied together, in the processor's vector registers.

numba vectorises simple loops by itself, but keeps no running sums in registers across one, and Gaussian scoring needs
exactly that. LLVM splits the type into whatever vectors the processor has.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from asrcore.jit import inner

LANES = 32
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _LanesType(types.Type):
    pass


_lanes = _LanesType("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def aligned_rows(height: int) -> np.ndarray:
    """A vector that straddles two cache lines takes twice as long to load."""
    memory = np.empty(height * LANES + 16, np.float32)
    start = -memory.ctypes.data % 64 // 4
    return memory[start : start + height * LANES].reshape(height, LANES)


def _row_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [arguments[1]])


@intrinsic
def load(_: Any, rows: Any, row: Any) -> Any:
    """One row of a contiguous (N, LANES) float32 array."""
    return _lanes(rows, types.intp), lambda *call: call[1].load(_row_pointer(*call), align=4)


@intrinsic
def store(_: Any, rows: Any, row: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _row_pointer(context, builder, signature, arguments), align=4)

    return types.none(rows, types.intp, value), build


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """The same number in every lane."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _lanes(types.float32), build


@intrinsic
def maximum(_: Any, left: Any, right: Any) -> Any:
    return _lanes(left, right), lambda _, builder, __, pair: builder.select(builder.fcmp_ordered(">", *pair), *pair)


@intrinsic
def _sqrt(_: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        function_type = ir.FunctionType(_VECTOR, [_VECTOR])
        function = cgutils.get_or_insert_function(builder.module, function_type, f"llvm.sqrt.v{LANES}f32")
        return builder.call(function, arguments)

    return _lanes(value), build


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to bring an element of a contiguous array into the cache, without waiting for it."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        function_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])  # to read, keep close, data

    return types.none(array, types.intp), build


def _define(operation: Any, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        return _lanes(left, right), lambda _, builder, __, pair: getattr(builder, instruction)(
            *pair, flags=["contract"]
        )

    @overload(operation)
    def choose(left, right):  # type: ignore[no-untyped-def]  # numba compares this signature with the lambda's
        return (lambda left, right: apply(left, right)) if left == right == _lanes else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


@inner
def exp(x: Any) -> Any:
    """exp(x) = exp(x / 64) ** 64 for x <= 0, to within 1e-5; the small exponential is a Taylor series."""
    x = maximum(x, spread(-20.0)) * spread(1 / 64)
    y = spread(1.0) + x * (spread(1.0) + x * (spread(1 / 2) + x * (spread(1 / 6) + x * spread(1 / 24))))
    for _ in range(6):
        y = y * y
    return y


@inner
def log(x: Any) -> Any:
    """log(x) = 16 artanh(z) for x from 1 to a few hundred, with z = (r - 1) / (r + 1) and r the eighth root of x."""
    root = _sqrt(_sqrt(_sqrt(x)))
    z = (root - spread(1.0)) / (root + spread(1.0))
    z2 = z * z
    return z * (spread(16.0) + z2 * (spread(16 / 3) + z2 * (spread(16 / 5) + z2 * spread(16 / 7))))
