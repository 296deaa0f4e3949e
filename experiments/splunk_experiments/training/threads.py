"""The threads of one training run, which its learning and its scoring share.

The calling thread counts as one of them, and the others are *helpers*. A helper that is not busy
with a task of its own joins in with whatever the calling thread offers. So no core stands idle, and
no more threads are at work than the user allowed.

These are plain Python threads, which run in parallel because compiled kernels release the GIL. They
end with the run, so a program can fork afterwards, which it cannot after Numba's own threads.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from typing import Self, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_POLL_SECONDS = 0.1


def available_cores() -> int:
    """Count the cores that this process may use, given its affinity and its container's quota."""
    import loky

    return int(loky.cpu_count())


class Threads:
    """The calling thread and `count - 1` helpers. Use it in a `with` block, which ends them."""

    def __init__(self, count: int = 1) -> None:
        self.count = count
        self._helpers = ThreadPoolExecutor(count - 1, "splunk-train") if count > 1 else None
        self._stopping = threading.Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        if self._helpers:
            self._helpers.shutdown(cancel_futures=True)

    def check_not_stopping(self) -> None:
        """Raise `CancelledError` if the run is ending, as it is after Ctrl-C.

        Only the main thread is interrupted by a signal, so a long task must call this often.
        """
        if self._stopping.is_set():
            raise CancelledError

    def start(self, task: Callable[[], None]) -> Future[None]:
        """Give `task` to a helper. If there are no helpers, do it at once."""
        if self._helpers:
            return self._helpers.submit(task)
        task()
        finished = Future[None]()
        finished.set_result(None)
        return finished

    @contextmanager
    def helping(self, offers: Iterable[Callable[[], None]]) -> Iterator[None]:
        """Let free helpers take up `offers` during a block, and then wait for those who did.

        No helper may come at all. So each offer should take its work piece by piece from a common
        supply, which the block itself goes on to use up.

        If the block raises an error, the helpers are not waited for until this `Threads` exits.
        """
        futures = [self._helpers.submit(offer) for offer in offers] if self._helpers else []
        yield
        taken_up = [future for future in futures if not future.cancel()]
        for future in taken_up:
            wait_for(future)

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Return `function(item)` for each of one or more items.

        This thread takes the first item, and shares the others with any helpers that are free.
        """
        waiting = deque(range(1, len(items)))
        results: dict[int, Result] = {}

        def work() -> None:
            while (index := _take_first(waiting)) is not None:
                results[index] = function(items[index])

        with self.helping([work] * (min(len(items), self.count) - 1)):
            results[0] = function(items[0])
            work()
        return [results[index] for index in range(len(items))]


def wait_for(future: Future[None]) -> None:
    """Wait until a task has ended, and raise any error that it raised."""
    while not future.done():
        wait([future], _POLL_SECONDS)  # On Windows, no signal ends an untimed wait.
    future.result()


def _take_first(waiting: deque[int]) -> int | None:
    with suppress(IndexError):  # Another thread could empty the queue between a test and a pop.
        return waiting.popleft()
    return None
