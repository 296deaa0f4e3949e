"""`BatchEngine`, the public interface of the engine.

The class checks its arguments, owns the `State`, and leaves the playing to a back end. Stored
pickles of engines and environments depend on the names of its attributes.
"""

import copy
from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from splunk_env.cards import to_faces
from splunk_env.deals import LARGEST_NUMBER, Faces, check_deal, check_seed
from splunk_env.engine.backend import Backend
from splunk_env.engine.loading import load_view
from splunk_env.engine.numpy_backend import NumpyBackend
from splunk_env.engine.state import (
    Piles,
    State,
    bytes_per_game,
    clear_endings,
    illegal_actions,
    new_state,
    read_piles,
)
from splunk_env.game import Game, why_illegal
from splunk_env.observation import observation_size
from splunk_env.rules import Rules, RulesLike, as_rules
from splunk_env.sampling import checked_batch, sampling_seed
from splunk_env.support.arrays import (
    Bytes,
    Flags,
    Indices,
    bounded_array,
    integer_array,
    mask_array,
)
from splunk_env.support.errors import InputError, check_choice, check_integer, located, shown
from splunk_env.support.ram import check_fits
from splunk_env.view import VIEWS, GameView, View, check_view

BACKENDS = ("numba", "numpy")

_MAX_THREADS = 1024


@dataclass(frozen=True, eq=False)
class Step:
    """What `BatchEngine.reset` and `BatchEngine.step` return, for B games with S stacks.

    Attributes:
        observation: `[B, F]` float32, the observation of whoever acts next. It equals
            `observe(engine.view())`.
        action_mask: `[B, S + 2]` bool, the legal actions of whoever acts next. There is a column
            for each stack, then one for a call, then one for a pass.
        player: `[B]` int8, the seat that acts next.
        rewards: `[B, 2]` float32, the reward of each seat. The step that ends a game gives the
            winner +1 and the loser -1. Every other reward is 0.
        terminated: `[B]` bool, whether the game has been won.
        truncated: `[B]` bool, whether the game has been drawn by reaching `max_turns`.
    """

    observation: NDArray[np.float32]
    action_mask: Flags
    player: Bytes
    rewards: NDArray[np.float32]
    terminated: Flags
    truncated: Flags


