"""Hidden `.part` files, which are locked for as long as they are in use.

The operating system releases a lock when its process dies. So a scratch file that nobody has
locked was left by a killed process, and can be deleted.

Windows cannot rename a locked file, so there `filelock` locks a second file beside it. Elsewhere
the scratch file itself is locked with `flock`. `filelock` is not used for that, because on Unix
it leaves its lock file behind, and every output would litter the user's folder.
"""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_SCRATCH_NAME = re.compile(r"\.[0-9a-f]{32}\.part")


def scratch_path(folder: Path, token: str) -> Path:
    """Return the path of a scratch file in `folder`. `token` is 32 hexadecimal digits."""
    return folder / f".{token}.part"


def remove_abandoned(folder: Path) -> None:
    """Delete the scratch files in `folder` whose writers have died."""
    try:
        names = os.listdir(folder)  # noqa: PTH208 - making a Path of every name is far slower
    except OSError:
        return
    for name in filter(_SCRATCH_NAME.fullmatch, names):
        with suppress(OSError):  # The file is in use, or another process has just deleted it.
            _remove_unless_held(folder / name)


if sys.platform == "win32":
    from filelock import FileLock

    @contextmanager
    def held(path: Path, mode: int = 0o666) -> Iterator[None]:
        """Wait until nobody else holds `path`, create it, and delete it after the block."""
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
        """Wait until nobody else holds `path`, create it, and delete it after the block."""
        while True:
            with os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, mode), "rb") as file:
                with suppress(OSError):  # Some file systems have no locks.
                    fcntl.flock(file, fcntl.LOCK_EX)
                if not _is_still_at(file.fileno(), path):
                    continue  # The previous holder deleted the file while we waited for it.
                try:
                    yield
                finally:
                    path.unlink(missing_ok=True)
                return

    def _remove_unless_held(path: Path) -> None:
        with path.open("rb+") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if _is_still_at(file.fileno(), path):
                path.unlink()

    def _is_still_at(descriptor: int, path: Path) -> bool:
        """Return whether `path` still names the file that is open as `descriptor`."""
        try:
            return os.path.samestat(os.fstat(descriptor), path.stat())
        except FileNotFoundError:
            return False
