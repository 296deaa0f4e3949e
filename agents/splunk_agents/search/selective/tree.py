"""Selective alpha-beta search with chance nodes: the recursion below the root.

The search tries every placement, and both the call and the pass after each. An unknown card is a
chance node at the moment when the game would show it, and takes the plain mean, without pruning.

It is *selective* because it evaluates every position between turns, and not only those at the
horizon. The further that value lies outside the window, the less deeply the position is searched,
much as with futility pruning and reductions in chess. So `depth`, the number of turns still to
search after the current one, can be a fraction. A fraction is in effect rounded up, and a depth of
0 or less marks the last turn. (A bot's option `depth` is one more, as it counts the current turn.)

Every value is in cards, for the placer of the turn being searched. A win is worth the size of the
pack, and a draw 0. A value changes sign between turns, as in negamax, but only when the placer
changes. Within a turn, a caller who is the placer's opponent minimises.

The *honest* way to end a turn is to call if the known total is over the limit, and otherwise to
pass. That is usually best, so it is tried first. The transposition table remembers the placements
after which the other, *dishonest* ending proved better, and there the order is swapped. It does so
only where the placed card is known, since the better ending depends on that card.

The functions call each other in this order:

    search_moves -> _average_over_card -> search_moves   (the same move, with its card known)
    search_moves -> _finish_turn -> search_moves         (a call that reveals a card)
    search_moves -> _finish_turn -> _search_position -> search_moves   (the next turn)

For a call that reveals a card, the whole chain is therefore `_finish_turn`, `search_moves`,
`_average_over_card`, and `search_moves` again. The move that is passed down is the call itself, so
the card that led to it is not placed again.

Every cycle passes through `search_moves`, because Numba can cache a function that calls itself, but
not several that call each other. The other three are spliced into it.
"""

from typing import NamedTuple

import numpy as np

from splunk_agents.networks.value import Subnetwork
from splunk_agents.search.bounds import Window, is_spent, negated
from splunk_agents.search.position.chance import NOTHING, card_to_reveal, reveal
from splunk_agents.search.position.move_list import (
    MoveList,
    nth_move,
    only,
    ordered_placements,
    with_stack_first,
)
from splunk_agents.search.position.moves import (
    CALL,
    PLACE,
    UNDECIDED,
    Move,
    end_turn,
    may_be_called,
    outcome,
    place,
)
from splunk_agents.search.position.state import Stocks, get_stack, set_stack
from splunk_agents.search.selective.evaluation import evaluate
from splunk_agents.search.selective.workspace import Workspace
from splunk_env.recall import VALUES
from splunk_env.support.compiling import inlined, kernel, spliced
from splunk_env.support.structs import Structs

StackSet = int | np.int64
"""A set of stacks, with bit i for stack i."""

NO_HINTS = np.int64(0)
"""The empty `StackSet`. Numba gives a literal 0 a type of its own, and would compile a second
version of the search for it."""

FULL_WINDOW = Window(-np.inf, np.inf)

_DRAW = 0.0


class Best(NamedTuple):
    """The result of `search_moves`: a value, and hints for the next search of the position."""

    value: float
    stack_index: int  # The stack of the best move.
    dishonest_stacks: StackSet  # The placements after which the honest call or pass was worse.


@kernel
def search_moves(
    workspace: Workspace,
    subnetworks: Structs[Subnetwork],
    moves: MoveList,
    dishonest_stacks: StackSet,
    stocks: Stocks,
    depth: float,
    window: Window,
) -> Best:
    """Find the highest value among `moves`, and leave the position as it was.

    `moves` is either every placement, or a single move that has already been chosen.
    `dishonest_stacks` is the hint from the last search of this position. It affects only whether
    the call or the pass is tried first.
    """
    if is_spent(workspace.budget):
        return Best(0.0, 0, dishonest_stacks)
    position = workspace.position
    best_value = -np.inf
    best_stack = 0
    for i in range(moves.length):
        move = nth_move(moves, i)
        stack = get_stack(position, move.stack_index)

        # Step 1. Make the move and search it, through a chance node if it shows an unknown card.
        unknown = card_to_reveal(position, move.kind, stack, stocks, depth <= 0)
        if unknown == NOTHING:
            narrowed = Window(max(window.alpha, best_value), window.beta)
            dishonest_first = _contains(dishonest_stacks, move.stack_index)
            value, second_was_better = _finish_turn(
                workspace, subnetworks, move, dishonest_first, stocks, depth, narrowed
            )
            # If the ending that was tried second won, try it first next time.
            dishonest_stacks = _toggled_if(second_was_better, dishonest_stacks, move.stack_index)
        else:
            value = _average_over_card(workspace, subnetworks, move, unknown, stocks, depth)

        # Step 2. Unmake the move. A turn changes only the stack that it is played on.
        set_stack(position, move.stack_index, stack)

        # Step 3. Keep the best move, and make a beta cutoff.
        if value > best_value:
            best_value = value
            best_stack = move.stack_index
        if best_value >= window.beta:
            break
    return Best(best_value, best_stack, dishonest_stacks)


