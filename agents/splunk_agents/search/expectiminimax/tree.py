"""Expectiminimax with alpha-beta pruning and iterative deepening.

The search tries every placement, and both the call and the pass after each, to a fixed number of
turns. An unknown card is a chance node at the moment when the game would show it. Alpha-beta prunes
the players' choices and Ballard's Star1 prunes the chance nodes, and neither changes the result.

Below the root, every value is for the placer of the turn being searched: 1 for a win, -1 for a
loss, 0 for a draw, and the formula's estimate at the horizon. A value changes sign between turns,
as in negamax, but only when the placer changes. Within a turn, a caller who is the placer's
opponent minimises. `depth` is the number of turns still to search after the current one. (A bot's
option `depth` is one more, as it counts the current turn.)

The functions call each other in this order:

    decide_all -> _decide -> _search_root -> _search_moves
    _search_moves -> _average_over_card -> _search_moves   (the same move, with its card known)
    _search_moves -> _finish_turn -> _search_moves         (a call that reveals a card)
    _search_moves -> _finish_turn -> _search_position -> _search_moves   (the next turn)

For a call that reveals a card, the whole chain is therefore `_finish_turn`, `_search_moves`,
`_average_over_card`, and `_search_moves` again. The move that is passed down is the call itself, so
the card that led to it is not placed again.

Every cycle passes through `_search_moves`, because Numba can cache a function that calls itself,
but not several that call each other. The helpers on those cycles are spliced into it.
"""

from splunk_agents.search.batch import Decision
from splunk_agents.search.bounds import Budget, Window, is_spent, negated, start_budget
from splunk_agents.search.expectiminimax.evaluation import BLIND, USUAL, Formula, evaluate
from splunk_agents.search.position.chance import (
    NOTHING,
    STACKS_BASE,
    card_to_reveal,
    count_unseen,
    reveal,
)
from splunk_agents.search.position.move_list import MoveList, nth_move, only, ordered_placements
from splunk_agents.search.position.moves import (
    CALL,
    LOSS,
    PLACE,
    UNDECIDED,
    WIN,
    Move,
    end_turn,
    legal_actions,
    may_be_called,
    move_of,
    opponent_acts,
    outcome,
    place,
)
from splunk_agents.search.position.packed_cards import UNKNOWN_CODE, first_card, nth_card
from splunk_agents.search.position.state import (
    OPPONENT,
    PLACER,
    Position,
    Stocks,
    get_stack,
    prepare_root,
    set_stack,
)
from splunk_env.recall import VALUES
from splunk_env.support.compiling import inlined, kernel, spliced
from splunk_env.support.structs import Struct, Structs
from splunk_env.view import PLACING

_DRAW = 0.0
_INFINITY = 2.0  # This is beyond every value.

# Rough factors by which one more turn multiplies the number of nodes.
_GROWTH_PER_TURN = 4
_GROWTH_PER_UNKNOWN_CARD = 6
_GROWTH_FOR_UNKNOWN_BASE = 3

# An iteration's growth is its node count divided by that of the one before. The first has none
# before it, so it is compared with a small nominal count: about one node for each stack.
_NODES_BEFORE_FIRST_ITERATION = 4


class Workspace(Struct):
    """The search's working memory."""

    position: Position
    budget: Budget
    prunes: bool
    draw_depth: int
    """The `depth` of the last turn before the turn cap. It is negative if the search stops short of
    the cap, as it usually does. For example, take a search of four turns, whose depths are 3, 2, 1
    and 0. If only one turn may follow the first, this is 2, and an undecided game is drawn when the
    turn of that depth ends."""


@kernel
def decide_all(
    workspaces: Structs[Workspace],
    formulas: Structs[Formula],
    positions: Structs[Position],
    max_depth: int,
    max_nodes: int,
    decisions: Structs[Decision],
) -> None:
    """Search each of `[B]` positions, and fill in its `Decision`.

    Each decision must already hold a legal action, which wins any tie in the first iteration.
    """
    workspace = workspaces[0]
    for game in range(len(positions)):
        if workspace.budget.cancelled:
            return
        workspace.position = positions[game]
        is_blind = _is_blind(workspace.position)
        formula = formulas[BLIND if is_blind else USUAL]
        # Every turn of a blind search has a chance node, so the usual budget may reach only one
        # turn. With face-up bases that is too few to judge a call, so the budget is doubled.
        needs_more_nodes = is_blind and not workspace.position.bases_down
        allowance = 2 * max_nodes if needs_more_nodes else max_nodes
        _decide(workspace, formula, max_depth, allowance, decisions[game])


