"""Playing a batch of games to their ends, in order to fit a constant to the results.

The solver's deck correction and a judge's calibration are both fitted by self-play. They cannot
use the match loop, because that belongs to `splunk_experiments`, which imports this package.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from splunk_env.bots.protocol import Actions
from splunk_env.support.arrays import Bytes, Indices

if TYPE_CHECKING:
    from splunk_env.engine.driver import Driver


def play_to_the_end(
    engine: "Driver",
    choose_actions: Callable[[Indices], Actions],
    scored_seats: int | Bytes,
    report: Callable[[int], None],
) -> NDArray[np.float64]:
    """Play every game of an engine that has just been reset.

    Args:
        engine: The G games.
        choose_actions: Takes the indices of the unfinished games, and returns a legal action for
            each. It is called before every step, so it can also collect statistics.
        scored_seats: The seat whose score is wanted: one for all games, or one for each, `[G]`.
        report: Is told after every step how many games have finished.

    Returns:
        That seat's score in each game, `[G]`: 1 for a win, 0.5 for a draw and 0 for a loss.
    """
    unfinished = np.arange(engine.num_games)
    while len(unfinished):
        engine.advance(unfinished, choose_actions(unfinished).astype(np.int8))
        unfinished = unfinished[engine.playing(unfinished)]
        report(engine.num_games - len(unfinished))
    won, drawn = engine.won_and_drawn(scored_seats)
    return won + drawn / 2
