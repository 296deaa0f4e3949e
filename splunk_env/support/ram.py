"""A check that refuses work which cannot fit in memory, before it starts.

`psutil` reports the whole machine's memory. A container or a cluster job may have a lower limit,
which Linux publishes in the files of its control groups (cgroups), so those are read too.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from splunk_env.support.errors import InputError

_ALWAYS_FITS = 64 * 10**6  # Work of up to this many bytes is not worth the check.
_OWN_GROUPS = Path("/proc/self/cgroup")
_GROUPS = Path("/sys/fs/cgroup")


class _CgroupLayout(NamedTuple):
    """Where one version of cgroups keeps its figures about memory.

    Attributes:
        controller: The name of the memory controller, which is also its folder.
        limit_file: The file that holds a group's limit.
        usage_file: The file that holds how much the group uses.
        cache_key: The line of `memory.stat` with the part of that usage which only caches files.
    """

    controller: str
    limit_file: str
    usage_file: str
    cache_key: str


_CGROUP_V2 = _CgroupLayout("", "memory.max", "memory.current", "inactive_file")
_CGROUP_V1 = _CgroupLayout(
    "memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"
)


def check_fits(what: str, size: int, fix: str) -> None:
    """Refuse `what`, which needs `size` bytes, if less is free. The message ends with `fix`."""
    if size <= _ALWAYS_FITS:
        return
    free = free_memory()
    if size > free:
        # `size` comes from the user's numbers, and may be too large to convert to a float.
        gigabytes, tenths = divmod(size // 10**8, 10)
        raise InputError(
            f"{what} would need about {gigabytes:,}.{tenths} GB of memory, "
            f"and {free / 1e9:,.1f} GB is free; {fix}"
        )


def free_memory() -> int:
    """Return the bytes that can still be used, within the limit of any container or cluster job."""
    import psutil

    on_machine = psutil.virtual_memory().available
    least = min([on_machine, *_free_in_groups(_CGROUP_V2), *_free_in_groups(_CGROUP_V1)])
    return max(least, 0)


def _free_in_groups(layout: _CgroupLayout) -> Iterator[int]:
    """Yield what is left of each limit, from this process's control group up to the root."""
    own_group = Path(_read_value(_OWN_GROUPS, rf"\d+:{layout.controller}:/(.*)") or "")
    for group in (own_group, *own_group.parents):
        folder = _GROUPS / layout.controller / group
        limit = _read_value(folder / layout.limit_file, r"(\d+)")
        if limit:
            used = _read_value(folder / layout.usage_file, r"(\d+)") or 0
            cached = _read_value(folder / "memory.stat", rf"{layout.cache_key} (\d+)") or 0
            yield int(limit) - int(used) + int(cached)


def _read_value(file: Path, line_pattern: str) -> str | None:
    """Return what `line_pattern` captures in a line of `file`, or `None` if there is none."""
    try:
        text = file.read_text(encoding="utf-8")
    except (OSError, ValueError):
        return None
    match = re.search(f"^{line_pattern}$", text, re.MULTILINE)
    return match[1] if match else None
