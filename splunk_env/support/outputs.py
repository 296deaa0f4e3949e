"""Refusing, before the work starts, an output that would fail or would destroy something."""

import re
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from splunk_env.support.atomic import is_read_only, refusing, remove_leftovers, target_of
from splunk_env.support.errors import InputError
from splunk_env.support.text import PathLike

OR_FORCE = "choose another name, or add --force (force=True) to replace it"

_HEAD = 2**16  # bytes


def check_output(
    path: PathLike,
    kind: str,
    is_own_kind: Callable[[Path], bool],
    *,
    force: bool = False,
    source: PathLike | None = None,
) -> None:
    """Refuse a `path` that cannot be written, is read-only, or holds anything other than `kind`.

    With `force` any file may be replaced, except the `source` that the work reads.
    """
    with refusing(path):
        target, old = target_of(path)
        folder = next(parent for parent in target.parents if parent.exists())
        tempfile.TemporaryFile(dir=folder).close()
        remove_leftovers(target.parent)
        if not old:
            return
        if source is not None and Path(source).exists() and target.samefile(source):
            raise InputError(f"{path} is what is being read; write to another file")
        if force:
            return
        if is_read_only(target):
            raise InputError(f"{path} is read-only; {OR_FORCE}")
        with target.open("rb+") as file:  # on Windows this fails if a spreadsheet has it open
            blank = old.st_size < _HEAD and not file.read().strip()
        if not (blank or is_own_kind(target)):
            raise InputError(f"{path} holds something other than {kind}; {OR_FORCE}")


def starts_like(pattern: bytes) -> Callable[[Path], bool]:
    """The test of whether a file's beginning matches the regular expression `pattern`."""

    def matches(path: Path) -> bool:
        with path.open("rb") as file:
            return bool(re.match(pattern, file.read(_HEAD), re.DOTALL))

    return matches


def check_writable(files: Iterable[Path], fix: str = "make it writable") -> None:
    """Refuse to start work that would end by replacing one of `files` that is read-only."""
    for file in files:
        if file.is_file() and is_read_only(file):
            raise InputError(f"{file} is read-only; {fix}")
