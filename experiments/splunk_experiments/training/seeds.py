"""`train_seeds`: the same settings on several seeds, to tell a method's strength from luck.

Each seed is one job for `Workers`. A local worker writes straight into the seed's folder. A worker
on a cluster cannot see that folder, so the run's files travel to it and back with the job.
"""

import math
import tempfile
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean, stdev
from typing import Any, NamedTuple

from scipy.special import stdtrit

from splunk_agents.networks.checkpoints import checkpoint_steps
from splunk_env.deals import check_seed
from splunk_env.rules import RulesLike
from splunk_env.support.atomic import write_derived, write_text
from splunk_env.support.errors import InputError, shown
from splunk_env.support.progress import Progress
from splunk_env.support.text import PathLike
from splunk_experiments.runs.locks import claimed, is_unused
from splunk_experiments.runs.workers import Workers
from splunk_experiments.training.charts import draw_curve
from splunk_experiments.training.learner import Diverged
from splunk_experiments.training.method import Plan
from splunk_experiments.training.planning import (
    check_memory,
    plan_run,
    with_initial_network,
    with_threads,
)
from splunk_experiments.training.registry import method_of
from splunk_experiments.training.run import TrainResult, result_of, run_training
from splunk_experiments.training.run_folder import RunFolder, RunState, write_log
from splunk_experiments.training.scoring import (
    DEPTH_COLUMN,
    LogRow,
    describe_scores,
    intervals_in,
    opponents_in,
    scores_in,
)
from splunk_experiments.training.user_settings import UserSettings, as_path, warn_of_no_effect

PackedFiles = dict[str, bytes]
"""The contents of a run's files, by their paths within its folder."""


@dataclass(frozen=True)
class SeedsResult(TrainResult):
    """Several finished runs that differ only in their seed.

    Attributes:
        folder: The folder that holds the runs, each in `seed-N`.
        steps: How many steps each run has taken.
        seconds: The time that this call took.
        scores: The mean of the final agents' scores against each opponent.
        intervals: The 95% interval of each mean over seeds, by Student's t.
        scored_at_depth: The search depth at which the agents were scored, as in `TrainResult`.
        runs: Each seed's own result, in the order of `seeds`.
    """

    runs: list[TrainResult]


def train_seeds(
    out: PathLike,
    seeds: Iterable[int],
    rules: RulesLike | None = None,
    *,
    resume: bool = False,
    workers: int = 1,
    scheduler: str | None = None,
    threads: int | None = None,
    progress: bool = True,
    **changes: Any,
) -> SeedsResult:
    """Train once for each seed, and plot the mean score with its interval over the seeds.

    Args:
        out: A new folder. Each run goes in `out/seed-N`, and their mean goes in `out/log.csv` and
            `out/curve.png`.
        seeds: Two or more different seeds.
        rules: The rules to play, as for `train`.
        resume: Continue the runs in `out`, and start any of `seeds` that has no run there yet.
        workers: How many runs to train at once, in local processes. The results are the same.
        scheduler: The address of a Dask scheduler, whose workers then train the runs.
        threads: How many threads each TD run uses. By default, local workers divide this machine's
            cores among them, and a run on a cluster uses one.
        progress: Show progress on stderr.
        **changes: Any other keywords of `train`, except `seed`.

    Returns:
        The mean scores, and each run's own result.

    Raises:
        InputError: A setting is invalid, `out` already holds files, or a run diverged.
    """
    started = time.perf_counter()
    out = as_path("out", out)
    pool = Workers(workers, scheduler)
    if "seed" in changes:
        raise InputError("give either seed or seeds, not both")
    folders = {seed: out / f"seed-{seed}" for seed in _check_seeds(seeds)}
    resumed = _first_started_run(out, folders.values()) if resume else None
    given = UserSettings.read(rules=rules, **changes)
    plan = plan_run(given, resumed)
    if given.chose("seed", plan.settings) and plan.settings.seed not in folders:
        warn_of_no_effect("seed", plan.settings.seed, "seeds wins over the config file's seed")
    if not all(map(checkpoint_steps, folders.values())):
        plan = with_initial_network(plan)
    if pool.shares_disk:
        runs_at_once = min(workers, len(folders))
        plan = with_threads(plan, threads, runs_at_once)
        check_memory(plan, runs_at_once)
    elif threads is not None:  # By default, Dask gives a worker one job for each of its cores.
        plan = with_threads(plan, threads)

    with pool, claimed(out, new=not resume):
        _train_all(plan, folders, pool, progress)
        logs = {folder: RunFolder(folder).read().log for folder in folders.values()}
        mean_log = mean_of_logs(list(logs.values()))
        write_log(out / "log.csv", mean_log)
        title = method_of(plan.settings).title(plan.settings)
        draw_curve(out / "curve.png", mean_log, f"{title}: mean of {len(logs)} seeds")

    runs = [result_of(folder, log[-1]) for folder, log in logs.items()]
    final_mean = _mean_row([log[-1] for log in logs.values()])
    return SeedsResult(
        folder=out,
        steps=min(run.steps for run in runs),
        seconds=round(time.perf_counter() - started, 2),
        scores=scores_in(final_mean),
        intervals=intervals_in(final_mean),
        scored_at_depth=final_mean.get(DEPTH_COLUMN),
        runs=runs,
    )


