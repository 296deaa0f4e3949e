"""From the results of jobs to ratings and tables."""

from collections import Counter
from dataclasses import dataclass, field, fields
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from splunk_env.rules import Rules
from splunk_env.support.ram import check_fits
from splunk_experiments.matches.forfeits import ForfeitGroup, merged
from splunk_experiments.matches.loop import Leg
from splunk_experiments.stats.cycles import significant_cycles
from splunk_experiments.stats.ratings import not_below, rate
from splunk_experiments.stats.scores import Counts, paired_score
from splunk_experiments.tournaments.schedule import Fixture, Plan

_BYTES_PER_CELL = 2000  # of the cross-table: its jobs, its rows in the tables, and the page


@dataclass(frozen=True, eq=False)
class TournamentResult:
    """A finished tournament. `low` and `high` are the ends of a 95% interval.

    Attributes:
        games: How many games each pairing played.
        standings: Best first: `bot`, `elo`, `low`, `high`, `score`, `games`, `forfeits`, `view`,
            `call_rate` (of its chances to call), `call_accuracy`, `mean_turns`, `rank`, `notes`
            (whether it keeps any) and `bound`. That is empty, unless no game measured the bot's gap
            to the anchor: then only `low` holds (`"lower"`), only `high` (`"upper"`), or neither
            (`"unknown"`).
        cross_table: The score of each row's bot against each column's.
        pairings: The same with intervals: `bot`, `opponent`, `score`, `low`, `high`.
        cycles: Bots of which each beats the next significantly, and the last beats the first.
        forfeits: For each `bot` and `reason`, how many `games`, and one case of it.
        lengths: How many `games` took each number of `turns`, forfeits aside.
        caveat: Why some ratings are only bounds, if they are; otherwise empty.
        left_out: Why each file or folder that was found did not play.
    """

    folder: Path | None
    rules: Rules
    seed: int
    games: int
    anchor: str | None
    standings: pd.DataFrame
    cross_table: pd.DataFrame
    pairings: pd.DataFrame
    cycles: list[tuple[str, ...]]
    forfeits: pd.DataFrame
    lengths: pd.DataFrame
    caveat: str
    left_out: dict[str, str] = field(default_factory=dict)


