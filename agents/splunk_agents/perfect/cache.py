"""`perfect_solution`, which solves a small pack once and then keeps the result.

Every table is kept on disk, and the latest few also stay in memory.
"""

import os
from dataclasses import asdict, dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from splunk_agents.caching import CacheFile, FileContents
from splunk_agents.perfect.size import check_memory, check_small_pack
from splunk_env.bots.protocol import digest
from splunk_env.rules import Rules
from splunk_env.support.caches import cache_folder
from splunk_env.support.progress import Progress

if TYPE_CHECKING:
    from splunk_agents.perfect.solved import PerfectSolution

VERSION = 1
"""Raise this whenever a change to the solver changes a table, or a move of the bot."""

_TABLES_IN_MEMORY = 3


def perfect_solution(rules: Rules, progress: bool = True) -> "PerfectSolution":
    """Solve `rules` for the recall view and no turn cap, or fetch the solution from the cache.

    Raises:
        InputError: If the rules have independent draws, or are too large to solve.
    """
    rules = _without_turn_cap(rules)
    slot = _memory_slot(rules, os.environ.get("SPLUNK_CACHE"))
    if slot.solution is None:
        slot.solution = _load_or_solve(rules, progress)
    return slot.solution


def check_solvable(rules: Rules) -> None:
    """Refuse rules that are not solved yet and cannot be solved on this machine."""
    check_small_pack(rules)
    if not os.path.isfile(_table_path(rules)):  # noqa: PTH113 - `Path` raises without permission
        check_memory(rules)


@dataclass
class _MemorySlot:
    solution: "PerfectSolution | None" = None


@lru_cache(maxsize=_TABLES_IN_MEMORY)
def _memory_slot(rules: Rules, folder: str | None) -> _MemorySlot:
    """Return the place for a solution in memory. The arguments serve only as `lru_cache`'s key.

    Caching the solution itself would make `progress` a part of that key.
    """
    return _MemorySlot()


def _without_turn_cap(rules: Rules) -> Rules:
    """Reset the cap to its default. The solver ignores it, so all caps can share a table."""
    return replace(rules, max_turns=Rules.max_turns)


def _table_path(rules: Rules) -> Path:
    return cache_folder() / f"perfect-{VERSION}-{digest(_without_turn_cap(rules))}.safetensors"


def _load_or_solve(rules: Rules, progress: bool) -> "PerfectSolution":
    check_solvable(rules)
    from splunk_agents.perfect.solved import PerfectSolution  # Loads Numba.

    def solve() -> PerfectSolution:
        check_memory(rules)  # The cache may have had a file after all, but a damaged one.
        return PerfectSolution.solve(rules, progress)

    file = CacheFile(
        path=_table_path(rules),
        subject="the table of perfect play",
        encode=_encode,
        decode=partial(_decode, rules),
        inputs={"version": VERSION, "rules": asdict(rules)},
    )
    with Progress("solve", None, "positions", progress) as messages:
        return file.load_or_compute(solve, messages)


def _encode(solved: "PerfectSolution") -> FileContents:
    return FileContents(
        tensors={"keys": solved.keys.view(np.uint8), "scores": solved.scores},
        metadata={"results": solved.results},
    )


def _decode(rules: Rules, contents: FileContents) -> "PerfectSolution":
    from splunk_agents.perfect.keys import KEY
    from splunk_agents.perfect.self_play import DealCounts
    from splunk_agents.perfect.solved import PerfectSolution

    keys = contents.tensors["keys"].view(KEY)
    results = DealCounts(*contents.metadata["results"])
    return PerfectSolution(rules, keys, contents.tensors["scores"], results)
