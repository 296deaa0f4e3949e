"""The games of self-play: their state between turns, how they are dealt, and their randomness.

A game holds only what its players know. A card that has not been seen is stored as `UNKNOWN_CODE`,
and gets its points only when it is shown, by a draw from the unseen cards. That is equivalent to
shuffling in advance, and it leaves no hidden card that the network could learn to read.

The search's `Position` keeps only the first 16 cards of a pile. A `SelfPlayGame` keeps every card,
and `load_position` makes a fresh position from it for each turn.
"""

from typing import Annotated

import numpy as np

from splunk_agents.search.position.packed_cards import (
    CARD_CODES,
    NO_CARDS,
    UNKNOWN_CODE,
    known_points,
    with_card_in_front,
)
from splunk_agents.search.position.state import MAX_STACKS, OPPONENT, PLACER, Position
from splunk_env.recall import VALUES
from splunk_env.rules import LARGEST_PACK
from splunk_env.support.compiling import inlined
from splunk_env.support.structs import Array, Struct, UInt8, array_of
from splunk_env.view import PLACING

MAX_GAME_TURNS = 1000
"""A game is abandoned after this many turns, so that openings and endings stay common. That is not
a draw: its last target is an estimate like any other."""

_RING_SIZE = 256  # An index of type uint8 wraps around a ring of this size by itself.

# These define Knuth's 64-bit linear congruential generator.
_MULTIPLIER = np.uint64(6364136223846793005)
_INCREMENT = np.uint64(1442695040888963407)


class SelfPlayGame(Struct):
    """One game of self-play. Each card is its points, or `UNKNOWN_CODE`."""

    stocks: Annotated[Array, array_of(np.uint8, 2, _RING_SIZE)]
    """Each seat's stock, in a ring buffer. From top to bottom, it is the `stock_sizes[seat]` cards
    just before index `stock_ends[seat]`. So turning the top card only lowers the size."""
    stacks: Annotated[Array, array_of(np.uint8, MAX_STACKS, 2 * LARGEST_PACK)]  # Base first.
    stock_ends: Annotated[Array, array_of(np.uint8, 2)]
    stock_sizes: Annotated[Array, array_of(np.uint8, 2)]
    heights: Annotated[Array, array_of(np.uint8, MAX_STACKS)]
    unseen: Annotated[Array, array_of(np.uint8, VALUES)]  # How many are worth 0, 1, ... 10 points.
    placer: UInt8  # The seat, 0 or 1, that places next.
    turns_before_cutoff: int
    """How many more turns may be played before the game is abandoned or, in a duel, drawn. A win
    also sets it to 0. Unlike a `Position`'s `turns_left`, self-play's search does not see it."""
    random_state: np.uint64  # Each game has its own generator, so no game affects another.


@inlined
def has_ended(game: SelfPlayGame) -> bool:
    """Return whether the game has been won or cut off, or has not been dealt yet."""
    return game.turns_before_cutoff == 0


@inlined
def deal(game: SelfPlayGame, position: Position, pack_counts: Array, openings: float) -> None:
    """Start a new game, of one of three kinds.

    | its share    | the stocks' sizes | the cards that are known |
    | openings / 2 | equal             | none, as in a real deal  |
    | openings / 2 | random            | a random share           |
    | 1 - openings | random            | all                      |

    Most of a real game is played with every card known, so most deals start that way. Uneven stocks
    keep endings common.

    Args:
        game: The game to replace.
        position: Supplies the rules. It is not changed.
        pack_counts: How many cards of the pack are worth 0, 1, ... 10 points.
        openings: The share of games that start with unknown cards.
    """
    cards_in_stocks = _reset_unseen(game, position, pack_counts)
    random_draw = uniform(game)
    if random_draw < openings / 2:
        first_stock_size = cards_in_stocks // 2
        known_share = 0.0
    else:
        first_stock_size = 1 + int(uniform(game) * (cards_in_stocks - 1))
        known_share = uniform(game) if random_draw < openings else 1.0
    if not position.draws_from_deck:
        known_share = 0.0  # An independent draw cannot be known in advance.

    _lay_out(game, position, cards_in_stocks, first_stock_size, known_share)
    game.turns_before_cutoff = MAX_GAME_TURNS


