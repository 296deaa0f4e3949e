"""Choosing a judge for an entrant, and judging the decisions in its sample of games.

An entrant is judged on what it could know. A bot that sees only the table gets the solver, which
remembers no cards either. A bot that remembers gets `td`, where there is one for the rules.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from splunk_agents.judges import Chances, Judge, TdJudge, quick_judge, suitable_td
from splunk_env.records import Record
from splunk_env.rules import Rules
from splunk_env.support.arrays import Indices
from splunk_env.view import View
from splunk_experiments.analysis.judging import Judgement
from splunk_experiments.analysis.reviewing.deal_keys import DealKeys
from splunk_experiments.matches.transcripts import moves_of
from splunk_experiments.tournaments.entrants import Entrant

_QUICK_TD_DEPTH = 2  # This takes a fifth of the time of the full search.


class Judges(NamedTuple):
    """The judges of one entrant.

    Attributes:
        quick: Values every decision.
        careful: Looks again at the few decisions that may be shown as the worst.
    """

    quick: Judge
    careful: Judge


class JudgeChooser:
    """Finds the judges for the entrants of one tournament, and loads only those that are needed."""

    def __init__(self, rules: Rules, progress: bool) -> None:
        self.rules = rules
        self._progress = progress

    def judges_of(self, entrant: Entrant) -> Judges | None:
        """The entrant's judges, or `None` if no judge can be ready for these rules in seconds."""
        if can_remember(entrant, self.rules) and self._td:
            return self._td
        return self._solver

    @cached_property
    def _td(self) -> Judges | None:
        careful = suitable_td(self.rules, self._progress)
        if careful is None:
            return None
        bot = replace(careful.bot(self.rules), depth=_QUICK_TD_DEPTH)
        return Judges(TdJudge(bot, self._progress), careful)

    @cached_property
    def _solver(self) -> Judges | None:
        solver = quick_judge(self.rules)
        if solver is None:
            return None
        solver.progress = self._progress
        return Judges(solver, solver)


def can_remember(entrant: Entrant, rules: Rules) -> bool:
    """Whether `entrant` can know more than the table shows."""
    return rules.draws == "deck" and (entrant.view == "recall" or entrant.notes)


@dataclass(frozen=True, eq=False)
class Decisions:
    """The D decisions that one entrant made in a sample of G games.

    Attributes:
        judgement: The judge's verdict on each decision.
        games: The game of each decision, from 0 to G - 1, `[D]`.
        seats: The entrant's seat in each game, `[G]`.
        deals: A number that is the same for games on the same deal, `[G]`.
    """

    judgement: Judgement
    games: Indices
    seats: Indices
    deals: Indices

    def by_game(self, amounts: Chances) -> Chances:
        """Sum an amount for each decision, `[D]`, into an amount for each game, `[G]`."""
        return np.bincount(self.games, amounts, len(self.deals)).astype(float)

    def per_100(self, amounts: Chances) -> float:
        """The sum of `amounts`, for every 100 of all the decisions."""
        return 100 * float(amounts.sum()) / len(self.games)


def judge_samples(samples: Mapping[str, Sequence[Record]], judge: Judge) -> dict[str, Decisions]:
    """Judge each entrant's decisions in its own sample. An entrant that made none is left out.

    A step of the engine costs much the same for many games as for few, so all the samples are
    played side by side.
    """
    records = [record for sample in samples.values() for record in sample]
    seats = np.array([record.players.index(name) for name in samples for record in samples[name]])
    positions = _positions_of(records, seats, judge.view) if records else None
    if positions is None:
        return {}
    view, games, actions = positions
    judgement = Judgement.of(view, actions, judge)

    judged = {}
    start = 0
    for name, sample in samples.items():
        stop = start + len(sample)
        own = (start <= games) & (games < stop)
        if own.any():
            judged[name] = Decisions(
                judgement[own], games[own] - start, seats[start:stop], _deal_keys(sample)
            )
        start = stop
    return judged


def _positions_of(
    records: Sequence[Record], seats: Indices, view_name: str
) -> tuple[View, Indices, Indices] | None:
    """The view, the game and the action of each decision that a game's seat in `seats` made."""
    views = []
    deciding_games = []
    chosen_actions = []
    for engine, games, actions in moves_of(records):
        is_own = engine.players(games) == seats[games]
        if is_own.any():
            views.append(engine.view_of(games[is_own], view_name))
            deciding_games.append(games[is_own])
            chosen_actions.append(actions[is_own])
        engine.advance(games, actions)
    if not views:
        return None
    all_actions = np.concatenate(chosen_actions).astype(np.intp)
    return View.of(views), np.concatenate(deciding_games), all_actions


def _deal_keys(sample: Sequence[Record]) -> Indices:
    """A key for each game. Sorting puts a deal's legs side by side, which `DealKeys` may need."""
    deal_keys = DealKeys()
    keys = np.zeros(len(sample), np.int64)
    for game in sorted(range(len(sample)), key=lambda game: sample[game].deal):
        keys[game] = deal_keys.key(sample[game])
    return keys
