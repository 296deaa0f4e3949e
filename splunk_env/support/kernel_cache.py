"""Numba's disk cache, keyed on all of a kernel's sources. Numba itself looks at one file only."""

import hashlib
import pickle
import re
import zlib
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from numba.core import caching, serialize

_IMPORT = re.compile(r"^(?:from|import) (splunk_[\w.]+)(?: import (\([^)]*|.*))?", re.MULTILINE)


class KernelCache(caching.FunctionCache):  # type: ignore[misc]
    """Raises `RuntimeError` if there is no folder to write to."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        stamp = _digest(function.__module__)
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)


class _CheckedFiles(caching.IndexDataCacheFile):  # type: ignore[misc]
    """Stores machine code with its key and zlib's checksum, so that wrong code is never run."""

    def save(self, key: Any, code: Any) -> None:
        with suppress(OSError):  # a full disk only costs the next process a compilation
            super().save(key, zlib.compress(serialize.dumps((self._source_stamp, key, code)), 0))

    def load(self, key: Any) -> Any:
        with suppress(Exception):  # unpickling a damaged file can raise anything
            *label, code = pickle.loads(zlib.decompress(super().load(key)))
            return code if label == [self._source_stamp, key] else None
        return None

    def _load_index(self) -> Any:
        with suppress(Exception):
            return super()._load_index()
        return {}


@cache
def _digest(module: str) -> str:
    """A hash of a module, and of every module of this project that it imports, however far."""
    sources, waiting = dict[str, str](), [module]
    while waiting:
        if (name := waiting.pop()) not in sources and (spec := find_spec(name)) and spec.origin:
            sources[name] = Path(spec.origin).read_text(encoding="utf-8")
            for imported, members in _IMPORT.findall(sources[name]):
                waiting.append(imported)
                if (parent := find_spec(imported)) and parent.submodule_search_locations:
                    waiting += [f"{imported}.{member}" for member in re.findall(r"\w+", members)]
    return hashlib.sha256(repr(sorted(sources.items())).encode()).hexdigest()
