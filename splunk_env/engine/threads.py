"""Sharing a large batch among threads. Each is started when first needed, and stays.

Numba's own pool changes torch's thread count and does not survive a fork. An executor's futures
cost a tenth of the speed, in waiting for the GIL.
"""

import os
import time
from collections.abc import Callable
from functools import cache, partial
from queue import SimpleQueue
from threading import Thread

import numpy as np
from numpy.typing import NDArray

from splunk_env.engine.kernels import step
from splunk_env.engine.numba_moves import Options
from splunk_env.engine.state import State
from splunk_env.support.arrays import Bytes, Indices
from splunk_env.support.compiling import fetch_add, kernel

Counters = NDArray[np.int64]  # the games claimed of each thread's share, and then the games played
StepShare = Callable[[int], bool]  # `step_together`, lacking only its `share`

_CLAIM = 1024
"""A thread takes on this many games at a time."""

_PATIENCE = 100_000
"""How often to look whether other threads are done: far longer than a claim takes to play."""


@kernel
def step_together(
    state: State,
    rules: Options,
    games: Indices | None,
    actions: Bytes,
    claims: Counters,
    share: int,
) -> bool:
    """Play one thread's share of the actions, and then what is left of the others'.

    So a thread that wakes late, or never, holds nothing up. Share 0 then waits a moment,
    and says whether all are played.
    """
    count, shares = len(actions), len(claims) - 1
    for turn in range(shares):
        owner = (share + turn) % shares
        first, last = count * owner // shares, count * (owner + 1) // shares
        while True:
            begin = first + fetch_add(claims, owner, _CLAIM)
            if begin >= last:
                break
            end = min(begin + _CLAIM, last)
            step(state, rules, games, actions, begin, end)
            fetch_add(claims, shares, end - begin)
    for _ in range(_PATIENCE if share == 0 else 0):  # noqa: SIM110 - Numba has no such `any`
        if fetch_add(claims, shares, 0) == count:
            return True
    return False


def play_together(step_share: StepShare, shares: int) -> None:
    """Play share 0 here and offer the others to helpers. Returns when none of them is writing."""
    try:
        for share in range(1, shares):
            _helper(os.getpid(), share).put(partial(step_share, share))
        _finish(step_share)
    except KeyboardInterrupt:
        _finish(step_share)
        raise


@cache
def _helper(process: int, share: int) -> SimpleQueue[Callable[[], object]]:
    """A thread's jobs. Each process has its own, as threads do not come along in a fork."""
    jobs = SimpleQueue[Callable[[], object]]()

    def serve() -> None:
        while True:
            jobs.get()()

    Thread(target=serve, name="splunk-engine", daemon=True).start()
    return jobs


def _finish(step_share: StepShare) -> None:
    while not step_share(0):
        time.sleep(1e-4)  # a helper has lost its core in the middle of a claim
