"""Claiming an output folder, so that a run never overwrites earlier work or another run's."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from splunk_env.support.atomic import refusing, remove_leftovers
from splunk_env.support.errors import InputError

_LOCK_FILE = ".lock"


def is_unused(folder: Path) -> bool:
    """Whether `folder` is missing, or holds only a lock and half-written temporary files."""
    with refusing(folder):
        if not folder.is_dir():
            return not folder.exists()
        return all(path.name == _LOCK_FILE or path.match(".*.part") for path in folder.iterdir())


def check_unused(folder: Path) -> None:
    """Refuse `folder` as a new output if it is a file, or already holds something."""
    if is_unused(folder):
        return
    if not folder.is_dir():
        raise InputError(f"{folder} is a file; give the name of a new folder")
    raise InputError(
        f"{folder} already exists; choose another folder, or go on with --resume (resume=True)"
    )


@contextmanager
def claimed(folder: Path, *, new: bool) -> Iterator[None]:
    """Create `folder` if need be, and lock other runs out of it until the block ends.

    The operating system releases the lock if this process is killed. With `new`, the folder must
    be unused.
    """
    if new:
        check_unused(folder)
    with refusing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / _LOCK_FILE, timeout=0)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(
                f"another run is writing to {folder}; wait for it, or stop it"
            ) from None
    try:
        if new:
            check_unused(folder)  # Another run may have come and gone since the first check.
        remove_leftovers(folder, below=True)
        yield
    finally:
        lock.release()
