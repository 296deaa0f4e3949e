"""Threshold bots on the real deck: each against every other, and against the solver."""

from collections.abc import Callable, Iterable
from itertools import combinations

import pandas as pd

from splunk_env.bots.baselines import honest_threshold
from splunk_env.cards import MOST_POINTS
from splunk_env.rules import Rules
from splunk_env.support.errors import InputError, check_integer, shown
from splunk_experiments.matches.match import MatchResult

Versus = Callable[[str, str], MatchResult]

_PAST_HONEST = 3


def threshold_name(at: int) -> str:
    return f"threshold:at={at}"


def chosen_thresholds(thresholds: Iterable[int] | None, rules: Rules) -> list[int]:
    """`thresholds` in order. By default, all from one card below `honest`'s to just past it."""
    if thresholds is None:
        honest = honest_threshold(rules)
        highest = min(honest + _PAST_HONEST, rules.limit + 1)
        return list(range(max(honest - MOST_POINTS, 0), highest + 1))
    if not isinstance(thresholds, Iterable):
        raise InputError(f"thresholds must be a list of totals, not {shown(thresholds)}")
    chosen = {check_integer("a threshold", at, 0, 1280) for at in thresholds}
    if len(chosen) < 2:
        raise InputError("thresholds play each other, so give at least two different ones")
    return sorted(chosen)


def round_robin(thresholds: list[int], solver: str | None, versus: Versus) -> pd.DataFrame:
    """The `score`, `low` and `high` of the threshold `at` each total against each `opponent`."""
    rows = []
    for at, other in combinations(thresholds, 2):
        result = versus(threshold_name(at), threshold_name(other))
        low, high = result.interval
        rows.append((at, threshold_name(other), result.score, low, high))
        rows.append((other, threshold_name(at), 1 - result.score, 1 - high, 1 - low))
    for at in thresholds if solver else []:
        result = versus(threshold_name(at), str(solver))
        rows.append((at, str(solver), result.score, *result.interval))
    table = pd.DataFrame(rows, columns=["at", "opponent", "score", "low", "high"])
    return table.sort_values("at", kind="stable", ignore_index=True)


def safest(scores: pd.DataFrame) -> int:
    """The threshold whose worst score against another is highest, and then whose mean is."""
    peers = scores[scores["opponent"].str.startswith("threshold")]
    ranked = peers.groupby("at")["score"].agg(["min", "mean"]).sort_values(["min", "mean"])
    return int(ranked.index[-1])
