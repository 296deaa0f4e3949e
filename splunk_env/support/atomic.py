"""Writing files that are never seen half-written."""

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
from splunk_env.support.scratch import held, remove_abandoned
from splunk_env.support.text import PathLike

_remove_abandoned_once = lru_cache(remove_abandoned)  # a folder may get thousands of files


@contextmanager
def replacing(path: PathLike, *, force: bool = False, synced: bool = True) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of `path` only if the block succeeds.

    The file keeps its permissions. A read-only one is replaced only with `force`. Unless it is
    `synced`, which takes milliseconds, a power cut may damage it.
    """
    with ExitStack() as cleanup:
        with refusing(path):
            target, old = target_of(path)
            if old and not force and is_read_only(target):
                raise InputError(f"{path} is read-only; make it writable, or choose another")
            target.parent.mkdir(parents=True, exist_ok=True)
            _remove_abandoned_once(target.parent)
            scratch = target.with_name(f".{uuid.uuid4().hex}.part")
            cleanup.enter_context(held(scratch, 0o600 if old else 0o666))
        try:
            yield scratch
            if synced:
                with scratch.open("rb+") as written:
                    os.fsync(written.fileno())
            if old:
                _inherit(scratch, target, old)
            scratch.replace(target)
        except OSError as error:
            if str(error.filename) == str(scratch) or (
                error.filename is None and error.errno in DISK_FULL
            ):
                raise OSError(error.errno, error.strerror, os.fspath(path)) from None
            raise


def taking_turns(path: PathLike) -> AbstractContextManager[None]:
    """Keep out other processes that would read `path` and then replace it."""
    target = Path(os.path.realpath(path))
    digest = hashlib.sha256(os.fsencode(target.name.lower())).hexdigest()
    return held(target.with_name(f".{digest[:32]}.part"))


def write_text(path: PathLike, text: str | bytes, *, force: bool = False) -> None:
    """Write bytes, or text as UTF-8, atomically. A path's stray byte is written as an escape."""
    content = text if isinstance(text, bytes) else text.encode(errors="backslashreplace")
    with replacing(path, force=force) as scratch:
        scratch.write_bytes(content)


def write_json(path: PathLike, document: object) -> None:
    """Write indented JSON atomically. A path in it becomes a string."""
    write_text(path, json.dumps(document, indent=2, default=os.fspath) + "\n")


def write_derived(path: PathLike, text: str | bytes, *, force: bool = False) -> None:
    """Write a table, plot or page that can be made again. A failure only warns."""
    try:
        write_text(path, text, force=force)
    except (InputError, OSError) as error:
        cause = explained(error) if isinstance(error, OSError) else error
        warnings.warn(f"{cause}. The work goes on without writing that file", stacklevel=2)


def remove_leftovers(folder: Path, *, below: bool = False) -> None:
    """Delete what killed processes were writing in `folder`, and perhaps in those `below` it."""
    for each in [Path(inner) for inner, _, _ in os.walk(folder)] if below else [folder]:
        remove_abandoned(each)


def target_of(path: PathLike) -> tuple[Path, os.stat_result | None]:
    """The file that `path` leads to, and its status if it exists. It must be a plain file."""
    try:
        old = Path(path).stat()
    except FileNotFoundError:
        old = None
    if old and not stat.S_ISREG(old.st_mode):
        kind = "a folder" if stat.S_ISDIR(old.st_mode) else "a device or a pipe"
        raise InputError(f"{Path(path)} is {kind}; give the name of a file")
    return Path(os.path.realpath(path)), old


def is_read_only(file: Path) -> bool:
    """Whether `file` is protected from writing. The mark counts even for an administrator."""
    return not (file.stat().st_mode & 0o222 and os.access(file, os.W_OK))


@contextmanager
def refusing(path: PathLike) -> Iterator[None]:
    """Turn whatever the system has against writing to `path` into an `InputError`."""
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot be written ({cause}); choose another") from None


def _inherit(scratch: Path, target: Path, old: os.stat_result) -> None:
    """Give `scratch` the owner and the permissions of `target`, as far as we are allowed to."""
    if hasattr(os, "chown"):
        for owner, group in (-1, old.st_gid), (old.st_uid, -1):
            with suppress(OSError):
                os.chown(scratch, owner, group)
    elif is_read_only(target):  # Windows replaces no read-only file
        target.chmod(stat.S_IWRITE)
    with suppress(OSError):
        scratch.chmod(stat.S_IMODE(old.st_mode))
