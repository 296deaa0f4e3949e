"""Claiming the folder that a run writes to."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from splunk_env.support.atomic import refusing, remove_leftovers
from splunk_env.support.errors import InputError

_LOCK = ".lock"


def is_unused(folder: Path) -> bool:
    """Whether there is nothing to lose at this path."""
    with refusing(folder):
        if not folder.is_dir():
            return not folder.exists()
        return all(path.name == _LOCK or path.match(".*.part") for path in folder.iterdir())


def check_unused(folder: Path) -> None:
    """Refuse a path at which there is anything to lose."""
    if is_unused(folder):
        return
    if not folder.is_dir():
        raise InputError(f"{folder} is a file; give --out the name of a new folder")
    raise InputError(f"{folder} already exists; choose another --out, or go on with --resume")


@contextmanager
def claimed(folder: Path, *, new: bool) -> Iterator[None]:
    """Create `folder` if need be, and keep other runs out. The lock dies with its process."""
    if new:
        check_unused(folder)
    with refusing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            (lock := FileLock(folder / _LOCK, timeout=0)).acquire()
        except Timeout:
            raise InputError(
                f"another run is writing to {folder}; wait for it, or stop it"
            ) from None
    try:
        if new:
            check_unused(folder)  # another run may have come and gone in the meantime
        remove_leftovers(folder, below=True)
        yield
    finally:
        lock.release()
