"""The three ways in which the loop asks a bot for its actions.

A bot object runs in this process, and its errors are raised. A file bot runs in a process of its
own, and its errors become forfeits. Where several jobs are played together, each has its own
bot object in a seat, and one `SharedSeat` asks them all.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from splunk_agents.user.faults import Fault
from splunk_agents.user.file_bot.bot import FileBot
from splunk_agents.user.file_bot.contestant import Contestant, Games
from splunk_agents.user.file_bot.forking import forking_hosts
from splunk_agents.user.seeding import seeds_from
from splunk_env.bots.notes import EventLog, Notebook, keeps_notes
from splunk_env.bots.protocol import Bot, explain_recall, view_of_bot
from splunk_env.engine.driver import Driver
from splunk_env.rules import Rules
from splunk_env.support.arrays import Bytes, Indices
from splunk_experiments.matches.pooling import Batch, PooledBot
from splunk_experiments.matches.slots import Slots

_SEEDS_DRAWN_AHEAD = 256


class Answer(NamedTuple):
    """A bot's answer for a batch of games.

    Attributes:
        actions: `[games]`, its action in each game.
        faults: Why it could not move, for each row of the batch in which it failed.
    """

    actions: Bytes
    faults: dict[int, Fault]


@dataclass(frozen=True)
class ProcessReport:
    """What a file bot's process did during a job, apart from playing. See `Leg` for the fields."""

    output: str = ""
    hopeless: bool = False
    files: dict[str, str] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()


class ObjectSeat:
    """A bot that plays in this process.

    Attributes:
        log: The moves that the bot has yet to be told, if it keeps notes.
        gave_up: Always `None`, since only a file bot can give up.
    """

    def __init__(self, bot: Bot, rules: Rules, games: int, seed: int) -> None:
        self._bot = bot
        self._rng = np.random.default_rng(seed)
        self._notebook = Notebook(bot, rules, games) if keeps_notes(bot) else None
        self.log = None if self._notebook is None else self._notebook.log
        self.gave_up: Fault | None = None

    def ask(self, engine: Driver, games: Indices) -> Answer:
        bot = self._bot if self._notebook is None else self._notebook.at(games)
        try:
            return Answer(engine.ask(bot, games, self._rng), {})
        except Exception as error:
            explain_recall(error)
            raise

    def drop_notes(self, games: Indices) -> None:
        if self._notebook is not None:
            self._notebook.end(games)

    def report(self) -> ProcessReport:
        return ProcessReport()


class ProcessSeat:
    """A file bot, which plays in a process of its own and keeps any notes there.

    Attributes:
        log: The moves that the bot has yet to be told, if it keeps notes.
    """

    def __init__(self, bot: FileBot, contestant: Contestant, games: int, seed: int) -> None:
        self._contestant = contestant
        self._needs_recall = view_of_bot(bot) == "recall"
        self._seeds = seeds_from(np.random.default_rng(seed), _SEEDS_DRAWN_AHEAD)
        self.log = EventLog(games) if keeps_notes(bot) else None

    @property
    def gave_up(self) -> Fault | None:
        """Why the bot can play no more of this job, once that is so."""
        return self._contestant.gave_up

    def ask(self, engine: Driver, games: Indices) -> Answer:
        recall = engine.recall_of(games) if self._needs_recall else None
        view = Games(engine.columns_of(games), engine.rules, recall)
        unseen_moves = None if self.log is None else (games, self.log.take(games))
        return Answer(*self._contestant.decide(view, self._seeds, unseen_moves))

    def drop_notes(self, games: Indices) -> None:
        self._contestant.end(games.tolist())

    def report(self) -> ProcessReport:
        return ProcessReport(
            output=self._contestant.output.decode(errors="replace"),
            hopeless=self._contestant.hopeless,
            files=self._contestant.usage.files,
            warnings=tuple(self._contestant.warnings),
        )


class SharedSeat:
    """The bot objects that have the same seat in several jobs. None of them keeps notes.

    Attributes:
        log: Always `None`.
        gave_up: Always `None`.
    """

    def __init__(self, bots: Sequence[Bot], seeds: Sequence[int], slots: Slots) -> None:
        """`bots` and `seeds` have an entry for each job."""
        self._slots = slots
        self._rngs = [np.random.default_rng(seed) for seed in seeds]
        pooled_bots = {id(bot): PooledBot(bot) for bot in bots}
        self._bots = [pooled_bots[id(bot)] for bot in bots]
        self._actions = np.zeros(slots.count, np.int8)
        self.log: EventLog | None = None
        self.gave_up: Fault | None = None

    def ask(self, engine: Driver, games: Indices) -> Answer:
        batches_by_bot: dict[PooledBot, list[Batch]] = defaultdict(list)
        for job, games_of_job in self._slots.by_job(games):
            batches_by_bot[self._bots[job]].append(Batch(games_of_job, self._rngs[job]))
        try:
            for bot, batches in batches_by_bot.items():
                pooled_games = np.concatenate([batch.games for batch in batches])
                self._actions[pooled_games] = bot.ask(engine, pooled_games, batches)
        except Exception as error:
            explain_recall(error)
            raise
        return Answer(self._actions[games], {})

    def drop_notes(self, games: Indices) -> None:
        """There are none."""

    def report(self) -> ProcessReport:
        return ProcessReport()


Seat = ObjectSeat | ProcessSeat | SharedSeat


def take_seat(bot: Bot, rules: Rules, games: int, seed: int, processes: ExitStack) -> Seat:
    """Get `bot` ready for so many `games`. Closing `processes` ends any process that it needs."""
    if isinstance(bot, FileBot):
        processes.enter_context(forking_hosts())
        contestant = processes.enter_context(closing(Contestant(bot, seed, games, may_fork=True)))
        return ProcessSeat(bot, contestant, games, seed)
    return ObjectSeat(bot, rules, games, seed)
