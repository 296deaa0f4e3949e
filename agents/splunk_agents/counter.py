"""The bot `counter`: three sentences for a person who remembers the next card of each stock.

A stack is *tall* or *short* by its number of cards, and *high* or *low* by its total.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from splunk_env.bots.names import bot_options
from splunk_env.bots.protocol import Actions, digest
from splunk_env.cards import POINTS
from splunk_env.recall import UNSEEN, Cards
from splunk_env.rules import Rules
from splunk_env.support.arrays import Flags
from splunk_env.support.errors import check_choice, located
from splunk_env.view import PLACING, Ints, View, recall_of

CARDS = ("both", "mine", "theirs")
VERSION = 1
"""Raise this whenever a change here changes a move."""

_MODELLED = "bases caller after_call jokers stacks limit deck draws max_turns"
_FIRST = 2**11  # above any total or height, so that what it multiplies is compared first


class Guesses(NamedTuple):
    """The points that the rule counts for a card that is not known."""

    mine: int
    theirs: int
    base: int


class Table(NamedTuple):
    """What the rule looks at, each `[B, S]`.

    Attributes:
        room: The points that a stack can still take, which is negative if it is over.
        mine_fits: Whether this player's next card would leave it within the limit.
        theirs_fits: The same for the opponent's.
    """

    room: Ints
    heights: Ints
    pending: Flags
    mine_fits: Flags
    theirs_fits: Flags


@dataclass(frozen=True)
class Counter:
    """Plays the rule that `in_words` gives.

    Of the recall it reads the bases and, as `cards` says, the top card of one stock or of both.
    """

    cards: str = "both"
    name: str = "counter"
    view = "recall"

    @property
    def fingerprint(self) -> str:
        return digest("counter", VERSION, self.cards)

    def act(self, view: View, rng: np.random.Generator) -> Actions:
        rules, table = view.rules, self._table(view)
        rule = self._as_placer_calls if rules.caller == "placer" else self._as_opponent_calls
        merits, calls = rule(table, view)
        answers = np.where(calls, rules.call_action, rules.pass_action)
        return np.where(view.pending == PLACING, merits.argmax(axis=1), answers)

    def in_words(self, rules: Rules) -> str:
        """Where to place, when to call, and what to do about a card that is not known."""
        guess, limit = guesses(rules), rules.limit
        mine, theirs = self.cards != "theirs", self.cards != "mine"
        if rules.caller == "placer":
            target = "your card takes over" if mine else f"is above {limit - guess.mine}"
            place = f"the tallest stack that {target}, or else the "
            place += "shortest" if theirs else "lowest"
            which = "any" if rules.after_call == "new_base" else "the"
            call = f"{which} stack is above {limit - guess.theirs}"
            call = f"their next card would take {which} stack over" if theirs else call
            if mine and rules.after_call == "new_base":
                call += ", or your next card would take another over"
        else:
            theirs = not mine
            place = "the highest stack that their card fits on, or else " * theirs + "the lowest"
            call = "the stack is over" + ", if your card fits on no stack" * mine
            call += ", or if that was their last card"
        unknown = [f"card of yours as {guess.mine}"] * mine
        unknown += [f"card of theirs as {guess.theirs}"] * theirs
        unknown += [f"base as {guess.base}"] * (rules.bases == "down")
        return f"Place on {place}. Call if {call}. Count an unknown {', and a '.join(unknown)}."

    def _table(self, view: View) -> Table:
        rules, recall = view.rules, recall_of(view, self.name)
        guess = guesses(rules)
        mine = _counted(recall.stock[:, :1], guess.mine, self.cards != "theirs")
        theirs = _counted(recall.opponent_stock[:, :1], guess.theirs, self.cards != "mine")
        room = rules.limit - view.totals
        if rules.bases == "down":
            room -= _counted(recall.bases, guess.base) * (view.heights > 0)
        pending = np.arange(rules.stacks) == view.pending[:, None]
        return Table(room, view.heights, pending, mine <= room, theirs <= room)

    def _as_placer_calls(self, table: Table, view: View) -> tuple[Ints, Flags]:
        """Each stack's merit as a place `[B, S]`, and whether to call `[B]`."""
        room, heights, pending, mine_fits, theirs_fits = table
        cheapest = room - heights * _FIRST * (self.cards != "mine")
        merits = np.where(mine_fits, cheapest, room + (heights + 1) * _FIRST)
        reasons = ~theirs_fits
        if view.rules.after_call == "empty":
            reasons &= pending
        elif self.cards != "theirs":
            # A false call makes them lay their next card as a base, and keeps the move.
            reasons |= ~mine_fits & ~pending
        return merits, np.asarray(reasons.any(axis=1))

    def _as_opponent_calls(self, table: Table, view: View) -> tuple[Ints, Flags]:
        """The same, for rules in which a stack that is taken over comes back to the placer."""
        room, _, pending, mine_fits, theirs_fits = table
        calls = (pending & (room < 0)).any(axis=1) | (view.opponent_stock == 0)
        if self.cards == "theirs":
            return np.where(theirs_fits, _FIRST - room, room), calls
        return room, calls | ~mine_fits.any(axis=1)


@cache
def guesses(rules: Rules) -> Guesses:
    """A low, a middling and a high card of the pack, each where it does best."""
    pack = sorted(POINTS[card] for card in rules.pack)
    low, middling, high = (pack[quarter * len(pack) // 4] for quarter in (1, 2, 3))
    return Guesses(high if rules.caller == "placer" else low, low, middling)


def counter_bot(name: str, rules: Rules) -> Counter:
    """The bot `counter`, `counter:cards=mine` or `counter:cards=theirs`."""
    cards = bot_options(name, known=["cards"]).get("cards", "both").lower()
    with located(f'bot "{name}"'):
        rules.check_modelled("its rule", _MODELLED.split())
        return Counter(check_choice("cards", cards, CARDS), name)


def _counted(cards: Cards, guess: int, remembered: bool = True) -> Ints:
    return np.where(remembered & (cards != UNSEEN), cards, np.int32(guess))
