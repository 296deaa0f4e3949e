"""Self-play: both sides play ε-greedily, by a search of one turn with the current network.

Each turn gives one `Sample`, whose target is the value that the search found.
"""

from typing import Annotated, cast

import numpy as np

from splunk_agents.networks.value import Subnetwork
from splunk_agents.search.position.moves import CALL, may_be_called, move_of
from splunk_agents.search.position.packed_cards import CARD_CODES
from splunk_agents.search.position.state import Stocks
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
from splunk_env.support.compiling import fetch_add, inlined, kernel
from splunk_env.support.structs import Array, Struct, Structs, array_of
from splunk_experiments.training.td.games import (
    SelfPlayGame,
    deal,
    has_ended,
    load_position,
    uniform,
)
from splunk_experiments.training.td.targets import (
    OTHER_PLACER,
    SAME_PLACER,
    TRACE_CUT,
    Sample,
    add_lambda_returns,
)
from splunk_experiments.training.td.turns import call_or_pass, place_card, show_new_bases

# The search looks only at the turn under way, which it always finishes, whatever its budget. For
# plain integers, Numba would compile the search a second time.
_SEARCH_DEPTH = cast(int, np.int64(1))
_SEARCH_NODES = cast(int, np.int64(1))


class PlaySettings(Struct):
    """How the games are dealt and played."""

    pack_counts: Annotated[Array, array_of(np.uint8, VALUES)]  # The cards worth 0, 1, ... points.
    epsilon: float  # The probability that a whole turn is played at random.
    td_lambda: float
    openings: float  # The share of games that start with unknown cards.


@kernel
def play_round(
    workspaces: Structs[Workspace],
    subnetworks: Structs[Subnetwork],
    settings: PlaySettings,
    games: Structs[SelfPlayGame],
    samples: Array,
    games_claimed: Array,
) -> None:
    """Play on in each game, and fill its row of `samples`, which is `[games, turns]` `Sample`s.

    A game that ends is dealt again at once, so a row may hold turns of more than one game.

    Several threads may call this at once, each with its own `workspaces`, `[1]`. A thread claims
    one game at a time by advancing their common counter, `games_claimed`, `[1]`. No game affects
    another, so it does not matter which thread plays it.
    """
    workspace = workspaces[0]
    while True:
        i = fetch_add(games_claimed, 0, 1)
        if i >= len(games):
            return
        game = games[i]
        trajectory = samples[i]
        for t in range(len(trajectory)):
            if has_ended(game):
                deal(game, workspace.position, settings.pack_counts, settings.openings)
            _play_turn(workspace, subnetworks, settings, game, trajectory[t])
        add_lambda_returns(trajectory, settings.td_lambda)


@inlined
def _play_turn(
    workspace: Workspace,
    subnetworks: Structs[Subnetwork],
    settings: PlaySettings,
    game: SelfPlayGame,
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

    # Step 2. Draw any face-up base that has just been laid. A search evaluates its leaves before
    # such a base is shown, so that is also how step 1 recorded the position. The target is for this
    # one draw, and is not a mean over the base.
    stocks = show_new_bases(workspace, game, stocks)

    # Step 3. Search the turn. The best placement's value is the backup.
    best = decide(workspace, subnetworks, stocks, _SEARCH_DEPTH, _SEARCH_NODES)
    sample.target = best.value
    sample.one_step_error = sample.target - present_value

    # Step 4. Place a card: on the best stack, or in an exploratory turn on a random one.
    explores = uniform(game) < settings.epsilon
    stack_index = int(uniform(game) * position.stack_count) if explores else best.action
    stocks = place_card(workspace, game, stack_index, stocks)

    # Step 5. Choose between the call and the pass, now that the card has been seen. This
    # choice gives no sample of its own.
    if not may_be_called(position, stocks):
        calls = False
    elif explores:
        calls = uniform(game) < 0.5
    else:
        reply = decide(workspace, subnetworks, stocks, _SEARCH_DEPTH, _SEARCH_NODES)
        calls = move_of(position, reply.action).kind == CALL
    next_turn = call_or_pass(workspace, game, stack_index, stocks, calls)

    # Step 6. Say how the next turn's error counts towards this turn's λ-return.
    if explores or has_ended(game):
        sample.next_sign = TRACE_CUT
    else:
        sample.next_sign = SAME_PLACER if next_turn.same_placer else OTHER_PLACER


@inlined
def _record_inputs(workspace: Workspace, stocks: Stocks, sample: Sample) -> None:
    """Write the position's active features and its card balance to `sample`."""
    encoder = workspace.evaluator.encoder
    written = encode_stacks_and_sizes(encoder, workspace.position, stocks)
    sample.feature_count = encode_cards(encoder, upcoming_cards(stocks), written)
    # The unused entries are cleared, since they hold whatever this thread last searched.
    for i in range(MAX_ACTIVE):
        sample.features[i] = encoder.active[i] if i < sample.feature_count else 0
    for code in range(CARD_CODES):
        sample.card_balance[code] = workspace.position.card_balance[code]
