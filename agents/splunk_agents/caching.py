"""Results that are slow to compute, kept in the cache folder so that they are computed only once.

The solver's tables, its deck correction and a judge's calibration are all kept in this way. A
cache file is never essential: one that is missing, damaged or about something else is replaced.
"""

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from filelock import FileLock, Timeout

from splunk_agents.networks.tensors import Tensors, load_tensors, save_tensors
from splunk_env.support.errors import InputError
from splunk_env.support.progress import Progress
from splunk_env.support.setup_work import setup_work

FORMAT = 1

Result = TypeVar("Result")


class FileContents(NamedTuple):
    """A result as it is stored: its arrays, and the rest of it as JSON values."""

    tensors: Tensors
    metadata: dict[str, Any]


class _CacheMiss(Exception):
    """The file does not hold the result. This is an exception because `None` can be a result."""


@dataclass(frozen=True)
class CacheFile(Generic[Result]):
    """The file that keeps one result.

    Attributes:
        path: Where the file is.
        subject: What messages call the result, such as "the solver's table".
        encode: Turns a result into the contents of its file.
        decode: Does the reverse. It raises `KeyError` or `InputError` for unusable contents.
        inputs: The JSON values from which the result is computed. They are stored with it, and a
            file that states other values is not used.
    """

    path: Path
    subject: str
    encode: Callable[[Result], FileContents]
    decode: Callable[[FileContents], Result]
    inputs: Mapping[str, Any] = field(default_factory=dict)

    @setup_work()  # A file bot that wraps the solver or a judge is not charged for this time.
    def load_or_compute(self, compute: Callable[[], Result], progress: Progress) -> Result:
        """Return the stored result, or else compute it and store it.

        If several processes want the same result, one computes it and the others wait. A process
        that has to wait says so through `progress`.
        """
        with suppress(_CacheMiss):
            return self._load()
        with self._locked(progress):
            with suppress(_CacheMiss):  # Another process may have stored it while we waited.
                return self._load()
            result = compute()
            self._store(result)
        return result

    def _load(self) -> Result:
        try:
            tensors, metadata = load_tensors(self.path, FORMAT, "it is computed again")
            if not self.inputs.items() <= metadata.items():
                raise _CacheMiss
            return self.decode(FileContents(tensors, metadata))
        except (InputError, KeyError, OSError):
            raise _CacheMiss from None

    def _store(self, result: Result) -> None:
        tensors, metadata = self.encode(result)
        try:
            save_tensors(self.path, tensors, {**self.inputs, **metadata}, FORMAT)
        except (InputError, OSError):
            warnings.warn(
                f"{self.subject} cannot be saved in {self.path.parent}, so it will be computed "
                "again next time; set SPLUNK_CACHE to a folder with room for it",
                stacklevel=3,
            )

    @contextmanager
    def _locked(self, progress: Progress) -> Iterator[None]:
        """Hold the file's lock, which the system releases if this process dies."""
        lock = FileLock(self.path.with_suffix(".lock"))
        # Where locking is impossible we go on without it. At worst the work is done twice.
        with suppress(OSError, NotImplementedError):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire(timeout=1)
            except Timeout:
                progress.say(f"waiting for another process, which is computing {self.subject}")
                lock.acquire()
        try:
            yield
        finally:
            lock.release()
