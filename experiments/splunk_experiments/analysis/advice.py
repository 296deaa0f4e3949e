"""Each action's win chance in a position that a person types."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from splunk_agents.solver.bot import best_actions
from splunk_agents.solver.cache import solution
from splunk_agents.solver.model import Precision
from splunk_env.rules import Rules, RulesLike, as_rules
from splunk_env.view import GameView, View
from splunk_experiments.analysis.judging import action_name
from splunk_experiments.analysis.positions import read_position
from splunk_experiments.analysis.solving import model_note


@dataclass(frozen=True)
class Choice:
    """A legal action, as a number and in words, and the win chance of whoever plays it."""

    action: int
    name: str
    value: float


@dataclass(frozen=True)
class Advice:
    """The legal `actions` in the position `view`, best first. `note` names the game solved."""

    rules: Rules
    view: GameView
    actions: tuple[Choice, ...]
    note: str


def advise(
    stacks: Sequence[str],
    stocks: Sequence[int],
    rules: RulesLike = "open",
    *,
    pending: int | None = None,
    precision: Precision | None = None,
    progress: bool = True,
) -> Advice:
    """Each action's win chance with independent draws, if both play their best from then on.

    Args:
        stacks: Each stack's cards, base first, as in `"K 5"`, `"10h, a♠"` or `"? 7"`.
        stocks: The stock sizes of whoever acts and of their opponent.
        pending: The stack that awaits a call or a pass. Without one, a card is to be placed.
    """
    rules = as_rules(rules)
    view = read_position(stacks, stocks, pending, rules)
    solved = solution(rules, precision, progress=progress)
    batch = View.of([view])
    chances = solved.win_chances(batch)
    best, values = best_actions(chances, batch)[0], chances[0].tolist()
    legal = np.flatnonzero(view.action_mask).tolist()
    ranked = sorted(legal, key=lambda action: -values[action])
    if values[best] == values[ranked[0]]:  # among equals, the solver's own choice comes first
        ranked.sort(key=lambda action: action != best)
    choices = (Choice(action, action_name(action, rules), values[action]) for action in ranked)
    return Advice(rules, view, tuple(choices), model_note(rules, solved.model.precision))
