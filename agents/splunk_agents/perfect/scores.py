"""How good a position is, as one exact integer. A score is always for a particular player.

The unseen cards of a position can lie in some number of distinct ways, all equally likely, which we
call its *deals*. The position's *margin* is the number of deals that the player wins under perfect
play, minus the number that they lose. Showing a card divides the deals among the positions that may
follow, so the margin of a chance event is simply the sum of their margins. Nothing is ever rounded,
and two moves of equal value compare as equal.

A player who always keeps the best margin could still circle for ever in a won position. So, as a
chess program scores "mate in N", a score also counts *turns*: the most that can follow the current
one under perfect play, until the game ends or reaches a position whose margin is 0. The player who
is ahead prefers fewer turns, and the other player prefers more:

    score = margin * 2**32 - sign(margin) * turns

A higher score is therefore better, and the opponent's score is its negative.
"""

import numpy as np
from numpy.typing import NDArray

from splunk_env.support.compiling import inlined

Scores = NDArray[np.int64]

ILLEGAL = np.iinfo(np.int64).min
"""The score of an action that may not be played. It is below every other."""

_TURN_BITS = 32


def score_of(margins: NDArray[np.int64], turns: NDArray[np.int64] | int = 0) -> Scores:
    return (margins << _TURN_BITS) - np.sign(margins) * turns


def margin_of(scores: Scores) -> NDArray[np.int64]:
    half_a_deal = 1 << (_TURN_BITS - 1)
    return (scores + half_a_deal) >> _TURN_BITS


def turns_of(scores: Scores) -> NDArray[np.int64]:
    turns: NDArray[np.int64] = np.abs(scores - score_of(margin_of(scores)))
    return turns


def chance_scores(scores: Scores, first_rows: NDArray[np.intp]) -> Scores:
    """Return the score of each chance event, whose outcomes begin at `first_rows` of `scores`."""
    margins = np.add.reduceat(margin_of(scores), first_rows)
    turns = np.maximum.reduceat(turns_of(scores), first_rows)
    return score_of(margins, turns)


@inlined
def one_turn_longer(score: int) -> int:
    """Return the same margin's score with one more turn to go."""
    return score - int(np.sign(score))
