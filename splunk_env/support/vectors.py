"""Short vectors as values in a kernel, which stay in the processor's vector registers.

Numba vectorises a loop only through memory, and only where it can prove that arrays do not overlap.
A vector here is one row of an array that is a field of a record, whose width is a constant.
Where the second operand is a number, it stands for a vector of that number.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model


class Vector(types.Type):  # type: ignore[misc]
    """Numba's type for `lanes` numbers of one `dtype`."""

    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes, self.is_float = dtype, lanes, isinstance(dtype, types.Float)
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Vector) -> None:
        lane = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(lane, kind.lanes))


@intrinsic  # type: ignore[untyped-decorator]
def row(_: Any, array: Any, index: Any) -> Any:
    """`array[index]`. An array of one dimension is its own row 0."""
    kind = Vector(array.dtype, array.shape[-1])

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, kind, *values), align=1)

    return kind(array, types.intp), emit


@intrinsic  # type: ignore[untyped-decorator]
def set_row(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """The inverse of `row`. The array is taken as rows of the vector's own width."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, vector, *values[:2]), align=1)

    return types.void(array, types.intp, vector), emit


@intrinsic  # type: ignore[untyped-decorator]
def dot(_: Any, first: Any, second: Any) -> Any:
    """The sum of the products: float32 for float32, and int32, exactly, for integers."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        total = _folded(builder, first, _products(builder, first, *values), 1)
        return builder.extract_element(total, cgutils.int32_t(0))

    return _sum_type(first)(first, second), emit


@intrinsic  # type: ignore[untyped-decorator]
def dots(_: Any, matrix: Any, vector: Any) -> Any:
    """The `dot` of each row of `matrix` with `vector`. It needs a power of two of rows."""
    rows = matrix.shape[0]

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sums = []
        for j in range(rows):
            address = _address(context, builder, matrix, vector, values[0], cgutils.intp_t(j))
            products = _products(builder, vector, builder.load(address, align=1), values[1])
            sums.append(_folded(builder, vector, products, rows))
        # Two rows at a time share a vector, so that no lane of an addition is wasted.
        while (half := len(sums) // 2) >= 1:
            halves = [[i for i in range(2 * rows) if i // half % 2 == k] for k in (0, 1)]
            sums = [
                _plus(builder, vector)(*(_lanes(builder, a, chosen, b) for chosen in halves))
                for a, b in zip(sums[::2], sums[1::2], strict=True)
            ]
        return sums[0]

    return Vector(_sum_type(vector), rows)(matrix, vector), emit


def _lanewise(operation: Callable[[Any, bool, Any, Any], Any]) -> Any:
    """A function of two vectors, from what it does to their LLVM values."""

    @intrinsic  # type: ignore[untyped-decorator]
    def function(_: Any, first: Any, second: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            a, b = values
            if not isinstance(second, Vector):
                one = builder.insert_element(ir.Constant(a.type, None), b, cgutils.int32_t(0))
                b = _lanes(builder, one, [0] * first.lanes)
            return operation(builder, first.is_float, a, b)

        return first(first, second if isinstance(second, Vector) else first.dtype), emit

    return function


def _above(builder: Any, is_float: bool, a: Any, b: Any) -> Any:
    return (builder.fcmp_ordered if is_float else builder.icmp_signed)(">", a, b)


def _where_positive(builder: Any, is_float: bool, a: Any, b: Any) -> Any:
    zero = ir.Constant(a.type, None)
    return builder.select(_above(builder, is_float, b, zero), a, zero)


add = _lanewise(lambda llvm, is_float, a, b: (llvm.fadd if is_float else llvm.add)(a, b))
multiply = _lanewise(lambda llvm, is_float, a, b: (llvm.fmul if is_float else llvm.mul)(a, b))
maximum = _lanewise(lambda llvm, is_float, a, b: llvm.select(_above(llvm, is_float, a, b), a, b))
minimum = _lanewise(lambda llvm, is_float, a, b: llvm.select(_above(llvm, is_float, a, b), b, a))
shifted = _lanewise(lambda llvm, is_float, a, b: llvm.ashr(a, b))
where_positive = _lanewise(_where_positive)
"""The first vector where the second is above 0, and 0 elsewhere."""


def _address(context: Any, builder: Any, array: Any, kind: Vector, value: Any, index: Any) -> Any:
    start = context.make_array(array)(context, builder, value).data
    address = builder.gep(start, [builder.mul(index, index.type(kind.lanes))])
    return builder.bitcast(address, context.get_value_type(kind).as_pointer())


def _lanes(builder: Any, vector: Any, chosen: Any, more: Any = None) -> Any:
    """The `chosen` lanes of `vector`, which those of `more` follow."""
    mask = ir.Constant(ir.VectorType(cgutils.int32_t, len(chosen)), list(chosen))
    return builder.shuffle_vector(vector, more or vector, mask)


def _sum_type(kind: Vector) -> Any:
    return types.float32 if kind.is_float else types.int32


def _plus(builder: Any, kind: Vector) -> Any:
    return builder.fadd if kind.is_float else builder.add


def _products(builder: Any, kind: Vector, a: Any, b: Any) -> Any:
    """Lanes whose sum is the dot product."""
    if kind.is_float:
        return builder.fmul(a, b)
    if kind.dtype == types.int32:
        return builder.mul(a, b)
    wide = ir.VectorType(cgutils.int32_t, kind.lanes)
    products = builder.mul(builder.sext(a, wide), builder.sext(b, wide))
    # Multiplying, and adding neighbours, is one instruction on most processors.
    return builder.add(*(_lanes(builder, products, range(k, kind.lanes, 2)) for k in (0, 1)))


def _folded(builder: Any, kind: Vector, vector: Any, lanes: int) -> Any:
    """`vector`, with its halves added until so many `lanes` are left, always in the same order."""
    while (half := vector.type.count // 2) >= lanes:
        halves = (_lanes(builder, vector, range(k, k + half)) for k in (0, half))
        vector = _plus(builder, kind)(*halves)
    return vector
