"""The one loop that plays bots against each other.

`play_job` plays a block of deals side by side in one engine, so that a bot decides for many games
in a single call. It plays every deal to the end. Stopping at a number of finished games would bias
the result, since the first games to finish are the short ones.

A step of the loop costs nearly as much for ten games as for a thousand. So `play_group` plays many
small jobs side by side in the same way, with the same results as if each were played alone.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from splunk_agents.judges import Judge
from splunk_agents.user.seeding import preserved_globals
from splunk_env.bots.protocol import Bot
from splunk_env.deals import derive_seed
from splunk_env.engine.driver import Driver
from splunk_env.records import Forfeit, Record
from splunk_env.rules import Rules
from splunk_env.support.arrays import Bytes, Indices
from splunk_env.view import Ints
from splunk_experiments.matches.forfeits import NO_FORFEIT, ForfeitGroup, ForfeitLog
from splunk_experiments.matches.luck import advance_with_luck
from splunk_experiments.matches.seats import Seat, SharedSeat, take_seat
from splunk_experiments.matches.slots import Slots
from splunk_experiments.matches.transcripts import Transcript

BLOCK = 16_384
"""The most deals in a job. Bots' generators are seeded by block, so changing it changes games."""

# The columns of `Leg.calls`.
_OPPORTUNITIES = 0
_CALLS = 1
_RIGHT_CALLS = 2


@dataclass(frozen=True)
class Job:
    """A block of deals to be played with two bots in fixed seats.

    Attributes:
        seed: Together with a deal's number, it fixes the cards.
        deals: The numbers of the deals.
        bots: The two bots, by seat.
        names: Their names, by seat. A bot's name is part of the seed of its generator.
        recorded: Whether to keep a record of every game.
        counts_calls: Whether to count each seat's calls.
        luck_judge: The judge that measures each game's luck, if that is wanted.
        backend: The engine's back end, which changes no result.
    """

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
        """This job, and the same job with the seats swapped."""
        return self, replace(self, bots=self.bots[::-1], names=self.names[::-1])

    def seed_of(self, seat: int) -> int:
        """The seed of the generator that the bot in `seat` draws from."""
        return derive_seed(self.seed, self.deals.start, seat, self.names[seat])


