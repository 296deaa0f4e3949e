"""Refusing work that cannot fit in memory, before it starts."""

from contextlib import suppress
from pathlib import Path

from splunk_env.support.errors import InputError

_ALWAYS_FITS = 64 * 10**6
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def check_fits(what: str, size: int, fix: str) -> None:
    """Raise if `what`, which takes `size` bytes, is more than this machine has free."""
    if size > _ALWAYS_FITS and size > (free := free_memory()):
        raise InputError(
            f"{what} would need about {size // 10**9:,}.{size // 10**8 % 10} GB of memory, "
            f"and {free / 1e9:,.1f} GB is free; {fix}"
        )


def free_memory() -> int:
    """The bytes that can still be used, within a container's limit if there is one."""
    import psutil

    free = psutil.virtual_memory().available
    for limit in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            free = min(free, int(Path(limit).read_text(encoding="utf-8")))
    return free
