"""SIMD vectors for kernels: short arrays that are values, and stay in the processor's registers.

Numba vectorises a loop only through memory, and only where it can prove that arrays do not overlap.
That is too slow for a small network, so this module teaches Numba a `Vector` type. In a kernel:

    sums = add(row(weights.first, 3), row(weights.first, 7))    # Load two rows and add them.
    hidden = maximum(sums, 0)                                   # A number stands for a vector.
    value = dot(hidden, row(weights.skip, 0))

A vector's elements are its *lanes*. The array must be a field of a struct, because only then is
the length of a row known at compile time.

Each public function is a Numba intrinsic, which Python cannot call. Numba calls it while compiling,
with the *types* of the arguments. It returns the call's signature and a function, `emit`, that
writes the LLVM instructions.
"""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.datamodel import DataModelManager
from numba.core.typing import Context as TypingContext
from numba.core.typing import Signature
from numba.extending import intrinsic, models, register_model

from splunk_env.support.compiling import Intrinsic


class Vector(types.Type):  # type: ignore[misc]
    """Numba's type for `lanes` numbers of one `dtype`."""

    def __init__(self, dtype: types.Number, lanes: int) -> None:
        self.dtype = dtype
        self.lanes = lanes
        self.is_float = isinstance(dtype, types.Float)
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    """Tells Numba to represent a `Vector` as an LLVM vector."""

    def __init__(self, manager: DataModelManager, vector_type: Vector) -> None:
        lane_type = manager.lookup(vector_type.dtype).get_value_type()
        super().__init__(manager, vector_type, ir.VectorType(lane_type, vector_type.lanes))


@intrinsic  # type: ignore[untyped-decorator]
def row(_: TypingContext, array: types.NestedArray, index: types.Integer) -> Intrinsic:
    """Load `array[index]` as a vector. An array of one dimension is its own row 0."""
    vector = Vector(array.dtype, array.shape[-1])

    def emit(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, values: Sequence[ir.Value]
    ) -> ir.Value:
        return builder.load(_row_address(context, builder, array, vector, *values), align=1)

    return vector(array, types.intp), emit


@intrinsic  # type: ignore[untyped-decorator]
def set_row(
    _: TypingContext, array: types.NestedArray, index: types.Integer, vector: Vector
) -> Intrinsic:
    """Store `vector` as `array[index]`, taking the array as rows of the vector's own length."""

    def emit(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, values: Sequence[ir.Value]
    ) -> None:
        array_value, index_value, vector_value = values
        address = _row_address(context, builder, array, vector, array_value, index_value)
        builder.store(vector_value, address, align=1)

    return types.void(array, types.intp, vector), emit


@intrinsic  # type: ignore[untyped-decorator]
def dot(_: TypingContext, first: Vector, second: Vector) -> Intrinsic:
    """Return the dot product: a float32 for floats, and an int32 for integers."""

    def emit(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, values: Sequence[ir.Value]
    ) -> ir.Value:
        products = _products(builder, first, *values)
        total = _sum_down_to(1, builder, first, products)
        return builder.extract_element(total, cgutils.int32_t(0))

    return _sum_type(first)(first, second), emit


@intrinsic  # type: ignore[untyped-decorator]
def matrix_times_vector(_: TypingContext, matrix: types.NestedArray, vector: Vector) -> Intrinsic:
    """Return `matrix @ vector`. The number of rows must be a power of two."""
    rows = matrix.shape[0]

    def emit(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, values: Sequence[ir.Value]
    ) -> ir.Value:
        matrix_value, vector_value = values
        partial_sums = []
        for i in range(rows):
            index = cgutils.intp_t(i)
            address = _row_address(context, builder, matrix, vector, matrix_value, index)
            products = _products(builder, vector, builder.load(address, align=1), vector_value)
            partial_sums.append(_sum_down_to(rows, builder, vector, products))
        return _sum_each(builder, vector, partial_sums)

    return Vector(_sum_type(vector), rows)(matrix, vector), emit


def _lanewise(operation: Callable[[ir.IRBuilder, Vector, ir.Value, ir.Value], ir.Value]) -> Any:
    """Make an intrinsic that applies `operation` to each lane of two vectors.

    The second operand may also be a number, which stands for a vector of that number.
    """

    @intrinsic  # type: ignore[untyped-decorator]
    def function(_: TypingContext, first: Vector, second: Vector | types.Number) -> Intrinsic:
        second_is_number = not isinstance(second, Vector)

        def emit(
            context: BaseContext, builder: ir.IRBuilder, _: Signature, values: Sequence[ir.Value]
        ) -> ir.Value:
            left, right = values
            if second_is_number:
                right = _broadcast(builder, right, left.type)
            return operation(builder, first, left, right)

        return first(first, first.dtype if second_is_number else second), emit

    return function


def _add(builder: ir.IRBuilder, vector: Vector, left: ir.Value, right: ir.Value) -> ir.Value:
    return builder.fadd(left, right) if vector.is_float else builder.add(left, right)


