"""From a name such as `threshold:at=19` to its parts, and to a baseline."""

from collections.abc import Collection

from splunk_env.bots.baselines import Random, Threshold
from splunk_env.bots.protocol import Bot, view_of_bot
from splunk_env.support.errors import InputError, check_names, located, shown, whole_number

BASELINES = ("random", "honest", "threshold")


def baseline(name: str) -> Bot:
    """The baseline `random`, `honest` or `threshold:at=N`."""
    kind = bot_kind(name)
    check_names("baseline bot", [kind], BASELINES)
    options = bot_options(name, known=["at"] if kind == "threshold" else [])
    if kind == "random":
        return Random(name)
    if kind == "honest":
        return Threshold(None, name)
    at = whole_number(options.get("at"))
    if not isinstance(at, int) or at >= 10**8:  # it must fit an int32
        raise InputError(f'bot "{name}" needs a whole number to call from, as in "threshold:at=19"')
    return Threshold(at, name)


def bot_kind(name: str) -> str:
    """The part of a built-in bot's name that comes before its options."""
    return name.partition(":")[0].strip().lower()


def bot_options(name: str, known: Collection[str]) -> dict[str, str]:
    """The options in a name of the form `kind:key=value,key=value`. Values keep their case."""
    options: dict[str, str] = {}
    with located(f'bot "{name}"'):
        for option in filter(str.strip, name.partition(":")[2].split(",")):
            key, equals, value = (part.strip() for part in option.partition("="))
            key = key.lower()
            if not equals or key in options:
                raise InputError('write each option once, as key=value, as in "threshold:at=19"')
            check_names("option", [key], known)
            options[key] = value
    return options


def as_bot(bot: Bot | str) -> Bot:
    """`bot` itself, or the baseline of that name."""
    if isinstance(bot, str):
        return baseline(bot)
    if isinstance(bot, type) or not callable(getattr(bot, "act", None)):
        raise InputError(
            f"{shown(bot)} is not a bot; give a name, or an object with act(view, rng)"
        )
    view_of_bot(bot)
    return bot
