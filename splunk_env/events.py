"""Events: what a step of a game showed.

Both players saw everything in an event, so any bot may be told of it. `Game.step` returns an
`Event`, and `Events` holds many of them as arrays.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from splunk_env.cards import POINTS, UNKNOWN
from splunk_env.rules import Rules
from splunk_env.support.arrays import Bytes

NONE = -1
"""The entry in `Events` for something that did not happen, or was not shown."""


class Call(NamedTuple):
    """The result of a call.

    Attributes:
        right: Whether the stack was over the limit.
        cards: The ranks of the stack that was counted, base first.
        loser: The seat that picked the stack up.
        new_base: The rank that the winner laid as the new base, `?` if it lies face down, or
            `None` if the stack stays empty.
    """

    right: bool
    cards: str
    loser: int
    new_base: str | None


class Event(NamedTuple):
    """One step of a game. A placement has a `card`, a call has a `call`, and a pass has neither.

    Attributes:
        seat: The seat that acted.
        stack: The stack that was placed on, called or passed.
        card: The rank that was placed, or `?` if it was laid face down.
        call: The result of the call.
    """

    seat: int
    stack: int
    card: str | None = None
    call: Call | None = None


class Events(NamedTuple):
    """Many steps, as int8 arrays that all have the same shape.

    Cards are given by their points, and -1 stands for what did not happen or was not shown.

    Attributes:
        seat: The seat that acted.
        action: The action that was played.
        stack: The stack that was placed on, called or passed.
        card: The card that was placed, unless it was laid face down.
        base: The base of the stack that was called.
        loser: The seat that picked that stack up.
        new_base: The card that the winner of the call laid, unless it was laid face down.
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
        """Convert what `Game.step` returned to arrays of shape `[len(events)]`."""
        rows = np.array([_as_row(event, rules) for event in events], np.int8)
        columns = rows.reshape(-1, len(cls._fields)).T
        return cls(*columns)


def _as_row(event: Event, rules: Rules) -> tuple[int, ...]:
    """Return the entries of `event`, in the order of the fields of `Events`."""
    base = loser = new_base = NONE
    if event.call:
        action = rules.call_action
        base = POINTS[event.call.cards[0]]
        loser = event.call.loser
        new_base = _visible_points(event.call.new_base)
    elif event.card:
        action = event.stack
    else:
        action = rules.pass_action
    return event.seat, action, event.stack, _visible_points(event.card), base, loser, new_base


def _visible_points(rank: str | None) -> int:
    return NONE if rank is None or rank == UNKNOWN else POINTS[rank]
