"""Playing many jobs on workers. Matches and tournaments both get their games played here."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from splunk_agents.user.file_bot.bot import FileBot
from splunk_agents.user.file_bot.places import MISSING
from splunk_env.support.progress import Progress
from splunk_experiments.matches.loop import Job, Leg, play_job
from splunk_experiments.runs.workers import Workers


def play_all(
    jobs: Iterable[Job], pool: Workers, bar: Progress, *, in_order: bool = False, done: int = 0
) -> Iterator[tuple[Job, Leg]]:
    """As `run_jobs`, while `bar` counts the finished games, starting from `done`."""

    def show_progress(finished_in_job: int = 0) -> None:
        bar.update(done + finished_in_job)

    for job, leg in run_jobs(jobs, pool, in_order=in_order, report=show_progress):
        done += len(job.deals)
        yield job, leg


def run_jobs(
    jobs: Iterable[Job],
    pool: Workers,
    *,
    in_order: bool = False,
    report: Callable[..., None] = lambda finished=0: None,
) -> Iterator[tuple[Job, Leg]]:
    """Play `jobs`, and yield each one with its results.

    Args:
        jobs: What to play.
        pool: Where to play it.
        in_order: Yield the jobs in the order given, rather than as they finish.
        report: Called often during play. If the job runs in this process, it is given the number
            of that job's games that have finished.
    """
    play = partial(play_job, report=report) if pool.in_process else play_job
    warned: set[str] = set()
    for job, leg in pool.run(play, jobs, in_order=in_order, waiting=report):
        if not pool.shares_disk:
            # Only playing shows which files a bot opens. If a cluster's worker lacked one of them,
            # the job is played again with a copy of that file.
            sent: tuple[set[str], set[str]] = set(), set()
            while _send_lacking_files(job, leg, sent):
                [(_, leg)] = pool.run(play, [job], waiting=report)
        for warning in sorted(set(leg.warnings) - warned):
            warned.add(warning)
            warnings.warn(warning, stacklevel=2)
        yield job, leg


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
