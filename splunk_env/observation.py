"""The table view as a float32 vector, scaled so that a network can take it as it is.

With S stacks and a pack of N cards, the entries are, in order:

    S   visible totals / limit
    S   top cards' points / 10, which is -0.1 where no card shows
    S   heights / 10
    S   1 for the stack that awaits a call, else 0
    1   own stock / N
    1   opponent's stock / N

This layout is frozen for the `-v0` environments.
"""

import numpy as np
from numpy.typing import NDArray

from splunk_env.cards import MOST_POINTS
from splunk_env.rules import Rules
from splunk_env.view import NO_CARD, GameView, View

Floats = NDArray[np.float32]

TOTALS, TOPS, HEIGHTS, PENDING, STOCKS = range(5)
"""The blocks of an observation: block k starts at entry k * S."""

TOP_SCALE = HEIGHT_SCALE = 10


def observation_size(rules: Rules) -> int:
    """How many entries an observation has."""
    return STOCKS * rules.stacks + 2


def observe(view: View | GameView) -> Floats:
    """The observation of a view: `[B, F]` for a batch, and `[F]` for one game."""
    stacks = range(view.rules.stacks)
    if isinstance(view, GameView):
        pending = [view.pending == stack for stack in stacks]
        entries = [*view.totals, *view.tops, *view.heights, *pending]
        raw = np.array([*entries, view.stock, view.opponent_stock], np.float32)
    else:
        blocks = [view.totals, view.tops, view.heights, view.pending[:, None] == stacks]
        stocks = [view.stock[:, None], view.opponent_stock[:, None]]
        raw = np.empty((len(view), observation_size(view.rules)), np.float32)
        np.concatenate(blocks + stocks, axis=1, out=raw)
    raw /= _scales(view.rules)
    return raw


def observation_bounds(rules: Rules) -> tuple[Floats, Floats]:
    """The least and the greatest that each entry can be, each `[F]`."""
    cards = len(rules.pack)
    low = _by_block(rules, 0, NO_CARD, 0, 0, 0)
    high = _by_block(rules, cards * MOST_POINTS, MOST_POINTS, cards, 1, cards)
    return low / _scales(rules), high / _scales(rules)


def _scales(rules: Rules) -> Floats:
    return _by_block(rules, rules.limit, TOP_SCALE, HEIGHT_SCALE, 1, len(rules.pack))


def _by_block(rules: Rules, *values: int) -> Floats:
    return np.array(values, np.float32).repeat([rules.stacks] * STOCKS + [2])
