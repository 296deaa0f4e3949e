"""Reading text as editors save it."""

import codecs
import gzip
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
            with TextIOWrapper(raw, _encoding(raw.peek(2)[:2]), errors="replace") as text:
                yield text
        except (gzip.BadGzipFile, zlib.error, EOFError):
            raise InputError(f"{path}: this gzip file is damaged; copy or write it again") from None


def _encoding(start: bytes) -> str:
    if start in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return "utf-16"
    # Every format read here starts with an ASCII character, half of which is zero in UTF-16.
    if len(start) == 2 and start.count(0) == 1:
        return "utf-16-le" if start[0] else "utf-16-be"
    return "utf-8-sig"
