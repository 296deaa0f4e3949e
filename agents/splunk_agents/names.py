"""From a name or a path to a bot."""

import os
import warnings
from collections.abc import Callable, Collection
from pathlib import Path

from splunk_agents.counter import counter_bot
from splunk_agents.fallible import Fallible, split_handicaps
from splunk_agents.networks.checkpoints import checkpoint_steps, run_name
from splunk_agents.pretrained import PRETRAINED, pretrained_bot, pretrained_td
from splunk_agents.search.bot import search_bot
from splunk_agents.trained import trained_bot
from splunk_agents.user.file_bot.bot import FileBot
from splunk_agents.user.file_bot.saved_model import read_model
from splunk_agents.user.file_bot.source import read_source
from splunk_env.bots.names import as_bot, baseline, bot_kind
from splunk_env.bots.protocol import Bot
from splunk_env.rules import Rules, RulesLike, as_rules
from splunk_env.support.errors import InputError, suggestion
from splunk_env.support.text import PathLike

BotLike = Bot | PathLike

BUILT_INS: dict[str, Callable[[str, Rules], Bot]] = {
    "random": lambda name, _: baseline(name),
    "honest": lambda name, _: baseline(name),
    "threshold": lambda name, _: baseline(name),
    "counter": counter_bot,
    "solver": lambda name, rules: _solver_bot(name, rules),
    "search": lambda name, _: search_bot(name),
    "td": pretrained_td,
    **dict.fromkeys(PRETRAINED, pretrained_bot),
}
"""What makes each kind of bot from its name and the rules. It reads its own options."""

RESERVED = ("random", "honest", "threshold", "solver", "search", "ppo", "ppo-recall")
"""The first release's built-ins. Any later one gives way to a user's folder of the same name."""


def load_bot(name: BotLike, rules: RulesLike = "open") -> Bot:
    """The bot called `name`, ready to play under `rules`. A bot object is returned as it is.

    A name is a built-in such as `honest` or `td:depth=2`, a training run's folder, one of its
    checkpoints (`RUN@STEP`), a `.py` file, or a `.zip` that Stable-Baselines3 saved. Loading either
    file runs its code, in a process of its own. Every built-in and run takes the options `forget`
    and `noise`, from 0 to 1, and a TD run takes `depth` and `nodes`.

    A run named `td` or `counter` wins over that built-in. The other built-ins win over a folder;
    write `./honest` for that.
    """
    rules = as_rules(rules)
    if not isinstance(name, str | os.PathLike):
        return as_bot(name)
    if isinstance(name, str) and is_built_in(name):
        return built_in(name, rules)
    if isinstance(name, str) and bot_kind(name) in BUILT_INS:
        warnings.warn(
            f'"{name}" is taken to be your run of that name; write "./{name}" to say so, '
            "or rename its folder to play the built-in bot",
            stacklevel=2,
        )

    name = os.fspath(name)
    if name.lower().endswith(".py") and not _is_folder(name):
        return FileBot(name, read_source(Path(name)))
    if name.lower().endswith(".zip") and not _is_folder(name):
        return FileBot(name, read_model(Path(name), rules))
    if run := run_name(name):
        return trained_bot(name, run, rules)
    raise InputError(
        f'unknown bot "{name}": no built-in, run folder, .py file or .zip file has that name; '
        + suggestion(bot_kind(name), BUILT_INS)
    )


def built_in(name: str, rules: Rules) -> Bot:
    """The built-in bot `name`, whatever the working folder holds."""
    plain, handicaps = split_handicaps(name)
    bot = BUILT_INS[bot_kind(name)](plain, rules)
    return Fallible(bot, name, **handicaps) if handicaps else bot


def is_built_in(name: str, base: Path = Path()) -> bool:
    """Whether `name` is a built-in bot's, with or without options, and not a path from `base`."""
    if (kind := bot_kind(name)) not in BUILT_INS:
        return False
    return kind in RESERVED or not checkpoint_steps(base / name.partition(":")[0])


def as_spelled(name: str, known: Collection[str]) -> str:
    """`name`, or the one of `known` that is the same built-in in another letter case."""
    if name in known or bot_kind(name) not in BUILT_INS:
        return name
    return next((other for other in known if other.lower() == name.lower()), name)


def _solver_bot(name: str, rules: Rules) -> Bot:
    from splunk_agents.solver.bot import solver_bot

    return solver_bot(name, rules)


def _is_folder(name: str) -> bool:
    return os.path.isdir(name)  # noqa: PTH112 - `Path` takes "" for ".", and raises on long names
