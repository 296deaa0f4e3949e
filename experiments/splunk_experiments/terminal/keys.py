"""Reading keys one at a time: from a terminal without waiting for Enter, or else from a pipe."""

import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_CTRL_C = "\x03"
_CTRL_D = "\x04"
_CTRL_Z = "\x1a"
_END_OF_INPUT = (_CTRL_D, _CTRL_Z)  # Windows uses Ctrl-Z.


@contextmanager
def keyboard() -> Iterator[Iterator[str]]:
    """Yield the keys of standard input. Afterwards the terminal is left as it was found."""
    if sys.stdin is None:
        yield iter(())
    elif sys.stdin.isatty():
        with _terminal_keys() as keys:
            yield keys
    else:
        yield _piped_keys()


def _piped_keys() -> Iterator[str]:
    """The characters of standard input. Bytes that cannot be decoded are skipped."""
    if isinstance(sys.stdin, io.TextIOWrapper):
        with suppress(OSError):
            sys.stdin.reconfigure(errors="ignore")
    while key := sys.stdin.read(1):
        yield key


if sys.platform == "win32":
    import msvcrt

    # An arrow or a function key arrives as one of these and a second character.
    _SPECIAL_KEY_PREFIXES = ("\0", "\xe0")

    @contextmanager
    def _terminal_keys() -> Iterator[Iterator[str]]:
        yield _read_keys()

    def _read_keys() -> Iterator[str]:
        while (key := msvcrt.getwch()) not in _END_OF_INPUT:
            if key == _CTRL_C:
                raise KeyboardInterrupt
            if key in _SPECIAL_KEY_PREFIXES:
                msvcrt.getwch()
            else:
                yield key

else:
    import termios
    import tty

    # An arrow or a function key arrives as an escape sequence, parts of which would be moves.
    _ESCAPE_SEQUENCE = re.compile(r"\x1b(\[+[0-?]*[@-~]|O?.)?")

    @contextmanager
    def _terminal_keys() -> Iterator[Iterator[str]]:
        """Put the terminal in cbreak mode, in which it passes on each key as it is pressed."""
        descriptor = sys.stdin.fileno()
        original_settings = termios.tcgetattr(descriptor)
        try:
            tty.setcbreak(descriptor, termios.TCSANOW)
            yield _read_keys(descriptor)
        finally:
            with suppress(termios.error):  # The terminal may have been closed.
                termios.tcsetattr(descriptor, termios.TCSAFLUSH, original_settings)

    def _read_keys(descriptor: int) -> Iterator[str]:
        with suppress(OSError):  # A terminal that is closed ends the input.
            while typed := os.read(descriptor, 1024):
                for key in _ESCAPE_SEQUENCE.sub("", typed.decode(errors="ignore")):
                    if key in _END_OF_INPUT:
                        return
                    yield key
