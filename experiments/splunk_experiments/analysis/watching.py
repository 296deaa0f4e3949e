"""Judged matches: what a bot gives away to the solver in the solver's own game."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from splunk_agents.solver.bot import Solver
from splunk_agents.solver.model import Precision
from splunk_env.bots.protocol import Actions, Bot, name_of
from splunk_env.rules import Rules
from splunk_env.view import View
from splunk_experiments.analysis.judging import FAULTS, Judgement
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
    watcher: Callable[[View, Actions], None]

    @property
    def name(self) -> str:
        return name_of(self.bot)

    def act(self, view: View, rng: np.random.Generator) -> Actions:
        actions = self.bot.act(view, rng)
        self.watcher(view, actions)
        return actions


def judged_match(
    bot: Bot, rules: Rules, precision: Precision | None, games: int, seed: int
) -> Losses:
    """Play `bot` against the solver with independent draws, and judge all that it does."""
    lost, right_and_wrong = np.zeros(len(FAULTS)), np.zeros(2)

    def judge(view: View, actions: Actions) -> None:
        verdict = Judgement.of(view, actions, precision)
        lost[:] += verdict.by_fault() / games
        right_and_wrong[:] += np.bincount(verdict.losses > 0, minlength=2)

    solver, independent = Solver(precision=precision), replace(rules, draws="independent")
    match(Watched(bot, judge), solver, independent, games, seed, progress=False)
    placing, early, late = lost.tolist()
    agreement = 1 - float(right_and_wrong[1] / max(right_and_wrong.sum(), 1))
    return Losses(placing + early + late, placing, early, late, agreement)
