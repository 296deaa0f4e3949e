"""The state of a game during a search.

The state has two parts. The stacks live in a `Position`, which a search changes in place and
restores afterwards (make and unmake). The two stocks are small enough to be passed down the
recursion by value, as `Stocks`, so they never need restoring.

As a chess program counts material, the moves keep a running count of who is ahead in cards. The
search supplies `card_weights`, `[CARD_CODES]`: what it costs to hold a card with each code. The
weights average 1, an unknown card weighs 1, and a card that is useful to hold weighs less. A
pile's *material* is the sum of its cards' weights. Since the aim is to get rid of cards, the
placer's *lead* is the material of the opponent's stock minus that of the placer's own.

At the root, `prepare_root` sets the lead to the plain difference in size. The bot `search` leaves
it so, and weighs only the cards that then move. `td` corrects it to the true lead in material.
"""

from typing import Annotated, NamedTuple

import numpy as np

from splunk_agents.search.position.packed_cards import (
    CARD_CODES,
    PACKED_CAPACITY,
    UNKNOWN_CODE,
    PackedCards,
    first_card,
    nth_card,
)
from splunk_env.recall import VALUES
from splunk_env.rules import Rules
from splunk_env.support.compiling import inlined
from splunk_env.support.structs import Array, Struct, array_of, dtype_of

MAX_STACKS = 8

PLACER, OPPONENT = 0, 1
"""The indices of the two sides in a `Position`'s arrays."""

MAX_TOTAL = 101
"""Evaluations treat a higher total as this one, which is already over every legal limit."""
UNKNOWN_BASE_OFFSET = MAX_TOTAL + 1
TOTAL_CODES = 2 * UNKNOWN_BASE_OFFSET
"""A stack's *total code* is its total, capped at `MAX_TOTAL`, plus `UNKNOWN_BASE_OFFSET` if that
total lacks an unknown base. Evaluations use the code as an index into tables of this length."""

_MODELLED_RULES = "bases caller after_call jokers stacks limit deck draws max_turns"


class Stack(NamedTuple):
    """A copy of one stack."""

    cards: PackedCards  # The base comes first.
    height: int  # The number of cards, including the base.
    total: int  # The points that are known, including a face-down base that is remembered.
    material: float


class Stock(NamedTuple):
    """One player's stock."""

    cards: PackedCards  # The top card comes first.
    size: int


class Stocks(NamedTuple):
    """Both stocks, from the side of the player whose turn it is to place."""

    placer: Stock
    opponent: Stock
    lead: float  # The opponent's material minus the placer's, so higher is better for the placer.


class Position(Struct):
    """One game's rules, stacks and unseen cards, and its stocks and decision at the root."""

    # The rules.
    stack_count: int
    limit: int
    bases_down: bool
    opponent_calls: bool  # The rule on who may call: the placer's opponent, or else the placer.
    lays_new_base: bool  # If False, a called stack stays empty.
    draws_from_deck: bool  # If False, each card is an independent draw from the whole pack.

    # Each stack's fields, which `get_stack` and `set_stack` read and write together.
    stack_cards: Annotated[Array, array_of(np.uint64, MAX_STACKS)]
    total_codes: Annotated[Array, array_of(np.uint64, MAX_STACKS)]
    heights: Annotated[Array, array_of(np.int64, MAX_STACKS)]
    totals: Annotated[Array, array_of(np.int64, MAX_STACKS)]
    materials: Annotated[Array, array_of(np.float64, MAX_STACKS)]

    unseen: Annotated[Array, array_of(np.int64, VALUES)]
    """How many cards worth 0, 1, ... 10 points are unseen. An unknown card is one of these.
    With independent draws, these are the counts of the whole pack, and they never change."""

    # These describe the root of the search, and moves do not update them.
    pending: int  # The stack that awaits a call or a pass, or `PLACING` before the placement.
    turns_left: int  # How many more cards may be placed before the game is drawn.
    stock_cards: Annotated[Array, array_of(np.uint64, 2)]  # Indexed by `PLACER` or `OPPONENT`.
    stock_sizes: Annotated[Array, array_of(np.int64, 2)]
    card_balance: Annotated[Array, array_of(np.int16, CARD_CODES)]
    """For each code, how many more such cards the opponent's whole stock has than the placer's."""

    priorities: Annotated[Array, array_of(np.int64, MAX_STACKS)]
    """Scratch space for `ordered_placements`."""


def blank_positions(rules: Rules, count: int) -> Array:
    """Return `[count]` `Position`s that hold `rules` and no cards."""
    rules.check_modelled("the search", _MODELLED_RULES.split())
    positions = np.zeros(count, dtype_of(Position))
    positions["stack_count"] = rules.stacks
    positions["limit"] = rules.limit
    positions["bases_down"] = rules.bases == "down"
    positions["opponent_calls"] = rules.caller == "opponent"
    positions["lays_new_base"] = rules.after_call == "new_base"
    positions["draws_from_deck"] = rules.draws == "deck"
    return positions


@inlined
def prepare_root(position: Position, card_weights: Array) -> Stocks:
    """Work out each stack's material and total code, and return the root's stocks.

    The lead that is returned is the plain difference in size, as if every card weighed 1.
    """
    for i in range(position.stack_count):
        cards = position.stack_cards[i]
        height = position.heights[i]
        material = np.float64(height)
        for n in range(min(height, PACKED_CAPACITY)):
            material += card_weights[nth_card(cards, n)] - 1
        set_stack(position, i, Stack(cards, height, position.totals[i], material))
    placer = Stock(position.stock_cards[PLACER], position.stock_sizes[PLACER])
    opponent = Stock(position.stock_cards[OPPONENT], position.stock_sizes[OPPONENT])
    return Stocks(placer, opponent, np.float64(opponent.size - placer.size))


@inlined
def get_stack(position: Position, stack_index: int) -> Stack:
    i = np.uint64(stack_index)
    return Stack(
        position.stack_cards[i], position.heights[i], position.totals[i], position.materials[i]
    )


@inlined
def set_stack(position: Position, stack_index: int, stack: Stack) -> None:
    i = np.uint64(stack_index)
    position.stack_cards[i] = stack.cards
    position.heights[i] = stack.height
    position.totals[i] = stack.total
    position.materials[i] = stack.material
    # A face-up base can be marked unknown for two reasons. If it was laid on the last turn that is
    # searched, the total really lacks it, and is 0. With independent draws, the recall view gives
    # every card as unknown, although the total includes them. The total tells the two cases apart,
    # except that a stack of nothing but jokers, which are worth 0, is taken to lack its base.
    base_is_unknown = first_card(stack.cards) == UNKNOWN_CODE
    total_lacks_base = base_is_unknown & (position.bases_down | (stack.total == 0))
    position.total_codes[i] = min(stack.total, MAX_TOTAL) + UNKNOWN_BASE_OFFSET * total_lacks_base


@inlined
def lacks_base(position: Position, stack_index: int) -> bool:
    """Return whether a stack's total leaves out a base that is unknown."""
    return bool(position.total_codes[stack_index] >= UNKNOWN_BASE_OFFSET)
