"""Lists of moves, and move ordering: alpha-beta prunes most when it tries the best move first.

Compiled code cannot allocate a list, so a `MoveList` packs its moves into one integer.
"""

from typing import NamedTuple

from splunk_agents.search.position.moves import CALL, PASS, PLACE, Move
from splunk_agents.search.position.packed_cards import first_card, known_points
from splunk_agents.search.position.state import MAX_STACKS, Position, Stocks
from splunk_env.support.compiling import inlined
from splunk_env.view import PLACING

# A packed move has its stack in the low three bits, and its kind in the two bits above them.
_STACK_BITS = 3
_MOVE_BITS = 5
_STACK_MASK = 2**_STACK_BITS - 1
_MOVE_MASK = 2**_MOVE_BITS - 1

# This exceeds any room under the limit, so a stack's height always outranks its room.
_HEIGHT_PRIORITY = 128


class MoveList(NamedTuple):
    """Up to `MAX_STACKS` moves, in the order in which to try them."""

    packed: int  # The first move is in the lowest bits.
    length: int


@inlined
def only(move: Move) -> MoveList:
    """Return the list that holds just this move."""
    return MoveList((move.kind << _STACK_BITS) | move.stack_index, 1)


@inlined
def nth_move(moves: MoveList, n: int) -> Move:
    packed_move = (moves.packed >> (_MOVE_BITS * n)) & _MOVE_MASK
    return Move(kind=packed_move >> _STACK_BITS, stack_index=packed_move & _STACK_MASK)


@inlined
def move_to_front(moves: MoveList, n: int) -> MoveList:
    """Put move number `n` first, and keep the others in order: `abcd` with n = 2 gives `cabd`."""
    start = _MOVE_BITS * n
    end = start + _MOVE_BITS
    earlier = moves.packed & ((1 << start) - 1)
    chosen = (moves.packed >> start) & _MOVE_MASK
    later = moves.packed >> end
    return MoveList(chosen | (earlier << _MOVE_BITS) | (later << end), moves.length)


@inlined
def with_stack_first(moves: MoveList, stack_index: int) -> MoveList:
    """Put the move on this stack first, if the list has one."""
    for n in range(moves.length):
        if nth_move(moves, n).stack_index == stack_index:
            return move_to_front(moves, n)
    return moves


@inlined
def root_moves(position: Position, stocks: Stocks) -> MoveList:
    """Return the root's legal moves: every placement, or else the call and then the pass."""
    if position.pending == PLACING:
        return ordered_placements(position, stocks)
    call = only(Move(CALL, position.pending))
    pass_ = only(Move(PASS, position.pending))
    return MoveList(call.packed | (pass_.packed << _MOVE_BITS), 2)


@inlined
def ordered_placements(position: Position, stocks: Stocks) -> MoveList:
    """Return a placement on each stack, sorted by a cheap guess at which is best."""
    placers_points = known_points(first_card(stocks.placer.cards))
    opponents_points = known_points(first_card(stocks.opponent.cards))
    for i in range(position.stack_count):
        room = position.limit - position.totals[i] - placers_points
        priority = _priority(position, position.heights[i], room, opponents_points)
        position.priorities[i] = MAX_STACKS * priority + i  # Ties go to the higher index.

    # A stack's place in the list is the number of stacks that outrank it. With so few stacks,
    # counting is quick because it needs no branches.
    packed = 0
    for i in range(position.stack_count):
        rank = 0
        for j in range(position.stack_count):
            rank += position.priorities[j] > position.priorities[i]
        packed |= only(Move(PLACE, i)).packed << (_MOVE_BITS * rank)
    return MoveList(packed, position.stack_count)


@inlined
def _priority(position: Position, height: int, room: int, opponents_points: int) -> int:
    """Rate a placement that leaves `room` points under the limit. Higher is tried sooner."""
    stake = _HEIGHT_PRIORITY * height
    goes_over = room < 0
    if position.opponent_calls:
        if goes_over:
            return -stake  # The opponent calls it, and the placer picks it up.
    elif goes_over:
        return _HEIGHT_PRIORITY + stake  # The placer calls it, and the opponent picks it up.
    elif room < opponents_points:
        return -stake  # The opponent's next card takes it over the limit, and they call it.
    return _HEIGHT_PRIORITY - room  # Among quiet placements, the fullest stack comes first.
