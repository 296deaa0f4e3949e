"""Training the same settings on several seeds, to tell a method's strength from one run's luck."""

import math
import tempfile
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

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
from splunk_experiments.training.methods import Plan
from splunk_experiments.training.run import TrainResult, plan_run, result_of, run_training
from splunk_experiments.training.run_folder import RunFolder, write_log
from splunk_experiments.training.scoring import Row, opponents_in, scores_in, standing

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
    plan = plan_run(begun[0] if begun else out, rules, resume=bool(begun), **changes)
    if pool.shares_disk:
        plan.check_memory(runs=min(workers, len(folders)))

    total = plan.settings.steps
    with (
        pool,
        claimed(out, new=not resume),
        Progress("train", total * len(folders), "steps", progress) as bar,
    ):

        def waiting() -> None:
            reached = (max(checkpoint_steps(folder), default=0) for folder in folders.values())
            bar.update(sum(min(steps, total) for steps in reached))

        jobs = (
            _Job(
                replace(plan, settings=replace(plan.settings, seed=seed)),
                folder if pool.shares_disk else _packed(folder),
                progress and pool.in_process,
            )
            for seed, folder in folders.items()
        )
        for job, (last, files) in pool.run(_train, jobs, waiting=waiting):
            seed = job.plan.settings.seed
            _unpack(files, folders[seed])
            if isinstance(last, Diverged):
                raise Diverged(f"{folders[seed]}: {last}")
            bar.say(f"Seed {seed} scores against {standing(last)}")
        logs = {folder: RunFolder(folder).read().log for folder in folders.values()}
        log = _mean_log(list(logs.values()))
        write_log(out / "log.csv", log)
        draw_curve(out / "curve.png", log, f"{plan.title}: mean of {len(logs)} seeds")

    runs = [result_of(folder, each[-1]) for folder, each in logs.items()]
    mean = _mean_row([each[-1] for each in logs.values()])
    steps, seconds = min(run.steps for run in runs), round(time.perf_counter() - started, 2)
    return SeedsResult(out, steps, seconds, *scores_in(mean), runs)


@dataclass(frozen=True)
class _Job:
    """One seed's run.

    Attributes:
        run: Its folder, or for a worker that shares no disk with us, its files so far.
    """

    plan: Plan
    run: Path | Files
    progress: bool


def _train(job: _Job) -> tuple[Row | Diverged, Files]:
    """The last row of the run's log, and any files that must travel back, even if it diverged."""
    if isinstance(job.run, Path):
        return _train_in(job.run, job), {}
    with tempfile.TemporaryDirectory(prefix="splunk-run-") as scratch:
        _unpack(job.run, Path(scratch))
        return _train_in(Path(scratch), job), _packed(Path(scratch))


def _train_in(folder: Path, job: _Job) -> Row | Diverged:
    """Start a run or go on with it, so that a job that was lost can simply be given again."""
    try:
        return run_training(folder, job.plan, resume=not is_unused(folder), progress=job.progress)
    except Diverged as error:
        return error


def _packed(folder: Path) -> Files:
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def _unpack(files: Files, folder: Path) -> None:
    # In this order, a kill part-way leaves a folder that can be resumed.
    for name in sorted(files, key=lambda name: (name != "settings.toml", "/" in name)):
        is_derived = name.startswith(("log.csv", "curve.png", "tensorboard/"))
        (write_derived if is_derived else write_text)(folder / name, files[name])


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
    for name in opponents_in(rows[0]):
        if any(name not in opponents_in(row) for row in rows):
            continue
        keys = [f"{kind}/{name}" for kind in ("score", "low", "high")]
        scores, lows, highs = ([row[key] for row in rows] for key in keys)
        score, margin = fmean(scores), float(stdtrit(len(rows) - 1, 0.975)) * stdev(scores)
        low = score - max(margin, score - fmean(lows)) / root
        high = score + max(margin, fmean(highs) - score) / root
        mean |= zip(keys, (score, max(low, 0.0), min(high, 1.0)), strict=True)
    return mean
