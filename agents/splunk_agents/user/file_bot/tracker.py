"""Follows the files that a bot uses, and leads a relative path to the folder that has its file.

Python announces every `open` to an audit hook before it happens, whichever library makes it. The
hook cannot change the path, so it changes the working folder.
"""

import glob
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import source_from_cache
from pathlib import Path, PurePath
from typing import Any

from splunk_agents.user.file_bot.places import Places, kind_of, plain_stat
from splunk_agents.user.libraries import is_library

READ, LOOKED, WROTE = "read", "looked", "wrote"
"""How a file was used. Compiled code may read what Python has only looked for."""

Report = Callable[[str, str], None]

READ_BY_COMPILED_CODE = (".safetensors", ".onnx", ".h5")

_IMPORT_SYSTEM = ("importlib", "_frozen_importlib", "pkg_resources")
_CACHES = (".nbi", ".nbc")  # Numba's

_active: list["_Tracker"] = []


class Usage:
    """The files that a bot depends on, by key, with their states when it first used them."""

    def __init__(self) -> None:
        self.files: dict[str, str] = {}
        self._read, self._outputs = set[str](), set[str]()

    def add(self, places: Places, key: str, how: str) -> None:
        """Note one use. A file that the bot writes before it has read it is only its output."""
        path = os.path.normpath(places.locate(key))
        if how == WROTE and path not in self._read:
            self._outputs.add(path)
            for other in [k for k in self.files if os.path.normpath(places.locate(k)) == path]:
                del self.files[other]
        elif path not in self._outputs:
            if how == READ:
                self._read.add(path)
            if key not in self.files:
                self.files[key] = places.state(key)


@contextmanager
def tracking(places: Places, words: Sequence[str], report: Report) -> Iterator[None]:
    """Run a bot whose text holds `words`, and `report` each key that it uses, and how."""
    _add_hook()
    tracker = _Tracker(places, report)
    os.chdir(_first_folder(places, words))
    stat, os.stat = os.stat, tracker.stat
    # Python's compiled copy of a module can miss an edit that is made within the same second.
    writes_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    sys.meta_path.append(tracker)
    _active.append(tracker)
    try:
        yield
    finally:
        _active.remove(tracker)
        sys.meta_path.remove(tracker)
        os.stat, sys.dont_write_bytecode = stat, writes_bytecode
        os.chdir(places.home)


class _Tracker:
    def __init__(self, places: Places, report: Report) -> None:
        self._places, self._report = places, report
        self._library_path, self._process = set(sys.path) - {places.folder}, os.getpid()
        self._told: set[tuple[str, str]] = set()
        self._leads = True  # until the bot chooses a working folder itself

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            path, _, flags = arguments
            how = WROTE if flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL) else READ
            self._use(path, how, new=bool(flags & os.O_CREAT))
        elif event in ("os.listdir", "os.scandir"):
            if not _caller().startswith(_IMPORT_SYSTEM):
                self._use("." if arguments[0] is None else arguments[0], READ)
        elif event == "sqlite3.connect":
            self._use(arguments[0], READ)
        elif event in ("os.mkdir", "os.rename", "os.remove"):
            self._use(arguments[0], WROTE, new=event == "os.mkdir")
        elif event == "import" and arguments[1]:  # a compiled module
            self._use(arguments[1], READ)
        elif event == "os.chdir" and _caller() != __name__:
            self._use(arguments[0], LOOKED)
            self._leads = False

    def stat(self, path: Any, **options: Any) -> os.stat_result:
        self._use(path, LOOKED)
        return plain_stat(path, **options)

    def find_spec(self, name: str, path: Sequence[str] | None, _: Any = None) -> ModuleSpec | None:
        """An import's last resort: the relative folders of `sys.path`, taken as beside the bot."""
        own = [f for f in path or sys.path if isinstance(f, str) and f not in self._library_path]
        folders, module = [str(Path(self._places.folder, f)) for f in own], name.rpartition(".")[2]
        for folder in folders:
            for file in (f"{module}.py", f"{module}/__init__.py"):
                self._use(Path(folder, file), LOOKED)
        return PathFinder.find_spec(name, folders)

    def _use(self, given: Any, how: str, *, new: bool = False) -> None:
        if not isinstance(given, str | bytes | os.PathLike) or is_library(
            path := os.fsdecode(given)
        ):
            return
        if not PurePath(path).is_absolute():
            path = self._lead(path, new)
        if path.endswith(".pyc"):
            with suppress(ValueError):
                path = source_from_cache(path)
        if is_library(path) or path.endswith(_CACHES) or os.getpid() != self._process:
            return
        key = self._places.key(path)
        if how == LOOKED and kind_of(self._places.locate(key)) == "folder":
            return
        if (key, how) not in self._told:
            self._told.add((key, how))
            self._report(key, how)

    def _lead(self, path: str, new: bool) -> str:
        """Go to the folder that a relative `path` is meant from. Gives a path to know it by."""
        if not self._leads or not PurePath(path).parts:
            return str(Path.cwd() / path)
        os.chdir(self._places.start_of(path, new=new))
        return path


def _first_folder(places: Places, words: Sequence[str]) -> str:
    """Compiled code announces nothing, so a bot starts where the files that it names are."""
    for names in ([word for word in words if word.endswith(READ_BY_COMPILED_CODE)], words):
        for folder in (places.cwd, places.folder):
            if any(_matches(name, folder) for name in names):
                return folder
    return places.home


def _matches(word: str, folder: str) -> bool:
    """Whether `word`, as a relative path or a pattern, leads to anything from `folder`."""
    relative = not PurePath(word).is_absolute() and "**" not in word
    return relative and any(glob.iglob(word, root_dir=folder))  # noqa: PTH207


def _caller() -> str:
    """The module whose code raised the event that is being heard."""
    return str(sys._getframe(3).f_globals.get("__name__"))


@cache
def _add_hook() -> None:
    """A hook cannot be removed, so one serves every tracker."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if _active:
            _active[-1].hear(event, arguments)

    sys.addaudithook(hook)
