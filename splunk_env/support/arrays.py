"""Checks on the arrays that users hand to the engine and the environments."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from splunk_env.support.errors import InputError, shown

Indices = NDArray[np.intp]
Bytes = NDArray[np.int8]
Flags = NDArray[np.bool_]


def integer_array(name: str, values: ArrayLike, count: int | None = None) -> NDArray[Any]:
    """`values` as `[count]` integers of any dtype."""
    array = _vector(name, values, count)
    if array.dtype.kind in "iu":
        return array
    if array.size:
        raise InputError(f"{name} must be integers, not {array.dtype}; convert with astype(int)")
    return array.astype(np.intp)


def bounded_array(
    name: str, values: ArrayLike, high: int, count: int | None = None, dtype: type = np.intp
) -> NDArray[Any]:
    """`values` as `[count]` integers from 0 to `high`."""
    array = integer_array(name, values, count)
    if array.size and not 0 <= int(array.min()) <= int(array.max()) <= high:
        strange = array[(array < 0) | (array > high)][0]
        raise InputError(f"{name} must be from 0 to {high:,}, not {strange}")
    return np.ascontiguousarray(array, dtype)


def mask_array(name: str, values: ArrayLike, count: int) -> Flags:
    """`values` as `[count]` booleans."""
    array = _vector(name, values, count)
    if array.dtype != np.bool_:
        raise InputError(f"{name} must be booleans, one for each game, not {array.dtype}")
    return array


def _vector(name: str, values: ArrayLike, count: int | None) -> NDArray[Any]:
    try:
        array = np.asarray(values)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a flat array, not {shown(values)}") from None
    if array.ndim != 1 or count not in (None, len(array)):
        wanted = "one dimension" if count is None else f"shape ({count},), one for each game"
        raise InputError(f"{name} must have {wanted}, not shape {array.shape}")
    return array
