"""A `State` seen through one-dimensional arrays.

NumPy evaluates `flat[indices]` several times faster than `table[rows, columns]`. So the NumPy back
end works with these flat indices:

- a *pile index* is `game * (S + 2) + pile`, and indexes `first`, `last`, `size` and so on;
- a *card offset* is `game * N`, and adding a card to it indexes `face` and `next`;
- an *entry index* is `game * F + stack`, and locates that stack in the observations.

Every array here is a view, so writing to it changes the state.
"""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from splunk_env.engine.state import Games, State
from splunk_env.observation import HEIGHT_SCALE, HEIGHTS, PENDING, STOCKS, TOP_SCALE, TOPS, TOTALS
from splunk_env.rules import Rules
from splunk_env.support.arrays import Bytes, Indices
from splunk_env.view import PLACING

Integers = NDArray[np.integer[Any]]
"""Integers of whichever width the state stores them in."""

StockSizes = tuple[NDArray[np.uint8], NDArray[np.uint8]]
"""The size of seat 0's stock in each game, and then that of seat 1's."""

_TWO_TRUES = np.uint16(0x0101)
"""Two neighbouring `True` entries of an action mask, read as one number."""

_KEPT_ON_RESTART = ("given_deals", "rewards", "terminated", "truncated")


class FlatState:
    """Flat views of a state, with the writes that keep its observations and masks up to date."""

    def __init__(self, state: State, rules: Rules) -> None:
        self.state = state
        self.rules = rules
        self.num_stacks = rules.stacks
        self.pack_size = len(rules.pack)
        num_stacks = rules.stacks

        self.piles = state.piles.reshape(-1)
        self.first = self.piles["first"]
        self.last = self.piles["last"]
        self.size = self.piles["size"]
        self.total = self.piles["total"]
        self.top = self.piles["top"]
        self.known = self.piles["known"]

        self.cards = state.cards.reshape(-1)
        self.face = self.cards["face"]
        self.next = self.cards["next"]

        # Each of these starts at one block of the first observation, so an entry index finds the
        # same stack in all three.
        observations = state.observation.reshape(-1)
        self._total_entries = observations[TOTALS * num_stacks :]
        self._top_entries = observations[TOPS * num_stacks :]
        self._height_entries = observations[HEIGHTS * num_stacks :]

        # Dividing by these arrays gives float32, and is faster than dividing by scalars.
        self._total_scale = np.array(rules.limit, np.float32)
        self._top_scale = np.array(TOP_SCALE, np.float32)
        self._height_scale = np.array(HEIGHT_SCALE, np.float32)
        self._stock_scale = np.array(self.pack_size, np.float32)

        # The remaining views are `[B]`, and are indexed by game.
        self._stock_sizes = list(state.piles["size"].T[num_stacks:])
        self._own_stock_entries = state.observation[:, STOCKS * num_stacks]
        self._opponent_stock_entries = state.observation[:, STOCKS * num_stacks + 1]
        self._pending_entries = as_rows(
            state.observation[:, PENDING * num_stacks : (PENDING + 1) * num_stacks]
        )
        # A mask is written two entries at a time. Its last pair is for a call and a pass.
        *self._placement_mask_pairs, self._call_mask_pair = state.action_mask.view(np.uint16).T
        self._replaced_on_restart = [
            array if array.ndim == 1 else as_rows(array)
            for name, array in state._asdict().items()
            if name not in _KEPT_ON_RESTART
        ]

        # Row s marks stack s as pending. The last row, which `PLACING` indexes, marks none.
        self._one_hot_pending = as_rows(np.eye(num_stacks + 1, num_stacks, dtype=np.float32))

    def entry_indices(self, games: Indices, stacks: Indices) -> Indices:
        """Return the entry index of a stack in each game."""
        entries: Indices = games * self.state.observation.shape[1] + stacks
        return entries

    def stock_sizes(self, games: Games) -> StockSizes:
        """Return the sizes of the stocks as contiguous copies, on which arithmetic is fast."""
        seat_0, seat_1 = self._stock_sizes
        return seat_0[games].copy(), seat_1[games].copy()

    def set_stacks(
        self, stacks: Indices, entries: Indices, totals: Integers, tops: Integers, heights: Integers
    ) -> None:
        """Set what some stacks show, both in their piles and in the observations.

        `stacks` are pile indices, and `entries` are the matching entry indices. The other
        arguments broadcast against them.
        """
        self.total[stacks] = totals
        self.top[stacks] = tops
        self.size[stacks] = heights
        self._total_entries[entries] = totals / self._total_scale
        self._top_entries[entries] = tops / self._top_scale
        self._height_entries[entries] = heights / self._height_scale

    def give_move(self, games: Games, players: Bytes, pending: Bytes, sizes: StockSizes) -> None:
        """Set who acts in each game and on which stack, with their mask and their observation."""
        self.state.player[games] = players
        self.state.pending[games] = pending
        self._pending_entries[games] = self._one_hot_pending.take(pending)

        may_place = (pending == PLACING) * _TWO_TRUES
        for pair in self._placement_mask_pairs:
            pair[games] = may_place
        self._call_mask_pair[games] = may_place ^ _TWO_TRUES

        own_sizes, opponent_sizes = _swapped_for_seat_1(sizes, players)
        self._own_stock_entries[games] = own_sizes / self._stock_scale
        self._opponent_stock_entries[games] = opponent_sizes / self._stock_scale

    def replace_games(self, games: Indices, source: Self) -> None:
        """Copy `games` from another state, keeping the rewards and flags of those they replace."""
        for array, source_array in zip(
            self._replaced_on_restart, source._replaced_on_restart, strict=True
        ):
            array[games] = source_array[games]


def as_rows(array: NDArray[Any]) -> NDArray[np.void]:
    """View a `[B, K]` array as B opaque items, each of which NumPy copies in one go."""
    row_bytes = array.itemsize * array.shape[1]
    return array.view(f"V{row_bytes}")[:, 0]


def _swapped_for_seat_1(sizes: StockSizes, players: Bytes) -> StockSizes:
    """Swap the two sizes where seat 1 acts. This XOR swap is faster than `np.where`."""
    seat_0, seat_1 = sizes
    difference = (seat_0 ^ seat_1) * players.view(np.uint8)
    return seat_0 ^ difference, seat_1 ^ difference
