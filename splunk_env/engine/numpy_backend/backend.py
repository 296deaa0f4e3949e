"""`NumpyBackend`, which splits a batch into chunks, plays them, and restarts finished games.

Setting up one game takes as many NumPy calls as setting up thousands, and with auto-reset a few
games end on almost every step. So the back end keeps a *spare* state, which holds each slot's next
game ready. A finished game is replaced by copying its spare. Only when a slot needs a spare that
it has already used are all the used spares set up again, together.
"""

from typing import Any, Self

import numpy as np

from splunk_env.cards import to_faces
from splunk_env.deals import game_keys, shuffled
from splunk_env.engine.backend import CallCounts
from splunk_env.engine.numpy_backend import moves
from splunk_env.engine.numpy_backend.flat_state import FlatState
from splunk_env.engine.numpy_backend.queries import count_right_calls, read_view
from splunk_env.engine.numpy_backend.recall import read_recall
from splunk_env.engine.state import (
    ALL_GAMES,
    PLAYING,
    State,
    clear_endings,
    illegal_actions,
    new_state,
)
from splunk_env.observation import Floats, observe
from splunk_env.recall import Recall
from splunk_env.rules import Rules
from splunk_env.support.arrays import Bytes, Indices
from splunk_env.view import Ints, View

_MODELLED_RULES = (
    "bases",
    "caller",
    "after_call",
    "jokers",
    "stacks",
    "limit",
    "deck",
    "draws",
    "max_turns",
)

_CHUNK_SIZE = 8192
"""Games are dealt and played this many at a time, which bounds the size of temporary arrays."""

_MAX_SPARES = 2**16
"""A larger batch has no spares. So many of its games end on each step that it needs none."""


class NumpyBackend:
    """Implements `Backend`, which documents the methods.

    Stored pickles depend on the names of the attributes.
    """

    _flat_states: tuple[FlatState, ...] = ()

    def __init__(self, rules: Rules, seed: int, auto_reset: bool, num_games: int) -> None:
        rules.check_modelled("the NumPy back end", _MODELLED_RULES)
        self._rules = rules
        self._seed = seed
        self._auto_reset = auto_reset
        self._pack = to_faces(rules.pack)
        has_spares = auto_reset and num_games <= _MAX_SPARES
        self._spare = new_state(rules, num_games if has_spares else 0)
        self._spare.numbers.fill(-1)  # No game has this number, so no spare counts as ready.

    def __getstate__(self) -> dict[str, Any]:
        # Pickling turns NumPy views into separate arrays, so a copy must make its own views.
        return vars(self) | {"_flat_states": ()}

    def start(self, state: State, games: Indices) -> None:
        flat = self._flat(state)
        for chunk in _chunks(len(games)):
            chunk_games = games[chunk]
            keys = game_keys(self._seed, state.numbers[chunk_games])
            state.keys[chunk_games] = keys
            moves.start(flat, chunk_games, shuffled(self._pack, keys))

    def any_illegal(self, state: State, games: Indices | None, actions: Bytes) -> bool:
        return bool(illegal_actions(state, games, actions).any())

    def step(self, state: State, games: Indices | None, actions: Bytes) -> None:
        if games is None:
            clear_endings(state, self._auto_reset)
        if not self._auto_reset:
            games, actions = _without_finished_games(state, games, actions)

        flat = self._flat(state)
        ended_by_chunk = [
            moves.play(flat, chunk if games is None else games[chunk], actions[chunk])
            for chunk in _chunks(len(actions))
        ]
        if self._auto_reset and any(map(len, ended_by_chunk)):
            self._restart(state, np.concatenate(ended_by_chunk))

    def right_calls(self, state: State, games: Indices) -> int:
        return count_right_calls(state, self._rules, games)

    def view(self, state: State, games: Indices, seats: Bytes) -> Ints:
        return read_view(state, self._rules, games, seats)

    def recall(self, state: State, games: Indices, seats: Bytes) -> Recall:
        return read_recall(state, self._rules, games, seats)

    def observe_recall(self, state: State, games: Indices, seats: Bytes, out: Floats) -> None:
        columns = self.view(state, games, seats)
        recall = self.recall(state, games, seats)
        out[:] = observe(View.from_columns(columns, self._rules, recall))

    def resized(self, num_games: int) -> Self:
        return type(self)(self._rules, self._seed, self._auto_reset, num_games)

    # This back end declines every shortcut, because the general code is already written in NumPy.

    def threshold_actions(self, state: State, games: Indices, threshold: int) -> None:
        return None

    def play_thresholds(
        self, state: State, games: Indices, thresholds: Indices, calls: CallCounts | None
    ) -> None:
        return None

    def deal_samples(self, state: State, view: View) -> bool:
        return False

    def _restart(self, state: State, games: Indices) -> None:
        """Replace `games`, which have just ended, with the next games of their slots."""
        num_slots = len(state.numbers)
        spare = self._spare
        if len(spare.numbers) == 0:
            state.numbers[games] += num_slots
            state.given_lengths[games] = 0
            self.start(state, games)
            return

        # A spare is ready if it has the number of its slot's next game.
        if (spare.numbers[games] != state.numbers[games] + num_slots).any():
            stale = np.flatnonzero(spare.numbers != state.numbers + num_slots)
            spare.numbers[stale] = state.numbers[stale] + num_slots
            self.start(spare, stale)
        self._flat(state).replace_games(games, self._flat(spare))

    def _flat(self, state: State) -> FlatState:
        """Return the flat views of `state`.

        They are slow to make, so the latest two are kept: the engine's state and the spare one.
        """
        for flat in self._flat_states:
            if flat.state is state:
                return flat
        flat = FlatState(state, self._rules)
        self._flat_states = (flat, *self._flat_states[:1])
        return flat


def _without_finished_games(
    state: State, games: Indices | None, actions: Bytes
) -> tuple[Indices | None, Bytes]:
    """Return the unfinished ones of `games`, and their actions."""
    outcomes = state.outcome[ALL_GAMES if games is None else games]
    (unfinished,) = (outcomes == PLAYING).nonzero()
    if len(unfinished) == len(actions):
        return games, actions
    unfinished_games = unfinished if games is None else games[unfinished]
    return unfinished_games, actions[unfinished]


def _chunks(count: int) -> list[slice]:
    return [slice(begin, begin + _CHUNK_SIZE) for begin in range(0, count, _CHUNK_SIZE)]
