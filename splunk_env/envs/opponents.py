"""Who plays against the learner in each game of a batch.

The opponent can be changed at any time, as self-play does. An ordinary bot takes over every game
at once. A bot that keeps notes must see a game from its deal, so the earlier opponents finish the
games that are under way, and the new one gets each slot when its game ends.
"""

from dataclasses import dataclass

import numpy as np

from splunk_env.bots.notes import Notebook, keeps_notes
from splunk_env.bots.protocol import Bot
from splunk_env.engine.driver import Driver
from splunk_env.events import Events
from splunk_env.rules import Rules
from splunk_env.support.arrays import Bytes, Flags, Indices


@dataclass(eq=False)
class _Player:
    """One opponent.

    Attributes:
        bot: The bot.
        book: Its notes, if it keeps any.
        plays: Which games it plays, `[B]`.
    """

    bot: Bot
    book: Notebook | None
    plays: Flags

    def ask(self, engine: Driver, games: Indices, rng: np.random.Generator) -> Bytes:
        bot = self.book.at(games) if self.book else self.bot
        return engine.ask(bot, games, rng)


class Opponents:
    """The current opponent, and any earlier ones that still have games to finish."""

    def __init__(self, rules: Rules, num_games: int) -> None:
        self._rules = rules
        self._num_games = num_games
        self._players: list[_Player] = []  # The last one is the current opponent.

    @property
    def keep_notes(self) -> bool:
        """Whether any of the opponents keeps notes, and so must `see` every move."""
        return any(player.book for player in self._players)

    def bring_in(self, bot: Bot) -> None:
        """Make `bot` the current opponent. This does nothing if it already is."""
        if self._players and self._players[-1].bot is bot:
            return
        if not keeps_notes(bot):
            self.end(np.arange(self._num_games))
            self._players = [_Player(bot, None, plays=np.ones(self._num_games, np.bool_))]
            return

        for player in self._players:
            if player.bot is bot:  # It was the opponent before, and keeps its games and notes.
                self._players.remove(player)
                self._players.append(player)
                return
        book = Notebook(bot, self._rules, self._num_games)
        is_first = not self._players
        self._players.append(_Player(bot, book, plays=np.full(self._num_games, is_first)))

    def end(self, games: Indices) -> None:
        """Discard the notes on `games`, and give their slots to the current opponent."""
        if not self._players:
            return
        *earlier, current = self._players
        for player in self._players:
            if player.book:
                player.book.end(games)
            player.plays[games] = player is current
        still_playing = [player for player in earlier if player.plays.any()]
        self._players = [*still_playing, current]

    def see(self, games: Indices, events: Events, seats: Bytes) -> None:
        """Tell the opponents about one move in each of `games`. `seats` is their seat in each."""
        for player in self._players:
            if player.book:
                own = player.plays[games]
                own_events = Events._make(field[own] for field in events)
                player.book.see(games[own], own_events, seats[own])

    def ask(self, engine: Driver, games: Indices, rng: np.random.Generator) -> Bytes:
        """Return the opponent's action in each of `games`."""
        if len(self._players) == 1:
            return self._players[0].ask(engine, games, rng)
        actions = np.empty(len(games), np.int8)
        for player in self._players:
            own = player.plays[games]
            if own.any():
                actions[own] = player.ask(engine, games[own], rng)
        return actions
