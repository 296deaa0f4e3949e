"""Lets a bot's relative paths find files in two folders.

A student writes `open("weights.npy")` and tests it in their own folder. The teacher then runs the
tournament from another one. So a relative path is looked for in the working folder first, and then
beside the bot. A new file is written to the working folder.

A process has only one working folder, and one bot may need both. Nor can the `tracker` rewrite a
path, since Python only tells it what is about to be opened. What it can do is change the working
folder at that moment, to whichever one has the file. That works for every library that opens files
through Python.
"""

import glob
import os
from collections.abc import Sequence
from pathlib import Path, PurePath

from splunk_agents.user.file_bot.places import Places

COMPILED_CODE_SUFFIXES = (".safetensors", ".onnx", ".h5")
"""Files that libraries open from compiled code, without Python's knowledge."""


class WorkingFolder:
    """Moves this process to the right folder for each relative path that a bot uses."""

    def __init__(self, places: Places) -> None:
        self._places = places
        self._is_chosen_by_bot = False

    def prepare_for(self, path: str, *, creates: bool) -> str:
        """Change to the folder from which the bot should use the relative `path`.

        Args:
            path: The path that the bot is about to use.
            creates: Whether the bot may be creating a file there.

        Returns:
            The path to record. It is made absolute if no folder was chosen for it.
        """
        is_dot = not PurePath(path).parts
        if self._is_chosen_by_bot or is_dot:
            return str(Path.cwd() / path)
        if creates:
            os.chdir(self._places.base_of_new(path))
        else:
            os.chdir(self._places.base_of_existing(path))
        return path

    def leave_to_bot(self) -> None:
        """Stop moving, because the bot has called `os.chdir` and expects that to hold."""
        self._is_chosen_by_bot = True


def starting_folder(places: Places, words: Sequence[str]) -> str:
    """The working folder to start a bot in, given the strings in its text.

    Compiled code opens a file without warning, so there is no chance to change folder first. A bot
    therefore starts in the folder that has the files which it names. If both folders have some,
    a file with one of the `COMPILED_CODE_SUFFIXES` decides, and otherwise the working folder wins.
    """
    for_compiled_code = [word for word in words if word.endswith(COMPILED_CODE_SUFFIXES)]
    for patterns in (for_compiled_code, words):
        for folder in (places.cwd, places.folder):
            if any(_matches_in(folder, pattern) for pattern in patterns):
                return folder
    return places.home


def _matches_in(folder: str, pattern: str) -> bool:
    """Whether a relative path or glob pattern matches anything in `folder`."""
    if PurePath(pattern).is_absolute() or "**" in pattern:
        return False
    return any(glob.iglob(pattern, root_dir=folder))  # noqa: PTH207
