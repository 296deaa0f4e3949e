"""Refusing work that cannot fit in memory, before it starts."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from splunk_env.support.errors import InputError

_ALWAYS_FITS = 64 * 10**6
_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# For each version of Linux's control groups: the folder, the files with the limit and the use, and
# the line of `memory.stat` with the part of that use which is only a cache of files.
_VERSIONS = (
    ("", "memory.max", "memory.current", "inactive_file"),
    ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)


def check_fits(what: str, size: int, fix: str) -> None:
    """Raise if `what`, which takes `size` bytes, is more than this machine has free."""
    if size > _ALWAYS_FITS and size > (free := free_memory()):
        raise InputError(
            f"{what} would need about {size // 10**9:,}.{size // 10**8 % 10} GB of memory, "
            f"and {free / 1e9:,.1f} GB is free; {fix}"
        )


def free_memory() -> int:
    """The bytes that can still be used, within the limit of any container or cluster job."""
    import psutil

    return max(min([psutil.virtual_memory().available, *_left_in_groups()]), 0)


def _left_in_groups() -> Iterator[int]:
    """What is left of each limit, from this process's control group up to the root."""
    for controller, limit, use, cache in _VERSIONS:
        own = Path(_found(_OWN_GROUPS, rf"\d+:{controller}:/(.*)") or "")
        for group in (_GROUPS / controller / each for each in (own, *own.parents)):
            if most := _found(group / limit, r"(\d+)"):
                used = int(_found(group / use, r"(\d+)") or 0)
                cached = int(_found(group / "memory.stat", rf"{cache} (\d+)") or 0)
                yield int(most) - used + cached


def _found(file: Path, line: str) -> str | None:
    """The group of the regular expression `line` in `file`, if both are there."""
    with suppress(OSError, ValueError):
        if found := re.search(f"^{line}$", file.read_text(encoding="utf-8"), re.MULTILINE):
            return found[1]
    return None
