"""The fingerprint of a user's functions: their code, and every value that it can reach."""

import dis
import pickle
import re
import sys
from io import BytesIO
from types import CodeType, FunctionType, ModuleType
from typing import Any

from splunk_agents.user.libraries import is_library
from splunk_env.bots.protocol import digest

_LOOKS_OUTSIDE = re.compile(
    r".*(open|load|file|fromtxt|env|exists|listdir|connect|import).*|read.*|eval|exec|globals|glob",
    re.IGNORECASE,
)


def fingerprint_of_code(*roots: object) -> str | None:
    """`None` if the code may read a file, or reaches a value that has no bytes."""
    file = BytesIO()
    try:
        _ByValue(file).dump(roots)
    except Exception:  # a user's `__reduce__` may raise anything
        return None
    return digest(file.getvalue())


class _ByValue(pickle.Pickler):
    """Writes out a user's functions, classes and modules, of which pickle gives only the names."""

    def __init__(self, file: BytesIO) -> None:
        super().__init__(file, protocol=5)
        self._numbers: dict[int, int] = {}

    def persistent_id(self, value: Any) -> object:
        if id(value) in self._numbers:
            return self._numbers[id(value)]
        if (contents := _contents(value)) is not None:
            self._numbers[id(value)] = len(self._numbers)
        return contents


def _contents(value: Any) -> object:
    """What stands for `value`, or `None` where its pickle says all."""
    match value:
        case CodeType():
            imports = any(op.opname == "IMPORT_NAME" for op in dis.get_instructions(value))
            if imports or any(map(_LOOKS_OUTSIDE.fullmatch, value.co_names)):
                raise pickle.PicklingError
            return value.co_code, value.co_consts, value.co_names, value.co_varnames
        case FunctionType() if _is_own_function(value):
            code, scope = value.__code__, value.__globals__
            used = {name: scope[name] for name in _names(code) if name in scope}
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            return code, used, cells, value.__defaults__, value.__kwdefaults__, vars(value)
        case ModuleType():
            return _members(value) if _is_own_module(value.__name__) else value.__name__
        case type() if _is_own_module(value.__module__):
            return value.__bases__, _members(value)
        case property():
            return [value.fget]
        case _ if _is_own_function(getattr(value, "__wrapped__", None)):
            return [value.__wrapped__]  # behind a cache, say, or as a static method
        case _ if callable(value) and _LOOKS_OUTSIDE.fullmatch(getattr(value, "__name__", "")):
            raise pickle.PicklingError
    return None


def _names(code: CodeType) -> list[str]:
    inner = (name for c in code.co_consts if isinstance(c, CodeType) for name in _names(c))
    return [*code.co_names, *inner]


def _members(owner: object) -> dict[str, object]:
    members = vars(owner).items()
    return {k: v for k, v in members if not k.startswith("__") or isinstance(v, FunctionType)}


def _is_own_function(value: object) -> bool:
    return isinstance(value, FunctionType) and not is_library(value.__code__.co_filename)


def _is_own_module(module: str) -> bool:
    file = getattr(sys.modules.get(module), "__file__", None)
    return not is_library(file) if file else module not in sys.stdlib_module_names
