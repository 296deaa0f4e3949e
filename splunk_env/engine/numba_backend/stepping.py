"""The kernels that start and step a batch, in the order that suits the processor.

A plain loop would look at each game's action and branch to `place`, `call` or `pass_`. The
processor cannot predict that branch, and would stall on every other game. So `step` takes the
games in blocks of 64, sorts each block into three sets by the kind of action, and plays one set
after another. A set is a 64-bit mask, in which bit k stands for the block's k-th game.

In this module an *index* is a position in `actions`. It belongs to the game `games[index]`, or to
the game `index` if `games` is `None`. Numba compiles those two cases separately.
"""

from numba.cpython.unsafe.numbers import trailing_zeros

from splunk_env.engine.numba_backend import moves
from splunk_env.engine.numba_backend.types import Options, unsigned, unsigned_byte
from splunk_env.engine.state import PLAYING, State
from splunk_env.observation import STOCKS
from splunk_env.support.arrays import Bytes, Indices
from splunk_env.support.compiling import inlined, kernel, prefetch

CACHE_LINE = 64
"""How many bytes one prefetch brings in."""

_BLOCK_SIZE = 64
"""How many games a block has, which is the number of bits in a mask."""


@kernel
def start(state: State, options: Options, games: Indices) -> None:
    """Deal and set up `games`."""
    for game in games:
        moves.start(state, options, unsigned(game))


@kernel
def step(
    state: State, options: Options, games: Indices | None, actions: Bytes, begin: int, end: int
) -> None:
    """Play `actions[begin:end]`, as `Backend.step` describes."""
    num_stacks = len(options.stacks)
    # These assertions also let the compiler treat the width of each array as a constant.
    assert state.piles.shape[1] == state.action_mask.shape[1] == num_stacks + 2
    assert state.observation.shape[1] == STOCKS * num_stacks + 2
    assert state.rewards.shape[1] == 2
    for first in range(begin, end, _BLOCK_SIZE):
        count = min(end - first, _BLOCK_SIZE)
        _step_block(state, options, games, actions, unsigned(first), unsigned(count))


@inlined
def _step_block(
    state: State, options: Options, games: Indices | None, actions: Bytes, first: int, count: int
) -> None:
    """Play the `count` actions that start at the index `first`."""
    if games is None:
        _clear_endings(state, options, first, first + count)
        _prefetch_inputs(state, options, actions, first + unsigned(2 * _BLOCK_SIZE))

    # Sort the unfinished games into sets.
    call_action = len(options.stacks)
    no_games = unsigned(0)
    placing = calling = passing = no_games
    for k in range(count):
        action = actions[first + k]
        bit = _bit_if(state.outcome[_game_at(games, first + k)] == PLAYING, k)
        placing |= bit if action < call_action else no_games
        calling |= bit if action == call_action else no_games
        passing |= bit if action > call_action else no_games

    # Play each set, and collect the games that end.
    ended = no_games
    while placing:
        k, placing = _pop_lowest_bit(placing)
        game = _game_with_prefetch(state, games, first + k)
        stack_index = unsigned_byte(actions[first + k])
        ended |= _bit_if(moves.place(state, options, game, stack_index), k)
    while calling:
        k, calling = _pop_lowest_bit(calling)
        game = _game_with_prefetch(state, games, first + k)
        ended |= _bit_if(moves.call(state, options, game), k)
    while passing:
        k, passing = _pop_lowest_bit(passing)
        game = _game_with_prefetch(state, games, first + k)
        ended |= _bit_if(moves.pass_(state, options, game), k)

    while ended:
        k, ended = _pop_lowest_bit(ended)
        moves.finish(state, options, _game_at(games, first + k))


@inlined
def _clear_endings(state: State, options: Options, first: int, end: int) -> None:
    """Do what `state.clear_endings` does, for the games from `first` up to `end`."""
    rewards = state.rewards[first:end]
    for entry in range(rewards.size):
        rewards.flat[entry] = 0
    if options.auto_reset:
        for game in range(first, end):
            state.terminated[game] = False
            state.truncated[game] = False


@inlined
def _bit_if(condition: bool, k: int) -> int:
    """Return a mask that has only bit `k` set if `condition` holds, and is empty otherwise."""
    return unsigned(condition) << k


@inlined
def _pop_lowest_bit(mask: int) -> tuple[int, int]:
    """Return the position of the lowest set bit, and the mask without that bit."""
    return trailing_zeros(mask), mask & (mask - unsigned(1))


@inlined
def _game_at(games: Indices | None, index: int) -> int:
    return index if games is None else unsigned(games[index])


@inlined
def _game_with_prefetch(state: State, games: Indices | None, index: int) -> int:
    """Return the game at `index`, and start loading its counterpart in the next block.

    A large batch does not fit in the cache, and this hides the wait for memory.
    """
    if games is None:
        later_game = index + unsigned(_BLOCK_SIZE)
        prefetch(state.piles, later_game, 0)
        prefetch(state.observation, later_game, 0)
        prefetch(state.cards, later_game, 0)
        prefetch(state.cards, later_game, CACHE_LINE)
    return _game_at(games, index)


@inlined
def _prefetch_inputs(state: State, options: Options, actions: Bytes, first: int) -> None:
    """Start loading the masks, pending stacks and actions of the block that starts at `first`.

    The user's thread has just used these arrays, so they may be in another core's cache.
    """
    for line in range(len(options.stacks) + 2):  # A block's masks fill one line for each action.
        prefetch(state.action_mask, first, line * CACHE_LINE)
    prefetch(state.pending, first, 0)
    prefetch(actions, first, 0)
