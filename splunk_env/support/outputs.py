"""Checks that refuse an output file before the work starts, if writing it would fail or do harm."""

import re
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from splunk_env.support.atomic import is_read_only, refusing, remove_leftovers, target_of
from splunk_env.support.errors import InputError
from splunk_env.support.text import PathLike

OR_FORCE = "choose another name, or add --force (force=True) to replace it"
"""The fix that ends every refusal to replace a file."""

_BYTES_INSPECTED = 2**16


def check_output(
    path: PathLike,
    kind: str,
    is_own_kind: Callable[[Path], bool],
    *,
    force: bool = False,
    source: PathLike | None = None,
) -> None:
    """Refuse a `path` that cannot be written, is read-only, or holds another kind of file.

    Args:
        path: The file that the work will write.
        kind: What the work writes, in words, such as "a dataset".
        is_own_kind: Says whether an existing file is of that kind, and so may be replaced.
        force: Whether to allow a read-only file, or one of another kind.
        source: The file that the work reads. It is never replaced, even with `force`.
    """
    with refusing(path):
        target, old_status = target_of(path)
        _try_creating_file_near(target)
        remove_leftovers(target.parent)
        if old_status is None:
            return
        if source is not None and Path(source).exists() and target.samefile(source):
            raise InputError(f"{path} is what is being read; write to another file")
        if force:
            return
        if is_read_only(target):
            raise InputError(f"{path} is read-only; {OR_FORCE}")
        # Opening it for writing fails on Windows if another program has it open.
        with target.open("rb+") as file:
            is_blank = old_status.st_size < _BYTES_INSPECTED and not file.read().strip()
        if not (is_blank or is_own_kind(target)):
            raise InputError(f"{path} holds something other than {kind}; {OR_FORCE}")


def starts_like(pattern: bytes) -> Callable[[Path], bool]:
    """Return a test of whether a file's beginning matches the regular expression `pattern`."""

    def matches(path: Path) -> bool:
        with path.open("rb") as file:
            return bool(re.match(pattern, file.read(_BYTES_INSPECTED), re.DOTALL))

    return matches


def check_writable(files: Iterable[Path], fix: str = "make it writable") -> None:
    """Refuse to start work that would end by replacing `files`, if one of them is read-only."""
    for file in files:
        if file.is_file() and is_read_only(file):
            raise InputError(f"{file} is read-only; {fix}")


def _try_creating_file_near(target: Path) -> None:
    """Raise `OSError` unless the nearest existing folder above `target` takes a new file."""
    folder = next(parent for parent in target.parents if parent.exists())
    tempfile.TemporaryFile(dir=folder).close()
