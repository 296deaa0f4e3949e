"""Adding up the legs of a match into its result."""

from dataclasses import dataclass

import numpy as np

from splunk_env.rules import Rules
from splunk_experiments.matches.forfeits import ForfeitGroup, merged
from splunk_experiments.matches.loop import Leg
from splunk_experiments.stats.control import Adjustment, ControlVariate
from splunk_experiments.stats.scores import paired_score, pentanomial
from splunk_experiments.stats.sprt import Sprt, SprtResult, run_sprt


@dataclass(frozen=True)
class MatchResult:
    """The result of a match, from the side of its first bot, A.

    Attributes:
        bots: The names of A and of its opponent.
        rules: The rules that were played.
        seed: The seed of the deals.
        games: How many games count. A sequential test may stop short of the number asked for.
        wins: How many games A won.
        losses: How many games A lost.
        draws: How many games reached the cap on turns.
        score: A's mean points per game: 1 for a win, and a half for a draw.
        interval: A 95% interval for `score`, with the deal as the sample.
        first_player_score: The mean points of seat 0, whoever sat there.
        mean_turns: The mean number of cards placed in a game.
        pentanomial: In how many deals A took 0, 1/2, 1, 3/2 and 2 points.
        forfeits: The games that file bots forfeited, by reason. They count as losses.
        sprt: Where the sequential test stopped, if there was one.
        luck: What was taken out of `score` and `interval`, if the match was luck-adjusted.
        double_forfeits: How many games both bots forfeited, because both failed their trials.
            Such a game is a loss for each of them, so the opponent's score is 0 as well.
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
    double_forfeits: int = 0


class Tally:
    """The running totals of a match, which take the same memory however long it is."""

    def __init__(self, test: Sprt | None, luck_adjusted: bool) -> None:
        self.test = test
        self._sprt: SprtResult | None = None
        self._luck = ControlVariate() if luck_adjusted else None
        self._pentanomial = np.zeros(5, np.int64)
        self._losses_draws_wins = np.zeros(3, np.int64)
        self._first_player_half_points = 0
        self._turns = 0
        self._double_forfeits = 0
        self._forfeits: list[ForfeitGroup] = []

    @property
    def test_is_over(self) -> bool:
        """Whether a sequential test has decided, or never can because neither bot can play."""
        if self._sprt is None:
            return False
        return self._sprt.accepted is not None or self._double_forfeits > 0

    def add(self, first: Leg, second: Leg) -> int:
        """Count the two legs of a block. A has seat 0 in the `first`, and seat 1 in the `second`.

        Returns how many deals were counted. That is all of them, unless a sequential test stops.
        """
        by_game = np.stack([first.half_points_of(0), second.half_points_of(1)])
        by_deal = by_game.sum(axis=0)
        deals = len(by_deal)
        if first.both_forfeit:
            self._double_forfeits += by_game.size
        if self.test and first.both_forfeit:  # These games are no evidence for either hypothesis.
            self._sprt = SprtResult(self.test, accepted=None, llr=0.0, bounds=self.test.bounds)
        elif self.test:
            self._sprt, deals = run_sprt(self.test, self._pentanomial, by_deal)
        if self._luck and first.luck is not None and second.luck is not None:
            self._luck.add(scores=by_deal / 4, luck=(first.luck - second.luck) / 2)

        self._pentanomial += pentanomial(by_deal[:deals])
        self._losses_draws_wins += np.bincount(by_game[:, :deals].ravel(), minlength=3)
        for leg in (first, second):
            self._first_player_half_points += int(leg.half_points[:deals].sum())
            self._turns += int(leg.turns[:deals].sum())
            self._forfeits += leg.forfeit_groups(deals)
        self._forfeits = merged(self._forfeits)
        return deals

    def result(self, bots: tuple[str, str], rules: Rules, seed: int) -> MatchResult:
        losses, draws, wins = self._losses_draws_wins.tolist()
        games = losses + draws + wins
        score = paired_score(self._pentanomial)
        adjustment = None
        if self._luck:
            score, adjustment = self._luck.adjusted(score)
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
            first_player_score=self._first_player_half_points / 2 / games,
            mean_turns=self._turns / games,
            pentanomial=tuple(self._pentanomial.tolist()),
            forfeits=tuple(self._forfeits),
            sprt=self._sprt,
            luck=adjustment,
            double_forfeits=self._double_forfeits,
        )
