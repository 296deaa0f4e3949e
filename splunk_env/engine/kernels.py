"""The compiled entry points, which play a batch in the order that suits the processor."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from splunk_env.engine import numba_moves as moves
from splunk_env.engine.numba_moves import Number, Options  # released pickles name `Options` here
from splunk_env.engine.state import PLAYING, State
from splunk_env.observation import STOCKS
from splunk_env.support.arrays import Bytes, Indices
from splunk_env.support.compiling import inlined, kernel, prefetch

_BLOCK = 64
"""Games are played this many at a time: as many as a word has bits."""


@kernel
def step(
    state: State, rules: Options, games: Indices | None, actions: Bytes, begin: int, end: int
) -> None:
    """Play the actions from `begin` up to `end`."""
    stacks = len(rules.stacks)
    # These also let the compiler take the width of each row as a constant.
    assert state.piles.shape[1] == state.action_mask.shape[1] == stacks + 2
    assert state.observation.shape[1] == STOCKS * stacks + 2
    assert state.rewards.shape[1] == 2
    for first in range(begin, end, _BLOCK):
        count = min(end - first, _BLOCK)
        _step_block(state, rules, games, actions, np.uint64(first), np.uint64(count))


@kernel
def start(state: State, rules: Options, games: Indices) -> None:
    """Deal and set up `games`."""
    for g in games:
        moves.start(state, rules, np.uint64(g))


@inlined
def _step_block(
    state: State,
    rules: Options,
    games: Indices | None,
    actions: Bytes,
    first: Number,
    count: Number,
) -> None:
    """Play a block of games, grouped by action. A group is a word, with a bit for each game.

    Which action comes next cannot be predicted, so a loop that branched on it would stall on
    every other game.
    """
    stacks = len(rules.stacks)
    if games is None:
        _clear_endings(state, rules, first, first + count)
        _take_ahead(state, rules, actions, first)
    placing = calling = passing = ended = nobody = np.uint64(0)
    for k in range(count):
        action = actions[first + k]
        bit = np.uint64(state.outcome[_game(games, first + k)] == PLAYING) << k
        placing |= bit if action < stacks else nobody
        calling |= bit if action == stacks else nobody
        passing |= bit if action > stacks else nobody

    while placing:
        k, placing = _pop(placing)
        g = _look_ahead(state, games, first + k)
        ended |= np.uint64(moves.place(state, rules, g, np.uint8(actions[first + k]))) << k
    while calling:
        k, calling = _pop(calling)
        g = _look_ahead(state, games, first + k)
        ended |= np.uint64(moves.call(state, rules, g)) << k
    while passing:
        k, passing = _pop(passing)
        g = _look_ahead(state, games, first + k)
        ended |= np.uint64(moves.pass_(state, rules, g)) << k
    while ended:
        k, ended = _pop(ended)
        moves.finish(state, rules, _game(games, first + k))


@inlined
def _pop(group: Number) -> tuple[Number, Number]:
    """The place of the lowest bit, and the other bits."""
    return trailing_zeros(group), group & (group - np.uint64(1))


@inlined
def _game(games: Indices | None, i: Number) -> Number:
    return i if games is None else np.uint64(games[i])


@inlined
def _look_ahead(state: State, games: Indices | None, i: Number) -> Number:
    """The `i`th game. One of the next block is fetched meanwhile, to hide the wait on memory."""
    if games is None:
        ahead = i + np.uint64(_BLOCK)
        prefetch(state.piles, ahead, 0)
        prefetch(state.observation, ahead, 0)
        prefetch(state.cards, ahead, 0)
        prefetch(state.cards, ahead, 64)
    return _game(games, i)


@inlined
def _take_ahead(state: State, rules: Options, actions: Bytes, first: Number) -> None:
    """Prefetch a later block's masks and actions, which the caller's core has just used."""
    ahead = first + np.uint64(2 * _BLOCK)
    for line in range(len(rules.stacks) + 2):
        prefetch(state.action_mask, ahead, 64 * line)
    prefetch(state.pending, ahead, 0)
    prefetch(actions, ahead, 0)


@inlined
def _clear_endings(state: State, rules: Options, first: Number, end: Number) -> None:
    rewards = state.rewards[first:end]
    for entry in range(rewards.size):
        rewards.flat[entry] = 0
    if rules.auto_reset:
        for g in range(first, end):
            state.terminated[g] = state.truncated[g] = False
