"""The engine as this project's own loops drive it: by index, paying nothing for idle games."""

from typing import Any

import numpy as np

from splunk_env.bots import Bot, name_of, view_of_bot
from splunk_env.cards import to_faces, to_ranks
from splunk_env.deals import draw
from splunk_env.engine.batch import BatchEngine
from splunk_env.engine.checks import integer_array
from splunk_env.engine.state import Bytes, Indices, State
from splunk_env.errors import InputError
from splunk_env.rules import Rules
from splunk_env.view import View, check_view


class Driver(BatchEngine):
    """A `BatchEngine` without auto-reset. Indices are trusted: each must be a slot, given once."""

    def __init__(self, rules: Rules, num_games: int, seed: int, **options: Any) -> None:
        super().__init__(rules, num_games, seed, auto_reset=False, copy=False, **options)

    @property
    def state(self) -> State:
        """The games, to be read and not written. No bot may see this."""
        return self._state

    def restart(self, games: Indices) -> None:
        """Start the next game in these slots."""
        self._state.numbers[games] += self.num_games
        self._backend.start(self._state, games)

    def view_of(self, games: Indices, view: str = "table") -> View:
        """These games, as whoever acts sees them. Any driver can give either view."""
        return self._view(games, self._state.player[games], check_view(view))

    def advance(self, games: Indices, actions: Bytes) -> None:
        """Play actions that are known to be legal."""
        self._backend.step(self._state, games, actions)

    def deal(self, game: int) -> str:
        """A seeded game's deal, as `Game.deal` lists it."""
        state, pack = self._state, to_faces(self.rules.pack)
        if self.rules.draws == "deck":
            return to_ranks(state.cards["face"][game])
        return to_ranks(pack[draw(state.keys[game, None], np.arange(state.drawn[game]), len(pack))])

    def ask(self, bot: Bot, games: Indices, rng: np.random.Generator) -> Bytes:
        """What `bot` plays in these games. Anything but a legal action for each is refused."""
        answer = bot.act(self._view(games, self._state.player[games], view_of_bot(bot)), rng)
        try:
            return self._legal(games, integer_array("actions", answer, len(games)))
        except InputError as error:
            raise InputError(f'bot "{name_of(bot)}": {error}') from None
