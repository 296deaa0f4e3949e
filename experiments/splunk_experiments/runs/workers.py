"""Where jobs run: in this process, in local worker processes, or on a Dask cluster."""

import io
import os
import pickle
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from pathlib import Path
from typing import Self, TypeVar

from splunk_env.support.errors import InputError, check_integer
from splunk_env.support.processes import ONE_THREAD

J = TypeVar("J")
R = TypeVar("R")

_SAFE_PATH = "PYTHONSAFEPATH"
_MOST_CRASHES = 5
"""How often in a row the pool may break before a job is taken to be the cause."""


class Workers:
    """Runs pure jobs. A lost worker's jobs are run again, and each result is given once.

    Use it in a `with` block, at the end of which no local worker is left.
    """

    def __init__(self, workers: int = 1, scheduler: str | None = None) -> None:
        self._count, self._scheduler = check_integer("workers", workers, 1, 1024), scheduler
        if scheduler is not None and workers != 1:
            raise InputError(
                "a cluster brings its own workers; give workers or scheduler, not both"
            )
        self.in_process = scheduler is None and workers == 1
        self.shares_disk = scheduler is None
        self._pool: _Processes | _Cluster | None = None

    def __enter__(self) -> Self:
        if self._scheduler is not None:
            self._pool = _Cluster(self._scheduler)
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.close()
        self._pool = None

    def run(
        self,
        function: Callable[[J], R],
        jobs: Iterable[J],
        *,
        in_order: bool = False,
        waiting: Callable[[], None] = lambda: None,
    ) -> Iterator[tuple[J, R]]:
        """Each job with its result, as it finishes or `in_order`. `waiting` is called meanwhile.

        Only a few jobs are taken ahead, so there may be very many, and the caller may stop early.
        """
        if self.in_process:
            yield from ((job, function(job)) for job in jobs)
            return
        queue, crashes = iter(jobs), 0
        running: dict[Future[bytes], J] = {}
        while True:
            pool = self._pool = self._pool or _Processes(self._count)
            for _, job in zip(range(2 * pool.size() - len(running)), queue, strict=False):
                running[pool.submit(_packed(function, job))] = job
            if not running:
                return
            awaited = list(running)[: 1 if in_order else None]
            done = wait(awaited, timeout=0.5, return_when=FIRST_COMPLETED).done
            waiting()
            for future in done:
                if not _is_lost(future):
                    crashes = 0
                    yield running.pop(future), pickle.loads(future.result())
            if any(map(_is_lost, done)):
                crashes += 1
                running = self._again(function, running, crashes)

    def _again(
        self, function: Callable[[J], R], running: dict[Future[bytes], J], crashes: int
    ) -> dict[Future[bytes], J]:
        """Submit unfinished jobs anew. One lost process breaks a whole local pool."""
        if crashes >= _MOST_CRASHES:
            raise InputError(
                "workers keep dying, perhaps for want of memory or through a bot's crash; "
                "use fewer, or one worker to see the cause"
            )
        if self._scheduler is None:
            self.__exit__()
        pool = self._pool = self._pool or _Processes(self._count)
        again = {}
        for future, job in running.items():
            kept = not _is_lost(future) if future.done() else self._scheduler is not None
            again[future if kept else pool.submit(_packed(function, job))] = job
        return again


class _Processes:
    """loky's pool, which starts afresh rather than fork, and needs no `if __name__` guard."""

    def __init__(self, count: int) -> None:
        from loky import ProcessPoolExecutor

        self._count = count
        # Without this, a student's `random.py` in the working folder would replace the library.
        # loky's helper process takes it from our own environment.
        variables, safe = ONE_THREAD | {_SAFE_PATH: "1"}, os.environ.get(_SAFE_PATH)
        os.environ[_SAFE_PATH] = "1"
        try:
            self._executor = ProcessPoolExecutor(
                count, initializer=_serve, initargs=(os.getpid(),), env=variables
            )
        finally:
            if safe is None:
                del os.environ[_SAFE_PATH]

    def size(self) -> int:
        return self._count

    def submit(self, packed: bytes) -> Future[bytes]:
        future: Future[bytes] = Future()
        try:
            future = self._executor.submit(_run_packed, packed)
        except BrokenExecutor as error:
            future.set_exception(error)
        return future

    def close(self) -> None:
        self._executor.shutdown(kill_workers=True)


class _Cluster:
    """A Dask cluster, whose scheduler runs a lost worker's jobs again by itself."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError('a scheduler needs Dask: pip install "dask[distributed]"') from None
        try:
            self._client = Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError, TypeError):
            raise InputError(
                f'no Dask scheduler answers at "{address}"; start one with `dask scheduler`, '
                "and give the tcp:// address that it prints"
            ) from None
        self._executor, self._address = self._client.get_executor(pure=False), address
        self._size, self._counted = 1, 0.0

    def size(self) -> int:
        if self._client.status != "running":
            raise InputError(f"the scheduler at {self._address} has gone; start it again")
        if time.monotonic() > self._counted + 1:
            before, self._size = self._size, sum(self._client.nthreads().values())
            if before and not self._size:
                waiting = f"waiting for a worker; start one with `dask worker {self._address}`"
                warnings.warn(waiting, stacklevel=2)
            self._counted = time.monotonic()
        return max(self._size, 1)

    def submit(self, packed: bytes) -> Future[bytes]:
        future: Future[bytes] = self._executor.submit(_run_packed, packed)
        return future

    def close(self) -> None:
        self._executor.shutdown(wait=False)
        self._client.close()


def _is_lost(future: Future[bytes]) -> bool:
    if future.cancelled():
        return True
    error = future.exception()
    lost = ("KilledWorker", "ShutdownExecutorError")  # Dask's and loky's, neither imported here
    return isinstance(error, BrokenExecutor) or type(error).__name__ in lost


def _packed(function: Callable[[J], R], job: J) -> bytes:
    try:
        return _pickled((function, job))
    except Exception as error:
        raise InputError(f"a bot cannot be sent to workers ({error}); use one worker") from error


def _run_packed(packed: bytes) -> bytes:
    function, job = pickle.loads(packed)
    return _pickled(function(job))


def _pickled(value: object) -> bytes:
    """`value` for another machine. cloudpickle also takes the lambdas and classes of a notebook."""
    import cloudpickle

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, value: object) -> object:
            # Linux cannot make a `WindowsPath`, nor Windows a `PosixPath`, so each makes its own.
            if isinstance(value, Path):
                return Path, (value.as_posix(),)
            return super().reducer_override(value)

    Pickler(file := io.BytesIO()).dump(value)
    return file.getvalue()


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when it ends, even if it is killed."""
    import psutil

    def watch() -> None:
        try:
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        finally:
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
