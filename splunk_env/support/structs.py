"""C-like structs for compiled code, each declared once as a class with annotated fields.

Our Numba kernels allocate nothing, so their working memory is made in Python and passed in as
NumPy structured values. The class documents the fields and types them, and its annotations give
the memory layout:

    class Tally(Struct):
        games: int
        wins: Annotated[Array, array_of(np.int16, 2)]

    tally = new_struct(Tally)
    tally.wins[0] += 1  # This line works both in Python and in a kernel.

A field is an `int`, a `float`, a `bool`, one of the sized numbers below, an array, or another
struct. Structs are passed by reference, so Python sees what a kernel writes.
"""

from functools import cache
from typing import Annotated, Any, Protocol, TypeVar, cast, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
"""An array field. The `array_of` beside it gives its element type and its shape."""

Int8 = Annotated[int, np.int8]
UInt8 = Annotated[int, np.uint8]
UInt16 = Annotated[int, np.uint16]
Float32 = Annotated[float, np.float32]

_CACHE_LINE_BYTES = 64
_PYTHON_SCALARS = {int: np.int64, float: np.float64, bool: np.bool_}


class Struct:
    """The base of every struct declaration. Make values with `new_struct` or `new_structs`."""


StructT = TypeVar("StructT", bound=Struct)
StructT_co = TypeVar("StructT_co", bound=Struct, covariant=True)


class Structs(Protocol[StructT_co]):
    """A one-dimensional array of structs, as a kernel sees it."""

    def __len__(self) -> int: ...

    def __getitem__(self, index: int | np.uint64, /) -> StructT_co: ...


def array_of(element: type, *shape: int) -> np.dtype[Any]:
    """Return the layout of an array field with a fixed shape."""
    return np.dtype((_field_dtype(element), shape))


def dtype_of(struct: type) -> np.dtype[np.void]:
    """Return the NumPy dtype of a struct, with its fields aligned as C would align them."""
    return _cached_dtype(struct)  # The wrapper is for mypy, which finds `type[Struct]` unhashable.


@cache
def _cached_dtype(struct: type) -> np.dtype[np.void]:
    annotations = get_type_hints(struct, include_extras=True)
    fields = [(name, _field_dtype(annotation)) for name, annotation in annotations.items()]
    return np.dtype(fields, align=True)


def new_struct(struct: type[StructT]) -> StructT:
    """Return one struct filled with zeros, whose fields can be read and set as attributes."""
    return first_struct(struct, new_structs(struct, 1))


def new_structs(struct: type[Struct], count: int) -> Array:
    """Return `[count]` structs filled with zeros. In Python, `array["field"]` selects a field."""
    return _aligned_zeros(count, dtype_of(struct))


def first_struct(struct: type[StructT], array: Array) -> StructT:
    """Return a reference to `array[0]`, whose fields can be read and set as attributes."""
    return cast(StructT, array.view((np.record, dtype_of(struct)))[0])


def _field_dtype(annotation: Any) -> np.dtype[Any]:
    if get_origin(annotation) is Annotated:
        annotation = get_args(annotation)[1]
    if isinstance(annotation, type) and issubclass(annotation, Struct):
        return dtype_of(annotation)
    dtype: np.dtype[Any] = np.dtype(_PYTHON_SCALARS.get(annotation, annotation))
    return dtype


def _aligned_zeros(count: int, dtype: np.dtype[np.void]) -> Array:
    """Start the array on a cache line, so that vector loads cross as few lines as possible."""
    size = count * dtype.itemsize
    memory = np.zeros(size + _CACHE_LINE_BYTES, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE_BYTES
    return memory[start : start + size].view(dtype)
