"""`memory_benchmark`, which runs the benchmark's jobs and collects their results.

Each result is stored as soon as its job ends, so a benchmark that is stopped loses only the jobs
that were under way.
"""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from splunk_env.support.atomic import write_derived, write_json
from splunk_env.support.errors import InputError, check_integer, located
from splunk_env.support.formats import check_format
from splunk_env.support.progress import Progress
from splunk_env.support.text import PathLike
from splunk_experiments.runs.arguments import check_switches
from splunk_experiments.runs.locks import claimed
from splunk_experiments.runs.workers import Workers
from splunk_experiments.stats.scores import Estimate
from splunk_experiments.training.memory_benchmark.design import (
    MEMORIES,
    SEEDS,
    SHARED_SETTINGS,
    TASKS,
    Task,
)
from splunk_experiments.training.memory_benchmark.jobs import (
    Job,
    Measured,
    Optimum,
    Training,
    run_job,
)
from splunk_experiments.training.memory_benchmark.table import MemoryResult
from splunk_experiments.training.seeds import mean_of_logs
from splunk_experiments.training.user_settings import as_path

FORMAT = 1
"""The format of the files in `results/`."""


def memory_benchmark(
    out: PathLike,
    *,
    steps: int = SHARED_SETTINGS.steps,
    tasks: Sequence[Task] = TASKS,
    workers: int = 1,
    resume: bool = False,
    progress: bool = True,
) -> MemoryResult:
    """Train and score every learner on every task, and compute the exact optima.

    Args:
        out: A new folder for the table and for each run's score.
        steps: How many steps each run learns from.
        tasks: The games and their opponents.
        workers: How many local processes work. It does not change the scores.
        resume: Keep the results that are already in `out`, and run only the missing jobs.
        progress: Show each result on stderr.

    Returns:
        The scores with their intervals, and the optima.

    Raises:
        InputError: An argument is invalid, `out` already holds files, or it is resumed with other
            settings.
    """
    out = as_path("out", out)
    steps = check_integer("steps", steps, 1)
    check_switches(resume=resume, progress=progress)
    pool = Workers(workers)
    if resume and not (out / "results").is_dir():
        raise InputError(f"{out} holds no benchmark to resume; leave out --resume to start one")

    jobs: list[Job] = [
        Training(task, memory, seed, steps)
        for task in tasks
        for seed in SEEDS
        for memory in MEMORIES
    ]
    jobs += [Optimum(task) for task in tasks if task.is_solvable]
    with claimed(out, new=not resume), pool, Progress("memory", len(jobs), "jobs", progress) as bar:
        (out / "results").mkdir(exist_ok=True)
        results = {job: _read(out, job) for job in jobs if _path(out, job).exists()}
        missing = [job for job in jobs if job not in results]
        for job, measured in pool.run(run_job, missing):
            document = {"format": FORMAT, **measured._asdict(), "settings": job.settings()}
            write_json(_path(out, job), document)
            results[job] = measured
            bar.say(f"{job.name}: {measured.score:.3f}")
            bar.update(len(results))
        result = _summarise(out, steps, tasks, results)
        write_derived(out / "table.md", result.to_markdown())
    return result


def _path(out: Path, job: Job) -> Path:
    return out / "results" / f"{job.name}.json"


def _read(out: Path, job: Job) -> Measured:
    path = _path(out, job)
    with located(path):
        try:
            document = json.loads(path.read_bytes())
            check_format(document["format"], FORMAT)
            measured = Measured._make(float(document[name]) for name in Measured._fields)
            stored_settings = dict(document["settings"])
        except InputError:
            raise
        except (KeyError, TypeError, ValueError):
            raise InputError("the file is damaged; delete it, and its job is run again") from None
        _check_same_settings(stored_settings, job)
    return measured


def _check_same_settings(stored: Mapping[str, Any], job: Job) -> None:
    """Refuse a result that has other settings, so that a table never mixes two benchmarks."""
    wanted = json.loads(json.dumps(job.settings()))  # This turns tuples into lists, as saving did.
    for name, value in stored.items():
        if value != wanted.get(name):
            raise InputError(
                f"it was made with {name} = {value}, not {wanted.get(name)}; resume with the same "
                "settings, or use a new folder"
            )


def _summarise(
    out: Path, steps: int, tasks: Sequence[Task], results: Mapping[Job, Measured]
) -> MemoryResult:
    scores: dict[str, dict[str, Estimate]] = {}
    optima: dict[str, float | None] = {}
    for task in tasks:
        scores[task.name] = {}
        for memory in MEMORIES:
            runs = [results[Training(task, memory, seed, steps)] for seed in SEEDS]
            scores[task.name][memory.name] = _mean_over_seeds(runs)
        optima[task.name] = results[Optimum(task)].score if task.is_solvable else None
    cpu_seconds = sum(measured.cpu_seconds for measured in results.values())
    return MemoryResult(out, steps, scores, optima, cpu_seconds)


def _mean_over_seeds(runs: Sequence[Measured]) -> Estimate:
    """The mean score, with the interval that `splunk train --seeds` would give it."""
    logs = [
        [{"steps": 0, "score/bot": run.score, "low/bot": run.low, "high/bot": run.high}]
        for run in runs
    ]
    (mean,) = mean_of_logs(logs)
    return Estimate(mean["score/bot"], (mean["low/bot"], mean["high/bot"]))
