"""A file as a bot, and the restarts that let it go on after it has failed."""

import weakref
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from splunk_agents.user.faults import BotError, Fault
from splunk_agents.user.file_bot.host import LARGEST_BATCH
from splunk_agents.user.file_bot.limits import Limits
from splunk_agents.user.file_bot.process import BotProcess
from splunk_agents.user.file_bot.source import Source, illegal_rows
from splunk_agents.user.seeding import draw_seed
from splunk_env.bots.protocol import Actions, view_for
from splunk_env.deals import derive_seed
from splunk_env.support.arrays import Bytes
from splunk_env.view import View


@dataclass(frozen=True)
class FileBot:
    """A bot in a `.py` file. In a match, each job plays it through a `Contestant` of its own.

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

    def act(self, view: View, rng: np.random.Generator) -> Actions:
        if "_contestant" not in vars(self):
            vars(self)["_contestant"] = Contestant(self, seed=0)
            weakref.finalize(self, vars(self)["_contestant"].close)
        view, actions = view_for(self, view), np.zeros(len(view), np.int8)
        contestant = vars(self)["_contestant"]
        for first in range(0, len(view), LARGEST_BATCH):
            part = view[first : first + LARGEST_BATCH]
            actions[first : first + len(part)], faults = contestant.decide(part, rng)
            if faults or contestant.gave_up:
                row, fault = next(iter(faults.items()), (0, contestant.gave_up))
                vars(self).pop("_contestant").close()
                raise BotError(self.name, fault, part[row])
        return actions

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_contestant"}


class Contestant:
    """A file bot for the length of one job. It must be closed.

    Attributes:
        gave_up: Why it can play no more of the job, once that is so.
        hopeless: Whether it gave up because it could not be started or kept running.
        output: The start of what it has printed.
    """

    def __init__(self, bot: FileBot, seed: int) -> None:
        self.gave_up, self.hopeless, self.output = bot.barred, False, bytearray()
        self._source, self._limits, self._allowed = bot.source, bot.limits, bot.restarts
        self._seed, self._restarts, self._imported = derive_seed(seed, "import") % 2**32, 0, False
        self._process = None if bot.barred else BotProcess(bot.limits, self.output)

    def decide(self, view: View, rng: np.random.Generator) -> tuple[Bytes, dict[int, Fault]]:
        """Each game's action, and the faults by row. None of it counts once `gave_up` is set."""
        actions, faults, first = np.zeros(len(view), np.int8), dict[int, Fault](), 0
        while first < len(view) and (process := self._ready()):
            rows = range(first, len(view))
            found, stop = process.request((view, first, draw_seed(rng)), rows)
            actions[first:], first = process.answers(rows), stop.row + 1 if stop else len(view)
            faults |= {row: fault for row, fault in found.items() if row < first}
            if stop:
                faults[stop.row] = Fault(stop.reason)
            if faults and process.batched:
                self.gave_up, self.hopeless = next(iter(faults.values())), stop is not None
            elif stop:
                self._restart(stop.reason)
        if self.gave_up:
            return actions, faults
        for row in illegal_rows(actions, view.pending, view.rules.stacks).tolist():
            faults.setdefault(row, Fault("it gave no legal action"))
        return actions, faults

    def close(self) -> None:
        if self._process:
            self._process.close()
        self._process, self._imported = None, False

    def _ready(self) -> BotProcess | None:
        """The process, with the file imported."""
        if not self.gave_up and not self._imported:
            self._process = self._process or BotProcess(self._limits, self.output)
            faults, stop = self._process.request((self._source, self._seed), range(1))
            if faults or stop:
                fault = faults[0] if faults else Fault(stop.reason if stop else "")
                self.gave_up = Fault(f"it could not be imported: {fault.reason}", fault.traceback)
                self.hopeless = True
            self._imported = True
        return None if self.gave_up else self._process

    def _restart(self, reason: str) -> None:
        self.close()
        if self._restarts == self._allowed:
            self.gave_up = Fault(f"after {self._allowed} restarts, {reason}")
            self.hopeless = True
        self._restarts += 1
