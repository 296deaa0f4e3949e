"""Judging a bot while it plays, to measure what it loses against the solver.

The games use independent draws, because that is the game in which the solver's values are exact.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from splunk_agents.judges import SolverJudge
from splunk_env.bots.protocol import Actions, Bot, name_of
from splunk_env.rules import Rules
from splunk_env.view import View
from splunk_experiments.analysis.judging import Judgement, LossTotals
from splunk_experiments.matches.match import match


@dataclass(frozen=True)
class Losses:
    """The win chance that a bot loses per game, in total and by the kind of mistake.

    Attributes:
        loss_per_game: The sum of `placing`, `early_calls` and `late_calls`.
        placing: The loss per game from placing a card on the wrong stack.
        early_calls: The loss per game from calls that should have been passes.
        late_calls: The loss per game from passes that should have been calls.
        agreement: The share of the bot's decisions that lose nothing.
    """

    loss_per_game: float
    placing: float
    early_calls: float
    late_calls: float
    agreement: float


@dataclass(frozen=True)
class ObservedBot:
    """Plays as `bot`, and passes each batch of positions and actions to `observer`.

    The bot must use the table view, and must play in this process for the observer to see it.
    """

    bot: Bot
    observer: Callable[[View, Actions], None]

    @property
    def name(self) -> str:
        return name_of(self.bot)

    def act(self, view: View, rng: np.random.Generator) -> Actions:
        actions = self.bot.act(view, rng)
        self.observer(view, actions)
        return actions


def judged_match(bot: Bot, rules: Rules, judge: SolverJudge, games: int, seed: int) -> Losses:
    """Play `bot` against the solver with independent draws, and judge all of its decisions."""
    totals = LossTotals()

    def judge_decisions(view: View, actions: Actions) -> None:
        totals.add(Judgement.of(view, actions, judge))

    rules = replace(rules, draws="independent")
    match(ObservedBot(bot, judge_decisions), judge.bot(), rules, games, seed, progress=False)
    placing, early_calls, late_calls = (totals.by_kind / games).tolist()
    return Losses(
        loss_per_game=placing + early_calls + late_calls,
        placing=placing,
        early_calls=early_calls,
        late_calls=late_calls,
        agreement=1 - totals.mistakes / max(totals.decisions, 1),
    )
