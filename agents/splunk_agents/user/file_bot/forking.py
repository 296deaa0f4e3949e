"""The parent's side of the `server`: starts it when it is needed, and has it fork hosts.

A process has one server, which lives until the last `with forking_hosts():` block ends. Every job
has such a block. A match or a tournament has another around all its jobs, so that they share the
server.

A host inherits the server's working folder and environment variables, and Python has read some of
those as the server started. So if either has changed since then, a new server takes over.
"""

import atexit
import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from subprocess import PIPE, STDOUT
from typing import IO, NamedTuple, cast

from splunk_agents.user.file_bot import server
from splunk_agents.user.file_bot.interpreters import PYTHON, host_environment
from splunk_agents.user.file_bot.server import Channel, Poll, Release, Request, Start

CAN_FORK = sys.platform == "linux"
"""Windows has no fork, and on macOS a fork can crash in the system's own libraries."""

_SERVER_PROGRAM = f"import {server.__name__} as server; server.main()"
_POLL_SECONDS = 0.002


class _Surroundings(NamedTuple):
    """What a new process inherits from this one."""

    working_folder: Path
    environment: dict[str, str]


class _ServerHandle:
    """A running server, which any thread may ask.

    Attributes:
        surroundings: What it was started in.
        is_closed: Whether the server has ended.
    """

    def __init__(self, surroundings: _Surroundings) -> None:
        our_end, its_end = socket.socketpair()
        for end in (our_end, its_end):
            end.settimeout(None)  # The user's program may have set a default timeout.
        self.surroundings = surroundings
        self.is_closed = False
        self._is_retired = False
        self._num_hosts = 0
        self._channel = Channel(our_end)
        self._lock = threading.RLock()
        # In a session of its own, the server survives a signal to the parent's process group.
        with its_end:
            self._process = subprocess.Popen(
                [*PYTHON, "-c", _SERVER_PROGRAM],
                stdin=its_end.fileno(),
                stdout=PIPE,
                stderr=STDOUT,
                env=surroundings.environment,
                start_new_session=True,
            )
        # Nobody reads this pipe. But the hosts inherit the server's `sys.stderr`, and that must
        # have been set up for a pipe, as theirs is.
        cast(IO[bytes], self._process.stdout).close()

    def start_host(self, start: Start, streams: Sequence[int]) -> int | None:
        """The process id of a new host, or `None` if the server could not fork one."""
        with self._lock:
            pid = self.ask(start, streams)
            if pid is not None:
                self._num_hosts += 1
            return pid

    def release_host(self, pid: int) -> None:
        with self._lock:
            self.ask(Release(pid))
            self._num_hosts -= 1
            self._close_if_unwanted()

    def retire(self) -> None:
        """End the server as soon as all its hosts have been released."""
        with self._lock:
            self._is_retired = True
            self._close_if_unwanted()

    def ask(self, request: Request, descriptors: Sequence[int] = ()) -> int | None:
        """The server's reply, or `None` if it has ended."""
        with self._lock:
            if self.is_closed:
                return None
            try:
                self._channel.send(request, descriptors)
                reply, _ = self._channel.receive()
            except (OSError, EOFError):
                self.close()
                return None
            except BaseException:  # After Ctrl-C, the next request would get this one's reply.
                self.close()
                raise
        return cast(int | None, reply)

    def close(self) -> None:
        """End the server, which first kills any hosts that it still has."""
        with self._lock:
            self.is_closed = True
            self._channel.hang_up()
            self._process.wait()

    def _close_if_unwanted(self) -> None:
        if self._is_retired and not self._num_hosts:
            self.close()


class ForkedHost:
    """A host that the server has forked. `launch.Child` describes its members."""

    def __init__(self, handle: _ServerHandle, pid: int, pipes: Sequence[int]) -> None:
        requests, replies, printed = pipes
        self._handle = handle
        self.pid = pid
        self.requests: IO[bytes] = os.fdopen(requests, "wb")
        self.replies: IO[bytes] = os.fdopen(replies, "rb")
        self.printed: IO[bytes] = os.fdopen(printed, "rb")

    def exit_status(self, wait: float) -> int | None:
        deadline = time.monotonic() + wait
        while (status := self._handle.ask(Poll(self.pid))) is None and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        return status

    def release(self) -> None:
        self._handle.release_host(self.pid)


class _SharedServer:
    """The one server of this process, and a count of the users that are keeping it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._handle: _ServerHandle | None = None

    def add_user(self) -> None:
        with self._lock:
            self._users += 1

    def remove_user(self) -> None:
        with self._lock:
            self._users -= 1
            if not self._users and self._handle is not None:
                self._handle.close()

    def handle(self) -> _ServerHandle:
        """The server, which is started unless a suitable one is running."""
        surroundings = _Surroundings(Path.cwd(), host_environment())
        with self._lock:
            running = self._handle
            if running is not None and not running.is_closed:
                if running.surroundings == surroundings:
                    return running
                running.retire()
            self._handle = _ServerHandle(surroundings)
            return self._handle


_shared_server = _SharedServer()


@contextmanager
def forking_hosts() -> Iterator[None]:
    """Keep the server until a `with` block ends. It is started only if a host is needed."""
    _shared_server.add_user()
    try:
        yield
    finally:
        _shared_server.remove_user()


@cache
def keep_forking_hosts() -> None:
    """As `forking_hosts`, for the life of this process. A worker has no block around its jobs."""
    _shared_server.add_user()
    atexit.register(_shared_server.remove_user)


def fork_host(board_path: str, copies_folder: str) -> ForkedHost | None:
    """Have the server fork a host. Returns `None` if it cannot."""
    if not CAN_FORK:
        return None
    handle = _shared_server.handle()
    stdin, requests = os.pipe()
    replies, stdout = os.pipe()
    printed, stderr = os.pipe()
    our_ends = [requests, replies, printed]
    its_ends = [stdin, stdout, stderr]
    pid = None
    try:
        pid = handle.start_host(Start(board_path, copies_folder), its_ends)
    finally:
        unused_ends = its_ends + our_ends if pid is None else its_ends
        for descriptor in unused_ends:
            os.close(descriptor)
    return None if pid is None else ForkedHost(handle, pid, our_ends)
