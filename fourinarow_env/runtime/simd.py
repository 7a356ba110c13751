"""SIMD vectors of eight 32-bit lanes, which a kernel handles as one value.

These are LLVM's portable vectors, so they compile to AVX2, NEON or scalar code to suit the host. They are explicit
because numba's auto-vectoriser leaves short loops scalar. Vectors exist only inside kernels. They support
`+ * ^ & | >>` and `< >=`, and a scalar right operand is broadcast to every lane. Integers are unsigned and wrap.

Each intrinsic receives the numba types of its arguments, and returns a signature and a code generator.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing.templates import Signature
from numba.extending import models, overload, register_model

from fourinarow_env.runtime.jit import intrinsic

LANE_COUNT = 8
_LANE_BYTES = 4

Vector = Any  # for annotations only, because a vector has no Python class; its numba type is `_VectorType`

_Operands = Sequence[ir.Value]
_Definition = tuple[Signature, Callable[[BaseContext, ir.IRBuilder, Signature, _Operands], ir.Value | None]]


class _VectorType(types.Type):
    """The numba type of a vector whose lanes have the numba type `dtype`."""

    def __init__(self, dtype: types.Type, llvm_lane_type: ir.Type) -> None:
        self.dtype = dtype
        self.llvm_type = ir.VectorType(llvm_lane_type, LANE_COUNT)
        super().__init__(f"Vector({dtype})")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: object, vector_type: _VectorType) -> None:
        super().__init__(manager, vector_type, vector_type.llvm_type)  # type: ignore[no-untyped-call]


_INT32 = ir.IntType(32)
_FLOAT_VECTOR = _VectorType(types.float32, ir.FloatType())
_INT_VECTOR = _VectorType(types.uint32, _INT32)
_MASK_VECTOR = _VectorType(types.boolean, ir.IntType(1))
_VECTOR_TYPE_BY_DTYPE: dict[types.Type, _VectorType] = {types.float32: _FLOAT_VECTOR, types.uint32: _INT_VECTOR}


def _emit_broadcast(
    context: BaseContext, builder: ir.IRBuilder, value: ir.Value, value_type: types.Type, vector_type: _VectorType
) -> ir.Value:
    """Copy a scalar `value` to every lane of a `vector_type`. A vector is returned unchanged."""
    if isinstance(value_type, _VectorType):
        return value
    scalar = context.cast(builder, value, value_type, vector_type.dtype)
    vector = builder.insert_element(vector_type.llvm_type(None), scalar, _INT32(0))
    zero_indices = _INT_VECTOR.llvm_type(None)
    return builder.shuffle_vector(vector, vector, zero_indices)


def _emit_element_address(
    context: BaseContext, builder: ir.IRBuilder, array_type: types.Array, array: ir.Value, index: ir.Value
) -> ir.Value:
    array_struct = context.make_array(array_type)(context, builder, array)
    return builder.gep(array_struct.data, [index])


@intrinsic
def load(typing_context: object, array: types.Array, start: types.Type) -> _Definition:
    """Return `array.flat[start : start + 8]` of a contiguous float32 or uint32 `array`."""
    vector_type = _VECTOR_TYPE_BY_DTYPE[array.dtype]

    def emit_code(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: _Operands) -> ir.Value:
        address = _emit_element_address(context, builder, array, args[0], args[1])
        return builder.load(builder.bitcast(address, vector_type.llvm_type.as_pointer()), align=_LANE_BYTES)

    return vector_type(array, types.intp), emit_code


@intrinsic
def store(typing_context: object, array: types.Array, start: types.Type, vector: _VectorType) -> _Definition:
    """Write `vector` to `array.flat[start : start + 8]` of a contiguous `array`."""

    def emit_code(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: _Operands) -> None:
        address = _emit_element_address(context, builder, array, args[0], args[1])
        builder.store(args[2], builder.bitcast(address, vector.llvm_type.as_pointer()), align=_LANE_BYTES)

    return types.void(array, types.intp, _VECTOR_TYPE_BY_DTYPE[array.dtype]), emit_code


@intrinsic
def prefetch(typing_context: object, array: types.Array, index: types.Type) -> _Definition:
    """Start loading the cache line of `array.flat[index]` of a contiguous `array`, without waiting for it."""

    def emit_code(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: _Operands) -> None:
        address = builder.bitcast(_emit_element_address(context, builder, array, args[0], args[1]), cgutils.voidptr_t)
        function_type = ir.FunctionType(ir.VoidType(), [address.type, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        builder.call(function, [address, _INT32(0), _INT32(3), _INT32(1)])  # for reading, at every level, as data

    return types.void(array, types.intp), emit_code


@intrinsic
def gather(typing_context: object, table: types.Array, indices: _VectorType) -> _Definition:
    """Return `table[indices]` for a vector of `indices`."""
    vector_type = _VECTOR_TYPE_BY_DTYPE[table.dtype]

    def emit_code(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: _Operands) -> ir.Value:
        result = vector_type.llvm_type(None)
        for lane_index in map(_INT32, range(LANE_COUNT)):
            table_index = builder.extract_element(args[1], lane_index)
            address = _emit_element_address(context, builder, table, args[0], table_index)
            result = builder.insert_element(result, builder.load(address), lane_index)
        return result

    return vector_type(table, _INT_VECTOR), emit_code


@intrinsic
def iota(typing_context: object, start: types.Type) -> _Definition:
    """Return the vector of the integers from `start` to `start + 7`."""

    def emit_code(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: _Operands) -> ir.Value:
        offsets = _INT_VECTOR.llvm_type(list(range(LANE_COUNT)))
        return builder.add(_emit_broadcast(context, builder, args[0], start, _INT_VECTOR), offsets)

    return _INT_VECTOR(start), emit_code


@intrinsic
def reinterpret(typing_context: object, vector: _VectorType) -> _Definition:
    """Bit-cast a float32 `vector` to uint32, or a uint32 `vector` to float32."""
    result_type = _INT_VECTOR if vector == _FLOAT_VECTOR else _FLOAT_VECTOR

    def emit_code(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: _Operands) -> ir.Value:
        return builder.bitcast(args[0], result_type.llvm_type)

    return result_type(vector), emit_code


@intrinsic
def where(typing_context: object, mask: _VectorType, if_true: _VectorType, if_false: types.Type) -> _Definition:
    """Select each lane from `if_true` or `if_false` by `mask`, as `numpy.where` does. `if_false` may be a scalar."""

    def emit_code(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: _Operands) -> ir.Value:
        return builder.select(args[0], args[1], _emit_broadcast(context, builder, args[2], if_false, if_true))

    return if_true(_MASK_VECTOR, if_true, if_false), emit_code


@intrinsic
def maximum(typing_context: object, left: _VectorType, right: _VectorType) -> _Definition:
    """Return the greater of each pair of float32 lanes, none of which may be NaN."""

    def emit_code(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: _Operands) -> ir.Value:
        function_type = ir.FunctionType(_FLOAT_VECTOR.llvm_type, [_FLOAT_VECTOR.llvm_type] * len(args))
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.maxnum.v8f32")
        return builder.call(function, args, fastmath=("nnan", "nsz"))

    return _FLOAT_VECTOR(_FLOAT_VECTOR, _FLOAT_VECTOR), emit_code


@intrinsic
def select(typing_context: object, condition: types.Type, if_true: types.Type, if_false: types.Type) -> _Definition:
    """Return the integer `if_true if condition else if_false` without a branch, for an unpredictable `condition`."""

    def emit_code(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: _Operands) -> ir.Value:
        result = builder.select(*args)
        result.set_metadata("unpredictable", builder.module.add_metadata([]))
        return result

    return types.int64(types.boolean, types.int64, types.int64), emit_code


@intrinsic
def multiply_add(typing_context: object, left: _VectorType, right: types.Type, addend: types.Type) -> _Definition:
    """Return `left * right + addend` of float32 lanes, fused if the processor can. The last two may be scalars."""

    def emit_code(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: _Operands) -> ir.Value:
        function_type = ir.FunctionType(_FLOAT_VECTOR.llvm_type, [_FLOAT_VECTOR.llvm_type] * len(args))
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.fmuladd.v8f32")
        operands = zip(args, signature.args, strict=True)
        return builder.call(function, [_emit_broadcast(context, builder, *operand, left) for operand in operands])

    return _FLOAT_VECTOR(_FLOAT_VECTOR, right, addend), emit_code


@intrinsic
def reduce_max(typing_context: object, vector: _VectorType) -> _Definition:
    """Return the maximum of the lanes of a float32 `vector`, none of which may be NaN."""

    def emit_code(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: _Operands) -> ir.Value:
        function_type = ir.FunctionType(ir.FloatType(), [_FLOAT_VECTOR.llvm_type])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.vector.reduce.fmax.v8f32")
        return builder.call(function, args, fastmath=("nnan", "nsz"))

    return types.float32(_FLOAT_VECTOR), emit_code


@intrinsic
def reduce_add(typing_context: object, vector: _VectorType) -> _Definition:
    """Sum a float32 `vector` in lane order, so that the rounding is the same on every processor."""

    def emit_code(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: _Operands) -> ir.Value:
        total = builder.extract_element(args[0], _INT32(0))
        for lane_index in range(1, LANE_COUNT):
            total = builder.fadd(total, builder.extract_element(args[0], _INT32(lane_index)))
        return total

    return types.float32(_FLOAT_VECTOR), emit_code


def _register_operator(
    operation: Callable[..., object], int_method: str, float_method: str | None = None, predicate: str | None = None
) -> None:
    """Overload a binary operator for vectors.

    Args:
        operation: The function from `operator`.
        int_method: The method of LLVM's `IRBuilder` that implements it for uint32 lanes.
        float_method: The same for float32 lanes.
        predicate: The comparison, such as "<", if the result is a mask.
    """

    @intrinsic
    def apply_operator(typing_context: object, left: _VectorType, right: types.Type) -> _Definition:
        def emit_code(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: _Operands) -> ir.Value:
            method_name = float_method if left == _FLOAT_VECTOR and float_method else int_method
            emit_instruction = getattr(builder, method_name)
            right_vector = _emit_broadcast(context, builder, args[1], right, left)
            if predicate:
                return emit_instruction(predicate, args[0], right_vector)
            return emit_instruction(args[0], right_vector)

        result_type = _MASK_VECTOR if predicate else left
        return result_type(left, right), emit_code

    @overload(operation, jit_options={"forceinline": True})
    def get_implementation(left: object, right: object) -> Callable[[object, object], Vector] | None:
        def call_intrinsic(left: object, right: object) -> Vector:
            return apply_operator(left, right)

        return call_intrinsic if isinstance(left, _VectorType) else None


_register_operator(operator.add, "add", "fadd")
_register_operator(operator.mul, "mul", "fmul")
_register_operator(operator.xor, "xor")
_register_operator(operator.and_, "and_")
_register_operator(operator.or_, "or_")
_register_operator(operator.rshift, "lshr")
_register_operator(operator.lt, "icmp_unsigned", "fcmp_ordered", predicate="<")
_register_operator(operator.ge, "icmp_unsigned", "fcmp_ordered", predicate=">=")
