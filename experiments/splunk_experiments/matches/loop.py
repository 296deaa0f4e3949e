"""The one loop that plays bots against each other."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from splunk_agents.judges import Judge
from splunk_agents.user.file_bot.bot import Contestant, FileBot
from splunk_env.bots.notes import EventLog, Notebook, keeps_notes
from splunk_env.bots.protocol import Bot, explain_recall, view_of_bot
from splunk_env.deals import derive_seed
from splunk_env.engine.driver import Driver
from splunk_env.records import Forfeit, Record
from splunk_env.rules import Rules
from splunk_env.support.arrays import Bytes, Indices
from splunk_env.view import Ints
from splunk_experiments.matches.forfeits import ForfeitGroup, ForfeitLog
from splunk_experiments.matches.luck import advance_with_luck
from splunk_experiments.matches.transcripts import Transcript

BLOCK = 16_384
"""Deals to a job. Bots' generators are seeded by block, so this is part of what a seed means."""


@dataclass(frozen=True)
class Job:
    """One leg of a block of deals: the games numbered `deals`, with `bots` in seat order."""

    rules: Rules
    seed: int
    deals: range
    bots: tuple[Bot, Bot]
    names: tuple[str, str]
    recorded: bool = False
    counts_calls: bool = False
    luck_judge: Judge | None = None
    backend: str = "numba"

    def legs(self) -> tuple[Self, Self]:
        """This job, and the same with the seats swapped."""
        (a, b), (first, second) = self.bots, self.names
        return self, replace(self, bots=(b, a), names=(second, first))


@dataclass(frozen=True)
class Leg:
    """What came of a job.

    Attributes:
        half_points: `[deals]`, seat 0's: 2 for a win, 1 for a draw and 0 for a loss.
        turns: `[deals]`, how many cards were placed.
        calls: `[2, 3]`, each seat's chances to call, calls and right calls, if they were counted.
        forfeited: `[deals]`, which of `forfeit_cases` ended the game, or -1.
        luck: `[deals]`, seat 0's, if the job had a `luck_judge`.
        records: Every game, if the job was `recorded`.
        output: The start of what each seat's process printed.
        hopeless: Whether each seat's process could not be started or kept running.
        files: The files that each seat's process depended on, for `Source.changed`.
        warnings: What the user must be told of the bots in those processes.
    """

    half_points: Bytes
    turns: Ints
    calls: NDArray[np.int64]
    forfeited: NDArray[np.int16]
    forfeit_cases: list[ForfeitGroup]
    luck: NDArray[np.float64] | None = None
    records: list[Record] = field(default_factory=list)
    output: tuple[str, ...] = ("", "")
    hopeless: tuple[bool, ...] = (False, False)
    files: tuple[dict[str, str], ...] = field(default_factory=lambda: ({}, {}))
    warnings: tuple[str, ...] = ()

    def forfeit(self, game: int) -> Forfeit | None:
        """A game's forfeit, as its record states it."""
        case = self.forfeit_cases[index] if (index := self.forfeited[game]) >= 0 else None
        return case and Forfeit(case.seat, case.reason)

    def forfeit_groups(self, deals: int | None = None) -> list[ForfeitGroup]:
        """The forfeits in the first `deals` games, or in all, by seat and reason."""
        counts = np.bincount(self.forfeited[:deals] + 1)[1:].tolist()
        return [replace(c, games=n) for c, n in zip(self.forfeit_cases, counts, strict=False) if n]


def blocks(deals: int, first: int | None = None) -> Iterator[range]:
    """The numbers of the first `deals` deals, a block at a time, growing from `first` if given."""
    start = 0
    while start < deals:
        size = min(max(start, first), BLOCK) if first else BLOCK
        yield range(start, min(start + size, deals))
        start += size


def play_job(job: Job, report: Callable[[int], None] | None = None) -> Leg:
    """Play every game of `job` to its end, telling `report` how many have finished.

    The seats take turns to place, in all the games where it is their move. So a bot is asked
    only to place or only to call, in as few batches as can be, and finished games cost nothing.
    """
    # On one thread, a network's sums come out the same however many workers there are.
    with ExitStack() as processes, _thread_pools(len(sys.modules)).limit(limits=1):
        games = _Games(job, processes)
        engine, placer = games.engine, 0
        live = np.flatnonzero(engine.playing())
        while len(live):
            if (unfinished := games.play_on(live)) is None:
                placed = games.move(live.compress(engine.players(live) == placer))
                games.move(placed.compress(~engine.placing(placed)))
                unfinished, placer = games.still_playing(live), 1 - placer
            live = unfinished
            if report:
                report(len(job.deals) - len(live))
    return games.leg()


@lru_cache(1)
def _thread_pools(_modules: int) -> ThreadpoolController:
    """The BLAS libraries. Finding them takes milliseconds, and only an import can add one."""
    return ThreadpoolController().select(user_api="blas")


