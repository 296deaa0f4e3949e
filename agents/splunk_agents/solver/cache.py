"""`solution`, which solves a rule set once and then keeps the result.

Every table is kept on disk, where other processes find it. The latest few also stay in memory,
because the bot and the judge ask for their table on every move.
"""

import hashlib
import json
import os
from dataclasses import asdict, dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from splunk_agents.caching import CacheFile, FileContents
from splunk_agents.solver.anderson import HISTORY
from splunk_agents.solver.model import Model, Precision, check_precision, model_of
from splunk_agents.solver.solved import Solution
from splunk_env.rules import RulesLike, as_rules
from splunk_env.support.caches import cache_folder
from splunk_env.support.errors import check_integer
from splunk_env.support.progress import Progress
from splunk_env.support.ram import check_fits

VERSION = 1
"""Raise this whenever a change to the solver changes a table."""

_ARRAY_FIELDS = ("joined", "waiting", "won")
_NUMBER_FIELDS = ("first_player_value", "residual", "sweeps")

_TABLES_IN_MEMORY = 3
_MAX_THREADS = 1024
_INDEX_BYTES = 4


def solution(
    rules: RulesLike = "open",
    precision: Precision | None = None,
    *,
    threads: int | None = None,
    progress: bool = True,
) -> Solution:
    """Solve `rules` with independent draws and no turn cap, or fetch the solution from the cache.

    A preset takes a minute or two the first time. The cache is the folder that `SPLUNK_CACHE`
    names, or else the user's own cache folder.

    Args:
        rules: A preset's name, a rules file, a dict of options or a `Rules`.
        precision: `"exact"`, or a number N from 1 to 30. At precision N, a stack is cut down if
            fewer than one in 2^N grows so tall for its total. By default small games are solved
            exactly, and others at precision 8.
        threads: How many threads solve the game. The default is one for each core. They change no
            result.
        progress: Whether to show progress on stderr while solving.

    Returns:
        The solved game, whose `win_chances` values any position.

    Raises:
        InputError: An argument is not valid, or the rules are too large for this machine's memory.
    """
    model = model_of(as_rules(rules), check_precision(precision))
    if threads is not None:
        threads = check_integer("threads", threads, 1, _MAX_THREADS)
    slot = _memory_slot(model, os.environ.get("SPLUNK_CACHE"))
    if slot.solution is None:
        slot.solution = _load_or_solve(model, threads, progress)
    return slot.solution


def table_inputs(model: Model) -> dict[str, Any]:
    """Everything that decides the table of `model`, as JSON values."""
    return {"version": VERSION, "rules": asdict(model.rules), "precision": model.precision}


def table_path(model: Model) -> Path:
    """The file in which the table of `model` is kept."""
    key = hashlib.sha256(json.dumps(table_inputs(model)).encode()).hexdigest()[:20]
    return cache_folder() / f"solver-{VERSION}-{key}.safetensors"


def is_stored(model: Model) -> bool:
    """Whether the cache has a file for the table of `model`."""
    return os.path.isfile(table_path(model))  # noqa: PTH113 - `Path` raises without permission


def check_solvable(model: Model) -> None:
    """Refuse a model that is not solved yet and is too large for this machine's memory."""
    if not is_stored(model):
        _check_memory(model)


@dataclass
class _MemorySlot:
    solution: Solution | None = None


@lru_cache(maxsize=_TABLES_IN_MEMORY)
def _memory_slot(model: Model, folder: str | None) -> _MemorySlot:
    """The place for a solution in memory.

    Caching a slot, and not the call that solves, keeps `threads` and `progress` out of the key. It
    also frees the oldest table before the next one is loaded. `folder` is only part of the key, so
    that a change of `SPLUNK_CACHE` is noticed.
    """
    return _MemorySlot()


def _load_or_solve(model: Model, threads: int | None, progress: bool) -> Solution:
    file = CacheFile(
        path=table_path(model),
        subject="the solver's table",
        encode=_encode,
        decode=partial(_decode, model),
        inputs=table_inputs(model),
    )

    def solve() -> Solution:
        _check_memory(model)
        from splunk_agents.solver.iteration import iterate  # Loads Numba.

        return iterate(model, threads, bar.update)

    with Progress("solve", 100, "per cent", progress) as bar:
        return file.load_or_compute(solve, bar)


def _encode(solved: Solution) -> FileContents:
    return FileContents(
        tensors={name: getattr(solved, name) for name in _ARRAY_FIELDS},
        metadata={name: getattr(solved, name) for name in _NUMBER_FIELDS},
    )


def _decode(model: Model, contents: FileContents) -> Solution:
    fields: dict[str, Any] = {name: contents.tensors[name] for name in _ARRAY_FIELDS}
    fields |= {name: contents.metadata[name] for name in _NUMBER_FIELDS}
    return Solution(model, **fields)


def _check_memory(model: Model) -> None:
    """Estimate the peak memory of solving `model`, and refuse it if this machine has less."""
    row_bytes = model.row_length * model.dtype.itemsize
    waiting_bytes = model.num_boards * row_bytes
    won_bytes = model.num_rests * row_bytes
    joined_bytes = sum(model.num_sets[:-1]) * model.num_kinds * _INDEX_BYTES
    solution_bytes = waiting_bytes + won_bytes + joined_bytes

    # Numbering the boards takes about four indices for each of their stacks. The iteration keeps
    # two copies of `won` for each remembered step, and about eight more to work in.
    numbering_bytes = 4 * _INDEX_BYTES * model.num_boards * model.rules.stacks
    iteration_bytes = (2 * HISTORY + 8) * won_bytes
    while_solving = solution_bytes + numbering_bytes + iteration_bytes
    while_saving = 4 * solution_bytes  # Writing the file makes copies of the arrays.
    check_fits(
        f"solving these rules ({model.states:,} states at precision {model.precision})",
        max(while_solving, while_saving),
        "lower the precision, or use fewer stacks, fewer cards or a lower limit",
    )
