"""Everything that is checked and loaded before a run starts, so that bad input writes nothing."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from splunk_agents.names import is_built_in, load_bot
from splunk_agents.networks.checkpoints import Network, run_name
from splunk_env.bots.protocol import Bot
from splunk_env.rules import Rules
from splunk_env.support.errors import check_integer
from splunk_env.support.ram import check_fits
from splunk_experiments.training.method import Plan
from splunk_experiments.training.registry import method_of
from splunk_experiments.training.run_folder import RunState
from splunk_experiments.training.settings import TrainSettings
from splunk_experiments.training.threads import available_cores
from splunk_experiments.training.user_settings import UserSettings, warn_of_no_effect
from splunk_experiments.training.warm_start import check_same_shape, is_recorded_as, load_warm_start

_MAX_THREADS = 1024


def plan_run(given: UserSettings, resumed: RunState | None = None) -> Plan[Any]:
    """Check the `given` settings and load their bots, for a new run or for the `resumed` one."""
    initial_network = None
    if resumed:
        settings = _settings_to_resume(given, resumed.settings)
    else:
        settings, initial_network = _settings_to_start(given)
    method = method_of(settings)
    method.check_settings(settings)

    bots = {}
    for name in method.bot_settings:
        # The settings hold only names, so a bot that was passed as an object is in the keywords.
        value = given.keywords.get(name, getattr(settings, name))
        bots[name] = _load_bots(value, settings.rules)
    layout = resumed.layout if resumed else None
    plan = Plan(
        settings, bots, layout or method.new_layout(settings, initial_network), initial_network
    )
    if resumed and not resumed.log:  # The run was stopped before it saved any weights.
        plan = with_initial_network(plan)
    check_memory(plan)

    for name, reason in method.ineffective_settings(settings).items():
        if given.chose(name, settings):
            warn_of_no_effect(name, getattr(settings, name), reason)
    return plan


def with_initial_network(plan: Plan[Any]) -> Plan[Any]:
    """Load the network that `init` names, which the plan of a resumed run otherwise leaves out."""
    settings = plan.settings
    if settings.init is None or plan.initial_network is not None:
        return plan
    start = load_warm_start(settings.init, settings)
    check_same_shape(start, settings)
    return replace(plan, initial_network=start.network)


def with_threads(plan: Plan[Any], threads: int | None, runs_at_once: int = 1) -> Plan[Any]:
    """Give each run the user's number of `threads`, or else its share of this machine's cores."""
    method = method_of(plan.settings)
    if threads is not None:
        threads = check_integer("threads", threads, 1, _MAX_THREADS)
    if not method.uses_threads:
        if threads not in (None, 1):
            warn_of_no_effect("threads", threads, f"the method {method.name} uses only one")
        return plan
    return replace(plan, threads=threads or max(available_cores() // runs_at_once, 1))


def check_memory(plan: Plan[Any], runs_at_once: int = 1) -> None:
    """Refuse to start if so many runs of `plan` cannot fit in this machine's memory."""
    method = method_of(plan.settings)
    size = method.bytes_needed(plan)
    check_fits("this training run", size, method.memory_advice)
    check_fits(f"{runs_at_once} such runs at once", runs_at_once * size, "use fewer workers")


def _settings_to_start(given: UserSettings) -> tuple[TrainSettings, Network | None]:
    """Return the settings of a new run, and the network that its `init` names."""
    settings = _with_bots_beside_the_config(given.resolve(), given)
    if settings.init is None:
        return settings, None
    start = load_warm_start(settings.init, settings)
    settings = _with_bots_beside_the_config(given.resolve(inherited=start.shape), given)
    check_same_shape(start, settings)
    return replace(settings, init=start.name), start.network


def _settings_to_resume(given: UserSettings, stored: TrainSettings) -> TrainSettings:
    """Return a resumed run's settings. The command that started the run may be given again."""
    settings = _with_bots_beside_the_config(given.resolve(stored), given)
    if settings.init is None or stored.init is None:
        return settings
    # The agent may have been deleted since, so a config file's folder cannot be searched for it.
    names = [settings.init]
    if given.file:
        names.append(str(given.file.path.parent / settings.init))
    if any(is_recorded_as(name, stored.init) for name in names):
        return replace(settings, init=stored.init)
    return settings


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
    for name in ("init", *method_of(settings).bot_settings):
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
