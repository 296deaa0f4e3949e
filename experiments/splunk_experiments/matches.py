"""A match between two bots: every deal is played twice, with the seats swapped."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from splunk_agents.names import BotLike, load_bot
from splunk_env.bots import name_of
from splunk_env.deals import LARGEST_NUMBER, check_seed
from splunk_env.errors import InputError, check_integer
from splunk_env.files import PathLike
from splunk_env.progress import Progress
from splunk_env.records import Record, write_records
from splunk_env.rules import Rules, RulesLike, as_rules
from splunk_experiments.playing import Job, Leg, blocks, play
from splunk_experiments.stats.scores import Counts, paired_score


@dataclass(frozen=True)
class MatchResult:
    """A match from the side of its first bot, A. A draw is worth half a point.

    Attributes:
        score: A's mean points per game.
        interval: A 95% interval for `score`, over deals.
        first_player_score: The mean points of seat 0, whoever sat there.
        pentanomial: In how many deals A took 0, 1/2, 1, 3/2 and 2 points.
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


def match(
    a: BotLike,
    b: BotLike,
    rules: RulesLike = "open",
    games: int = 10_000,
    seed: int = 0,
    *,
    records: PathLike | None = None,
    backend: str = "numba",
    progress: bool = True,
) -> MatchResult:
    """Play `games` games, two to a deal, between bots given as objects or by name.

    `records` is a file to write every game to. The back end changes no result.
    """
    rules, seed, deals = as_rules(rules), check_seed(seed), check_games(games) // 2
    bots = load_bot(a, rules), load_bot(b, rules)
    tally = Tally()

    def played(bar: Progress) -> Iterator[Record]:
        for block in blocks(deals):
            legs: list[Leg] = []
            for seated in (bots, (bots[1], bots[0])):
                done = 2 * block.start + len(legs) * len(block)
                job = Job(rules, seed, block, seated, records is not None, backend)
                legs.append(play(job, lambda count, done=done: bar.update(done + count)))  # type: ignore[misc]
            tally.add(*legs)
            yield from chain.from_iterable(zip(legs[0].records, legs[1].records, strict=True))

    with Progress("match", 2 * deals, "games", progress) as bar:
        if records is None:
            list(played(bar))
        else:
            write_records(records, played(bar))
    return tally.result((name_of(bots[0]), name_of(bots[1])), rules, seed)


def check_games(games: int, name: str = "games") -> int:
    """`games`, which must be even."""
    if (games := check_integer(name, games, 2, LARGEST_NUMBER)) % 2:
        raise InputError(f"{name} must be even, as each deal is played twice; try {games + 1}")
    return games


@dataclass
class Tally:
    """The running totals of a match, which take the same memory however long it is."""

    by_deal: Counts = field(default_factory=lambda: np.zeros(5, np.int64))
    by_game: Counts = field(default_factory=lambda: np.zeros(3, np.int64))
    first_player_half_points: int = 0
    turns: int = 0

    def add(self, first: Leg, second: Leg) -> None:
        """Count the two legs of some deals. A has seat 0 in the first."""
        mine = np.stack([first.half_points, 2 - second.half_points])
        self.by_deal += np.bincount(mine.sum(axis=0), minlength=5)
        self.by_game += np.bincount(mine.ravel(), minlength=3)
        for leg in (first, second):
            self.first_player_half_points += int(leg.half_points.sum())
            self.turns += int(leg.turns.sum())

    def result(self, bots: tuple[str, str], rules: Rules, seed: int) -> MatchResult:
        """The match so far."""
        losses, draws, wins = self.by_game.tolist()
        games, score = losses + draws + wins, paired_score(self.by_deal)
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
        )
