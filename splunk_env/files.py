"""Reading text as editors save it, and writing files that are never seen half-written."""

import bisect
import codecs
import gzip
import os
import re
import tomllib
import uuid
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path
from typing import Any, TextIO, TypeVar

from splunk_env.errors import InputError, shortened, shown

T = TypeVar("T")
PathLike = str | os.PathLike[str]

BAD_BYTE = "\ufffd"
NOT_UNICODE = "this text is not UTF-8 or UTF-16; save the file as UTF-8"

_LONGEST_SETTINGS, _DEEPEST_SETTINGS = 10**6, 16
_TOML_TOKEN = re.compile(
    r"""
      \"\"\"(?:[^"\\]|\\.|"(?!""))*+"{0,5} | '''(?:[^']|'(?!''))*+'{0,5}
    | "(?:[^"\\\n]|\\[^\n])*+"? | '[^'\n]*+'? | \#[^\n]*+ | \n\s*+ | [\[\]{}.,=]
    """,
    re.VERBOSE | re.DOTALL,
)
_TOML_MENDS = {
    "Cannot (overwrite|declare)|Duplicate": "give each key once",
    r"\\": "put a Windows path in 'single quotes', or write it with /",
    "[\u2018\u2019\u201c\u201d]": 'use straight quotes, as in "text"',
    "[\u00a0\u202f]": "replace the no-break space with a plain one",
    "= *(True|False|TRUE|FALSE)": "write true and false in lower case",
    "": 'write lines of key = value, with text in "quotes"',
}


@contextmanager
def open_text(path: PathLike) -> Iterator[TextIO]:
    """Open UTF-8 or UTF-16 text, gzipped or not. A byte that is neither is read as `BAD_BYTE`."""
    try:
        file = Path(path).open("rb")  # noqa: SIM115 - closed below
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise InputError(f"{path}: cannot be read ({cause}); check the path") from None
    with file:
        raw = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
        try:
            with TextIOWrapper(raw, _encoding(raw.peek(2)[:2]), errors="replace") as text:
                yield text
        except (gzip.BadGzipFile, zlib.error, EOFError):
            raise InputError(f"{path}: this gzip file is damaged; copy or write it again") from None


def read_settings(
    path: PathLike, check: Callable[[dict[str, Any]], T], current_format: int | None = None
) -> T:
    """What `check` makes of a TOML file, whose keys it gets in lower case.

    Any `InputError` is raised again with the file and the line. The line is found by checking
    ever shorter beginnings of the file, so `check` must change nothing. Given `current_format`,
    the file may have a `format` key, which `check` does not see.
    """

    def checked(text: str) -> T:
        table = _plain(tomllib.loads(text))
        if current_format is not None:
            check_format(table.pop("format", current_format), current_format)
        return check(table)

    def fault(end: int) -> str | None:
        try:
            checked(text[:end])
        except ValueError as error:
            return str(error)
        return None

    with open_text(path) as file:
        text = file.read(_LONGEST_SETTINGS + 1)
    if len(text) > _LONGEST_SETTINGS:
        raise InputError(f"{path}: over 1 MB, too large for settings; is it the right file?")
    starts = [0, *_statement_ends(text, path)]
    try:
        return checked(text)
    except ValueError as error:
        cause, ends = str(error), [*starts[1:], len(text)]
        first = bisect.bisect_left(ends, True, hi=len(ends) - 1, key=lambda e: fault(e) == cause)
        line = text.count("\n", 0, starts[first]) + 1
        if not isinstance(error, InputError):
            line, cause = _syntax_fault(cause, text, line)
        raise InputError(f"{path}, line {line}: {cause}") from None


def lower_keys(pairs: Iterable[tuple[str, T]]) -> dict[str, T]:
    """A table of `pairs` with its keys in lower case. No key may come twice."""
    table: dict[str, T] = {}
    for key, value in pairs:
        if key.lower() in table:
            raise InputError(f'"{shortened(key.lower())}" is given twice; keep one')
        table[key.lower()] = value
    return table


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of `path` only if the block succeeds."""
    target = Path(path).resolve()
    if target.is_dir():
        raise InputError(f"{path} is a folder; give the name of a file")
    if target.exists() and not target.is_file():
        raise InputError(f"{path} is a device or a pipe; give the name of a file")
    scratch = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch.touch()
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror}); choose another") from None
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 text atomically."""
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def check_format(found: object, current: int) -> None:
    """Refuse a stored file whose format number this version cannot read."""
    if type(found) is not int or found < 1:
        fault = "is missing" if found is None else f"is {shown(found)}, not a format number"
        raise InputError(f'"format" {fault}; it should be {current}')
    if found > current:
        raise InputError(f"format {found} is newer than this version reads; upgrade splunk-env")


def _encoding(start: bytes) -> str:
    if start in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return "utf-16"
    # Every format read here starts with an ASCII character, half of which is zero in UTF-16.
    if len(start) == 2 and start.count(0) == 1:
        return "utf-16-le" if start[0] else "utf-16-be"
    return "utf-8-sig"


def _statement_ends(text: str, path: PathLike) -> Iterator[int]:
    """Where each key's value, or table's header, ends. Refuses nesting that would stall a parse."""
    brackets = dots = 0
    for token in _TOML_TOKEN.finditer(text):
        mark = token[0][0]
        brackets += (mark in "[{") - (mark in "]}")
        dots = 0 if mark in "\n,=" else dots + (mark == ".")
        if max(brackets, dots) > _DEEPEST_SETTINGS:
            line = text.count("\n", 0, token.start()) + 1
            raise InputError(
                f"{path}, line {line}: nested over {_DEEPEST_SETTINGS} deep; "
                "write lines of key = value"
            )
        if mark == "\n" and not brackets:
            yield token.end()


def _syntax_fault(cause: str, text: str, line: int) -> tuple[int, str]:
    """The line that tomllib complains of, if it names one, and its complaint with a mend."""
    if at := re.search(r"\(at line (\d+), column \d+\)$", cause):
        line = int(at[1])
    cause = shortened(re.split(r" \(at (?:line|end)|: value has", cause)[0])
    evidence = cause + " " + text.split("\n")[line - 1][:1000]
    mend = next(mend for sign, mend in _TOML_MENDS.items() if re.search(sign, evidence))
    return line, f"not valid TOML ({cause}); {mend}"


def _plain(value: Any, key: str | None = None) -> Any:
    """`value` with keys and views in lower case. Refuses what is unlikely to be what was meant."""
    if isinstance(value, dict):
        table = lower_keys(value.items()) if key in (None, "rules") else value  # others hold names
        return {key: _plain(each, key) for key, each in table.items()}
    if isinstance(value, list):
        return [_plain(each, "") for each in value]
    if isinstance(value, int) and value.bit_length() > 128:
        raise InputError("this number is too large; use a smaller one")
    if isinstance(value, str) and BAD_BYTE in value:
        raise InputError(NOT_UNICODE)
    if isinstance(value, str) and re.search(r"[\0-\x1f]", value):
        raise InputError(
            f"{shown(value)} holds a control character; "
            "put a Windows path in 'single quotes', or write it with /"
        )
    return value.lower() if key == "view" and isinstance(value, str) else value
