"""The ways to play with a real pack that go beyond the rule of thumb, by the memory they need."""

from typing import NamedTuple

from splunk_agents.counter import counter_bot
from splunk_env.bots.protocol import Bot
from splunk_env.rules import Rules

CONSTANTS_CAVEAT = (
    "The constants in the advice for people, such as what an unknown card counts as, were chosen "
    "for the presets open and hidden. For other rules they are only adjusted to the pack and the "
    "limit. This study tunes just the total to call from, so other constants may do better."
)

_COUNTER_BOTS = {
    "your next card": "counter:cards=mine",
    "their next card": "counter:cards=theirs",
    "both next cards": "counter",
}
_SOLVER_ADVICE = "A computer can instead look up every position in the solver's table."
_TD_ADVICE = "Plan several turns ahead. Call falsely if that wins you a taller stack later."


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
