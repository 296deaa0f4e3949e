"""Playing a list of jobs on workers."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from splunk_agents.user.file_bot.bot import FileBot
from splunk_agents.user.file_bot.places import MISSING
from splunk_experiments.matches.loop import Job, Leg, play_job
from splunk_experiments.runs.workers import Workers


def run_jobs(
    jobs: Iterable[Job],
    pool: Workers,
    *,
    in_order: bool = False,
    report: Callable[..., None] = lambda finished=0: None,
) -> Iterator[tuple[Job, Leg]]:
    """Each job with what came of it. `report` is told of progress within a job, if any is known.

    Only playing shows which files a bot opens. So a job whose worker lacked one is played again,
    with a copy of it.
    """
    function = partial(play_job, report=report) if pool.in_process else play_job
    said = set[str]()
    for job, leg in pool.run(function, jobs, in_order=in_order, waiting=report):
        sent = set[tuple[int, str]]()
        while not pool.shares_disk and _add_lacking_files(job, leg, sent):
            ((_, leg),) = pool.run(function, [job], waiting=report)
        for text in sorted(set(leg.warnings) - said):
            said.add(text)
            warnings.warn(text, stacklevel=2)
        yield job, leg


def _add_lacking_files(job: Job, leg: Leg, sent: set[tuple[int, str]]) -> bool:
    """Give the bots the files that the worker lacked, and were not `sent`. Says if it got any."""
    added = False
    for seat, bot in enumerate(job.bots):
        if isinstance(bot, FileBot):
            files = {key: s for key, s in leg.files[seat].items() if (seat, key) not in sent}
            bundle, changed = bot.source.bundle, bot.source.changed(files)
            removed = [key for key in files if files[key] == MISSING and bundle.holds(key)]
            sent.update((seat, key) for key in changed + removed)
            added |= bundle.add(changed) or bool(removed)
            bundle.add_small(files)
    return added
