"""Plays a file bot for one job, and decides what each kind of failure costs it.

The *host* is the child process that runs the bot's code.

| failure | consequence |
| --- | --- |
| `place` or `call` raises, or returns an illegal move | That game is forfeited. |
| The host dies or passes a limit | That game is forfeited, and a new host plays the others. |
| The same, once the restarts are used up | The bot gives up. |
| The same, in a bot that keeps notes | The bot gives up, because its notes died with the host. |
| A batched `act` fails in any way | The bot gives up, because no one game is to blame. |
| The file cannot be imported | The bot gives up. |

A bot that gives up forfeits all the unfinished games of the job.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count
from typing import NamedTuple, Protocol

import numpy as np

from splunk_agents.user.faults import Fault
from splunk_agents.user.file_bot.bundle import Bundle
from splunk_agents.user.file_bot.launch import HostHandle
from splunk_agents.user.file_bot.limits import Limits
from splunk_agents.user.file_bot.packing import PackedArrays, pack_news, pack_view
from splunk_agents.user.file_bot.process import BotProcess
from splunk_agents.user.file_bot.programs import News, illegal_bytes
from splunk_agents.user.file_bot.protocol import DecideRequest, LoadRequest, StateRequest
from splunk_agents.user.file_bot.source import Source
from splunk_agents.user.file_bot.usage import Access, Usage
from splunk_agents.user.seeding import SEED_LIMIT
from splunk_env.deals import derive_seed
from splunk_env.events import Events
from splunk_env.recall import Recall
from splunk_env.rules import Rules
from splunk_env.support.arrays import Bytes, Indices
from splunk_env.view import Ints, View

_PENDING_ROW = -2  # This is the row of `Games.columns` that holds `View.pending`.


class Games(NamedTuple):
    """A view in the form that is quickest to send: the arguments of `View.from_columns`."""

    columns: Ints
    rules: Rules
    recall: Recall | None


class BotDescription(Protocol):
    """The fields of a `FileBot`, which documents them. Its module imports this one."""

    @property
    def name(self) -> str: ...
    @property
    def source(self) -> Source: ...
    @property
    def limits(self) -> Limits: ...
    @property
    def restarts(self) -> int: ...
    @property
    def barred(self) -> Fault | None: ...


class Contestant:
    """A file bot for the length of one job. It must be closed.

    A bot that keeps notes keeps them in its host, in one numbered *slot* for each game under way.

    Attributes:
        gave_up: Why the bot can play no more of this job, or `None` while it can.
        hopeless: Whether it gave up because it could not be started or kept running. If that
            happens in a bot's trial, the bot is *barred*: it forfeits all its real games.
        output: The start of what the bot has printed.
        usage: The files that the bot has used.
        warnings: What the user should be told, such as why a model may not play as it was trained.
    """

    def __init__(self, bot: BotDescription, seed: int, games: int, *, may_fork: bool) -> None:
        """Start a host for `bot`, which will be asked about at most `games` games at once.

        If it `may_fork` its hosts, the contestant must spend its whole life in `forking_hosts`.
        """
        self.gave_up = bot.barred
        self.hopeless = False
        self.output = bytearray()
        self.usage = Usage()
        self.warnings: list[str] = []

        # The fields are copied, and `bot` is not kept. A `FileBot` closes its contestant when it is
        # garbage-collected, which a reference from here would prevent.
        self._name = bot.name
        self._source = bot.source
        self._limits = bot.limits
        self._max_restarts = bot.restarts
        self._max_games = games
        self._may_fork = may_fork
        self._import_seed = derive_seed(seed, "import") % SEED_LIMIT
        self._restarts = 0
        self._host_rules: Rules | None = None  # These are the last rules that the host was sent.

        self._ended_slots: deque[int] = deque()  # The host has yet to be told of these.
        self._free_slots: list[int] = []
        self._new_slots = count()

        # The host starts early, so that the hosts of the two seats start side by side.
        self._process = None if bot.barred else self._start_process()
        self._is_loaded = False

    def decide(
        self, games: Games, seeds: Iterator[int], told: tuple[Indices, Events] | None = None
    ) -> tuple[Bytes, dict[int, Fault]]:
        """Ask the bot for an action in each game.

        Args:
            games: A batch of B games.
            seeds: The seeds of the bot's generators. Each request to a host takes one.
            told: For a bot that keeps notes, each game's slot, `[B]`, and the moves in each game
                since the bot's last decision there, `[B, K]`.

        Returns:
            The actions, `[B]`, and the fault of each row that has no valid action. If `gave_up` is
            set afterwards, none of the actions may be played.
        """
        pending = games.columns[_PENDING_ROW]
        num_games = len(pending)
        view = pack_view(games.columns, games.recall)
        actions = np.zeros(num_games, np.int8)
        faults: dict[int, Fault] = {}

        # This loop runs once, unless a host dies and another has to finish the batch.
        next_row = 0
        while next_row < num_games:
            process = self._loaded_process(games.rules)
            if process is None:
                break
            rows = range(next_row, num_games)
            new_rules = None if games.rules is self._host_rules else games.rules
            self._host_rules = games.rules
            request = DecideRequest(view, self._news(told), next_row, next(seeds), new_rules)
            reported_faults, stop = process.request(request, rows)
            actions[next_row:] = process.actions(rows)
            if not reported_faults and not stop:
                break

            next_row = stop.row + 1 if stop else num_games
            faults |= {row: fault for row, fault in reported_faults.items() if row < next_row}
            if stop:
                faults[stop.row] = Fault(stop.reason)

            if faults and process.batched:
                first_fault = next(iter(faults.values()))
                self._give_up(first_fault, hopeless=stop is not None)
            elif stop and told:
                self._give_up(Fault(f"its notes were lost when, in another game, {stop.reason}"))
            elif stop:
                self._prepare_restart(stop.reason)

        if not self.gave_up:
            # The host checks each action too, but a bot can tamper with its own process.
            (illegal_rows,) = illegal_bytes(games.rules.stacks)[pending, actions].nonzero()
            for row in illegal_rows.tolist():
                faults.setdefault(row, Fault("it gave no legal action"))
        return actions, faults

    def state_probabilities(self, view: View) -> list[list[float]]:
        """Return a row of action probabilities for each game, or no rows if the bot states none.

        If the bot fails to answer, it gives up.
        """
        process = self._loaded_process(view.rules)
        if process is None:
            return []
        faults, stop = process.request(StateRequest(view), range(len(view)))
        if stop:
            self._give_up(Fault(stop.reason))
        elif faults:
            self._give_up(faults[0])
        return process.stated

    def take_slot(self) -> int:
        """Reserve a slot for a new game. A match uses its games' indices as slots instead."""
        if self._free_slots:
            return self._free_slots.pop()
        return next(self._new_slots)

    def end(self, slots: Iterable[int]) -> None:
        """Have the bot drop its notes on the games in `slots`, before its next decision."""
        self._ended_slots.extend(slots)

    def close(self) -> None:
        """End the host, if one is running."""
        if self._process:
            self._process.close()
        self._process = None
        self._is_loaded = False

    def _news(self, told: tuple[Indices, Events] | None) -> PackedArrays | None:
        """What to send to a bot that keeps notes. The slots of ended games become free."""
        if told is None:
            return None
        # The garbage collector can call `end` at any moment, so slots are removed one at a time.
        ended = [self._ended_slots.popleft() for _ in range(len(self._ended_slots))]
        self._free_slots += ended
        slots, events = told
        return pack_news(News(slots, events, np.array(ended, np.intp)))

    def _start_process(self) -> BotProcess:
        host = HostHandle(self._source.bundle, self._max_games, may_fork=self._may_fork)
        return BotProcess(host, self._limits, self.output, self.usage)

    def _loaded_process(self, rules: Rules) -> BotProcess | None:
        """A host that has imported the bot's file, or `None` if the bot has given up."""
        if not self.gave_up and not self._is_loaded:
            if self._process is None:
                self._process = self._start_process()
            self._load(self._process, rules)
        return None if self.gave_up else self._process

    def _load(self, process: BotProcess, rules: Rules) -> None:
        """Have the host import the bot's file, and give up if it cannot."""
        # Compiled code opens files unseen, so every file that the bot's text names counts as used.
        for key in self._source.named:
            self.usage.add(process.places, key, Access.LOOKED)

        # The bot's files are on disk by now, so the copies in the bundle need not be sent.
        source = replace(self._source, bundle=Bundle("", ""))
        request = LoadRequest(source, process.places, rules, self._import_seed)
        faults, stop = process.request(request, rows=range(1))

        fault = faults.get(0)
        if fault is None and stop:
            fault = Fault(stop.reason)
        if fault:
            reason = f"it could not be imported: {fault.reason}"
            self._give_up(Fault(reason, fault.traceback), hopeless=True)
        self.warnings = [f'bot "{self._name}": {text}' for text in process.warnings]
        self._host_rules = rules
        self._is_loaded = True

    def _prepare_restart(self, reason: str) -> None:
        """Discard a host that ended for `reason`. The next decision starts another, if allowed."""
        self.close()
        if self._restarts == self._max_restarts:
            self._give_up(Fault(f"after {self._max_restarts} restarts, {reason}"), hopeless=True)
        self._restarts += 1

    def _give_up(self, fault: Fault, *, hopeless: bool = False) -> None:
        self.gave_up = fault
        self.hopeless = hopeless
