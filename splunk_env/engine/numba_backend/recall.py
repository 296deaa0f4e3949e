"""The recall view, compiled: which cards the players remember, and where those cards lie.

The state stores piles as linked lists, while a recall view lists them in arrays. Following links
is slow and cannot be vectorised, so the conversion has two passes:

1. `write_lines` follows the links once. It lists each game's N cards in one *line*: the viewer's
   stock, then the opponent's stock, then the stacks in order. It then hides the cards that nobody
   has seen, and counts them by value.
2. `write_recall` or `write_observations` copies slices of the lines to where they belong, in
   simple loops that the compiler vectorises.

For example, suppose that the viewer's stock is an unseen card above a known 3 and king, the
opponent holds two unseen cards, and the stacks are 7, 2 and a lone 5. The line of faces is:

    -1  3  13 | -1 -1 | 7  2 | 5

The lines and the outputs are all flat arrays. That lets the loops of the second pass run on past
the end of a row, as `_padded_length` explains.
"""

from typing import NamedTuple

import numpy as np

from splunk_env.cards import MOST_POINTS
from splunk_env.engine.numba_backend.stepping import CACHE_LINE
from splunk_env.engine.numba_backend.types import Options, Pile, signed, unsigned, unsigned_byte
from splunk_env.engine.state import CardArray, State
from splunk_env.observation import STOCKS, TOP_SCALE, Floats
from splunk_env.recall import UNSEEN, VALUES, Cards
from splunk_env.support.arrays import Bytes, Indices
from splunk_env.support.compiling import inlined, kernel, prefetch
from splunk_env.view import Ints

LINE_PADDING = 128
"""How many spare entries `Lines.faces` needs at its end, since the second pass reads past it."""

_VECTOR_LENGTH = 64
"""A vectorised loop handles up to this many entries at once, and any remainder slowly."""

_PREFETCH_DISTANCE = 4
"""How many games ahead `write_observations` starts to load its output."""

_BYTES_PER_FLOAT = 4