@inlined
def _is_blind(position: Position) -> bool:
    """Return whether neither player has a known card on top of their stock."""
    for side in (PLACER, OPPONENT):
        top_card = first_card(position.stock_cards[side])
        if position.stock_sizes[side] != 0 and top_card != UNKNOWN_CODE:
            return False
    return True


@inlined
def _decide(
    workspace: Workspace, formula: Formula, max_depth: int, max_nodes: int, decision: Decision
) -> None:
    """Search one turn deeper at a time, starting each iteration from the best action so far."""
    budget = workspace.budget
    stocks = prepare_root(workspace.position, formula.card_weights)
    start_budget(budget)
    previous_nodes = _NODES_BEFORE_FIRST_ITERATION
    for turns in range(1, max_depth + 1):
        action, value = _search_root(workspace, formula, stocks, turns, decision.action)
        # Even an unfinished iteration can improve on its first action. If every action loses,
        # keep the previous choice, which holds out longest.
        if value > LOSS:
            decision.action = action
        if is_spent(budget):
            break
        decision.value = value
        decision.depth = turns
        budget.max_nodes = max_nodes

        # Stop if looking further can change nothing, or is unlikely to fit in the budget.
        is_exact = abs(value) == WIN or workspace.draw_depth >= 0
        growth = max(budget.nodes / previous_nodes, _expected_growth(workspace.position, turns))
        if is_exact or budget.nodes * growth > max_nodes:
            break
        previous_nodes = budget.nodes
    decision.nodes = budget.nodes


