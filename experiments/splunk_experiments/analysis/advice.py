"""`advise`: the win chance of each action in a position that a person types."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from splunk_agents.judges import Judge, JudgeLike, Precision, best_actions, caution, chosen_judge
from splunk_env.rules import Rules, RulesLike, as_rules
from splunk_env.view import GameView, View
from splunk_experiments.analysis.judging import action_name
from splunk_experiments.analysis.positions import read_position


@dataclass(frozen=True)
class Choice:
    """One legal action, and what it is worth.

    Attributes:
        action: The action's number, as `Game.step` takes it.
        name: The action in words, such as `"place on stack 2"`.
        value: The win chance of the player who plays it.
    """

    action: int
    name: str
    value: float


@dataclass(frozen=True)
class Advice:
    """A judge's opinion of one position.

    Attributes:
        caution: A warning if the judge ignores cards that a player could remember, or `""`.
        rules: The rules of the game.
        view: The position as it was understood, from the side of the player to act.
        actions: The legal actions, best first.
        note: What the win chances assume.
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
    """Give the win chance of each legal action in a position where it is your move.

    Args:
        stacks: The cards of each stack, base first, as in `"K 5"` or `"10h, a♠"`. Write `?` for a
            face-down base, or name it if you remember it. An empty stack is `"-"`.
        stocks: How many cards you have left, and how many your opponent has.
        rules: A `Rules`, a preset's name or a TOML file.
        pending: The stack, counted from 0, on which you must call or pass. Without one, you are
            to place a card.
        next: The cards that you remember in your stock, top first, with `?` for a forgotten one.
        their_next: The cards that you remember in your opponent's stock, in the same form.
        precision: The solver's precision, as in `solve`. It applies only to the default judge.
        judge: Who values the actions. The default is the solver, which remembers no cards.
            `"td"` and the folder of a TD run remember every card. So does `"perfect"`, which is
            exact, but needs a small pack.
        progress: Whether to show progress on stderr while the judge prepares.

    Returns:
        The legal actions with their win chances, best first.

    Raises:
        InputError: If the position is impossible, or names cards that the judge would ignore.
    """
    rules = as_rules(rules)
    judge = chosen_judge(judge, precision, progress)
    view = read_position(stacks, stocks, pending, rules, judge.view, (next, their_next))
    return Advice(
        caution=caution(judge, rules),
        rules=rules,
        view=view,
        actions=_ranked_choices(view, judge),
        note=judge.assumptions(rules),
    )


def _ranked_choices(view: GameView, judge: Judge) -> tuple[Choice, ...]:
    """The legal actions, best first. Among equals, the one that a bot would play comes first."""
    batch = View.of([view])
    chances = judge.win_chances(batch)
    values = chances[0].tolist()
    bots_choice = best_actions(chances, batch)[0]
    legal = np.flatnonzero(view.action_mask).tolist()
    ranked = sorted(legal, key=lambda action: -values[action])
    if values[bots_choice] == values[ranked[0]]:
        ranked.sort(key=lambda action: action != bots_choice)
    return tuple(
        Choice(action, action_name(action, view.rules), values[action]) for action in ranked
    )
