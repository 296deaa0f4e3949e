"""Cleaning up when the process is asked to end, just as after Ctrl-C."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

# A closed terminal sends SIGHUP, which Windows does not have.
_ENDING_SIGNALS = {signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)}


class Terminated(KeyboardInterrupt):
    """The process was asked to end by a signal other than Ctrl-C. `args[0]` is its number."""


@contextmanager
def interrupted_by_signals() -> Iterator[None]:
    """Raise `Terminated` on SIGTERM or SIGHUP, so that `finally` blocks get to run.

    A signal that is already handled or ignored, as under `nohup`, is left as it is.
    """
    with ExitStack() as undo:
        if threading.current_thread() is threading.main_thread():  # No other may set a handler.
            for number in _ENDING_SIGNALS:
                if signal.getsignal(number) == signal.SIG_DFL:
                    previous_handler = signal.signal(number, _raise_terminated)
                    undo.callback(signal.signal, number, previous_handler)
        yield


def _raise_terminated(number: int, _frame: object) -> None:
    raise Terminated(number)
