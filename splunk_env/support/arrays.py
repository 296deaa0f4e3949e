"""Checks on the arrays that users hand to the engine and the environments."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from splunk_env.support.errors import InputError, shown

Indices = NDArray[np.intp]
"""Positions along an array's first axis, such as some of the games in a batch."""

Bytes = NDArray[np.int8]
"""Small integers, such as actions, seats or the points of cards."""

Flags = NDArray[np.bool_]
"""Booleans, usually one for each game."""


def integer_array(name: str, values: ArrayLike, count: int | None = None) -> NDArray[Any]:
    """Return `values` as a flat array of any integer dtype, with `count` entries if given."""
    array = _flat_array(name, values, count)
    if array.dtype.kind in "iu":
        return array
    if array.size == 0:  # NumPy makes floats of an empty list.
        return array.astype(np.intp)
    raise InputError(f"{name} must be integers, not {array.dtype}; convert with astype(int)")


def bounded_array(
    name: str, values: ArrayLike, high: int, count: int | None = None, dtype: type = np.intp
) -> NDArray[Any]:
    """Return `values` as a contiguous array of `dtype`, refusing any outside 0 to `high`."""
    array = integer_array(name, values, count)
    if array.size and (int(array.min()) < 0 or int(array.max()) > high):
        out_of_range = array[(array < 0) | (array > high)]
        raise InputError(f"{name} must be from 0 to {high:,}, not {out_of_range[0]}")
    return np.ascontiguousarray(array, dtype)


def mask_array(name: str, values: ArrayLike, count: int) -> Flags:
    """Return `values` as a flat array of `count` booleans."""
    array = _flat_array(name, values, count)
    if array.dtype != np.bool_:
        raise InputError(f"{name} must be booleans, one for each game, not {array.dtype}")
    return array


def _flat_array(name: str, values: ArrayLike, count: int | None) -> NDArray[Any]:
    try:
        array = np.asarray(values)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a flat array, not {shown(values)}") from None
    if array.ndim != 1 or (count is not None and len(array) != count):
        wanted = "one dimension" if count is None else f"shape ({count},), one for each game"
        raise InputError(f"{name} must have {wanted}, not shape {array.shape}")
    return array
