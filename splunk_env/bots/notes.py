"""Support for bots that keep *notes*: their own memory of each game, such as a recurrent state.

A bot object holds nothing about a game, so that one object can play both seats and any number of
games. Whoever runs the games holds the notes instead, and hands them to the bot at each decision.

Such a bot has a method `new_notes(games, rules)`, which returns an array or a list with a row for
each new game. Its `act` takes two more arguments, `act(view, rng, notes, events)`:

- `notes` has the rows of the games in `view`. The bot changes them in place.
- `events` has every move since the bot's last decision, oldest first, as `Events` of `[B, K]`
  arrays that are padded with -1 after a game's last move. Seat 0 is the bot, and seat 1 is its
  opponent.

`Notebook` does this for a batch of games, using `Notes` and `EventLog`, and `OneGame` does it for a
single `Game`. Games are identified by their *slot*, which is their index in the batch.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from splunk_env.bots.protocol import Actions, Bot, name_of, view_of_bot
from splunk_env.events import NONE, Event, Events
from splunk_env.rules import Rules
from splunk_env.support.arrays import Bytes, Indices
from splunk_env.support.errors import InputError, located, shown
from splunk_env.view import View

NewNotes = Callable[[int, Rules], NDArray[Any] | list[Any]]
"""A bot's `new_notes` method."""

ONLY_GAME = np.zeros(1, np.intp)
"""The slots of a batch that has just one game."""

_INITIAL_LOG_LENGTH = 4


def keeps_notes(bot: Bot) -> bool:
    """Return whether `bot` carries anything from one decision of a game to the next."""
    return getattr(bot, "new_notes", None) is not None


def refuse_notes(bot: Bot, what: str) -> None:
    """Refuse a bot that keeps notes, on behalf of `what`, which shows bots isolated positions."""
    if keeps_notes(bot):
        raise InputError(
            f'bot "{name_of(bot)}" keeps notes, so it must see whole games, and {what} shows it '
            "none; use a bot that decides from the view alone"
        )


class Notes:
    """One bot's notes, with a row for each slot. A row is made at its game's first decision."""

    def __init__(self, new_notes: NewNotes) -> None:
        self._new_notes = new_notes
        self._rows: NDArray[Any] = np.zeros(0)
        self._in_use = np.zeros(0, np.bool_)

    def begin(self, games: Indices, rules: Rules) -> None:
        """Make a row for each of `games` that has none yet."""
        missing_slots = games.max(initial=-1) + 1 - len(self._in_use)
        if missing_slots > 0:
            self._in_use = np.pad(self._in_use, (0, missing_slots))
        new_games = games[~self._in_use[games]]
        if len(new_games) == 0:
            return
        new_rows = self._ask_for_rows(len(new_games), rules)
        self._grow_rows(like=new_rows)
        self._rows[new_games] = new_rows
        self._in_use[new_games] = True

    @contextmanager
    def of(self, games: Indices) -> Iterator[NDArray[Any]]:
        """Yield the rows of `games`, and store any changes that the block makes to them."""
        rows = self._rows[games]
        yield rows
        self._rows[games] = rows

    def end(self, games: Indices) -> None:
        """Discard the rows of `games`, which releases any objects that they hold."""
        games = games[games < len(self._rows)]
        self._rows[games] = np.zeros((), self._rows.dtype)
        self._in_use[games] = False

    def _ask_for_rows(self, count: int, rules: Rules) -> NDArray[Any]:
        rows = self._new_notes(count, rules)
        if isinstance(rows, list):
            rows = np.fromiter(rows, object)
        if not isinstance(rows, np.ndarray) or rows.shape[:1] != (count,):
            raise InputError(
                f"new_notes({count}, rules) returned {shown(rows)}; "
                "return a NumPy array or a list, with a row for each game"
            )
        return rows

    def _grow_rows(self, like: NDArray[Any]) -> None:
        """Add blank rows, with the shape and dtype of those in `like`, until every slot has one."""
        missing_rows = len(self._in_use) - len(self._rows)
        if missing_rows:
            blank = np.zeros((missing_rows, *like.shape[1:]), like.dtype)
            self._rows = np.concatenate([self._rows, blank]) if len(self._rows) else blank


