"""Names a bot's files in a way that holds on any machine, and tells whether one has changed.

A *key* is such a name. It is the path that the bot used, except that an absolute path in or near
the bot's folder is written from that folder. For the bot `/class/ann/bot.py`:

    /class/ann/weights.npy    has the key    <bot>/weights.npy
    /class/shared/table.csv                  <bot>/../shared/table.csv
    data/book.txt                            data/book.txt
    /mnt/big/table.bin                       /mnt/big/table.bin

So keys stay valid when the class's folder is moved, or is copied to a worker. A file's *state* is a
hash of its contents. Tournaments store keys and states, so the format of neither may change.
"""

import hashlib
import os
import stat
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path, PurePath

from splunk_env.bots.protocol import digest

BESIDE = "<bot>/"
"""The start of a key that is written from the bot's own folder."""

MISSING = "missing"
"""The state of a path where there is no file."""

_SPECIAL = "special"  # The state of a pipe or a device, which must not be read.


@dataclass(frozen=True)
class Places:
    """The folders in which a bot's files are found on this machine.

    Attributes:
        folder: The folder that holds the bot's file.
        cwd: The working folder in which the user loaded the bot, or a worker's copy of it.
        root: A folder that contains both. Absolute paths within it count as near the bot.
        home: The working folder of this process. It differs from `cwd` on a worker.
    """

    folder: str
    cwd: str
    root: str
    home: str = field(default_factory=os.getcwd)

    def base_of_existing(self, path: str) -> str:
        """The folder in which the relative `path` exists. The working folder is tried first."""
        return self._first_that_has(path, [self.cwd, self.folder])

    def base_of_new(self, path: str) -> str:
        """The folder in which to create the relative `path`.

        That is the working folder, unless `path` lies in a subfolder that exists only elsewhere.
        """
        parent = str(PurePath(path).parent)
        return self._first_that_has(parent, [self.home, self.cwd, self.folder])

    def key(self, path: str) -> str:
        """The key of a path that the bot has used."""
        normal = PurePath(os.path.normpath(path))
        if normal.is_absolute() and self.root and normal.is_relative_to(self.root):
            return BESIDE + PurePath(os.path.relpath(normal, self.folder)).as_posix()
        return PurePath(path).as_posix()

    def locate(self, key: str) -> Path:
        """The path on this machine that `key` stands for."""
        if key.startswith(BESIDE):
            return Path(self.folder, key.removeprefix(BESIDE))
        return Path(self.base_of_existing(key), key)

    def state(self, key: str) -> str:
        """A hash of a file's bytes or of the names in a folder, or `MISSING`."""
        path = self.locate(key)
        try:
            status = path.stat()
            if stat.S_ISDIR(status.st_mode):
                names = {entry.name for entry in path.iterdir()} - {"__pycache__"}
                return digest(sorted(names))
            if not stat.S_ISREG(status.st_mode):
                return _SPECIAL
            version = status.st_size, status.st_mtime_ns, status.st_ctime_ns
            return _hash_of_file(path, version)
        except (OSError, ValueError):
            return MISSING

    def _first_that_has(self, path: str, folders: list[str]) -> str:
        for folder in folders:
            if exists(Path(folder, path)):
                return folder
        return self.home


# Any string in a bot's text may be tried as a path. `Path`'s own methods raise for one that is too
# long or is forbidden, while those of `os.path` just say no.
exists = os.path.exists
is_file = os.path.isfile
is_folder = os.path.isdir


@lru_cache(4096)
def _hash_of_file(path: Path, version: tuple[int, int, int]) -> str:
    """Hash a file. `version` only makes the cache miss once the file has been changed."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]
