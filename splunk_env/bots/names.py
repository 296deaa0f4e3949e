"""Parsing a bot's name, such as `threshold:at=19`, and making the baseline that it names.

A name is a *kind*, optionally followed by a colon and `key=value` options between commas.
"""

import os
from collections.abc import Collection

from splunk_env.bots.baselines import Random, Threshold
from splunk_env.bots.protocol import Bot, view_of_bot
from splunk_env.support.errors import (
    InputError,
    check_names,
    located,
    shown,
    suggestion,
    whole_number,
)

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
    if isinstance(bot, str) and _names_a_baseline(bot):
        return baseline(bot)
    if isinstance(bot, str | os.PathLike):
        raise InputError(_how_to_load(os.fspath(bot)))
    if isinstance(bot, type) and hasattr(bot, "act"):
        raise InputError(f"{bot.__name__} is a class, not a bot; give {bot.__name__}() instead")
    if not callable(getattr(bot, "act", None)):
        raise InputError(
            f"{shown(bot)} is not a bot; give a name, or an object with act(view, rng). "
            "To play a model or a policy function, wrap it in splunk_agents.bot_from_policy"
        )
    view_of_bot(bot)  # This refuses a `view` attribute that names no view.
    return bot


def _names_a_baseline(name: str) -> bool:
    """Return whether `name` is a baseline, with no option that only `splunk_agents` can add."""
    _, _, listed = name.partition(":")
    keys = {option.partition("=")[0].strip().lower() for option in listed.split(",")}
    return bot_kind(name) in BASELINES and keys <= {"", "at"}


def _how_to_load(name: str) -> str:
    """Return the message for a bot that this package cannot make, since it has only baselines."""
    kind = bot_kind(name)
    baselines = "" if kind in BASELINES else f" For a baseline, {suggestion(kind, BASELINES)}"
    return (
        f"only a plain baseline can be given by name here, and {name!r} is not one. "
        f"Load any other bot with splunk_agents.load_bot({name!r}, rules), and pass that."
        + baselines
    )
