"""From a name or a path to a bot."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from splunk_agents.fallible import Fallible, split_handicaps
from splunk_agents.networks.checkpoints import find_checkpoint
from splunk_agents.networks.policy import load_agent
from splunk_agents.pretrained import PRETRAINED, pretrained_bot
from splunk_agents.search.bot import search_bot
from splunk_agents.user.file_bot.bot import FileBot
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
    "solver": lambda name, rules: _solver_bot(name, rules),
    "search": lambda name, _: search_bot(name),
    **dict.fromkeys(PRETRAINED, pretrained_bot),
}
"""What makes each kind of bot from its name and the rules. It reads its own options."""


def load_bot(name: BotLike, rules: RulesLike = "open") -> Bot:
    """The bot called `name`, ready to play under `rules`. A bot object is returned as it is.

    A name is a built-in (`random`, `honest`, `threshold:at=19`, `solver`, `search:depth=4`, `ppo`,
    `ppo-recall`), a training run's folder, one of its checkpoints (`RUN@STEP`), or a `.py` file.
    A built-in wins over a folder; write `./honest` for that. Every built-in takes the options
    `forget` and `noise`, from 0 to 1.
    """
    rules = as_rules(rules)
    if not isinstance(name, str | os.PathLike):
        return as_bot(name)
    if isinstance(name, str) and is_built_in(name):
        plain, handicaps = split_handicaps(name)
        bot = BUILT_INS[bot_kind(name)](plain, rules)
        return Fallible(bot, name, **handicaps) if handicaps else bot

    name = os.fspath(name)
    if _is_folder(name):
        return load_agent(find_checkpoint(Path(name)), rules, name)
    if name.lower().endswith(".py"):
        return FileBot(name, read_source(Path(name)))
    if (at := re.fullmatch(r"(.+)@(\d{1,18})", name)) and _is_folder(at[1]):
        return load_agent(find_checkpoint(Path(at[1]), int(at[2])), rules, name)
    raise InputError(
        f'unknown bot "{name}": no built-in, run folder or .py file has that name; '
        + suggestion(bot_kind(name), BUILT_INS)
    )


def is_built_in(name: str) -> bool:
    """Whether `name` is a built-in bot's, with or without options, rather than a path."""
    return bot_kind(name) in BUILT_INS


def _solver_bot(name: str, rules: Rules) -> Bot:
    from splunk_agents.solver.bot import solver_bot

    return solver_bot(name, rules)


def _is_folder(name: str) -> bool:
    return os.path.isdir(name)  # noqa: PTH112 - `Path` takes "" for ".", and raises on long names
