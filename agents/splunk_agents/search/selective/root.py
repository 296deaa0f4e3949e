"""The root of the selective search: iterative deepening within a budget of nodes.

Each iteration searches every legal move one turn deeper than the last did, starting with the best
move so far. The first iteration looks only to the end of the turn under way, and ignores the
budget. The search stops when the budget is spent, it finds a certain win or loss, or one move is
far ahead.

A value here is in cards, and is for whoever acts at the root.
"""

from typing import NamedTuple

import numpy as np

from splunk_agents.networks.value import Subnetwork
from splunk_agents.search.batch import Decision
from splunk_agents.search.bounds import NO_LIMIT, Window, is_spent, negated, start_budget
from splunk_agents.search.position.move_list import move_to_front, nth_move, only, root_moves
from splunk_agents.search.position.moves import (
    Move,
    action_of,
    legal_actions,
    move_of,
    opponent_acts,
)
from splunk_agents.search.position.state import Position, Stocks, prepare_root
from splunk_agents.search.selective.evaluation import clear_table
from splunk_agents.search.selective.tree import FULL_WINDOW, NO_HINTS, search_moves
from splunk_agents.search.selective.workspace import EASY_MOVE_MIN_BUDGET_SHARE, Workspace
from splunk_env.recall import VALUES
from splunk_env.support.compiling import inlined, kernel
from splunk_env.support.structs import Array, Structs
from splunk_env.view import PLACING


class Choice(NamedTuple):
    """The result of `decide`."""

    action: int  # This may come from an unfinished iteration, one turn deeper than `value`.
    value: float  # This comes from the deepest iteration that was completed.
    depth: int  # How many turns that iteration looked at, including the one under way.


@kernel
def decide_all(
    workspaces: Structs[Workspace],
    subnetworks: Structs[Subnetwork],
    positions: Structs[Position],
    max_depth: int,
    max_nodes: int,
    decisions: Structs[Decision],
) -> None:
    """Search each of `[B]` positions, and fill in its `Decision`."""
    workspace = workspaces[0]
    for game in range(len(positions)):
        if workspace.budget.cancelled:
            return
        workspace.position = positions[game]
        stocks = begin_search(workspace)
        choice = decide(workspace, subnetworks, stocks, max_depth, max_nodes)
        decision = decisions[game]
        decision.action = choice.action
        decision.value = choice.value
        decision.depth = choice.depth
        decision.nodes = workspace.budget.nodes


@inlined
def begin_search(workspace: Workspace) -> Stocks:
    """Prepare to search `workspace.position`, and return its stocks with the lead in material."""
    position = workspace.position
    card_weights = workspace.evaluator.card_weights
    clear_table(workspace.evaluator)
    placer, opponent, lead = prepare_root(position, card_weights)
    # That lead counts each card as 1, so correct it for the weights of the known cards.
    for points in range(VALUES):
        lead += position.card_balance[points] * (card_weights[points] - 1)
    return Stocks(placer, opponent, lead)


@kernel
def decide(
    workspace: Workspace,
    subnetworks: Structs[Subnetwork],
    stocks: Stocks,
    max_depth: int,
    max_nodes: int,
) -> Choice:
    """Choose the best action in `workspace.position`, on which `begin_search` has been called."""
    position = workspace.position
    budget = workspace.budget
    win_value = workspace.evaluator.win_value
    workspace.turns_left = position.turns_left - (position.pending == PLACING)
    start_budget(budget)
    moves = root_moves(position, stocks)
    completed_value = 0.0
    completed_turns = 0

    for turns in range(1, max_depth + 1):
        # Step 1. Search each move. Alpha is lowered by a margin, so that the search also learns
        # whether any other move comes close to the best. The last iteration has no use for that.
        margin = workspace.easy_move_margin if turns < max_depth else 0.0
        best_index = 0
        best_value = -np.inf
        runner_up_value = -np.inf
        for i in range(moves.length):
            window = Window(best_value - margin, np.inf)
            value = _search_move(workspace, subnetworks, nth_move(moves, i), stocks, turns, window)
            if is_spent(budget):
                break
            runner_up_value = max(runner_up_value, min(value, best_value))
            if value > best_value:
                best_index = i
                best_value = value

        # Step 2. Put the best move first, even after an unfinished iteration. If every move loses,
        # keep the previous choice, which holds out longest.
        if best_value > -win_value:
            moves = move_to_front(moves, best_index)
        if is_spent(budget):
            break
        completed_value = best_value
        completed_turns = turns
        budget.max_nodes = max_nodes

        # Step 3. Stop early for a certain result or an easy move. The runner-up's value may be only
        # an upper bound, but then that move is at least `margin` behind anyway.
        is_easy = margin > 0 and runner_up_value <= best_value - margin
        has_looked_enough = budget.nodes > EASY_MOVE_MIN_BUDGET_SHARE * max_nodes
        if abs(best_value) == win_value or (is_easy and has_looked_enough):
            break
    return Choice(action_of(position, nth_move(moves, 0)), completed_value, completed_turns)


@kernel
def value_all_actions(
    workspaces: Structs[Workspace],
    subnetworks: Structs[Subnetwork],
    positions: Structs[Position],
    max_depth: int,
    max_nodes: int,
    values: Array,
) -> None:
    """Write the value of each legal action in `[B]` positions to `values`, `[B, S + 2]`.

    Unlike `decide`, this gives every action a full window, and keeps only completed iterations, so
    that the values can be compared. It ignores the turn cap.
    """
    workspace = workspaces[0]
    budget = workspace.budget
    workspace.turns_left = NO_LIMIT
    for game in range(len(positions)):
        if budget.cancelled:
            return
        workspace.position = positions[game]
        stocks = begin_search(workspace)
        first_action, action_count = legal_actions(workspace.position)
        start_budget(budget)
        for turns in range(1, max_depth + 1):
            for i in range(action_count):
                move = move_of(workspace.position, first_action + i)
                value = _search_move(workspace, subnetworks, move, stocks, turns, FULL_WINDOW)
                workspace.action_values[i] = value
            if is_spent(budget):
                break
            for i in range(action_count):
                values[game, first_action + i] = workspace.action_values[i]
            budget.max_nodes = max_nodes


@inlined
def _search_move(
    workspace: Workspace,
    subnetworks: Structs[Subnetwork],
    move: Move,
    stocks: Stocks,
    turns: int,
    window: Window,
) -> float:
    """Return a root move's value for whoever acts, looking at `turns` turns."""
    depth = np.float64(turns - 1)
    # Below the root, values and windows are from the placer's side.
    actor_is_placer = not opponent_acts(workspace.position)
    placers_window = window if actor_is_placer else negated(window)
    best = search_moves(workspace, subnetworks, only(move), NO_HINTS, stocks, depth, placers_window)
    return best.value if actor_is_placer else -best.value
