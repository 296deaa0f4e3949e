"""Sorting each game's stacks, so that a network sees equivalent positions as the same.

All that is known about a stack is packed into one integer key, with the most significant field in
the highest bits. One call of NumPy's `sort` then orders the stacks of a whole batch, and the fields
are unpacked from the sorted keys. This does without an `argsort` and a gather for every field.
"""

from typing import NamedTuple

import numpy as np

from splunk_env.view import Ints


class BitField(NamedTuple):
    """The `width` bits of a key that start at bit `shift`. A key is the sum of its fields."""

    shift: int
    width: int

    def pack(self, values: Ints) -> Ints:
        """Move `values`, which must fit the field, to its bits."""
        return values << self.shift

    def unpack(self, keys: Ints) -> Ints:
        """Read the field from `keys`."""
        return (keys >> self.shift) & ((1 << self.width) - 1)


STACK_INDEX = BitField(shift=0, width=3)
"""The stack's index in the game. It is the lowest field of every key, so it breaks ties."""

PENDING_FIRST = np.int32(-(1 << 24))
"""Added to the key of the pending stack, this sorts it first. All fields lie below bit 24."""
