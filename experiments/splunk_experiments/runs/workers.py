"""Running jobs in this process, in local worker processes, or on a Dask cluster.

A job is *pure*: its result depends on nothing but the job. So it does not matter where a job runs,
and a job whose worker dies can simply be run again. `Workers` is the interface, and `_Processes`
and `_Cluster` are the two kinds of pool behind it.
"""

import io
import os
import pickle
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from itertools import islice
from pathlib import Path
from typing import Self, TypeVar

from splunk_env.support.errors import InputError, check_integer
from splunk_env.support.processes import ONE_THREAD

J = TypeVar("J")  # a job
R = TypeVar("R")  # a job's result

_SAFE_PATH = "PYTHONSAFEPATH"
_JOBS_PER_WORKER = 2
"""How many jobs are submitted for each worker, so that none waits for its next one."""
_MAX_CRASHES = 5
"""How many times in a row workers may die before a job is taken to be the cause."""


class Workers:
    """Runs pure jobs. A lost worker's jobs are run again, and each result is given once.

    Use it in a `with` block, which stops any local workers when it ends.

    Attributes:
        in_process: Whether jobs run in this very process.
        shares_disk: Whether the workers see the same files as this process.
    """

    def __init__(self, workers: int = 1, scheduler: str | None = None) -> None:
        self._count = check_integer("workers", workers, 1, 1024)
        self._scheduler = scheduler
        if isinstance(scheduler, str) and not scheduler.strip():
            raise InputError("the scheduler's address is empty; give one, or leave it out")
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
        self._close_pool()

    def size(self) -> int:
        """How many jobs can run at once."""
        return self._count if self._pool is None else self._pool.size()

    def run(
        self,
        function: Callable[[J], R],
        jobs: Iterable[J],
        *,
        in_order: bool = False,
        waiting: Callable[[], None] = lambda: None,
    ) -> Iterator[tuple[J, R]]:
        """Call `function` on each job, and yield each job with its result.

        Args:
            function: What to do with a job. It must be possible to pickle both.
            jobs: They are taken only a few at a time, so there may be very many of them, and the
                caller may stop early.
            in_order: Yield the results in the order of `jobs`, rather than as they finish.
            waiting: Called about twice a second while workers are busy, to show progress.
        """
        if self.in_process:
            yield from ((job, function(job)) for job in jobs)
            return
        queue = iter(jobs)
        crashes = 0
        running: dict[Future[bytes], J] = {}
        while True:
            pool = self._open_pool()
            room = max(_JOBS_PER_WORKER * pool.size() - len(running), 0)
            for job in islice(queue, room):
                running[pool.submit(_packed(function, job))] = job
            if not running:
                return
            awaited = [next(iter(running))] if in_order else list(running)
            done = wait(awaited, timeout=0.5, return_when=FIRST_COMPLETED).done
            waiting()
            for future in done:
                if not _is_lost(future):
                    crashes = 0
                    yield running.pop(future), pickle.loads(future.result())
            if any(map(_is_lost, done)):
                crashes += 1
                if crashes >= _MAX_CRASHES:
                    raise InputError(
                        "workers keep dying, perhaps from a lack of memory or a bot's crash; "
                        "use fewer workers, or a single one to see the cause"
                    )
                running = self._resubmit_lost(function, running)

    def _resubmit_lost(
        self, function: Callable[[J], R], running: dict[Future[bytes], J]
    ) -> dict[Future[bytes], J]:
        """`running`, in the same order, with a new future for each job that a crash has lost."""
        # One dead process breaks a whole local pool, and every unfinished job in it.
        is_local = self._scheduler is None
        if is_local:
            self._close_pool()
        pool = self._open_pool()
        renewed = {}
        for future, job in running.items():
            lost = _is_lost(future) if future.done() else is_local
            if lost:
                renewed[pool.submit(_packed(function, job))] = job
            else:
                renewed[future] = job
        return renewed

    def _open_pool(self) -> "_Processes | _Cluster":
        """The pool. Local processes are started only once there is a job for them."""
        if self._pool is None:
            self._pool = _Processes(self._count)
        return self._pool

    def _close_pool(self) -> None:
        if self._pool is not None:
            self._pool.close()
        self._pool = None


