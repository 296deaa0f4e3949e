"""The record of the files that a bot depends on.

The host's `tracker` reports each file that the bot uses, and the parent collects those reports in
a `Usage`. A tournament stores the record with the job's results. On `--resume`, it plays the job
again if any recorded file has changed.
"""

import os
from enum import Enum

from splunk_agents.user.file_bot.places import Places


class Access(Enum):
    """How a bot used a file."""

    READ = "read"
    WROTE = "wrote"
    LOOKED = "looked"
    """It checked for the file or named it. Compiled code may then have read the file unseen."""


class Usage:
    """The files that a bot has depended on during one job.

    A file that the bot writes before it has read it, such as a log, is an output. Outputs are left
    out, or every run would look like a change to the bot.

    Attributes:
        files: The state of each file when the bot first used it, by key. A *state* is a hash of
            the contents, and a *key* is a name for the file that holds on any machine (`places`).
    """

    def __init__(self) -> None:
        self.files: dict[str, str] = {}
        # These two hold paths, because several keys can lead to the same file.
        self._read_paths: set[str] = set()
        self._output_paths: set[str] = set()

    def add(self, places: Places, key: str, access: Access) -> None:
        """Record one use of a file."""
        path = _path_of(places, key)
        if path in self._output_paths:
            return
        if access is Access.WROTE and path not in self._read_paths:
            self._output_paths.add(path)
            self._forget(places, path)
            return
        if access is Access.READ:
            self._read_paths.add(path)
        if key not in self.files:
            self.files[key] = places.state(key)

    def _forget(self, places: Places, path: str) -> None:
        for key in list(self.files):
            if _path_of(places, key) == path:
                del self.files[key]


def _path_of(places: Places, key: str) -> str:
    return os.path.normpath(places.locate(key))
