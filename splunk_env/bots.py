"""What a bot is, and the three baselines. They are yardsticks, so their play never changes."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from splunk_env.cards import MOST_POINTS, POINTS
from splunk_env.errors import InputError, check_names, located, shown, whole_number
from splunk_env.rules import Rules
from splunk_env.view import PLACING, GameView, View, as_table, check_view, recall_of

Actions = NDArray[np.integer[Any]]

BASELINES = ("random", "honest", "threshold")


class Bot(Protocol):
    """A player of many games at once. It keeps no state from one decision to the next.

    A bot may also have a `name`, which results and records then use. It is shown the table
    alone, unless it has the attribute `view = "recall"`.
    """

    def act(self, view: View, rng: np.random.Generator) -> Actions:
        """A legal action for each game in `view`, `[B]`. Any chance must come from `rng`."""


@dataclass(frozen=True)
class Random:
    """Uniform over the legal actions."""

    name: str = "random"

    def act(self, view: View, rng: np.random.Generator) -> Actions:
        # The number of stacks is even, so the lowest bit of a random stack is a fair coin.
        stack = rng.integers(view.rules.stacks, size=len(view), dtype=np.int32)
        return np.where(view.pending == PLACING, stack, view.rules.call_action + (stack & 1))


@dataclass(frozen=True)
class Threshold:
    """Calls from a visible total of `at`; if that is `None`, from `honest_threshold`."""

    at: int | None
    name: str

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


def baseline(name: str) -> Bot:
    """The baseline `random`, `honest` or `threshold:at=N`."""
    kind = bot_kind(name)
    check_names("baseline bot", [kind], BASELINES)
    options = bot_options(name, known=["at"] if kind == "threshold" else [])
    if kind == "random":
        return Random(name)
    if kind == "honest":
        return Threshold(None, name)
    at = whole_number(options.get("at"))
    if not isinstance(at, int) or at >= 10**8:  # it must fit an int32
        raise InputError(f'bot "{name}" needs a whole number to call from, as in "threshold:at=19"')
    return Threshold(at, name)


def bot_kind(name: str) -> str:
    """The part of a built-in bot's name that comes before its options."""
    return name.partition(":")[0].strip().lower()


def bot_options(name: str, known: Collection[str]) -> dict[str, str]:
    """The options in a name of the form `kind:key=value,key=value`."""
    options: dict[str, str] = {}
    with located(f'bot "{name}"'):
        for option in filter(str.strip, name.partition(":")[2].lower().split(",")):
            key, equals, value = (part.strip() for part in option.partition("="))
            if not equals or key in options:
                raise InputError('write each option once, as key=value, as in "threshold:at=19"')
            check_names("option", [key], known)
            options[key] = value
    return options


def as_bot(bot: Bot | str) -> Bot:
    """`bot` itself, or the baseline of that name."""
    if isinstance(bot, str):
        return baseline(bot)
    if isinstance(bot, type) or not callable(getattr(bot, "act", None)):
        raise InputError(
            f"{shown(bot)} is not a bot; give a name, or an object with act(view, rng)"
        )
    view_of_bot(bot)
    return bot


def view_of_bot(bot: Bot) -> str:
    """The view that `bot` plays from: `"table"` or `"recall"`."""
    return check_view(getattr(bot, "view", "table"))


def view_for(bot: Bot, view: View) -> View:
    """As much of `view` as `bot` asks for. Raises if that is more than it holds."""
    if view_of_bot(bot) == "table":
        return as_table(view)
    recall_of(view, name_of(bot))
    return view


def name_of(bot: Bot) -> str:
    """The name that results and records give `bot`."""
    return str(getattr(bot, "name", type(bot).__name__))
