"""Hidden `.part` files. Each is locked while in use, so a killed process's can be told apart."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_NAME = re.compile(r"\.[0-9a-f]{32}\.part")


def remove_abandoned(folder: Path) -> None:
    """Delete the scratch files in `folder` whose writers have died."""
    with suppress(OSError):
        for name in filter(_NAME.fullmatch, os.listdir(folder)):  # noqa: PTH208 - far quicker
            with suppress(OSError):
                _remove_unless_held(folder / name)


if sys.platform == "win32":
    from filelock import FileLock

    @contextmanager
    def held(path: Path, mode: int = 0o666) -> Iterator[None]:
        """Create `path`, once nobody else holds it, and delete it afterwards."""
        with FileLock(path.with_suffix(".lock.part")):
            path.touch(mode)
            try:
                yield
            finally:
                path.unlink(missing_ok=True)

    def _remove_unless_held(path: Path) -> None:
        with FileLock(path.with_suffix(".lock.part"), timeout=0):
            path.unlink()

else:
    import fcntl

    @contextmanager
    def held(path: Path, mode: int = 0o666) -> Iterator[None]:
        """Create `path`, once nobody else holds it, and delete it afterwards."""
        while True:
            with os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, mode), "rb") as file:
                with suppress(OSError):  # some file systems have no locks
                    fcntl.flock(file, fcntl.LOCK_EX)
                if not _is_at(file.fileno(), path):  # it was deleted while we waited
                    continue
                try:
                    yield
                finally:
                    path.unlink(missing_ok=True)
                return

    def _remove_unless_held(path: Path) -> None:
        with path.open("rb+") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if _is_at(file.fileno(), path):
                path.unlink()

    def _is_at(descriptor: int, path: Path) -> bool:
        try:
            return os.path.samestat(os.fstat(descriptor), path.stat())
        except FileNotFoundError:
            return False
