"""Parsing a bot's name, such as `threshold:at=19`, and making the baseline that it names.

A name is a *kind*, optionally followed by a colon and `key=value` options between commas.
"""

from collections.abc import Collection

from splunk_env.bots.baselines import Random, Threshold
from splunk_env.bots.protocol import Bot, view_of_bot
from splunk_env.support.errors import InputError, check_names, located, shown, whole_number

BASELINES = ("random", "honest", "threshold")

_THRESHOLD_BOUND = 10**8  # A threshold is compared with int32 totals, so it must fit one.


def baseline(name: str) -> Bot:
    """Return the baseline `random`, `honest` or `threshold:at=N`."""
    kind = bot_kind(name)
    check_names("baseline bot", [kind], BASELINES)
    options = bot_options(name, known=["at"] if kind == "threshold" else [])
    if kind == "random":
        return Random(name)
    if kind == "honest":
        return Threshold(None, name)
    at = whole_number(options.get("at"))
    if not isinstance(at, int) or at >= _THRESHOLD_BOUND:
        raise InputError(f'bot "{name}" needs a whole number to call from, as in "threshold:at=19"')
    return Threshold(at, name)


def bot_kind(name: str) -> str:
    """Return the part of a built-in bot's name that comes before its options, in lower case."""
    kind, _, _ = name.partition(":")
    return kind.strip().lower()


def bot_options(name: str, known: Collection[str]) -> dict[str, str]:
    """Return the options in a bot's name, refusing any that is not `known`.

    Keys are returned in lower case, and values as they were written.
    """
    _, _, listed = name.partition(":")
    options: dict[str, str] = {}
    with located(f'bot "{name}"'):
        for option in listed.split(","):
            if not option.strip():
                continue
            key, equals_sign, value = option.partition("=")
            key = key.strip().lower()
            if not equals_sign or key in options:
                raise InputError('write each option once, as key=value, as in "threshold:at=19"')
            check_names("option", [key], known)
            options[key] = value.strip()
    return options


def as_bot(bot: Bot | str) -> Bot:
    """Return the baseline that `bot` names, or `bot` itself once it is checked to be a bot."""
    if isinstance(bot, str):
        return baseline(bot)
    if isinstance(bot, type) or not callable(getattr(bot, "act", None)):
        raise InputError(
            f"{shown(bot)} is not a bot; give a name, or an object with act(view, rng)"
        )
    view_of_bot(bot)  # This refuses a `view` attribute that names no view.
    return bot
