"""Who plays against the learner in each game of a batch."""

from dataclasses import dataclass

import numpy as np

from splunk_env.bots.notes import Notebook, keeps_notes
from splunk_env.bots.protocol import Bot
from splunk_env.engine.driver import Driver
from splunk_env.events import Events
from splunk_env.rules import Rules
from splunk_env.support.arrays import Bytes, Flags, Indices


@dataclass
class _Player:
    """A bot, with its notes if it keeps any, and which games it `plays`."""

    bot: Bot
    book: Notebook | None
    plays: Flags

    def ask(self, engine: Driver, games: Indices, rng: np.random.Generator) -> Bytes:
        return engine.ask(self.book.at(games) if self.book else self.bot, games, rng)


class Opponents:
    """The latest opponent, and earlier ones that have games to finish.

    A bot that keeps notes must see a game from the deal on, so it cannot take one over.
    """

    def __init__(self, rules: Rules, num_games: int) -> None:
        self._rules, self._num_games = rules, num_games
        self._players: list[_Player] = []

    @property
    def keep_notes(self) -> bool:
        """Whether any of them must `see` the moves."""
        return any(player.book for player in self._players)

    def bring_in(self, bot: Bot) -> None:
        """Give `bot` the games to come and, unless it keeps notes, those under way."""
        if self._players and self._players[-1].bot is bot:
            return
        if earlier := next((p for p in self._players if p.book and p.bot is bot), None):
            self._players = [*(p for p in self._players if p is not earlier), earlier]
            return
        book = Notebook(bot, self._rules, self._num_games) if keeps_notes(bot) else None
        if book is None:
            self.end(np.arange(self._num_games))
            self._players = []
        self._players.append(_Player(bot, book, np.full(self._num_games, not self._players)))

    def end(self, games: Indices) -> None:
        """Drop the notes on these games, and give their slots to the latest opponent."""
        for player in self._players:
            if player.book:
                player.book.end(games)
            player.plays[games] = player is self._players[-1]
        self._players[:-1] = [player for player in self._players[:-1] if player.plays.any()]

    def see(self, games: Indices, events: Events, seats: Bytes) -> None:
        """Tell of one move in each of `games`, in which the opponent has `seats`."""
        for player in self._players:
            if player.book:
                own = player.plays[games]
                player.book.see(games[own], Events._make(f[own] for f in events), seats[own])

    def ask(self, engine: Driver, games: Indices, rng: np.random.Generator) -> Bytes:
        """The opponent's action in each of `games`."""
        if len(self._players) == 1:
            return self._players[0].ask(engine, games, rng)
        actions = np.empty(len(games), np.int8)
        for player in self._players:
            if (own := player.plays[games]).any():
                actions[own] = player.ask(engine, games[own], rng)
        return actions
