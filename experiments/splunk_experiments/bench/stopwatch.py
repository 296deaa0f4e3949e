"""Timing several things side by side, on a machine whose speed drifts."""

import os
import sys
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress

import psutil

Work = Generator[int, None, None]
"""A generator that does a little work at each `next`, and yields how many steps that was.

The first `next` sets the work up, and is never timed. Work that takes seconds yields 0 there.
"""

CAN_PIN = sys.platform in ("linux", "win32")


def rate(work: Work, seconds: float) -> float:
    """How much `work` gets done per second, when repeated for at least `seconds`."""
    done = 0
    start = time.perf_counter()
    while True:
        done += next(work)
        elapsed = time.perf_counter() - start
        if elapsed >= seconds:
            return done / elapsed


@contextmanager
def pinned(cores: int) -> Iterator[None]:
    """Keep every thread of this process to that many cores, where the system allows it."""
    if not CAN_PIN:
        yield
        return
    allowed = psutil.Process().cpu_affinity()
    _pin(allowed[-cores:])
    try:
        yield
    finally:
        _pin(allowed)


def _pin(cores: Sequence[int]) -> None:
    if sys.platform == "linux":  # On Linux, each thread has its own affinity.
        for thread in psutil.Process().threads():
            with suppress(ProcessLookupError):
                os.sched_setaffinity(thread.id, cores)
    else:
        psutil.Process().cpu_affinity(list(cores))
