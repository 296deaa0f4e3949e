"""Where a bot's paths lead, and what lies there.

A *key* names a file in a way that holds on any machine. It is the path that the bot used, but one
that leads into or near the bot's own folder starts with `BESIDE` in the folder's place.
"""

import hashlib
import os
import stat
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path, PurePath

from splunk_env.bots.protocol import digest

BESIDE = "<bot>/"
MISSING = "missing"

plain_stat = os.stat
"""`os.stat` as it is before `tracking` replaces it."""


@dataclass(frozen=True)
class Places:
    """A bot's `folder`, the working folder `cwd` that it was loaded in, and a `root` of both.

    `home` is the working folder that its process starts in, which may differ on a worker.
    """

    folder: str
    cwd: str
    root: str
    home: str = field(default_factory=os.getcwd)

    def start_of(self, path: str, *, new: bool = False) -> str:
        """The folder from which a relative `path` leads somewhere, or to where it can be `new`."""
        wanted = PurePath(path).parent if new else path
        starts = (self.home, self.cwd, self.folder) if new else (self.cwd, self.folder)
        return next((start for start in starts if kind_of(Path(start, wanted))), self.home)

    def key(self, path: str) -> str:
        pure = PurePath(os.path.normpath(path))
        if pure.is_absolute() and self.root and pure.is_relative_to(self.root):
            return BESIDE + PurePath(os.path.relpath(pure, self.folder)).as_posix()
        return PurePath(path).as_posix()

    def locate(self, key: str) -> Path:
        if key.startswith(BESIDE):
            return Path(self.folder, key.removeprefix(BESIDE))
        return Path(self.start_of(key), key)

    def state(self, key: str) -> str:
        """A digest of a file's bytes or of a folder's names, or `MISSING`."""
        path = self.locate(key)
        try:
            status = plain_stat(path)
            if stat.S_ISDIR(status.st_mode):
                return digest(sorted({entry.name for entry in path.iterdir()} - {"__pycache__"}))
            if not stat.S_ISREG(status.st_mode):
                return "special"
            return _hashed(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        except (OSError, ValueError):
            return MISSING


def kind_of(path: Path) -> str | None:
    """`"folder"` or `"file"`, or `None` if nothing is there."""
    try:
        return "folder" if stat.S_ISDIR(plain_stat(path).st_mode) else "file"
    except (OSError, ValueError):
        return None


@lru_cache(4096)
def _hashed(path: Path, *_size_and_times: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]
