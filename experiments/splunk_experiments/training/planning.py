"""Everything that is checked and loaded before a run starts, so that bad input writes nothing."""

import os
from pathlib import Path
from typing import Any

from splunk_agents.names import is_built_in, load_bot
from splunk_agents.networks.checkpoints import run_name
from splunk_env.bots.protocol import Bot
from splunk_env.rules import Rules
from splunk_env.support.ram import check_fits
from splunk_experiments.training.method import Plan
from splunk_experiments.training.registry import method_of
from splunk_experiments.training.run_folder import RunState
from splunk_experiments.training.settings import TrainSettings
from splunk_experiments.training.user_settings import UserSettings, warn_of_no_effect


def plan_run(given: UserSettings, resumed: RunState | None = None) -> Plan[Any]:
    """Check the `given` settings and load their bots, for a new run or for the `resumed` one."""
    settings = given.resolve(resumed.settings if resumed else None)
    settings = _with_bots_beside_the_config(settings, given)
    method = method_of(settings)
    method.check_settings(settings)

    bots = {}
    for name in method.bot_settings:
        # The settings hold only names, so a bot that was passed as an object is in the keywords.
        value = given.keywords.get(name, getattr(settings, name))
        bots[name] = _load_bots(value, settings.rules)
    layout = resumed.layout if resumed else None
    plan = Plan(settings, bots, layout or method.new_layout(settings))
    check_memory(plan)

    for name, reason in method.ineffective_settings(settings).items():
        if given.chose(name, settings):
            warn_of_no_effect(name, getattr(settings, name), reason)
    return plan


def check_memory(plan: Plan[Any], runs_at_once: int = 1) -> None:
    """Refuse to start if so many runs of `plan` cannot fit in this machine's memory."""
    method = method_of(plan.settings)
    size = method.bytes_needed(plan)
    check_fits("this training run", size, method.memory_advice)
    check_fits(f"{runs_at_once} such runs at once", runs_at_once * size, "use fewer workers")


def _load_bots(value: Any, rules: Rules) -> tuple[Bot, ...]:
    """Load the value of a setting that is `None`, one bot, or a list of bots."""
    if value is None:
        return ()
    bots = value if isinstance(value, list | tuple) else [value]
    return tuple(load_bot(bot, rules) for bot in bots)


def _with_bots_beside_the_config(settings: TrainSettings, given: UserSettings) -> TrainSettings:
    """Look for each bot that the config file names in that file's own folder first."""
    if given.file is None:
        return settings
    folder = given.file.path.parent
    changes: dict[str, str | list[str]] = {}
    for name in method_of(settings).bot_settings:
        if name in given.file_values and name not in given.keywords:
            value = getattr(settings, name)
            if isinstance(value, str):
                changes[name] = _find_bot(value, folder)
            else:
                changes[name] = [_find_bot(bot, folder) for bot in value]
    return settings.changed(changes)


def _find_bot(name: str, folder: Path) -> str:
    """Return the path of the bot file or run `name` if it is in `folder`, or else `name` itself."""
    if not name or folder == Path() or is_built_in(name):
        return name
    path = str(folder / name)
    exists = os.path.exists(path)  # noqa: PTH110 - Path.exists raises on very long names
    return path if exists or run_name(path) else name
