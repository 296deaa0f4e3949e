"""The rules compiled with Numba, on the arrays of `state.py`.

One compilation serves every rule set with the same number of stacks. Indices are unsigned
where they can be, which spares Numba's test for a negative one. `step_together` holds no
rules, and is here so that Numba's cache renews it with `step`.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from splunk_env.cards import FACE_POINTS
from splunk_env.engine.state import DRAWN, PLAYING, State
from splunk_env.observation import HEIGHT_SCALE, HEIGHTS, PENDING, STOCKS, TOP_SCALE, TOPS, TOTALS
from splunk_env.support.arrays import Bytes, Indices
from splunk_env.support.compiling import fetch_add, inlined, kernel, prefetch
from splunk_env.view import NO_CARD, PLACING

Number = Any  # an integer of whichever width Numba infers
Tally = NDArray[np.int64]  # the games claimed of each thread's share, and then the games played

_BLOCK = 64
"""Games are played this many at a time: as many as a word has bits."""

_CLAIM = 1024
"""A thread takes on this many games at a time."""

_PATIENCE = 100_000
"""How often to look whether other threads are done: far longer than a claim takes to play."""


class Options(NamedTuple):
    """`Rules` and the engine's settings, in a form that Numba can take."""

    stacks: tuple[int, ...]  # a tuple's length is part of its type, so S is a constant
    pack: NDArray[np.uint8]
    limit: int
    max_turns: int
    bases_down: bool
    opponent_calls: bool
    new_base: bool
    independent: bool
    auto_reset: bool
    seed: np.uint64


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
def step_together(
    state: State, rules: Options, games: Indices | None, actions: Bytes, tally: Tally, share: int
) -> bool:
    """Play one thread's share of the actions, and then what is left of the others'.

    So a thread that wakes late, or never, holds nothing up. Share 0 then waits a moment,
    and says whether all are played.
    """
    count, shares = len(actions), len(tally) - 1
    for turn in range(shares):
        owner = (share + turn) % shares
        first, last = count * owner // shares, count * (owner + 1) // shares
        while True:
            begin = first + fetch_add(tally, owner, _CLAIM)
            if begin >= last:
                break
            end = min(begin + _CLAIM, last)
            step(state, rules, games, actions, begin, end)
            fetch_add(tally, shares, end - begin)
    for _ in range(_PATIENCE if share == 0 else 0):  # noqa: SIM110 - Numba has no such `any`
        if fetch_add(tally, shares, 0) == count:
            return True
    return False


@kernel
def start(state: State, rules: Options, games: Indices) -> None:
    """Deal and set up `games`."""
    for g in games:
        _start(state, rules, np.uint64(g))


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
        ended |= np.uint64(_place(state, rules, g, np.uint8(actions[first + k]))) << k
    while calling:
        k, calling = _pop(calling)
        g = _look_ahead(state, games, first + k)
        ended |= np.uint64(_end_turn(state, rules, g, _call(state, rules, g))) << k
    while passing:
        k, passing = _pop(passing)
        g = _look_ahead(state, games, first + k)
        ended |= np.uint64(_end_turn(state, rules, g, _placer(state, rules, g) ^ 1)) << k
    while ended:
        k, ended = _pop(ended)
        _finish(state, rules, _game(games, first + k))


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
    """Fetch a later block of what is used between steps, since another core may be holding it."""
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


@inlined
def _place(state: State, rules: Options, g: Number, s: Number) -> bool:
    """Place a card, and say whether that ends the game."""
    stacks, placer = len(rules.stacks), np.uint8(state.player[g])
    stock = state.piles[g, stacks + placer]
    if state.piles[g, s].size == 0:
        _lay_base(state, rules, g, s, stock)
    else:
        stack, card = state.piles[g, s], _draw(state, rules, g, stock)
        state.cards[g, stack.last].next = card
        stack.last = card
        points = FACE_POINTS[state.cards[g, card].face]
        _set_stack(state, rules, g, s, stack.total + points, points, stack.size + 1)
    state.turns[g] += 1
    state.pending[g] = s
    if stock.size == 0 and not rules.opponent_calls:
        return _end_turn(state, rules, g, placer ^ 1)
    state.observation[g, PENDING * stacks + s] = 1
    _give_move(state, rules, g, placer ^ rules.opponent_calls, False)
    return False


@inlined
def _call(state: State, rules: Options, g: Number) -> Number:
    """Settle a call, and say who places next."""
    stacks, s = len(rules.stacks), np.uint8(state.pending[g])
    stack = state.piles[g, s]
    total = stack.total
    if rules.bases_down:
        total += FACE_POINTS[state.cards[g, stack.first].face]
    loser = np.uint8(state.player[g]) ^ (total > rules.limit)

    stock = state.piles[g, stacks + loser]
    if stock.size == 0:
        stock.first = stack.first
    else:
        state.cards[g, stock.last].next = stack.first
    stock.last = stack.last
    stock.known = min(stock.known, stock.size) + stack.size
    stock.size += stack.size

    winners_stock = state.piles[g, stacks + (loser ^ 1)]
    if rules.new_base and winners_stock.size > 0:
        _lay_base(state, rules, g, s, winners_stock)
    else:
        _set_stack(state, rules, g, s, 0, NO_CARD, 0)
    return loser if rules.new_base else _placer(state, rules, g) ^ 1


