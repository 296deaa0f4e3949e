"""Claiming the folder that a run writes to."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from splunk_env.support.errors import InputError

_LOCK = ".lock"


def is_unused(folder: Path) -> bool:
    """Whether there is nothing to lose at this path."""
    if not folder.is_dir():
        return not folder.exists()
    return all(path.name == _LOCK or path.match(".*.part") for path in folder.iterdir())


def check_unused(folder: Path) -> None:
    """Refuse a path at which there is anything to lose."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; give --out the name of a new folder")
    if not is_unused(folder):
        raise InputError(f"{folder} already exists; choose another --out, or go on with --resume")


@contextmanager
def claimed(folder: Path, *, new: bool) -> Iterator[None]:
    """Create `folder` if need be, and keep other runs out. The lock dies with its process."""
    if new:
        check_unused(folder)
    lock = FileLock(folder / _LOCK, timeout=0)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(f"another run is writing to {folder}; wait for it, or stop it") from None
    except OSError as error:
        raise InputError(
            f"{folder}: cannot be written ({error.strerror}); choose another"
        ) from None
    try:
        if new:
            check_unused(folder)  # another run may have come and gone in the meantime
        yield
    finally:
        lock.release()
