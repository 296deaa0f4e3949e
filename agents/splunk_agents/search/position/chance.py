"""Chance events: which unknown card a move shows, and how to give that card its points.

Before it plays a move, a search asks `card_to_reveal`. If the answer is not `NOTHING`, the search
has reached a chance node. It calls `reveal` with each number of points that an unseen card has,
plays the move each time, and averages the results. The move is chosen before the card is revealed,
just as a player must choose before seeing it. One move reveals at most one card.
"""

from splunk_agents.search.position.moves import CALL, PLACE, placer_wins_call
from splunk_agents.search.position.packed_cards import (
    UNKNOWN_CODE,
    first_card,
    with_first_card_known,
)
from splunk_agents.search.position.state import Position, Stack, Stock, Stocks
from splunk_env.support.compiling import inlined

NOTHING, PLACERS_TOP_CARD, OPPONENTS_TOP_CARD, STACKS_BASE = range(4)
"""The cards that a move can reveal."""


@inlined
def card_to_reveal(
    position: Position, move_kind: int, stack: Stack, stocks: Stocks, is_last_turn: bool
) -> int:
    """Return which unknown card a move on `stack` would show, or `NOTHING`.

    `is_last_turn` says that the search will not look past this turn. A new face-up base then stays
    unknown and is evaluated like a face-down one, which saves a chance node at the horizon.
    """
    if move_kind == PLACE:
        # The card is turned face up, unless it becomes the face-down base of an empty stack.
        is_shown = stack.height > 0 or not position.bases_down
        if first_card(stocks.placer.cards) == UNKNOWN_CODE and is_shown:
            return PLACERS_TOP_CARD
    elif move_kind == CALL and position.bases_down:
        # The base is turned over to settle the call. The new base is laid unseen.
        if first_card(stack.cards) == UNKNOWN_CODE:
            return STACKS_BASE
    elif move_kind == CALL and position.lays_new_base and not is_last_turn:
        # The total already settles the call, but the winner lays the new base face up.
        placer_wins = placer_wins_call(position, stack.total)
        winner = stocks.placer if placer_wins else stocks.opponent
        if first_card(winner.cards) == UNKNOWN_CODE:
            return PLACERS_TOP_CARD if placer_wins else OPPONENTS_TOP_CARD
    return NOTHING


@inlined
def reveal(
    which_card: int, points: int, weight_change: float, stack: Stack, stocks: Stocks
) -> tuple[Stack, Stocks]:
    """Return the stack and the stocks as they are once an unknown card is worth `points`.

    Args:
        which_card: The answer of `card_to_reveal`, other than `NOTHING`.
        points: The card's points.
        weight_change: How much more the card weighs as material than it did while it was unknown.
        stack: The stack that the move is on.
        stocks: The stocks before the move.
    """
    placer, opponent, lead = stocks
    if which_card == PLACERS_TOP_CARD:
        placer = Stock(with_first_card_known(placer.cards, points), placer.size)
        return stack, Stocks(placer, opponent, lead - weight_change)
    if which_card == OPPONENTS_TOP_CARD:
        opponent = Stock(with_first_card_known(opponent.cards, points), opponent.size)
        return stack, Stocks(placer, opponent, lead + weight_change)
    cards = with_first_card_known(stack.cards, points)
    return Stack(cards, stack.height, stack.total + points, stack.material + weight_change), stocks


@inlined
def count_unseen(position: Position) -> int:
    """Return how many cards an unknown card could be."""
    count = 0
    for points in range(len(position.unseen)):
        count += position.unseen[points]
    return count
