"""What a judge is."""

from typing import Protocol, runtime_checkable

from splunk_agents.solver.model import Chances
from splunk_env.rules import Rules
from splunk_env.view import View


@runtime_checkable
class Judge(Protocol):
    """Values the actions of many games at once. It can be pickled, and uses no chance.

    Attributes:
        view: What it must be shown: `"table"` or `"recall"`.
        description: What it is and what it cannot know, for the end of a review.
        caveat: The same in a few words, for a game in the terminal or a page.
    """

    @property
    def name(self) -> str: ...
    @property
    def view(self) -> str: ...
    @property
    def description(self) -> str: ...
    @property
    def caveat(self) -> str: ...

    def win_chances(self, view: View) -> Chances:
        """The win chance of whoever acts after each action, `[B, S + 2]`. Illegal ones are NaN."""

    def assumptions(self, rules: Rules) -> str:
        """What its figures for `rules` assume, in a sentence. It may refuse them."""


def remembers(judge: Judge, rules: Rules) -> bool:
    """Whether `judge` knows more under `rules` than the table shows."""
    return judge.view == "recall" and rules.draws == "deck"


def caution(judge: Judge, rules: Rules) -> str:
    """What to say before any figure by a judge that ignores what could be remembered, or `""`."""
    if rules.draws != "deck" or remembers(judge, rules):
        return ""
    return (
        f"The {judge.name} remembers no cards, so on the real deck it cannot rank players who "
        "remember. For a judge that does, add `--judge td`."
    )