@dataclass(frozen=True)
class Leg:
    """The results of a job.

    Attributes:
        half_points: `[deals]`, what seat 0 took: 2 for a win, 1 for a draw and 0 for a loss.
        turns: `[deals]`, how many cards were placed.
        calls: `[2, 3]`, each seat's opportunities to call, its calls and its right calls. They
            are 0 unless the job `counts_calls`.
        forfeited: `[deals]`, the index in `forfeit_cases` of what ended the game, or `NO_FORFEIT`.
        forfeit_cases: The first case of each reason for which a seat forfeited.
        luck: `[deals]`, seat 0's luck, if the job had a `luck_judge`.
        records: Every game, if the job was `recorded`.
        output: By seat, the start of what a file bot printed.
        hopeless: By seat, whether a file bot's process could not be started or kept running.
        files: By seat, the state of each file that a file bot used, for `Source.changed`.
        warnings: What the user must be told about the file bots.
        both_forfeit: Whether both bots were barred, so that both lose every game. The arrays have
            room for only one forfeit in a game, and show seat 0's. There are no `records`, since a
            record's forfeit is a win for the other seat.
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
    both_forfeit: bool = False

    def half_points_of(self, seat: int) -> Bytes:
        """What `seat` took from each game, `[deals]`."""
        if self.both_forfeit:
            return np.zeros_like(self.half_points)
        return self.half_points if seat == 0 else 2 - self.half_points

    def forfeit(self, game: int) -> Forfeit | None:
        """The forfeit that ended a game, in the form that a record holds."""
        if self.forfeited[game] == NO_FORFEIT:
            return None
        case = self.forfeit_cases[self.forfeited[game]]
        return Forfeit(case.seat, case.reason)

    def forfeit_groups(self, deals: int | None = None) -> list[ForfeitGroup]:
        """The forfeits by seat and reason, among the first `deals` games or among all.

        If `both_forfeit`, each leg counts seat 0's forfeits in both legs of the block. The two legs
        together then count every game against both bots, each with its own reason.
        """
        forfeited = self.forfeited[:deals]
        counts = np.bincount(forfeited[forfeited != NO_FORFEIT], minlength=len(self.forfeit_cases))
        if self.both_forfeit:
            counts *= 2
        return [
            replace(case, games=games)
            for case, games in zip(self.forfeit_cases, counts.tolist(), strict=True)
            if games
        ]


def blocks(deals: int, first: int | None = None) -> Iterator[range]:
    """Split the deals numbered 0 to `deals` - 1 into blocks, one for each job.

    With `first`, the blocks start at that size, and each later one doubles the total so far.
    """
    start = 0
    while start < deals:
        size = min(max(start, first), BLOCK) if first else BLOCK
        yield range(start, min(start + size, deals))
        start += size


def play_job(job: Job, report: Callable[[int], None] | None = None) -> Leg:
    """Play every game of `job` to its end, and keep telling `report` how many have finished."""
    [leg] = play_group([job], report)
    return leg


def play_group(jobs: Sequence[Job], report: Callable[[int], None] | None = None) -> list[Leg]:
    """As `play_job`, for one of the groups of jobs that `groups.in_groups` makes."""
    # On one thread, a network's sums come out the same however many workers there are.
    with ExitStack() as cleanup, _blas_libraries(len(sys.modules)).limit(limits=1):
        games = _Games(jobs, cleanup)
        unfinished = np.flatnonzero(games.engine.playing())
        placer = 0
        while len(unfinished):
            after_shortcut = games.try_shortcut(unfinished)
            if after_shortcut is not None:
                unfinished = after_shortcut
            else:
                unfinished = games.play_turn(unfinished, placer)
                placer = 1 - placer
            if report:
                report(games.engine.num_games - len(unfinished))
    return games.legs()


@lru_cache(1)
def _blas_libraries(_module_count: int) -> ThreadpoolController:
    """The loaded BLAS libraries.

    Finding them takes milliseconds, and only an import can add one. So the answer is cached for as
    long as the number of imported modules stays the same.
    """
    return ThreadpoolController().select(user_api="blas")


def _take_seats(jobs: Sequence[Job], slots: Slots, cleanup: ExitStack) -> list[Seat]:
    """Get the bots of both seats ready. Closing `cleanup` ends any process that they need."""
    if len(jobs) == 1:
        [job] = jobs
        return [
            take_seat(bot, job.rules, slots.count, job.seed_of(seat), cleanup)
            for seat, bot in enumerate(job.bots)
        ]
    cleanup.enter_context(preserved_globals())
    return [
        SharedSeat([job.bots[seat] for job in jobs], [job.seed_of(seat) for job in jobs], slots)
        for seat in (0, 1)
    ]


class _Games:
    """The games of a group of jobs while they are being played.

    The jobs differ only in their bots and their deals. Notes, forfeits, luck and the shortcut arise
    only in a job that is alone in its group.

    A `games` argument is always an array of indices into the engine, in ascending order.
    """

    def __init__(self, jobs: Sequence[Job], cleanup: ExitStack) -> None:
        job = jobs[0]
        self._job = job
        self._jobs = jobs
        self._slots = Slots([len(each.deals) for each in jobs])
        # The seats come first, so that file bots' processes start up while the engine loads.
        self._seats = _take_seats(jobs, self._slots, cleanup)
        self._logs = {
            seat: player.log for seat, player in enumerate(self._seats) if player.log is not None
        }

        deals = [np.arange(each.deals.start, each.deals.stop) for each in jobs]
        self.engine = Driver(job.rules, self._slots.count, job.seed, backend=job.backend)
        self.engine.reset(numbers=np.concatenate(deals))
        self._transcript = Transcript(self.engine) if job.recorded else None
        self._forfeits = ForfeitLog(self.engine, job.deals, job.names)
        self._calls = np.zeros((len(jobs), 2, 3), np.int64)  # `Leg.calls` for each job
        self._luck = np.zeros(self._slots.count)

        # A bot that has given up before it is asked anything was barred by its trial.
        self._both_forfeit = all(player.gave_up for player in self._seats)
        for seat, player in enumerate(self._seats):
            if player.gave_up:
                self._forfeits.give_up(seat, player.gave_up)

    def try_shortcut(self, games: Indices) -> Indices | None:
        """Let the engine play many turns by itself, as it can between two threshold bots.

        Returns the games that are still unfinished, or `None` if the shortcut does not apply.
        """
        job = self._job
        if job.recorded or job.luck_judge:  # These need to see every move.
            return None
        return self.engine.play_on(job.bots, games, self._calls[0] if job.counts_calls else None)

    def play_turn(self, games: Indices, placer: int) -> Indices:
        """Play a turn in those of `games` where `placer` is to place, and return the unfinished.

        The other games wait for the next call, which is for the other seat. So a bot is asked only
        to place or only to call, in as few batches as possible.
        """
        to_place = games.compress(self.engine.players(games) == placer)
        if not len(to_place):
            return games
        placed = self._move(placer, to_place)
        caller = placer if self._job.rules.caller == "placer" else 1 - placer
        to_call_or_pass = placed.compress(~self.engine.placing(placed))
        self._move(caller, to_call_or_pass)

        playing = self.engine.playing(games)
        for seat in self._logs:
            self._seats[seat].drop_notes(games[~playing])
        return games.compress(playing)

    def legs(self) -> list[Leg]:
        """The results of each job, once every game has ended."""
        return [self._leg(index) for index in range(len(self._jobs))]

    def _leg(self, index: int) -> Leg:
        slots = self._slots.of_jobs[index]
        games = slice(slots.start, slots.stop)
        won, drawn = self.engine.won_and_drawn(0, games)
        reports = [seat.report() for seat in self._seats]
        leg = Leg(
            half_points=won * np.int8(2) + drawn,
            turns=self.engine.turns()[games],
            calls=self._calls[index],
            forfeited=self._forfeits.forfeited[games],
            forfeit_cases=self._forfeits.cases,
            luck=self._luck if self._job.luck_judge else None,
            output=tuple(report.output for report in reports),
            hopeless=tuple(report.hopeless for report in reports),
            files=tuple(report.files for report in reports),
            warnings=reports[0].warnings + reports[1].warnings,
            both_forfeit=self._both_forfeit,
        )
        if self._transcript and not self._both_forfeit:
            leg.records.extend(
                self._transcript.records(slots, self._jobs[index].names, leg.forfeit)
            )
        return leg

    def _move(self, seat: int, games: Indices) -> Indices:
        """Play one action in `games`, which all await the same kind of action from `seat`.

        Returns the games in which an action was played, which leaves out any that were forfeited.
        """
        if not len(games):
            return games
        games, actions = self._ask(seat, games)
        if not len(games):
            return games

        # These two look at the position before the actions change it.
        if self._logs:
            self._log_events(games, actions)
        if self._job.counts_calls:
            self._count_calls(seat, games, actions)

        if self._job.luck_judge:
            self._luck[games] += advance_with_luck(
                self.engine, games, actions, self._job.luck_judge
            )
        else:
            self.engine.advance(games, actions)
        if self._transcript:
            self._transcript.add(games, actions)
        return games

    def _ask(self, seat: int, games: Indices) -> tuple[Indices, Bytes]:
        """Ask a bot to move. Returns the games that it did not forfeit, and its actions in them."""
        player = self._seats[seat]
        actions, faults = player.ask(self.engine, games)
        if not faults and not player.gave_up:
            return games, actions
        for row, fault in faults.items():
            self._forfeits.add(seat, games[row : row + 1], fault)
        if player.gave_up:
            self._forfeits.give_up(seat, player.gave_up)
        playing = self.engine.playing(games)
        return games[playing], actions[playing]

    def _log_events(self, games: Indices, actions: Bytes) -> None:
        """Note what `actions` will show, for each bot that keeps notes."""
        events = self.engine.events(games, actions)
        for seat, log in self._logs.items():
            log.add(games, events, seat)

    def _count_calls(self, seat: int, games: Indices, actions: Bytes) -> None:
        call_action = self._job.rules.call_action
        if actions[0] < call_action:  # This is a batch of placements.
            return
        counts = self._calls[:, seat]
        for job, opportunities in self._slots.by_job(games):
            counts[job, _OPPORTUNITIES] += len(opportunities)
        for job, called in self._slots.by_job(games.compress(actions == call_action)):
            counts[job, _CALLS] += len(called)
            counts[job, _RIGHT_CALLS] += self.engine.right_calls(called)
