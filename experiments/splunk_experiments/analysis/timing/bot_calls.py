"""A bot's calls beside a judge's: where it calls too early or too late, and what that costs."""

import numpy as np
import pandas as pd

from splunk_agents.judges import Judge, caution
from splunk_env.bots.notes import keeps_notes
from splunk_env.bots.protocol import Bot, name_of, view_of_bot
from splunk_env.recall import UNSEEN
from splunk_experiments.analysis.timing.call_decisions import (
    SelfPlay,
    call_decisions,
    self_play_records,
)
from splunk_experiments.analysis.timing.results import BotCalls
from splunk_experiments.stats.losses import loss_interval
from splunk_experiments.stats.scores import Estimate


def study_bot_calls(bot: Bot, judge: Judge, settings: SelfPlay) -> BotCalls:
    """Play `bot` against itself, and judge every call and pass."""
    decisions = call_decisions(self_play_records(bot, settings), judge, settings.progress)
    # The bot sits in both seats, and the figures are for one player.
    decisions["loss"] /= 2
    remembers_bases = view_of_bot(bot) == "recall" or keeps_notes(bot)
    calls = decisions[decisions["called"] == 1]
    passes = decisions[decisions["called"] == 0]
    return BotCalls(
        bot=name_of(bot),
        judge=judge.name,
        caution=caution(judge, settings.rules),
        games=settings.games,
        totals="true" if remembers_bases else "visible",
        calls=calls_by_stack(decisions, settings.games, true_totals=remembers_bases),
        early=_loss_per_game(calls, settings.games),
        late=_loss_per_game(passes, settings.games),
    )


def calls_by_stack(decisions: pd.DataFrame, games: int, true_totals: bool) -> pd.DataFrame:
    """Sum judged rows of `call_decisions` by total and height, into the table `BotCalls.calls`.

    Args:
        decisions: The rows to sum, such as all those of one player.
        games: How many games the rows come from. Losses are divided by it.
        true_totals: Group by the true total, and leave out the stacks whose base was unseen.
            Otherwise group by the visible total.
    """
    decisions = decisions.assign(
        early=decisions["loss"] * decisions["called"],
        late=decisions["loss"] * (1 - decisions["called"]),
    )
    if true_totals:
        decisions = decisions[decisions["total"] != UNSEEN]
    else:
        decisions = decisions.assign(total=decisions["visible"])
    table = decisions.groupby(["total", "height"]).agg(
        chances=("called", "count"),
        calls=("called", "sum"),
        judge_calls=("judge_calls", "sum"),
        early=("early", "sum"),
        late=("late", "sum"),
    )
    table[["early", "late"]] /= games
    return table.reset_index().astype({"judge_calls": int})


def _loss_per_game(decisions: pd.DataFrame, games: int) -> Estimate:
    """The mean loss of `decisions` over games, each of which had a deal of its own."""
    by_game = np.bincount(decisions["game"], decisions["loss"], games).astype(float)
    interval = loss_interval(by_game, np.arange(games))
    return Estimate(float(by_game.mean()), interval or (0, np.inf))
