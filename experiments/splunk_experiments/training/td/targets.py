"""The training samples, and their TD(λ) targets.

Let s[t] be the start of turn t, V the network as it was during the round, and sign[t] be +1 if the
same player places in turns t and t + 1, and -1 if not. Each value is for the placer of its turn.

    backup[t]   = max over placements of the mean over unknown cards of
                  the caller's best of (call, pass) of  ±V(the next turn's start)
    td_error[t] = backup[t] - V(s[t])
    target[t]   = backup[t] + λ * sign[t] * (target[t + 1] - V(s[t + 1]))

A turn that ends the game has the result in place of V. With the default λ of 0, the target is just
the backup. As in Q-learning, the backup is that of the best move, whichever move was played. And as
in Watkins's Q(λ), the last term is dropped after an exploratory turn. It is also dropped at the end
of a game, and at a game's last turn in the round.
"""

from typing import Annotated

import numpy as np

from splunk_agents.search.position.packed_cards import CARD_CODES
from splunk_agents.search.selective.features import MAX_ACTIVE
from splunk_env.support.compiling import inlined
from splunk_env.support.structs import Array, Float32, Struct, Structs, UInt16, array_of

SAME_PLACER, OTHER_PLACER, TRACE_CUT = 1, -1, 0
"""The values of `Sample.next_sign`."""


class Sample(Struct):
    """The start of one turn as the network sees it, and the value that it should learn."""

    features: Annotated[Array, array_of(np.uint16, MAX_ACTIVE)]  # The active features' indices.
    feature_count: UInt16  # How many of `features` are in use.
    card_balance: Annotated[Array, array_of(np.int16, CARD_CODES)]
    """How many more cards of each kind the opponent's stock has than the placer's. The index is a
    card's points, or `UNKNOWN_CODE` for the cards that have not been seen."""

    target: Float32  # Self-play writes the backup, and `add_lambda_returns` adds the rest.
    td_error: Float32  # This is needed, and so is meaningful, only when λ is above 0.
    next_sign: Float32  # `SAME_PLACER`, `OTHER_PLACER` or `TRACE_CUT`.


@inlined
def add_lambda_returns(trajectory: Structs[Sample], td_lambda: float) -> None:
    """Turn the one-step targets of consecutive turns into λ-returns, working back from the last."""
    next_error = 0.0  # This is target[t + 1] - V(s[t + 1]).
    for t in range(len(trajectory) - 1, -1, -1):
        sample = trajectory[t]
        correction = td_lambda * sample.next_sign * next_error
        sample.target += correction
        next_error = correction + sample.td_error
