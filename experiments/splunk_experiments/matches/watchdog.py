"""Interrupting a bot that runs away while `check_bot` plays it in this process."""

import bdb
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from types import FrameType
from typing import NoReturn

import psutil

from splunk_agents.user.faults import Fault, fault_of, quits_debugger
from splunk_agents.user.file_bot.limits import Limits
from splunk_env.support.setup_work import is_setting_up

# A bot gets this long beyond its time limit, because this watchdog only catches runaways. The exact
# limits are enforced afterwards, when the bot plays in a process of its own.
_GRACE_SECONDS = 2
_POLL_SECONDS = 0.05
_SECONDS_TO_OBEY = 1


class Watchdog:
    """Sends Ctrl-C to the main thread when a bot runs far past its limits.

    Time spent in a debugger, or on `setup_work` such as compiling, does not count. If the bot
    catches the interrupt and carries on, `when_stuck` is called from the watchdog's own thread.
    """

    def __init__(self, limits: Limits, when_stuck: Callable[[Fault], None]) -> None:
        self.limits = limits
        self._when_stuck = when_stuck
        self._interrupted_because = ""

    @contextmanager
    def deadline(self, seconds: float) -> Iterator[None]:
        """Watch the bot's code in this block, which should end within `seconds`."""
        done = threading.Event()
        if threading.current_thread() is threading.main_thread():  # No other gets signals.
            arguments = (seconds + _GRACE_SECONDS, done)
            threading.Thread(target=self._watch, args=arguments, daemon=True).start()
        try:
            with _os_exit_raising():
                yield
        finally:
            done.set()

    def explained(self, error: BaseException, culprit: str) -> Fault:
        """The fault behind an `error` that `culprit` raised, unless the user asked to stop."""
        if self._interrupted_because:
            return replace(fault_of(error, culprit), reason=self._interrupted_because)
        if isinstance(error, KeyboardInterrupt) or quits_debugger(error):
            raise KeyboardInterrupt from None
        return fault_of(error, culprit)

    def _watch(self, seconds: float, done: threading.Event) -> None:
        reason = self._wait_for_runaway(seconds, done)
        if reason is None:
            return
        self._interrupted_because = reason
        _interrupt_main_thread()
        if not done.wait(_SECONDS_TO_OBEY):
            stuck_at = "".join(traceback.format_stack(_main_frame(), limit=1))
            self._when_stuck(Fault(reason, stuck_at))

    def _wait_for_runaway(self, seconds: float, done: threading.Event) -> str | None:
        """Say which limit the bot has passed, or return `None` if it is `done` first."""
        process = psutil.Process()
        max_bytes = process.memory_info().rss + self.limits.memory * 1e9
        spent = 0.0
        while not done.wait(_POLL_SECONDS):
            if not _is_in_debugger() and not is_setting_up():
                spent += _POLL_SECONDS
            if spent > seconds:
                return f"it was still running after {seconds:g} s, far past the time limit"
            if process.memory_info().rss > max_bytes:
                return f"it used more than {self.limits.memory:g} GB of memory"
        return None


@contextmanager
def _os_exit_raising() -> Iterator[None]:
    """Make `os._exit` raise `SystemExit`, or a bot could end the check without a word."""
    our_process = os.getpid()
    real_exit = os._exit

    def raise_instead(status: int) -> NoReturn:
        if os.getpid() != our_process:  # A child that the bot has forked may really exit.
            real_exit(status)
        raise SystemExit(status)

    os._exit = raise_instead
    try:
        yield
    finally:
        os._exit = real_exit


def _main_thread_id() -> int:
    return threading.main_thread().ident or 0


def _main_frame() -> FrameType:
    return sys._current_frames()[_main_thread_id()]


def _is_in_debugger() -> bool:
    frames = traceback.walk_stack(_main_frame())
    return any(frame.f_code.co_filename == bdb.__file__ for frame, _ in frames)


def _interrupt_main_thread() -> None:
    if sys.platform == "win32":
        signal.raise_signal(signal.SIGINT)
    else:  # A signal aimed at the thread also wakes it from a sleep.
        signal.pthread_kill(_main_thread_id(), signal.SIGINT)
