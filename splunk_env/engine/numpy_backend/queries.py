"""Functions that read a batch of games without changing it."""

import numpy as np

from splunk_env.cards import FACE_POINTS
from splunk_env.engine.state import State
from splunk_env.rules import Rules
from splunk_env.support.arrays import Bytes, Indices
from splunk_env.view import Ints


def count_right_calls(state: State, rules: Rules, games: Indices) -> int:
    """Count the games in which the pending stack is over the limit."""
    stacks = state.piles[games, state.pending[games]]
    totals = stacks["total"]
    if rules.bases == "down":
        totals = totals + FACE_POINTS[state.cards["face"][games, stacks["first"]]]
    return int(np.count_nonzero(totals > rules.limit))


def read_view(state: State, rules: Rules, games: Indices, seats: Bytes) -> Ints:
    """Return the tables, as `seats` see them, as the `[3S + 4, G]` of `View.from_columns`."""
    piles = state.piles.take(games, axis=0).T  # [S + 2, G]
    stacks = piles[: rules.stacks]
    stock_sizes = piles[rules.stacks :]["size"]
    rows = [
        stacks["total"],
        stacks["top"],
        stacks["size"],
        np.where(seats == 1, stock_sizes[::-1], stock_sizes),  # The viewer's stock comes first.
        state.pending[None, games],
        rules.max_turns - state.turns[None, games],
    ]
    columns = np.empty((3 * rules.stacks + 4, len(games)), np.int32)
    return np.concatenate(rows, out=columns)
