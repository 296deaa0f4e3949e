"""Adding up a tournament's fixtures into tables."""

from collections import Counter
from dataclasses import dataclass, field, fields, replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from splunk_env.support.ram import check_fits
from splunk_experiments.matches.forfeits import NO_FORFEIT, ForfeitGroup, merged
from splunk_experiments.matches.loop import Leg
from splunk_experiments.stats.bradley_terry import Numbers
from splunk_experiments.stats.cycles import significant_cycles
from splunk_experiments.stats.scores import paired_score
from splunk_experiments.tournaments.results import TournamentResult
from splunk_experiments.tournaments.schedule import Fixture, Pairing, Plan
from splunk_experiments.tournaments.standings import (
    Outcomes,
    Standings,
    elo_for_pairing,
    standings_of,
    were_played,
)
from splunk_experiments.tournaments.swiss import pairings_to_come

_BYTES_PER_CELL = 2000  # For each cell of the cross-table: its fixtures, its rows and its HTML.
_BYTES_PER_SWISS_CELL = 200  # Nearly all of these cells are empty, and the page has none of them.
_BYTES_PER_RESULT = 3  # A deal's result in one pairing is a byte, which rating copies twice.
_SCRATCH_BYTES_PER_DEAL = 8


def check_results_fit(plan: Plan) -> None:
    """Refuse a plan whose scoreboard would not fit in memory."""
    bytes_per_cell = _BYTES_PER_CELL if plan.settings.swiss is None else _BYTES_PER_SWISS_CELL
    check_fits("these ratings", bytes_per_cell * len(plan.field) ** 2, "enter fewer bots")
    pairings = len(plan.pairings()) + pairings_to_come(plan)
    bytes_per_deal = _BYTES_PER_RESULT * pairings + _SCRATCH_BYTES_PER_DEAL
    check_fits("these results", bytes_per_deal * (plan.settings.games // 2), "play fewer games")


@dataclass
class _ScoreSheet:
    """One pairing's results so far.

    Attributes:
        half_points: `[deals]`, what the pairing's first bot took from each deal.
        games: How many games have been added.
        forfeits: The games that either bot forfeited.
    """

    pairing: Pairing
    half_points: NDArray[np.int8]
    games: int = 0
    forfeits: list[ForfeitGroup] = field(default_factory=list)


class Scoreboard:
    """Adds up fixtures, in any order. A pairing counts once all of its fixtures have been added.

    It keeps every deal's result in every pairing, at one byte each, because the ratings' intervals
    need to know which results shared a deal.
    """

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._index_of = {entrant.name: index for index, entrant in enumerate(plan.field)}
        self._sheets: dict[frozenset[str], _ScoreSheet] = {}
        self.expect(plan.pairings())

        bots = len(plan.field)
        self._calls = np.zeros((bots, 3), np.int64)  # with the columns of `Leg.calls`
        # These three count only the games that were played to the end.
        self._completed_games = np.zeros(bots, np.int64)
        self._turns = np.zeros(bots, np.int64)
        self._games_by_length = Counter[int]()

    def expect(self, pairings: list[Pairing]) -> list[Pairing]:
        """Make room for those of `pairings` that are new, and return them."""
        new = [pairing for pairing in pairings if frozenset(pairing.names) not in self._sheets]
        for pairing in new:
            half_points = np.zeros(self._plan.settings.games // 2, np.int8)
            self._sheets[frozenset(pairing.names)] = _ScoreSheet(pairing, half_points)
        return new

    def add(self, fixture: Fixture, leg: Leg) -> None:
        bots = [self._index_of[name] for name in fixture.names]
        self._calls[bots] += leg.calls
        turns = leg.turns[leg.forfeited == NO_FORFEIT]
        self._completed_games[bots] += len(turns)
        self._turns[bots] += int(turns.sum())
        lengths, games = np.unique(turns, return_counts=True)
        self._games_by_length.update(dict(zip(lengths.tolist(), games.tolist(), strict=True)))

        sheet = self._sheets[frozenset(fixture.names)]
        seat_of_first = fixture.names.index(sheet.pairing.first.name)
        start = fixture.deals.start - sheet.pairing.deals(self._plan.settings.games).start
        sheet.half_points[start : start + len(fixture.deals)] += leg.half_points_of(seat_of_first)
        sheet.forfeits = merged([*sheet.forfeits, *leg.forfeit_groups()])
        sheet.games += len(fixture.deals)  # This comes last, in case of an interrupt.

    def finished_pairings(self) -> int:
        return len(self._finished_sheets(self._plan))

    def provisional_elo(self) -> Numbers:
        """The ratings by which to pair the next Swiss round, in the order of the field."""
        sheets = self._finished_sheets(self._plan)
        return elo_for_pairing(self._plan, _outcomes_of(self._plan, sheets))

    def result(self, folder: Path | None) -> TournamentResult:
        """The tables of the finished pairings."""
        plan = self._with_rateable_field()
        names = [entrant.name for entrant in plan.field]
        sheets = self._finished_sheets(plan)
        outcomes = _outcomes_of(plan, sheets)
        rated = standings_of(plan, outcomes)
        pairings = _pairings_table(plan, sheets, outcomes)
        forfeits = merged(group for sheet in sheets for group in sheet.forfeits)
        standings = self._standings_table(plan, rated, pairings, forfeits)

        best_first = standings["bot"].tolist()
        place_of = {name: place for place, name in enumerate(best_first)}
        forfeits.sort(key=lambda group: place_of[group.bot])
        cross_table = pairings.pivot(index="bot", columns="opponent", values="score")
        real_counts = outcomes.counts * were_played(plan, outcomes)[:, None]
        cycles = significant_cycles(outcomes.pairs, real_counts) if sheets else []
        return TournamentResult(
            folder=folder,
            rules=plan.settings.rules,
            seed=plan.settings.seed,
            games=plan.settings.games,
            anchor=rated.anchor,
            standings=standings,
            cross_table=cross_table.reindex(index=best_first, columns=best_first),
            pairings=pairings,
            cycles=[tuple(names[bot] for bot in cycle) for cycle in cycles],
            forfeits=pd.DataFrame(
                map(vars, forfeits), columns=[each.name for each in fields(ForfeitGroup)]
            ),
            lengths=pd.DataFrame(sorted(self._games_by_length.items()), columns=["turns", "games"]),
            caveat=rated.caveat,
            left_out=plan.left_out,
            swiss=plan.settings.swiss,
        )

    def _finished_sheets(self, plan: Plan) -> list[_ScoreSheet]:
        """The finished pairings within `plan`'s field, in an order that resuming cannot change."""
        names = {entrant.name for entrant in plan.field}
        finished = [
            sheet
            for pair, sheet in self._sheets.items()
            if sheet.games == plan.settings.games and pair <= names
        ]
        return sorted(finished, key=lambda sheet: sheet.pairing.names)

    def _with_rateable_field(self) -> Plan:
        """The plan, cut down to the largest group of bots that finished pairings link.

        That is the whole field, unless the tournament was interrupted early. A Swiss field always
        stays whole, because its ratings need no links.
        """
        plan = self._plan
        if plan.settings.swiss is not None or self.finished_pairings() == len(self._sheets):
            return plan
        groups = _outcomes_of(plan, self._finished_sheets(plan)).groups()
        largest = np.bincount(groups).argmax()
        linked = [plan.field[bot] for bot in np.flatnonzero(groups == largest)]
        if not any(entrant.name == plan.settings.anchor for entrant in linked):
            plan = replace(plan, settings=replace(plan.settings, anchor=None))
        return replace(plan, field=linked)

    def _standings_table(
        self, plan: Plan, rated: Standings, pairings: pd.DataFrame, forfeits: list[ForfeitGroup]
    ) -> pd.DataFrame:
        names = [entrant.name for entrant in plan.field]
        bots = [self._index_of[name] for name in names]
        scores = pairings.groupby("bot")["score"]
        forfeited_games = Counter[str]()
        for group in forfeits:
            forfeited_games[group.bot] += group.games
        # Dividing by zero gives NaN without a warning in pandas, though not in NumPy.
        opportunities, calls, right_calls = (pd.Series(column) for column in self._calls[bots].T)
        low, high = rated.interval
        table = pd.DataFrame(
            {
                "bot": names,
                "elo": _tidied(rated.elo),
                "low": _tidied(low),
                "high": _tidied(high),
                "score": scores.mean().reindex(names).to_numpy(np.float64),
                "games": scores.size().reindex(names, fill_value=0).to_numpy()
                * plan.settings.games,
                "forfeits": [forfeited_games[name] for name in names],
                "view": [entrant.view for entrant in plan.field],
                "call_rate": calls / opportunities,
                "call_accuracy": right_calls / calls,
                "mean_turns": pd.Series(self._turns[bots]) / self._completed_games[bots],
            }
        )
        table["rank"] = table["elo"].rank(method="min", ascending=False).astype(int)
        table["notes"] = [entrant.notes for entrant in plan.field]
        table["bound"] = [bound.value for bound in rated.bounds]
        return table.sort_values("elo", ascending=False, kind="stable", ignore_index=True)


def _outcomes_of(plan: Plan, sheets: list[_ScoreSheet]) -> Outcomes:
    index_of = {entrant.name: index for index, entrant in enumerate(plan.field)}
    pairs = np.zeros((len(sheets), 2), np.intp)
    half_points = np.zeros((len(sheets), plan.settings.games // 2), np.int8)
    for row, sheet in enumerate(sheets):
        pairs[row] = [index_of[name] for name in sheet.pairing.names]
        half_points[row] = sheet.half_points
    return Outcomes(len(plan.field), pairs, half_points)


def _pairings_table(plan: Plan, sheets: list[_ScoreSheet], outcomes: Outcomes) -> pd.DataFrame:
    """Two rows for each pairing, one from the side of each bot."""
    rows = []
    for sheet, counts, played in zip(
        sheets, outcomes.counts, were_played(plan, outcomes), strict=True
    ):
        first, second = sheet.pairing.names
        # One bot's wins are the other's losses, unless both forfeited and so lost every game.
        counts_of_second = counts[::-1] if played else counts
        sides = [(first, second, counts), (second, first, counts_of_second)]
        for bot, opponent, own_counts in sides:
            score = paired_score(own_counts)
            rows.append((bot, opponent, score.value, *score.interval, sheet.pairing.round + 1))
    table = pd.DataFrame(sorted(rows), columns=["bot", "opponent", "score", "low", "high", "round"])
    return table.drop(columns="round") if plan.settings.swiss is None else table


def _tidied(ratings: Numbers) -> Numbers:
    """Round off numerical noise, so that equal bots tie exactly. Adding 0 turns -0 into 0."""
    return ratings.round(6) + 0.0
