"""Starts a host, and cleans up after it.

A job's host is forked from the `server`. Where that is not possible, the host is started as a new
program, with a `guard` of its own.
"""

import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import IO, Protocol, cast

from splunk_agents.user.file_bot import guard, host
from splunk_agents.user.file_bot.bundle import Bundle
from splunk_agents.user.file_bot.forking import fork_host
from splunk_agents.user.file_bot.interpreters import PYTHON, host_environment
from splunk_agents.user.file_bot.protocol import Board
from splunk_env.support.errors import InputError

_HOST_PROGRAM = f"import sys, {host.__name__} as host; host.main(sys.argv[1])"


class Child(Protocol):
    """A host's process, however it was started. `HostHandle` describes the attributes."""

    pid: int
    requests: IO[bytes]
    replies: IO[bytes]
    printed: IO[bytes]

    def exit_status(self, wait: float) -> int | None:
        """The exit status, or `None` if the host is still running after `wait` seconds."""

    def release(self) -> None:
        """Wait for the host to end, once it has been killed, and stop guarding it."""


class HostHandle:
    """The parent's handle on a newly started host, which is waiting for its first request.

    Attributes:
        pid: The host's process id.
        requests: The pipe to the host.
        replies: The pipe from the host.
        printed: The pipe that carries whatever the bot prints. Its reader must close it.
        board: The memory that is shared with the host.
        places: Where the bot's files are on this machine.
    """

    def __init__(self, bundle: Bundle, max_games: int, *, may_fork: bool) -> None:
        """Start a host for the bot whose files are in `bundle`, and batches up to `max_games`."""
        self._board_path = ""
        self._copies_folder = ""
        try:
            self.board = self._create_board(max_games)
            self.places = bundle.unpack(Path(self._copies_folder))
        except OSError as error:
            guard.remove_temporary_files(self._board_path, self._copies_folder)
            raise InputError(
                f"a file bot needs room in the temporary folder ({error.strerror}); "
                "free some there, or set TMPDIR to another folder"
            ) from None

        forked = fork_host(self._board_path, self._copies_folder) if may_fork else None
        self._child: Child = forked or _SpawnedHost(self._board_path, self._copies_folder)
        self.pid = self._child.pid
        self.requests = self._child.requests
        self.replies = self._child.replies
        self.printed = self._child.printed

    def exit_status(self, wait: float = 0.0) -> int | None:
        """The host's exit status, or `None` if it is still running after `wait` seconds."""
        return self._child.exit_status(wait)

    def close(self) -> None:
        """Release the process, the pipes and the temporary files, once the host has been killed."""
        self._child.release()
        for pipe in (self.requests, self.replies):
            with suppress(OSError):
                pipe.close()
        self.board.close()
        guard.remove_temporary_files(self._board_path, self._copies_folder)

    def _create_board(self, max_games: int) -> Board:
        with tempfile.NamedTemporaryFile(prefix="splunk-bot-", delete=False) as file:
            self._board_path = file.name
            self._copies_folder = f"{file.name}-files"
            # Every byte is written now. With a sparse file, a full disk would show up later, as
            # a bus error in whichever process wrote to the board.
            file.write(Board.blank(max_games))
            file.flush()
            return Board(file.fileno())


class _SpawnedHost:
    """A host that is started as a new program, and its guard. `Child` describes its members."""

    def __init__(self, board_path: str, copies_folder: str) -> None:
        self._host = _start_host(board_path)
        self._guard = _start_guard(self._host.pid, board_path, copies_folder)
        self.pid = self._host.pid
        self.requests = cast(IO[bytes], self._host.stdin)
        self.replies = cast(IO[bytes], self._host.stdout)
        self.printed = cast(IO[bytes], self._host.stderr)

    def exit_status(self, wait: float) -> int | None:
        if wait:
            with suppress(subprocess.TimeoutExpired):
                self._host.wait(wait)
        return self._host.poll()

    def release(self) -> None:
        self._guard.kill()
        self._guard.communicate()  # This also closes its pipe.
        self._host.wait()


def _start_host(board_path: str) -> subprocess.Popen[bytes]:
    # In a session of its own, the host gets no Ctrl-C, and can be killed with all its children.
    return subprocess.Popen(
        [*PYTHON, "-c", _HOST_PROGRAM, board_path],
        stdin=PIPE,
        stdout=PIPE,
        stderr=PIPE,
        env=host_environment(),
        start_new_session=True,
    )


def _start_guard(host_pid: int, board_path: str, copies_folder: str) -> subprocess.Popen[bytes]:
    # In a session of its own, the guard survives a signal to the parent's process group.
    return subprocess.Popen(
        [*PYTHON, guard.__file__, str(host_pid), board_path, copies_folder],
        stdin=PIPE,
        stdout=DEVNULL,
        stderr=DEVNULL,
        start_new_session=True,
    )
