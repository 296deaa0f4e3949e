"""The types of the values that compiled functions pass to each other.

In this package the annotation `int` stands for an integer of whichever width Numba infers.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol, Self, SupportsInt, cast

import numpy as np

from splunk_env.cards import to_faces
from splunk_env.deals import Faces
from splunk_env.rules import Rules

# These are NumPy's integer casts, annotated so that the type checker sees a plain `int`.
_Cast = Callable[[SupportsInt], int]

unsigned = cast(_Cast, np.uint64)
"""Marks an index as not negative. Numba would otherwise test it, to count from the array's end."""

unsigned_byte = cast(_Cast, np.uint8)
"""The same for an index that is stored in an int8, such as a seat or a stack."""

signed = cast(_Cast, np.int64)
"""Widens an unsigned byte, so that a subtraction from it can give a negative result."""


class Pile(Protocol):
    """One element of `State.piles`, whose fields `state.PILE` explains.

    In compiled code it is a reference, so assigning to a field changes the state.
    """

    first: int
    last: int
    size: int
    top: int
    total: int
    known: int


class Options(NamedTuple):
    """The `Rules` and the engine's settings, in a form that a kernel can take.

    Stored pickles depend on the order of the fields. Add a new one at the end, with a default.

    Attributes:
        stacks: The numbers from 0 to S - 1. Only the tuple's length is used: it is part of the
            tuple's type, so `len(options.stacks)` is a constant and loops over it are unrolled.
        pack: `[N]`, the faces of the pack.
        limit: The highest total that is not over.
        max_turns: The number of turns after which a game is drawn.
        bases_down: Whether bases lie face down.
        opponent_calls: Whether the placer's opponent may call, rather than the placer.
        new_base: Whether the winner of a call lays a new base.
        independent: Whether the cards are independent draws.
        auto_reset: Whether a finished game is replaced at once.
        seed: The seed of the deals.
    """

    stacks: tuple[int, ...]
    pack: Faces
    limit: int
    max_turns: int
    bases_down: bool
    opponent_calls: bool
    new_base: bool
    independent: bool
    auto_reset: bool
    seed: int

    @classmethod
    def of(cls, rules: Rules, seed: int, auto_reset: bool) -> Self:
        """Return the options of an engine with these rules and settings."""
        return cls(
            stacks=tuple(range(rules.stacks)),
            pack=to_faces(rules.pack).copy(),  # To Numba, a read-only array has another type.
            limit=rules.limit,
            max_turns=rules.max_turns,
            bases_down=rules.bases == "down",
            opponent_calls=rules.caller == "opponent",
            new_base=rules.after_call == "new_base",
            independent=rules.draws == "independent",
            auto_reset=auto_reset,
            seed=unsigned(seed),
        )
