"""Reading keys one at a time: from a terminal without waiting for Enter, or else from a pipe."""

import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_END_OF_INPUT = "\x04\x1a"  # Ctrl-D, and Ctrl-Z on Windows
# An arrow or a function key arrives as several characters, some of which would be moves.
_SPECIAL_KEY = re.compile(r"\x1b(\[+[0-?]*[@-~]|O?.)?")


@contextmanager
def keyboard() -> Iterator[Iterator[str]]:
    """The keys of standard input, until it ends. The terminal is left as it was found."""
    if sys.stdin is None:
        yield iter(())
    elif not sys.stdin.isatty():
        if isinstance(sys.stdin, io.TextIOWrapper):
            with suppress(OSError):
                sys.stdin.reconfigure(errors="ignore")
        yield iter(lambda: sys.stdin.read(1), "")
    else:
        with _terminal() as keys:
            yield keys


if sys.platform == "win32":
    import msvcrt

    @contextmanager
    def _terminal() -> Iterator[Iterator[str]]:
        yield _keys()

    def _keys() -> Iterator[str]:
        while (key := msvcrt.getwch()) not in _END_OF_INPUT:
            if key == "\x03":
                raise KeyboardInterrupt
            if key in "\0\xe0":  # the first half of a special key
                msvcrt.getwch()
            else:
                yield key

else:
    import termios
    import tty

    @contextmanager
    def _terminal() -> Iterator[Iterator[str]]:
        terminal = sys.stdin.fileno()
        found = termios.tcgetattr(terminal)
        try:
            tty.setcbreak(terminal, termios.TCSANOW)
            yield _keys(terminal)
        finally:
            with suppress(termios.error):  # the terminal may be gone
                termios.tcsetattr(terminal, termios.TCSAFLUSH, found)

    def _keys(terminal: int) -> Iterator[str]:
        with suppress(OSError):
            while typed := os.read(terminal, 1024):
                for key in _SPECIAL_KEY.sub("", typed.decode(errors="ignore")):
                    if key in _END_OF_INPUT:
                        return
                    yield key