class _Games:
    """The games of one job, and the two bots that play them."""

    def __init__(self, job: Job, processes: ExitStack) -> None:
        self._job = job
        seeds = [derive_seed(job.seed, job.deals.start, *seat) for seat in enumerate(job.names)]
        self._rngs = [np.random.default_rng(seed) for seed in seeds]
        self._contestants = [
            processes.enter_context(closing(Contestant(bot, seed, len(job.deals))))
            if isinstance(bot, FileBot)
            else None
            for bot, seed in zip(job.bots, seeds, strict=True)
        ]
        # A file bot's notes are in its own process, so here it has only a log of the moves.
        self._books: dict[int, Notebook] = {}
        self._logs: dict[int, EventLog] = {}
        for seat, bot in enumerate(job.bots):
            if keeps_notes(bot) and self._contestants[seat]:
                self._logs[seat] = EventLog(len(job.deals))
            elif keeps_notes(bot):
                self._books[seat] = Notebook(bot, job.rules, len(job.deals))
                self._logs[seat] = self._books[seat].log
        self.engine = Driver(job.rules, len(job.deals), job.seed, backend=job.backend)
        self.engine.reset(numbers=np.arange(job.deals.start, job.deals.stop))
        self._transcript = Transcript(self.engine) if job.recorded else None
        self._forfeits = ForfeitLog(self.engine, job.deals, job.names)
        self._calls = np.zeros((2, 3), np.int64)
        self._luck = np.zeros(len(job.deals)) if job.luck_judge else None
        for seat, contestant in enumerate(self._contestants):
            if contestant and contestant.gave_up:
                self._forfeits.give_up(seat, contestant.gave_up)

    def play_on(self, games: Indices) -> Indices | None:
        """`Driver.play_on`, unless the job needs to see each move."""
        job = self._job
        if job.recorded or job.luck_judge:
            return None
        return self.engine.play_on(job.bots, games, self._calls if job.counts_calls else None)

    def move(self, games: Indices) -> Indices:
        """Play one action in `games`, which all await the same one. Gives those that moved."""
        if not len(games):
            return games
        engine, seat = self.engine, int(self.engine.players(games[:1])[0])
        if contestant := self._contestants[seat]:
            games, actions = self._ask_process(contestant, seat, games)
        else:
            actions = self._ask_here(seat, games)
        if not len(games):
            return games
        if self._logs:
            events = engine.events(games, actions)
            for watcher, log in self._logs.items():
                log.add(games, events, watcher)
        if self._job.counts_calls and actions[0] >= engine.rules.call_action:
            called = games.compress(actions == engine.rules.call_action)
            self._calls[seat] += len(games), len(called), engine.right_calls(called)
        if self._job.luck_judge and self._luck is not None:
            self._luck[games] += advance_with_luck(engine, games, actions, self._job.luck_judge)
        else:
            engine.advance(games, actions)
        if self._transcript:
            self._transcript.add(games, actions)
        return games

    def still_playing(self, games: Indices) -> Indices:
        """Those of `games` that go on. The notes on the others are dropped."""
        playing = self.engine.playing(games)
        for seat in self._logs:
            if contestant := self._contestants[seat]:
                contestant.end(games[~playing].tolist())
            else:
                self._books[seat].end(games[~playing])
        return games.compress(playing)

    def leg(self) -> Leg:
        won, drawn = self.engine.won_and_drawn(0)
        leg = Leg(
            won * np.int8(2) + drawn,
            self.engine.turns(),
            self._calls,
            self._forfeits.forfeited,
            self._forfeits.cases,
            self._luck,
            output=tuple(c.output.decode(errors="replace") if c else "" for c in self._contestants),
            hopeless=tuple(bool(c and c.hopeless) for c in self._contestants),
            files=tuple(c.usage.files if c else {} for c in self._contestants),
            warnings=tuple(text for c in self._contestants if c for text in c.warnings),
        )
        if self._transcript:
            leg.records.extend(self._transcript.records(self._job.names, leg.forfeit))
        return leg

    def _ask_here(self, seat: int, games: Indices) -> Bytes:
        bot = self._books[seat].at(games) if seat in self._books else self._job.bots[seat]
        try:
            return self.engine.ask(bot, games, self._rngs[seat])
        except Exception as error:
            explain_recall(error)
            raise

    def _ask_process(self, bot: Contestant, seat: int, games: Indices) -> tuple[Indices, Bytes]:
        view = self.engine.view_of(games, view_of_bot(self._job.bots[seat]))
        told = (games, self._logs[seat].take(games)) if seat in self._logs else None
        actions, faults = bot.decide(view, self._rngs[seat], told)
        for row, fault in faults.items():
            self._forfeits.add(seat, games[row : row + 1], fault)
        if bot.gave_up:
            self._forfeits.give_up(seat, bot.gave_up)
        goes_on = self.engine.playing(games)
        return games[goes_on], actions[goes_on]
