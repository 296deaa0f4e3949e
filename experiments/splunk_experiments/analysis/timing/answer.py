"""The answer for a real pack: what to do for each amount of memory, and what that is worth."""

from collections.abc import Callable
from dataclasses import dataclass

from splunk_agents.counter import counter_bot
from splunk_env.bots.protocol import Bot, name_of
from splunk_env.rules import Rules
from splunk_experiments.matches.match import MatchResult

_COUNTERS = {
    "your next card": "counter:cards=mine",
    "their next card": "counter:cards=theirs",
    "both next cards": "counter",
}


@dataclass(frozen=True)
class Way:
    """A way to play for someone who `remembers` so much, as `advice` and as a `bot`.

    Attributes:
        score: The bot's on the real deck against `opponent`, on deals that chose neither.
    """

    remembers: str
    advice: str
    bot: str
    opponent: str
    score: float
    interval: tuple[float, float]


def candidates(rules: Rules, solver: Bot | None, td: Bot | None) -> list[tuple[str, str, Bot]]:
    """What each player beyond the rule of thumb remembers, its advice, and its bot."""
    ways: list[tuple[str, str, Bot]] = []
    if solver:
        ways.append(("nothing", "Weigh every stack and both stocks, as only a table can.", solver))
    for cards, name in _COUNTERS.items():
        counter = counter_bot(name, rules)
        remembers = cards + " and the bases" * (rules.bases == "down")
        ways.append((remembers, counter.in_words(rules), counter))
    if td:
        advice = "Plan several turns ahead, and call falsely whenever that makes the cards fit."
        ways.append(("everything", advice, td))
    return ways


def scored(
    way: tuple[str, str, Bot], opponent: str, versus: Callable[[Bot, str], MatchResult]
) -> Way:
    """One of the `candidates`, with its score against `opponent`."""
    remembers, advice, bot = way
    result = versus(bot, opponent)
    return Way(remembers, advice, name_of(bot), opponent, result.score, result.interval)