@inlined
def deal_as_in_a_real_game(
    game: SelfPlayGame, position: Position, pack_counts: Array, max_turns: int
) -> None:
    """Start a new game with equal stocks and no card known, which is drawn after `max_turns`."""
    cards_in_stocks = _reset_unseen(game, position, pack_counts)
    _lay_out(game, position, cards_in_stocks, cards_in_stocks // 2, known_share=0.0)
    game.turns_before_cutoff = max_turns


@inlined
def _reset_unseen(game: SelfPlayGame, position: Position, pack_counts: Array) -> int:
    """Make the whole pack unseen, and return how many of its cards go into the stocks."""
    cards_in_stocks = -position.stack_count  # One base for each stack is not in a stock.
    for points in range(VALUES):
        game.unseen[points] = pack_counts[points]
        cards_in_stocks += pack_counts[points]
    return cards_in_stocks


@inlined
def _lay_out(
    game: SelfPlayGame,
    position: Position,
    cards_in_stocks: int,
    first_stock_size: int,
    known_share: float,
) -> None:
    """Deal the bases and both stocks, with seat 0 to place."""
    for i in range(position.stack_count):
        game.stacks[i, 0] = _deal_card(game, known_share)
        game.heights[i] = 1
    for seat in range(2):
        size = first_stock_size if seat == 0 else cards_in_stocks - first_stock_size
        game.stock_sizes[seat] = size
        game.stock_ends[seat] = size
        for n in range(size):
            game.stocks[seat, n] = _deal_card(game, known_share)
    game.placer = 0


@inlined
def load_position(position: Position, game: SelfPlayGame) -> None:
    """Set `position` to the start of the game's next turn."""
    position.pending = PLACING
    for points in range(VALUES):
        position.unseen[points] = game.unseen[points]
    for code in range(CARD_CODES):
        position.card_balance[code] = 0

    # Each pile is packed from its last card to its first, so its first cards are the ones kept.
    for side in range(2):
        seat = np.uint64(game.placer if side == PLACER else 1 - game.placer)
        cards = NO_CARDS
        for from_bottom in range(game.stock_sizes[seat]):
            card = game.stocks[seat, np.uint8(game.stock_ends[seat] - 1 - from_bottom)]
            cards = with_card_in_front(cards, card)
            position.card_balance[card] += 1 if side == OPPONENT else -1
        position.stock_cards[side] = cards
        position.stock_sizes[side] = game.stock_sizes[seat]
    for i in range(position.stack_count):
        cards = NO_CARDS
        total = 0
        for from_top in range(game.heights[i]):
            card = game.stacks[i, np.uint8(game.heights[i] - 1 - from_top)]
            cards = with_card_in_front(cards, card)
            total += known_points(card)
        position.stack_cards[i] = cards
        position.heights[i] = game.heights[i]
        position.totals[i] = total


@inlined
def put_under_stock(game: SelfPlayGame, seat: int, card: int) -> None:
    """Write a card after the last of a seat's stock. This leaves `stock_sizes` unchanged."""
    game.stocks[seat, game.stock_ends[seat]] = card
    game.stock_ends[seat] += 1


@inlined
def draw_unseen(game: SelfPlayGame, without_replacement: bool) -> int:
    """Draw one of the unseen cards at random, and return its points."""
    count = 0
    for points in range(VALUES):
        count += game.unseen[points]
    index = int(uniform(game) * count)
    points = 0
    while index >= game.unseen[points]:
        index -= game.unseen[points]
        points += 1
    if without_replacement:
        game.unseen[points] -= 1
    return points


@inlined
def uniform(game: SelfPlayGame) -> float:
    """Return a random number from 0 to just below 1, from the generator's 32 highest bits."""
    game.random_state = game.random_state * _MULTIPLIER + _INCREMENT
    return float((game.random_state >> np.uint64(32)) / 2**32)


@inlined
def _deal_card(game: SelfPlayGame, known_share: float) -> int:
    """Return the code of a card that the players know with probability `known_share`."""
    if uniform(game) < known_share:
        return draw_unseen(game, True)
    return UNKNOWN_CODE
