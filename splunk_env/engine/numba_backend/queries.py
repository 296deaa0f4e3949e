"""Kernels that read a batch of games without changing it.

`any_illegal` and `write_view` take only the arrays that they need. That makes them cheaper to call
than a kernel that takes a whole `State`, and one compilation serves any number of stacks.
"""

from splunk_env.engine.numba_backend.moves import is_over_limit
from splunk_env.engine.numba_backend.types import Options, unsigned, unsigned_byte
from splunk_env.engine.state import PLAYING, PileArray, State
from splunk_env.support.arrays import Bytes, Indices
from splunk_env.support.compiling import kernel
from splunk_env.view import PLACING, Ints

# The last four rows of a view's columns. The stacks' totals, tops and heights come before them.
STOCK_ROW = -4
OPPONENT_STOCK_ROW = -3
PENDING_ROW = -2
TURNS_LEFT_ROW = -1


@kernel
def any_illegal(
    pending: Bytes, outcome: Bytes, games: Indices | None, actions: Bytes, num_stacks: int
) -> bool:
    """Say whether any of `actions`, `[G]`, is illegal in a game that is unfinished.

    The loop compares only bytes and has no early exit, so that the compiler can vectorise it.
    """
    call_action = unsigned_byte(num_stacks)
    pass_action = unsigned_byte(num_stacks + 1)
    found = False
    for i in range(len(actions)):
        game = unsigned(i if games is None else games[i])
        action = unsigned_byte(actions[i])  # A negative action becomes one that is too large.
        out_of_range = action > pass_action
        wrong_kind = (action < call_action) != (pending[game] == PLACING)
        found |= (out_of_range | wrong_kind) & (outcome[game] == PLAYING)
    return found


@kernel
def count_right_calls(state: State, options: Options, games: Indices) -> int:
    """Count the games in which the pending stack is over the limit."""
    count = 0
    for game in games:
        count += is_over_limit(state, options, unsigned(game))
    return count


@kernel
def write_view(
    piles: PileArray,
    pending: Bytes,
    turns: Ints,
    max_turns: int,
    games: Indices,
    seats: Bytes,
    columns: Ints,
) -> None:
    """Write the tables, as `seats` see them, into the `[3S + 4, G]` of `View.from_columns`."""
    num_stacks = piles.shape[1] - 2
    for i in range(len(games)):
        game = unsigned(games[i])
        seat = unsigned_byte(seats[i])
        for stack_index in range(num_stacks):
            stack = piles[game, stack_index]
            columns[stack_index, i] = stack.total
            columns[unsigned(num_stacks + stack_index), i] = stack.top
            columns[unsigned(2 * num_stacks + stack_index), i] = stack.size
        columns[STOCK_ROW, i] = piles[game, unsigned(num_stacks + seat)].size
        columns[OPPONENT_STOCK_ROW, i] = piles[game, unsigned(num_stacks + 1 - seat)].size
        columns[PENDING_ROW, i] = pending[game]
        columns[TURNS_LEFT_ROW, i] = max_turns - turns[game]
