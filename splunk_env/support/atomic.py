"""Atomic writes: a reader sees either the old file or the whole new one.

New content goes to a scratch file in the same folder, which is then renamed over the target.
`replacing` does that, and the `write_*` functions are shorthands for it.
"""

import hashlib
import json
import os
import stat
import uuid
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from splunk_env.support.errors import DISK_FULL, InputError, explained
from splunk_env.support.scratch import held, remove_abandoned, scratch_path
from splunk_env.support.text import PathLike, check_path

_OWNER_ONLY = 0o600
_DEFAULT_MODE = 0o666  # The process's umask narrows this.
_WRITE_BITS = 0o222
_UNCHANGED = -1  # `os.chown` takes this for an owner or a group that is to stay.

# A folder may get thousands of files, so it is searched for leftovers only before the first.
_remove_abandoned_once = lru_cache(remove_abandoned)


@contextmanager
def replacing(path: PathLike, *, force: bool = False, synced: bool = True) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of `path` only if the block succeeds.

    An existing file keeps its owner and its permissions, and a symbolic link stays a link.

    Args:
        path: The file to create or replace. Missing folders are created.
        force: Whether to replace even a read-only file.
        synced: Whether to flush the content to disk before the rename. That takes milliseconds,
            and without it a power cut may damage the file.
    """
    with ExitStack() as cleanup:
        with refusing(path):
            target, old_status = target_of(path)
            if old_status and not force and is_read_only(target):
                raise InputError(f"{path} is read-only; make it writable, or choose another")
            target.parent.mkdir(parents=True, exist_ok=True)
            _remove_abandoned_once(target.parent)
            scratch = scratch_path(target.parent, uuid.uuid4().hex)
            # The old file may be private, so its replacement is private until it is complete.
            cleanup.enter_context(held(scratch, _OWNER_ONLY if old_status else _DEFAULT_MODE))
        with _blaming(path, scratch):
            yield scratch
            if synced:
                with scratch.open("rb+") as written:
                    os.fsync(written.fileno())
            if old_status:
                _copy_permissions(scratch, target, old_status)
            scratch.replace(target)


def taking_turns(path: PathLike) -> AbstractContextManager[None]:
    """Return a lock for processes that read `path` and then replace it, so that none is lost."""
    target = Path(os.path.realpath(path))
    # On some file systems, names that differ only in letter case are the same file.
    name_hash = hashlib.sha256(os.fsencode(target.name.lower())).hexdigest()
    return held(scratch_path(target.parent, name_hash[:32]))


def write_text(path: PathLike, text: str | bytes, *, force: bool = False) -> None:
    """Write bytes, or text as UTF-8, atomically.

    Text may quote a path that has undecodable bytes. Those are written as escapes.
    """
    content = text if isinstance(text, bytes) else text.encode(errors="backslashreplace")
    with replacing(path, force=force) as scratch:
        scratch.write_bytes(content)


def write_json(path: PathLike, document: object) -> None:
    """Write indented JSON atomically. A path in `document` is written as a string."""
    write_text(path, json.dumps(document, indent=2, default=os.fspath) + "\n")


def write_derived(path: PathLike, text: str | bytes, *, force: bool = False) -> None:
    """Write a table, plot or page that can be made again, and only warn if that fails."""
    try:
        write_text(path, text, force=force)
    except (InputError, OSError) as error:
        cause = explained(error) if isinstance(error, OSError) else error
        warnings.warn(f"{cause}. The work goes on without writing that file", stacklevel=2)


def remove_leftovers(folder: Path, *, below: bool = False) -> None:
    """Delete the scratch files of killed processes in `folder`, and with `below` in subfolders."""
    if not below:
        remove_abandoned(folder)
        return
    for subfolder, _, _ in os.walk(folder):
        remove_abandoned(Path(subfolder))


def target_of(path: PathLike) -> tuple[Path, os.stat_result | None]:
    """Return the file that `path` leads to through any links, and its status if it exists.

    Raises:
        InputError: If something other than a regular file is there.
    """
    check_path(path)
    try:
        status = Path(path).stat()
    except FileNotFoundError:
        status = None
    if status and not stat.S_ISREG(status.st_mode):
        kind = "a folder" if stat.S_ISDIR(status.st_mode) else "a device or a pipe"
        raise InputError(f"{Path(path)} is {kind}; give the name of a file")
    return Path(os.path.realpath(path)), status


def is_read_only(file: Path) -> bool:
    """Return whether `file` is write-protected, even if an administrator could override that."""
    marked_writable = file.stat().st_mode & _WRITE_BITS
    return not (marked_writable and os.access(file, os.W_OK))


@contextmanager
def refusing(path: PathLike) -> Iterator[None]:
    """Report an operating system error in the block as an `InputError` about writing to `path`."""
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError) as error:  # A null byte in a name raises ValueError.
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot be written ({cause}); choose another") from None


@contextmanager
def _blaming(path: PathLike, scratch: Path) -> Iterator[None]:
    """Make an error about `scratch`, which the user has never heard of, name `path` instead."""
    try:
        yield
    except OSError as error:
        names_scratch = str(error.filename) == str(scratch)
        disk_filled_up = error.filename is None and error.errno in DISK_FULL
        if names_scratch or disk_filled_up:
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise


def _copy_permissions(scratch: Path, target: Path, status: os.stat_result) -> None:
    """Give `scratch` the group, owner and mode of `target`, as far as the system allows."""
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(scratch, _UNCHANGED, status.st_gid)
        with suppress(OSError):
            os.chown(scratch, status.st_uid, _UNCHANGED)
    elif is_read_only(target):  # Windows does not replace a read-only file.
        target.chmod(stat.S_IWRITE)
    with suppress(OSError):
        scratch.chmod(stat.S_IMODE(status.st_mode))