# 1 / TOP_SCALE, as the sum of two floats. The coarse one has so few significant bits that its
# product with a card's points is exact.
_COARSE_RECIPROCAL = np.float32(128 // TOP_SCALE / 128)
_FINE_RECIPROCAL = np.float32(1 / TOP_SCALE - float(_COARSE_RECIPROCAL))


class Lines(NamedTuple):
    """The result of the first pass, for G games.

    Attributes:
        games: `[G]`, the slots of the games.
        seats: `[G]`, the viewer in each game.
        faces: `[G * N + LINE_PADDING]`, the lines, end to end. A card is its face, or `UNSEEN`.
        unseen: `[G, 11]`, how many cards of each value have not been seen.
    """

    games: Indices
    seats: Bytes
    faces: Cards
    unseen: Ints


class _Cursor(NamedTuple):
    """A position in the linked list of one game's cards."""

    cards: CardArray
    card: int


class _Tally(NamedTuple):
    """A count of cards for each of the 11 values, at one byte for each count.

    Two integers stay in the processor's registers, so they are faster to update than an array.
    """

    values_0_to_7: int
    values_8_to_10: int


# The first pass.


@kernel
def write_lines(state: State, options: Options, lines: Lines) -> None:
    """Fill in `lines.faces` and `lines.unseen`, for games that are dealt from a deck."""
    _list_faces(state, options, lines)
    for i in range(len(lines.games)):
        _hide_unseen_cards(state, options, lines, i)


@inlined
def _list_faces(state: State, options: Options, lines: Lines) -> None:
    """Write every card's face into the lines, whether or not the card has been seen.

    The processor must wait for each link before it can load the next. So four games are walked
    side by side, to overlap their waits. If fewer than four remain, the last one is repeated.
    """
    pack_size = len(options.pack)
    last = len(lines.games) - 1
    for i0 in range(0, len(lines.games), 4):
        i1 = min(i0 + 1, last)
        i2 = min(i0 + 2, last)
        i3 = min(i0 + 3, last)
        cursor0 = _chain_piles(state, options, lines, i0)
        cursor1 = _chain_piles(state, options, lines, i1)
        cursor2 = _chain_piles(state, options, lines, i2)
        cursor3 = _chain_piles(state, options, lines, i3)
        for position in range(pack_size):
            cursor0 = _copy_face_and_advance(cursor0, lines.faces, i0 * pack_size + position)
            cursor1 = _copy_face_and_advance(cursor1, lines.faces, i1 * pack_size + position)
            cursor2 = _copy_face_and_advance(cursor2, lines.faces, i2 * pack_size + position)
            cursor3 = _copy_face_and_advance(cursor3, lines.faces, i3 * pack_size + position)


@inlined
def _chain_piles(state: State, options: Options, lines: Lines, i: int) -> _Cursor:
    """Join the piles of line `i` into one linked list, and return a cursor at its start.

    This writes only to the link of each pile's last card, which the game does not use.
    """
    game = unsigned(lines.games[i])
    cards = state.cards[game]
    own_stock, opponent_stock = _stocks(state, options, game, lines.seats[i])

    head = unsigned_byte(0)  # The list is built backwards, and its last link is never followed.
    for stack_index in range(len(options.stacks) - 1, -1, -1):
        head = _prepend(cards, state.piles[game, stack_index], head)
    head = _prepend(cards, opponent_stock, head)
    head = _prepend(cards, own_stock, head)
    return _Cursor(cards, head)


@inlined
def _prepend(cards: CardArray, pile: Pile, head: int) -> int:
    """Put `pile` in front of the list that starts with the card `head`, and return the new head."""
    if pile.size == 0:
        return head
    cards[pile.last].next = head
    return pile.first


@inlined
def _copy_face_and_advance(cursor: _Cursor, faces: Cards, position: int) -> _Cursor:
    card = cursor.cards[cursor.card]
    next_card = card.next
    faces[unsigned(position)] = card.face
    return _Cursor(cursor.cards, next_card)


@inlined
def _hide_unseen_cards(state: State, options: Options, lines: Lines, i: int) -> None:
    """Hide the cards of line `i` that have not been seen, and count them in `lines.unseen`."""
    game = unsigned(lines.games[i])
    pile_start = i * len(options.pack)
    tally = _Tally(0, 0)

    # A pile's unseen cards always come first: the top of a stock, or the base of a stack.
    for stock in _stocks(state, options, game, lines.seats[i]):
        num_unseen = signed(stock.size) - stock.known
        tally = _hide(lines.faces, pile_start, num_unseen, tally)
        pile_start += stock.size
    if options.bases_down:
        for stack_index in range(len(options.stacks)):
            stack = state.piles[game, stack_index]
            num_unseen = signed(stack.size > 0) - stack.known
            tally = _hide(lines.faces, pile_start, num_unseen, tally)
            pile_start += stack.size

    for points in range(VALUES):
        lines.unseen[i, points] = _read_tally(tally, points)


@inlined
def _hide(faces: Cards, start: int, count: int, tally: _Tally) -> _Tally:
    """Hide `count` faces from `start` on, and add them to the tally. A negative count is 0."""
    for position in range(start, start + count):
        points = min(signed(faces[unsigned(position)]), MOST_POINTS)
        tally = _add_to_tally(tally, points)
        faces[unsigned(position)] = UNSEEN
    return tally


@inlined
def _add_to_tally(tally: _Tally, points: int) -> _Tally:
    one_in_its_byte = 1 << (8 * (points & 7))
    return _Tally(
        tally.values_0_to_7 + one_in_its_byte * (points < 8),
        tally.values_8_to_10 + one_in_its_byte * (points >= 8),
    )


@inlined
def _read_tally(tally: _Tally, points: int) -> int:
    counts = tally.values_0_to_7 if points < 8 else tally.values_8_to_10
    return (counts >> (8 * (points & 7))) & 0xFF


# The second pass.


@kernel
def write_recall(
    state: State, options: Options, lines: Lines, stock: Cards, opponent_stock: Cards, stacks: Cards
) -> None:
    """Write the arrays of a `Recall`, given flattened: `[G * N]`, `[G * N]` and `[G * S * N]`."""
    num_stacks = len(options.stacks)
    pack_size = len(options.pack)
    for i in range(len(lines.games)):
        game = unsigned(lines.games[i])
        own, opponents = _stocks(state, options, game, lines.seats[i])
        pile_start = i * pack_size

        _copy_points(lines.faces, pile_start, own.size, stock[i * pack_size :], pack_size)
        pile_start += own.size

        row = opponent_stock[i * pack_size :]
        _copy_points(lines.faces, pile_start, opponents.size, row, pack_size)
        pile_start += opponents.size

        for stack_index in range(num_stacks):
            height = state.piles[game, stack_index].size
            row = stacks[(i * num_stacks + stack_index) * pack_size :]
            _copy_points(lines.faces, pile_start, height, row, pack_size)
            pile_start += height


@kernel
def write_observations(
    state: State, options: Options, lines: Lines, pack_fractions: Floats, out: Floats
) -> None:
    """Write observations of the recall view, in the layout that `splunk_env.observation` gives.

    Args:
        state: The batch.
        options: The rules.
        lines: The result of the first pass.
        pack_fractions: `[N + 1]`, in which entry k is k / N. A look-up is faster than a division.
        out: `[G * F]`, the flattened observations.
    """
    num_stacks = len(options.stacks)
    pack_size = len(options.pack)
    stack_entries = STOCKS * num_stacks
    width = stack_entries + 2 + 3 * pack_size + num_stacks + VALUES

    for i in range(len(lines.games)):
        game = unsigned(lines.games[i])
        own, opponents = _stocks(state, options, game, lines.seats[i])
        own_size = signed(own.size)
        opponents_size = signed(opponents.size)

        # The observations of a batch do not fit in the cache.
        for offset in range(0, width * _BYTES_PER_FLOAT, CACHE_LINE):
            prefetch(out, unsigned((i + _PREFETCH_DISTANCE) * width), offset)

        # The table. Only the sizes of the stocks depend on who is looking.
        rest = out[i * width :]  # This always starts at the next entry to write.
        for entry in range(stack_entries):
            rest[entry] = state.observation[game, entry]
        rest[stack_entries] = pack_fractions[own.size]
        rest[stack_entries + 1] = pack_fractions[opponents.size]
        rest = rest[stack_entries + 2 :]

        # Three blocks of N cards: the own stock, the opponent's stock, and all the stacks.
        pile_start = i * pack_size
        for count in (own_size, opponents_size, pack_size - own_size - opponents_size):
            for position in range(_padded_length(pack_size, len(rest))):
                rest[position] = _scaled(_points_in_pile(lines.faces, pile_start, count, position))
            rest = rest[pack_size:]
            pile_start += count

        # The base of each stack.
        pile_start = i * pack_size + own_size + opponents_size
        for stack_index in range(num_stacks):
            height = signed(state.piles[game, stack_index].size)
            rest[stack_index] = _scaled(_points_in_pile(lines.faces, pile_start, height, 0))
            pile_start += height

        # How many cards of each value are unseen.
        for points in range(VALUES):
            rest[num_stacks + points] = pack_fractions[unsigned(lines.unseen[i, points])]


@inlined
def _copy_points(faces: Cards, pile_start: int, pile_size: int, out: Cards, length: int) -> None:
    """Write a pile's points at the start of `out`, followed by `UNSEEN` up to `length`."""
    for position in range(_padded_length(length, len(out))):
        out[position] = _points_in_pile(faces, pile_start, signed(pile_size), position)


@inlined
def _padded_length(length: int, room: int) -> int:
    """Round `length` up to whole vectors, but to no more than the `room` left in the output.

    A loop of this length has no slow remainder. What it writes past `length` does no harm, because
    outputs are filled from front to back, and those entries are written again afterwards.
    """
    num_vectors = (length + _VECTOR_LENGTH - 1) // _VECTOR_LENGTH
    return min(num_vectors * _VECTOR_LENGTH, room)


@inlined
def _points_in_pile(faces: Cards, pile_start: int, pile_size: int, position: int) -> np.int8:
    """Return the points of a pile's card, or `UNSEEN` if it is hidden or past the pile's end.

    The casts keep the values narrow, so that more of them fit in one vector instruction.
    """
    points: np.int8 = min(faces[unsigned(pile_start + position)], np.int8(MOST_POINTS))
    return points if np.int32(position) < np.int32(pile_size) else np.int8(UNSEEN)


@inlined
def _scaled(points: np.int8) -> np.float32:
    """Return exactly `points / TOP_SCALE`, by two multiplications, which are faster."""
    return np.float32(points) * _COARSE_RECIPROCAL + np.float32(points) * _FINE_RECIPROCAL


@inlined
def _stocks(state: State, options: Options, game: int, seat: int) -> tuple[Pile, Pile]:
    """Return the stock of `seat`, and then the opponent's."""
    own = unsigned(len(options.stacks) + seat)
    opponents = own ^ unsigned(1)  # S is even, so the two indices differ only in the lowest bit.
    return state.piles[game, own], state.piles[game, opponents]
