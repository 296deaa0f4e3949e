"""Reading text as editors save it, and writing files that are never seen half-written."""

import codecs
import os
import tomllib
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path
from typing import Any, TextIO

from splunk_env.errors import InputError

PathLike = str | os.PathLike[str]

_LONGEST_SETTINGS = 10**6


@contextmanager
def open_text(path: PathLike) -> Iterator[TextIO]:
    """Open UTF-8 text, or UTF-16 with a byte-order mark. Bad bytes are read as U+FFFD."""
    try:
        raw = Path(path).open("rb")  # noqa: SIM115 - the wrapper closes it
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}); check the path") from None
    wide = raw.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    with TextIOWrapper(raw, encoding="utf-16" if wide else "utf-8-sig", errors="replace") as text:
        yield text


def read_toml(path: PathLike) -> dict[str, Any]:
    """The contents of a TOML file."""
    with open_text(path) as file:
        text = file.read(_LONGEST_SETTINGS + 1)
    if len(text) > _LONGEST_SETTINGS:
        raise InputError(f"{path}: over 1 MB, too large for settings; is it the right file?")
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}; write lines of key = value") from None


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
        raise InputError(f'"format" is missing or is not a format number; it should be {current}')
    if found > current:
        raise InputError(f"format {found} is newer than this version reads; upgrade splunk-env")
