"""Sharing one step of a large batch among threads, by work stealing.

The batch is cut into one *share* for each thread. Thread 0 is the caller's own, and the others are
helpers. A thread claims games from its own share, about a thousand at a time, by advancing an
atomic counter. When its share is used up, it claims games from the other shares. So a helper that
wakes late, or never, holds nothing up. Games do not affect each other, so the result is the same
whichever thread plays them.

The helpers are plain Python threads, which run in parallel because kernels release the GIL. Each
is started when it is first needed, and then stays. We do not use Numba's own thread pool, because
it changes torch's thread count and does not survive a fork. Nor do we use `concurrent.futures`,
whose futures cost a tenth of the speed in waiting for the GIL.
"""

import os
import time
from collections.abc import Callable
from functools import cache, partial
from queue import SimpleQueue
from threading import Thread

import numpy as np
from numpy.typing import NDArray

from splunk_env.engine.numba_backend.stepping import step
from splunk_env.engine.numba_backend.types import Options
from splunk_env.engine.state import State
from splunk_env.support.arrays import Bytes, Indices
from splunk_env.support.compiling import fetch_add, kernel

Counters = NDArray[np.int64]
"""`[threads + 1]`: the games claimed from each share, and then the games played in all."""

_GAMES_PER_CLAIM = 1024

_MAX_POLLS = 100_000
"""How often thread 0 looks whether the others are done. This far outlasts playing one claim."""

_PAUSE_SECONDS = 1e-4


@kernel
def step_as_thread(
    state: State,
    options: Options,
    games: Indices | None,
    actions: Bytes,
    counters: Counters,
    thread: int,
) -> bool:
    """Play this thread's share of `actions`, and then whatever is left of the other shares.

    Returns:
        For thread 0, whether every game has been played, after a short wait for the helpers.
        For a helper, false.
    """
    num_games = len(actions)
    num_threads = len(counters) - 1
    played_counter = num_threads  # This is the index of the last counter.

    for offset in range(num_threads):
        share = (thread + offset) % num_threads
        share_begin = num_games * share // num_threads
        share_end = num_games * (share + 1) // num_threads
        while True:
            begin = share_begin + fetch_add(counters, share, _GAMES_PER_CLAIM)
            if begin >= share_end:
                break
            end = min(begin + _GAMES_PER_CLAIM, share_end)
            step(state, options, games, actions, begin, end)
            fetch_add(counters, played_counter, end - begin)

    if thread == 0:
        for _ in range(_MAX_POLLS):
            num_played = fetch_add(counters, played_counter, 0)  # Adding 0 is an atomic read.
            if num_played == num_games:
                return True
    return False


def run_on_threads(work: Callable[[int], bool], num_threads: int) -> None:
    """Run `work(thread)` on each thread, and return when every game has been played.

    `work` is `step_as_thread` with all its other arguments filled in. Even after Ctrl-C the step
    is completed first, so that no helper writes to the state once this function has been left.
    """
    try:
        for thread in range(1, num_threads):
            _helper_queue(os.getpid(), thread).put(partial(work, thread))
        _work_until_done(work)
    except KeyboardInterrupt:
        _work_until_done(work)
        raise


def _work_until_done(work: Callable[[int], bool]) -> None:
    while not work(0):
        time.sleep(_PAUSE_SECONDS)  # A helper has lost its core in the middle of a claim.


@cache
def _helper_queue(process_id: int, thread: int) -> SimpleQueue[Callable[[], object]]:
    """Start a helper thread, once, and return its queue of jobs.

    The arguments serve only as the cache's key. A forked process inherits the cache but not the
    threads, and its different id makes it start its own.
    """
    jobs = SimpleQueue[Callable[[], object]]()

    def serve() -> None:
        while True:
            job = jobs.get()
            job()
            del job  # An idle helper must not keep a discarded engine's arrays alive.

    Thread(target=serve, name="splunk-engine", daemon=True).start()
    return jobs
