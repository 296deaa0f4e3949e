"""Judged matches: what a bot gives away to the solver in the solver's own game."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from splunk_agents.judges import SolverJudge
from splunk_env.bots.protocol import Actions, Bot, name_of
from splunk_env.rules import Rules
from splunk_env.view import View
from splunk_experiments.analysis.judging import Judgement, LossAccount
from splunk_experiments.matches.match import match


@dataclass(frozen=True)
class Losses:
    """The win chance that a bot gives up per game, in all and by the kind of decision.

    Attributes:
        agreement: The share of its decisions that give up nothing.
    """

    loss_per_game: float
    placing: float
    early_calls: float
    late_calls: float
    agreement: float


@dataclass(frozen=True)
class Watched:
    """Plays as `bot`, and shows `watcher` every decision. It must play in this process."""

    bot: Bot
    watcher: Callable[[View, Actions], object]

    @property
    def name(self) -> str:
        return name_of(self.bot)

    def act(self, view: View, rng: np.random.Generator) -> Actions:
        actions = self.bot.act(view, rng)
        self.watcher(view, actions)
        return actions


def judged_match(bot: Bot, rules: Rules, judge: SolverJudge, games: int, seed: int) -> Losses:
    """Play `bot` against the solver with independent draws, and judge all that it does."""
    account = LossAccount()
    watched = Watched(bot, lambda view, actions: account.add(Judgement.of(view, actions, judge)))
    match(watched, judge.bot(), replace(rules, draws="independent"), games, seed, progress=False)
    placing, early, late = (account.lost / games).tolist()
    agreement = 1 - account.mistakes / max(account.decisions, 1)
    return Losses(placing + early + late, placing, early, late, agreement)