class Scoreboard:
    """Adds up jobs in any order. It keeps one byte for each deal of each pairing."""

    def __init__(self, plan: Plan) -> None:
        check_fits("these ratings", _BYTES_PER_CELL * len(plan.field) ** 2, "enter fewer bots")
        self._plan, self._settings, self._field = plan, plan.settings, plan.field
        self._index = {entrant.name: index for index, entrant in enumerate(plan.field)}
        pairs = [(self._index[a.name], self._index[b.name]) for a, b in plan.pairings()]
        self._pairs, self._rows = np.array(pairs), {pair: row for row, pair in enumerate(pairs)}
        deals = plan.settings.games // 2
        check_fits("these results", (len(pairs) + 8) * deals, "play fewer games")
        self._points = np.zeros((len(pairs), deals), np.int8)
        self._calls = np.zeros((len(plan.field), 3), np.int64)
        self._played = np.zeros((len(plan.field), 2), np.int64)  # games and turns, forfeits aside
        self._lengths = Counter[int]()
        self._forfeits: dict[str, list[ForfeitGroup]] = {name: [] for name in self._index}

    def add(self, fixture: Fixture, leg: Leg) -> None:
        seats = [self._index[name] for name in fixture.names]
        points = leg.half_points if seats[0] < seats[1] else 2 - leg.half_points
        row = self._rows[min(seats), max(seats)]
        self._points[row, fixture.deals.start : fixture.deals.stop] += points
        self._calls[seats] += leg.calls
        turns = leg.turns[leg.forfeited < 0]
        self._played[seats] += len(turns), int(turns.sum())
        lengths, games = np.unique(turns, return_counts=True)
        self._lengths.update(dict(zip(lengths.tolist(), games.tolist(), strict=True)))
        for group in leg.forfeit_groups():
            self._forfeits[group.bot] = merged([*self._forfeits[group.bot], group])

    def result(self, folder: Path | None) -> TournamentResult:
        """The tables, once every job has been added."""
        settings, names = self._settings, list(self._index)
        counts = np.array([np.bincount(points, minlength=5) for points in self._points])
        scores = self._pairings(counts)
        limited = not_below(self._pairs, counts)
        standings = self._standings(scores, limited)
        order = standings["bot"].tolist()
        cross = scores.pivot(index="bot", columns="opponent", values="score")
        cycles = significant_cycles(self._pairs, counts)
        forfeits = [vars(entry) for name in order for entry in self._forfeits[name]]
        return TournamentResult(
            folder,
            settings.rules,
            settings.seed,
            settings.games,
            settings.anchor,
            standings,
            cross.reindex(index=order, columns=order),
            scores,
            cycles=[tuple(names[bot] for bot in cycle) for cycle in cycles],
            forfeits=pd.DataFrame(forfeits, columns=[each.name for each in fields(ForfeitGroup)]),
            lengths=pd.DataFrame(sorted(self._lengths.items()), columns=["turns", "games"]),
            caveat="" if limited.all() else self._caveat(),
            left_out=self._plan.left_out,
        )

    def _caveat(self) -> str:
        gaps = "Some bots took no point from those above them, so that gap may be any larger size."
        mean = " It moves the mean, and so every rating: name a middling bot as the anchor."
        return gaps + mean * (self._settings.anchor is None)

    def _pairings(self, counts: Counts) -> pd.DataFrame:
        names, rows = list(self._index), []
        for (a, b), pentanomial in zip(self._pairs, counts, strict=True):
            for way in (1, -1):
                score = paired_score(pentanomial[::way])
                rows.append((*(names[a], names[b])[::way], score.value, *score.interval))
        return pd.DataFrame(sorted(rows), columns=["bot", "opponent", "score", "low", "high"])

    def _standings(self, scores: pd.DataFrame, limited: NDArray[np.bool_]) -> pd.DataFrame:
        settings, names = self._settings, list(self._index)
        anchor = None if settings.anchor is None else self._index[settings.anchor]
        with threadpool_limits(1, "blas"):  # its matrices are too small to gain from threads
            elo, (low, high) = rate(self._pairs, self._points, anchor, self._weights())
        by_bot = scores.groupby("bot")["score"]
        chances, calls, right = (pd.Series(column) for column in self._calls.T)
        table = pd.DataFrame(
            {
                "bot": names,
                "elo": elo.round(6) + 0.0,  # so that equal bots tie exactly, and none is at -0
                "low": low.round(6) + 0.0,
                "high": high.round(6) + 0.0,
                "score": by_bot.mean()[names].to_numpy(),
                "games": by_bot.size()[names].to_numpy() * settings.games,
                "forfeits": [sum(f.games for f in self._forfeits[name]) for name in names],
                "view": [entrant.view for entrant in self._field],
                "call_rate": calls / chances,
                "call_accuracy": right / calls,
                "mean_turns": pd.Series(self._played[:, 1]) / self._played[:, 0],
            }
        )
        table["rank"] = table["elo"].rank(method="min", ascending=False).astype(int)
        table["notes"] = [entrant.notes for entrant in self._field]
        table["bound"] = ""
        if anchor is not None:
            floor, ceiling = limited[:, anchor], limited[anchor]
            table["bound"] = np.select(
                [floor & ceiling, floor, ceiling], ["", "lower", "upper"], "unknown"
            )
        return table.sort_values("elo", ascending=False, kind="stable", ignore_index=True)

    def _weights(self) -> NDArray[np.float64]:
        """How much each pairing counts.

        A run can go on improving while its score against a fixed bot stands still. So all of such
        a bot's pairings with the checkpoints together count as one between two checkpoints.
        """
        names, neighbours = list(self._index), self._plan.neighbours()
        close = [(names[a], names[b]) in neighbours for a, b in self._pairs]
        return np.where(close, 1, 1 / max(len(self._plan.checkpoints), 1))
