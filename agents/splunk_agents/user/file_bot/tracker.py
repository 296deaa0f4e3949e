"""Sees which files a running bot uses.

Hashing the bot's whole folder would be simpler, but a class often shares one folder, and editing
one bot must not replay everyone's games. Reading the bot's text is not enough either, because a
path can be computed. So the tracker watches the bot as it runs, in three ways:

1. **An audit hook** (`sys.addaudithook`) hears of every file that is opened and every folder that
   is listed, whichever library does it. This catches nearly everything.
2. **A wrapper around `os.stat`** hears of `os.path.exists` and its relatives, for which Python has
   no audit event. A bot that plays differently when a file is absent depends on that file too.
3. **An import finder**, last in line, hears of a module that could not be found. The bot must be
   played again once that module has been supplied.

All three call `_Tracker._use`. That points the `WorkingFolder` at the file if its path is relative,
and reports the file unless it belongs to a library.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path, PurePath
from types import ModuleType
from typing import Any

from splunk_agents.user.file_bot.bytecode import source_if_bytecode, veto_unwanted_bytecode
from splunk_agents.user.file_bot.places import Places, is_folder
from splunk_agents.user.file_bot.usage import Access
from splunk_agents.user.file_bot.working_folder import WorkingFolder, starting_folder
from splunk_agents.user.libraries import is_library

Report = Callable[[str, Access], None]
"""Is told a file's key, and how the bot is about to use the file."""

_WRITING_FLAGS = os.O_WRONLY | os.O_TRUNC | os.O_EXCL
_IMPORT_SYSTEM_MODULES = ("importlib", "_frozen_importlib", "pkg_resources")
_NUMBA_CACHE_SUFFIXES = (".nbi", ".nbc")

_active_trackers: list["_Tracker"] = []


@contextmanager
def tracking(places: Places, words: Sequence[str], report: Report) -> Iterator[None]:
    """Track a bot that runs in this process during a `with` block, and undo everything afterwards.

    Args:
        places: Where the bot's files are.
        words: The strings in the bot's text that could be paths.
        report: Called once for each file and each way in which the bot uses it.
    """
    _install_audit_hook()
    os.chdir(starting_folder(places, words))
    tracker = _Tracker(places, report)
    real_stat = os.stat

    def tracked_stat(path: Any, **options: Any) -> os.stat_result:
        if tracker in _active_trackers:  # A module may have kept this function after the block.
            tracker.on_stat(path)
        return real_stat(path, **options)

    os.stat = tracked_stat
    sys.meta_path.append(tracker)
    _active_trackers.append(tracker)
    try:
        yield
    finally:
        _active_trackers.remove(tracker)
        sys.meta_path.remove(tracker)
        os.stat = real_stat
        os.chdir(places.home)


@cache
def _install_audit_hook() -> None:
    """Install one hook for the life of the process, since Python cannot remove a hook."""

    def audit_hook(event: str, arguments: tuple[Any, ...]) -> None:
        if _active_trackers:
            _active_trackers[-1].on_audit_event(event, arguments)

    sys.addaudithook(audit_hook)


class _ThreadState(threading.local):
    in_tracker = False
    """Whether this thread is running the tracker, whose own use of files must not be tracked."""


class _Tracker:
    def __init__(self, places: Places, report: Report) -> None:
        self._places = places
        self._report = report
        self._working_folder = WorkingFolder(places)
        self._library_import_folders = set(sys.path) - {places.folder}
        self._pid = os.getpid()
        self._reported: set[tuple[str, Access]] = set()
        self._thread = _ThreadState()

    def on_audit_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Handle an event just before it happens. Python's "audit events table" lists them."""
        match event:
            case "open":
                path, _, flags = arguments
                access = Access.WROTE if flags & _WRITING_FLAGS else Access.READ
                if _is_raised_by_import_system():
                    self._check_bytecode(path, access)
                self._use(path, access, creates=bool(flags & os.O_CREAT))
            case "os.listdir" | "os.scandir":
                # Every import lists the bot's folder. If that counted, a new classmate's file
                # would be a change to this bot.
                if not _is_raised_by_import_system():
                    folder = arguments[0]
                    self._use("." if folder is None else folder, Access.READ)
            case "sqlite3.connect":
                self._use(arguments[0], Access.READ)
            case "os.mkdir":
                if _is_raised_by_import_system():
                    self._check_bytecode(arguments[0], Access.WROTE)
                self._use(arguments[0], Access.WROTE, creates=True)
            case "os.rename" | "os.remove":
                self._use(arguments[0], Access.WROTE)
            case "import":
                extension_file = arguments[1]  # It is `None` unless the module is compiled.
                self._use(extension_file, Access.READ)
            case "os.chdir" if not self._thread.in_tracker:
                self._use(arguments[0], Access.LOOKED)
                self._working_folder.leave_to_bot()

    def on_stat(self, path: object) -> None:
        self._use(path, Access.LOOKED)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """Look for a module that no other finder has found, and record where it would be.

        A relative folder, as in `sys.path.append("lib")`, is taken to be beside the bot.
        """
        folders = [
            str(Path(self._places.folder, folder))
            for folder in path or sys.path
            if isinstance(folder, str) and folder not in self._library_import_folders
        ]
        module = name.rpartition(".")[2]
        for folder in folders:
            self._use(Path(folder, f"{module}.py"), Access.LOOKED)
            self._use(Path(folder, module, "__init__.py"), Access.LOOKED)
        return PathFinder.find_spec(name, folders)

    def _use(self, target: object, access: Access, *, creates: bool = False) -> None:
        """Handle the bot's use of `target`, which is ignored unless it is a path."""
        if self._thread.in_tracker or not isinstance(target, str | bytes | os.PathLike):
            return
        path = os.fsdecode(target)
        if is_library(path):
            return
        with self._untracked():
            if not PurePath(path).is_absolute():
                path = self._working_folder.prepare_for(path, creates=creates)
            # Python reads a module's bytecode in the place of its source, which is what counts.
            self._report_once(source_if_bytecode(path), access)

    def _check_bytecode(self, target: object, access: Access) -> None:
        if isinstance(target, str) and not is_library(target):
            with self._untracked():
                veto_unwanted_bytecode(target, access, self._places.folder)

    @contextmanager
    def _untracked(self) -> Iterator[None]:
        was_in_tracker = self._thread.in_tracker
        self._thread.in_tracker = True
        try:
            yield
        finally:
            self._thread.in_tracker = was_in_tracker

    def _report_once(self, path: str, access: Access) -> None:
        if is_library(path) or path.endswith(_NUMBA_CACHE_SUFFIXES):
            return
        if os.getpid() != self._pid:  # A process that the bot has forked has no pipe to report to.
            return
        key = self._places.key(path)
        if access is Access.LOOKED and is_folder(self._places.locate(key)):
            return  # Checking that a folder exists does not depend on what is in it.
        if (key, access) not in self._reported:
            self._reported.add((key, access))
            self._report(key, access)


def _is_raised_by_import_system() -> bool:
    """Whether the current audit event came from Python's search for modules or their metadata.

    The event itself looks the same as when a bot lists its own folder, so only the caller tells.
    """
    # Frame 0 is this function, 1 is `on_audit_event`, 2 is `audit_hook`, and 3 raised the event.
    caller = sys._getframe(3).f_globals.get("__name__")
    return str(caller).startswith(_IMPORT_SYSTEM_MODULES)