class BatchEngine:
    """Plays many games of Splunk at once, with you choosing the actions of both seats.

    Call `reset` to deal, and then `step` with one action for each game:

    ```python
    engine = BatchEngine("open", num_games=1024, seed=0)
    step = engine.reset()
    for _ in range(100):
        step = engine.step(step.action_mask.argmax(axis=1))
    ```

    The engine has B *slots*, each of which holds one game at a time. Counting from 0, the k-th
    game in slot i has the number `i + k * B`, and is dealt as `Game(rules, seed, number)` is.

    Args:
        rules: A `Rules`, the name of a preset, or the path of a TOML file.
        num_games: B, the number of games that are played at once.
        seed: The seed from which every game is dealt.
        view: What observations and views show: `"table"`, or `"recall"` to add the cards that
            the players have seen.
        backend: `"numba"`, which is faster, or `"numpy"`, which compiles nothing. They give the
            same results.
        threads: The most threads that the Numba back end may use. It uses at most one for every
            4,096 games. The NumPy back end accepts only 1.
        auto_reset: If true, a finished game is replaced within the same step: the step's rewards
            and flags belong to the old game, and its other fields to the new one. If false, a
            finished game keeps its flags and its last observation, and ignores its actions, until
            you reset it.
        copy: If true, every step returns new arrays. If false, it returns read-only arrays that
            the next step overwrites, which is faster.

    Attributes:
        rules: The `Rules` being played.
        num_games: B, the number of slots.

    Raises:
        InputError: If an argument is invalid, or the games would not fit in memory.
    """

    def __init__(
        self,
        rules: RulesLike = "open",
        num_games: int = 4096,
        seed: int = 0,
        view: str = "table",
        backend: str = "numba",
        threads: int = 1,
        auto_reset: bool = True,
        copy: bool = True,
    ) -> None:
        self.rules = as_rules(rules)
        self.num_games = check_integer("num_games", num_games, 1)
        self._view_name = check_view(view)
        self._auto_reset = _check_switch("auto_reset", auto_reset)
        self._copy = _check_switch("copy", copy)
        _check_memory(self.num_games, bytes_per_game(self.rules, view))

        self._backend = self._new_backend(
            check_choice("backend", backend, BACKENDS),
            check_seed(seed),
            check_integer("threads", threads, 1, _MAX_THREADS),
        )
        self._adopt(new_state(self.rules, self.num_games))
        # A reset adds B to a slot's number, so the first reset gives slot i the number i.
        self._state.numbers[:] = np.arange(-self.num_games, 0)
        self._started = False

    @classmethod
    def from_view(
        cls,
        view: View | GameView,
        copies: int = 1,
        seed: int = 0,
        *,
        shows: str = "recall",
        backend: str = "numba",
        threads: int = 1,
        copy: bool = True,
    ) -> Self:
        """Make games that show `view`, with the unseen cards dealt at random.

        This is the forward model for a bot that plans: it can try actions in the sampled games
        without learning anything about the real cards.

        Args:
            view: A recall view of one game or of a batch. With independent draws, a table view
                is enough.
            copies: How many samples to deal of each game.
            seed: The seed from which the unseen cards are dealt.
            shows: The view of the new engine: `"recall"`, or `"table"`, which steps faster.
            backend: As for `BatchEngine`.
            threads: As for `BatchEngine`.
            copy: As for `BatchEngine`.

        Returns:
            An engine that is ready to step, and that does not auto-reset. Its slot
            `i * copies + k` holds the k-th sample of game i. Whoever acts in the view is seat 0.

        Raises:
            InputError: If no game could show the view, or another argument is invalid.
        """
        batch = checked_batch(view)
        seed = sampling_seed(seed)
        engine = cls(
            batch.rules,
            num_games=len(batch) * check_integer("copies", copies, 1),
            seed=seed,
            view=check_choice("shows", shows, VIEWS),
            backend=backend,
            threads=threads,
            auto_reset=False,
            copy=copy,
        )
        load_view(engine._state, engine._backend, batch, seed)
        engine._started = True
        return engine

    def copy(self, games: ArrayLike | None = None) -> Self:
        """Make a new engine with exact copies of some games, unseen cards included.

        Args:
            games: The games to copy, as indices or as a `[B]` mask. By default, all of them.
                Repeat an index to get several copies, as when expanding a node of a search tree.

        Returns:
            An engine with the same settings, and with one slot for each copy.

        Raises:
            InputError: If `games` is empty or invalid, or `reset` has not been called.
        """
        self._check_started()
        chosen = self._check_games(games)
        if not len(chosen):
            raise InputError("games is empty; choose at least one")
        given_deal_bytes = self._state.given_deals.shape[1]
        _check_memory(len(chosen), bytes_per_game(self.rules, self._view_name) + given_deal_bytes)
        return self._with_games(self._state, chosen)

    def reset(
        self,
        where: ArrayLike | None = None,
        numbers: ArrayLike | None = None,
        deals: Sequence[str] | None = None,
    ) -> Step:
        """Start new games.

        `numbers` and `deals` may each have one entry for every slot that is reset, or one for
        every slot of the engine.

        Args:
            where: A `[B]` mask of the slots to reset. By default, all of them. The engine's first
                reset also starts a game in every other slot.
            numbers: The numbers of the new games. By default, each slot's number goes up by B.
            deals: The cards of the new games, as in `Game.deal`. Later games in the same slot,
                and independent draws past the end of a deal, come from the seed.

        Returns:
            The state of all B games.

        Raises:
            InputError: If an argument is invalid. No game has then changed.
        """
        games = self._check_mask(where)
        if numbers is not None:
            numbers = bounded_array("numbers", numbers, LARGEST_NUMBER)
            numbers = numbers[self._entries_for("numbers", len(numbers), games)]
        given_deals = {} if deals is None else self._check_deals(deals, games)
        self._make_room_for(given_deals.values())

        state = self._state
        starting = games if self._started else np.arange(self.num_games)
        state.numbers[starting] += self.num_games
        if numbers is not None:
            state.numbers[games] = numbers
        state.given_lengths[starting] = 0
        for game, faces in given_deals.items():
            state.given_deals[game, : len(faces)] = faces
            state.given_lengths[game] = len(faces)

        self._backend.start(state, starting)
        self._started = True
        clear_endings(state, self._auto_reset)
        state.terminated[starting] = False
        state.truncated[starting] = False
        return self._current_step()

    def step(self, actions: ArrayLike, where: ArrayLike | None = None) -> Step:
        """Play one action in each game.

        Args:
            actions: `[B]` integers. With S stacks, 0 to S - 1 place a card on that stack, S
                calls, and S + 1 passes.
            where: A `[B]` mask of the games that move. By default, all of them. The other games
                ignore their actions.

        Returns:
            The state of all B games after the actions.

        Raises:
            InputError: If an action is illegal, or `reset` has not been called. The message names
                the game, and no game has moved.
        """
        actions = integer_array("actions", actions, self.num_games)
        if where is None:
            self._backend.step(self._state, None, self._check_legal(None, actions))
        else:
            games = self._check_mask(where)
            legal_actions = self._check_legal(games, actions[games])
            clear_endings(self._state, self._auto_reset)
            self._backend.step(self._state, games, legal_actions)
        return self._current_step()

    def view(self, games: ArrayLike | None = None, seat: ArrayLike | None = None) -> View:
        """Return what the players know about some games.

        Args:
            games: The games to show, as indices or as a `[B]` mask. By default, all of them.
            seat: The seat whose side to take: 0, 1, or one of those for each game shown. By
                default it is whoever acts next.

        Returns:
            A table view or a recall view, according to the engine's `view` setting. It is a copy,
            so later steps do not change it.

        Raises:
            InputError: If an argument is invalid, or `reset` has not been called.
        """
        self._check_started()
        chosen = self._check_games(games)
        seats = self._state.player[chosen] if seat is None else _check_seats(seat, len(chosen))
        return self._view(chosen, seats, self._view_name)

    def stocks(self, game: int) -> tuple[str, ...]:
        """Return the cards in one game's stocks, including those that no player has seen.

        Args:
            game: The index of a slot.

        Returns:
            A string of ranks for each seat, top card first. With independent draws, every card
            is `?`.
        """
        return self._piles(game).stocks

    def stacks(self, game: int) -> tuple[str, ...]:
        """Return the cards in one game's stacks, including any face-down bases.

        Args:
            game: The index of a slot.

        Returns:
            A string of ranks for each stack, base first.
        """
        return self._piles(game).stacks

    def __getstate__(self) -> dict[str, Any]:
        # Pickling turns NumPy views into separate arrays, so a copy must make its own views.
        return self.__dict__ | {"_shared_step": None}

    # Setting up.

    def _new_backend(self, name: str, seed: int, threads: int) -> Backend:
        if name == "numba":
            # Numba is slow to import, so only the engines that use it import it.
            from splunk_env.engine.numba_backend import NumbaBackend

            return NumbaBackend(self.rules, seed, self._auto_reset, threads)
        if threads > 1:
            raise InputError('the NumPy back end has one thread; use backend="numba" for more')
        return NumpyBackend(self.rules, seed, self._auto_reset, self.num_games)

    def _adopt(self, state: State) -> None:
        """Make `state` this engine's state, and set up the outputs that depend on it."""
        self._state = state
        self.num_games = len(state.numbers)
        self._shared_step: Step | None = None
        if self._view_name == "table":
            self._observation = state.observation
        else:
            shape = (self.num_games, observation_size(self.rules, "recall"))
            self._observation = np.empty(shape, np.float32)

    def _with_games(self, state: State, games: Indices) -> Self:
        """Return an engine with these settings that holds copies of `games` from `state`."""
        engine = copy.copy(self)
        engine._adopt(State._make(array.take(games, axis=0) for array in state))
        engine._backend = self._backend.resized(len(games))
        return engine

    def _make_room_for(self, deals: Collection[Faces]) -> None:
        """Widen `State.given_deals`, if need be, to hold the longest of `deals`."""
        longest = max(map(len, deals), default=0)
        missing = longest - self._state.given_deals.shape[1]
        if missing > 0:
            check_fits("these deals", self.num_games * longest, "use fewer or shorter ones")
            wider = np.pad(self._state.given_deals, ((0, 0), (0, missing)))
            self._state = self._state._replace(given_deals=wider)

    # Reading the games.

    def _view(self, games: Indices, seats: Bytes, view_name: str) -> View:
        columns = self._backend.view(self._state, games, seats)
        recall = self._backend.recall(self._state, games, seats) if view_name == "recall" else None
        return View.from_columns(columns, self.rules, recall)

    def _piles(self, game: int) -> Piles:
        self._check_started()
        game = check_integer("game", game, 0, self.num_games - 1)
        return read_piles(self._state, self.rules, game)

    def _current_step(self) -> Step:
        # The back ends update the table's observation as they play, but not the recall view's.
        if self._view_name == "recall":
            games = np.arange(self.num_games)
            self._backend.observe_recall(self._state, games, self._state.player, self._observation)
        if self._copy:
            return Step(*[array.copy() for array in self._step_arrays()])
        if self._shared_step is None:
            self._shared_step = Step(*map(_read_only, self._step_arrays()))
        return self._shared_step

    def _step_arrays(self) -> tuple[NDArray[Any], ...]:
        """Return the engine's own arrays for the fields of a `Step`, in order."""
        state = self._state
        return (
            self._observation,
            state.action_mask,
            state.player,
            state.rewards,
            state.terminated,
            state.truncated,
        )

    # Checking arguments.

    def _check_started(self) -> None:
        if not self._started:
            raise InputError("no game has been dealt; call reset() first")

    def _check_legal(self, games: Indices | None, actions: NDArray[np.integer[Any]]) -> Bytes:
        """Return `actions`, `[G]`, as int8, or raise for the first game whose action is illegal."""
        self._check_started()
        narrow_actions = _as_int8(actions)
        if self._backend.any_illegal(self._state, games, narrow_actions):
            index = illegal_actions(self._state, games, narrow_actions).argmax()
            game = index if games is None else games[index]
            reason = why_illegal(int(actions[index]), int(self._state.pending[game]), self.rules)
            raise InputError(f"game {game}: {reason}")
        return narrow_actions

    def _check_mask(self, mask: ArrayLike | None, name: str = "where") -> Indices:
        """Return the slots that a `[B]` mask selects. `None` selects them all."""
        if mask is None:
            return np.arange(self.num_games)
        return mask_array(name, mask, self.num_games).nonzero()[0]

    def _check_games(self, games: ArrayLike | None) -> Indices:
        """Return the slots that indices or a mask select. `None` selects them all."""
        if games is None or _holds_booleans(games):
            return self._check_mask(games, "games")
        return bounded_array("games", games, self.num_games - 1)

    def _entries_for(self, name: str, length: int, games: Indices) -> Indices:
        """Say which entry belongs to each of `games`, in a list of `length` given to `reset`."""
        if length == len(games):
            return np.arange(length)
        if length == self.num_games:
            return games
        raise InputError(f"{name} has {length} entries; give {len(games)}, one for each game")

    def _check_deals(self, deals: Sequence[str], games: Indices) -> dict[int, Faces]:
        """Return the faces of the deal that each of `games` is given."""
        if not _is_list_like(deals):
            raise InputError(
                f"deals must be a list of strings, one for each game, not {shown(deals)}"
            )
        deals = list(deals)  # A pandas Series would otherwise be indexed by its labels.
        entries = self._entries_for("deals", len(deals), games)
        faces_by_game = {}
        for game, entry in zip(games.tolist(), entries.tolist(), strict=True):
            with located(f"game {game}"):
                faces_by_game[game] = to_faces(check_deal(deals[entry], self.rules))
        return faces_by_game


