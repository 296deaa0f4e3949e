"""A match between two bots: every deal is played twice, with the seats swapped."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, islice

import numpy as np

from splunk_agents.judges import SolverJudge
from splunk_agents.names import BotLike, load_bot
from splunk_agents.solver.cache import solution
from splunk_agents.user.file_bot.bot import FileBot
from splunk_agents.user.file_bot.limits import Limits, limits_of
from splunk_env.bots.protocol import Bot, name_of
from splunk_env.deals import LARGEST_NUMBER, check_seed
from splunk_env.records import Record, check_replaceable, write_records
from splunk_env.rules import Rules, RulesLike, as_rules
from splunk_env.support.errors import InputError, check_integer, located, shown
from splunk_env.support.progress import Progress
from splunk_env.support.text import PathLike
from splunk_experiments.matches.forfeits import ForfeitGroup, merged
from splunk_experiments.matches.jobs import run_jobs
from splunk_experiments.matches.loop import Job, Leg, blocks
from splunk_experiments.matches.trials import barring_fault, trial_job
from splunk_experiments.runs.workers import Workers
from splunk_experiments.stats.control import Adjustment, ControlVariate
from splunk_experiments.stats.scores import Counts, paired_score
from splunk_experiments.stats.sprt import Sprt, SprtResult, run_sprt

_FIRST_SPRT_BLOCK = 128  # blocks double from here, so that a quick decision wastes few games


@dataclass(frozen=True)
class MatchResult:
    """A match from the side of its first bot, A. A draw is worth half a point.

    Attributes:
        score: A's mean points per game.
        interval: A 95% interval for `score`, over deals.
        first_player_score: The mean points of seat 0, whoever sat there.
        pentanomial: In how many deals A took 0, 1/2, 1, 3/2 and 2 points.
        forfeits: The games that file bots gave up, which count as their losses, by reason.
        sprt: Where the sequential test stopped, if there was one.
        luck: What was taken out of `score` and `interval`, if the match was luck-adjusted.
    """

    bots: tuple[str, str]
    rules: Rules
    seed: int
    games: int
    wins: int
    losses: int
    draws: int
    score: float
    interval: tuple[float, float]
    first_player_score: float
    mean_turns: float
    pentanomial: tuple[int, ...]
    forfeits: tuple[ForfeitGroup, ...] = ()
    sprt: SprtResult | None = None
    luck: Adjustment | None = None


def match(
    a: BotLike,
    b: BotLike,
    rules: RulesLike = "open",
    games: int = 10_000,
    seed: int = 0,
    *,
    records: PathLike | None = None,
    force: bool = False,
    sprt: Sprt | bool = False,
    luck_adjusted: bool = False,
    workers: int = 1,
    scheduler: str | None = None,
    move_time: float = Limits.move_time,
    memory: float | str = Limits.memory,
    start_time: float = Limits.start_time,
    backend: str = "numba",
    progress: bool = True,
) -> MatchResult:
    """Play `games` games, two to a deal, between bots given as objects or by name.

    Args:
        records: A file to write every game to. Earlier records in it are replaced.
        force: Replace that file even if it is read-only, holds a person's game or is no records.
        sprt: A sequential test, or `True` for the default one. `games` is then its cap.
        luck_adjusted: Take the luck of the cards, as the solver values it, out of the score.
        workers: How many local processes play. Like `scheduler`, the address of a Dask cluster,
            and `backend`, it changes no result.
        move_time: A file bot's seconds for a decision. It has `memory` gigabytes, and
            `start_time` seconds to be imported.
    """
    rules, seed, deals = as_rules(rules), check_seed(seed), check_games(games) // 2
    if not isinstance(sprt, Sprt | bool):
        raise InputError(f"sprt must be True or a test such as Sprt(elo1=20), not {shown(sprt)}")
    limits = limits_of(move_time, memory, start_time)
    tally = Tally(Sprt() if sprt is True else sprt or None)
    if records is not None:
        check_replaceable(records, force=force)
    bots = load_bot(a, rules), load_bot(b, rules)
    names = name_of(bots[0]), name_of(bots[1])
    if luck_adjusted:
        if sprt:
            raise InputError("the sequential test counts plain results; leave out one of the two")
        with located("luck is measured by the solver"):
            solution(rules, progress=progress)
        tally.luck = ControlVariate()

    def entered(bot: Bot, pool: Workers) -> Bot:
        if not isinstance(bot, FileBot):
            return bot
        limited = replace(bot, limits=limits)
        ((_, trial),) = run_jobs([trial_job(limited, rules, seed, backend)], pool)
        return replace(limited, barred=barring_fault(trial))

    def played(pool: Workers, bar: Progress) -> Iterator[Record]:
        seated = entered(bots[0], pool), entered(bots[1], pool)
        job = Job(rules, seed, range(0), seated, names, records is not None, backend=backend)
        job = replace(job, luck_judge=SolverJudge() if luck_adjusted else None)
        sizes = blocks(deals, _FIRST_SPRT_BLOCK if tally.test else None)
        jobs = chain.from_iterable(replace(job, deals=block).legs() for block in sizes)
        legs = (leg for _, leg in play_all(jobs, pool, bar, in_order=True))
        for first, second in zip(legs, legs, strict=True):
            used = tally.add(first, second)
            yield from chain(*islice(zip(first.records, second.records, strict=True), used))
            if tally.sprt and tally.sprt.accepted:
                return

    with Workers(workers, scheduler) as pool, Progress("match", games, "games", progress) as bar:
        if records is None:
            list(played(pool, bar))
        else:
            write_records(records, played(pool, bar), force=force)
    return tally.result(names, rules, seed)


def play_all(
    jobs: Iterable[Job], pool: Workers, bar: Progress, *, in_order: bool = False, done: int = 0
) -> Iterator[tuple[Job, Leg]]:
    """Each job with what came of it, while `bar` counts the games on from `done`."""

    def show(finished: int = 0) -> None:
        bar.update(done + finished)

    for job, leg in run_jobs(jobs, pool, in_order=in_order, report=show):
        done += len(job.deals)
        yield job, leg


def check_games(games: int, name: str = "games") -> int:
    if (games := check_integer(name, games, 2, LARGEST_NUMBER)) % 2:
        raise InputError(f"{name} must be even, as each deal is played twice; try {games + 1}")
    return games


@dataclass
class Tally:
    """The running totals of a match, which take the same memory however long it is."""

    test: Sprt | None = None
    sprt: SprtResult | None = None
    luck: ControlVariate | None = None
    by_deal: Counts = field(default_factory=lambda: np.zeros(5, np.int64))
    by_game: Counts = field(default_factory=lambda: np.zeros(3, np.int64))
    first_player_half_points: int = 0
    turns: int = 0
    forfeits: list[ForfeitGroup] = field(default_factory=list)

    def add(self, first: Leg, second: Leg) -> int:
        """Count two legs, with A in seat 0 in the first. Says how many deals the test took."""
        mine, used = np.stack([first.half_points, 2 - second.half_points]), len(first.turns)
        if self.test:
            self.sprt, used = run_sprt(self.test, self.by_deal, mine.sum(axis=0))
        if self.luck and first.luck is not None and second.luck is not None:
            self.luck.add(mine.sum(axis=0) / 4, (first.luck - second.luck) / 2)
        self.by_deal += np.bincount(mine[:, :used].sum(axis=0), minlength=5)
        self.by_game += np.bincount(mine[:, :used].ravel(), minlength=3)
        for leg in (first, second):
            self.first_player_half_points += int(leg.half_points[:used].sum())
            self.turns += int(leg.turns[:used].sum())
            self.forfeits += leg.forfeit_groups(used)
        self.forfeits = merged(self.forfeits)
        return used

    def result(self, bots: tuple[str, str], rules: Rules, seed: int) -> MatchResult:
        losses, draws, wins = self.by_game.tolist()
        games, score = losses + draws + wins, paired_score(self.by_deal)
        score, luck = self.luck.adjusted(score) if self.luck else (score, None)
        return MatchResult(
            bots=bots,
            rules=rules,
            seed=seed,
            games=games,
            wins=wins,
            losses=losses,
            draws=draws,
            score=score.value,
            interval=score.interval,
            first_player_score=self.first_player_half_points / 2 / games,
            mean_turns=self.turns / games,
            pentanomial=tuple(self.by_deal.tolist()),
            forfeits=tuple(self.forfeits),
            sprt=self.sprt,
            luck=luck,
        )
