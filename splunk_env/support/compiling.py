"""How this project compiles functions with Numba.

There are three decorators:

- `kernel` is for a function that Python calls, or that calls itself.
- `inlined` is for a helper that only compiled code calls. It costs no function call.
- `spliced` is for a helper that calls its own kernel back.

None of these functions may allocate memory, so their callers pass in every array that they need.
They run without the GIL, do not check indices, and do not raise on division by zero.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Context as TypingContext
from numba.core.typing import Signature

from splunk_env.support.errors import InputError
from splunk_env.support.kernel_cache import KernelCache

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])

Emit = Callable[[BaseContext, ir.IRBuilder, Signature, Sequence[ir.Value]], ir.Value | None]
Intrinsic = tuple[Signature, Emit]
"""What a Numba intrinsic returns: its signature, and a function that writes its LLVM code."""

# Code that allocates nothing can do without Numba's runtime (`_nrt`), which would count references
# to every array at every call. NumPy's error model leaves out the checks for division by zero.
_OPTIONS = {"nogil": True, "_nrt": False, "error_model": "numpy"}

# These are the last three arguments of `llvm.prefetch`.
_FOR_WRITING = 1
_INTO_NEAREST_CACHE = 3
_AS_DATA = 1


def kernel(function: FunctionT) -> FunctionT:
    """Compile a function that Python calls. It is cached on disk if there is anywhere to write."""
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):
        compiled._cache = KernelCache(function)
    return cast(FunctionT, compiled)


def inlined(function: FunctionT) -> FunctionT:
    """Compile a helper into the kernels that call it. Python cannot call it."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(FunctionT, numba.njit(**options, **_OPTIONS)(function))


def spliced(function: FunctionT) -> FunctionT:
    """Paste a helper's body into the kernel that calls it, before that kernel is compiled.

    Numba cannot cache functions that call each other in a circle. When a spliced helper calls its
    kernel back, Numba sees just one function that calls itself, which it can cache. Splicing
    compiles more slowly than `inlined`, so use it only for that.
    """
    return cast(FunctionT, numba.njit(inline="always")(function))


class Direct:
    """Calls a kernel's machine code directly, for kernels that are called very often.

    An ordinary call spends about 6 microseconds on inspecting the types of its arguments. Here the
    caller gives each call a `kind`, which is any hashable label, and promises that calls of the
    same kind have the same argument types, including the arrays' layouts.
    """

    def __init__(self, function: Any) -> None:
        self._function = function
        self._entries: dict[object, Callable[..., Any]] = {}

    def __call__(self, kind: object, *arguments: Any) -> Any:
        return self.entry(kind, arguments)(*arguments)

    def entry(self, kind: object, arguments: tuple[Any, ...]) -> Callable[..., Any]:
        """Return the machine code for arguments like these, compiling or loading it if need be."""
        if kind not in self._entries:
            if numba.config.DISABLE_JIT:
                raise InputError('NUMBA_DISABLE_JIT is set; unset it, or use backend="numpy"')
            argument_types = tuple(numba.typeof(argument) for argument in arguments)
            self._entries[kind] = self._function.compile(argument_types)
        return self._entries[kind]


@numba.extending.intrinsic  # type: ignore[untyped-decorator]
def prefetch(
    _: TypingContext, array: types.Array, row: types.Integer, offset: types.Integer
) -> Intrinsic:
    """In a kernel, ask the processor to fetch the memory `offset` bytes into `array[row]`.

    This is only a hint, so an address past the end of the array is harmless.
    """

    def emit(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, values: Sequence[ir.Value]
    ) -> None:
        array_value, row_value, offset_value = values
        indices = [row_value] + [cgutils.intp_t(0)] * (array.ndim - 1)
        array_fields = context.make_array(array)(context, builder, array_value)
        row_start = cgutils.get_item_pointer(context, builder, array, array_fields, indices)
        address = cgutils.pointer_add(builder, row_start, offset_value, cgutils.voidptr_t)

        flags = [cgutils.int32_t(flag) for flag in (_FOR_WRITING, _INTO_NEAREST_CACHE, _AS_DATA)]
        arguments = [address, *flags]
        function_type = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        builder.call(function, arguments)

    return numba.void(array, numba.uint64, numba.int64), emit


@numba.extending.intrinsic  # type: ignore[untyped-decorator]
def fetch_add(
    _: TypingContext, counters: types.Array, index: types.Integer, amount: types.Integer
) -> Intrinsic:
    """In a kernel, add `amount` to the int64 `counters[index]` atomically. Return its old value."""

    def emit(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, values: Sequence[ir.Value]
    ) -> ir.Value:
        counters_value, index_value, amount_value = values
        array_fields = context.make_array(counters)(context, builder, counters_value)
        address = builder.gep(array_fields.data, [index_value])
        return builder.atomic_rmw("add", address, amount_value, "acq_rel")

    return numba.int64(counters, numba.int64, numba.int64), emit
