"""The `Judge` protocol: what advice, reviews and hints need from whoever values the actions."""

from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from splunk_agents.perfect.size import is_quick_to_solve
from splunk_env.rules import Rules
from splunk_env.view import View

Chances = NDArray[np.float64]
"""Win probabilities, as `win_chances` returns them. A draw counts as half a win."""


@runtime_checkable
class Judge(Protocol):
    """Values the actions of many games at once. A judge is deterministic, and can be pickled."""

    @property
    def name(self) -> str:
        """What results call the judge."""

    @property
    def view(self) -> str:
        """The view that the judge needs: `"table"` or `"recall"`."""

    @property
    def description(self) -> str:
        """A few sentences on what the judge is and what it cannot know, for the end of a review."""

    @property
    def caveat(self) -> str:
        """A short form of `description`, for a game in the terminal or a replay page."""

    def win_chances(self, view: View) -> Chances:
        """Return the win probability of whoever acts, after each action.

        The array is `[B, S + 2]`: a column for each stack, then call, then pass. Illegal actions
        are NaN.
        """

    def assumptions(self, rules: Rules) -> str:
        """Say in a sentence what the judge's figures assume under `rules`.

        It raises `InputError` if it cannot judge those rules.
        """


def remembers(judge: Judge, rules: Rules) -> bool:
    """Whether `judge` knows more than the table shows. With independent draws no judge does."""
    return judge.view == "recall" and rules.draws == "deck"


def caution(judge: Judge, rules: Rules) -> str:
    """The warning to show if `judge` ignores cards that a player could remember, or else `""`."""
    if rules.draws != "deck" or remembers(judge, rules):
        return ""
    better_judge = "perfect" if is_quick_to_solve(rules) else "td"
    return (
        f"The {judge.name} remembers no cards, so on the real deck it cannot rank players who "
        f"remember. For a judge that does, add `--judge {better_judge}`."
    )
