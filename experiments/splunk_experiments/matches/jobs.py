"""Playing many jobs on workers. Matches and tournaments both get their games played here."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from splunk_agents.user.file_bot.bot import FileBot
from splunk_agents.user.file_bot.forking import keep_forking_hosts
from splunk_agents.user.file_bot.places import MISSING
from splunk_env.support.progress import Progress
from splunk_experiments.matches.groups import MAX_GROUP_GAMES, in_groups
from splunk_experiments.matches.loop import Job, Leg, play_group
from splunk_experiments.runs.workers import Workers

_GROUPS_PER_WORKER = 4  # Several, so that the workers finish at about the same time.


def play_all(jobs: Iterable[Job], pool: Workers, bar: Progress) -> Iterator[tuple[Job, Leg]]:
    """Play `jobs` one by one, and yield each with its results, in order. `bar` counts the games."""
    return _with_progress(([job] for job in jobs), pool, bar, in_order=True)


def play_in_groups(jobs: Sequence[Job], pool: Workers, bar: Progress) -> Iterator[tuple[Job, Leg]]:
    """As `play_all`, but faster for many small jobs, and in no particular order."""
    if not jobs:
        return iter(())
    max_games = MAX_GROUP_GAMES
    if not pool.in_process:
        total_games = sum(len(job.deals) for job in jobs)
        max_games = min(max_games, total_games // (_GROUPS_PER_WORKER * pool.size()))
    return _with_progress(in_groups(jobs, max_games), pool, bar, in_order=False)


def run_jobs(jobs: Iterable[Job], pool: Workers) -> Iterator[tuple[Job, Leg]]:
    """Play `jobs` one by one, and yield each with its results as it finishes."""
    return _run_groups(
        ([job] for job in jobs), pool, in_order=False, report=lambda finished=0: None
    )


def _with_progress(
    groups: Iterable[list[Job]], pool: Workers, bar: Progress, *, in_order: bool
) -> Iterator[tuple[Job, Leg]]:
    done = 0

    def show_progress(finished_in_group: int = 0) -> None:
        bar.update(done + finished_in_group)

    for job, leg in _run_groups(groups, pool, in_order=in_order, report=show_progress):
        done += len(job.deals)
        yield job, leg


def _run_groups(
    groups: Iterable[list[Job]], pool: Workers, *, in_order: bool, report: Callable[..., None]
) -> Iterator[tuple[Job, Leg]]:
    """Play `groups` of jobs, and yield each job with its results.

    Args:
        groups: What to play.
        pool: Where to play it.
        in_order: Yield the jobs in the order given, rather than as they finish.
        report: Called often during play. If the group runs in this process, it is given the number
            of that group's games that have finished.
    """
    play = partial(play_group, report=report) if pool.in_process else _play_on_worker
    warned: set[str] = set()
    for group, legs in pool.run(play, groups, in_order=in_order, waiting=report):
        for job, leg in zip(group, legs, strict=True):
            if not pool.shares_disk:
                # Only playing shows which files a bot opens. If a cluster's worker lacked one of
                # them, the job is played again with a copy of that file.
                sent: tuple[set[str], set[str]] = set(), set()
                while _send_lacking_files(job, leg, sent):
                    [(_, [leg])] = pool.run(play, [[job]], waiting=report)
            for warning in sorted(set(leg.warnings) - warned):
                warned.add(warning)
                warnings.warn(warning, stacklevel=2)
            yield job, leg


def _play_on_worker(group: list[Job]) -> list[Leg]:
    keep_forking_hosts()
    return play_group(group)


def _send_lacking_files(job: Job, leg: Leg, sent: tuple[set[str], set[str]]) -> bool:
    """Add the files that the worker lacked to the bots' bundles, and say whether to play again.

    `sent` holds, by seat, the files that have been tried. Each is tried once, so the repeats end.
    """
    play_again = False
    for bot, used_files, tried in zip(job.bots, leg.files, sent, strict=True):
        if not isinstance(bot, FileBot):
            continue
        bundle = bot.source.bundle
        files = {key: state for key, state in used_files.items() if key not in tried}
        different = bot.source.changed(files)
        # The bundle may hold a file that the worker lacked, if it was added after the job left.
        arrived_late = [key for key in files if files[key] == MISSING and bundle.holds(key)]
        tried.update(different + arrived_late)
        if bundle.add(different) or arrived_late:
            play_again = True
        bundle.add_small(files)
    return play_again
