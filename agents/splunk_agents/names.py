"""From a name or a path to a bot."""

import os
import re
from pathlib import Path

from splunk_agents.agent import load_agent
from splunk_agents.checkpoints import find_checkpoint
from splunk_agents.file_bot.bot import FileBot
from splunk_agents.file_bot.source import read_source
from splunk_env.bots import BASELINES, Bot, as_bot, baseline, bot_kind
from splunk_env.errors import InputError, suggestion
from splunk_env.files import PathLike
from splunk_env.rules import RulesLike, as_rules

BotLike = Bot | PathLike


def load_bot(name: BotLike, rules: RulesLike = "open") -> Bot:
    """The bot called `name`, ready to play under `rules`. A bot object is returned as it is.

    A name is a built-in (`random`, `honest`, `threshold:at=19`), a training run's folder, one
    of its checkpoints (`RUN@STEP`), or a `.py` file. A built-in wins over a folder; write
    `./honest` for that.
    """
    rules = as_rules(rules)
    if not isinstance(name, str | os.PathLike):
        return as_bot(name)
    if isinstance(name, str) and is_built_in(name):
        return baseline(name)
    if isinstance(name, str) and bot_kind(name) == "solver":
        from splunk_agents.solver.bot import solver_bot

        return solver_bot(name, rules)

    name = os.fspath(name)
    if _is_folder(name):
        return load_agent(find_checkpoint(Path(name)), rules, name)
    if name.lower().endswith(".py"):
        return FileBot(name, read_source(Path(name)))
    if (at := re.fullmatch(r"(.+)@(\d{1,18})", name)) and _is_folder(at[1]):
        return load_agent(find_checkpoint(Path(at[1]), int(at[2])), rules, name)
    raise InputError(
        f'unknown bot "{name}": no built-in, run folder or .py file has that name; '
        + suggestion(bot_kind(name), BASELINES)
    )


def is_built_in(name: str) -> bool:
    """Whether `name` is a built-in bot's, with or without options, rather than a path."""
    return bot_kind(name) in BASELINES


def _is_folder(name: str) -> bool:
    return os.path.isdir(name)  # noqa: PTH112 - `Path` takes "" for ".", and raises on long names
