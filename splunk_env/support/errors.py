"""The error that bad input raises, and the small checks that raise it."""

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

# Control codes, line breaks, marks that reverse the text, and a path's bytes that are not UTF-8.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class InputError(ValueError):
    """Bad input. The message names the cause and the fix, and nothing has been changed."""

    def __str__(self) -> str:
        return escaped(super().__str__())  # it may quote any name or path


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put `place`, such as a file and a line, before the message of any `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error.__cause__


def escaped(text: object, keep: str = "") -> str:
    """A user's `text` with whatever a terminal would obey spelled out, except what is in `keep`."""
    return _UNSAFE.sub(lambda c: c[0] if c[0] in keep else repr(c[0])[1:-1], str(text))


def explained(error: OSError) -> str:
    """The system's complaint about a file, with the likely fix."""
    if error.errno in DISK_FULL:
        fix = "free some space, or write to another disk"
    elif isinstance(error, PermissionError):
        fix = "check its permissions, and close any program that has it open"
    else:
        fix = "check the path and the disk"
    place = f"{error.filename}: " if error.filename else ""
    return escaped(f"{place}{error.strerror or error}; {fix}")


def shown(value: object) -> str:
    """`value` as an error message quotes it: short, and on one line."""
    return " ".join(reprlib.repr(value).splitlines())


def shortened(text: object, length: int = 60) -> str:
    """A user's `text` as one line of at most `length` printable characters."""
    plain = "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text)[: length + 1])
    return plain if len(plain) <= length else plain[: length - 3] + "..."


def check_integer(name: str, value: Any, low: int, high: int | None = None) -> int:
    """`value` as an int from `low` to `high` inclusive. Floats and booleans are refused."""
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
    """Digits as an int. Anything else is left as it is, for a check to refuse and to quote."""
    return int(value) if isinstance(value, str) and value.isdecimal() and len(value) < 19 else value


def check_number(name: str, value: Any, low: float, high: float = math.inf) -> float:
    """`value` as a finite float from `low` to `high` inclusive."""
    real = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not (real and low <= value <= high and abs(value) < 1e300):
        span = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise InputError(f"{name} must be a number {span}, not {shown(value)}")
    return float(value)


def check_choice(name: str, value: T, choices: Collection[T]) -> T:
    """`value`, which must be one of `choices` and of the same kind: 1 is not `True`."""
    if not any(isinstance(value, type(choice)) and value == choice for choice in choices):
        listed = " or ".join(repr(choice) for choice in choices)
        raise InputError(f"{name} must be {listed}, not {shown(value)}")
    return value


def check_names(kind: str, names: Iterable[str], known: Collection[str]) -> None:
    """Refuse the first of `names` that is not `known`, suggesting the nearest that is."""
    for name in names:
        if name not in known:
            raise InputError(f'unknown {kind} "{shortened(name)}"; {suggestion(name, known)}')


def suggestion(name: str, known: Collection[str]) -> str:
    """What to try in place of a mistyped `name`."""
    if close := difflib.get_close_matches(str(name)[:100].lower(), list(known), n=1):
        return f'did you mean "{close[0]}"?'
    return f"choose from {', '.join(known)}" if known else "leave it out"