@inlined
def _expected_growth(position: Position, turns: int) -> int:
    """Guess how many times more nodes it takes to search one turn more than `turns`."""
    growth = _GROWTH_PER_TURN
    for side in (PLACER, OPPONENT):
        # Each player has placed in about half of the turns.
        if nth_card(position.stock_cards[side], turns // 2) == UNKNOWN_CODE:
            growth *= _GROWTH_PER_UNKNOWN_CARD
    may_show_base = turns == 1 and position.pending != PLACING and position.bases_down
    if may_show_base and first_card(position.stack_cards[position.pending]) == UNKNOWN_CODE:
        growth *= _GROWTH_FOR_UNKNOWN_BASE
    return growth


@inlined
def _search_root(
    workspace: Workspace, formula: Formula, stocks: Stocks, turns: int, first_action: int
) -> tuple[int, float]:
    """Return the best action that was searched within the budget, and its value for the actor."""
    position = workspace.position
    depth = turns - 1
    turns_left_after_this = position.turns_left - (position.pending == PLACING)
    workspace.draw_depth = depth - turns_left_after_this

    lowest_action, action_count = legal_actions(position)
    best_action = first_action
    alpha = LOSS
    for i in range(action_count):
        action = lowest_action + (first_action - lowest_action + i) % action_count
        moves = only(move_of(position, action))
        window = Window(alpha, WIN)
        if opponent_acts(position):
            value = -_search_moves(workspace, formula, moves, stocks, depth, negated(window))
        else:
            value = _search_moves(workspace, formula, moves, stocks, depth, window)
        if is_spent(workspace.budget):
            break
        if value > alpha:
            best_action = action
            alpha = value
        if alpha == WIN:
            break
    return best_action, alpha


@kernel
def _search_moves(
    workspace: Workspace,
    formula: Formula,
    moves: MoveList,
    stocks: Stocks,
    depth: int,
    window: Window,
) -> float:
    """Return the highest value among `moves`, and leave the position as it was.

    `moves` is either every placement, or a single move that has already been chosen.
    """
    if is_spent(workspace.budget):
        return 0.0
    if not workspace.prunes:
        window = Window(-_INFINITY, _INFINITY)
    position = workspace.position
    best = -_INFINITY
    for i in range(moves.length):
        move = nth_move(moves, i)
        stack = get_stack(position, move.stack_index)
        narrowed = Window(max(window.alpha, best), window.beta)
        unknown = card_to_reveal(position, move.kind, stack, stocks, depth == 0)
        if unknown == NOTHING:
            value = _finish_turn(workspace, formula, move, stocks, depth, narrowed)
        else:
            value = _average_over_card(workspace, formula, move, unknown, stocks, depth, narrowed)
        set_stack(position, move.stack_index, stack)  # Unmake the move.
        best = max(best, value)
        if best >= window.beta:
            break
    return best


@spliced
def _finish_turn(
    workspace: Workspace, formula: Formula, move: Move, stocks: Stocks, depth: int, window: Window
) -> float:
    """Play a move that reveals nothing, and then the rest of its turn. Return the value."""
    position = workspace.position
    alpha, beta = window
    stack = get_stack(position, move.stack_index)

    # Step 1. List the endings to try. If `move` is already a call or a pass, it is the only one.
    # A placement leaves the caller two. The honest one goes first: to call if the known total is
    # over the limit, and otherwise to pass.
    calls = move.kind == CALL
    endings = 1
    if move.kind == PLACE:
        stack, stocks = place(stack, stocks, formula.card_weights)
        if may_be_called(position, stocks):
            calls = stack.total > position.limit
            endings = 2

    best = _INFINITY if position.opponent_calls else -_INFINITY
    for _ in range(endings):
        # Step 2. Search this ending. A call that reveals a card goes through a chance node first.
        set_stack(position, move.stack_index, stack)
        narrowed = Window(alpha, beta)
        if calls and card_to_reveal(position, CALL, stack, stocks, depth == 0) != NOTHING:
            call = only(Move(CALL, move.stack_index))
            value = _search_moves(workspace, formula, call, stocks, depth, narrowed)
        else:
            turn = end_turn(position, move.stack_index, stocks, calls, formula.card_weights)
            next_window = narrowed if turn.same_placer else negated(narrowed)
            next_value = _search_position(workspace, formula, turn.stocks, depth, next_window)
            value = next_value if turn.same_placer else -next_value

        # Step 3. The caller takes the better ending for them, with an alpha-beta cutoff.
        if position.opponent_calls:
            best = min(best, value)
            beta = min(beta, value)
        else:
            best = max(best, value)
            alpha = max(alpha, value)
        if alpha >= beta and workspace.prunes:
            break
        calls = not calls
    return best


@spliced
def _search_position(
    workspace: Workspace, formula: Formula, stocks: Stocks, depth: int, window: Window
) -> float:
    """Return the value of a position between turns, for the player who places next.

    `depth` is still that of the turn that has just ended, so the next turn is searched if it is
    above 0.
    """
    workspace.budget.nodes += 1
    result = outcome(stocks)
    if result != UNDECIDED:
        return result
    if depth <= workspace.draw_depth:
        return _DRAW
    if depth == 0:
        return evaluate(formula, workspace.position, stocks)
    placements = ordered_placements(workspace.position, stocks)
    return _search_moves(workspace, formula, placements, stocks, depth - 1, window)


@spliced
def _average_over_card(
    workspace: Workspace,
    formula: Formula,
    move: Move,
    unknown: int,
    stocks: Stocks,
    depth: int,
    window: Window,
) -> float:
    """Search a chance node: return the move's mean value over what the `unknown` card may be.

    Star1 prunes it. Every value lies between -1 and 1, so the cards searched so far bound the mean,
    and the search stops as soon as the mean is sure to fall outside the window.
    """
    position = workspace.position
    stack = get_stack(position, move.stack_index)
    card_count = count_unseen(position)
    cards_left = card_count
    value_sum = 0.0

    # On the last turn, all bases that settle the call in the same way share one estimate. This is
    # an approximation that belongs to the evaluation, so it stays on when pruning is off.
    only_call_matters = unknown == STACKS_BASE and depth == 0
    has_value = False
    was_over = False
    value = 0.0

    for points in range(VALUES - 1, -1, -1):
        copies = position.unseen[points]
        if copies == 0:
            continue
        cards_left -= copies

        # Step 1. Find this card's own window. At or below `low`, the mean cannot exceed alpha even
        # if all the cards left win. At or above `high`, it reaches beta even if they all lose.
        low = (window.alpha * card_count - value_sum - cards_left) / copies
        high = (window.beta * card_count - value_sum + cards_left) / copies

        # Step 2. Search the move with this card, unless the previous card's value applies. The
        # material is not corrected for the revealed card's weight. So a revealed base still weighs
        # 1, which lets different points share an estimate. A revealed top card moves at once, and
        # that move counts its true weight.
        is_over = stack.total + points > position.limit
        if not (only_call_matters and has_value and is_over == was_over):
            known_stack, known_stocks = reveal(unknown, points, 0.0, stack, stocks)
            set_stack(position, move.stack_index, known_stack)
            if position.draws_from_deck:
                position.unseen[points] = copies - 1
            card_window = Window(max(low, LOSS), min(high, WIN))
            value = _search_moves(workspace, formula, only(move), known_stocks, depth, card_window)
            position.unseen[points] = copies
            has_value = True
            was_over = is_over
        value_sum += copies * value

        # Step 3. Make the Star1 cutoff, returning a bound on the mean.
        if workspace.prunes and value <= low:
            return float(min((value_sum + cards_left) / card_count, window.alpha))
        if workspace.prunes and value >= high:
            return float(max((value_sum - cards_left) / card_count, window.beta))
    return value_sum / max(card_count, 1)
