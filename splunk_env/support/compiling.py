"""How this project compiles a function with Numba."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils

from splunk_env.support.errors import InputError
from splunk_env.support.kernel_cache import KernelCache

F = TypeVar("F", bound=Callable[..., Any])

# Kernels allocate nothing, so they can do without Numba's runtime, which would count references
# to every array at every call. NumPy's error model leaves out the checks for division by zero.
_OPTIONS = {"nogil": True, "_nrt": False, "error_model": "numpy"}


def kernel(function: F) -> F:
    """Compile a function that Python calls. It is cached on disk if there is anywhere to write."""
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):
        compiled._cache = KernelCache(function)
    return cast(F, compiled)


def inlined(function: F) -> F:
    """Compile a helper into the kernels that call it."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(F, numba.njit(**options, **_OPTIONS)(function))


def spliced(function: F) -> F:
    """Compile a helper that calls its own kernel back. Numba cannot cache mutual recursion."""
    return cast(F, numba.njit(inline="always")(function))


class Direct:
    """Calls a kernel without Numba's look at the arguments' types, which takes 6 microseconds.

    The caller vouches that calls with the same `kind` have the same types, array layouts included.
    """

    def __init__(self, function: Any) -> None:
        self._function = function
        self._entries: dict[object, Callable[..., Any]] = {}

    def __call__(self, kind: object, *arguments: Any) -> Any:
        return self.entry(kind, arguments)(*arguments)

    def entry(self, kind: object, arguments: tuple[Any, ...]) -> Callable[..., Any]:
        """The machine code for arguments like these, compiled or loaded if need be."""
        if kind not in self._entries:
            if numba.config.DISABLE_JIT:
                raise InputError('NUMBA_DISABLE_JIT is set; unset it, or use backend="numpy"')
            self._entries[kind] = self._function.compile(tuple(map(numba.typeof, arguments)))
        return self._entries[kind]


@numba.extending.intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, array: Any, row: Any, offset: Any) -> Any:
    """In a kernel, ask for the memory `offset` bytes into a row. Past the end is harmless."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        array_type = signature.args[0]
        place = [values[1], *[cgutils.intp_t(0)] * (array_type.ndim - 1)]
        fields = context.make_array(array_type)(context, builder, values[0])
        start = cgutils.get_item_pointer(context, builder, array_type, fields, place)
        address = cgutils.pointer_add(builder, start, values[2], cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, (1, 3, 1))])  # to write, L1, data

    return numba.void(array, numba.uint64, numba.int64), emit


@numba.extending.intrinsic  # type: ignore[untyped-decorator]
def fetch_add(_: Any, counters: Any, index: Any, amount: Any) -> Any:
    """In a kernel, add to an int64 that threads share, and give what it was before."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        fields = context.make_array(signature.args[0])(context, builder, values[0])
        return builder.atomic_rmw(
            "add", builder.gep(fields.data, values[1:2]), values[2], "acq_rel"
        )

    return numba.int64(counters, numba.int64, numba.int64), emit
