"""The ratings in a tournament's standings, and how far each of them can be trusted.

In the shapes below, N is the number of bots and P is the number of pairings.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components
from threadpoolctl import threadpool_limits

from splunk_env.support.arrays import Indices
from splunk_experiments.stats.bradley_terry import Numbers
from splunk_experiments.stats.ratings import not_below, rate
from splunk_experiments.stats.scores import Counts, pentanomial
from splunk_experiments.stats.swiss_ratings import provisional_elo, rate_swiss
from splunk_experiments.tournaments.results import Bound
from splunk_experiments.tournaments.schedule import Plan

Flags = NDArray[np.bool_]

_UNMEASURED_GAP = (
    "Some bots lost every game to those above them, so the true gap may be far larger."
)
_MOVES_THE_MEAN = "That moves the mean, and so every rating: make a middling bot the anchor."
_DOUBLE_FORFEIT = "When two bots that failed their trials meet, neither gets a point."
_NOBODY_PLAYED = "No game was played, since every bot failed its trial. The ratings mean nothing."
_NOT_LINKED = (
    "No chain of games links some of these bots, so their order means little. Play more rounds."
)
_BARRED_ANCHOR = "The anchor failed its trial, so the mean rating is 0 instead."


@dataclass(frozen=True)
class Outcomes:
    """The results of the finished pairings.

    Attributes:
        bots: How many bots there are.
        pairs: `[P, 2]`, the indices of the two bots in each pairing, with the lower one first.
        half_points: `[P, deals]`, what the first bot took from each deal, from 0 to 4.
    """

    bots: int
    pairs: Indices
    half_points: NDArray[np.int8]

    @cached_property
    def counts(self) -> Counts:
        """`[P, 5]`, the pentanomial of each pairing's first bot."""
        return np.array([pentanomial(row) for row in self.half_points], np.int64).reshape(-1, 5)

    def among(self, chosen: Flags) -> Self:
        """The results between the `chosen` bots, `[N]`, which are numbered afresh."""
        new_index = np.cumsum(chosen) - 1
        kept = chosen[self.pairs].all(axis=1)
        return type(self)(int(chosen.sum()), new_index[self.pairs[kept]], self.half_points[kept])

    def groups(self) -> Indices:
        """`[N]`, a label that two bots share if a chain of pairings links them."""
        met = np.zeros((self.bots, self.bots), np.bool_)
        met[self.pairs[:, 0], self.pairs[:, 1]] = True
        return connected_components(met, directed=False)[1].astype(np.intp)


class Standings(NamedTuple):
    """The ratings of a field.

    Attributes:
        elo: `[N]`, the ratings.
        interval: `[2, N]`, the low and high ends of their 95% intervals.
        bounds: For each bot, which of those ends hold.
        anchor: The bot that is rated 0, or `None` if the mean is.
        caveat: What the reader must know about gaps that were not measured.
    """

    elo: Numbers
    interval: Numbers
    bounds: list[Bound]
    anchor: str | None
    caveat: str


def standings_of(plan: Plan, outcomes: Outcomes) -> Standings:
    """Rate the plan's field. Unless the plan is Swiss, pairings must link all the bots."""
    with threadpool_limits(1, "blas"):  # The matrices are too small to gain from threads.
        if plan.settings.swiss is None:
            return _fixed_standings(plan, outcomes)
        return _swiss_standings(plan, outcomes)


def elo_for_pairing(plan: Plan, outcomes: Outcomes) -> Numbers:
    """The ratings so far, `[N]`. A bot that failed its trial is level with the weakest other."""
    can_play = _can_play(plan)
    real = outcomes.among(can_play)
    with threadpool_limits(1, "blas"):  # One thread also makes the sums the same on every run.
        rated = provisional_elo(real.bots, real.pairs, real.half_points)
    elo = np.full(outcomes.bots, rated.min(initial=0))
    elo[can_play] = rated
    return elo


def were_played(plan: Plan, outcomes: Outcomes) -> Flags:
    """`[P]`, whether each pairing had a bot that passed its trial. If not, both forfeited."""
    first, second = _can_play(plan)[outcomes.pairs.T]
    played: Flags = first | second
    return played


def _can_play(plan: Plan) -> Flags:
    return np.array([not entrant.barred for entrant in plan.field])


