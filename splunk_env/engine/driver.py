"""The engine as this project's own loops drive it: by index, paying nothing for idle games."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from splunk_env.bots.baselines import Threshold
from splunk_env.bots.protocol import Bot, name_of, view_of_bot
from splunk_env.cards import FACE_POINTS, to_faces, to_ranks
from splunk_env.deals import draw
from splunk_env.engine.batch import BatchEngine
from splunk_env.engine.numpy_arrays import Games
from splunk_env.engine.state import DRAWN, PLAYING, State, drawn_faces, illegal, read_piles
from splunk_env.events import NONE, Events
from splunk_env.observation import Floats
from splunk_env.records import Result
from splunk_env.rules import Rules
from splunk_env.support.arrays import Bytes, Flags, Indices, integer_array
from splunk_env.support.errors import InputError
from splunk_env.view import PLACING, Ints, View, check_view

_ALL = slice(None)


class Driver(BatchEngine):
    """A `BatchEngine` without auto-reset. Indices are trusted: each must be a slot, given once."""

    def __init__(self, rules: Rules, num_games: int, seed: int, **options: Any) -> None:
        super().__init__(rules, num_games, seed, auto_reset=False, copy=False, **options)

    def playing(self, games: Games = _ALL) -> Flags:
        """Which of these games have yet to end."""
        return np.equal(self._state.outcome[games], PLAYING)

    def players(self, games: Games = _ALL) -> Bytes:
        """The seat that acts next in each of these games."""
        return self._state.player[games]

    def placing(self, games: Games = _ALL) -> Flags:
        """Which of these games await a card, and not a call or a pass."""
        return np.equal(self._state.pending[games], PLACING)

    def won_and_drawn(self, seats: int | Bytes, games: Games = _ALL) -> tuple[Flags, Flags]:
        """Which of these games `seats` have won, and which have been drawn."""
        outcomes = self._state.outcome[games]
        return outcomes == seats, outcomes == DRAWN

    def turns(self) -> Ints:
        """How many cards have been placed in each game."""
        return self._state.turns

    def overdrawn(self) -> Flags:
        """Which games have made more independent draws than the deal given to `reset` lists."""
        return self._state.drawn > self._state.given_size

    def right_calls(self, games: Indices) -> int:
        """In how many of these games, which all await a call, it would be right."""
        return self._backend.right_calls(self._state, games)

    def illegal(self, actions: Bytes, *, refuse: bool) -> Flags:
        """Which of `actions`, `[B]`, cannot be played. With `refuse`, the first of those raises."""
        wrong = illegal(self._state, None, actions)
        if refuse and wrong.any():
            self._legal(None, actions)
        return wrong

    def action_masks(self) -> Flags:
        """A new array of the legal actions, `[B, S + 2]`."""
        return self._state.action_mask.copy()

    def observations(self, seats: Bytes, games: Indices | None = None) -> Floats:
        """A new array of the observations of all games or of these, each from its seat."""
        if self._view_name == "table":
            return self.table_observations(seats, games)
        out = np.empty((len(seats), self._observation.shape[1]), np.float32)
        games = np.arange(self.num_games) if games is None else games
        self._backend.observe_recall(self._state, games, seats, out)
        return out

    def table_observations(self, seats: Bytes, games: Indices | None = None) -> Floats:
        """The same for the table view."""
        shown, players = self._state.observation, self.players(_ALL if games is None else games)
        observations = shown.copy() if games is None else shown.take(games, axis=0)
        # Seen from the seat that does not act, only the two stocks change places.
        if len(rows := (players != seats).nonzero()[0]):
            observations[rows, -2:] = observations[rows, :-3:-1]
        return observations

    def result(self, game: int) -> Result:
        """How a finished game ended."""
        outcome, turns = int(self._state.outcome[game]), int(self._state.turns[game])
        piles = read_piles(self._state, self.rules, game)
        return Result(None if outcome == DRAWN else outcome, turns, *piles)

    def shuffle_stocks(self, games: Indices, seats: list[int], rng: np.random.Generator) -> None:
        """Shuffle the stocks of `seats` together, against the rules."""
        from splunk_env.engine.shuffling import shuffle

        shuffle(self._state, games, self.rules.stacks + np.array(seats), rng)

    def restart(self, games: Indices) -> None:
        """Start the next game in these slots."""
        self._state.numbers[games] += self.num_games
        self._state.given_size[games] = 0
        self._backend.start(self._state, games)

    def view_of(self, games: Indices, view: str = "table") -> View:
        """These games, as whoever acts sees them. Any driver can give either view."""
        return self._view(games, self._state.player[games], check_view(view))

    def concede(self, games: Indices, seats: int | Bytes) -> None:
        """End these games as losses for `seats`."""
        self._state.outcome[games] = 1 - seats

    def advance(self, games: Indices | None, actions: Bytes) -> None:
        """Play actions that are known to be legal, in these games or in all."""
        self._backend.step(self._state, games, actions)

    def events(self, games: Indices, actions: Bytes) -> Events:
        """What legal `actions` will show in these unfinished games. Ask before `advance`."""
        rules, state, actions = self.rules, self._state, actions.astype(np.int8)
        seat, face_up = state.player[games], rules.bases == "up"
        places, calls = actions < rules.stacks, actions == rules.call_action
        stack = np.where(places, actions, state.pending[games])
        pile = state.piles[games, stack]
        base = FACE_POINTS[state.cards["face"][games, pile["first"] * calls]]
        loser = seat ^ (pile["total"] + base * (not face_up) > rules.limit)

        stock = state.piles[games, rules.stacks + np.where(places, seat, loser ^ 1)]
        has_cards = stock["size"] > 0
        if rules.draws == "deck":
            turned = FACE_POINTS[state.cards["face"][games, stock["first"] * has_cards]]
        else:
            turned = FACE_POINTS[drawn_faces(state, rules, games, state.drawn[games])]
        shows_card = places & ((pile["size"] > 0) | face_up)
        shows_new_base = calls & has_cards & (face_up and rules.after_call == "new_base")
        shown = np.where(
            [shows_card, calls, calls, shows_new_base], [turned, base, loser, turned], NONE
        )
        return Events(seat, actions, stack, *shown)

    def may_show_a_card(self, games: Indices, actions: Bytes) -> Flags:
        """False where an action is sure to show no card for the first time."""
        moves: Flags = actions != self.rules.pass_action
        if self.rules.draws == "independent":
            return moves
        stocks, base = self._unseen_next(self._state, games)
        return moves & (stocks.any(axis=1) | base)

    def forked(self, games: Indices, faces: Indices) -> Self:
        """Copies of these games, in which the next action's new card, if it has one, is `faces`.

        An action shows one new card at most, so every card that could be the one is changed.
        """
        without_deals = self._state._replace(given=np.zeros((self.num_games, 1), np.uint8))
        twin = self._with_games(without_deals, games)
        state = twin._state
        stocks, base = self._unseen_next(state, np.arange(len(games)))
        firsts, (rows, seats) = state.piles["first"], stocks.nonzero()
        state.cards["face"][rows, firsts[rows, self.rules.stacks + seats]] = faces[rows]
        state.cards["face"][base, firsts[base, state.pending[base]]] = faces[base]
        state.given[:, 0], state.given_size[:], state.drawn[:] = faces, 1, 0  # an independent draw
        return twin

    def _unseen_next(self, state: State, games: Indices) -> tuple[Flags, Flags]:
        """Whether each stock's top card `[games, 2]`, and the pending base, have yet to be seen."""
        known, pending = state.piles["known"], state.pending[games]
        base = (pending != PLACING) & (self.rules.bases == "down")
        if self.rules.draws == "deck":
            base &= known[games, pending] == 0
        return known[games, -2:] < state.piles["size"][games, -2:], base

    def deal(self, game: int) -> str:
        """A seeded game's deal, as `Game.deal` lists it."""
        state, pack = self._state, to_faces(self.rules.pack)
        if self.rules.draws == "deck":
            return to_ranks(state.cards["face"][game])
        return to_ranks(pack[draw(state.keys[game, None], np.arange(state.drawn[game]), len(pack))])

    def play_on(
        self, bots: Sequence[Bot], games: Indices, calls: NDArray[np.int64] | None
    ) -> Indices | None:
        """Play many turns of `games` at once, and give those that go on; `None` if it cannot.

        Each seat's chances to call, calls and right calls are added to `calls`, `[2, 3]`.
        """
        ats = [bot.calls_from(self.rules) for bot in bots if type(bot) is Threshold]
        if len(ats) < 2:
            return None
        return self._backend.play_thresholds(self._state, games, np.array(ats, np.intp), calls)

    def ask(self, bot: Bot, games: Indices, rng: np.random.Generator) -> Bytes:
        """What `bot` plays in these games. Anything but a legal action for each is refused."""
        if type(bot) is Threshold:
            actions = self._backend.threshold(self._state, games, bot.calls_from(self.rules))
            if actions is not None:
                return actions
        answer = bot.act(self._view(games, self._state.player[games], view_of_bot(bot)), rng)
        try:
            return self._legal(games, integer_array("actions", answer, len(games)))
        except InputError as error:
            raise InputError(f'bot "{name_of(bot)}": {error}') from None
