"""What a step of a game showed. Both players saw all of it, so any bot may be told."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from splunk_env.cards import POINTS
from splunk_env.rules import Rules
from splunk_env.support.arrays import Bytes

NONE = -1
"""In `Events`, for what did not happen or was not shown."""


class Call(NamedTuple):
    """The result of a call. Cards are ranks.

    Attributes:
        right: Whether the stack was over the limit.
        cards: The stack that was counted, base first.
        loser: The seat that picked it up.
        new_base: The card that the winner laid, `?` if face down, or `None` if there was none.
    """

    right: bool
    cards: str
    loser: int
    new_base: str | None


class Event(NamedTuple):
    """What `seat` did at `stack`. A pass has neither a `card` nor a `call`.

    Attributes:
        card: The rank that was placed, or `?` if it was laid face down.
    """

    seat: int
    stack: int
    card: str | None = None
    call: Call | None = None


class Events(NamedTuple):
    """A batch of steps, as int8 arrays of one shape. Cards are points, and -1 stands for none.

    Attributes:
        seat: Who acted.
        action: What they played.
        stack: The stack that was placed on, called or passed.
        card: The card that was placed, unless it was laid face down.
        base: The base of the stack that was called.
        loser: The seat that picked that stack up.
        new_base: The card that the call's winner laid, unless it was laid face down.
    """

    seat: Bytes
    action: Bytes
    stack: Bytes
    card: Bytes
    base: Bytes
    loser: Bytes
    new_base: Bytes

    @classmethod
    def of(cls, events: Sequence[Event], rules: Rules) -> Self:
        """What `Game.step` returned, as a batch."""
        rows = np.array([_as_row(event, rules) for event in events], np.int8)
        return cls(*rows.reshape(-1, len(cls._fields)).T)


def _as_row(event: Event, rules: Rules) -> tuple[int, ...]:
    seat, stack, card, call = event
    if call:
        base, new_base = POINTS[call.cards[0]], POINTS.get(call.new_base or "", NONE)
        return seat, rules.call_action, stack, NONE, base, call.loser, new_base
    if card:
        return seat, stack, stack, POINTS.get(card, NONE), NONE, NONE, NONE
    return seat, rules.pass_action, stack, NONE, NONE, NONE, NONE
