"""Opening a text file, whichever way an editor or a shell saved it."""

import gzip
import json
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path
from typing import TextIO

from splunk_env.support.errors import InputError, shown

PathLike = str | os.PathLike[str]

BAD_BYTE = "\ufffd"
"""The character that `open_text` gives for a byte that it cannot decode."""

NOT_UNICODE = "this text is not UTF-8 or UTF-16; save the file as UTF-8"
"""The message for text that holds a `BAD_BYTE`."""

_GZIP_SIGNATURE = b"\x1f\x8b"


def check_path(path: object) -> None:
    """Refuse anything that is not the name of a file, such as an open file or a list."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"{shown(path)} is not a path; give a file's name as a string or a Path")


@contextmanager
def open_text(path: PathLike) -> Iterator[TextIO]:
    """Open UTF-8 or UTF-16 text for reading, whether or not it is gzipped.

    A byte that cannot be decoded is read as `BAD_BYTE`. That lets the caller name the line that
    holds it, or overlook it in a comment.
    """
    check_path(path)
    try:
        file = Path(path).open("rb")  # noqa: SIM115 - the `with` below closes it
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise InputError(f"{path}: cannot be read ({cause}); check the path") from None
    with file:
        is_gzipped = file.peek(2).startswith(_GZIP_SIGNATURE)
        content = gzip.GzipFile(fileobj=file) if is_gzipped else file
        try:
            # JSON's detection works for any text that starts with an ASCII character.
            encoding = json.detect_encoding(content.peek(4)[:4])
            with TextIOWrapper(content, encoding, errors="replace") as text:
                yield text
        except (gzip.BadGzipFile, zlib.error, EOFError):
            raise InputError(f"{path}: this gzip file is damaged; copy or write it again") from None
