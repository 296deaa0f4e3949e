"""The watchdog: a thread in the parent that kills a host when it passes a limit.

The host sends no message after each decision, which would be slow. Instead the watchdog looks at
the board many times a second. If the board shows the same activity for longer than the limit
allows, the bot is stuck. Killing the host closes its pipe, which wakes the parent's main thread.

While the board says that the host is doing `setup_work`, such as compiling, the bot's clock stands
still. That time goes on a second clock, which has a much longer limit.
"""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import psutil

from splunk_agents.user.file_bot.family import Family
from splunk_agents.user.file_bot.launch import HostHandle
from splunk_agents.user.file_bot.limits import Limits
from splunk_agents.user.file_bot.protocol import Phase

# Each tick interrupts the games, so the watchdog ticks only as often as the move time calls for.
_TICKS_PER_MOVE_TIME = 25
_SHORTEST_TICK_SECONDS = 0.01
_LONGEST_TICK_SECONDS = 0.04

_SECONDS_BETWEEN_CHILD_SEARCHES = 0.25

_STALL_SECONDS = 0.2
"""A longer gap between ticks means that the whole machine stalled, so the rest is not counted."""

_MAX_SETUP_SECONDS = 600.0
"""The limit on setup work within one activity. Compiling or solving can take minutes."""


class Stop(NamedTuple):
    """Why a host ended, and the row of the game that it was deciding."""

    row: int
    reason: str


class _Activity(NamedTuple):
    """What the host is working on. The clocks start again whenever this changes.

    Attributes:
        request: The number of the request under way, or `None` between requests.
        phase: The host's `Phase`.
        row: The game that it is deciding.
    """

    request: int | None
    phase: int
    row: int


@dataclass
class _Clocks:
    """The seconds spent on the current activity, by the bot itself and on setup work."""

    bot: float = 0.0
    setup: float = 0.0


class _TimeLimit(NamedTuple):
    """A limit, and the words that complete the message "it took more than N s ..."."""

    seconds: float
    task: str


class Watchdog:
    """Watches one host from now until `close`.

    Attributes:
        stop: Why the host ended, or `None` while it runs.
    """

    def __init__(self, host: HostHandle, limits: Limits) -> None:
        self.stop: Stop | None = None
        self._host = host
        self._limits = limits
        self._family = Family(host.pid)

        self._lock = threading.Lock()  # It protects `stop`, `_request` and `_rows`.
        self._request_numbers = count()
        self._request: int | None = None
        self._rows = range(0)

        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    def begin_request(self, rows: range) -> Stop | None:
        """Clear the board and start the clock. Returns a `Stop` if the host has already ended."""
        with self._lock:
            self._host.board.clear(rows)
            self._request = next(self._request_numbers)
            self._rows = rows
            return self.stop

    def end_request(self) -> None:
        """Stop the clock."""
        with self._lock:
            self._request = None

    def kill(self, reason: str, only_during: _Activity | None = None) -> None:
        """Kill the host and its descendants, and record `reason`, unless it has already ended.

        With `only_during`, the host is spared if it has just moved on from that activity.
        """
        with self._lock:
            if self.stop:
                return
            activity = self._activity()
            if only_during is not None and activity != only_during:
                return
            self.stop = Stop(activity.row, reason)
        self._family.kill()

    def close(self) -> None:
        """Stop watching, and kill the host."""
        self._closed.set()
        self._thread.join()
        self.kill("closed")

    def _activity(self) -> _Activity:
        board = self._host.board
        row = board.current_row(self._rows)
        return _Activity(self._request, board.phase, row)

    def _watch(self) -> None:
        previous_activity = None
        previous_time = time.monotonic()
        clocks = _Clocks()
        tick_seconds = _tick_seconds(self._limits)
        ticks_between_searches = round(_SECONDS_BETWEEN_CHILD_SEARCHES / tick_seconds)
        for tick in count(1):
            if self._closed.wait(tick_seconds) or self.stop:
                return
            now = time.monotonic()
            activity = self._activity()
            elapsed = min(now - previous_time, _STALL_SECONDS)
            if activity != previous_activity:
                clocks = _Clocks()
            elif self._host.board.is_setting_up:
                clocks.setup += elapsed
            else:
                clocks.bot += elapsed
            previous_activity = activity
            previous_time = now

            if tick % ticks_between_searches == 0:
                self._family.refresh()
            self._enforce_limits(activity, clocks)

    def _enforce_limits(self, activity: _Activity, clocks: _Clocks) -> None:
        is_busy = activity.request is not None
        # During a request, the main thread notices an exit itself, when the pipe closes.
        exit_status = None if is_busy else self._host.exit_status()
        limit = self._time_limit(activity.phase)
        if exit_status is not None:
            self.kill(describe_exit(exit_status))
        elif self._uses_too_much_memory():
            self.kill(f"it used more than {self._limits.memory:g} GB of memory")
        elif is_busy and clocks.bot > limit.seconds:
            self.kill(f"it took more than {limit.seconds:g} s {limit.task}", only_during=activity)
        elif is_busy and clocks.setup > _MAX_SETUP_SECONDS:
            reason = f"it took more than {_MAX_SETUP_SECONDS:g} s to load its libraries"
            self.kill(reason, only_during=activity)

    def _time_limit(self, phase: int) -> _TimeLimit:
        match phase:
            case Phase.DECIDING_ONE:
                return _TimeLimit(self._limits.move_time, "over one decision")
            case Phase.DECIDING_BATCH:
                return _TimeLimit(self._limits.batch_time(len(self._rows)), "over one batch")
            case _:
                return _TimeLimit(self._limits.start_time, "to start")

    def _uses_too_much_memory(self) -> bool:
        max_bytes = self._limits.memory * 1e9
        if self._total(_resident_memory) <= max_bytes:
            return False
        if len(self._family.members) == 1:
            return True
        # Forked processes share pages, which the first sum counts several times. Counting each
        # page once is slower, so it is done only when it could change the answer.
        return self._total(_share_of_memory) > max_bytes

    def _total(self, measure: Callable[[psutil.Process], int]) -> int:
        total = 0
        for process in self._family.members:
            with suppress(psutil.Error):
                total += measure(process)
        return total


def describe_exit(status: int | None) -> str:
    """The reason for a forfeit when a host stops replying. `status` is `None` if it still runs."""
    if status is None:
        return "its process stopped answering"
    if status < 0:
        return f"its process was ended by signal {-status}"
    return f"its process exited with status {status}"


def _tick_seconds(limits: Limits) -> float:
    wanted = limits.move_time / _TICKS_PER_MOVE_TIME
    return min(max(wanted, _SHORTEST_TICK_SECONDS), _LONGEST_TICK_SECONDS)


def _resident_memory(process: psutil.Process) -> int:
    return process.memory_info().rss


def _share_of_memory(process: psutil.Process) -> int:
    """A process's resident bytes, with each shared page divided among the processes that use it."""
    try:
        memory = process.memory_full_info()
    except psutil.AccessDenied:  # macOS tells this only to root, so shared pages count in full.
        return _resident_memory(process)
    return int(getattr(memory, "pss", memory.uss))  # Only Linux reports the proportional size.
