"""Ending tidily when asked to."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

_REQUESTS = {signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)}


class Terminated(KeyboardInterrupt):
    """A signal other than Ctrl-C's, whose number is the argument."""


@contextmanager
def interrupted_by_signals() -> Iterator[None]:
    """Take a closed terminal, or a request to end, as Ctrl-C, so that `finally` blocks run.

    A signal that is already handled or ignored, as under `nohup`, is left as it is.
    """
    with ExitStack() as undo:
        if threading.current_thread() is threading.main_thread():
            for number in _REQUESTS:
                if signal.getsignal(number) == signal.SIG_DFL:
                    undo.callback(signal.signal, number, signal.signal(number, _interrupt))
        yield


def _interrupt(number: int, _: object) -> None:
    raise Terminated(number)
