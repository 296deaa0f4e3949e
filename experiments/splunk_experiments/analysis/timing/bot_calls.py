"""A bot's calls beside a judge's: where it calls too early or too late, and what that costs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from splunk_agents.judges import Judge, caution
from splunk_env.bots.protocol import Bot, name_of
from splunk_experiments.analysis.timing.chances import Sample, chances_to_call, knows_totals
from splunk_experiments.stats.losses import loss_interval
from splunk_experiments.stats.scores import Estimate


@dataclass(frozen=True, eq=False)
class BotCalls:
    """The calls of `bot` in `games` games against itself, as `judge` sees them.

    Attributes:
        totals: Which the table goes by: the `"visible"` ones or, for a bot that remembers, the
            `"true"` ones. Stacks whose base nobody has seen are then left out of it.
        calls: For each `total` and `height`: the `chances` to call, the bot's `calls`, the
            `judge_calls`, and the win chance lost there per game by calling `early` and `late`.
        early: The win chance that one player loses in a game by calls that should be passes.
        late: The same for passes that should be calls.
    """

    bot: str
    judge: str
    caution: str
    games: int
    totals: str
    calls: pd.DataFrame
    early: Estimate
    late: Estimate


def study_bot(bot: Bot, judge: Judge, sample: Sample) -> BotCalls:
    """Judge every call and pass of `bot` against itself."""
    seen, games = chances_to_call(bot, sample, judge), sample.games
    loss = seen["loss"] / 2  # as each game has two players
    seen = seen.assign(early=loss * seen["called"], late=loss * (1 - seen["called"]))

    def per_game(kind: str) -> Estimate:
        lost = np.bincount(seen["game"], seen[kind], games).astype(float)
        return Estimate(float(lost.mean()), loss_interval(lost, np.arange(games)) or (0, np.inf))

    totals = "true" if knows_totals(bot) else "visible"
    known = seen[seen["total"] >= 0] if totals == "true" else seen.assign(total=seen["visible"])
    sums = {name: (name, "sum") for name in ("judge_calls", "early", "late")}
    cells = known.groupby(["total", "height"])
    calls = cells.agg(chances=("called", "count"), calls=("called", "sum"), **sums).reset_index()
    calls[["early", "late"]] /= games
    names = name_of(bot), judge.name, caution(judge, sample.rules)
    table = calls.astype({"judge_calls": int})
    return BotCalls(*names, games, totals, table, per_game("early"), per_game("late"))
