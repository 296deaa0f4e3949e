"""Threshold bots on the real deck: which ones to try, and which of them is best.

The bot `threshold:at=N` calls whenever a stack shows N or more. Every threshold plays every other,
and the best is the one whose worst score is highest (the maximin rule).

Neighbouring thresholds often differ by less than the noise, so the best comes with a list of those
that are *level* with it: the ones that it is not shown to beat. The best of K thresholds was picked
from the same games, which favours it in each of its K - 1 comparisons. Their intervals are
therefore widened by Bonferroni's correction. A threshold that no other truly beats is then either
chosen or listed as level in at least 95% of studies.
"""

from collections.abc import Iterable, Mapping
from statistics import NormalDist

import numpy as np
import pandas as pd

from splunk_env.bots.baselines import honest_threshold
from splunk_env.cards import MOST_POINTS
from splunk_env.rules import Rules
from splunk_env.support.errors import InputError, check_integer, shown
from splunk_experiments.matches.match import MatchResult
from splunk_experiments.stats.scores import paired_score

RoundRobin = Mapping[tuple[int, int], MatchResult]
"""For each pair of a lower and a higher threshold, their match from the side of the lower."""

_TRIED_ABOVE_HONEST = 3
_ERROR_RATE = 0.05
_MAX_TOTAL = 1280  # The largest pack has 128 cards, of at most 10 points each.


def threshold_name(at: int) -> str:
    """The name of the bot that calls from the total `at`."""
    return f"threshold:at={at}"


def chosen_thresholds(thresholds: Iterable[int] | None, rules: Rules) -> list[int]:
    """The user's `thresholds`, checked and sorted.

    The default runs from ten below the threshold of `honest` to three above it. It ends at
    `limit + 1`, where every stack is surely over.
    """
    if thresholds is None:
        honest = honest_threshold(rules)
        lowest = max(honest - MOST_POINTS, 0)
        highest = min(honest + _TRIED_ABOVE_HONEST, rules.limit + 1)
        return list(range(lowest, highest + 1))
    if not isinstance(thresholds, Iterable):
        raise InputError(f"thresholds must be a list of totals, not {shown(thresholds)}")
    chosen = {check_integer("a threshold", at, 0, _MAX_TOTAL) for at in thresholds}
    if len(chosen) < 2:
        raise InputError("thresholds play each other, so give at least two different ones")
    return sorted(chosen)


def score_table(round_robin: RoundRobin, against_solver: Mapping[int, MatchResult]) -> pd.DataFrame:
    """The `score`, `low` and `high` of the threshold `at` each total against each `opponent`."""
    rows = []
    for (lower, higher), result in round_robin.items():
        low, high = result.interval
        rows.append((lower, threshold_name(higher), result.score, low, high))
        rows.append((higher, threshold_name(lower), 1 - result.score, 1 - high, 1 - low))
    for at, result in against_solver.items():
        _, solver_name = result.bots
        rows.append((at, solver_name, result.score, *result.interval))
    table = pd.DataFrame(rows, columns=["at", "opponent", "score", "low", "high"])
    return table.sort_values("at", kind="stable", ignore_index=True)


def best_threshold(round_robin: RoundRobin) -> int:
    """The threshold whose worst score against another is highest. The mean score breaks ties."""
    scores = score_table(round_robin, against_solver={})
    ranked = scores.groupby("at")["score"].agg(["min", "mean"]).sort_values(["min", "mean"])
    return int(ranked.index[-1])


def level_thresholds(best: int, round_robin: RoundRobin) -> tuple[int, ...]:
    """The other thresholds that `best` is not shown to beat, in order."""
    deal_counts = {}  # For each rival, the pentanomial from the side of `best`.
    for (lower, higher), result in round_robin.items():
        if lower == best:
            deal_counts[higher] = np.array(result.pentanomial)
        elif higher == best:
            deal_counts[lower] = np.flip(result.pentanomial)
    z = NormalDist().inv_cdf(1 - _ERROR_RATE / 2 / len(deal_counts))
    level = []
    for rival, counts in sorted(deal_counts.items()):
        low, _ = paired_score(counts, z).interval
        if low <= 0.5:
            level.append(rival)
    return tuple(level)


def level_in_words(best: int, level: tuple[int, ...]) -> str:
    """Say whether the games tell the `best` threshold apart from the others."""
    if not level:
        return f"Calling from {best} beats every other threshold tried, with 95% confidence."
    *others, last = map(str, level)
    rivals = f"{', '.join(others)} or {last}" if others else last
    return (
        f"Calling from {rivals} is level with calling from {best}: at 95% confidence, these games "
        f"do not show that {best} is better. A higher --games may tell them apart."
    )


def threshold_in_words(at: int, rules: Rules) -> str:
    """How the bot `threshold:at=N` calls and places."""
    calling = f"Call when the stack shows {at} or more" if at > 0 else "Always call"
    if rules.caller == "opponent":
        return f"{calling}, and always call a last card. Place on the lowest stack."
    can_go_over_from = rules.limit + 1 - MOST_POINTS
    if can_go_over_from <= 0:
        return f"{calling}. Place on the highest stack."
    return (
        f"{calling}. Place on the highest stack if it shows {can_go_over_from} or more, or else "
        "on the lowest."
    )
