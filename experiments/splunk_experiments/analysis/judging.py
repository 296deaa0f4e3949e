"""The win chance that decisions give up in a judge's eyes, and the kind of each mistake."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from splunk_agents.judges import Chances, Judge, best_actions, losses
from splunk_env.bots.protocol import Actions
from splunk_env.game import Game
from splunk_env.recall import Selection
from splunk_env.records import Record
from splunk_env.rules import Rules
from splunk_env.support.arrays import Flags
from splunk_env.view import PLACING, GameView, Ints, View

MISTAKE_KINDS = ("placing", "early_calls", "late_calls")
"""A loss belongs to a placement, to a call that should be a pass, or to the reverse."""

_ALL = slice(None)


@dataclass(frozen=True, eq=False)
class Judgement:
    """D decisions, each from the side of the player who made it.

    Attributes:
        view: The table before each decision.
        actions: What was played, `[D]`.
        chances: The win chance after each action, `[D, S + 2]`. Illegal ones are NaN.
        best: What the judge would play, `[D]`.
        losses: The win chance given up, `[D]`.
    """

    view: View
    actions: Actions
    chances: Chances
    best: Actions
    losses: Chances

    @classmethod
    def of(cls, view: View, actions: Actions, judge: Judge) -> Self:
        """Judge one legal action in each game of `view`."""
        chances = judge.win_chances(view)
        return cls(view, actions, chances, best_actions(chances, view), losses(chances, actions))

    def __getitem__(self, chosen: Selection) -> "Judgement":
        return Judgement(*(field[chosen] for field in vars(self).values()))

    @property
    def kinds(self) -> Actions:
        """Where in `MISTAKE_KINDS` each loss belongs, `[D]`."""
        return np.maximum(self.actions - self.view.rules.stacks + 1, 0)

    @property
    def turns(self) -> Ints:
        """Each decision's turn, from 1, `[D]`. A call belongs to the turn of its card."""
        view = self.view
        turns: Ints = view.rules.max_turns - view.turns_left + (view.pending == PLACING)
        return turns


@dataclass
class LossAccount:
    """One player's running totals. `lost` is the win chance for each of `MISTAKE_KINDS`."""

    lost: Chances = field(default_factory=lambda: np.zeros(len(MISTAKE_KINDS)))
    decisions: int = 0
    mistakes: int = 0

    def add(self, verdict: Judgement, mine: Flags | slice = _ALL) -> float:
        """Count the decisions `mine`, and say what they lost."""
        each = verdict.losses[mine]
        lost = np.bincount(verdict.kinds[mine], each, len(MISTAKE_KINDS))
        self.lost += lost
        self.decisions += len(each)
        self.mistakes += int(np.count_nonzero(each))
        return float(lost.sum())


def decisions_of(record: Record, view: str) -> tuple[Actions, list[GameView], Actions]:
    """A game's D decisions: their seats, their views and one more of the end, and the actions."""
    actions, game = record.play().actions, Game(record.rules, deal=record.deal)
    seats, views = [], [game.view(view=view)]
    for action in actions:
        seats.append(game.player)
        game.step(action)
        views.append(game.view(view=view))
    return np.array(seats, int), views, np.array(actions, int)


def judge_record(record: Record, judge: Judge) -> tuple[Actions, Judgement]:
    """The seat that made each decision of a game, `[D]`, and the verdict on them."""
    seats, views, actions = decisions_of(record, judge.view)
    return seats, Judgement.of(View.of(views)[:-1], actions, judge)


def chance_of_seat(game: Game, seat: int, judge: Judge) -> float:
    """The win chance of `seat` in a game that is not over, if the best is played from here."""
    best = float(np.nanmax(judge.win_chances(View.of([game.view(view=judge.view)]))))
    return best if game.player == seat else 1 - best


def action_name(action: int, rules: Rules) -> str:
    if action < rules.stacks:
        return f"place on stack {action}"
    return "call" if action == rules.call_action else "pass"
