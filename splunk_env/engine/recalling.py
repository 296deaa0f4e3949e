"""The recall view, compiled, in two passes.

`line_up` follows the piles' links, and lists each game's N cards in a *line*: the seat's stock,
the other stock, and then the stacks. A card is its face, or -1 if it has not been seen. `observe`
or `fill` then spreads the lines out, in loops that are vectorised. Lines and outputs are flat.
"""

import numpy as np

from splunk_env.cards import MOST_POINTS
from splunk_env.engine.numba_moves import Number, Options
from splunk_env.engine.state import Records, State
from splunk_env.observation import STOCKS, TOP_SCALE, Floats
from splunk_env.recall import UNSEEN, VALUES, Cards
from splunk_env.support.arrays import Bytes, Indices
from splunk_env.support.compiling import inlined, kernel, prefetch
from splunk_env.view import Ints

_STRIDE = 64
"""Vectorised loops take up to this many entries at once, and any remainder slowly."""

_AHEAD = 4  # games

# 1 / TOP_SCALE in two parts. The first has so few bits that its product with a card is exact.
_COARSE = np.float32(128 // TOP_SCALE / 128)
_FINE = np.float32(1 / TOP_SCALE - float(_COARSE))

SLACK = 128
"""How far past the last line a kernel may read."""


@kernel
def line_up(
    state: State, rules: Options, games: Indices, seats: Bytes, lines: Cards, unseen: Ints
) -> None:
    """Write the lines of games dealt from a deck, and their counts of `unseen` cards."""
    size, last = len(rules.pack), len(games) - 1
    # Each link must be loaded before the next, so four games are walked side by side.
    for i in range(0, len(games), 4):
        j, k, m = min(i + 1, last), min(i + 2, last), min(i + 3, last)
        a, b = _join(state, rules, games, seats, i), _join(state, rules, games, seats, j)
        c, d = _join(state, rules, games, seats, k), _join(state, rules, games, seats, m)
        for place in range(size):
            a = _follow(a, lines, i * size + place)
            b = _follow(b, lines, j * size + place)
            c = _follow(c, lines, k * size + place)
            d = _follow(d, lines, m * size + place)

    for i in range(len(games)):
        g, at, tally = np.uint64(games[i]), i * size, (0, 0)
        for pile in _stocks(state, rules, g, seats[i]):
            tally = _hide(lines, at, np.int64(pile.size) - pile.known, tally)
            at += pile.size
        for s in range(len(rules.stacks) * rules.bases_down):
            pile = state.piles[g, s]
            tally = _hide(lines, at, np.int64(pile.size > 0) - pile.known, tally)
            at += pile.size
        for points in range(VALUES):
            unseen[i, points] = tally[points // 8] >> 8 * (points % 8) & 255


@kernel
def observe(
    state: State,
    rules: Options,
    games: Indices,
    seats: Bytes,
    lines: Cards,
    unseen: Ints,
    shares: Floats,
    out: Floats,
) -> None:
    """Write the recall view's observations. `shares` has each count of cards over the pack's."""
    stacks, size = len(rules.stacks), len(rules.pack)
    table = STOCKS * stacks
    width = table + 2 + 3 * size + stacks + VALUES
    for i in range(len(games)):
        g = np.uint64(games[i])
        at: Number = i * size
        row = out[i * width :]
        for offset in range(0, 4 * width, 64):  # a batch's observations outgrow the cache
            prefetch(out, np.uint64((i + _AHEAD) * width), offset)
        for entry in range(table):
            row[entry] = state.observation[g, entry]
        own, other = _stocks(state, rules, g, seats[i])
        row[table], row[table + 1] = shares[own.size], shares[other.size]
        row = row[table + 2 :]

        on_table = size - np.int64(own.size) - np.int64(other.size)
        for count in (np.int64(own.size), np.int64(other.size), on_table):
            for place in range(_padded(size, row)):
                row[place] = _scaled(_points(lines, at, count, place))
            row, at = row[size:], at + count
        at -= on_table
        for s in range(stacks):
            height = np.int64(state.piles[g, s].size)
            row[s] = _scaled(_points(lines, at, height, 0))
            at += height
        for points in range(VALUES):
            row[stacks + points] = shares[np.uint64(unseen[i, points])]


@kernel
def fill(
    state: State,
    rules: Options,
    games: Indices,
    seats: Bytes,
    lines: Cards,
    recall: tuple[Cards, Cards, Cards],
) -> None:
    """Write the `stock`, `opponent_stock` and `stacks` of a `Recall`."""
    stacks, size = len(rules.stacks), len(rules.pack)
    for i in range(len(games)):
        g, at = np.uint64(games[i]), i * size
        own, other = _stocks(state, rules, g, seats[i])
        at = _spread(lines, at, own.size, recall[0][i * size :], size)
        at = _spread(lines, at, other.size, recall[1][i * size :], size)
        for s in range(stacks):
            row = recall[2][(i * stacks + s) * size :]
            at = _spread(lines, at, state.piles[g, s].size, row, size)


@inlined
def _stocks(state: State, rules: Options, g: Number, seat: Number) -> tuple[Records, Records]:
    own = np.uint64(len(rules.stacks) + seat)
    return state.piles[g, own], state.piles[g, own ^ np.uint64(1)]


@inlined
def _join(
    state: State, rules: Options, games: Indices, seats: Bytes, i: int
) -> tuple[Records, Number]:
    """Link each pile's last card, whose link is spare, to the next pile of the line.

    Gives the game's cards, and the first of the line.
    """
    g, first = np.uint64(games[i]), np.uint8(0)
    cards, (own, other) = state.cards[g], _stocks(state, rules, g, seats[i])
    for s in range(len(rules.stacks) - 1, -1, -1):
        first = _link(cards, state.piles[g, s], first)
    return cards, _link(cards, own, _link(cards, other, first))


@inlined
def _link(cards: Records, pile: Records, following: Number) -> Number:
    if not pile.size:
        return following
    cards[pile.last].next = following
    return pile.first


@inlined
def _follow(walk: tuple[Records, Number], lines: Cards, at: int) -> tuple[Records, Number]:
    cards, card = walk
    face, following = cards[card].face, cards[card].next
    lines[np.uint64(at)] = face
    return cards, following


@inlined
def _hide(lines: Cards, at: int, count: Number, tally: tuple[int, int]) -> tuple[int, int]:
    """Hide cards, and count them in a byte for each value, which keeps the counts in registers."""
    low, high = tally
    for place in range(at, at + count):
        points: Number = min(np.int64(lines[np.uint64(place)]), MOST_POINTS)
        one = 1 << 8 * (points & 7)
        low, high = low + one * (points < 8), high + one * (points >= 8)
        lines[np.uint64(place)] = UNSEEN
    return low, high


@inlined
def _spread(lines: Cards, at: int, count: Number, row: Cards, size: int) -> Number:
    for place in range(_padded(size, row)):
        row[place] = _points(lines, at, np.int64(count), place)
    return at + np.int64(count)


@inlined
def _padded(size: int, rest: Records) -> int:
    """`size` rounded up to whole strides. What spills into the `rest` is written over later."""
    return min((size + _STRIDE - 1) // _STRIDE * _STRIDE, len(rest))


@inlined
def _scaled(points: Number) -> Number:
    """`points / TOP_SCALE` to the last bit, without the wait for a division."""
    return np.float32(points) * _COARSE + np.float32(points) * _FINE


@inlined
def _points(lines: Cards, at: int, count: Number, place: int) -> Number:
    """The points at `place` in the pile of `count` cards that starts `at`, or -1."""
    points = min(lines[np.uint64(at + place)], np.int8(MOST_POINTS))
    return points if np.int32(place) < np.int32(count) else np.int8(UNSEEN)
