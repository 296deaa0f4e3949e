"""The threads that help to play a large batch. Each is started when first needed, and stays.

Numba's own pool changes torch's thread count and does not survive a fork. An executor's futures
cost a tenth of the speed, in waiting for the GIL.
"""

import os
import time
from collections.abc import Callable
from functools import cache, partial
from queue import SimpleQueue
from threading import Thread

Play = Callable[[int], bool]
"""Plays a share and what is left of the others. For share 0, says whether all is played."""


def play_together(play: Play, shares: int) -> None:
    """Play share 0 here and offer the others to helpers. Returns when none of them is writing."""
    helpers = _helpers(os.getpid())
    helpers.hire(shares - 1)
    try:
        for share in range(1, shares):
            helpers.jobs.put(partial(play, share))
        _finish(play)
    except KeyboardInterrupt:
        _finish(play)
        raise


class _Helpers:
    def __init__(self) -> None:
        self.jobs: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self._count = 0

    def hire(self, count: int) -> None:
        while self._count < count:
            Thread(target=self._serve, name="splunk-engine", daemon=True).start()
            self._count += 1

    def _serve(self) -> None:
        while True:
            self.jobs.get()()


@cache
def _helpers(process: int) -> _Helpers:
    """This process's own: those of its parent did not come along in a fork."""
    return _Helpers()


def _finish(play: Play) -> None:
    while not play(0):
        time.sleep(1e-4)  # a helper has lost its core in the middle of a claim
