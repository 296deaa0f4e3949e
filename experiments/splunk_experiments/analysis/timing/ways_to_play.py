"""The ways to play with a real pack that go beyond the rule of thumb, by the memory they need."""

from typing import NamedTuple

from splunk_agents.counter import counter_bot
from splunk_env.bots.protocol import Bot
from splunk_env.rules import Rules

CONSTANTS_CAVEAT = (
    "The rules for people were chosen for the presets open and hidden, and so were their "
    "constants: where the rule of thumb places, and what the counter bots count an unknown card "
    "as. This study tunes only the total from which the rule of thumb calls. Under other rules, "
    "other constants may do better."
)

_COUNTER_BOTS = {
    "your next card": "counter:cards=mine",
    "their next card": "counter:cards=theirs",
    "both next cards": "counter",
}
_SOLVER_ADVICE = "Weigh every stack and both stocks. That takes a computer's table of positions."
_TD_ADVICE = "Plan several turns ahead, and call falsely when that makes the coming cards fit."


class Candidate(NamedTuple):
    """A way to play that has not been scored yet. The fields mean what they do in `Way`."""

    remembers: str
    advice: str
    bot: Bot


def candidates(rules: Rules, solver: Bot | None, td: Bot | None) -> list[Candidate]:
    """The ways to play, from the least memory to the most. A bot that is `None` is left out."""
    found = []
    if solver is not None:
        found.append(Candidate("nothing", _SOLVER_ADVICE, solver))
    for cards, name in _COUNTER_BOTS.items():
        counter = counter_bot(name, rules)
        remembers = f"{cards} and the bases" if rules.bases == "down" else cards
        found.append(Candidate(remembers, counter.in_words(rules), counter))
    if td is not None:
        found.append(Candidate("everything", _TD_ADVICE, td))
    return found
