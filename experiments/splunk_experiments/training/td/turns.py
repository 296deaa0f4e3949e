"""Making the moves of a turn in a `SelfPlayGame`, and drawing the cards that they show.

A turn is played on the search's `Position`, with the same moves as the search itself uses. Whatever
a position does not hold in full, such as the cards picked up, is also written to the game as the
turn goes on. The steps are `show_new_bases`, `place_card` and `call_or_pass`.
"""

from splunk_agents.search.position.chance import NOTHING, STACKS_BASE, card_to_reveal, reveal
from splunk_agents.search.position.moves import (
    CALL,
    PLACE,
    UNDECIDED,
    Move,
    NextTurn,
    end_turn,
    outcome,
    place,
    placer_wins_call,
)
from splunk_agents.search.position.packed_cards import UNKNOWN_CODE, first_card
from splunk_agents.search.position.state import Position, Stocks, get_stack, lacks_base, set_stack
from splunk_agents.search.selective.workspace import Workspace
from splunk_env.support.compiling import inlined
from splunk_experiments.training.td.games import SelfPlayGame, draw_unseen, put_under_stock


@inlined
def show_new_bases(workspace: Workspace, game: SelfPlayGame, stocks: Stocks) -> Stocks:
    """Draw the points of any face-up base that has been laid since the last turn began."""
    position = workspace.position
    for i in range(position.stack_count):
        if not position.bases_down and lacks_base(position, i):
            stocks = _show_card(workspace, game, STACKS_BASE, i, stocks)
    return stocks


@inlined
def place_card(
    workspace: Workspace, game: SelfPlayGame, stack_index: int, stocks: Stocks
) -> Stocks:
    """Turn the placer's top card onto a stack, which then awaits a call or a pass."""
    position = workspace.position
    stocks = _show_card_for(workspace, game, Move(PLACE, stack_index), stocks)
    stack = get_stack(position, stack_index)
    game.stacks[stack_index, stack.height] = first_card(stocks.placer.cards)
    stack, stocks = place(stack, stocks, workspace.evaluator.card_weights)
    set_stack(position, stack_index, stack)
    position.pending = stack_index
    return stocks


@inlined
def call_or_pass(
    workspace: Workspace, game: SelfPlayGame, stack_index: int, stocks: Stocks, calls: bool
) -> NextTurn:
    """End the turn, and bring `game` up to date with the position."""
    position = workspace.position
    if calls:
        stocks = _show_card_for(workspace, game, Move(CALL, stack_index), stocks)
        _pick_up(position, game, stack_index)
    next_turn = end_turn(position, stack_index, stocks, calls, workspace.evaluator.card_weights)

    game.stacks[stack_index, 0] = first_card(position.stack_cards[stack_index])
    game.heights[stack_index] = position.heights[stack_index]
    if not next_turn.same_placer:
        game.placer = 1 - game.placer
    game.stock_sizes[game.placer] = next_turn.stocks.placer.size
    game.stock_sizes[1 - game.placer] = next_turn.stocks.opponent.size
    if outcome(next_turn.stocks) == UNDECIDED:
        game.turns_before_cutoff -= 1
    else:
        game.turns_before_cutoff = 0
    return next_turn


@inlined
def _pick_up(position: Position, game: SelfPlayGame, stack_index: int) -> None:
    """Copy a called stack under its loser's stock, whose size `call_or_pass` then sets.

    With independent draws, the cards become unknown again.
    """
    placer_wins = placer_wins_call(position, position.totals[stack_index])
    loser = 1 - game.placer if placer_wins else game.placer
    for n in range(position.heights[stack_index]):
        card = game.stacks[stack_index, n] if position.draws_from_deck else UNKNOWN_CODE
        put_under_stock(game, loser, card)


@inlined
def _show_card_for(workspace: Workspace, game: SelfPlayGame, move: Move, stocks: Stocks) -> Stocks:
    """Show the unknown card that `move` needs, if any.

    `is_last_turn` does not mean that the game ends. It leaves a new face-up base unknown, as on a
    search's last turn, until `show_new_bases` draws it in the next turn.
    """
    stack = get_stack(workspace.position, move.stack_index)
    unknown = card_to_reveal(workspace.position, move.kind, stack, stocks, is_last_turn=True)
    if unknown == NOTHING:
        return stocks
    return _show_card(workspace, game, unknown, move.stack_index, stocks)


@inlined
def _show_card(
    workspace: Workspace, game: SelfPlayGame, which_card: int, stack_index: int, stocks: Stocks
) -> Stocks:
    """Draw the points of an unknown card, and put them into both the position and the game."""
    position = workspace.position
    points = draw_unseen(game, position.draws_from_deck)
    position.unseen[points] = game.unseen[points]
    weight_change = workspace.evaluator.card_weights[points] - 1
    stack = get_stack(position, stack_index)
    stack, stocks = reveal(which_card, points, weight_change, stack, stocks)
    set_stack(position, stack_index, stack)
    if which_card == STACKS_BASE:
        game.stacks[stack_index, 0] = points
    return stocks
