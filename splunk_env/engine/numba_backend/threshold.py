"""A compiled copy of `bots.baselines.Threshold`, which must choose exactly the same actions.

Threshold bots are the usual opponents and yardsticks, so they have two shortcuts:

- `write_actions` plays the bot straight from the state, with no view to build and no answer to
  check. Environments use it for their built-in opponent.
- `play_games` plays two threshold bots against each other without returning to Python. The last
  few games of a match can go on for thousands of turns, and otherwise each of their actions pays
  Python's cost for a whole batch. This makes a small tournament of thresholds several times faster.
"""

from splunk_env.cards import MOST_POINTS
from splunk_env.engine.backend import CallCounts
from splunk_env.engine.numba_backend.moves import is_over_limit
from splunk_env.engine.numba_backend.stepping import step
from splunk_env.engine.numba_backend.types import Options, unsigned, unsigned_byte
from splunk_env.engine.state import PLAYING, State
from splunk_env.support.arrays import Bytes, Indices
from splunk_env.support.compiling import inlined, kernel
from splunk_env.view import PLACING

_MAX_ACTIONS_PER_CALL = 2**22
"""`play_games` returns after about this many actions, so that Ctrl-C and progress bars work."""

# The columns of `CallCounts`.
_OPPORTUNITIES = 0
_CALLS = 1
_RIGHT_CALLS = 2

_STACK_BITS = 3
"""How many bits the index of a stack needs, as there are at most eight stacks."""

_LARGER_THAN_ANY_KEY = 1 << 30


@kernel
def write_actions(
    state: State, options: Options, games: Indices, threshold: int, actions: Bytes
) -> None:
    """Write into `actions`, `[G]`, the choices of a bot that calls from `threshold`."""
    for i in range(len(games)):
        actions[i] = _choose_action(state, options, unsigned(games[i]), threshold)


@kernel
def play_games(
    state: State,
    options: Options,
    games: Indices,
    thresholds: Indices,
    actions: Bytes,
    calls: CallCounts | None,
) -> int:
    """Play two threshold bots against each other, and return how many games are unfinished.

    Args:
        state: The batch.
        options: The rules.
        games: `[G]`, the games to play. The unfinished ones are moved to the front.
        thresholds: `[2]`, the visible total from which each seat calls.
        actions: `[G]`, scratch space.
        calls: If given, each seat's counts of calls are added to this array.
    """
    call_action = len(options.stacks)
    num_unfinished = len(games)
    actions_played = 0
    while num_unfinished > 0 and actions_played < _MAX_ACTIONS_PER_CALL:
        for i in range(num_unfinished):
            game = unsigned(games[i])
            seat = unsigned_byte(state.player[game])
            actions[i] = _choose_action(state, options, game, thresholds[seat])
            if calls is not None:
                calls[seat, _OPPORTUNITIES] += state.pending[game] != PLACING
                if actions[i] == call_action:
                    calls[seat, _CALLS] += 1
                    calls[seat, _RIGHT_CALLS] += is_over_limit(state, options, game)
        step(state, options, games, actions, 0, num_unfinished)
        actions_played += num_unfinished
        num_unfinished = _keep_unfinished(state, games, num_unfinished)
    return num_unfinished


@inlined
def _keep_unfinished(state: State, games: Indices, count: int) -> int:
    """Move the unfinished ones of `games[:count]` to the front, and return how many they are."""
    kept = 0
    for i in range(count):
        games[kept] = games[i]
        kept += state.outcome[games[i]] == PLAYING
    return kept


@inlined
def _choose_action(state: State, options: Options, game: int, threshold: int) -> int:
    """Return the bot's action.

    The games of a batch are at different stages of their turns, so a branch on the stage would
    often be mispredicted. It is faster to work out both a placement and a call, and keep one.
    """
    num_stacks = len(options.stacks)
    pending = state.pending[game]
    placing = pending == PLACING
    opponent = unsigned_byte(state.player[game]) ^ 1

    stack_index = unsigned_byte(_select(placing, 0, pending))
    high_enough = state.piles[game, stack_index].total >= threshold
    opponent_is_out = state.piles[game, num_stacks + opponent].size == 0
    call_or_pass = _select(high_enough | opponent_is_out, num_stacks, num_stacks + 1)

    return _select(placing, _choose_stack(state, options, game), call_or_pass)


@inlined
def _choose_stack(state: State, options: Options, game: int) -> int:
    """Choose the highest stack if the placer could take it over and call, or else the lowest."""
    lowest = _LARGER_THAN_ANY_KEY
    highest = _LARGER_THAN_ANY_KEY
    for stack_index in range(len(options.stacks)):
        total = state.piles[game, stack_index].total
        lowest = min(lowest, _sort_key(total, stack_index))
        highest = min(highest, _sort_key(-total, stack_index))

    highest_total = -_value_in_key(highest)
    attacks = (highest_total + MOST_POINTS > options.limit) & (not options.opponent_calls)
    return _stack_in_key(_select(attacks, highest, lowest))


@inlined
def _sort_key(value: int, stack_index: int) -> int:
    """Pack a value and a stack into one integer, which sorts by value and then by stack."""
    return (value << _STACK_BITS) + stack_index


@inlined
def _value_in_key(key: int) -> int:
    return key >> _STACK_BITS


@inlined
def _stack_in_key(key: int) -> int:
    return key & ((1 << _STACK_BITS) - 1)


@inlined
def _select(condition: bool, if_true: int, if_false: int) -> int:
    """Return `if_true if condition else if_false`, by arithmetic instead of a branch."""
    return if_false + condition * (if_true - if_false)
