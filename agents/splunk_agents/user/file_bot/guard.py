"""Run as a script, ends a bot's processes as soon as the pipe from their parent closes.

So they go even if the parent is killed. A thread in the bot's own process could not do this,
since a bot that is stuck in compiled code never lets another thread run.
It then removes the temporary file and folder that it was given.
"""

import os
import sys
from contextlib import suppress


def end_family(leader: int) -> None:
    """Kill a process that leads a group of its own, and all that it has started."""
    import psutil  # only now, since most guards never need it

    family = []
    with suppress(psutil.Error):
        family = [process := psutil.Process(leader), *process.children(recursive=True)]
    if sys.platform != "win32":  # the group also holds those whose parents have ended
        with suppress(OSError):
            os.killpg(leader, 9)
    for process in family:
        with suppress(psutil.Error):
            process.kill()


def clean_up(board: str, copies: str) -> None:
    import shutil

    shutil.rmtree(copies, ignore_errors=True)
    with suppress(OSError):
        os.unlink(board)  # noqa: PTH108


if __name__ == "__main__":
    os.read(0, 1)
    end_family(int(sys.argv[1]))
    clean_up(*sys.argv[2:])
