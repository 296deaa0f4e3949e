"""Trying a bot out before it is entered in a tournament."""

from collections.abc import Callable
from dataclasses import dataclass

from splunk_agents.names import BotLike, load_bot
from splunk_agents.user.faults import Fault
from splunk_agents.user.file_bot.limits import Limits, limits_of
from splunk_env.bots.protocol import Bot, name_of
from splunk_env.deals import check_seed
from splunk_env.rules import Rules, RulesLike, as_rules
from splunk_experiments.matches.forfeits import ForfeitGroup
from splunk_experiments.matches.in_process import play_in_process
from splunk_experiments.matches.match import MatchResult, check_games, match
from splunk_experiments.matches.watchdog import Watchdog


@dataclass(frozen=True)
class Check:
    """The result of checking a bot.

    Attributes:
        bot: The bot's name.
        passed: Whether it played every game without a fault.
        fault: The first thing that went wrong, with its `reason`, `position` and `traceback`.
        match: Its match against `honest` under a tournament's limits, if it got that far.
    """

    bot: str
    passed: bool
    fault: Fault | None
    match: MatchResult | None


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

    Args:
        bot: A bot object, or any name that `load_bot` accepts.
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
        Whether the bot passed, and if not, why.

    Raises:
        InputError: If an argument is not valid, or the bot cannot be found.
    """
    rules = as_rules(rules)
    seed = check_seed(seed)
    games = check_games(games)
    limits = limits_of(move_time, memory, start_time)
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
