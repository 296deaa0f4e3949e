"""The copies of a bot's files that travel with it."""

import os
import platform
import warnings
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from splunk_agents.user.file_bot.places import BESIDE, Places, kind_of

LARGEST = 50 * 10**6
"""How many bytes of a bot's files are sent to a worker."""

_SMALL = 10 * 10**6


@dataclass(frozen=True, eq=False)
class Bundle:
    """The files of a bot in `folder`, which was loaded in the working folder `cwd` of `machine`.

    Paths are absolute text with forward slashes, since a worker may have another system.
    """

    folder: str
    cwd: str
    machine: str = field(default_factory=platform.node)
    contents: dict[str, bytes] = field(default_factory=dict, repr=False)

    @property
    def places(self) -> Places:
        """Where the originals are."""
        near = [Path(self.folder).parent, Path(self.cwd)]
        root = os.path.commonpath(near) if near[0].anchor == near[1].anchor else near[0]
        return Places(self.folder, self.cwd, str(root))

    def add_small(self, keys: Iterable[str]) -> None:
        """Take copies of the small files among `keys`. The rest wait until a worker lacks them."""
        for path in self._files(keys):
            with suppress(OSError):
                if path.as_posix() not in self.contents and path.stat().st_size <= _SMALL:
                    self._add(path)

    def add(self, keys: Iterable[str]) -> bool:
        """Take copies of these files, and of those in these folders. Says if it now has any."""
        added = False
        for path in self._files(keys):
            with suppress(OSError):
                if self._add(path):
                    added = True
                else:
                    warnings.warn(
                        f"{path} cannot be sent to a worker, as a bot's files may take "
                        f"{LARGEST // 10**6} MB in all; put the bot on a disk that the workers see",
                        stacklevel=2,
                    )
        return added

    def holds(self, key: str) -> bool:
        """Whether it has a copy of a file, though the original may have gone."""
        starts = [self.folder] if key.startswith(BESIDE) else [self.folder, self.cwd]
        paths = (Path(start, key.removeprefix(BESIDE)) for start in starts)
        return any(Path(os.path.normpath(path)).as_posix() in self.contents for path in paths)

    def laid_out(self, scratch: Path) -> Places:
        """The originals if this machine has them, and otherwise copies in the folder `scratch`."""
        if kind_of(Path(self.folder)) and all(map(self._is_here, self.contents)):
            return self.places

        def copy_of(path: str) -> Path:
            return scratch.resolve() / path.partition("/")[2].lstrip("/")

        for folder in (self.folder, self.cwd):
            copy_of(folder).mkdir(parents=True, exist_ok=True)
        for path, content in self.contents.items():
            copy_of(path).parent.mkdir(parents=True, exist_ok=True)
            copy_of(path).write_bytes(content)
        return Places(str(copy_of(self.folder)), str(copy_of(self.cwd)), str(scratch.resolve()))

    def _is_here(self, path: str) -> bool:
        with suppress(OSError):
            if self.machine == platform.node():  # a file that the bot writes to is still its own
                return Path(path).is_file()
            return Path(path).read_bytes() == self.contents[path]
        return False

    def _files(self, keys: Iterable[str]) -> list[Path]:
        """The files at `keys` that a worker may be given: those near the bot, and not hidden."""
        places, found = self.places, set[Path]()
        for key in keys:
            path = places.locate(key)
            if key.startswith(BESIDE) or not Path(key).is_absolute():
                with suppress(OSError):
                    found.update(path.iterdir() if kind_of(path) == "folder" else [path])
        return [
            path
            for path in sorted({Path(os.path.normpath(path)) for path in found})
            if os.path.isfile(path)  # noqa: PTH113 - `Path` raises on long names
            and any(_shows_in(top, path) for top in (self.folder, f"{self.folder}/..", self.cwd))
        ]

    def _add(self, path: Path) -> bool:
        name = path.as_posix()
        others = sum(len(content) for other, content in self.contents.items() if other != name)
        if fits := others + path.stat().st_size <= LARGEST:
            self.contents[name] = path.read_bytes()
        return fits


def _shows_in(folder: str, path: Path) -> bool:
    folder = os.path.normpath(folder)
    inside = path.is_relative_to(folder)
    return inside and not any(part.startswith(".") for part in path.relative_to(folder).parts)
