"""When a player who remembers every card calls, and what the false calls are worth."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from splunk_agents.search.td_bot import TdBot
from splunk_env.bots.protocol import Actions
from splunk_env.view import View
from splunk_experiments.analysis.timing.chances import Sample, chances_to_call, surely_within
from splunk_experiments.matches.match import match
from splunk_experiments.stats.losses import ratio_interval
from splunk_experiments.stats.scores import Estimate

_LONGEST_SAMPLE = 1000  # turns; equal strong players can go on for many thousands


@dataclass(frozen=True, eq=False)
class Counting:
    """The calls of `bot` in `games` games against itself.

    Attributes:
        calls: For each true `total`, `height` and next card, `mine` and `theirs`: the `chances` to
            call, and the `calls`. Positions in which one of those is not known are left out.
        false_calls: The share of its calls that it knows to be wrong, if it called at all.
        honest_score: What it scores against itself when it makes none of those. Its look-ahead
            still counts on them, so a player who learned without them would do better.
    """

    bot: str
    games: int
    calls: pd.DataFrame
    false_calls: Estimate | None
    honest_score: Estimate


@dataclass(frozen=True)
class NoFalseCalls:
    """Plays as `bot`, but passes on a stack that cannot be over."""

    bot: TdBot
    name: str = "no false calls"
    view = "recall"

    def act(self, view: View, rng: np.random.Generator) -> Actions:
        return np.where(surely_within(view), view.rules.pass_action, self.bot.act(view, rng))


def study_counting(bot: TdBot, sample: Sample) -> Counting:
    """Watch `bot` play itself, and then meet a copy that never calls falsely."""
    rules, games = sample.rules, sample.games
    short = replace(rules, max_turns=min(rules.max_turns, _LONGEST_SAMPLE))
    seen = chances_to_call(bot, replace(sample, rules=short))
    by_game = seen[seen["called"] == 1].groupby("game")["within"].agg(["sum", "count"])
    false_calls = ratio_interval(*by_game.to_numpy(float).T) if len(by_game) else None

    keys = ["total", "height", "mine", "theirs"]
    known = seen[(seen[keys] >= 0).all(axis=1)]
    calls = known.groupby(keys)["called"].agg(chances="count", calls="sum").reset_index()
    honest = match(NoFalseCalls(bot), bot, rules, 2 * games, sample.seed, progress=sample.progress)
    return Counting(bot.name, games, calls, false_calls, Estimate(honest.score, honest.interval))
