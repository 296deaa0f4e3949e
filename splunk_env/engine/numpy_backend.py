"""The NumPy back end: deals games, and has `Moves` play them, with no loop over games."""

from typing import Any, Self

import numpy as np

from splunk_env.cards import FACE_POINTS, to_faces
from splunk_env.deals import game_keys, shuffled
from splunk_env.engine.numpy_moves import Moves
from splunk_env.engine.state import PLAYING, State, clear_endings, illegal, new_state
from splunk_env.observation import Floats, observe
from splunk_env.recall import VALUES, Recall, blank_recall
from splunk_env.rules import Rules
from splunk_env.support.arrays import Bytes, Indices
from splunk_env.view import Ints, View

_MODELLED = "bases caller after_call jokers stacks limit deck draws max_turns"

_CHUNK = 8192
"""Games are dealt and played this many at a time, which bounds the temporary arrays."""

_MOST_SPARES = 2**16
"""In a larger batch so many games end at each step that they can be set up there and then."""


class NumpyBackend:
    """See `Backend`."""

    _kept: tuple[Moves, ...] = ()

    def __init__(self, rules: Rules, seed: int, auto_reset: bool, games: int) -> None:
        rules.check_modelled("the NumPy back end", _MODELLED.split())
        self._rules, self._seed, self._auto_reset = rules, seed, auto_reset
        self._pack = to_faces(rules.pack)
        # Setting up takes as many NumPy calls for one game as for thousands. So with auto-reset,
        # each slot's next game is set up ahead of time, together with all the others that are due.
        self._spare = new_state(rules, games if auto_reset and games <= _MOST_SPARES else 0)
        self._spare.numbers.fill(-1)

    def __getstate__(self) -> dict[str, Any]:
        # Copying turns NumPy views into separate arrays, so the copy must make its own views.
        return vars(self) | {"_kept": ()}

    def start(self, state: State, games: Indices) -> None:
        moves = self._moves(state)
        for chunk in _chunks(len(games)):
            keys = state.keys[games[chunk]] = game_keys(self._seed, state.numbers[games[chunk]])
            moves.set_up(games[chunk], shuffled(self._pack, keys))

    def any_illegal(self, state: State, games: Indices | None, actions: Bytes) -> bool:
        return bool(illegal(state, games, actions).any())

    def step(self, state: State, games: Indices | None, actions: Bytes) -> None:
        if games is None:
            clear_endings(state, self._auto_reset)
        if not self._auto_reset:
            (live,) = (state.outcome[slice(None) if games is None else games] == PLAYING).nonzero()
            if len(live) < len(actions):
                games, actions = live if games is None else games[live], actions[live]
        moves = self._moves(state)
        endings = [
            moves.play(chunk if games is None else games[chunk], actions[chunk])
            for chunk in _chunks(len(actions))
        ]
        if self._auto_reset and any(map(len, endings)):
            self._restart(state, np.concatenate(endings))

    def threshold(self, state: State, games: Indices, at: int) -> None:
        return None

    def play_thresholds(self, state: State, games: Indices, ats: Indices, calls: object) -> None:
        return None

    def right_calls(self, state: State, games: Indices) -> int:
        stacks = state.piles[games, state.pending[games]]
        bases = FACE_POINTS[state.cards["face"][games, stacks["first"]]]
        totals = stacks["total"] + bases * (self._rules.bases == "down")
        return int(np.count_nonzero(totals > self._rules.limit))

    def view(self, state: State, games: Indices, seats: Bytes) -> Ints:
        piles = state.piles.take(games, axis=0).T
        stacks, stocks = piles[:-2], piles[-2:]["size"]
        rows = [stacks["total"], stacks["top"], stacks["size"]]
        rows += [np.where(seats, stocks[::-1], stocks), state.pending[None, games]]
        rows += [self._rules.max_turns - state.turns[None, games]]
        return np.concatenate(rows, out=np.empty((3 * len(stacks) + 4, len(games)), np.int32))

    def recall(self, state: State, games: Indices, seats: Bytes) -> Recall:
        recall = blank_recall(self._rules, len(games))
        if self._rules.draws == "independent":
            return recall
        piles, stacks = state.piles[games], self._rules.stacks
        piles[:, stacks:] = np.where(seats[:, None], piles[:, :-3:-1], piles[:, stacks:])
        sizes, first_known = piles["size"], piles["size"].astype(np.int32) - piles["known"]
        first_known[:, :stacks] = (self._rules.bases == "down") & (piles["known"][:, :stacks] == 0)

        rows = [*recall.stacks.swapaxes(0, 1), recall.stock, recall.opponent_stock]
        cards, unseen = state.cards.reshape(-1), recall.unseen.reshape(-1)
        for pile, row in enumerate(rows):
            # Follow this pile's links in all the games, dropping each game at the pile's end.
            live, card = np.arange(len(games)), piles["first"][:, pile]
            for place in range(sizes[:, pile].max(initial=0)):
                goes_on = place < sizes[live, pile]
                live = live[goes_on]
                here = cards[games[live] * len(self._pack) + card[goes_on]]
                known = place >= first_known[live, pile]
                points = FACE_POINTS[here["face"][known]]
                row[live[known], place] = points
                unseen[live[known] * VALUES + points] -= 1
                card = here["next"]
        return recall

    def observe_recall(self, state: State, games: Indices, seats: Bytes, out: Floats) -> None:
        columns, recall = self.view(state, games, seats), self.recall(state, games, seats)
        out[:] = observe(View.from_columns(columns, self._rules, recall))

    def sample(self, state: State, view: View) -> bool:
        return False

    def for_games(self, games: int) -> Self:
        return type(self)(self._rules, self._seed, self._auto_reset, games)

    def _restart(self, state: State, games: Indices) -> None:
        spare, slots = self._spare, len(state.numbers)
        if not len(spare.numbers):
            state.numbers[games] += slots
            state.given_size[games] = 0
            self.start(state, games)
            return
        if (spare.numbers[games] != state.numbers[games] + slots).any():
            due = np.flatnonzero(spare.numbers != state.numbers + slots)
            spare.numbers[due] = state.numbers[due] + slots
            self.start(spare, due)
        self._moves(state).take_over(games, self._moves(spare))

    def _moves(self, state: State) -> Moves:
        """`Moves` for a state. Making their views is slow, so the last two are kept."""
        for moves in self._kept:
            if moves.state is state:
                return moves
        moves = Moves(state, self._rules)
        self._kept = (moves, *self._kept[:1])
        return moves


def _chunks(count: int) -> list[slice]:
    return [slice(begin, begin + _CHUNK) for begin in range(0, count, _CHUNK)]
