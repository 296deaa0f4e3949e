"""Judging decisions: how much win chance each one loses, and what kind of mistake it is.

A judge gives the win chance after every legal action. The *loss* of a decision is the win chance
of the best action minus that of the action played, and a *mistake* is a decision with a loss.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from splunk_agents.judges import Chances, Judge, best_actions, losses
from splunk_env.bots.protocol import Actions
from splunk_env.game import Game
from splunk_env.recall import Selection
from splunk_env.rules import Rules
from splunk_env.support.arrays import Indices
from splunk_env.view import PLACING, Ints, View

MISTAKE_KINDS = ("placing", "early_calls", "late_calls")
"""A card on the wrong stack, a call that should be a pass, and a pass that should be a call."""

PLACEMENT, EARLY_CALL, LATE_CALL = range(len(MISTAKE_KINDS))


@dataclass(frozen=True, eq=False)
class Judgement:
    """A judge's verdict on D decisions, each from the side of the player who made it.

    Attributes:
        view: The position before each decision.
        actions: The action that was played, `[D]`.
        chances: The win chance after each action, `[D, S + 2]`. Illegal actions have NaN.
        best: The action that the judge would play, `[D]`.
        losses: The win chance that was lost, `[D]`.
    """

    view: View
    actions: Actions
    chances: Chances
    best: Actions
    losses: Chances

    @classmethod
    def of(cls, view: View, actions: Actions, judge: Judge) -> Self:
        """Judge one legal action in each position of `view`."""
        chances = judge.win_chances(view)
        return cls(view, actions, chances, best_actions(chances, view), losses(chances, actions))

    def __getitem__(self, chosen: Selection) -> "Judgement":
        """The verdict on some of the decisions."""
        return Judgement(
            view=self.view[chosen],
            actions=self.actions[chosen],
            chances=self.chances[chosen],
            best=self.best[chosen],
            losses=self.losses[chosen],
        )

    @property
    def played_chances(self) -> Chances:
        """The win chance after the action that was played, `[D]`."""
        return self.chances[np.arange(len(self.actions)), self.actions]

    @property
    def kinds(self) -> Indices:
        """The index in `MISTAKE_KINDS` under which each decision's loss is counted, `[D]`."""
        rules = self.view.rules
        kinds = np.full(len(self.actions), PLACEMENT, np.intp)
        kinds[self.actions == rules.call_action] = EARLY_CALL
        kinds[self.actions == rules.pass_action] = LATE_CALL
        return kinds

    @property
    def turns(self) -> Ints:
        """Each decision's turn, from 1, `[D]`. A call or a pass belongs to its card's turn."""
        cards_placed = self.view.rules.max_turns - self.view.turns_left
        starts_a_turn = self.view.pending == PLACING
        turns: Ints = cards_placed + starts_a_turn
        return turns


@dataclass
class LossTotals:
    """Running totals over some of a player's decisions.

    Attributes:
        by_kind: The win chance lost by each of `MISTAKE_KINDS`, `[3]`.
        decisions: How many decisions have been counted.
        mistakes: How many of those had a loss.
    """

    by_kind: Chances = field(default_factory=lambda: np.zeros(len(MISTAKE_KINDS)))
    decisions: int = 0
    mistakes: int = 0

    def add(self, judgement: Judgement) -> None:
        """Count every decision of `judgement`."""
        self.by_kind += np.bincount(judgement.kinds, judgement.losses, len(MISTAKE_KINDS))
        self.decisions += len(judgement.losses)
        self.mistakes += int(np.count_nonzero(judgement.losses))

    def merge(self, other: "LossTotals") -> None:
        """Count the decisions that `other` has counted."""
        self.by_kind += other.by_kind
        self.decisions += other.decisions
        self.mistakes += other.mistakes


def win_chance_of_seat(game: Game, seat: int, judge: Judge) -> float:
    """The win chance of `seat` in a game that is not over, if both players play their best."""
    view = View.of([game.view(view=judge.view)])
    movers_chance = float(np.nanmax(judge.win_chances(view)))
    return movers_chance if game.player == seat else 1 - movers_chance


def action_name(action: int, rules: Rules) -> str:
    """An action in words: `"place on stack 2"`, `"call"` or `"pass"`."""
    if action < rules.stacks:
        return f"place on stack {action}"
    return "call" if action == rules.call_action else "pass"
