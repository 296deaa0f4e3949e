"""The guard: a small process that kills the host if the parent dies.

The parent runs this file as a script, and holds the other end of its standard input without ever
writing to it. The operating system closes that pipe when the parent ends, even by `kill -9`. The
guard then kills the host and removes its temporary files.

A thread in the host could not do this job, because a bot that is stuck in compiled code never lets
another thread run. The guard imports as little as it can, since one is started with every host.
"""

import os
import signal
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import psutil


def kill_process_tree(leader_pid: int) -> None:
    """Kill a process that leads its own process group, and every process that it has started."""
    import psutil

    processes = []
    with suppress(psutil.Error):
        leader = psutil.Process(leader_pid)
        processes = [leader, *leader.children(recursive=True)]
    kill_group(leader_pid, processes)


def kill_group(leader_pid: int, processes: "list[psutil.Process]") -> None:
    """Kill the process group that `leader_pid` leads, and the listed descendants."""
    import psutil

    # The group includes orphans, which are no longer descendants. The list includes descendants
    # that have left the group. So both are needed.
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(leader_pid, signal.SIGKILL)
    for process in processes:
        with suppress(psutil.Error):
            process.kill()


def remove_temporary_files(board_path: str, copies_folder: str) -> None:
    """Remove the board's file and the copies of the bot's files, if they exist."""
    import shutil

    shutil.rmtree(copies_folder, ignore_errors=True)
    with suppress(OSError):
        os.unlink(board_path)  # noqa: PTH108


def _main(host_pid: str, board_path: str, copies_folder: str) -> None:
    os.read(sys.stdin.fileno(), 1)  # This returns when the pipe closes.
    kill_process_tree(int(host_pid))
    remove_temporary_files(board_path, copies_folder)


if __name__ == "__main__":
    _main(*sys.argv[1:])
