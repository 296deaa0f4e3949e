"""A file as a bot, and the restarts that let it go on after it has failed."""

import warnings
import weakref
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from splunk_agents.user.faults import BotError, Fault
from splunk_agents.user.file_bot.bundle import Bundle
from splunk_agents.user.file_bot.limits import Limits
from splunk_agents.user.file_bot.process import BotProcess
from splunk_agents.user.file_bot.programs import News, illegal_rows
from splunk_agents.user.file_bot.source import Source
from splunk_agents.user.file_bot.tracker import LOOKED, Usage
from splunk_agents.user.seeding import draw_seed
from splunk_env.bots.notes import NewNotes, refuse_notes
from splunk_env.bots.protocol import Actions, digest, view_for
from splunk_env.deals import derive_seed
from splunk_env.events import Events
from splunk_env.rules import Rules
from splunk_env.support.arrays import Bytes, Indices
from splunk_env.support.errors import InputError
from splunk_env.view import View

_LARGEST_BATCH = 2**18


@dataclass(frozen=True)
class FileBot:
    """A bot in a file. In a match, each job plays it through a `Contestant` of its own.

    Anywhere else, such as in an environment, `act` keeps one process, and raises if the bot fails.

    Attributes:
        restarts: How many times its process may be restarted in a job.
        barred: Why it forfeits everything, if it has failed its trial.
    """

    name: str
    source: Source
    limits: Limits = field(default_factory=Limits)
    restarts: int = 10
    barred: Fault | None = None

    @property
    def view(self) -> str:
        return self.source.view

    @property
    def fingerprint(self) -> str:
        """Its code and its limits. Which other files it reads is known only once it has played."""
        return digest(self.source.fingerprint, vars(self.limits))

    @property
    def new_notes(self) -> NewNotes | None:
        """Its real notes stay in its process. Each game's row here gets a `_Ticket` for them."""
        return _no_tickets if self.source.keeps_notes else None

    def act(
        self, view: View, rng: np.random.Generator, notes: Any = None, events: Events | None = None
    ) -> Actions:
        if events is None:
            refuse_notes(self, "a plain act(view, rng)")
        if "_contestant" not in vars(self):
            vars(self)["_contestant"] = Contestant(self, seed=0, games=_LARGEST_BATCH)
            weakref.finalize(self, vars(self)["_contestant"].close)
        view, actions = view_for(self, view), np.zeros(len(view), np.int8)
        contestant = vars(self)["_contestant"]
        for first in range(0, len(view), _LARGEST_BATCH):
            part = slice(first, first + _LARGEST_BATCH)
            told = events and (self._slots(notes[part]), Events(*(f[part] for f in events)))
            actions[part], faults = contestant.decide(view[part], rng, told)
            if faults or contestant.gave_up:
                row, fault = next(iter(faults.items()), (0, contestant.gave_up))
                vars(self).pop("_contestant").close()
                raise BotError(self.name, fault, view[first + row])
        while contestant.warnings:
            warnings.warn(contestant.warnings.pop(), stacklevel=2)
        return actions

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_contestant"}

    def _slots(self, tickets: Any) -> Indices:
        contestant = vars(self)["_contestant"]
        for row in np.flatnonzero([ticket is None for ticket in tickets]):
            tickets[row] = _Ticket(contestant)
        if any(getattr(ticket, "contestant", None) is not contestant for ticket in tickets):
            raise InputError(
                f'bot "{self.name}" kept its notes on this game in a process of its own, '
                "which a copy cannot share; call reset() first"
            )
        return np.array([ticket.slot for ticket in tickets], np.intp)


def _no_tickets(games: int, rules: Rules) -> list[None]:
    return [None] * games


class _Ticket:
    """Holds a slot of a bot's process for one game, until it is dropped."""

    def __init__(self, contestant: "Contestant") -> None:
        self.contestant, self.slot = contestant, contestant.free_slot()

    def __del__(self) -> None:
        self.contestant.end([self.slot])

    def __reduce__(self) -> tuple[Any, ...]:
        return object, ()