@spliced
def _finish_turn(
    workspace: Workspace,
    subnetworks: Structs[Subnetwork],
    move: Move,
    dishonest_first: bool,
    stocks: Stocks,
    depth: float,
    window: Window,
) -> tuple[float, bool]:
    """Play a move that reveals nothing, and then the rest of its turn.

    Returns:
        The value, and whether the ending that was tried second was the better one for the caller.
    """
    position = workspace.position
    card_weights = workspace.evaluator.card_weights
    alpha, beta = window
    stack = get_stack(position, move.stack_index)

    # Step 1. List the endings to try. If `move` is already a call or a pass, it is the only one.
    # A placement leaves the caller two, and the honest one goes first unless it lost last time.
    calls = move.kind == CALL
    endings = 1
    if move.kind == PLACE:
        stack, stocks = place(stack, stocks, card_weights)
        if may_be_called(position, stocks):
            honest_caller_calls = stack.total > position.limit
            calls = not honest_caller_calls if dishonest_first else honest_caller_calls
            endings = 2

    best = np.inf if position.opponent_calls else -np.inf
    best_ending = 0
    for ending in range(endings):
        # Step 2. Search this ending. A call that reveals a card goes through a chance node first.
        set_stack(position, move.stack_index, stack)
        narrowed = Window(alpha, beta)
        if calls and card_to_reveal(position, CALL, stack, stocks, depth <= 0) != NOTHING:
            call = only(Move(CALL, move.stack_index))
            found = search_moves(workspace, subnetworks, call, NO_HINTS, stocks, depth, narrowed)
            value = found.value
        else:
            turn = end_turn(position, move.stack_index, stocks, calls, card_weights)
            next_window = narrowed if turn.same_placer else negated(narrowed)
            next_value = _search_position(workspace, subnetworks, turn.stocks, depth, next_window)
            value = next_value if turn.same_placer else -next_value

        # Step 3. The caller takes the better ending for them, with an alpha-beta cutoff.
        if position.opponent_calls:
            is_better = value < best
            beta = min(beta, value)
        else:
            is_better = value > best
            alpha = max(alpha, value)
        if is_better:
            best = value
            best_ending = ending
        if alpha >= beta:
            break
        calls = not calls
    return best, best_ending == 1


@spliced
def _search_position(
    workspace: Workspace,
    subnetworks: Structs[Subnetwork],
    stocks: Stocks,
    depth: float,
    window: Window,
) -> float:
    """Return the value of a position between turns, for the player who places next.

    `depth` is still that of the turn that has just ended, so the next turn is searched if it is
    above 0.
    """
    position = workspace.position
    evaluator = workspace.evaluator
    workspace.budget.nodes += 1

    # Step 1. Check for the end of the game.
    result = outcome(stocks)
    if result != UNDECIDED:
        return result * evaluator.win_value
    if workspace.turns_left <= 0:
        return _DRAW

    # Step 2. Make the static evaluation, through the transposition table.
    static_value, slot = evaluate(evaluator, subnetworks, position, stocks)

    # Step 3. Reduce the depth of a line that is unlikely to matter. With no depth left, the
    # position is a leaf.
    cards_outside_window = max(static_value - window.beta, window.alpha - static_value, 0.0)
    reduced_depth = depth - workspace.reduction * cards_outside_window
    if reduced_depth <= 0:
        return static_value

    # Step 4. Order the moves: the table's best placement, and then the others by a heuristic.
    entry = evaluator.table[slot]
    key = entry.key
    placements = with_stack_first(ordered_placements(position, stocks), entry.best_stack)
    dishonest_stacks = np.int64(entry.dishonest_stacks)

    # Step 5. Search the next turn.
    workspace.turns_left -= 1
    best = search_moves(
        workspace, subnetworks, placements, dishonest_stacks, stocks, reduced_depth - 1, window
    )
    workspace.turns_left += 1

    # Step 6. Store the hints on ordering, unless a deeper position has replaced the entry.
    if entry.key == key:
        entry.best_stack = best.stack_index
        entry.dishonest_stacks = int(best.dishonest_stacks)
    return best.value


@spliced
def _average_over_card(
    workspace: Workspace,
    subnetworks: Structs[Subnetwork],
    move: Move,
    unknown: int,
    stocks: Stocks,
    depth: float,
) -> float:
    """Search a chance node: return the move's mean value over the `unknown` card's points."""
    position = workspace.position
    stack = get_stack(position, move.stack_index)
    value_sum = 0.0
    card_count = 0
    for points in range(VALUES):
        copies = position.unseen[points]
        if copies == 0:
            continue
        weight_change = workspace.evaluator.card_weights[points] - 1
        known_stack, known_stocks = reveal(unknown, points, weight_change, stack, stocks)
        set_stack(position, move.stack_index, known_stack)
        if position.draws_from_deck:
            position.unseen[points] = copies - 1
        # A mean needs exact values, so each card gets a full window.
        found = search_moves(
            workspace, subnetworks, only(move), NO_HINTS, known_stocks, depth, FULL_WINDOW
        )
        position.unseen[points] = copies
        value_sum += copies * found.value
        card_count += copies
    return value_sum / max(card_count, 1)


@inlined
def _contains(stacks: StackSet, stack_index: int) -> bool:
    return bool((stacks >> stack_index) & 1)


@inlined
def _toggled_if(condition: bool, stacks: StackSet, stack_index: int) -> StackSet:
    return stacks ^ (np.int64(condition) << stack_index)
