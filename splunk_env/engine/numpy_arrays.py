"""A `State` seen through flat arrays, which NumPy indexes several times faster than tables.

So `stack` and `stock` index all games' piles, `cards` is where a game's cards start, and `entry`
is a stack's total among all the observations.
"""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from splunk_env.engine.state import State
from splunk_env.observation import HEIGHT_SCALE, HEIGHTS, PENDING, STOCKS, TOP_SCALE, TOPS, TOTALS
from splunk_env.rules import Rules
from splunk_env.support.arrays import Bytes, Indices
from splunk_env.view import PLACING

Numbers = NDArray[Any]
Games = Indices | slice

_BOTH = np.uint16(0x0101)  # two true entries of a mask


class Arrays:
    """The views, and the writes that keep the observations and masks in line with the games."""

    def __init__(self, state: State, rules: Rules) -> None:
        self.state, self.rules = state, rules
        self.stacks, self.pack_size = rules.stacks, len(rules.pack)
        piles, cards = state.piles.reshape(-1), state.cards.reshape(-1)
        self.first, self.last, self.size = piles["first"], piles["last"], piles["size"]
        self.total, self.top, self.known = piles["total"], piles["top"], piles["known"]
        self.cards, self.face, self.next = cards, cards["face"], cards["next"]

        stacks, observation = self.stacks, state.observation
        self._stock_sizes = list(state.piles["size"].T[stacks:])
        self._stock_entries = list(observation.T[STOCKS * stacks :])
        self._stack_entries = [
            (observation.reshape(-1)[part * stacks :], np.array(scale, np.float32))
            for part, scale in ((TOTALS, rules.limit), (TOPS, TOP_SCALE), (HEIGHTS, HEIGHT_SCALE))
        ]
        self._flags = rows(observation[:, PENDING * stacks : (PENDING + 1) * stacks])
        self._flags_by_pending = rows(np.eye(stacks + 1, stacks, dtype=np.float32))
        self._mask_pairs = list(state.action_mask.view(np.uint16).T)
        self._slots = [
            array if array.ndim == 1 else rows(array)
            for name, array in state._asdict().items()
            if name not in ("given", "rewards", "terminated", "truncated")
        ]

    def entry(self, games: Indices, s: Numbers) -> Indices:
        """Where stack `s` is among the observations."""
        entry: Indices = games * self.state.observation.shape[1] + s
        return entry

    def stock_sizes(self, games: Games) -> tuple[Numbers, Numbers]:
        """The size of each seat's stock, copied so that arithmetic on it is vectorised."""
        first, second = self._stock_sizes
        return first[games].copy(), second[games].copy()

    def set_stacks(self, stack: Indices, entry: Indices, total: Any, top: Any, height: Any) -> None:
        """Change stacks, and the three entries of each observation that show them."""
        self.total[stack], self.top[stack], self.size[stack] = total, top, height
        for (entries, scale), value in zip(self._stack_entries, (total, top, height), strict=True):
            entries[entry] = value / scale

    def give_move(
        self, games: Games, player: Bytes, pending: Bytes, sizes: tuple[Numbers, Numbers]
    ) -> None:
        """Set who acts and on what, with their mask and the stocks' `sizes` as they see them."""
        self.state.player[games], self.state.pending[games] = player, pending
        self._flags[games] = self._flags_by_pending.take(pending)
        placing = (pending == PLACING) * _BOTH
        for pair in self._mask_pairs[:-1]:
            pair[games] = placing
        self._mask_pairs[-1][games] = placing ^ _BOTH
        swap = (sizes[0] ^ sizes[1]) * player.view(np.uint8)
        for entries, size in zip(self._stock_entries, sizes, strict=True):
            entries[games] = (size ^ swap) / np.float32(self.pack_size)

    def take_over(self, games: Indices, other: Self) -> None:
        """Copy these games from another state, but keep how the last ones here ended."""
        for mine, theirs in zip(self._slots, other._slots, strict=True):
            mine[games] = theirs[games]


def rows(array: NDArray[Any]) -> NDArray[np.void]:
    """`[B, K]` as B opaque items, which NumPy copies whole."""
    return array.view(f"V{array.itemsize * array.shape[1]}")[:, 0]
