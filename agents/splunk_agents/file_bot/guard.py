"""Run as a script, ends a bot's processes as soon as the pipe from their parent closes.

So they go even if the parent is killed. A thread in the bot's own process could not do this,
since a bot that is stuck in compiled code never lets another thread run.
"""

import os
import sys


def end_group(leader: int) -> None:
    """Kill a process that leads a group of its own, and all that it has started."""
    if sys.platform == "win32":
        import subprocess

        subprocess.run(["taskkill", "/F", "/T", "/PID", str(leader)], capture_output=True)
        return
    try:  # noqa: SIM105 - this script imports as little as it can
        os.killpg(leader, 9)
    except OSError:
        pass


if __name__ == "__main__":
    os.read(0, 1)
    end_group(int(sys.argv[1]))
