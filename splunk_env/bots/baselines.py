"""The baseline bots: `random`, `threshold:at=N`, and `honest`, which is one particular threshold.

Published scores are measured against these bots, so their play must never change.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from splunk_env.bots.protocol import Actions, Probabilities, digest
from splunk_env.cards import MOST_POINTS, POINTS
from splunk_env.rules import Rules
from splunk_env.support.arrays import Flags
from splunk_env.view import PLACING, GameView, Ints, View

_STACK_BITS = 3  # There are at most eight stacks.
_STACK_MASK = 2**_STACK_BITS - 1


@dataclass(frozen=True)
class Random:
    """Chooses uniformly among the legal actions."""

    name: str = "random"

    @property
    def fingerprint(self) -> str:
        return digest("random")

    def act(self, view: View, rng: np.random.Generator) -> Actions:
        stack = rng.integers(view.rules.stacks, size=len(view), dtype=np.int32)
        # The number of stacks is even, so the same draw also gives a fair coin.
        call_or_pass = view.rules.call_action + (stack & 1)
        return np.where(view.pending == PLACING, stack, call_or_pass)

    def action_probabilities(self, view: View) -> Probabilities:
        is_legal = view.action_mask
        probabilities: Probabilities = is_legal / is_legal.sum(axis=1, keepdims=True)
        return probabilities


@dataclass(frozen=True)
class Threshold:
    """Calls once a stack's visible total is high enough, or the opponent has no cards left.

    If the placer may call, and one card could take the highest stack over the limit, the bot places
    there. Otherwise it places on the lowest stack. Ties go to the first stack.

    `act_once` states this plainly for one game, and `act` does the same with arrays.

    Attributes:
        at: The lowest visible total that the bot calls. `None` stands for `honest_threshold`.
        name: What results and records call the bot.
    """

    at: int | None
    name: str

    @property
    def fingerprint(self) -> str:
        return digest("threshold", self.at)

    def calls_from(self, rules: Rules) -> int:
        """Return the lowest visible total that the bot calls under `rules`."""
        return honest_threshold(rules) if self.at is None else self.at

    def act_once(self, view: GameView) -> int:
        """Choose the action in one game. Arrays would take ten times as long for that."""
        rules = view.rules
        if view.pending != PLACING:
            calls = view.totals[view.pending] >= self.calls_from(rules) or view.opponent_stock == 0
            return rules.call_action if calls else rules.pass_action
        highest = max(view.totals)
        if rules.caller == "placer" and highest + MOST_POINTS > rules.limit:
            return view.totals.index(highest)
        return view.totals.index(min(view.totals))

    def act(self, view: View, rng: np.random.Generator) -> Actions:
        is_placing = view.pending == PLACING
        # In a match every game is at the same stage of its turn, which saves half of the work.
        if is_placing.all():
            return self._place(view)
        if not is_placing.any():
            return self._call_or_pass(view)
        return _select(is_placing, self._place(view), self._call_or_pass(view))

    def _place(self, view: View) -> Actions:
        rules = view.rules
        totals = view.totals.T  # [S, B]
        _, lowest_stack = _min_and_argmin(totals)
        if rules.caller != "placer":
            return lowest_stack
        negated_highest, highest_stack = _min_and_argmin(-totals)
        can_go_over = MOST_POINTS - negated_highest > rules.limit
        return _select(can_go_over, highest_stack, lowest_stack)

    def _call_or_pass(self, view: View) -> Actions:
        rules = view.rules
        is_pending = view.pending == np.arange(rules.stacks, dtype=np.int32)[:, None]  # [S, B]
        is_high_enough = self.calls_from(rules) <= view.totals.T  # [S, B]
        calls = (is_pending & is_high_enough).any(axis=0) | (view.opponent_stock == 0)
        # The call is the action just below the pass.
        actions: Actions = np.subtract(rules.pass_action, calls, dtype=np.int32)
        return actions


@cache
def honest_threshold(rules: Rules) -> int:
    """Return the lowest visible total at which a stack is more likely over the limit than not.

    A face-down base is taken to be one draw from the whole pack.
    """
    if rules.bases == "up":
        return rules.limit + 1
    # The lower median is the highest value that more than half of the pack reaches.
    lower_median = sorted(POINTS[rank] for rank in rules.pack)[len(rules.pack) // 2 - 1]
    return max(rules.limit + 1 - lower_median, 0)


def _min_and_argmin(values: Ints) -> tuple[Ints, Ints]:
    """Return the minimum of each column of `values`, `[S, B]`, and the first row that has it.

    Each value carries its row in its low bits, so that one `min` finds both. That is much faster
    than `argmin` along a short axis.
    """
    rows = np.arange(len(values), dtype=np.int32)[:, None]
    packed = ((values << _STACK_BITS) + rows).min(axis=0)
    return packed >> _STACK_BITS, packed & _STACK_MASK


def _select(condition: Flags, if_true: Actions, if_false: Actions) -> Actions:
    """Do what `np.where` does, by arithmetic, which is faster if the condition is unpredictable."""
    return if_false + condition * (if_true - if_false)
