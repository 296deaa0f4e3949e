"""One process that runs a file bot, and the watchdog that holds it to its limits."""

import json
import mmap
import os
import pickle
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import IO, NamedTuple, cast

import numpy as np
import psutil

from splunk_agents.user.faults import Fault
from splunk_agents.user.file_bot import guard, host
from splunk_agents.user.file_bot.bundle import Bundle
from splunk_agents.user.file_bot.limits import Limits
from splunk_agents.user.file_bot.tracker import Usage
from splunk_env.support.arrays import Bytes
from splunk_env.support.errors import InputError
from splunk_env.support.processes import ONE_THREAD

LONGEST_OUTPUT = 32_000
"""How many bytes of a bot's printing are kept from one job."""

_PROGRAM = f"import sys, {host.__name__} as host; host.main(sys.argv[1])"
_TICK = 0.01
_WARM_UP_TIME = 600.0  # none of the bot's code runs then, and compiling may take a minute
_ENVIRONMENT = ONE_THREAD | {"PYTHONHASHSEED": "0", "PYTHONBREAKPOINT": "0", "PYTHONUTF8": "1"}


class Stop(NamedTuple):
    """The end of a process, while it was deciding the game in `row` of a batch."""

    row: int
    reason: str


class BotProcess:
    """Starts the host at once. None of the bot's own code runs before the first `request`.

    It takes batches of up to `games`, and adds to `output` and `usage`.
    """

    def __init__(
        self, limits: Limits, bundle: Bundle, games: int, output: bytearray, usage: Usage
    ) -> None:
        self._limits, self._output, self._usage, self._scratch = limits, output, usage, ("", "")
        try:
            with tempfile.NamedTemporaryFile(prefix="splunk-bot-", delete=False) as board:
                self._scratch = board.name, f"{board.name}-files"
                # A hole in the file would be a bus error when it is written to on a full disk.
                board.write(bytes(games + 1))
                board.flush()
                self.places = bundle.laid_out(Path(self._scratch[1]))
                self._board = mmap.mmap(board.fileno(), 0)
        except OSError as error:
            guard.clean_up(*self._scratch)
            raise InputError(
                f"a file bot needs room in the temporary folder ({error.strerror}); "
                "free some there, or set TMPDIR to another folder"
            ) from None

        start = partial(subprocess.Popen, stdin=PIPE, start_new_session=True)
        program = [sys.executable, "-P", "-c", _PROGRAM, board.name]
        self._host = start(program, stdout=PIPE, stderr=PIPE, env=os.environ | _ENVIRONMENT)
        program = [sys.executable, "-P", guard.__file__, str(self._host.pid), *self._scratch]
        self._guard = start(program, stdout=DEVNULL, stderr=DEVNULL)
        self._requests = cast(IO[bytes], self._host.stdin)
        self._replies = cast(IO[bytes], self._host.stdout)
        self._family = [psutil.Process(self._host.pid)]

        self._lock, self._closed = threading.Lock(), threading.Event()
        self._asked, self._rows, self._waiting = 0, range(0), False
        self._stop: Stop | None = None
        self.warnings: list[str] = []
        self._threads = [threading.Thread(target=f, daemon=True) for f in (self._watch, self._read)]
        for thread in self._threads:
            thread.start()

    @property
    def batched(self) -> bool:
        """Whether the last request went to a batched `act`."""
        return self._board[host.MODE] == host.BATCHED

    def request(self, message: object, rows: range) -> tuple[dict[int, Fault], Stop | None]:
        """Have the host answer `rows` of a batch. Gives their faults, and its end if it ended."""
        with self._lock:
            self._board[rows.start : rows.stop] = bytes([host.UNANSWERED]) * len(rows)
            self._board[host.MODE] = host.PREPARING
            self._asked, self._rows, self._waiting = self._asked + 1, rows, True
            if self._stop:  # between requests
                return {}, Stop(rows.start, self._stop.reason)
        faults = {}
        try:
            pickle.dump(message, self._requests, pickle.HIGHEST_PROTOCOL)
            self._requests.flush()
            while (reply := json.loads(self._replies.readline(10**5))) is not None:
                if isinstance(reply, dict):
                    self._usage.add(self.places, *next(iter(reply.items()), ()))
                elif isinstance(reply, str):
                    self.warnings.append(_tidy(reply))
                else:
                    row, reason, traceback = reply
                    fault = Fault(_tidy(reason), _tidy(traceback))
                    faults[row if row in rows else rows.start] = fault
        except (OSError, ValueError, TypeError):
            with suppress(subprocess.TimeoutExpired):
                self._host.wait(1)
            self._end(_how_it_ended(self._host.poll()))
        with self._lock:
            self._waiting = False
        return faults, self._stop

    def answers(self, rows: range) -> Bytes:
        """What the host has written for `rows`."""
        return np.frombuffer(self._board[rows.start : rows.stop], np.int8)

    def close(self) -> None:
        """End the process, and all that it has started."""
        self._closed.set()
        self._threads[0].join()
        self._end("closed")
        self._guard.kill()
        for process in (self._guard, self._host):
            process.wait()
        self._threads[1].join(1)
        for pipe in (self._guard.stdin, self._requests, self._replies):
            with suppress(OSError):
                cast(IO[bytes], pipe).close()
        self._board.close()
        guard.clean_up(*self._scratch)

    def _end(self, reason: str, at: tuple[int, int, int] | None = None) -> None:
        """Kill the process, unless it has ended already or has moved on from `at`."""
        with self._lock:
            if self._stop or (at is not None and at != self._doing()):
                return
            self._stop = Stop(self._doing()[2], reason)
        guard.end_family(self._host.pid)
        for process in self._family:
            with suppress(psutil.Error):
                process.kill()

    def _doing(self) -> tuple[int, int, int]:
        """The request that is awaited (0 if none is), the host's mode, and the row it is at."""
        rows = self._rows
        row = self._board.find(bytes([host.UNANSWERED]), rows.start, rows.stop)
        last = max(rows.stop - 1, 0)
        return self._asked * self._waiting, self._board[host.MODE], last if row < 0 else row

    def _watch(self) -> None:
        limits, before, spent, ticks = self._limits, None, 0.0, 0
        then = time.monotonic()
        while not self._closed.wait(_TICK) and not self._stop:
            now, doing, ticks = time.monotonic(), self._doing(), ticks + 1
            # A long gap means that the whole machine stood still, which is not the bot's fault.
            spent = spent + min(now - then, 0.2) if doing == before else 0.0
            then, before = now, doing
            allowed, task = {
                host.WARMING_UP: (_WARM_UP_TIME, "to load its libraries"),
                host.PLAIN: (limits.move_time, "over one decision"),
                host.BATCHED: (limits.batch_time(len(self._rows)), "over one batch"),
            }.get(doing[1], (limits.start_time, "to start"))
            if ticks % 25 == 0:
                with suppress(psutil.Error):
                    self._family = [self._family[0], *self._family[0].children(recursive=True)]
            if self._host.poll() is not None and not doing[0]:
                self._end(_how_it_ended(self._host.returncode))
            elif self._holds_more_than(limits.memory * 1e9):
                self._end(f"it used more than {limits.memory:g} GB of memory")
            elif doing[0] and spent > allowed:
                self._end(f"it took more than {allowed:g} s {task}", at=doing)

    def _holds_more_than(self, most: float) -> bool:
        def total(measure: Callable[[psutil.Process], int]) -> int:
            size = 0
            for process in self._family:
                with suppress(psutil.Error):
                    size += measure(process)
            return size

        if total(lambda process: process.memory_info().rss) <= most:
            return False
        # Forked processes share pages. Counting each page once is slower, so it comes second.
        return len(self._family) == 1 or total(_share_of_memory) > most

    def _read(self) -> None:
        """Keep the start of what the bot prints. The rest is read too, or the bot would block."""
        with cast(IO[bytes], self._host.stderr) as printed:
            while text := os.read(printed.fileno(), 2**16):
                self._output += text[: LONGEST_OUTPUT - len(self._output)]


def _share_of_memory(process: psutil.Process) -> int:
    try:
        memory = process.memory_full_info()
    except psutil.AccessDenied:  # macOS tells this to root alone, so shared pages count in full
        return process.memory_info().rss
    return int(getattr(memory, "pss", memory.uss))


def _tidy(text: object) -> str:
    """A bot's own words, without what would upset a terminal or a file."""
    return "".join(c if c.isprintable() or c == "\n" else "\ufffd" for c in str(text))


def _how_it_ended(status: int | None) -> str:
    if status is None:
        return "its process stopped answering"
    if status < 0:
        return f"its process was ended by signal {-status}"
    return f"its process exited with status {status}"
