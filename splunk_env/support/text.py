"""Reading text as editors save it."""

import gzip
import json
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path
from typing import TextIO

from splunk_env.support.errors import InputError

PathLike = str | os.PathLike[str]
BAD_BYTE = "\ufffd"
NOT_UNICODE = "this text is not UTF-8 or UTF-16; save the file as UTF-8"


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
            # As JSON does, every format that is read here starts with an ASCII character.
            with TextIOWrapper(
                raw, json.detect_encoding(raw.peek(4)[:4]), errors="replace"
            ) as text:
                yield text
        except (gzip.BadGzipFile, zlib.error, EOFError):
            raise InputError(f"{path}: this gzip file is damaged; copy or write it again") from None