class EventLog:
    """For each slot, the moves that one player has not yet been told about."""

    def __init__(self, slots: int) -> None:
        self._events = np.full((slots, _INITIAL_LOG_LENGTH, len(Events._fields)), NONE, np.int8)
        self._counts = np.zeros(slots, np.intp)

    def add(self, games: Indices, events: Events, seats: int | Bytes) -> None:
        """Log one move in each of `games`. `seats` is the player's seat in each of them."""
        counts = self._counts[games]
        length = self._events.shape[1]
        if counts.max(initial=0) == length:
            padding = ((0, 0), (0, length), (0, 0))
            self._events = np.pad(self._events, padding, constant_values=NONE)
        self._events[games, counts] = np.column_stack(_from_side_of(seats, events))
        self._counts[games] = counts + 1

    def take(self, games: Indices) -> Events:
        """Remove and return the logged moves of `games`, as `[len(games), K]` arrays."""
        longest = self._counts[games].max(initial=0)
        taken = self._events[games, :longest]  # [games, K, fields]
        self._events[games, :longest] = NONE
        self._counts[games] = 0
        return Events(*np.moveaxis(taken, 2, 0))


class Notebook:
    """The notes and the event log of one bot in a batch of games.

    Whoever runs the games must call `see` for every move and `end` for every finished game.
    """

    def __init__(self, bot: Any, rules: Rules, slots: int) -> None:
        self.bot = bot
        self.log = EventLog(slots)
        self._rules = rules
        self._notes = Notes(bot.new_notes)

    def see(self, games: Indices, events: Events, seats: int | Bytes) -> None:
        """Log one move, by either player, in each of `games`. `seats` is the bot's seat in each."""
        self.log.add(games, events, seats)

    def at(self, games: Indices) -> Bot:
        """Return an ordinary bot, which must be shown views of exactly these games."""
        return _BotWithNotes(self, games, name_of(self.bot), view_of_bot(self.bot))

    def act(self, games: Indices, view: View, rng: np.random.Generator) -> Actions:
        """Ask the bot for its action in each of `games`, giving it their notes and events."""
        with located(f'bot "{name_of(self.bot)}"'):
            self._notes.begin(games, self._rules)
        with self._notes.of(games) as notes:
            actions: Actions = self.bot.act(view, rng, notes, self.log.take(games))
        return actions

    def end(self, games: Indices) -> None:
        """Forget `games`, so that their slots can take new ones."""
        self._notes.end(games)
        self.log.take(games)


@dataclass(frozen=True)
class _BotWithNotes:
    """A notebook and some of its games, behind the ordinary `Bot` protocol."""

    book: Notebook
    games: Indices
    name: str
    view: str

    def act(self, view: View, rng: np.random.Generator) -> Actions:
        return self.book.act(self.games, view, rng)


_Opened = _BotWithNotes  # Stored pickles look for the class under this name.


class OneGame:
    """Any bot in one seat of one `Game`, as an ordinary bot whether or not it keeps notes.

    Whoever runs the game must call `see` for every step, and `end` afterwards.
    """

    def __init__(self, bot: Bot, rules: Rules, seat: int) -> None:
        self.name = name_of(bot)
        self.view = view_of_bot(bot)
        self._rules = rules
        self._seat = seat
        self._book = Notebook(bot, rules, slots=1) if keeps_notes(bot) else None
        self._bot = self._book.at(ONLY_GAME) if self._book else bot

    def see(self, event: Event) -> None:
        """Tell the bot about a step by either player."""
        if self._book:
            self._book.see(ONLY_GAME, Events.of([event], self._rules), self._seat)

    def act(self, view: View, rng: np.random.Generator) -> Actions:
        """Ask the bot for its action. `view` is a batch that holds the one game."""
        return self._bot.act(view, rng)

    def end(self) -> None:
        """Discard the bot's notes on the game."""
        if self._book:
            self._book.end(ONLY_GAME)


def _from_side_of(seats: int | Bytes, events: Events) -> Events:
    """Renumber the seats in `events`, so that 0 is the player in `seats` and 1 is the other."""
    loser = np.where(events.loser == NONE, events.loser, events.loser ^ seats)
    return events._replace(seat=events.seat ^ seats, loser=loser)
