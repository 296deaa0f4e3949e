"""Decides when Python may use its cache of bytecode (`.pyc` files) while a bot runs.

Installed libraries use the cache as they do in any program, which makes them start much faster.
For a user's own modules there are two exceptions.

- **Outdated bytecode is not read.** Python compares only the source's size and its time in whole
  seconds, so it can miss a quick edit. A tournament would then store the old code's games under
  the new code's fingerprint.
- **No bytecode is written in the bot's folder.** The folder may be shared by a class, and a bot
  that lists it should see the same entries whoever has played before.

The tracker calls this module from its audit hook. An `OSError` raised there makes the file
operation fail, and Python's import system then carries on with the module's source.
"""

import errno
from contextlib import suppress
from importlib.util import source_from_cache
from pathlib import Path

from splunk_agents.user.file_bot.usage import Access
from splunk_agents.user.libraries import is_library


def source_if_bytecode(path: str) -> str:
    """The source file that a cached `.pyc` was compiled from. Any other path is returned as is."""
    if path.endswith(".pyc"):
        with suppress(ValueError):
            return source_from_cache(path)
    return path


def veto_unwanted_bytecode(path: str, access: Access, bot_folder: str) -> None:
    """Raise `OSError` if the import system should not use `path` as it is about to."""
    if access is Access.WROTE:
        is_vetoed = "__pycache__" in Path(path).parts and Path(path).is_relative_to(bot_folder)
    else:
        source = source_if_bytecode(path)
        is_vetoed = source != path and not is_library(source) and _is_outdated(path, source)
    if is_vetoed:
        raise PermissionError(errno.EACCES, "this bytecode is not used for a bot", path)


def _is_outdated(bytecode: str, source: str) -> bool:
    """Whether `source` may have changed since `bytecode` was written."""
    try:
        written = Path(bytecode).stat().st_mtime_ns
        status = Path(source).stat()
    except OSError:
        return False
    # Unpacking an archive sets a file's mtime back, but cannot do that to its ctime.
    return max(status.st_mtime_ns, status.st_ctime_ns) >= written