def _multiply(builder: ir.IRBuilder, vector: Vector, left: ir.Value, right: ir.Value) -> ir.Value:
    return builder.fmul(left, right) if vector.is_float else builder.mul(left, right)


def _greater(builder: ir.IRBuilder, vector: Vector, left: ir.Value, right: ir.Value) -> ir.Value:
    compare = builder.fcmp_ordered if vector.is_float else builder.icmp_signed
    return compare(">", left, right)


def _maximum(builder: ir.IRBuilder, vector: Vector, left: ir.Value, right: ir.Value) -> ir.Value:
    return builder.select(_greater(builder, vector, left, right), left, right)


def _minimum(builder: ir.IRBuilder, vector: Vector, left: ir.Value, right: ir.Value) -> ir.Value:
    return builder.select(_greater(builder, vector, left, right), right, left)


def _shift_right(builder: ir.IRBuilder, _: Vector, left: ir.Value, right: ir.Value) -> ir.Value:
    return builder.ashr(left, right)


def _where_positive(
    builder: ir.IRBuilder, vector: Vector, left: ir.Value, right: ir.Value
) -> ir.Value:
    zeros = ir.Constant(left.type, None)
    return builder.select(_greater(builder, vector, right, zeros), left, zeros)


add = _lanewise(_add)
multiply = _lanewise(_multiply)
maximum = _lanewise(_maximum)
minimum = _lanewise(_minimum)
shift_right = _lanewise(_shift_right)
where_positive = _lanewise(_where_positive)
"""Keep the first vector's lanes where the second is above 0, and set the others to 0."""


def _row_address(
    context: BaseContext,
    builder: ir.IRBuilder,
    array: types.NestedArray,
    vector: Vector,
    array_value: ir.Value,
    index: ir.Value,
) -> ir.Value:
    start = context.make_array(array)(context, builder, array_value).data
    address = builder.gep(start, [builder.mul(index, index.type(vector.lanes))])
    return builder.bitcast(address, context.get_value_type(vector).as_pointer())


def _select_lanes(
    builder: ir.IRBuilder, lanes: Sequence[int], first: ir.Value, second: ir.Value | None = None
) -> ir.Value:
    """Build a vector from some `lanes` of `first`. The lanes of `second` are numbered after it."""
    mask = ir.Constant(ir.VectorType(cgutils.int32_t, len(lanes)), list(lanes))
    return builder.shuffle_vector(first, first if second is None else second, mask)


def _broadcast(builder: ir.IRBuilder, number: ir.Value, vector_type: ir.VectorType) -> ir.Value:
    in_lane_0 = builder.insert_element(ir.Constant(vector_type, None), number, cgutils.int32_t(0))
    return _select_lanes(builder, [0] * vector_type.count, in_lane_0)


def _sum_type(vector: Vector) -> types.Number:
    return types.float32 if vector.is_float else types.int32


def _products(builder: ir.IRBuilder, vector: Vector, left: ir.Value, right: ir.Value) -> ir.Value:
    """Return a vector whose lanes add up to the dot product."""
    if vector.is_float or vector.dtype == types.int32:
        return _multiply(builder, vector, left, right)
    # Most processors multiply 16-bit lanes and add neighbouring products in one instruction.
    wide = ir.VectorType(cgutils.int32_t, vector.lanes)
    products = builder.mul(builder.sext(left, wide), builder.sext(right, wide))
    even = _select_lanes(builder, range(0, vector.lanes, 2), products)
    odd = _select_lanes(builder, range(1, vector.lanes, 2), products)
    return builder.add(even, odd)


def _sum_down_to(lanes: int, builder: ir.IRBuilder, vector: Vector, value: ir.Value) -> ir.Value:
    """Add a vector's two halves until it has only so many `lanes`.

    The order of the additions is fixed, so a sum of floats is the same on every processor.
    """
    while value.type.count > lanes:
        half = value.type.count // 2
        low = _select_lanes(builder, range(half), value)
        high = _select_lanes(builder, range(half, 2 * half), value)
        value = _add(builder, vector, low, high)
    return value


def _sum_each(builder: ir.IRBuilder, vector: Vector, values: list[ir.Value]) -> ir.Value:
    """Turn n vectors of n lanes into one, whose lane i is the sum of vector i.

    Each round merges pairs of vectors and halves the lanes that each sum takes up, so that no lane
    of an addition is wasted.
    """
    lanes_of_a_pair = range(2 * len(values))
    while len(values) > 1:
        half = len(values) // 2  # After this round, each sum takes up this many lanes.
        low_lanes = [lane for lane in lanes_of_a_pair if lane // half % 2 == 0]
        high_lanes = [lane for lane in lanes_of_a_pair if lane // half % 2 == 1]
        merged = []
        for first, second in zip(values[::2], values[1::2], strict=True):
            low = _select_lanes(builder, low_lanes, first, second)
            high = _select_lanes(builder, high_lanes, first, second)
            merged.append(_add(builder, vector, low, high))
        values = merged
    return values[0]
