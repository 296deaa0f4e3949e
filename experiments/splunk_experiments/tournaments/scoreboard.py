"""Adding up a tournament's fixtures into ratings and tables.

In the shapes below, N is the number of bots and P is the number of pairings.
"""

from collections import Counter
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from splunk_env.support.ram import check_fits
from splunk_experiments.matches.forfeits import NO_FORFEIT, ForfeitGroup, merged
from splunk_experiments.matches.loop import Leg
from splunk_experiments.stats.cycles import significant_cycles
from splunk_experiments.stats.ratings import Numbers, not_below, rate
from splunk_experiments.stats.scores import Counts, paired_score, pentanomial
from splunk_experiments.tournaments.results import Bound, TournamentResult
from splunk_experiments.tournaments.schedule import Fixture, Plan, both_barred

_BYTES_PER_CELL = 2000  # For each cell of the cross-table: its fixtures, its rows and its HTML.
_SCRATCH_BYTES_PER_DEAL = 8


def check_results_fit(plan: Plan) -> None:
    """Refuse a plan whose scoreboard would not fit in memory."""
    check_fits("these ratings", _BYTES_PER_CELL * len(plan.field) ** 2, "enter fewer bots")
    bytes_per_deal = len(plan.pairings()) + _SCRATCH_BYTES_PER_DEAL
    check_fits("these results", bytes_per_deal * (plan.settings.games // 2), "play fewer games")


class Scoreboard:
    """Adds up fixtures, in any order.

    It keeps every deal's result in every pairing, at one byte each, because the ratings' intervals
    need to know which results shared a deal.
    """

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._names = [entrant.name for entrant in plan.field]
        self._index_of = {name: index for index, name in enumerate(self._names)}
        pairs = [
            (self._index_of[first.name], self._index_of[second.name])
            for first, second in plan.pairings()
        ]
        self._pairs = np.array(pairs)  # [P, 2], with the lower index first
        self._row_of = {pair: row for row, pair in enumerate(pairs)}
        self._played = np.array([not both_barred(pairing) for pairing in plan.pairings()])  # [P]

        bots = len(plan.field)
        deals = plan.settings.games // 2
        self._half_points = np.zeros((len(pairs), deals), np.int8)  # for each pair's first bot
        self._calls = np.zeros((bots, 3), np.int64)  # with the columns of `Leg.calls`
        self._forfeits: dict[str, list[ForfeitGroup]] = {name: [] for name in self._names}
        # These three count only the games that were played to the end.
        self._completed_games = np.zeros(bots, np.int64)
        self._turns = np.zeros(bots, np.int64)
        self._games_by_length = Counter[int]()

    def add(self, fixture: Fixture, leg: Leg) -> None:
        bots = [self._index_of[name] for name in fixture.names]
        row = self._row_of[min(bots), max(bots)]
        seat_of_first = bots.index(min(bots))
        deals = slice(fixture.deals.start, fixture.deals.stop)
        self._half_points[row, deals] += leg.half_points_of(seat_of_first)
        self._calls[bots] += leg.calls

        turns = leg.turns[leg.forfeited == NO_FORFEIT]
        self._completed_games[bots] += len(turns)
        self._turns[bots] += int(turns.sum())
        lengths, games = np.unique(turns, return_counts=True)
        self._games_by_length.update(dict(zip(lengths.tolist(), games.tolist(), strict=True)))

        for group in leg.forfeit_groups():
            self._forfeits[group.bot] = merged([*self._forfeits[group.bot], group])

    def result(self, folder: Path | None) -> TournamentResult:
        """The tables, once every fixture has been added."""
        settings = self._plan.settings
        counts = np.array([pentanomial(half_points) for half_points in self._half_points])
        pairings = self._pairings_table(counts)
        counts[~self._played] = 0  # Games that both bots forfeited say nothing of who is stronger.
        is_not_below = not_below(self._pairs, counts)
        standings = self._standings_table(pairings, is_not_below)

        best_first = standings["bot"].tolist()
        cross_table = pairings.pivot(index="bot", columns="opponent", values="score")
        cycles = significant_cycles(self._pairs, counts)
        forfeits = [vars(group) for name in best_first for group in self._forfeits[name]]
        return TournamentResult(
            folder=folder,
            rules=settings.rules,
            seed=settings.seed,
            games=settings.games,
            anchor=settings.anchor,
            standings=standings,
            cross_table=cross_table.reindex(index=best_first, columns=best_first),
            pairings=pairings,
            cycles=[tuple(self._names[bot] for bot in cycle) for cycle in cycles],
            forfeits=pd.DataFrame(forfeits, columns=[each.name for each in fields(ForfeitGroup)]),
            lengths=pd.DataFrame(sorted(self._games_by_length.items()), columns=["turns", "games"]),
            caveat=self._caveat(is_not_below),
            left_out=self._plan.left_out,
        )

    @property
    def _anchor(self) -> int | None:
        name = self._plan.settings.anchor
        return None if name is None else self._index_of[name]

    def _pairings_table(self, counts: Counts) -> pd.DataFrame:
        """Two rows for each pairing, one from the side of each bot."""
        rows = []
        for (first, second), outcomes, played in zip(
            self._pairs, counts, self._played, strict=True
        ):
            # One bot's wins are the other's losses, unless both forfeited and so lost every game.
            outcomes_of_second = outcomes[::-1] if played else outcomes
            sides = [(first, second, outcomes), (second, first, outcomes_of_second)]
            for bot, opponent, own_outcomes in sides:
                score = paired_score(own_outcomes)
                rows.append((self._names[bot], self._names[opponent], score.value, *score.interval))
        return pd.DataFrame(sorted(rows), columns=["bot", "opponent", "score", "low", "high"])

    def _standings_table(
        self, pairings: pd.DataFrame, is_not_below: NDArray[np.bool_]
    ) -> pd.DataFrame:
        names = self._names
        with threadpool_limits(1, "blas"):  # The matrices are too small to gain from threads.
            elo, (low, high) = rate(
                self._pairs, self._half_points, self._anchor, self._weights(), self._played
            )
        scores = pairings.groupby("bot")["score"]
        # Dividing by zero gives NaN without a warning in pandas, though not in NumPy.
        opportunities, calls, right_calls = (pd.Series(column) for column in self._calls.T)
        table = pd.DataFrame(
            {
                "bot": names,
                "elo": _tidied(elo),
                "low": _tidied(low),
                "high": _tidied(high),
                "score": scores.mean()[names].to_numpy(),
                "games": scores.size()[names].to_numpy() * self._plan.settings.games,
                "forfeits": [sum(group.games for group in self._forfeits[name]) for name in names],
                "view": [entrant.view for entrant in self._plan.field],
                "call_rate": calls / opportunities,
                "call_accuracy": right_calls / calls,
                "mean_turns": pd.Series(self._turns) / self._completed_games,
            }
        )
        table["rank"] = table["elo"].rank(method="min", ascending=False).astype(int)
        table["notes"] = [entrant.notes for entrant in self._plan.field]
        table["bound"] = [self._bound(bot, is_not_below).value for bot in range(len(names))]
        return table.sort_values("elo", ascending=False, kind="stable", ignore_index=True)

    def _bound(self, bot: int, is_not_below: NDArray[np.bool_]) -> Bound:
        """Which ends of a bot's interval rest on real games, rather than on virtual draws."""
        if self._anchor is None:
            # One unmeasured gap makes every gap to the mean unmeasured, as the caveat says. So only
            # a bot that lost or won every game is marked. Every bot is "not below" itself.
            low_holds = is_not_below[bot].sum() > 1
            high_holds = is_not_below[:, bot].sum() > 1
        else:
            low_holds = is_not_below[bot, self._anchor]
            high_holds = is_not_below[self._anchor, bot]
        if low_holds:
            return Bound.NONE if high_holds else Bound.LOWER
        return Bound.UPPER if high_holds else Bound.UNKNOWN

    def _caveat(self, is_not_below: NDArray[np.bool_]) -> str:
        if is_not_below.all():
            return ""
        if not self._played.any():
            return "No game was played, since every bot failed its trial. The ratings mean nothing."
        caveat = "Some bots took no point from those above them, so the true gap may be far larger."
        if self._anchor is None:
            caveat += " That moves the mean, and so every rating: make a middling bot the anchor."
        if not self._played.all():
            caveat += " When two bots that failed their trials meet, neither gets a point."
        return caveat

    def _weights(self) -> Numbers:
        """How much each pairing counts in the ratings, `[P]`. It is 1 unless a run is being rated.

        A run can go on improving while its score against a fixed bot stands still. So all of such a
        bot's pairings with a run together count as one pairing between two checkpoints.
        """
        runs = self._plan.checkpoints_by_run().values()
        run_length = {name: len(checkpoints) for checkpoints in runs for name in checkpoints}
        weights = np.ones(len(self._pairs))
        for row, pair in enumerate(self._pairs):
            checkpoints = [self._names[bot] for bot in pair if self._names[bot] in run_length]
            if len(checkpoints) == 1:
                weights[row] = 1 / run_length[checkpoints[0]]
        return weights


def _tidied(ratings: Numbers) -> Numbers:
    """Round off numerical noise, so that equal bots tie exactly. Adding 0 turns -0 into 0."""
    return ratings.round(6) + 0.0