@inlined
def _placer(state: State, rules: Options, g: Number) -> Number:
    return np.uint8(state.player[g]) ^ rules.opponent_calls


@inlined
def _end_turn(state: State, rules: Options, g: Number, next_placer: Number) -> bool:
    """Hand the move on, and say whether the game is over."""
    stacks = len(rules.stacks)
    own = state.piles[g, stacks + next_placer].size
    other = state.piles[g, stacks + (next_placer ^ 1)].size
    over = own * other == 0 or state.turns[g] == rules.max_turns
    _give_move(state, rules, g, next_placer, True)
    for s in range(stacks):
        state.observation[g, PENDING * stacks + s] = 0
    state.pending[g] = PLACING
    return bool(over)


@inlined
def _finish(state: State, rules: Options, g: Number) -> None:
    outcome = DRAWN
    for seat in range(2):
        if state.piles[g, len(rules.stacks) + seat].size == 0:
            outcome = seat
            state.rewards[g, seat], state.rewards[g, 1 - seat] = 1, -1
    state.outcome[g] = outcome
    state.terminated[g], state.truncated[g] = outcome != DRAWN, outcome == DRAWN
    if rules.auto_reset:
        state.numbers[g] += len(state.numbers)
        state.given_size[g] = 0
        _start(state, rules, g)


@inlined
def _start(state: State, rules: Options, g: Number) -> None:
    stacks, size = len(rules.stacks), len(rules.pack)
    key = state.keys[g] = _word(_word(rules.seed, 0), state.numbers[g])
    cards = state.cards[g]
    for place in range(size):
        cards[place].next = place + 1
    if not rules.independent:
        if state.given_size[g]:
            for place in range(size):
                cards[place].face = state.given[g, place]
        else:
            for place in range(size):
                swap = _below(key, place, place + 1)
                cards[place].face = cards[swap].face
                cards[swap].face = rules.pack[place]

    state.drawn[g] = state.turns[g] = 0
    state.pending[g], state.outcome[g] = PLACING, PLAYING
    half = size // 2
    for seat in range(2):
        stock = state.piles[g, stacks + seat]
        stock.first, stock.last, stock.size = seat * half, seat * half + half - 1, half
        stock.known = 0
    for s in range(stacks):
        _lay_base(state, rules, g, np.uint8(s), state.piles[g, stacks + 2 * s // stacks])
        state.observation[g, PENDING * stacks + s] = 0
    _give_move(state, rules, g, 0, True)


@inlined
def _lay_base(state: State, rules: Options, g: Number, s: Number, stock: Any) -> None:
    stack, card = state.piles[g, s], _draw(state, rules, g, stock)
    stack.first = stack.last = card
    stack.known = stock.size < stock.known
    top = NO_CARD if rules.bases_down else FACE_POINTS[state.cards[g, card].face]
    _set_stack(state, rules, g, s, max(top, 0), top, 1)


@inlined
def _draw(state: State, rules: Options, g: Number, stock: Any) -> Number:
    card = stock.first
    stock.first = state.cards[g, card].next
    stock.size -= 1
    if rules.independent:
        count = state.drawn[g]
        state.drawn[g] += 1
        if count < state.given_size[g]:
            state.cards[g, card].face = state.given[g, count]
        else:
            state.cards[g, card].face = rules.pack[_below(state.keys[g], count, len(rules.pack))]
    return card


@inlined
def _set_stack(
    state: State, rules: Options, g: Number, s: Number, total: Number, top: Number, height: Number
) -> None:
    """Change a stack, and the three entries of the observation that show it."""
    stacks, stack, row = len(rules.stacks), state.piles[g, s], state.observation[g]
    stack.total, stack.top, stack.size = total, top, height
    row[TOTALS * stacks + s] = np.float32(total) / np.float32(rules.limit)
    row[TOPS * stacks + s] = np.float32(top) / np.float32(TOP_SCALE)
    row[HEIGHTS * stacks + s] = np.float32(height) / np.float32(HEIGHT_SCALE)


@inlined
def _give_move(state: State, rules: Options, g: Number, seat: Number, placing: bool) -> None:
    """Set who acts, with their mask and the stocks as they see them."""
    stacks, size = len(rules.stacks), np.float32(len(rules.pack))
    own, other = state.piles[g, stacks + seat].size, state.piles[g, stacks + (seat ^ 1)].size
    state.player[g] = seat
    state.observation[g, STOCKS * stacks] = np.float32(own) / size
    state.observation[g, STOCKS * stacks + 1] = np.float32(other) / size
    for action in range(stacks + 2):
        state.action_mask[g, action] = placing == (action < stacks)


@inlined
def _below(key: Number, count: Number, size: Number) -> Number:
    """`deals.draw`, for one number."""
    return ((_word(key, count) >> np.uint64(32)) * np.uint64(size)) >> np.uint64(32)


@inlined
def _word(key: Number, count: Number) -> Number:
    word = key + np.uint64(count + 1) * np.uint64(0x9E3779B97F4A7C15)
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))
