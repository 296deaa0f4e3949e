"""The three baselines. They are yardsticks, so their play never changes."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from splunk_env.bots.protocol import Actions, digest
from splunk_env.cards import MOST_POINTS, POINTS
from splunk_env.rules import Rules
from splunk_env.view import PLACING, GameView, View


@dataclass(frozen=True)
class Random:
    """Uniform over the legal actions."""

    name: str = "random"

    @property
    def fingerprint(self) -> str:
        return digest("random")

    def act(self, view: View, rng: np.random.Generator) -> Actions:
        # The number of stacks is even, so the lowest bit of a random stack is a fair coin.
        stack = rng.integers(view.rules.stacks, size=len(view), dtype=np.int32)
        return np.where(view.pending == PLACING, stack, view.rules.call_action + (stack & 1))


@dataclass(frozen=True)
class Threshold:
    """Calls from a visible total of `at`; if that is `None`, from `honest_threshold`."""

    at: int | None
    name: str

    @property
    def fingerprint(self) -> str:
        return digest("threshold", self.at)

    def act(self, view: View, rng: np.random.Generator) -> Actions:
        placing = view.pending == PLACING
        # In a match every game is at the same stage of its turn, so half the work can be saved.
        if placing.all():
            return self._place(view)
        calls = self._call(view)
        return calls + placing * (self._place(view) - calls) if placing.any() else calls

    def act_once(self, view: GameView) -> int:
        """The action in one game, for which arrays would take ten times as long."""
        rules, totals = view.rules, view.totals
        if view.pending != PLACING:
            calls = totals[view.pending] >= self.calls_from(rules) or view.opponent_stock == 0
            return rules.call_action if calls else rules.pass_action
        attacks = rules.caller == "placer" and max(totals) + MOST_POINTS > rules.limit
        return totals.index(max(totals) if attacks else min(totals))

    def calls_from(self, rules: Rules) -> int:
        """The least visible total that it calls."""
        return honest_threshold(rules) if self.at is None else self.at

    def _place(self, view: View) -> Actions:
        # A total carries its stack in three low bits, so that a plain minimum finds both the
        # best total and, among equals, the lowest stack.
        rules, totals = view.rules, view.totals.T << 3
        stacks = np.arange(rules.stacks, dtype=np.int32)[:, None]
        best: Actions = (stacks + totals).min(axis=0)
        if rules.caller == "placer":
            highest = (stacks - totals).min(axis=0)
            can_pass_limit = MOST_POINTS - (highest >> 3) > rules.limit
            best += can_pass_limit * (highest - best)
        return best & 7

    def _call(self, view: View) -> Actions:
        rules, at = view.rules, self.calls_from(view.rules)
        is_pending = view.pending == np.arange(rules.stacks, dtype=np.int32)[:, None]
        calls = (is_pending & (at <= view.totals.T)).any(axis=0) | (view.opponent_stock == 0)
        actions: Actions = np.subtract(rules.pass_action, calls, dtype=np.int32)
        return actions


@cache
def honest_threshold(rules: Rules) -> int:
    """The least visible total at which a stack is more likely over the limit than not."""
    if rules.bases == "up":
        return rules.limit + 1
    # More than half of the pack is worth at least its lower median, and no more than that.
    median = sorted(POINTS[card] for card in rules.pack)[len(rules.pack) // 2 - 1]
    return max(rules.limit + 1 - median, 0)
