"""`BatchEngine`: checks what it is given, and has a back end play it."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from splunk_env.cards import to_faces
from splunk_env.deals import LARGEST_NUMBER, check_deal, check_seed
from splunk_env.engine.loading import load
from splunk_env.engine.numpy_backend import NumpyBackend
from splunk_env.engine.state import (
    Backend,
    State,
    bytes_per_game,
    clear_endings,
    illegal,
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
from splunk_env.support.errors import InputError, check_choice, check_integer, located
from splunk_env.support.ram import check_fits
from splunk_env.view import VIEWS, GameView, View, check_view

BACKENDS = ("numba", "numpy")


@dataclass(frozen=True, eq=False)
class Step:
    """B games after a move. The first three fields are for whoever acts next.

    Attributes:
        observation: `[B, F]` float32, equal to `observe(engine.view())`.
        action_mask: `[B, S + 2]` bool.
        player: `[B]`, the seat that acts next.
        rewards: `[B, 2]` by seat: +1 and -1 on the step that wins a game, and otherwise 0.
        terminated: `[B]`, whether the game has been won.
        truncated: `[B]`, whether it has been drawn at `max_turns`.
    """

    observation: NDArray[np.float32]
    action_mask: Flags
    player: Bytes
    rewards: NDArray[np.float32]
    terminated: Flags
    truncated: Flags


_OUTPUTS = [field.name for field in fields(Step)]


class BatchEngine:
    """Many games of Splunk, played in step. Slot i's k-th game is number `i + k * num_games`.

    Args:
        rules: A `Rules`, a preset's name or a TOML file.
        num_games: B, the number of slots.
        seed: With a game's number, this fixes its deal.
        view: What observations and views show: `"table"` or `"recall"`.
        backend: `"numba"` or `"numpy"`. They give the same results.
        threads: How many threads the Numba back end may use for a large batch.
        auto_reset: If true, a finished game restarts within the same step: the rewards and flags
            are the old game's, and the rest is the new one's. If false, it keeps its flags and
            its last observation, and ignores its actions, until it is reset.
        copy: If false, a step's arrays are read-only, and the next step overwrites them.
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
        self.rules = rules = as_rules(rules)
        self.num_games = num_games = check_integer("num_games", num_games, 1)
        self._auto_reset, self._copy = bool(auto_reset), copy
        seed, threads = check_seed(seed), check_integer("threads", threads, 1, 1024)
        self._view_name = check_view(view)
        size = num_games * bytes_per_game(rules, view)
        check_fits(f"{num_games:,} games", size, "use fewer at once")

        self._backend: Backend
        if check_choice("backend", backend, BACKENDS) == "numba":
            from splunk_env.engine.numba_backend import NumbaBackend

            self._backend = NumbaBackend(rules, seed, self._auto_reset, threads)
        elif threads == 1:
            self._backend = NumpyBackend(rules, seed, self._auto_reset, num_games)
        else:
            raise InputError('the NumPy back end has one thread; use backend="numba" for more')
        self._hold(new_state(rules, num_games))
        self._state.numbers[:] = np.arange(-num_games, 0)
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
        """Games that show the recall view `view`, with the unseen cards dealt from `seed`.

        Slot `i * copies + k` is a sample of game i, in which whoever acts is seat 0. The engine is
        ready to step, and does not auto-reset. `shows` is its own view: `"table"` steps faster.
        With independent draws a table view will do.
        """
        view, copies = checked_batch(view), check_integer("copies", copies, 1)
        seed, shows = sampling_seed(seed), check_choice("shows", shows, VIEWS)
        engine = cls(view.rules, len(view) * copies, seed, shows, backend, threads, False, copy)
        load(engine._state, engine._backend, view, seed)
        engine._started = True
        return engine

    def copy(self, games: ArrayLike | None = None) -> Self:
        """A new engine with exact copies of all games, or of those with the indices `games`.

        An index may be given many times, which expands a node of a search tree.
        """
        self._check_started()
        if not len(chosen := self._indices(games)):
            raise InputError("games is empty; choose at least one")
        size = bytes_per_game(self.rules, self._view_name) + self._state.given.shape[1]
        check_fits(f"{len(chosen):,} games", len(chosen) * size, "use fewer at once")
        return self._with_games(self._state, chosen)

    def reset(
        self,
        where: ArrayLike | None = None,
        numbers: ArrayLike | None = None,
        deals: Sequence[str] | None = None,
    ) -> Step:
        """Start the next game in every slot, or in those of the mask `where`.

        `numbers` chooses the games' numbers, and `deals` their cards. Each has one entry for
        every slot that is reset, or for every slot. The first reset starts all the other slots too.
        """
        games = self._chosen(where)
        if numbers is not None:
            numbers = bounded_array("numbers", numbers, LARGEST_NUMBER)
            numbers = self._one_each("numbers", numbers, games)
        faces = [] if deals is None else self._read_deals(deals, games)

        starting = games if self._started else np.arange(self.num_games)
        self._make_room(max(map(len, faces), default=0))
        state = self._state
        state.numbers[starting] += self.num_games
        if numbers is not None:
            state.numbers[games] = numbers
        state.given_size[starting] = 0
        for game, deal in zip(games, faces, strict=False):
            state.given[game, : len(deal)], state.given_size[game] = deal, len(deal)
        self._backend.start(state, starting)
        self._started = True
        clear_endings(state, self._auto_reset)
        state.terminated[starting] = state.truncated[starting] = False
        return self._output()

    def step(self, actions: ArrayLike, where: ArrayLike | None = None) -> Step:
        """Play `actions`, `[B]`, in every game or in those of the mask `where`.

        If any of those actions is illegal, this raises and no game moves.
        """
        actions = integer_array("actions", actions, self.num_games)
        games = None if where is None else self._chosen(where)
        legal = self._legal(games, actions if games is None else actions[games])
        if games is not None:
            clear_endings(self._state, self._auto_reset)
        self._backend.step(self._state, games, legal)
        return self._output()

    def view(self, games: ArrayLike | None = None, seat: ArrayLike | None = None) -> View:
        """A copy of what can be seen of all games, or of those with the indices `games`.

        `seat` is whose side to take, for all or for each. By default it is whoever acts next.
        """
        self._check_started()
        chosen = self._indices(games)
        if seat is None:
            seats = self._state.player[chosen]
        elif np.ndim(seat) == 0:
            seats = np.full(len(chosen), check_integer("seat", seat, 0, 1), np.int8)
        else:
            seats = bounded_array("seat", seat, 1, len(chosen)).astype(np.int8)
        return self._view(chosen, seats, self._view_name)

    def stocks(self, game: int) -> tuple[str, ...]:
        """One game's stocks, as `Game.stocks` lists them."""
        return self._piles(game)[0]

    def stacks(self, game: int) -> tuple[str, ...]:
        """One game's stacks, as `Game.stacks` lists them."""
        return self._piles(game)[1]

    def __getstate__(self) -> dict[str, Any]:
        # Copying turns NumPy views into separate arrays, so the copy must make its own views.
        return self.__dict__ | {"_shared_step": None}

    def _hold(self, state: State) -> None:
        self._state, self.num_games = state, len(state.numbers)
        # The back ends keep the table's observation up to date. The recall's is made on demand.
        self._observation = state.observation
        if self._view_name == "recall":
            shape = self.num_games, observation_size(self.rules, "recall")
            self._observation = np.empty(shape, np.float32)
        self._shared_step: Step | None = None

    def _with_games(self, state: State, games: Indices) -> Self:
        twin = copy.copy(self)
        twin._hold(State._make(array.take(games, axis=0) for array in state))
        twin._backend = self._backend.for_games(len(games))
        return twin

    def _view(self, games: Indices, seats: Bytes, view: str) -> View:
        recall = self._backend.recall(self._state, games, seats) if view == "recall" else None
        return View.from_columns(self._backend.view(self._state, games, seats), self.rules, recall)

    def _legal(self, games: Indices | None, actions: NDArray[Any]) -> Bytes:
        """`actions` as bytes, if every unfinished one of `games` can play its own."""
        self._check_started()
        if actions.dtype == np.int8:
            small = np.ascontiguousarray(actions)
        else:
            small = actions.astype(np.int8)
            small[small != actions] = -1  # so that 256 cannot pass for 0
        if self._backend.any_illegal(self._state, games, small):
            place = illegal(self._state, games, small).argmax()
            game = place if games is None else games[place]
            why = why_illegal(int(actions[place]), int(self._state.pending[game]), self.rules)
            raise InputError(f"game {game}: {why}")
        return small

    def _output(self) -> Step:
        if self._view_name == "recall":
            state, games = self._state, np.arange(self.num_games)
            self._backend.observe_recall(state, games, state.player, self._observation)
        if self._copy:
            return Step(*[array.copy() for array in self._outputs()])
        if self._shared_step is None:
            arrays = [array.view() for array in self._outputs()]
            for array in arrays:
                array.flags.writeable = False
            self._shared_step = Step(*arrays)
        return self._shared_step

    def _outputs(self) -> list[NDArray[Any]]:
        return [self._observation, *(getattr(self._state, name) for name in _OUTPUTS[1:])]

    def _indices(self, games: ArrayLike | None) -> Indices:
        if games is None or getattr(games, "dtype", None) == np.bool_:
            return self._chosen(games)
        return bounded_array("games", games, self.num_games - 1)

    def _chosen(self, where: ArrayLike | None) -> Indices:
        if where is None:
            return np.arange(self.num_games)
        return np.flatnonzero(mask_array("where", where, self.num_games))

    def _one_each(self, name: str, values: NDArray[Any], games: Indices) -> NDArray[Any]:
        if len(values) not in (len(games), self.num_games):
            raise InputError(
                f"{name} has {len(values)} entries; give {len(games)}, one for each game"
            )
        return values if len(values) == len(games) else values[games]

    def _read_deals(self, deals: Sequence[str], games: Indices) -> list[NDArray[np.uint8]]:
        if isinstance(deals, str) or not hasattr(deals, "__len__"):
            raise InputError("deals must be a list of strings, one for each game")
        faces, places = [], self._one_each("deals", np.arange(len(deals)), games)
        for game, place in zip(games, places, strict=True):
            with located(f"game {game}"):
                faces.append(to_faces(check_deal(deals[place], self.rules)))
        return faces

    def _make_room(self, longest_deal: int) -> None:
        given = self._state.given
        if longest_deal > given.shape[1]:
            check_fits("these deals", len(given) * longest_deal, "use fewer or shorter ones")
            wider = np.pad(given, ((0, 0), (0, longest_deal - given.shape[1])))
            self._state = self._state._replace(given=wider)

    def _piles(self, game: int) -> tuple[tuple[str, ...], tuple[str, ...]]:
        self._check_started()
        game = check_integer("game", game, 0, self.num_games - 1)
        return read_piles(self._state, self.rules, game)

    def _check_started(self) -> None:
        if not self._started:
            raise InputError("no game has been dealt; call reset() first")


def warm_up(rules: Rules) -> None:
    """Compile or load the kernels that a planning bot needs, before its decisions are timed."""
    engine = BatchEngine.from_view(Game(rules).view(view="recall"))
    engine.step([0])
    engine.step([rules.pass_action], where=[True])
    engine.view()
