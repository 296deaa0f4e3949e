"""Each action's win chance in a position that a person types."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from splunk_agents.judges import JudgeLike, Precision, best_actions, caution, chosen_judge
from splunk_env.rules import Rules, RulesLike, as_rules
from splunk_env.view import GameView, View
from splunk_experiments.analysis.judging import action_name
from splunk_experiments.analysis.positions import read_position


@dataclass(frozen=True)
class Choice:
    """A legal action, as a number and in words, and the win chance of whoever plays it."""

    action: int
    name: str
    value: float


@dataclass(frozen=True)
class Advice:
    """The legal `actions` in the position `view`, best first. `note` is what they assume.

    Attributes:
        caution: Empty, unless the judge ignores cards that a player could remember.
    """

    caution: str = field(default="", kw_only=True)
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
    next: str = "",
    their_next: str = "",
    precision: Precision | None = None,
    judge: JudgeLike | None = None,
    progress: bool = True,
) -> Advice:
    """Each action's win chance by `judge`: the solver by default, `"td"`, or a TD run.

    Args:
        stacks: Each stack's cards, base first, as in `"K 5"`, `"10h, a♠"` or `"? 7"`. A face-down
            base that you remember is named like any other card.
        stocks: The stock sizes of whoever acts and of their opponent.
        pending: The stack that awaits a call or a pass. Without one, a card is to be placed.
        next: The cards that you remember in your stock, top first, with `?` for a forgotten one.
        their_next: The same for the opponent's stock.
    """
    rules, judge = as_rules(rules), chosen_judge(judge, precision, progress)
    view = read_position(stacks, stocks, pending, rules, judge.view, (next, their_next))
    batch = View.of([view])
    chances = judge.win_chances(batch)
    best, values = best_actions(chances, batch)[0], chances[0].tolist()
    legal = np.flatnonzero(view.action_mask).tolist()
    ranked = sorted(legal, key=lambda action: -values[action])
    if values[best] == values[ranked[0]]:  # among equals, the one that a bot would play is first
        ranked.sort(key=lambda action: action != best)
    choices = (Choice(action, action_name(action, rules), values[action]) for action in ranked)
    note = judge.assumptions(rules)
    return Advice(rules, view, tuple(choices), note, caution=caution(judge, rules))
