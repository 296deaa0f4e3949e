"""Deciding which jobs are played together, in one engine."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from splunk_agents.fallible import Fallible
from splunk_agents.search.bot import Search
from splunk_agents.search.td_bot import TdBot
from splunk_agents.user.file_bot.bot import FileBot
from splunk_env.bots.baselines import Threshold
from splunk_env.bots.notes import keeps_notes
from splunk_env.bots.protocol import Bot
from splunk_env.rules import Rules
from splunk_experiments.matches.loop import Job

MAX_GROUP_GAMES = 4096
"""A larger group would be little faster, and an interrupt loses all of an unfinished group."""


class _Setup(NamedTuple):
    """What the jobs of a group must have in common."""

    rules: Rules
    seed: int
    recorded: bool
    counts_calls: bool
    backend: str


def in_groups(jobs: Iterable[Job], max_games: int) -> Iterator[list[Job]]:
    """Put each job in one group. Only a group of one may have more than `max_games` games."""
    open_groups: dict[_Setup, list[Job]] = {}
    games_in_group: dict[_Setup, int] = {}
    for job in jobs:
        if _plays_alone(job):
            yield [job]
            continue
        setup = _Setup(job.rules, job.seed, job.recorded, job.counts_calls, job.backend)
        if setup in open_groups and games_in_group[setup] + len(job.deals) > max_games:
            yield open_groups.pop(setup)
            del games_in_group[setup]
        open_groups.setdefault(setup, []).append(job)
        games_in_group[setup] = games_in_group.get(setup, 0) + len(job.deals)
    yield from open_groups.values()


def _plays_alone(job: Job) -> bool:
    # The engine can play two threshold bots by itself, but only in a job of their own.
    has_shortcut = all(type(bot) is Threshold for bot in job.bots)
    return has_shortcut or job.luck_judge is not None or any(map(_needs_own_job, job.bots))


def _needs_own_job(bot: Bot) -> bool:
    if isinstance(bot, Fallible):
        return _needs_own_job(bot.bot)
    # A file bot has a process for each job, and a group's worth might not fit in memory.
    if isinstance(bot, FileBot) or keeps_notes(bot):
        return True
    # A deep search costs far more than the loop does, so a group would only delay storing results.
    return isinstance(bot, Search) or (isinstance(bot, TdBot) and bot.depth > 1)
