"""Whole games between a value network and `search` or another network, played in compiled code.

A run scores a dozen checkpoints, each in a few dozen games of up to several thousand turns. The
loop behind `match` pays for every turn of the longest game in Python, which here would take longer
than the training does. These games need no Python between moves, so threads can also share them.
`splunk rate` plays most of a TD run's games here too.

Both bots decide with their own kernels, just as they do in a match. The referee is that of
self-play: a `SelfPlayGame`, whose cards are drawn as they are shown. So a score has the same
distribution as in `match`, but a seed does not give the same games. The two games of a *deal* start
from the same random state, with the seats swapped.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from splunk_agents.search.batch import Decision
from splunk_agents.search.bot import Search
from splunk_agents.search.expectiminimax import tree as formula_search
from splunk_agents.search.expectiminimax.evaluation import formulas_for
from splunk_agents.search.position.moves import (
    CALL,
    legal_actions,
    may_be_called,
    move_of,
    outcome,
)
from splunk_agents.search.position.packed_cards import first_card
from splunk_agents.search.position.state import OPPONENT, PLACER, Position, Stocks, blank_positions
from splunk_agents.search.selective import root as network_search
from splunk_agents.search.selective.workspace import Workspace, new_workspaces
from splunk_agents.search.td_bot import TdBot
from splunk_env.recall import pack_counts
from splunk_env.rules import Rules
from splunk_env.support.compiling import inlined, kernel
from splunk_env.support.structs import Array, Structs, new_structs
from splunk_experiments.stats.scores import Estimate, paired_score, pentanomial
from splunk_experiments.training.td.games import (
    SelfPlayGame,
    deal_as_in_a_real_game,
    has_ended,
    load_position,
    uniform,
)
from splunk_experiments.training.td.turns import call_or_pass, place_card, show_new_bases
from splunk_experiments.training.threads import Threads

_DEALS_PER_TASK = 5
# One call of the compiled code plays no more than this, so that Ctrl-C is noticed.
_GAMES_PER_CALL = 10
_TURNS_PER_CALL = 2000
_HALF_POINTS_FOR_A_DRAW = 1


class _Searcher(NamedTuple):
    """The arguments that a bot gives its kernel `decide_all`, besides the positions."""

    workspaces: Array
    weights: Array
    max_depth: int
    max_nodes: int


class _Table(NamedTuple):
    """The players, and the working memory, with which one thread plays its games."""

    agent: _Searcher
    other_network: _Searcher  # One of these two is the opponent, and the other is never asked.
    search: _Searcher
    opponent_is_search: bool
    referee: Structs[Workspace]  # `[1]`. The moves are made on its position.
    roots: Array  # `[1]` `Position`, the copy that a bot is shown.
    decisions: Structs[Decision]  # `[1]`


class Results(NamedTuple):
    """What happened in G games."""

    half_points: Array  # `[G]`, what the agent took: 2 for a win, 1 for a draw and 0 for a loss.
    turns: Array  # `[G]`, how many cards were placed.


def duel(
    agent: TdBot, opponent: TdBot | Search, rules: Rules, games: int, seed: int, threads: Threads
) -> Estimate:
    """Return the agent's score in an even number of `games`, with its 95% interval."""

    def half_points_from_both_seats(random_states: Array) -> Array:
        first, second = (
            play_from_seat(
                agent, opponent, seat, rules, random_states, lambda _: threads.check_not_stopping()
            )
            for seat in (0, 1)
        )
        return np.add(first.half_points, second.half_points)

    all_states = random_states_of(games // 2, seed)
    starts = range(0, len(all_states), _DEALS_PER_TASK)
    tasks = [all_states[start : start + _DEALS_PER_TASK] for start in starts]
    half_points = np.concatenate(threads.map(half_points_from_both_seats, tasks))
    return paired_score(pentanomial(half_points))


def random_states_of(deals: int, seed: int) -> Array:
    """Return the random state from which each deal starts, `[deals]`."""
    return np.random.default_rng(seed).integers(2**64, size=deals, dtype=np.uint64)


def play_from_seat(
    agent: TdBot,
    opponent: TdBot | Search,
    agents_seat: int,
    rules: Rules,
    random_states: Array,
    report: Callable[[int], None],
) -> Results:
    """Play a game to its end from each of `[G]` random states.

    `report` is called often, with the number of games that have finished. It may raise an error to
    stop the play.
    """
    table = _new_table(agent, opponent, rules)
    games = new_structs(SelfPlayGame, len(random_states))
    games["random_state"] = random_states
    _deal_all(games, table.referee, np.array(pack_counts(rules), np.uint8), rules.max_turns)
    half_points = np.zeros(len(games), np.int8)
    turns = np.zeros(len(games), np.int32)
    for start in range(0, len(games), _GAMES_PER_CALL):
        some = slice(start, start + _GAMES_PER_CALL)
        all_ended = False
        while not all_ended:
            report(start)
            all_ended = _play_on(table, agents_seat, games[some], half_points[some], turns[some])
    return Results(half_points, turns)


def _new_table(agent: TdBot, opponent: TdBot | Search, rules: Rules) -> _Table:
    referee = new_workspaces(agent.network, rules)
    referee["position"] = blank_positions(rules, 1)
    return _Table(
        agent=_network_searcher(agent, rules),
        other_network=_network_searcher(opponent if isinstance(opponent, TdBot) else agent, rules),
        search=_formula_searcher(opponent if isinstance(opponent, Search) else Search(), rules),
        opponent_is_search=isinstance(opponent, Search),
        referee=referee,
        roots=blank_positions(rules, 1),
        decisions=new_structs(Decision, 1),
    )


def _network_searcher(bot: TdBot, rules: Rules) -> _Searcher:
    workspaces = new_workspaces(bot.network, rules, bot.selective)
    return _Searcher(workspaces, bot.network.subnetworks, bot.depth, bot.nodes)


def _formula_searcher(bot: Search, rules: Rules) -> _Searcher:
    workspaces = new_structs(formula_search.Workspace, 1)
    workspaces["prunes"] = bot.prunes
    return _Searcher(workspaces, formulas_for(rules), bot.depth, bot.nodes)


@kernel
def _deal_all(
    games: Structs[SelfPlayGame], referee: Structs[Workspace], counts: Array, max_turns: int
) -> None:
    for i in range(len(games)):
        deal_as_in_a_real_game(games[i], referee[0].position, counts, max_turns)


@kernel
def _play_on(
    table: _Table, agents_seat: int, games: Structs[SelfPlayGame], half_points: Array, turns: Array
) -> bool:
    """Play on in each unfinished game for a while, and return whether all of them have ended.

    This fills in `half_points` and `turns`, which are as in `Results`.
    """
    all_ended = True
    for i in range(len(games)):
        game = games[i]
        for _ in range(min(game.turns_before_cutoff, _TURNS_PER_CALL)):
            placers_result = _play_turn(table, game, agents_seat)
            turns[i] += 1
            if has_ended(game):
                agents_result = placers_result if game.placer == agents_seat else -placers_result
                half_points[i] = _HALF_POINTS_FOR_A_DRAW + int(agents_result)
                break
        all_ended &= has_ended(game)
    return all_ended


@inlined
def _play_turn(table: _Table, game: SelfPlayGame, agents_seat: int) -> float:
    """Play one turn, and return the `outcome` for the player who would place next."""
    referee = table.referee[0]
    position = referee.position
    load_position(position, game)
    position.turns_left = game.turns_before_cutoff
    stocks = show_new_bases(referee, game, network_search.begin_search(referee))

    agent_places = game.placer == agents_seat
    stack_index = _ask(table, game, agent_places)
    # The caller's search works out the lead from `card_balance`, which `place_card` leaves alone.
    # It is the opponent's cards minus the placer's, so it rises as the placer's top card leaves.
    position.card_balance[first_card(stocks.placer.cards)] += 1
    stocks = place_card(referee, game, stack_index, stocks)

    calls = False
    if may_be_called(position, stocks):
        _make_root_after_placement(position, stocks)
        agent_is_caller = agent_places != position.opponent_calls
        calls = move_of(position, _ask(table, game, agent_is_caller)).kind == CALL
    return outcome(call_or_pass(referee, game, stack_index, stocks, calls).stocks)


@inlined
def _make_root_after_placement(position: Position, stocks: Stocks) -> None:
    """Bring up to date the fields from which a search starts, which a move leaves alone."""
    position.turns_left -= 1
    position.stock_cards[PLACER] = stocks.placer.cards
    position.stock_sizes[PLACER] = stocks.placer.size
    position.stock_cards[OPPONENT] = stocks.opponent.cards
    position.stock_sizes[OPPONENT] = stocks.opponent.size


@inlined
def _ask(table: _Table, game: SelfPlayGame, agent_acts: bool) -> int:
    """Return the action that the agent or its opponent chooses in the referee's position."""
    position = table.referee[0].position
    table.roots[0] = position
    decision = table.decisions[0]
    if not agent_acts and table.opponent_is_search:
        # As in the bot `search`, a random action is tried first, and so wins ties.
        first_action, action_count = legal_actions(position)
        decision.action = first_action + int(uniform(game) * action_count)
        workspaces, weights, depth, nodes = table.search
        formula_search.decide_all(workspaces, weights, table.roots, depth, nodes, table.decisions)
    else:
        bot = table.agent if agent_acts else table.other_network
        network_search.decide_all(
            bot.workspaces, bot.weights, table.roots, bot.max_depth, bot.max_nodes, table.decisions
        )
    return decision.action
