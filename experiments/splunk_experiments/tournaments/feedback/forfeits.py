"""An entrant's forfeits, without anything that may be another student's.

A bot's errors are its own, with one exception: it may import a classmate's file, and a traceback
quotes the code that it passes through. So a traceback is shown only as far as it stays in the
entrant's own files and in installed libraries. If it leaves them, the error's message is withheld
too. What a bot printed is never on a page.
"""

import os
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path, PurePath

import splunk_env
from splunk_experiments.matches.forfeits import ForfeitGroup, merged
from splunk_experiments.tournaments.entrants import Entrant

WITHHELD = "[The rest is left out, because it is in a file that may be someone else's.]"

_FRAME = re.compile(r'^[ |]+File "(?P<path>.*)", line \d+', re.MULTILINE)
_LIBRARY_FOLDERS = (Path(os.__file__).parent, Path(splunk_env.__file__).parent)
_PACKAGE_FOLDER_NAMES = {"site-packages", "dist-packages"}


@dataclass(frozen=True)
class OwnFiles:
    """Says which files belong to an entrant.

    Attributes:
        file: The name of the bot's file, without its folder.
        owns_folder: Whether no other entrant is in that folder or below it.
    """

    file: str
    owns_folder: bool

    def includes(self, path: str) -> bool:
        """Whether a frame's file is one of these. A traceback names it from the bot's folder."""
        normal = PurePath(os.path.normpath(path))
        is_in_folder = not normal.anchor and ".." not in normal.parts
        return path == self.file or (self.owns_folder and is_in_folder)


def own_files(field: Iterable[Entrant]) -> dict[str, OwnFiles]:
    """The files of each entrant, by its name. Only a file bot's entry is ever of use."""
    paths = {
        entrant.name: PurePath(os.path.normpath((entrant.entry.base or Path()) / entrant.name))
        for entrant in field
    }
    entrants_below = Counter(folder for path in paths.values() for folder in path.parents)
    return {
        name: OwnFiles(path.name, owns_folder=entrants_below[path.parent] == 1)
        for name, path in paths.items()
    }


def private_forfeits(groups: list[ForfeitGroup], own: OwnFiles) -> list[ForfeitGroup]:
    """One entrant's forfeits as its page may show them, with the commonest reason first."""
    shown = [replace(group, traceback=_own_part(group.traceback, own)) for group in groups]
    if not any(WITHHELD in group.traceback for group in shown):
        return shown

    def may_be_anothers(group: ForfeitGroup) -> bool:
        # Only some errors are stored with a traceback, and the others could be from anywhere.
        return WITHHELD in group.traceback or not group.traceback

    return merged(_without_message(group) if may_be_anothers(group) else group for group in shown)


def _own_part(traceback: str, own: OwnFiles) -> str:
    """`traceback` up to its first frame that is neither the entrant's nor a library's."""
    frames = list(_FRAME.finditer(traceback))
    if not frames:
        return ""
    # A long traceback is stored without its start, so it may begin with a line from any file.
    start = 0 if traceback.startswith("Traceback") else frames[0].start()
    for frame in frames:
        if not (own.includes(frame["path"]) or _is_library(frame["path"])):
            return traceback[start : frame.start()] + WITHHELD
    return traceback[start:]


def _is_library(path: str) -> bool:
    """Whether a frame's file is installed, or is no file at all, as in `<frozen importlib>`."""
    file = Path(path)
    if path.startswith("<") or _PACKAGE_FOLDER_NAMES.intersection(file.parts):
        return True
    return any(file.is_relative_to(folder) for folder in _LIBRARY_FOLDERS)


def _without_message(group: ForfeitGroup) -> ForfeitGroup:
    culprit, raised, _ = group.reason.partition(" raised ")
    return replace(group, reason=f"{culprit} raised an error") if raised else group