def _fixed_standings(plan: Plan, outcomes: Outcomes) -> Standings:
    """The standings of a round robin or a gauntlet."""
    names = [entrant.name for entrant in plan.field]
    anchor = None if plan.settings.anchor is None else names.index(plan.settings.anchor)
    played = were_played(plan, outcomes)
    weights = _weights(plan, outcomes.pairs)
    elo, interval = rate(outcomes.pairs, outcomes.half_points, anchor, weights, played)

    # Games that both bots forfeited say nothing of who is stronger.
    is_not_below = not_below(outcomes.pairs[played], outcomes.counts[played], outcomes.bots)
    caveats = _unmeasured_gaps(is_not_below, anchor)
    if not played.any():
        caveats = [_NOBODY_PLAYED]
    elif caveats and not played.all():
        caveats.append(_DOUBLE_FORFEIT)
    bounds = [_bound(bot, is_not_below, anchor) for bot in range(outcomes.bots)]
    return Standings(elo, interval, bounds, plan.settings.anchor, " ".join(caveats))


def _swiss_standings(plan: Plan, outcomes: Outcomes) -> Standings:
    """The standings of a Swiss tournament.

    A win over a bot that failed its trial says nothing about the winner, and that bot may have met
    only strong opponents. So such bots are left out of the fit, and placed below all the others.
    """
    can_play = _can_play(plan)
    if not can_play.any():
        zeros = np.zeros(outcomes.bots)
        unknown = [Bound.UNKNOWN] * outcomes.bots
        return Standings(zeros, np.stack([zeros, zeros]), unknown, None, _NOBODY_PLAYED)
    names = [entrant.name for entrant in plan.field if not entrant.barred]
    anchor_name = plan.settings.anchor if plan.settings.anchor in names else None
    anchor = None if anchor_name is None else names.index(anchor_name)
    real = outcomes.among(can_play)
    rated = rate_swiss(real.bots, real.pairs, real.half_points, anchor)

    is_not_below = not_below(real.pairs, real.counts, real.bots)
    caveats = [_NOT_LINKED] if real.groups().any() else _unmeasured_gaps(is_not_below, anchor)
    if anchor_name != plan.settings.anchor:
        caveats.append(_BARRED_ANCHOR)

    below_all = rated.interval.min() - 1
    elo = np.full(outcomes.bots, below_all)
    elo[can_play] = rated.elo
    interval = np.full((2, outcomes.bots), below_all)
    interval[:, can_play] = rated.interval
    bounds = [Bound.UPPER] * outcomes.bots
    for rated_bot, bot in enumerate(np.flatnonzero(can_play)):
        bounds[bot] = _bound(rated_bot, is_not_below, anchor)
    return Standings(elo, interval, bounds, anchor_name, " ".join(caveats))


def _bound(bot: int, is_not_below: Flags, anchor: int | None) -> Bound:
    """Which ends of a bot's interval rest on real games, rather than on virtual draws."""
    if anchor is None:
        # Strictly, one unmeasured gap makes every gap to the mean unmeasured. The caveat says so,
        # and only a bot that lost or won every game is marked here. Every bot is "not below"
        # itself, which is why the sums must be above 1.
        low_holds = is_not_below[bot].sum() > 1
        high_holds = is_not_below[:, bot].sum() > 1
    else:
        low_holds = is_not_below[bot, anchor]
        high_holds = is_not_below[anchor, bot]
    if low_holds:
        return Bound.NONE if high_holds else Bound.LOWER
    return Bound.UPPER if high_holds else Bound.UNKNOWN


def _unmeasured_gaps(is_not_below: Flags, anchor: int | None) -> list[str]:
    """The sentences of the caveat that say so, if the games left some gap without a limit."""
    if is_not_below.all():
        return []
    return [_UNMEASURED_GAP, _MOVES_THE_MEAN] if anchor is None else [_UNMEASURED_GAP]


def _weights(plan: Plan, pairs: Indices) -> Numbers:
    """How much each pairing counts in the ratings, `[P]`. It is 1 unless a run is being rated.

    A run can go on improving while its score against a fixed bot stands still. So all of such a
    bot's pairings with a run together count as one pairing between two checkpoints.
    """
    names = [entrant.name for entrant in plan.field]
    runs = plan.checkpoints_by_run().values()
    run_length = {name: len(checkpoints) for checkpoints in runs for name in checkpoints}
    weights = np.ones(len(pairs))
    for row, pair in enumerate(pairs):
        checkpoints = [names[bot] for bot in pair if names[bot] in run_length]
        if len(checkpoints) == 1:
            weights[row] = 1 / run_length[checkpoints[0]]
    return weights
