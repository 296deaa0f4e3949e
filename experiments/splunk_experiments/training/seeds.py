"""Training the same settings on several seeds, to tell a method's strength from one run's luck."""

import math
import tempfile
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import pandas as pd
from scipy.special import stdtrit

from splunk_agents.networks.checkpoints import checkpoint_steps
from splunk_env.deals import check_seed
from splunk_env.rules import RulesLike
from splunk_env.support.atomic import replacing
from splunk_env.support.errors import InputError, shown
from splunk_env.support.progress import Progress
from splunk_env.support.text import PathLike
from splunk_experiments.report.spreadsheets import write_csv
from splunk_experiments.runs.locks import claimed, is_unused
from splunk_experiments.runs.workers import Workers
from splunk_experiments.training.charts import draw_curve
from splunk_experiments.training.run import PreparedRun, TrainResult, prepare_run, run_training
from splunk_experiments.training.run_folder import Row, RunFolder, scores_in

Files = dict[str, bytes]


@dataclass(frozen=True)
class SeedsResult(TrainResult):
    """Several finished runs.

    Attributes:
        seconds: The time that this call took.
        scores: The mean of the final agents' scores against each baseline.
        intervals: The 95% interval of each mean, over seeds (Student's t).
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
    progress: bool = True,
    **changes: Any,
) -> SeedsResult:
    """Call `train` for each seed, in `out/seed-N`, and plot the mean score with its interval.

    `workers` runs that many at once, and `scheduler` runs them on a Dask cluster.
    """
    out, started, pool = Path(out), time.perf_counter(), Workers(workers, scheduler)
    if "seed" in changes:
        raise InputError("give either seed or seeds, not both")
    folders = {seed: out / f"seed-{seed}" for seed in _check_seeds(seeds)}
    begun = [folder for folder in folders.values() if resume and not is_unused(folder)]
    if resume and not begun and not is_unused(out):
        raise InputError(
            f"{out} holds no run of these seeds; check --seeds, or choose another --out"
        )
    first = prepare_run(begun[0] if begun else out, rules, resume=bool(begun), **changes)
    prepared = [
        replace(first, folder=folder, settings=replace(first.settings, seed=seed))
        for seed, folder in folders.items()
    ]

    total = first.settings.steps
    with (
        pool,
        claimed(out, new=not resume),
        Progress("train", total * len(prepared), "steps", progress) as bar,
    ):

        def waiting() -> None:
            reached = (max(checkpoint_steps(folder), default=0) for folder in folders.values())
            bar.update(sum(min(steps, total) for steps in reached))

        shown_here = progress and pool.in_process
        jobs = (
            _Job(run, shown_here, None if pool.shares_disk else _packed(run.folder))
            for run in prepared
        )
        results = {}
        for job, (result, files) in pool.run(_train, jobs, waiting=waiting):
            _unpack(files, job.run.folder)
            results[job.run.folder] = replace(result, folder=job.run.folder)
            standing = "  ".join(f"{name} {score:.3f}" for name, score in result.scores.items())
            bar.say(f"Seed {job.run.settings.seed} scores against {standing}")
        runs = [results[folder] for folder in folders.values()]
        logs = [RunFolder(run.folder).read().log for run in runs]
        log = _mean_log(logs)
        write_csv(out / "log.csv", pd.DataFrame(log))
        title = f"{first.title}: mean of {len(runs)} seeds"
        draw_curve(out / "curve.png", log, list(runs[0].scores), title)

    last = _mean_row([each[-1] for each in logs])
    steps, seconds = min(run.steps for run in runs), round(time.perf_counter() - started, 2)
    return SeedsResult(out, steps, seconds, *scores_in(last), runs)


@dataclass(frozen=True)
class _Job:
    run: PreparedRun
    progress: bool
    files: Files | None  # the run so far, for a worker that shares no disk with us


def _train(job: _Job) -> tuple[TrainResult, Files]:
    """Start a run or go on with it, so that a job that was lost can simply be given again."""
    with tempfile.TemporaryDirectory(prefix="splunk-run-") as scratch:
        folder = job.run.folder if job.files is None else Path(scratch)
        _unpack(job.files or {}, folder)
        run = replace(job.run, folder=folder, resume=not is_unused(folder))
        return run_training(run, job.progress), {} if job.files is None else _packed(folder)


def _packed(folder: Path) -> Files:
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def _unpack(files: Files, folder: Path) -> None:
    # In this order, a kill part-way leaves a folder that can be resumed.
    for name in sorted(files, key=lambda name: ("/" in name, name)):
        with replacing(folder / name) as scratch:
            scratch.write_bytes(files[name])


def _check_seeds(seeds: Iterable[int]) -> list[int]:
    checked = [check_seed(seed) for seed in seeds] if isinstance(seeds, Iterable) else []
    if len(set(checked)) < max(len(checked), 2):
        raise InputError(f"seeds must be two or more different seeds, not {shown(seeds)}")
    return checked


def _mean_log(logs: list[list[Row]]) -> list[Row]:
    """The mean scores at the steps where every run has a checkpoint."""
    by_step = [{row["steps"]: row for row in log} for log in logs]
    shared = sorted(set.intersection(*map(set, by_step)))
    return [_mean_row([log[steps] for log in by_step]) for steps in shared]


def _mean_row(rows: list[Row]) -> Row:
    """The mean scores with Student's interval, widened if need be to that of the games alone."""
    mean, root = {"steps": rows[0]["steps"]}, math.sqrt(len(rows))
    for name in scores_in(rows[0])[0]:
        keys = [f"{kind}/{name}" for kind in ("score", "low", "high")]
        scores, lows, highs = ([row[key] for row in rows] for key in keys)
        score, margin = fmean(scores), float(stdtrit(len(rows) - 1, 0.975)) * stdev(scores)
        low = score - max(margin, score - fmean(lows)) / root
        high = score + max(margin, fmean(highs) - score) / root
        mean |= zip(keys, (score, max(low, 0.0), min(high, 1.0)), strict=True)
    return mean
