"""When a player who remembers every card calls, and what its false calls are worth."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from splunk_env.bots.protocol import Actions, Bot, name_of
from splunk_env.recall import UNSEEN
from splunk_env.view import View
from splunk_experiments.analysis.timing.call_decisions import (
    SelfPlay,
    call_decisions,
    self_play_records,
    surely_within_limit,
)
from splunk_experiments.analysis.timing.results import Counting
from splunk_experiments.matches.match import match
from splunk_experiments.stats.losses import ratio_interval
from splunk_experiments.stats.scores import Estimate

MAX_OBSERVED_TURNS = 1000
"""Observed games stop here, because two equal strong players can go on for many thousands."""

_GROUPED_BY = ["total", "height", "mine", "theirs"]


@dataclass(frozen=True)
class NoFalseCalls:
    """Plays as `bot`, but passes on any stack that it knows to be within the limit."""

    bot: Bot
    name: str = "no false calls"
    view = "recall"

    def act(self, view: View, rng: np.random.Generator) -> Actions:
        return np.where(surely_within_limit(view), view.rules.pass_action, self.bot.act(view, rng))


def study_td_calls(bot: Bot, settings: SelfPlay) -> Counting:
    """Tabulate the calls of `bot` against itself, and play it against a copy with no false ones."""
    rules = settings.rules
    capped = replace(rules, max_turns=min(rules.max_turns, MAX_OBSERVED_TURNS))
    records = self_play_records(bot, replace(settings, rules=capped))
    decisions = call_decisions(records, progress=settings.progress)
    honest = match(
        NoFalseCalls(bot), bot, rules, 2 * settings.games, settings.seed, progress=settings.progress
    )
    return Counting(
        bot=name_of(bot),
        games=settings.games,
        calls=_calls_by_position(decisions),
        false_calls=_share_of_false_calls(decisions),
        honest_score=Estimate(honest.score, honest.interval),
    )


def _calls_by_position(decisions: pd.DataFrame) -> pd.DataFrame:
    fully_known = decisions[(decisions[_GROUPED_BY] != UNSEEN).all(axis=1)]
    called = fully_known.groupby(_GROUPED_BY)["called"]
    return called.agg(chances="count", calls="sum").reset_index()


def _share_of_false_calls(decisions: pd.DataFrame) -> Estimate | None:
    calls = decisions[decisions["called"] == 1]
    if calls.empty:
        return None
    by_game = calls.groupby("game")["within"]
    return ratio_interval(by_game.sum().to_numpy(float), np.asarray(by_game.count(), float))
