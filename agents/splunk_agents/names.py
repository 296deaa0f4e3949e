"""`load_bot`, which turns a name or a path into a bot, and the list of the built-in bots."""

import os
import warnings
from collections.abc import Callable, Collection
from pathlib import Path

from splunk_agents.counter import counter_bot
from splunk_agents.fallible import split_handicaps, with_handicaps
from splunk_agents.networks.checkpoints import (
    RunName,
    checkpoint_steps,
    holds_exact_response,
    is_folder,
    run_name,
)
from splunk_agents.perfect.bot import perfect_bot
from splunk_agents.perfect.response_bot import ResponseBot
from splunk_agents.pretrained import PRETRAINED, pretrained_bot, pretrained_td
from splunk_agents.search.bot import search_bot
from splunk_agents.solver.bot import solver_bot
from splunk_agents.trained import trained_bot
from splunk_agents.user.file_bot.bot import FileBot
from splunk_agents.user.file_bot.saved_model import read_model
from splunk_agents.user.file_bot.source import read_source
from splunk_env.bots.names import as_bot, baseline, bot_kind, bot_options
from splunk_env.bots.protocol import Bot
from splunk_env.rules import Rules, RulesLike, as_rules
from splunk_env.support.errors import InputError, suggestion
from splunk_env.support.text import PathLike

BotLike = Bot | PathLike

BUILT_INS: dict[str, Callable[[str, Rules], Bot]] = {
    "random": lambda name, rules: baseline(name),
    "honest": lambda name, rules: baseline(name),
    "threshold": lambda name, rules: baseline(name),
    "counter": counter_bot,
    "solver": solver_bot,
    "search": lambda name, rules: search_bot(name),
    "td": pretrained_td,
    "perfect": perfect_bot,
    **dict.fromkeys(PRETRAINED, pretrained_bot),
}
"""For each kind of bot, the function that makes it. That reads the bot's options from its name."""

RESERVED = ("random", "honest", "threshold", "solver", "search", "ppo", "ppo-recall")
"""The built-ins of the first release, whose names always mean the built-in.

Any later built-in gives way to a user's run of the same name, so that adding one breaks nothing.
"""


def load_bot(name: BotLike, rules: RulesLike = "open") -> Bot:
    """Return the bot called `name`, ready to play under `rules`.

    Every built-in and every run takes the options `forget` and `noise`, from 0 to 1, as in
    `search:depth=3,noise=0.05`, except that `perfect` cannot forget. A TD run also takes `depth`
    and `nodes`.

    If a run has the name `td`, `counter` or `perfect`, that name means the run. The names of the
    other built-ins always mean the built-in, so write `./honest` for a folder called `honest`.

    Args:
        name: One of these:

            - a built-in, such as `honest` or `td:depth=2`;
            - a training run's folder, or one of its checkpoints as `RUN@STEP`;
            - the folder in which `splunk exploit` saved a best response;
            - a `.py` file, or a `.zip` file that Stable-Baselines3 saved. Loading either runs its
              code, in a process of its own;
            - a bot object, which is returned as it is.
        rules: A preset's name, a rules file, a dict of options or a `Rules`.

    Returns:
        An object whose `act(view, rng)` gives an action for each game of a batch.

    Raises:
        InputError: No bot has that name, an option is not valid, a saved network is damaged, or the
            bot cannot play under `rules`.
    """
    rules = as_rules(rules)
    if not isinstance(name, str | os.PathLike):
        return as_bot(name)
    if isinstance(name, str) and bot_kind(name) in BUILT_INS:
        if is_built_in(name):
            return built_in(name, rules)
        warnings.warn(
            f'"{name}" is taken to be your run of that name; write "./{name}" to say so, '
            "or rename its folder to play the built-in bot",
            stacklevel=2,
        )

    name = os.fspath(name)
    if _names_a_file(name, ".py"):
        return FileBot(name, read_source(Path(name)))
    if _names_a_file(name, ".zip"):
        return FileBot(name, read_model(Path(name), rules))
    if run := run_name(name):
        if holds_exact_response(run.checkpoint()):
            return _saved_response(name, run, rules)
        return trained_bot(name, run, rules)
    raise InputError(
        f'unknown bot "{name}": no built-in, run folder, .py file or .zip file has that name; '
        + suggestion(bot_kind(name), BUILT_INS)
    )


def built_in(name: str, rules: Rules) -> Bot:
    """Return the built-in bot `name`, even if the working folder has a run of that name."""
    plain_name, handicaps = split_handicaps(name)
    make_bot = BUILT_INS[bot_kind(name)]
    return with_handicaps(make_bot(plain_name, rules), name, handicaps)


def is_built_in(name: str, base: Path = Path()) -> bool:
    """Whether `name`, with or without options, means a built-in and not a run in `base`."""
    kind = bot_kind(name)
    if kind not in BUILT_INS:
        return False
    if kind in RESERVED:
        return True
    folder = base / name.partition(":")[0]
    return not checkpoint_steps(folder)


def as_spelled(name: str, known: Collection[str]) -> str:
    """Return `name` as `known` spells it, if it lists the same built-in in another letter case.

    Any other name is returned unchanged, because letter case can matter in a path.
    """
    if name in known or bot_kind(name) not in BUILT_INS:
        return name
    for spelling in known:
        if spelling.lower() == name.lower():
            return spelling
    return name


def _saved_response(name: str, run: RunName, rules: Rules) -> Bot:
    """Make the bot for the folder of an exact best response."""
    # Options are read from the first colon on, so any colon in the folder's path is dropped.
    plain_name, handicaps = split_handicaps(f"{run.folder.replace(':', '')}:{run.options}")
    bot_options(plain_name, known=[])  # It has no options of its own, so this refuses any.
    bot = ResponseBot.load(run.checkpoint(), name)
    bot.check_plays(rules)
    return with_handicaps(bot, name, handicaps)


def _names_a_file(name: str, suffix: str) -> bool:
    return name.lower().endswith(suffix) and not is_folder(name)