def _check_seeds(seeds: Iterable[int]) -> list[int]:
    checked = [check_seed(seed) for seed in seeds] if isinstance(seeds, Iterable) else []
    if len(checked) < 2 or len(set(checked)) < len(checked):
        raise InputError(f"seeds must be two or more different seeds, not {shown(seeds)}")
    return checked


def _first_started_run(out: Path, folders: Iterable[Path]) -> RunState | None:
    """Return the run whose settings all the seeds resume with, or `None` if `out` is empty."""
    for folder in folders:
        if not is_unused(folder):
            return RunFolder(folder).read()
    if not is_unused(out):
        raise InputError(
            f"{out} holds no run of these seeds; check the seeds, or choose another folder"
        )
    return None


@dataclass(frozen=True)
class _Job:
    """The training of one seed.

    Attributes:
        run: The run's folder or, for a worker that cannot see that folder, its files so far.
    """

    plan: Plan[Any]
    run: Path | PackedFiles
    progress: bool


class _Outcome(NamedTuple):
    """What a job sends back. Divergence is returned, not raised, so that the files arrive too."""

    last_row: LogRow | Diverged
    files: PackedFiles


def _train_all(plan: Plan[Any], folders: dict[int, Path], pool: Workers, progress: bool) -> None:
    """Train each seed in its folder."""
    steps_per_run = plan.settings.steps

    def jobs() -> Iterator[_Job]:
        for seed, folder in folders.items():
            yield _Job(
                plan=replace(plan, settings=replace(plan.settings, seed=seed)),
                run=folder if pool.shares_disk else _pack(folder),
                progress=progress and pool.in_process,
            )

    def show_progress() -> None:
        reached = [max(checkpoint_steps(folder), default=0) for folder in folders.values()]
        bar.update(sum(min(steps, steps_per_run) for steps in reached))

    with Progress("train", steps_per_run * len(folders), "steps", progress) as bar:
        for job, outcome in pool.run(_run_job, jobs(), waiting=show_progress):
            seed = job.plan.settings.seed
            _unpack(outcome.files, folders[seed])
            if isinstance(outcome.last_row, Diverged):
                raise Diverged(f"{folders[seed]}: {outcome.last_row}")
            bar.say(f"Seed {seed} scores {describe_scores(outcome.last_row)}")


def _run_job(job: _Job) -> _Outcome:
    if isinstance(job.run, Path):
        return _Outcome(_start_or_resume(job.run, job), files={})
    with tempfile.TemporaryDirectory(prefix="splunk-run-") as scratch:
        folder = Path(scratch)
        _unpack(job.run, folder)
        last_row = _start_or_resume(folder, job)
        return _Outcome(last_row, _pack(folder))


def _start_or_resume(folder: Path, job: _Job) -> LogRow | Diverged:
    """Resume whatever is in `folder`, so that the job of a lost worker can simply be run again."""
    try:
        return run_training(folder, job.plan, resume=not is_unused(folder), progress=job.progress)
    except Diverged as error:
        return error


def _pack(folder: Path) -> PackedFiles:
    """Read a run's files, except for hidden ones such as its lock."""
    paths = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def _unpack(files: PackedFiles, folder: Path) -> None:
    """Write a run's files, in an order that leaves it resumable if this process is killed."""

    def settings_first_and_subfolders_last(name: str) -> tuple[bool, bool]:
        return name != "settings.toml", "/" in name

    for name in sorted(files, key=settings_first_and_subfolders_last):
        if name.startswith(("log.csv", "curve.png", "tensorboard/")):
            write_derived(folder / name, files[name])
        else:
            write_text(folder / name, files[name])


def mean_of_logs(logs: list[list[LogRow]]) -> list[LogRow]:
    """Average the runs' scores at each step where all of them have a checkpoint."""
    rows_by_step = [{row["steps"]: row for row in log} for log in logs]
    shared_steps = set.intersection(*(set(rows) for rows in rows_by_step))
    return [_mean_row([rows[step] for rows in rows_by_step]) for step in sorted(shared_steps)]


def _mean_row(rows: list[LogRow]) -> LogRow:
    """Average one row from each run, against each opponent that all of the runs played."""
    mean = {"steps": rows[0]["steps"]}
    for name in opponents_in(rows[0]):
        if all(name in opponents_in(row) for row in rows):
            mean |= _mean_score(rows, name)
    if DEPTH_COLUMN in rows[0]:
        mean[DEPTH_COLUMN] = rows[0][DEPTH_COLUMN]
    return mean


def _mean_score(rows: list[LogRow], opponent: str) -> LogRow:
    """Return the mean score against `opponent`, with Student's 95% interval over the runs.

    A few runs can agree closely by luck. So on each side the interval is at least as wide as the
    randomness of the scoring games alone would make it.
    """
    scores = [row[f"score/{opponent}"] for row in rows]
    mean = fmean(scores)
    t_quantile = float(stdtrit(len(rows) - 1, 0.975))
    margin_from_seeds = t_quantile * stdev(scores)
    lower_margin_from_games = mean - fmean(row[f"low/{opponent}"] for row in rows)
    upper_margin_from_games = fmean(row[f"high/{opponent}"] for row in rows) - mean

    low = mean - max(margin_from_seeds, lower_margin_from_games) / math.sqrt(len(rows))
    high = mean + max(margin_from_seeds, upper_margin_from_games) / math.sqrt(len(rows))
    return {
        f"score/{opponent}": mean,
        f"low/{opponent}": max(low, 0.0),
        f"high/{opponent}": min(high, 1.0),
    }
