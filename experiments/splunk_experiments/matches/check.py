"""Trying out a bot, or a folder of bots, before a tournament."""

import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from splunk_agents.names import BotLike, load_bot
from splunk_agents.user.faults import Fault
from splunk_agents.user.file_bot.bot import FileBot
from splunk_agents.user.file_bot.forking import forking_hosts
from splunk_agents.user.file_bot.limits import Limits, limits_of
from splunk_env.bots.protocol import Bot, name_of
from splunk_env.deals import check_seed
from splunk_env.rules import Rules, RulesLike, as_rules
from splunk_env.support.errors import InputError, shown
from splunk_env.support.progress import Progress
from splunk_experiments.matches.forfeits import ForfeitGroup
from splunk_experiments.matches.in_process import play_in_process, practice_jobs
from splunk_experiments.matches.loop import play_job
from splunk_experiments.matches.match import MatchResult, check_games, match, warn_of_unused_limits
from splunk_experiments.matches.submissions import Submissions, submissions_named
from splunk_experiments.matches.watchdog import Watchdog
from splunk_experiments.runs.arguments import check_switches


@dataclass(frozen=True)
class Check:
    """The result of checking a bot, or a folder of bots.

    Attributes:
        bot: The name of the bot or the folder.
        passed: Whether it played every game without a fault. A folder passes if all its bots do.
        fault: The first thing that went wrong, with its `reason`, `position` and `traceback`.
        match: Its match against `honest` under a tournament's limits, if it got that far.
        entrants: For a folder, the check of each bot that a tournament would enter from it.
        left_out: For a folder, why a tournament would not enter each of its other files.
    """

    bot: str
    passed: bool
    fault: Fault | None
    match: MatchResult | None
    entrants: tuple["Check", ...] = ()
    left_out: dict[str, str] = field(default_factory=dict)


def check_bot(
    bot: BotLike,
    rules: RulesLike = "open",
    games: int = 40,
    seed: int = 0,
    *,
    move_time: float = Limits.move_time,
    memory: float | str = Limits.memory,
    start_time: float = Limits.start_time,
    when_stuck: Callable[[Check], None] | None = None,
    progress: bool = True,
) -> Check:
    """Try a bot out, and explain how it fails.

    The bot first plays a few games in this process, where `print` and `breakpoint()` work. If those
    go well, it plays a match against `honest` as it would in a tournament, under the same limits.

    Given a folder, this checks every bot that a tournament would enter from it. Each bot file then
    plays all its games in a process of its own, so that one that crashes cannot stop the rest.

    Args:
        bot: A bot object, any name that `load_bot` accepts, or a folder of bots.
        rules: A `Rules`, the name of a preset, or the path of a TOML file.
        games: How many games the match has. It must be even.
        seed: Fixes the deals and the bots' random choices.
        move_time: The seconds that a file bot has for one decision.
        memory: The memory that a file bot may use, in gigabytes or as text such as `"500MB"`.
        start_time: The seconds that a file bot has to be imported.
        when_stuck: A bot that runs far past its limits in this process is interrupted. If it
            catches the interrupt and carries on, this call can never return. Another thread then
            passes the result to `when_stuck`, which can report it and end the program.
        progress: Show progress on stderr.

    Returns:
        Whether the bot passed, and if not, why. For a folder, see its `entrants`.

    Raises:
        InputError: If an argument is not valid, or the bot cannot be found.
    """
    rules = as_rules(rules)
    seed = check_seed(seed)
    games = check_games(games)
    limits = limits_of(move_time, memory, start_time)
    check_switches(progress=progress)
    if when_stuck is not None and not callable(when_stuck):
        raise InputError(f"when_stuck must be a function, not {shown(when_stuck)}")
    if isinstance(bot, str | os.PathLike) and (found := submissions_named(os.fspath(bot))):
        return _check_folder(Path(bot), found, rules, games, seed, limits, progress)
    loaded = load_bot(bot, rules)

    def failed(fault: Fault) -> Check:
        return Check(name_of(loaded), passed=False, fault=fault, match=None)

    def report_stuck(fault: Fault) -> None:
        if when_stuck is not None:
            when_stuck(failed(fault))

    fault = play_in_process(loaded, rules, seed, Watchdog(limits, report_stuck))
    if fault:
        return failed(fault)
    return _check_under_limits(loaded, rules, games, seed, limits, progress)


def _check_folder(
    folder: Path,
    found: Submissions,
    rules: Rules,
    games: int,
    seed: int,
    limits: Limits,
    progress: bool,
) -> Check:
    for path, reason in found.missed.items():
        warnings.warn(f'"{path.as_posix()}" is left out: {reason}', stacklevel=3)
    if all(path.is_dir() for path in found.bots):  # They are all training runs.
        warn_of_unused_limits(limits)
    entrants = []
    with forking_hosts(), Progress("check", len(found.bots), "bots", progress) as bar:
        for path in found.bots:
            entrants.append(_check_entrant(path, rules, games, seed, limits))
            bar.update(len(entrants))
    faults = [entrant.fault for entrant in entrants if entrant.fault]
    left_out = sorted((found.aside | found.missed).items())
    return Check(
        folder.as_posix(),
        passed=not faults,
        fault=faults[0] if faults else None,
        match=None,
        entrants=tuple(entrants),
        left_out={path.as_posix(): reason for path, reason in left_out},
    )


def _check_entrant(path: Path, rules: Rules, games: int, seed: int, limits: Limits) -> Check:
    """Check one bot of a folder, without running any of its code in this process."""
    name = path.as_posix()
    try:
        bot = load_bot(path, rules)
    except InputError as error:
        return Check(name, passed=False, fault=Fault(str(error)), match=None)
    if not isinstance(bot, FileBot):
        limits = Limits()  # Or its match would warn of limits that are meant for the other bots.
    # The match comes first, since its trial finds a hopeless bot soonest.
    check = replace(_check_under_limits(bot, rules, games, seed, limits, progress=False), bot=name)
    if check.passed and isinstance(bot, FileBot):
        for job in practice_jobs(replace(bot, limits=limits), rules, seed):
            if forfeits := play_job(job).forfeit_cases:
                return replace(check, passed=False, fault=_fault_behind(forfeits[0]))
    return check


def _check_under_limits(
    bot: Bot, rules: Rules, games: int, seed: int, limits: Limits, progress: bool
) -> Check:
    result = match(
        bot,
        "honest",
        rules,
        games,
        seed,
        move_time=limits.move_time,
        memory=f"{limits.memory}GB",
        start_time=limits.start_time,
        progress=progress,
    )
    fault = _fault_behind(result.forfeits[0]) if result.forfeits else None
    return Check(name_of(bot), passed=fault is None, fault=fault, match=result)


def _fault_behind(forfeit: ForfeitGroup) -> Fault:
    return Fault(forfeit.reason, forfeit.traceback, forfeit.position)