class _Processes:
    """Local worker processes.

    They come from loky, which starts fresh interpreters rather than fork (a fork can hang once
    Numba or torch has threads), and which needs no `if __name__` guard in the user's script.
    """

    def __init__(self, count: int) -> None:
        from loky import ProcessPoolExecutor

        self._count = count
        # Without PYTHONSAFEPATH, a student's `random.py` in the working folder would replace the
        # library. loky's helper process inherits our own environment, so it is set there too.
        variables = ONE_THREAD | {_SAFE_PATH: "1"}
        was_set = _SAFE_PATH in os.environ
        os.environ[_SAFE_PATH] = "1"
        try:
            self._executor = ProcessPoolExecutor(
                count, initializer=_prepare_worker, initargs=(os.getpid(),), env=variables
            )
        finally:
            if not was_set:
                del os.environ[_SAFE_PATH]

    def size(self) -> int:
        return self._count

    def submit(self, packed: bytes) -> Future[bytes]:
        future: Future[bytes]
        try:
            future = self._executor.submit(_run_packed, packed)
        except BrokenExecutor as error:  # It is reported as a lost job, like any other crash.
            future = Future()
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
        self._executor = self._client.get_executor(pure=False)
        self._address = address
        self._threads = 1
        self._counted_at = 0.0

    def size(self) -> int:
        """How many jobs can run at once. Workers come and go, so they are counted every second."""
        if self._client.status != "running":
            raise InputError(f"the scheduler at {self._address} has gone; start it again")
        if time.monotonic() > self._counted_at + 1:
            had_workers = self._threads > 0
            self._threads = sum(self._client.nthreads().values())
            if had_workers and self._threads == 0:
                waiting = f"waiting for a worker; start one with `dask worker {self._address}`"
                warnings.warn(waiting, stacklevel=2)
            self._counted_at = time.monotonic()
        return max(self._threads, 1)

    def submit(self, packed: bytes) -> Future[bytes]:
        future: Future[bytes] = self._executor.submit(_run_packed, packed)
        return future

    def close(self) -> None:
        self._executor.shutdown(wait=False)
        self._client.close()


def _is_lost(future: Future[bytes]) -> bool:
    """Whether a finished future's worker died, as opposed to its job raising an error."""
    if future.cancelled():
        return True
    error = future.exception()
    # Dask's and loky's errors are known by name, so that neither library has to be imported.
    lost = ("KilledWorker", "ShutdownExecutorError")
    return isinstance(error, BrokenExecutor) or type(error).__name__ in lost


def _packed(function: Callable[[J], R], job: J) -> bytes:
    """A function and its job, ready to be sent to a worker."""
    try:
        return _pickled((function, job))
    except Exception as error:
        raise InputError(f"a bot cannot be sent to workers ({error}); use one worker") from error


def _run_packed(packed: bytes) -> bytes:
    """Run a job in a worker, and pack its result for the way back."""
    function, job = pickle.loads(packed)
    return _pickled(function(job))


def _pickled(value: object) -> bytes:
    """Pickle `value` with cloudpickle, which also handles a notebook's lambdas and classes."""
    import cloudpickle

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, value: object) -> object:
            # Linux cannot make a `WindowsPath`, nor Windows a `PosixPath`, so each makes its own.
            if isinstance(value, Path):
                return Path, (value.as_posix(),)
            return super().reducer_override(value)

    file = io.BytesIO()
    Pickler(file).dump(value)
    return file.getvalue()


def _prepare_worker(parent: int) -> None:
    """Make this worker ignore Ctrl-C, and exit when its parent does, even if that is killed."""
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
