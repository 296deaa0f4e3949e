"""Bots that keep notes on each game, and what holds those notes while the games are played.

Such a bot has `new_notes(games, rules)`, which gives an array or a list with a row for each new
game. It is asked to `act(view, rng, notes, events)`, where

- `notes` has the rows of the games in `view`, and is changed in place;
- `events` has every move since its last decision, oldest first, as `Events` of `[B, K]` arrays
  that are filled with -1 past a game's last move. Seat 0 is the bot, and seat 1 its opponent.

The bot itself holds nothing, so one object can play both seats, and any number of games.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from splunk_env.bots.protocol import Actions, Bot, name_of, view_of_bot
from splunk_env.events import Event, Events
from splunk_env.rules import Rules
from splunk_env.support.arrays import Bytes, Indices
from splunk_env.support.errors import InputError, located, shown
from splunk_env.view import View

NewNotes = Callable[[int, Rules], Any]

_ONLY_GAME = np.zeros(1, np.intp)


def keeps_notes(bot: Bot) -> bool:
    """Whether `bot` carries anything from one decision of a game to the next."""
    return getattr(bot, "new_notes", None) is not None


def refuse_notes(bot: Bot, what: str) -> None:
    """Raise if `bot` keeps notes, since `what` would not show it its games from the start."""
    if keeps_notes(bot):
        raise InputError(
            f'bot "{name_of(bot)}" keeps notes, so it must see whole games, and {what} shows it '
            "none; use a bot that decides from the view alone"
        )


class Notes:
    """A row of notes for each slot. It is made at a game's first decision."""

    def __init__(self, new_notes: NewNotes) -> None:
        self._new_notes = new_notes
        self._rows: NDArray[Any] = np.zeros(0)
        self._in_use = np.zeros(0, np.bool_)

    def begin(self, games: Indices, rules: Rules) -> None:
        """Make a row for each of these games that has none."""
        if (more := games.max(initial=-1) + 1 - len(self._in_use)) > 0:
            self._in_use = np.pad(self._in_use, (0, more))
        if not len(new := games[~self._in_use[games]]):
            return
        rows = self._new_notes(len(new), rules)
        if isinstance(rows, list):
            rows = np.fromiter(rows, object)
        if not isinstance(rows, np.ndarray) or rows.shape[:1] != new.shape:
            raise InputError(
                f"new_notes({len(new)}, rules) returned {shown(rows)}; "
                "return a NumPy array or a list, with a row for each game"
            )
        if more := len(self._in_use) - len(self._rows):
            blank = np.zeros((more, *rows.shape[1:]), rows.dtype)
            self._rows = np.concatenate([self._rows, blank]) if len(self._rows) else blank
        self._rows[new], self._in_use[new] = rows, True

    @contextmanager
    def of(self, games: Indices) -> Iterator[NDArray[Any]]:
        """The rows of these games, to be changed in place."""
        rows = self._rows[games]
        yield rows
        self._rows[games] = rows

    def end(self, games: Indices) -> None:
        """Let go of these games' rows."""
        games = games[games < len(self._rows)]
        self._rows[games], self._in_use[games] = np.zeros((), self._rows.dtype), False


class EventLog:
    """The moves of each slot's game that one player has yet to be told of."""

    def __init__(self, slots: int) -> None:
        self._events = np.full((slots, 4, len(Events._fields)), -1, np.int8)
        self._counts = np.zeros(slots, np.intp)

    def add(self, games: Indices, events: Events, seats: int | Bytes) -> None:
        """Note one move in each of `games`, in which the player has `seats`."""
        counts, room = self._counts[games], self._events.shape[1]
        if counts.max(initial=0) == room:
            self._events = np.pad(self._events, ((0, 0), (0, room), (0, 0)), constant_values=-1)
        loser = np.where(events.loser < 0, events.loser, events.loser ^ seats)
        own_side = events._replace(seat=events.seat ^ seats, loser=loser)
        self._events[games, counts] = np.column_stack(own_side)
        self._counts[games] = counts + 1

    def take(self, games: Indices) -> Events:
        """The moves of these games, `[games, K]`, which then count as told."""
        longest = self._counts[games].max(initial=0)
        taken = self._events[games, :longest]
        self._events[games, :longest], self._counts[games] = -1, 0
        return Events(*np.moveaxis(taken, 2, 0))


class Notebook:
    """A bot that keeps notes, in a batch of games. It must `see` every move, and every `end`."""

    def __init__(self, bot: Any, rules: Rules, slots: int) -> None:
        self.bot, self._rules = bot, rules
        self._notes, self.log = Notes(bot.new_notes), EventLog(slots)

    def see(self, games: Indices, events: Events, seats: int | Bytes) -> None:
        """Note one move by either side in each of `games`, in which the bot has `seats`."""
        self.log.add(games, events, seats)

    def at(self, games: Indices) -> Bot:
        """The bot as a plain one, to be asked once about exactly these games."""
        return _Opened(self, games, name_of(self.bot), view_of_bot(self.bot))

    def act(self, games: Indices, view: View, rng: np.random.Generator) -> Actions:
        with located(f'bot "{name_of(self.bot)}"'):
            self._notes.begin(games, self._rules)
        with self._notes.of(games) as notes:
            actions: Actions = self.bot.act(view, rng, notes, self.log.take(games))
        return actions

    def end(self, games: Indices) -> None:
        """Forget these games, so that their slots can take new ones."""
        self._notes.end(games)
        self.log.take(games)


@dataclass(frozen=True)
class _Opened:
    book: Notebook
    games: Indices
    name: str
    view: str

    def act(self, view: View, rng: np.random.Generator) -> Actions:
        return self.book.act(self.games, view, rng)


class OneGame:
    """Any bot in `seat` of one `Game`, as a plain bot. It must `see` every step of that game."""

    def __init__(self, bot: Bot, rules: Rules, seat: int) -> None:
        self.name, self.view, self._rules, self._seat = name_of(bot), view_of_bot(bot), rules, seat
        self._book = Notebook(bot, rules, 1) if keeps_notes(bot) else None
        self._bot = self._book.at(_ONLY_GAME) if self._book else bot

    def see(self, event: Event) -> None:
        if self._book:
            self._book.see(_ONLY_GAME, Events.of([event], self._rules), self._seat)

    def act(self, view: View, rng: np.random.Generator) -> Actions:
        return self._bot.act(view, rng)

    def end(self) -> None:
        if self._book:
            self._book.end(_ONLY_GAME)
