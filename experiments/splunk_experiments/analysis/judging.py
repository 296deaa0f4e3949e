"""The solver as a judge: the win chance that decisions give up, and whose fault that is."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from splunk_agents.solver.bot import best_actions, losses, win_chances
from splunk_agents.solver.model import Chances, Precision
from splunk_env.bots.protocol import Actions
from splunk_env.game import Game
from splunk_env.records import Record
from splunk_env.rules import Rules
from splunk_env.view import PLACING, Ints, View

FAULTS = ("placing", "early_calls", "late_calls")
"""A loss belongs to a placement, to a call that should be a pass, or to the reverse."""

JUDGE = (
    "The judge is the solver, which remembers no cards: it takes each one as a fresh draw from "
    "the pack, and knows no turn cap. So a move that is right for a player who counts cards, or "
    "who plays for a draw, can show as a loss."
)


@dataclass(frozen=True, eq=False)
class Judgement:
    """D decisions, each from the side of the player who made it.

    Attributes:
        view: The table before each decision.
        actions: What was played, `[D]`.
        chances: The win chance after each action, `[D, S + 2]`. Illegal ones are NaN.
        best: What the solver plays, `[D]`.
        losses: The win chance given up, `[D]`.
    """

    view: View
    actions: Actions
    chances: Chances
    best: Actions
    losses: Chances

    @classmethod
    def of(cls, view: View, actions: Actions, precision: Precision | None = None) -> Self:
        """Judge one legal action in each game of `view`."""
        chances = win_chances(view, precision)
        return cls(view, actions, chances, best_actions(chances, view), losses(chances, actions))

    @property
    def faults(self) -> Actions:
        """Where in `FAULTS` each loss belongs, `[D]`."""
        return np.maximum(self.actions - self.view.rules.stacks + 1, 0)

    @property
    def turns(self) -> Ints:
        """Each decision's turn, from 1, `[D]`. A call belongs to the turn of its card."""
        view = self.view
        turns: Ints = view.rules.max_turns - view.turns_left + (view.pending == PLACING)
        return turns

    def by_fault(self, where: NDArray[np.bool_] | bool = True) -> Chances:
        """The losses of some decisions, added up for each of `FAULTS`, `[3]`."""
        return np.bincount(self.faults, self.losses * where, len(FAULTS)).astype(float)


def judge_record(record: Record, precision: Precision | None = None) -> tuple[Actions, Judgement]:
    """The seat that made each decision of a game, `[D]`, and the verdict on them."""
    actions = record.play().actions
    seats, views = zip(
        *((game.player, game.view()) for game in _positions(record, actions)), strict=True
    )
    before = View.of(views)[:-1]
    return np.array(seats[:-1], int), Judgement.of(before, np.array(actions, int), precision)


def action_name(action: int, rules: Rules) -> str:
    """An action in words."""
    if action < rules.stacks:
        return f"place on stack {action}"
    return "call" if action == rules.call_action else "pass"


def _positions(record: Record, actions: list[int]) -> Iterator[Game]:
    """One game, at the start and after each action."""
    yield (game := Game(record.rules, deal=record.deal))
    for action in actions:
        game.step(action)
        yield game
