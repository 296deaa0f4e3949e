"""A Splunk bot that decides for many games at once, which is far faster than one by one.

The view's fields are NumPy arrays with one row for each game. Draw any random numbers from `rng`.
"""

import numpy as np


def act(view, rng):
    """One action for each game: a stack's number to place there, or the call or the pass."""
    rules = view.rules
    can_go_over = (view.totals.max(axis=1) + 10 > rules.limit) & (rules.caller == "placer")
    stack = np.where(can_go_over, view.totals.argmax(axis=1), view.totals.argmin(axis=1))
    pending_total = view.totals[np.arange(len(view)), view.pending]
    calls = (pending_total >= rules.limit - 2) | (view.opponent_stock == 0)
    return np.where(view.pending < 0, stack, np.where(calls, rules.call_action, rules.pass_action))
