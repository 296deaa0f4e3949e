"""A hash table that numbers positions in the order in which they are added.

It uses open addressing with linear probing. A slot holds only a position's number, and the keys are
kept in a list of their own, so a position takes about 28 bytes. Because that list is in order of
discovery, it is also the queue of a breadth-first search.
"""

import numpy as np
from numpy.typing import NDArray

from splunk_agents.perfect.keys import KEY, Keys
from splunk_env.support.compiling import inlined, kernel, prefetch

Numbers = NDArray[np.int32]
"""The numbers of positions in an index."""

MISSING = -1
"""What `find` gives for a position that is not in the index. It also marks an empty slot."""

_Words = NDArray[np.uint64]  # Keys as `[B, 2]` integers, which are quick to hash and compare.

_SLOTS_PER_KEY = 2
_GROWTH = 1.5
_PREFETCH_ROWS = 12  # Memory answers in about the time that it takes to look up this many keys.
_MULTIPLIER = np.uint64(0x9E37_79B9_7F4A_7C15)  # This is 2**64 divided by the golden ratio.


class PositionIndex:
    """Gives each distinct key a number, from 0 up. It starts with the distinct `keys`."""

    def __init__(self, keys: Keys | None = None) -> None:
        initial_keys = np.zeros(0, KEY) if keys is None else np.require(keys, KEY, ["C", "W"])
        self._count = len(initial_keys)
        self._use_storage(initial_keys)

    def __len__(self) -> int:
        return self._count

    @property
    def keys(self) -> Keys:
        """The keys, in the order of their numbers."""
        return self._storage[: self._count]

    def find(self, keys: Keys) -> Numbers:
        """Return the number of each key, or `MISSING`."""
        numbers = np.empty(len(keys), np.int32)
        _find(self._slots, _as_words(self._storage), _as_words(keys), numbers)
        return numbers

    def add(self, keys: Keys) -> Numbers:
        """Return the number of each key, and give the next free numbers to those that are new."""
        needed = self._count + len(keys)
        if needed > len(self._storage):
            storage = np.empty(int(_GROWTH * needed), KEY)
            storage[: self._count] = self.keys
            self._use_storage(storage)
        numbers = np.empty(len(keys), np.int32)
        stored = _as_words(self._storage)
        self._count = _add(self._slots, stored, self._count, _as_words(keys), numbers)
        return numbers

    def _use_storage(self, storage: Keys) -> None:
        """Keep the keys in `storage`, which already starts with them, and make slots to suit it."""
        slots = np.full(_SLOTS_PER_KEY * len(storage) + 1, MISSING, np.int32)
        stored = _as_words(storage)
        _add(slots, stored, 0, stored[: self._count], np.empty(self._count, np.int32))
        self._storage = storage
        self._slots = slots


def _as_words(keys: Keys) -> _Words:
    return np.ascontiguousarray(keys).view(np.uint64).reshape(-1, 2)


@kernel
def _find(slots: Numbers, stored: _Words, keys: _Words, numbers: Numbers) -> None:
    for row in range(len(keys)):
        _prefetch_later_rows(slots, stored, keys, row)
        numbers[row] = slots[_slot_of(slots, stored, keys[row, 0], keys[row, 1])]


@kernel
def _add(slots: Numbers, stored: _Words, count: int, keys: _Words, numbers: Numbers) -> int:
    """Add `keys` to a table that holds `count`, and return how many it holds afterwards."""
    for row in range(len(keys)):
        _prefetch_later_rows(slots, stored, keys, row)
        slot = _slot_of(slots, stored, keys[row, 0], keys[row, 1])
        if slots[slot] == MISSING:
            slots[slot] = count
            stored[count, 0] = keys[row, 0]
            stored[count, 1] = keys[row, 1]
            count += 1
        numbers[row] = slots[slot]
    return count


@inlined
def _slot_of(slots: Numbers, stored: _Words, first_word: np.uint64, second_word: np.uint64) -> int:
    """Return the slot that holds a key, or else the empty slot where it belongs."""
    slot = _first_slot(slots, first_word, second_word)
    while slots[slot] != MISSING:
        number = slots[slot]
        if stored[number, 0] == first_word and stored[number, 1] == second_word:
            break
        slot = slot + 1 if slot + 1 < len(slots) else 0
    return slot


@inlined
def _prefetch_later_rows(slots: Numbers, stored: _Words, keys: _Words, row: int) -> None:
    """Start loading what later rows will read, since a large table is not in the processor's cache.

    A look-up reads a slot and then the key that it names, so the slot is asked for first.
    """
    far_row = row + 2 * _PREFETCH_ROWS
    if far_row < len(keys):
        prefetch(slots, _first_slot(slots, keys[far_row, 0], keys[far_row, 1]), 0)
        near_row = row + _PREFETCH_ROWS
        number = slots[_first_slot(slots, keys[near_row, 0], keys[near_row, 1])]
        prefetch(stored, max(number, 0), 0)


@inlined
def _first_slot(slots: Numbers, first_word: np.uint64, second_word: np.uint64) -> int:
    """Return where the search for a key starts: a 32-bit hash, scaled to the number of slots."""
    hashed = _mixed(_mixed(first_word) ^ second_word) >> np.uint64(32)
    return int(np.int64((hashed * np.uint64(len(slots))) >> np.uint64(32)))


@inlined
def _mixed(word: np.uint64) -> np.uint64:
    product = word * _MULTIPLIER
    return product ^ (product >> np.uint64(32))
