"""`FileBot`: a user's file as a bot.

A `FileBot` only describes the bot, so it can be pickled and sent to workers. It is played in one
of two ways:

- A match or a tournament never calls its `act`. Each job makes a `Contestant` of its own, which
  starts a new process and turns the bot's failures into forfeits.
- Everything else, such as an environment, calls `act` as on any bot. The `FileBot` then keeps one
  `Contestant` for as long as it lives, and raises an error if the bot fails.
"""

import warnings
import weakref
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from splunk_agents.user.faults import BotError, Fault
from splunk_agents.user.file_bot.contestant import Contestant, Games
from splunk_agents.user.file_bot.limits import Limits
from splunk_agents.user.file_bot.source import Source
from splunk_agents.user.seeding import seeds_from
from splunk_env.bots.notes import NewNotes, refuse_notes
from splunk_env.bots.protocol import Actions, Probabilities, digest, view_for
from splunk_env.events import Events
from splunk_env.rules import Rules
from splunk_env.support.arrays import Indices
from splunk_env.support.errors import InputError
from splunk_env.view import View

_MAX_BATCH = 2**18
"""The board's size is fixed when a host starts, so `act` splits any larger batch."""

Tickets = NDArray[np.object_]
"""A file bot's notes as its caller holds them, `[B]`: a `_Ticket` or `None` for each game."""


@dataclass(frozen=True)
class FileBot:
    """A bot that is defined by a `.py` file or a saved model, and runs in a separate process.

    Attributes:
        name: The bot's name in results and records.
        source: The file's contents, and the other files that belong to it.
        limits: The time and memory that its process may use.
        restarts: How many times its process may be restarted in one job.
        barred: Why it forfeits every game, if it has failed its trial.
    """

    name: str
    source: Source
    limits: Limits = field(default_factory=Limits)
    restarts: int = 10
    barred: Fault | None = None

    @property
    def view(self) -> str:
        """The view that the file asks for: `"table"` or `"recall"`."""
        return self.source.view

    @property
    def fingerprint(self) -> str:
        """A hash of the bot's code and limits.

        It does not cover data files, because only playing shows which ones the bot opens. Those
        are stored with each job's results, and checked with `Source.changed`.
        """
        return digest(self.source.fingerprint, vars(self.limits))

    @property
    def new_notes(self) -> NewNotes | None:
        """Makes the caller's side of the notes, or is `None` if the bot keeps none.

        The real notes stay in the bot's process. The caller holds only a `_Ticket` for each game.
        """
        return _no_tickets if self.source.keeps_notes else None

    def act(
        self, view: View, rng: np.random.Generator, notes: Any = None, events: Events | None = None
    ) -> Actions:
        """Ask the bot's process for an action in each game, `[B]`.

        Args:
            view: A batch of B games.
            rng: The generator that the bot's seeds are drawn from.
            notes: If the bot keeps notes, the `Tickets` of these games. They are changed in place.
            events: If the bot keeps notes, the moves since its last decisions, `[B, K]`.

        Raises:
            BotError: If the bot fails in any game. The next call then starts a new process.
        """
        if events is None:
            refuse_notes(self, "a plain act(view, rng)")
        view = view_for(self, view)

        actions = np.zeros(len(view), np.int8)
        for start in range(0, len(view), _MAX_BATCH):
            batch = slice(start, start + _MAX_BATCH)
            told = None
            if events is not None:
                batch_events = Events(*(column[batch] for column in events))
                told = self._slots_of(notes[batch]), batch_events
            actions[batch] = self._decide_or_raise(view[batch], rng, told)
        return actions

    def action_probabilities(self, view: View) -> Probabilities | None:
        """Return what the file's `action_probabilities` states, or `None` if it defines none.

        Raises:
            BotError: If that function fails, or its answer is not valid.
        """
        view = view_for(self, view)
        rows = []
        for start in range(0, len(view), _MAX_BATCH):
            contestant = self._contestant
            rows += contestant.state_probabilities(view[start : start + _MAX_BATCH])
            if contestant.gave_up:
                self._discard_contestant()
                raise BotError(self.name, contestant.gave_up, view[start])
        return np.array(rows) if rows else None

    def __getstate__(self) -> dict[str, object]:
        """Leave the running process out of a pickle or a copy, which will start its own."""
        return {name: value for name, value in vars(self).items() if name != "_contestant"}

    @cached_property
    def _contestant(self) -> Contestant:
        """The contestant that `act` uses. It starts on first use, and ends with this object."""
        # Its host may outlive any server, so it is not forked from one.
        contestant = Contestant(self, seed=0, games=_MAX_BATCH, may_fork=False)
        weakref.finalize(self, contestant.close)
        return contestant

    def _discard_contestant(self) -> None:
        self._contestant.close()
        del vars(self)["_contestant"]  # A frozen dataclass refuses `del self._contestant`.

    def _decide_or_raise(
        self, view: View, rng: np.random.Generator, told: tuple[Indices, Events] | None
    ) -> Actions:
        contestant = self._contestant
        games = Games(view.to_columns(), view.rules, view.recall)
        actions, faults = contestant.decide(games, seeds_from(rng, drawn_ahead=1), told)
        if contestant.gave_up and not faults:
            faults = {0: contestant.gave_up}
        if faults:
            self._discard_contestant()
            row, fault = next(iter(faults.items()))
            raise BotError(self.name, fault, view[row])
        while contestant.warnings:
            warnings.warn(contestant.warnings.pop(), stacklevel=3)
        return actions

    def _slots_of(self, tickets: Tickets) -> Indices:
        """The slot of each game's notes in the bot's process, `[B]`. New games get a ticket."""
        contestant = self._contestant
        slots = np.zeros(len(tickets), np.intp)
        for row, ticket in enumerate(tickets):
            if ticket is None:
                ticket = tickets[row] = _Ticket(contestant)
            if not isinstance(ticket, _Ticket) or ticket.contestant is not contestant:
                raise InputError(
                    f'bot "{self.name}" kept its notes on this game in a process of its own, '
                    "which a copy cannot share; call reset() first"
                )
            slots[row] = ticket.slot
        return slots


def _no_tickets(games: int, rules: Rules) -> list[None]:
    """The notes of new games, which have no ticket yet. Pickled environments name this function."""
    return [None] * games


class _Ticket:
    """Reserves a slot for one game's notes in the bot's process.

    A caller never tells a bot that a game has ended. It only drops that game's notes. So the ticket
    frees its slot when it is garbage-collected.
    """

    def __init__(self, contestant: Contestant) -> None:
        self.contestant = contestant
        self.slot = contestant.take_slot()

    def __del__(self) -> None:
        self.contestant.end([self.slot])

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """Copy as a plain `object`, which `act` refuses, since the real notes cannot be copied."""
        return object, ()
