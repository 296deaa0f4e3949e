"""The rules compiled with Numba: each function plays game `g` in the arrays of `state.py`.

One compilation serves every rule set with the same number of stacks. Indices are unsigned
where they can be, which spares Numba's test for a negative one.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from splunk_env.cards import FACE_POINTS
from splunk_env.engine.state import DRAWN, PLAYING, State
from splunk_env.observation import HEIGHT_SCALE, HEIGHTS, PENDING, STOCKS, TOP_SCALE, TOPS, TOTALS
from splunk_env.support.compiling import inlined
from splunk_env.view import NO_CARD, PLACING

Number = Any  # an integer of whichever width Numba infers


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


@inlined
def place(state: State, rules: Options, g: Number, s: Number) -> bool:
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
        set_stack(state, rules, g, s, stack.total + points, points, stack.size + 1)
    state.turns[g] += 1
    state.pending[g] = s
    if stock.size == 0 and not rules.opponent_calls:
        return _end_turn(state, rules, g, placer ^ 1)
    state.observation[g, PENDING * stacks + s] = 1
    give_move(state, rules, g, placer ^ rules.opponent_calls, False)
    return False


@inlined
def call(state: State, rules: Options, g: Number) -> bool:
    """Settle a call, and say whether that ends the game."""
    stacks, s = len(rules.stacks), np.uint8(state.pending[g])
    stack = state.piles[g, s]
    loser = np.uint8(state.player[g]) ^ is_over(state, rules, g)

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
        set_stack(state, rules, g, s, 0, NO_CARD, 0)
    next_placer = loser if rules.new_base else _other_than_placer(state, rules, g)
    return _end_turn(state, rules, g, next_placer)


@inlined
def is_over(state: State, rules: Options, g: Number) -> bool:
    """Whether the pending stack, base included, is over the limit."""
    stack = state.piles[g, np.uint8(state.pending[g])]
    total = stack.total
    if rules.bases_down:
        total += FACE_POINTS[state.cards[g, stack.first].face]
    return bool(total > rules.limit)


@inlined
def pass_(state: State, rules: Options, g: Number) -> bool:
    """Pass, and say whether that ends the game."""
    return _end_turn(state, rules, g, _other_than_placer(state, rules, g))


@inlined
def _other_than_placer(state: State, rules: Options, g: Number) -> Number:
    return np.uint8(state.player[g]) ^ rules.opponent_calls ^ 1


@inlined
def _end_turn(state: State, rules: Options, g: Number, next_placer: Number) -> bool:
    """Hand the move on, and say whether the game is over."""
    stacks = len(rules.stacks)
    own = state.piles[g, stacks + next_placer].size
    other = state.piles[g, stacks + (next_placer ^ 1)].size
    over = own * other == 0 or state.turns[g] == rules.max_turns
    give_move(state, rules, g, next_placer, True)
    for s in range(stacks):
        state.observation[g, PENDING * stacks + s] = 0
    state.pending[g] = PLACING
    return bool(over)


@inlined
def finish(state: State, rules: Options, g: Number) -> None:
    """Score a game that has ended and, with auto-reset, deal the next."""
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
        start(state, rules, g)


@inlined
def start(state: State, rules: Options, g: Number) -> None:
    """Deal a game and lay its bases."""
    stacks, size = len(rules.stacks), len(rules.pack)
    key = state.keys[g] = _word(_word(rules.seed, 0), state.numbers[g])
    cards = state.cards[g]
    for at in range(size):
        cards[at].next = at + 1
    if not rules.independent:
        if state.given_size[g]:
            for at in range(size):
                cards[at].face = state.given[g, at]
        else:
            for at in range(size):
                swap = below(key, at, at + 1)
                cards[at].face = cards[swap].face
                cards[swap].face = rules.pack[at]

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
    give_move(state, rules, g, 0, True)


@inlined
def _lay_base(state: State, rules: Options, g: Number, s: Number, stock: Any) -> None:
    stack, card = state.piles[g, s], _draw(state, rules, g, stock)
    stack.first = stack.last = card
    stack.known = stock.size < stock.known
    top = NO_CARD if rules.bases_down else FACE_POINTS[state.cards[g, card].face]
    set_stack(state, rules, g, s, max(top, 0), top, 1)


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
            state.cards[g, card].face = rules.pack[below(state.keys[g], count, len(rules.pack))]
    return card


@inlined
def set_stack(
    state: State, rules: Options, g: Number, s: Number, total: Number, top: Number, height: Number
) -> None:
    """Change a stack, and the three entries of the observation that show it."""
    stacks, stack, row = len(rules.stacks), state.piles[g, s], state.observation[g]
    stack.total, stack.top, stack.size = total, top, height
    row[TOTALS * stacks + s] = np.float32(total) / np.float32(rules.limit)
    row[TOPS * stacks + s] = np.float32(top) / np.float32(TOP_SCALE)
    row[HEIGHTS * stacks + s] = np.float32(height) / np.float32(HEIGHT_SCALE)


@inlined
def give_move(state: State, rules: Options, g: Number, seat: Number, placing: bool) -> None:
    """Set who acts, with their mask and the stocks as they see them."""
    stacks, size = len(rules.stacks), np.float32(len(rules.pack))
    own, other = state.piles[g, stacks + seat].size, state.piles[g, stacks + (seat ^ 1)].size
    state.player[g] = seat
    state.observation[g, STOCKS * stacks] = np.float32(own) / size
    state.observation[g, STOCKS * stacks + 1] = np.float32(other) / size
    for action in range(stacks + 2):
        state.action_mask[g, action] = placing == (action < stacks)


@inlined
def below(key: Number, count: Number, size: Number) -> Number:
    """`deals.draw`, for one number."""
    return ((_word(key, count) >> np.uint64(32)) * np.uint64(size)) >> np.uint64(32)


@inlined
def _word(key: Number, count: Number) -> Number:
    word = key + np.uint64(count + 1) * np.uint64(0x9E3779B97F4A7C15)
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))
