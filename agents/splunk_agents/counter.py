"""The bot `counter`: a rule of three sentences, for a person who remembers each stock's next card.

`Counter.in_words` states the rule, and `Counter.act` plays it. Under `open` it says: place on the
tallest stack that your card takes over, or else the shortest. Call if their next card would take
any stack over, or your next card would take another over. Count an unknown card as a fixed guess.

A stack is *tall* or *short* by its number of cards, and *high* or *low* by its total. A card *fits*
on a stack if it leaves the total within the limit.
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
"""The values of the option `cards`, which says whose next card the player remembers."""

VERSION = 1
"""Raise this whenever a change here changes a move."""

_MODELLED_OPTIONS = (
    "bases",
    "caller",
    "after_call",
    "jokers",
    "stacks",
    "limit",
    "deck",
    "draws",
    "max_turns",
)

# This is greater than any total. In a stack's score, a term that is multiplied by it outranks the
# others, which then only break ties.
_PRIORITY = 2**11


class Guesses(NamedTuple):
    """The points that the rule counts for a card that is not known."""

    own_card: int
    opponent_card: int
    base: int


class _Stacks(NamedTuple):
    """What the rule looks at. Every field is `[B, S]`.

    Attributes:
        room: The points that the stack can still take. It is negative if the stack is over.
        heights: The stack's number of cards.
        is_pending: Whether the stack awaits a call.
        own_card_fits: Whether this player's next card fits on the stack.
        opponent_card_fits: Whether the opponent's next card does.
    """

    room: Ints
    heights: Ints
    is_pending: Flags
    own_card_fits: Flags
    opponent_card_fits: Flags


@dataclass(frozen=True)
class Counter:
    """Plays the rule that `in_words` states.

    Attributes:
        cards: Whose next card it remembers: `"both"`, `"mine"` or `"theirs"`. Apart from those
            cards, it reads only the bases from the recall.
        name: What results and records call it.
    """

    cards: str = "both"
    name: str = "counter"
    view = "recall"

    @property
    def fingerprint(self) -> str:
        return digest("counter", VERSION, self.cards)

    @property
    def _knows_own_card(self) -> bool:
        return self.cards != "theirs"

    @property
    def _knows_opponent_card(self) -> bool:
        return self.cards != "mine"

    def act(self, view: View, rng: np.random.Generator) -> Actions:
        rules = view.rules
        stacks = self._look_at(view)
        if rules.caller == "placer":
            scores = self._stack_scores_if_placer_calls(stacks)
            calls = self._calls_as_placer(stacks, rules)
        else:
            scores = self._stack_scores_if_opponent_calls(stacks)
            calls = self._calls_as_opponent(stacks, view)
        call_or_pass = np.where(calls, rules.call_action, rules.pass_action)
        return np.where(view.pending == PLACING, scores.argmax(axis=1), call_or_pass)

    def in_words(self, rules: Rules) -> str:
        """State the rule: where to place, when to call, and how to count an unknown card."""
        place = self._placement_in_words(rules)
        call = self._call_in_words(rules)
        guesses = self._guesses_in_words(rules)
        return f"Place on {place}. Call if {call}. Count an unknown {guesses}."

    # Playing the rule

    def _look_at(self, view: View) -> _Stacks:
        rules = view.rules
        recall = recall_of(view, self.name)
        guess = guesses_for(rules)

        own_card: Ints | int = guess.own_card
        if self._knows_own_card:
            own_card = _points_or_guess(recall.stock[:, :1], guess.own_card)
        opponent_card: Ints | int = guess.opponent_card
        if self._knows_opponent_card:
            opponent_card = _points_or_guess(recall.opponent_stock[:, :1], guess.opponent_card)

        room = rules.limit - view.totals
        if rules.bases == "down":
            room -= _points_or_guess(recall.bases, guess.base) * (view.heights > 0)
        return _Stacks(
            room=room,
            heights=view.heights,
            is_pending=np.arange(rules.stacks) == view.pending[:, None],
            own_card_fits=own_card <= room,
            opponent_card_fits=opponent_card <= room,
        )

    def _stack_scores_if_placer_calls(self, stacks: _Stacks) -> Ints:
        """Score each stack as a place for the next card, `[B, S]`. The highest score is chosen."""
        tallest_first = stacks.room + (stacks.heights + 1) * _PRIORITY
        shortest_first = stacks.room - stacks.heights * _PRIORITY
        lowest_first = stacks.room
        # A stack that goes over scores more than any on which the card fits.
        if_card_fits = shortest_first if self._knows_opponent_card else lowest_first
        return np.where(stacks.own_card_fits, if_card_fits, tallest_first)

    def _calls_as_placer(self, stacks: _Stacks, rules: Rules) -> Flags:
        """Whether to call the stack on which this player has just placed, `[B]`."""
        reasons = ~stacks.opponent_card_fits
        if rules.after_call == "empty":
            reasons &= stacks.is_pending
        elif self._knows_own_card:
            # A false call makes the opponent lay their next card as a base, and keeps the move.
            reasons |= ~stacks.own_card_fits & ~stacks.is_pending
        return np.asarray(reasons.any(axis=1))

    def _stack_scores_if_opponent_calls(self, stacks: _Stacks) -> Ints:
        """Score each stack, for rules in which a stack that goes over comes back to the placer."""
        lowest_first = stacks.room
        if self._knows_own_card:
            return lowest_first
        highest_first = _PRIORITY - stacks.room
        return np.where(stacks.opponent_card_fits, highest_first, lowest_first)

    def _calls_as_opponent(self, stacks: _Stacks, view: View) -> Flags:
        """Whether to call the stack on which the other player has just placed, `[B]`."""
        is_over = (stacks.is_pending & (stacks.room < 0)).any(axis=1)
        calls: Flags = is_over | (view.opponent_stock == 0)
        if self._knows_own_card:
            calls |= ~stacks.own_card_fits.any(axis=1)
        return calls

    # Stating the rule

    def _placement_in_words(self, rules: Rules) -> str:
        if rules.caller == "opponent":
            if self._knows_own_card:
                return "the lowest"
            return "the highest stack that their card fits on, or else the lowest"

        if self._knows_own_card:
            target = f"your card takes over {rules.limit}"
        else:
            target = f"is above {rules.limit - guesses_for(rules).own_card}"
        fallback = "shortest" if self._knows_opponent_card else "lowest"
        return f"the tallest stack that {target}, or else the {fallback}"

    def _call_in_words(self, rules: Rules) -> str:
        if rules.caller == "opponent":
            if self._knows_own_card:
                return (
                    "the stack is over, if your card fits on no stack, "
                    "or if that was their last card"
                )
            return "the stack is over, or if that was their last card"

        which_stack = "any stack" if rules.after_call == "new_base" else "the stack"
        if self._knows_opponent_card:
            condition = f"their next card would take {which_stack} over"
        else:
            condition = f"{which_stack} is above {rules.limit - guesses_for(rules).opponent_card}"
        if self._knows_own_card and rules.after_call == "new_base":
            condition += ", or your next card would take another over"
        return condition

    def _guesses_in_words(self, rules: Rules) -> str:
        guess = guesses_for(rules)
        # When the opponent calls, the rule uses their card only if it does not know its own.
        uses_opponent_card = self._knows_opponent_card and (
            rules.caller == "placer" or not self._knows_own_card
        )
        phrases = []
        if self._knows_own_card:
            phrases.append(f"card of yours as {guess.own_card}")
        if uses_opponent_card:
            phrases.append(f"card of theirs as {guess.opponent_card}")
        if rules.bases == "down":
            phrases.append(f"base as {guess.base}")
        return ", and a ".join(phrases)


@cache
def guesses_for(rules: Rules) -> Guesses:
    """Take the guesses from the quartiles of the pack, using each where it plays best."""
    pack = sorted(POINTS[card] for card in rules.pack)
    low = pack[len(pack) // 4]
    median = pack[len(pack) // 2]
    high = pack[3 * len(pack) // 4]
    own_card = high if rules.caller == "placer" else low
    return Guesses(own_card=own_card, opponent_card=low, base=median)


def counter_bot(name: str, rules: Rules) -> Counter:
    """Make the bot `counter`, `counter:cards=mine` or `counter:cards=theirs`."""
    cards = bot_options(name, known=["cards"]).get("cards", "both").lower()
    with located(f'bot "{name}"'):
        rules.check_modelled("its rule", _MODELLED_OPTIONS)
        return Counter(check_choice("cards", cards, CARDS), name)


def _points_or_guess(cards: Cards, guess: int) -> Ints:
    return np.where(cards != UNSEEN, cards, np.int32(guess))
