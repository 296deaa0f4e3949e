"""A wrapper for a user's own judge, so that a wrong answer is refused before it spoils a figure."""

import numpy as np

from splunk_agents.judges.protocol import Chances, Judge
from splunk_env.rules import Rules
from splunk_env.support.errors import InputError, located, shown
from splunk_env.view import PLACING, View, check_view

_ROUNDING = 1e-6  # A probability may lie this far outside 0 to 1.


class CheckedJudge:
    """Passes everything on to a judge, and checks what comes back."""

    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self.name = judge.name
        self.description = judge.description
        self.caveat = judge.caveat
        with located(f'judge "{self.name}"'):
            self.view = check_view(judge.view)

    def win_chances(self, view: View) -> Chances:
        check_has_recall(self, view)
        answer = self._judge.win_chances(view)
        with located(f'judge "{self.name}"'):
            return _checked_probabilities(answer, view)

    def assumptions(self, rules: Rules) -> str:
        return self._judge.assumptions(rules)


def check_has_recall(judge: Judge, view: View) -> None:
    """Refuse a table view if `judge` needs the recall view."""
    if judge.view == "recall" and view.recall is None:
        raise InputError(f'judge "{judge.name}" was given the table alone; ask for view="recall"')


def _checked_probabilities(answer: object, view: View) -> Chances:
    """Return a judge's `answer` as a new array `[B, S + 2]`, with NaN for the illegal actions."""
    shape = (len(view), view.rules.num_actions)
    expected = f"win_chances must return numbers of shape {shape}, for each game and each action"
    try:
        probabilities = np.array(answer, np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{expected}, not {shown(answer)}") from None
    if probabilities.shape != shape:
        raise InputError(f"{expected}, not of shape {probabilities.shape}")

    # A finished game has no action to judge, so the judge is not held to an answer there.
    finished = (view.pending == PLACING) & ((view.stock == 0) | (view.opponent_stock == 0))
    in_range = (probabilities >= -_ROUNDING) & (probabilities <= 1 + _ROUNDING)
    is_wrong = view.action_mask & ~finished[:, None] & ~in_range
    if is_wrong.any():
        game, action = np.argwhere(is_wrong)[0]
        raise InputError(
            f"win_chances gave {probabilities[game, action]} for action {action}; "
            "return a probability from 0 to 1 for every legal action"
        )
    probabilities[~view.action_mask] = np.nan
    return probabilities