def warm_up(rules: Rules) -> None:
    """Compile or load the kernels that a planning bot needs, before its decisions are timed."""
    engine = BatchEngine.from_view(Game(rules).view(view="recall"))
    engine.step([0])
    engine.step([rules.pass_action], where=[True])
    engine.view()


def _check_memory(num_games: int, bytes_each: int) -> None:
    check_fits(f"{num_games:,} games", num_games * bytes_each, "use fewer at once")


def _check_switch(name: str, value: object) -> bool:
    """Return `value` as a bool. Text is refused, because `"false"` would count as true."""
    if not (isinstance(value, int | np.integer | np.bool_) and value in (0, 1)):
        raise InputError(f"{name} must be True or False, not {shown(value)}")
    return bool(value)


def _check_seats(seat: ArrayLike, num_games: int) -> Bytes:
    """Return a seat for each game, `[num_games]`, given one seat for all or one for each."""
    if _is_list_like(seat):
        return bounded_array("seat", seat, 1, num_games, np.int8)
    return np.full(num_games, check_integer("seat", seat, 0, 1), np.int8)


def _is_list_like(value: object) -> bool:
    """Say whether `value` holds items in order, as a list, a tuple or an array does."""
    if isinstance(value, str | bytes | Mapping | Set):
        return False
    return hasattr(value, "__len__") and getattr(value, "ndim", 1) > 0


def _holds_booleans(values: ArrayLike) -> bool:
    try:
        return bool(np.asarray(values).dtype == np.bool_)
    except (TypeError, ValueError):  # It is no array at all, which the next check will report.
        return False


def _as_int8(actions: NDArray[np.integer[Any]]) -> Bytes:
    """Convert actions to contiguous int8. One that does not fit becomes -1, which is illegal."""
    narrow = np.ascontiguousarray(actions, np.int8)
    if actions.dtype != np.int8:
        narrow[narrow != actions] = -1  # Otherwise 256 would wrap round to a legal 0.
    return narrow


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    view = array.view()
    view.flags.writeable = False
    return view
