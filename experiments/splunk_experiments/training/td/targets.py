"""The training samples, and their TD(λ) targets.

Let s[t] be the start of turn t, and V the network that plays the round. Each value is for the
placer of its turn, so a value changes sign whenever the placer changes.

## The backup

The *backup* of s[t] is the result of a search of one turn. Its levels are, from the outside in:

    the maximum, over the stacks that the placer can choose, of
        the mean, over the points of the placed card if it is unknown, of
            the maximum over call and pass (the minimum, if the opponent is the caller) of
                the mean, over the points of an unknown face-down base that a call turns over, of
                    the game's result if it is over, or else ±V(the start of the next turn)

As in Q-learning, this is the value of the best move, whichever move is then played.

One unknown card is drawn instead of being averaged over: a new face-up base. The search stops just
before that base is shown, so V is learned for positions in which it is still unknown. The next turn
records such a position, draws the base once, and then searches. That backup is noisier than a mean
over the base would be, but it has the same expectation and needs a tenth of the search.

The search clamps V to just short of a win and of a loss, so that no estimate can outrank a real
result. Gradient descent uses V without the clamp.

## The λ-return

With the default λ of 0, the target is just the backup. Otherwise it also takes a share of the
errors of later turns. Let sign[t] be +1 if the same player places in turns t and t + 1, else -1.

    target[t] = backup[t] + λ * sign[t] * (target[t + 1] - V(s[t + 1]))

This is the textbook's λ-return with no reward and no discount, which is

    G[t] = (1 - λ) * V(s[t + 1]) + λ * G[t + 1]  =  V(s[t + 1]) + λ * (G[t + 1] - V(s[t + 1]))

The only changes are the sign, and that the backup stands in for the first V(s[t + 1]) on the right.
The backup is that value's expectation under the best move.

The term with λ is dropped, which *cuts the trace*, in three cases:

- The turn was exploratory, as in Watkins's Q(λ). The term corrects the value of the position that
  the best move leads to. A random move leads somewhere else, so the errors that follow it say
  nothing about the backup.
- The game has ended, or has been abandoned.
- It is the game's last turn in this round, so the next target is not yet known.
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

    features: Annotated[Array, array_of(np.uint16, MAX_ACTIVE)]  # An index may appear twice.
    feature_count: UInt16  # How many entries of `features` hold an active feature's index.
    card_balance: Annotated[Array, array_of(np.int16, CARD_CODES)]
    """How many more cards of each kind the opponent's stock has than the placer's. The index is a
    card's points, or `UNKNOWN_CODE` for the cards that have not been seen."""

    target: Float32  # Self-play writes the backup, and `add_lambda_returns` adds the rest.
    one_step_error: Float32  # The backup minus V. It is meaningful only when λ is above 0.
    next_sign: Float32  # `SAME_PLACER`, `OTHER_PLACER` or `TRACE_CUT`.


@inlined
def add_lambda_returns(trajectory: Structs[Sample], td_lambda: float) -> None:
    """Turn the one-step targets of consecutive turns into λ-returns, working back from the last."""
    next_error = 0.0  # This is target[t + 1] - V(s[t + 1]).
    for t in range(len(trajectory) - 1, -1, -1):
        sample = trajectory[t]
        correction = td_lambda * sample.next_sign * next_error
        sample.target += correction
        next_error = correction + sample.one_step_error
