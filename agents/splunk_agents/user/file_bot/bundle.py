"""Copies of a bot's files, which travel with it to workers on other machines.

A worker that can see the original files uses those. Any other worker unpacks the copies into a
temporary folder, in the same layout.

The bundle starts with the small files that the bot's text imports or names. If a worker then finds
that the bot needs another file, `run_jobs` adds that file and has the job played again.
"""

import os
import platform
import warnings
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from splunk_agents.user.file_bot.places import BESIDE, Places, exists, is_file, is_folder

MAX_BUNDLE_BYTES = 50 * 10**6

_MAX_SMALL_FILE_BYTES = 10 * 10**6


@dataclass(frozen=True, eq=False)
class Bundle:
    """A bot's files, and where they came from.

    Paths are absolute and are written with forward slashes, since a worker may run another
    operating system.

    Attributes:
        folder: The folder that holds the bot's file.
        cwd: The working folder in which the user loaded the bot.
        machine: The name of the user's machine.
        contents: The bytes of each file that has been copied, by its original path.
    """

    folder: str
    cwd: str
    machine: str = field(default_factory=platform.node)
    contents: dict[str, bytes] = field(default_factory=dict, repr=False)

    @property
    def places(self) -> Places:
        """Where the original files are."""
        above_bot = Path(self.folder).parent
        on_same_drive = above_bot.anchor == Path(self.cwd).anchor
        root = os.path.commonpath([above_bot, self.cwd]) if on_same_drive else str(above_bot)
        return Places(self.folder, self.cwd, root)

    def add_small(self, keys: Iterable[str]) -> None:
        """Copy the small files among `keys`. A large one is not sent until a worker lacks it."""
        for path in self._sendable_files(keys):
            with suppress(OSError):
                is_new = path.as_posix() not in self.contents
                if is_new and path.stat().st_size <= _MAX_SMALL_FILE_BYTES:
                    self._copy_if_room(path)

    def add(self, keys: Iterable[str]) -> bool:
        """Copy the files at `keys`, and warn of any that do not fit.

        Returns:
            Whether any file was copied.
        """
        copied_any = False
        for path in self._sendable_files(keys):
            with suppress(OSError):
                if self._copy_if_room(path):
                    copied_any = True
                else:
                    warnings.warn(
                        f"{path} cannot be sent to a worker, as a bot's files may take "
                        f"{MAX_BUNDLE_BYTES // 10**6} MB in all; "
                        "put the bot on a disk that the workers see",
                        stacklevel=2,
                    )
        return copied_any

    def holds(self, key: str) -> bool:
        """Whether the bundle has a copy of a file. The original need not exist any more."""
        bases = [self.folder] if key.startswith(BESIDE) else [self.folder, self.cwd]
        relative_path = key.removeprefix(BESIDE)
        return any(_normal(Path(base, relative_path)).as_posix() in self.contents for base in bases)

    def unpack(self, destination: Path) -> Places:
        """Make the bot's files available on this machine, and return where they are.

        The copies are written to the folder `destination` only if the originals are not here.
        """
        if exists(self.folder) and all(self._original_is_here(path) for path in self.contents):
            return self.places

        root = destination.resolve()
        folder = _moved_under(root, self.folder)
        cwd = _moved_under(root, self.cwd)
        folder.mkdir(parents=True, exist_ok=True)
        cwd.mkdir(parents=True, exist_ok=True)
        for path, content in self.contents.items():
            copy = _moved_under(root, path)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)
        return Places(str(folder), str(cwd), str(root))

    def _original_is_here(self, path: str) -> bool:
        if self.machine == platform.node():
            return is_file(path)  # The bytes may differ here, if the bot writes to its own file.
        try:
            return Path(path).read_bytes() == self.contents[path]
        except OSError:
            return False

    def _sendable_files(self, keys: Iterable[str]) -> list[Path]:
        """The files at `keys` that a worker may be given. A folder stands for the files in it."""
        places = self.places
        paths: set[Path] = set()
        for key in keys:
            if Path(key).is_absolute():  # The file is nowhere near the bot.
                continue
            path = places.locate(key)
            with suppress(OSError):
                paths.update(map(_normal, path.iterdir() if is_folder(path) else [path]))
        return [path for path in sorted(paths) if is_file(path) and self._may_send(path)]

    def _may_send(self, path: Path) -> bool:
        """Whether a file is near the bot and not hidden. Private keys and the like stay at home."""
        allowed_folders = [Path(self.folder), Path(self.folder, ".."), Path(self.cwd)]
        return any(_is_visible_in(_normal(folder), path) for folder in allowed_folders)

    def _copy_if_room(self, path: Path) -> bool:
        """Copy a file, in the place of any earlier copy. Returns whether there was room for it."""
        name = path.as_posix()
        other_bytes = sum(len(content) for other, content in self.contents.items() if other != name)
        if other_bytes + path.stat().st_size > MAX_BUNDLE_BYTES:
            return False
        self.contents[name] = path.read_bytes()
        return True


def _normal(path: Path) -> Path:
    """Remove any `..` from a path. Unlike `Path.resolve`, this does not follow links."""
    return Path(os.path.normpath(path))


def _moved_under(root: Path, path: str) -> Path:
    """Turn `/class/bot.py` or `C:/class/bot.py` into `root/class/bot.py`."""
    without_drive = path.partition("/")[2]
    return root / without_drive.lstrip("/")


def _is_visible_in(folder: Path, path: Path) -> bool:
    """Whether `path` lies within `folder`, with no hidden file or folder on the way."""
    if not path.is_relative_to(folder):
        return False
    return not any(part.startswith(".") for part in path.relative_to(folder).parts)