class Contestant:
    """A file bot for the length of one job, of up to `games` at once. It must be closed.

    Attributes:
        gave_up: Why it can play no more of the job, once that is so.
        hopeless: Whether it gave up because it could not be started or kept running.
        output: The start of what it has printed.
        usage: The files that it has used.
        warnings: Why a saved model may not play as it was trained.
    """

    def __init__(self, bot: FileBot, seed: int, games: int) -> None:
        self.gave_up, self.hopeless, self.output = bot.barred, False, bytearray()
        self.usage, self._source, self._allowed = Usage(), bot.source, bot.restarts
        self._seed, self._restarts, self._imported = derive_seed(seed, "import") % 2**32, 0, False
        self._name, self.warnings = bot.name, list[str]()
        self._ended, self._free, self._slots = deque[int](), list[int](), count()
        self._start = partial(
            BotProcess, bot.limits, bot.source.bundle, games, self.output, self.usage
        )
        self._process = None if bot.barred else self._start()

    def decide(
        self, view: View, rng: np.random.Generator, told: tuple[Indices, Events] | None = None
    ) -> tuple[Bytes, dict[int, Fault]]:
        """Each game's action, and the faults by row. None of it counts once `gave_up` is set.

        A bot that keeps notes is `told` each game's slot, and its moves since the last decision.
        """
        actions, faults, first = np.zeros(len(view), np.int8), dict[int, Fault](), 0
        while first < len(view) and (process := self._ready(view.rules)):
            rows, news = range(first, len(view)), told and News(*told, self._take_ended())
            found, stop = process.request((view, news, first, draw_seed(rng)), rows)
            actions[first:], first = process.answers(rows), stop.row + 1 if stop else len(view)
            faults |= {row: fault for row, fault in found.items() if row < first}
            if stop:
                faults[stop.row] = Fault(stop.reason)
            if faults and process.batched:
                self.gave_up, self.hopeless = next(iter(faults.values())), stop is not None
            elif stop and told:
                self.gave_up = Fault(f"its notes were lost when, in another game, {stop.reason}")
            elif stop:
                self._restart(stop.reason)
        if self.gave_up:
            return actions, faults
        for row in illegal_rows(actions, view.pending, view.rules.stacks).tolist():
            faults.setdefault(row, Fault("it gave no legal action"))
        return actions, faults

    def end(self, slots: Iterable[int]) -> None:
        """Have the bot drop its notes on the games in `slots`, before its next decision."""
        self._ended.extend(slots)

    def free_slot(self) -> int:
        return self._free.pop() if self._free else next(self._slots)

    def close(self) -> None:
        if self._process:
            self._process.close()
        self._process, self._imported = None, False

    def _take_ended(self) -> Indices:
        ended = [self._ended.popleft() for _ in range(len(self._ended))]
        self._free += ended
        return np.array(ended, np.intp)

    def _ready(self, rules: Rules) -> BotProcess | None:
        """The process, with the file imported."""
        if not self.gave_up and not self._imported:
            process = self._process = self._process or self._start()
            for key in self._source.named:
                self.usage.add(process.places, key, LOOKED)
            source = replace(self._source, bundle=Bundle("", ""))  # the host reads the disk
            faults, stop = process.request((source, process.places, rules, self._seed), range(1))
            if faults or stop:
                fault = faults[0] if faults else Fault(stop.reason if stop else "")
                self.gave_up = Fault(f"it could not be imported: {fault.reason}", fault.traceback)
                self.hopeless = True
            self.warnings = [f'bot "{self._name}": {text}' for text in process.warnings]
            self._imported = True
        return None if self.gave_up else self._process

    def _restart(self, reason: str) -> None:
        self.close()
        if self._restarts == self._allowed:
            self.gave_up = Fault(f"after {self._allowed} restarts, {reason}")
            self.hopeless = True
        self._restarts += 1
