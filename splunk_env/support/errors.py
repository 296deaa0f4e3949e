"""`InputError`, the small checks that raise it, and helpers that word its messages.

Each `check_*` function takes the name by which the user knows a value, so that the message can
say which value is wrong.
"""

import difflib
import errno
import math
import numbers
import operator
import re
import reprlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

T = TypeVar("T")

DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
"""The error numbers which mean that there is no room for a file."""

_UNSAFE_CHARACTER = re.compile(
    "["
    r"\x00-\x1f\x7f-\x9f"  # Control codes, which a terminal would obey.
    r"\u2028-\u202e\u2066-\u2069"  # Line breaks, and marks that reverse the direction of text.
    r"\ud800-\udfff"  # Surrogates, which stand for a path's bytes that are not UTF-8.
    "]"
)
_MAX_DIGITS = 18  # A number of this many digits always fits an int64.
_MAX_FLOAT = 1e300  # Comparing with this rules out infinity, and ints too large for a float.


class InputError(ValueError):
    """An argument or a file that cannot be used.

    The message names the cause and the fix, and the call that raised it has changed nothing.
    The commands print the message and exit with status 2.
    """

    def __str__(self) -> str:
        return escaped(super().__str__())  # The message may quote any name or path.


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put `place`, such as a file and a line, before the message of any `InputError` raised."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error.__cause__


def escaped(text: object, keep: str = "") -> str:
    """Make a user's `text` safe to print, by escaping any control character not in `keep`."""

    def replacement(match: re.Match[str]) -> str:
        character = match[0]
        return character if character in keep else _escape_sequence(character)

    return _UNSAFE_CHARACTER.sub(replacement, str(text))


def explained(error: OSError) -> str:
    """Return the operating system's complaint about a file, followed by the likely fix."""
    if error.errno in DISK_FULL:
        fix = "free some space, or write to another disk"
    elif isinstance(error, PermissionError):
        fix = "check its permissions, and close any program that has it open"
    else:
        fix = "check the path and the disk"
    place = f"{error.filename}: " if error.filename else ""
    return escaped(f"{place}{error.strerror or error}; {fix}")


def shown(value: object) -> str:
    """Return a short, one-line `repr` of `value`, for a message to quote."""
    return " ".join(reprlib.repr(value).splitlines())


def shortened(text: object, length: int = 60) -> str:
    """Return a user's `text` as one line of at most `length` printable characters."""
    beginning = str(text)[: length + 1]
    line = "".join(char if char.isprintable() else _escape_sequence(char) for char in beginning)
    return line if len(line) <= length else line[: length - 3] + "..."


def check_integer(name: str, value: Any, low: int, high: int | None = None) -> int:
    """Return `value` as an int from `low` to `high` inclusive. Floats and booleans are refused."""
    try:
        number = None if isinstance(value, bool) else operator.index(value)
    except TypeError:
        number = None
    if number is None or number < low or (high is not None and number > high):
        span = f"of at least {low:,}" if high is None else f"from {low:,} to {high:,}"
        given = shown(value if number is None else number)
        raise InputError(f"{name} must be an integer {span}, not {given}")
    return number


def whole_number(value: Any) -> Any:
    """Convert a string of digits to an int, and leave anything else for a check to refuse."""
    if isinstance(value, str) and value.isdecimal() and len(value) <= _MAX_DIGITS:
        return int(value)
    return value


def check_number(name: str, value: Any, low: float, high: float = math.inf) -> float:
    """Return `value` as a finite float from `low` to `high` inclusive."""
    is_real = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not (is_real and low <= value <= high and abs(value) < _MAX_FLOAT):
        span = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise InputError(f"{name} must be a number {span}, not {shown(value)}")
    return float(value)


def check_choice(name: str, value: T, choices: Collection[T]) -> T:
    """Return `value` if it is one of `choices`. The type must match too, so 1 is not `True`."""
    if not any(isinstance(value, type(choice)) and value == choice for choice in choices):
        listed = " or ".join(repr(choice) for choice in choices)
        raise InputError(f"{name} must be {listed}, not {shown(value)}")
    return value


def check_names(kind: str, names: Iterable[str], known: Collection[str]) -> None:
    """Refuse the first of `names` that is not `known`. `kind` is a noun, such as "option"."""
    for name in names:
        if name not in known:
            raise InputError(f'unknown {kind} "{shortened(name)}"; {suggestion(name, known)}')


def suggestion(name: str, known: Collection[str]) -> str:
    """Suggest the `known` name that is nearest to a mistyped `name`, or else list them all."""
    close_matches = difflib.get_close_matches(str(name)[:100].lower(), list(known), n=1)
    if close_matches:
        return f'did you mean "{close_matches[0]}"?'
    return f"choose from {', '.join(known)}" if known else "leave it out"


def _escape_sequence(character: str) -> str:
    """Return `character` as Python writes it between the quotes of a string."""
    return repr(character)[1:-1]
