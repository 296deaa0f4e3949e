"""A disk cache for compiled kernels that never runs stale or damaged code.

Numba's own cache checks only the file that defines a kernel. Our kernels inline helpers and
constants from other files, so this cache is keyed on every project module that the kernel's module
imports, directly or not. It also stores a checksum, and compiles again if a file is damaged.
"""

import hashlib
import pickle
import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from numba.core import caching, serialize

# This matches an unindented `import splunk_x.y` or `from splunk_x.y import a, b`. Compiled code can
# use only what its module imports at the top level.
_PROJECT_IMPORT = re.compile(
    r"^(?:from|import) (?P<module>splunk_[\w.]+)(?: import (?P<names>\([^)]*|.*))?", re.MULTILINE
)


class KernelCache(caching.FunctionCache):  # type: ignore[misc]
    """The cache of one kernel. Making it raises `RuntimeError` if no folder can be written to."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        source_stamp = _hash_of_sources(function.__module__)
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, source_stamp)


class _CheckedFiles(caching.IndexDataCacheFile):  # type: ignore[misc]
    """Numba's index and data files, with each piece of machine code labelled and checksummed.

    The label guards against an index that points to another kernel's code, which can happen when
    two processes write at once.
    """

    def save(self, key: object, code: object) -> None:
        with suppress(OSError):  # A full disk only costs the next process a compilation.
            labelled = serialize.dumps((self._source_stamp, key, code))
            super().save(key, zlib.compress(labelled, level=0))  # Level 0 only adds a checksum.

    def load(self, key: object) -> object:
        """Return the machine code, or `None` if it is missing, stale or damaged."""
        with suppress(Exception):  # Unpickling a damaged file can raise anything.
            source_stamp, stored_key, code = pickle.loads(zlib.decompress(super().load(key)))
            if source_stamp == self._source_stamp and stored_key == key:
                return code
        return None

    def _load_index(self) -> object:
        with suppress(Exception):  # A damaged index counts as an empty one.
            return super()._load_index()
        return {}


@cache
def _hash_of_sources(module: str) -> str:
    """Hash the source of a module, and of every project module that it imports, however deep."""
    sources: dict[str, str] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name in sources:
            continue
        spec = find_spec(name)
        if spec and spec.origin:
            sources[name] = Path(spec.origin).read_text(encoding="utf-8")
            waiting += _imported_modules(sources[name])
    return hashlib.sha256(repr(sorted(sources.items())).encode()).hexdigest()


def _imported_modules(source: str) -> list[str]:
    """List the project modules that `source` may import. Some of the names may not be modules."""
    modules = []
    for module, names in _PROJECT_IMPORT.findall(source):
        modules.append(module)
        spec = find_spec(module)
        if spec and spec.submodule_search_locations:
            # In `from package import name`, the name may be a module of that package.
            modules += [f"{module}.{name}" for name in re.findall(r"\w+", names)]
    return modules
