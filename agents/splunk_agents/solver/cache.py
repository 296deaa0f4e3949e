"""Solutions, solved once and kept: on disk for every process, and the latest few in memory."""

import hashlib
import json
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from splunk_agents.networks.tensors import load_tensors, save_tensors
from splunk_agents.solver.mixing import HISTORY
from splunk_agents.solver.model import Model, Precision, check_precision, model_of
from splunk_agents.solver.solved import Solution
from splunk_env.rules import RulesLike, as_rules
from splunk_env.support.errors import InputError, check_integer
from splunk_env.support.progress import Progress
from splunk_env.support.ram import check_fits

FORMAT = 1
VERSION = 1
"""Raise this whenever a change to the solver changes a table."""

_ARRAYS = ("joined", "waiting", "won")
_FIGURES = ("first_player_value", "residual", "sweeps")


def solution(
    rules: RulesLike = "open",
    precision: Precision | None = None,
    *,
    threads: int | None = None,
    progress: bool = True,
) -> Solution:
    """The solution of `rules` with independent draws, from the cache if it is there.

    Without a `precision`, small games are solved exactly and others at the default precision.
    """
    model = model_of(as_rules(rules), check_precision(precision))
    threads = None if threads is None else check_integer("threads", threads, 1, 1024)
    held = _held(model, os.environ.get("SPLUNK_CACHE"))
    if not held:
        held.append(_load_or_solve(model, threads, progress))
    return held[0]


def table_path(model: Model) -> Path:
    folder = os.environ.get("SPLUNK_CACHE") or user_cache_path("splunk-env", appauthor=False)
    key = hashlib.sha256(json.dumps(identity(model)).encode()).hexdigest()[:20]
    return Path(folder).expanduser() / f"solver-{VERSION}-{key}.safetensors"


def is_stored(model: Model) -> bool:
    return os.path.isfile(table_path(model))  # noqa: PTH113 - `Path` raises without permission


def check_solvable(model: Model) -> None:
    """Refuse a model that is not solved yet and is too large for this machine's memory."""
    if not is_stored(model):
        _check_fits(model)


@lru_cache(maxsize=3)
def _held(model: Model, folder: str | None) -> list[Solution]:
    """A list that is empty until it is given the solution, so that only the latest few are kept."""
    return []


def _load_or_solve(model: Model, threads: int | None, progress: bool) -> Solution:
    path = table_path(model)
    if found := _load(path, model):
        return found
    _check_fits(model)
    with Progress("solve", 100, "per cent", progress) as bar, locked(path, bar):
        if found := _load(path, model):  # another process has just solved it
            return found
        from splunk_agents.solver.iteration import iterate

        found = iterate(model, threads, bar.update)
        about = identity(model) | {name: getattr(found, name) for name in _FIGURES}
        try:
            save_tensors(path, {name: getattr(found, name) for name in _ARRAYS}, about, FORMAT)
        except (InputError, OSError):
            warnings.warn(
                f"the solver's table cannot be saved in {path.parent}, so it will be solved "
                "again next time; set SPLUNK_CACHE to a folder with room for it",
                stacklevel=3,
            )
    return found


def _load(path: Path, model: Model) -> Solution | None:
    """The solution in a file, unless that is missing, damaged or of something else."""
    try:
        arrays, about = load_tensors(path, FORMAT, "it is solved again")
    except (InputError, OSError):
        return None
    if not identity(model).items() <= about.items():
        return None
    stored: dict[str, Any] = arrays | {name: about[name] for name in _FIGURES}
    return Solution(model, **stored)


@contextmanager
def locked(path: Path, bar: Progress) -> Iterator[None]:
    """Wait until no other process is solving for `path`. The lock dies with its process."""
    lock = FileLock(path.with_suffix(".lock"))
    with suppress(OSError, NotImplementedError):  # without a lock, work may only be done twice
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(timeout=1)
        except Timeout:
            bar.say("solve: waiting for another process, which is solving the same rules")
            lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _check_fits(model: Model) -> None:
    rests, row = int(model.counts[-2].sum()), model.width * model.dtype.itemsize
    table = (model.boards + rests) * row + 4 * len(model.kinds) * int(model.counts[:-1].sum())
    working = table + 16 * model.boards * model.rules.stacks + (2 * HISTORY + 8) * rests * row
    check_fits(
        f"solving these rules ({model.states:,} states at precision {model.precision})",
        max(working, 4 * table),  # saving a table takes copies of it
        "lower the precision, or use fewer stacks, fewer cards or a lower limit",
    )


def identity(model: Model) -> dict[str, Any]:
    return {"version": VERSION, "rules": asdict(model.rules), "precision": model.precision}
