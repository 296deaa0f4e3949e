"""What a step of a game showed. Both players saw all of it, so any bot may be told."""

from typing import NamedTuple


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
