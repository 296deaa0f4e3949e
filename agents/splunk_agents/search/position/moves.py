"""The rules of a turn: `place` a card, then `end_turn` with a call or a pass.

These functions use no randomness. If a move would show an unknown card, the search first gives that
card a value (see `chance.py`). A card that the move leaves face down simply stays unknown.
"""

from typing import NamedTuple

from splunk_agents.search.position.packed_cards import (
    NO_CARDS,
    CardCode,
    concatenate,
    first_card,
    known_points,
    unknown_cards,
    without_first_card,
)
from splunk_agents.search.position.state import (
    Position,
    Stack,
    Stock,
    Stocks,
    get_stack,
    set_stack,
)
from splunk_env.support.compiling import inlined
from splunk_env.support.structs import Array
from splunk_env.view import PLACING

PLACE, CALL, PASS = range(3)
"""The kinds of move."""

WIN, UNDECIDED, LOSS = 1.0, 0.0, -1.0
"""The values of `outcome`."""


class Move(NamedTuple):
    """A placement on a stack, or a call or a pass on the stack that has just been placed on."""

    kind: int  # `PLACE`, `CALL` or `PASS`.
    stack_index: int


class NextTurn(NamedTuple):
    """What `end_turn` leads to."""

    stocks: Stocks  # These are from the side of the next placer.
    same_placer: bool  # Whether the player who has just placed also places next.


@inlined
def place(stack: Stack, stocks: Stocks, card_weights: Array) -> tuple[Stack, Stocks]:
    """Turn the placer's top card onto `stack`, and return the new stack and stocks."""
    card = first_card(stocks.placer.cards)
    placer = _without_top_card(stocks.placer)
    lead = stocks.lead + card_weights[card]
    return _with_card_on_top(stack, card, card_weights), Stocks(placer, stocks.opponent, lead)


@inlined
def may_be_called(position: Position, stocks: Stocks) -> bool:
    """Return whether a call or a pass follows the card that has just been placed.

    The one exception is the last card of a placer who is also the caller, which wins at once.
    """
    return position.opponent_calls or stocks.placer.size != 0


@inlined
def placer_wins_call(position: Position, total: int) -> bool:
    """Return whether the placer wins a stack that is called with this total."""
    call_is_right = total > position.limit
    placer_is_caller = not position.opponent_calls
    return call_is_right == placer_is_caller


@inlined
def end_turn(
    position: Position, stack_index: int, stocks: Stocks, calls: bool, card_weights: Array
) -> NextTurn:
    """Call the stack if `calls` is true, and otherwise pass. A call changes it in `position`."""
    same_placer = False
    if calls:
        stack = get_stack(position, stack_index)
        placer_wins = placer_wins_call(position, stack.total)
        new_stack, stocks = _settle_call(position, stack, stocks, placer_wins, card_weights)
        set_stack(position, stack_index, new_stack)
        # Where a new base is laid, the loser places next. Otherwise the turn always passes.
        same_placer = position.lays_new_base and not placer_wins
    if not same_placer:
        stocks = Stocks(placer=stocks.opponent, opponent=stocks.placer, lead=-stocks.lead)
    return NextTurn(stocks, same_placer)


@inlined
def outcome(stocks: Stocks) -> float:
    """Return the game's result for the placer, between turns. The turn cap is not considered."""
    if stocks.placer.size <= 0:
        return WIN
    if stocks.opponent.size <= 0:
        return LOSS
    return UNDECIDED


@inlined
def opponent_acts(position: Position) -> bool:
    """Return whether the decision at the root belongs to the placer's opponent."""
    return position.opponent_calls and position.pending != PLACING


@inlined
def legal_actions(position: Position) -> tuple[int, int]:
    """Return the root's first legal action, and how many consecutive actions are legal.

    An *action* is the number by which a bot names a move: 0 to S - 1 place on that stack, S calls,
    and S + 1 passes.
    """
    if position.pending == PLACING:
        return 0, position.stack_count
    return position.stack_count, 2


@inlined
def move_of(position: Position, action: int) -> Move:
    """Return the move that an action names at the root."""
    if action < position.stack_count:
        return Move(PLACE, action)
    if action == position.stack_count:
        return Move(CALL, position.pending)
    return Move(PASS, position.pending)


@inlined
def action_of(position: Position, move: Move) -> int:
    """Return the action that names a move."""
    if move.kind == PLACE:
        return move.stack_index
    if move.kind == CALL:
        return position.stack_count
    return position.stack_count + 1


@inlined
def _settle_call(
    position: Position, stack: Stack, stocks: Stocks, placer_wins: bool, card_weights: Array
) -> tuple[Stack, Stocks]:
    """Return the stack that replaces a called one, and the stocks from the same placer's side."""
    winner = stocks.placer if placer_wins else stocks.opponent
    loser = stocks.opponent if placer_wins else stocks.placer

    # The loser puts the stack under their stock. With independent draws, its cards are forgotten.
    picked_up = stack.cards if position.draws_from_deck else unknown_cards(stack.height)
    loser = Stock(concatenate(loser.cards, loser.size, picked_up), loser.size + stack.height)

    # The winner lays the new base.
    new_stack = Stack(cards=NO_CARDS, height=0, total=0, material=0.0)
    if position.lays_new_base and winner.size > 0:
        new_stack = _with_card_on_top(new_stack, first_card(winner.cards), card_weights)
        winner = _without_top_card(winner)

    # Both the cards picked up and the card laid count in the winner's favour.
    if placer_wins:
        return new_stack, Stocks(winner, loser, stocks.lead + stack.material + new_stack.material)
    return new_stack, Stocks(loser, winner, stocks.lead - stack.material - new_stack.material)


@inlined
def _with_card_on_top(stack: Stack, card: CardCode, card_weights: Array) -> Stack:
    return Stack(
        cards=concatenate(stack.cards, stack.height, card),
        height=stack.height + 1,
        total=stack.total + known_points(card),
        material=stack.material + card_weights[card],
    )


@inlined
def _without_top_card(stock: Stock) -> Stock:
    return Stock(without_first_card(stock.cards), stock.size - 1)
