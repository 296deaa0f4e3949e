"""One sweep of value iteration: the Bellman equations, applied to every board once.

The sweep is of the Gauss-Seidel type. It updates the table in place, from the highest level of
boards to the lowest, so the board that a pass leads to has always been updated already. Boards of
one level never lead to one another, so threads can divide a level between them without changing
any result.
"""

import math
from concurrent.futures import Executor
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from splunk_agents.solver.boards import Boards, all_boards
from splunk_agents.solver.equations import (
    SCRATCH_ROWS,
    Dynamics,
    ValueTables,
    back_up,
    lay_bases,
    negate_for_loser,
)
from splunk_agents.solver.model import SIMD_LANES, Model, Values

_MIN_BOARDS_PER_THREAD = 256  # Fewer would not repay the cost of handing them to a thread.
_EMPTY_STACK = 0  # This is its kind, under rules that have empty stacks.


class _Chunk(NamedTuple):
    """Boards of one level for one thread, and the number of cards that they leave in the stocks."""

    start: int
    stop: int
    in_stocks: int


class Sweep:
    """The function that value iteration repeats, which maps a guess at `won` to a better guess.

    Attributes:
        boards: The numbering of the positions.
        waiting: The table of that name, `[boards, row]`, as the latest sweep left it.
    """

    def __init__(self, model: Model, threads: int) -> None:
        self.model = model
        self.boards = all_boards(model)
        self.waiting = np.zeros((model.num_boards, model.row_length), model.dtype)
        # A row of `lost` is read in whole vectors from any offset, so it needs more padding.
        self._lost = np.zeros((model.num_rests, model.row_length + SIMD_LANES), model.dtype)
        self._dynamics = _dynamics_of(model, self.boards)
        self._levels = _chunks_by_level(model, self.boards, threads)

        base_points = np.flatnonzero(model.base_probabilities)
        self._base_kinds = model.kind_of[1, np.minimum(base_points, model.capped_total)]
        self._base_probabilities = model.base_probabilities[base_points]

    def __call__(self, won: Values, pool: Executor) -> Values:
        """Update `waiting` from the guess `won`, `[rests, row]`, and return the better guess."""
        self._fill_lost(won)
        tables = ValueTables(self.waiting, won, self._lost)
        for own_chunk, *other_chunks in self._levels:
            tasks = [pool.submit(self._back_up, tables, chunk) for chunk in other_chunks]
            self._back_up(tables, own_chunk)
            for task in tasks:
                task.result()
        return self._won_from_waiting()

    def first_player_value(self) -> float:
        """Return the first player's win probability before the bases are laid."""
        # Lay the bases one by one, and keep the probability of each multiset of them.
        multisets = np.zeros(1, np.intp)
        probabilities = np.ones(1)
        for join_table in self.boards.joined:
            extended = join_table[multisets][:, self._base_kinds].ravel()
            extended_probabilities = np.outer(probabilities, self._base_probabilities).ravel()
            multisets, groups = np.unique(extended, return_inverse=True)
            probabilities = np.bincount(groups, extended_probabilities).astype(float)

        rules = self.model.rules
        opening_stock = (len(rules.pack) - rules.stacks) // 2
        second_player_value = (probabilities * self.waiting[multisets, opening_stock]).sum()
        return (1 - float(second_player_value)) / 2

    def _fill_lost(self, won: Values) -> None:
        rules = self.model.rules
        if rules.after_call == "new_base":
            negate_for_loser(len(rules.pack) - self.boards.num_cards_of_rests, won, self._lost)
        else:
            self._lost[:, : self.model.row_length] = won  # The placer waits next, whoever won.

    def _back_up(self, tables: ValueTables, chunk: _Chunk) -> None:
        scratch = np.zeros((SCRATCH_ROWS, self.waiting.shape[1]), self.waiting.dtype)
        back_up(self._dynamics, tables, chunk.start, chunk.stop, chunk.in_stocks, scratch)

    def _won_from_waiting(self) -> Values:
        model = self.model
        board_of = self._dynamics.board_of
        if model.rules.after_call == "empty":
            return self.waiting[board_of[:, _EMPTY_STACK]]
        won = np.empty((model.num_rests, model.row_length), model.dtype)
        probabilities = self._base_probabilities.astype(model.dtype)
        lay_bases(board_of, self._base_kinds, probabilities, self.waiting, won)
        return won


def _dynamics_of(model: Model, boards: Boards) -> Dynamics:
    """Arrange the transitions of `model` in arrays."""
    shape = (model.num_kinds, len(model.card_probabilities))
    dynamics = Dynamics(
        placer_calls=model.rules.caller == "placer",
        board_kinds=boards.kinds,
        board_rests=boards.rests,
        board_of=boards.joined[-1],
        heights=model.kind_heights,
        owed_shares=model.owed_shares[model.kind_totals].astype(model.dtype),
        next_kinds=np.zeros(shape, np.int32),
        probabilities=np.zeros(shape, model.dtype),
        win_weights=np.zeros(shape, model.dtype),
        loss_weights=np.zeros(shape, model.dtype),
    )
    for kind in range(model.num_kinds):
        for i, (next_kind, over_probability, probability) in enumerate(model.transitions(kind)):
            # The caller wins a stack that is over the limit.
            placer_wins = over_probability if dynamics.placer_calls else 1 - over_probability
            dynamics.next_kinds[kind, i] = next_kind
            dynamics.probabilities[kind, i] = probability
            dynamics.win_weights[kind, i] = probability * placer_wins
            dynamics.loss_weights[kind, i] = probability * (1 - placer_wins)
    return dynamics


def _chunks_by_level(model: Model, boards: Boards, threads: int) -> list[list[_Chunk]]:
    """Divide each level's boards into at most one chunk for each thread, highest level first."""
    # No level is negative, so the -1 at each end makes an edge there too.
    level_edges = np.flatnonzero(np.diff(boards.levels, prepend=-1, append=-1)).tolist()
    levels = []
    for level_start, level_stop in pairwise(level_edges):
        in_stocks = len(model.rules.pack) - int(boards.num_cards[level_start])
        chunk_size = max(math.ceil((level_stop - level_start) / threads), _MIN_BOARDS_PER_THREAD)
        chunk_edges = [*range(level_start, level_stop, chunk_size), level_stop]
        levels.append([_Chunk(start, stop, in_stocks) for start, stop in pairwise(chunk_edges)])
    return levels
