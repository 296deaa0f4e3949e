"""Self-play: both sides play ε-greedily, by a search of one turn with the current network.

Each turn gives one `Sample`, whose target is the value that the search found. A turn is played on
the search's `Position`, with the same moves as the search itself uses. Whatever a position does not
hold in full, such as the cards picked up, is also written to the `Game` as the turn goes on.
"""

from typing import Annotated

import numpy as np

from splunk_agents.networks.value import Subnetwork
from splunk_agents.search.position.chance import NOTHING, STACKS_BASE, card_to_reveal, reveal
from splunk_agents.search.position.moves import (
    CALL,
    PLACE,
    UNDECIDED,
    Move,
    NextTurn,
    end_turn,
    may_be_called,
    move_of,
    outcome,
    place,
    placer_wins_call,
)
from splunk_agents.search.position.packed_cards import CARD_CODES, UNKNOWN_CODE, first_card
from splunk_agents.search.position.state import Position, Stocks, get_stack, lacks_base, set_stack
from splunk_agents.search.selective.encoder import (
    encode_cards,
    encode_stacks_and_sizes,
    upcoming_cards,
)
from splunk_agents.search.selective.evaluation import evaluate
from splunk_agents.search.selective.features import MAX_ACTIVE
from splunk_agents.search.selective.root import begin_search, decide
from splunk_agents.search.selective.workspace import Workspace
from splunk_env.recall import VALUES
from splunk_env.support.compiling import inlined, kernel
from splunk_env.support.structs import Array, Struct, Structs, array_of
from splunk_experiments.training.td.games import (
    Game,
    deal,
    draw_unseen,
    load_position,
    put_under_stock,
    uniform,
)
from splunk_experiments.training.td.targets import (
    OTHER_PLACER,
    SAME_PLACER,
    TRACE_CUT,
    Sample,
    add_lambda_returns,
)

# The search looks only at the turn under way, which it always finishes, whatever its budget. For
# plain integers, Numba would compile the search a second time.
_SEARCH_DEPTH = np.int64(1)
_SEARCH_NODES = np.int64(1)


class PlaySettings(Struct):
    """How the games are dealt and played."""

    pack_counts: Annotated[Array, array_of(np.uint8, VALUES)]  # The cards worth 0, 1, ... points.
    epsilon: float  # The probability that a whole turn is played at random.
    td_lambda: float
    openings: float  # The share of games that start with unknown cards.


@kernel
def play_round(
    workspace: Workspace,
    subnetworks: Structs[Subnetwork],
    settings: PlaySettings,
    games: Structs[Game],
    samples: Array,
) -> None:
    """Play on in each game, and fill its row of `samples`, which is `[games, turns]` `Sample`s.

    A game that ends is dealt again at once, so a row may hold turns of more than one game.
    """
    for i in range(len(games)):
        game = games[i]
        trajectory = samples[i]
        for t in range(len(trajectory)):
            if game.turns_left == 0:
                deal(game, workspace.position, settings.pack_counts, settings.openings)
            _play_turn(workspace, subnetworks, settings, game, trajectory[t])
        add_lambda_returns(trajectory, settings.td_lambda)


@inlined
def _play_turn(
    workspace: Workspace,
    subnetworks: Structs[Subnetwork],
    settings: PlaySettings,
    game: Game,
    sample: Sample,
) -> None:
    """Play one turn of `game`, and record it in `sample`."""
    position = workspace.position

    # Step 1. Record the position. Only a λ-return needs the network's present value of it.
    load_position(position, game)
    stocks = begin_search(workspace)
    _record_inputs(workspace, stocks, sample)
    present_value = 0.0
    if settings.td_lambda > 0:
        present_value, _ = evaluate(workspace.evaluator, subnetworks, position, stocks)

    # Step 2. Show any face-up base that has just been laid. A search evaluates its leaves before
    # such a base is shown, so that is also how step 1 recorded the position.
    for i in range(position.stack_count):
        if not position.bases_down and lacks_base(position, i):
            stocks = _show_card(workspace, game, STACKS_BASE, i, stocks)

    # Step 3. Search the turn. The best placement's value is the one-step target.
    best = decide(workspace, subnetworks, stocks, _SEARCH_DEPTH, _SEARCH_NODES)
    sample.target = best.value
    sample.td_error = sample.target - present_value

    # Step 4. Place a card: on the best stack, or in an exploratory turn on a random one.
    explores = uniform(game) < settings.epsilon
    stack_index = int(uniform(game) * position.stack_count) if explores else best.action
    stocks = _place_card(workspace, game, stack_index, stocks)

    # Step 5. Let the caller choose, now that the card has been seen. This gives no sample.
    if not may_be_called(position, stocks):
        calls = False
    elif explores:
        calls = uniform(game) < 0.5
    else:
        reply = decide(workspace, subnetworks, stocks, _SEARCH_DEPTH, _SEARCH_NODES)
        calls = move_of(position, reply.action).kind == CALL
    next_turn = _call_or_pass(workspace, game, stack_index, stocks, calls)

    # Step 6. Say how the next turn's error counts towards this turn's λ-return.
    if explores or game.turns_left == 0:
        sample.next_sign = TRACE_CUT
    else:
        sample.next_sign = SAME_PLACER if next_turn.same_placer else OTHER_PLACER


@inlined
def _record_inputs(workspace: Workspace, stocks: Stocks, sample: Sample) -> None:
    """Write the position's active features and its card balance to `sample`."""
    encoder = workspace.evaluator.encoder
    written = encode_stacks_and_sizes(encoder, workspace.position, stocks)
    sample.feature_count = encode_cards(encoder, upcoming_cards(stocks), written)
    for i in range(MAX_ACTIVE):
        sample.features[i] = encoder.active[i]
    for code in range(CARD_CODES):
        sample.card_balance[code] = workspace.position.card_balance[code]


@inlined
def _place_card(workspace: Workspace, game: Game, stack_index: int, stocks: Stocks) -> Stocks:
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
def _call_or_pass(
    workspace: Workspace, game: Game, stack_index: int, stocks: Stocks, calls: bool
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
        game.turns_left -= 1
    else:
        game.turns_left = 0
    return next_turn


@inlined
def _pick_up(position: Position, game: Game, stack_index: int) -> None:
    """Copy a called stack under its loser's stock. Independent draws are forgotten."""
    placer_wins = placer_wins_call(position, position.totals[stack_index])
    loser = 1 - game.placer if placer_wins else game.placer
    for n in range(position.heights[stack_index]):
        card = game.stacks[stack_index, n] if position.draws_from_deck else UNKNOWN_CODE
        put_under_stock(game, loser, card)


@inlined
def _show_card_for(workspace: Workspace, game: Game, move: Move, stocks: Stocks) -> Stocks:
    """Show the unknown card that `move` needs, if any. A new base waits for the next turn."""
    stack = get_stack(workspace.position, move.stack_index)
    unknown = card_to_reveal(workspace.position, move.kind, stack, stocks, is_last_turn=True)
    if unknown == NOTHING:
        return stocks
    return _show_card(workspace, game, unknown, move.stack_index, stocks)


@inlined
def _show_card(
    workspace: Workspace, game: Game, which_card: int, stack_index: int, stocks: Stocks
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
