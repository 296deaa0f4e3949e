"""The server: a process that has imported all that a host needs, and forks a copy for each host.

Starting Python and importing NumPy takes far longer than a short job does, while a fork takes a few
milliseconds. Each copy is as good as a new process, because of what the server never does:

- It is not forked from the parent, and is never sent a seed, a view or a bot. So a host can find
  nothing about any deal in the memory that it inherits.
- It runs no bot's code, so no bot can leave anything behind for the next one.
- It starts no thread, and imports no library that does. Forking is unsafe after that.

The server is also the guard of all its hosts. Its standard input is a socket to the parent, which
closes when the parent ends, even by `kill -9`. The server then kills every host that is left.

`forking` is the parent's side of the conversation.
"""

import gc
import os
import pickle
import socket
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from splunk_agents.user.file_bot import guard, host

_STANDARD_STREAMS = 3


class Start(NamedTuple):
    """Fork a host, and reply with its process id, or with `None` if that is not possible.

    The host's standard input, output and error are sent with this request.

    Attributes:
        board_path: The file behind the host's board.
        copies_folder: Where any copies of the bot's files are.
    """

    board_path: str
    copies_folder: str


class Poll(NamedTuple):
    """Reply with a host's exit status, or with `None` if it is still running."""

    pid: int


class Release(NamedTuple):
    """Wait for a host that has been killed to end, and forget it."""

    pid: int


Request = Start | Poll | Release


class Channel:
    """One end of the socket between the parent and the server. The two take turns to send.

    Each message is pickled, and follows a single byte that carries any file descriptors.
    """

    def __init__(self, end: socket.socket) -> None:
        self._socket = end
        self._reader = end.makefile("rb")

    def send(self, message: object, descriptors: Sequence[int] = ()) -> None:
        socket.send_fds(self._socket, [b"."], descriptors)
        self._socket.sendall(pickle.dumps(message))

    def receive(self) -> tuple[object, list[int]]:
        """Wait for a message and its descriptors. Raises `EOFError` if the other end has closed."""
        _, descriptors, _, _ = socket.recv_fds(self._socket, 1, _STANDARD_STREAMS)
        try:
            return pickle.load(self._reader), descriptors
        except pickle.UnpicklingError:  # The sender ended in the middle of the message.
            raise EOFError from None

    def hang_up(self) -> None:
        """End the conversation, even if a forked process still holds a copy of this end."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self.close()

    def close(self) -> None:
        self._reader.close()
        self._socket.close()


def main() -> None:
    """Serve the parent until it hangs up. In each forked copy, go on to run a host."""
    # The garbage collector writes to the objects that it visits, which would make each host copy
    # the memory that it could share.
    gc.freeze()
    channel = Channel(socket.socket(fileno=os.dup(sys.stdin.fileno())))
    start = _Server(channel).serve()
    if start is not None:
        host.main(start.board_path)


def _fork() -> int | None:
    """As `os.fork`, but `None` if the system has no room for another process."""
    try:
        return os.fork()
    except OSError:
        return None


class _Server:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._hosts: dict[int, Start] = {}  # by process id
        self._exit_statuses: dict[int, int] = {}

    def serve(self) -> Start | None:
        """Answer requests. Returns a `Start` in each new host, and `None` in the server itself."""
        with suppress(EOFError, ConnectionError):
            while True:
                request, streams = self._channel.receive()
                match request:
                    case Start():
                        pid = _fork()
                        if pid == 0:
                            self._become_host(streams)
                            return request
                        for descriptor in streams:
                            os.close(descriptor)
                        if pid is not None:
                            self._hosts[pid] = request
                        self._channel.send(pid)
                    case Poll(pid):
                        self._channel.send(self._exit_status(pid, os.WNOHANG))
                    case Release(pid):
                        self._channel.send(self._exit_status(pid))
                        del self._hosts[pid], self._exit_statuses[pid]
        self._end_hosts()
        return None

    def _become_host(self, streams: list[int]) -> None:
        """Give this forked copy what a host gets when it is started as a new program."""
        # In a session of its own, the host can be killed with all its children.
        os.setsid()
        self._channel.close()
        for standard_descriptor, descriptor in enumerate(streams):
            os.dup2(descriptor, standard_descriptor)
            os.close(descriptor)

    def _exit_status(self, pid: int, wait_options: int = 0) -> int | None:
        if pid not in self._exit_statuses:
            ended, status = os.waitpid(pid, wait_options)
            if ended:
                self._exit_statuses[pid] = os.waitstatus_to_exitcode(status)
        return self._exit_statuses.get(pid)

    def _end_hosts(self) -> None:
        for pid, start in self._hosts.items():
            guard.kill_process_tree(pid)
            guard.remove_temporary_files(start.board_path, start.copies_folder)
