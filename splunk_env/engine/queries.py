"""Compiled questions about a batch of games. Unlike `kernels.py`, they change nothing."""

import numpy as np

from splunk_env.cards import MOST_POINTS
from splunk_env.engine.numba_moves import Number, Options, is_over
from splunk_env.engine.state import PLAYING, Records, State
from splunk_env.support.arrays import Bytes, Indices
from splunk_env.support.compiling import inlined, kernel
from splunk_env.view import PLACING, Ints


@kernel
def any_illegal(
    pending: Bytes, outcome: Bytes, games: Indices | None, actions: Bytes, stacks: int
) -> bool:
    """Whether any action cannot be played. With bytes and no early exit, the loop is vectorised."""
    found, call, last = False, np.uint8(stacks), np.uint8(stacks + 1)
    for i in range(len(actions)):
        g = np.uint64(i if games is None else games[i])
        action = np.uint8(actions[i])
        wrong = (action > last) | ((action < call) != (pending[g] == PLACING))
        found |= wrong & (outcome[g] == PLAYING)
    return found


@kernel
def view(
    piles: Records,
    pending: Bytes,
    turns: Ints,
    max_turns: int,
    games: Indices,
    seats: Bytes,
    columns: Ints,
) -> None:
    """Fill the columns of a `View`."""
    stacks = piles.shape[1] - 2
    for i in range(len(games)):
        g, seat = np.uint64(games[i]), np.uint8(seats[i])
        for s in range(stacks):
            stack = piles[g, s]
            columns[s, i] = stack.total
            columns[np.uint64(stacks + s), i] = stack.top
            columns[np.uint64(2 * stacks + s), i] = stack.size
        columns[-4, i] = piles[g, np.uint64(stacks + seat)].size
        columns[-3, i] = piles[g, np.uint64(stacks + 1 - seat)].size
        columns[-2, i] = pending[g]
        columns[-1, i] = max_turns - turns[g]


@kernel
def threshold(state: State, rules: Options, games: Indices, at: int, actions: Bytes) -> None:
    """`bots.Threshold`, which here needs no view to be made, and no check of its actions."""
    for i in range(len(games)):
        actions[i] = threshold_action(state, rules, np.uint64(games[i]), at)


@inlined
def threshold_action(state: State, rules: Options, g: Number, at: int) -> int:
    stacks = len(rules.stacks)
    lowest = highest = 1 << 30
    for s in range(stacks):  # a total carries its stack in three low bits
        total = state.piles[g, s].total << 3
        lowest, highest = min(lowest, s + total), min(highest, s - total)
    attacks = (MOST_POINTS - (highest >> 3) > rules.limit) & (not rules.opponent_calls)
    place = (lowest + attacks * (highest - lowest)) & 7

    pending, other = state.pending[g], np.uint8(state.player[g]) ^ 1
    total = state.piles[g, np.uint8(pending + (pending == PLACING))].total
    calls = (total >= at) | (state.piles[g, stacks + other].size == 0)
    return int(place + (pending != PLACING) * (stacks + 1 - calls - place))


@kernel
def right_calls(state: State, rules: Options, games: Indices) -> int:
    """In how many of `games` the pending stack is over the limit."""
    count = 0
    for g in games:
        count += is_over(state, rules, np.uint64(g))
    return count
