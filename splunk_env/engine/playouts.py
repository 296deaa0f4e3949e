"""Whole games between two threshold bots. A few games would spend all their time in Python."""

import numpy as np
from numpy.typing import NDArray

from splunk_env.engine.kernels import step
from splunk_env.engine.numba_moves import Options, is_over
from splunk_env.engine.queries import threshold_action
from splunk_env.engine.state import PLAYING, State
from splunk_env.support.arrays import Bytes, Indices
from splunk_env.support.compiling import kernel
from splunk_env.view import PLACING

_MOST_ACTIONS = 2**22  # in one call, so that Ctrl-C and progress wait for a moment only


@kernel
def play_thresholds(
    state: State,
    rules: Options,
    games: Indices,
    ats: Indices,
    actions: Bytes,
    calls: NDArray[np.int64] | None,
) -> int:
    """Play on, move the games that have not ended to the front of `games`, and count them."""
    live, played, call = len(games), 0, len(rules.stacks)
    while live and played < _MOST_ACTIONS:
        for i in range(live):
            g = np.uint64(games[i])
            seat = np.uint8(state.player[g])
            actions[i] = threshold_action(state, rules, g, ats[seat])
            if calls is not None:
                calls[seat, 0] += state.pending[g] != PLACING
                if actions[i] == call:
                    calls[seat, 1] += 1
                    calls[seat, 2] += is_over(state, rules, g)
        step(state, rules, games, actions, 0, live)
        stepped, live, played = live, 0, played + live
        for i in range(stepped):
            games[live] = games[i]
            live += state.outcome[games[i]] == PLAYING
    return live
