"""Computes a fingerprint of a user's functions, so that a tournament can tell if they changed.

The fingerprint is the hash of a pickle that is never loaded. An ordinary pickle stores a function,
a class or a module by its name. This one stores the user's own by their contents: bytecode,
constants, closures, defaults, and the globals that the code mentions. It leaves out file names and
line numbers, so adding a comment or running a notebook cell again changes nothing.

Code that might read a file has no fingerprint, because the file could change unnoticed. A
tournament then plays that bot's games again, which is slow but never wrong.

cloudpickle also stores functions by their contents, but it cannot do this job. Its bytes include
line numbers and a random id for each class, and it stores an imported helper module by name.

Stored tournaments hold these fingerprints, so any change to what is pickled replays their games.
"""

import dis
import pickle
import re
import sys
from io import BytesIO
from types import CodeType, FunctionType, ModuleType

from splunk_agents.user.libraries import is_library
from splunk_env.bots.protocol import digest

_READS_OUTSIDE_DATA = re.compile(
    r".*(open|load|file|fromtxt|env|exists|listdir|connect|import).*|read.*|eval|exec|globals|glob",
    re.IGNORECASE,
)
"""Matches names such as `open`, `loadtxt` and `environ`, which reach data that is not hashed."""

_ANNOTATION_FUNCTIONS = ("__annotate__", "__annotate_func__")
"""From Python 3.14, these compute type annotations. They decide no move, and cannot be pickled."""


def fingerprint_of_code(*roots: object) -> str | None:
    """A hash of `roots`, and of all the user's code and data that they refer to.

    Returns:
        The hash, or `None` if the code might read a file or refers to an unpicklable value.
    """
    file = BytesIO()
    try:
        _ContentPickler(file).dump(roots)
    except Exception:  # A user's `__reduce__` may raise anything.
        return None
    return digest(file.getvalue())


class _ContentPickler(pickle.Pickler):
    """Pickles a user's functions, classes and modules by their contents."""

    def __init__(self, file: BytesIO) -> None:
        super().__init__(file, protocol=5)
        self._numbers_by_id: dict[int, int] = {}

    def persistent_id(self, value: object) -> object:
        """Return a stand-in to pickle in the place of `value`, or `None` to pickle it as usual.

        A value that comes up a second time is replaced by a number, which ends any recursion.
        """
        if id(value) in self._numbers_by_id:
            return self._numbers_by_id[id(value)]
        contents = _contents_of(value)
        if contents is not None:
            self._numbers_by_id[id(value)] = len(self._numbers_by_id)
        return contents


def _contents_of(value: object) -> object:
    """The parts of `value` that decide what it does, or `None` if its usual pickle has them all.

    Raises:
        PicklingError: If `value` might read data that cannot be hashed.
    """
    if isinstance(value, CodeType):
        return _contents_of_code(value)
    if isinstance(value, FunctionType) and _is_users_function(value):
        return _contents_of_function(value)
    if isinstance(value, ModuleType):
        return _members_of(value) if _is_users_module(value.__name__) else value.__name__
    if isinstance(value, type) and _is_users_module(value.__module__):
        return value.__bases__, _members_of(value)
    if isinstance(value, property):
        return [value.fget]

    wrapped = getattr(value, "__wrapped__", None)  # `functools.cache` and `staticmethod` set this.
    if _is_users_function(wrapped):
        return [wrapped]
    if callable(value) and _READS_OUTSIDE_DATA.fullmatch(getattr(value, "__name__", "")):
        raise pickle.PicklingError("this function might read a file")
    return None


def _contents_of_code(code: CodeType) -> object:
    if any(instruction.opname == "IMPORT_NAME" for instruction in dis.get_instructions(code)):
        raise pickle.PicklingError("a module that is imported inside a function cannot be hashed")
    if any(_READS_OUTSIDE_DATA.fullmatch(name) for name in code.co_names):
        raise pickle.PicklingError("this code might read a file")
    return code.co_code, code.co_consts, code.co_names, code.co_varnames


def _contents_of_function(function: FunctionType) -> object:
    code = function.__code__
    scope = function.__globals__
    used_globals = {name: scope[name] for name in _names_in(code) if name in scope}
    closure = [cell.cell_contents for cell in function.__closure__ or ()]
    attributes = vars(function)
    return code, used_globals, closure, function.__defaults__, function.__kwdefaults__, attributes


def _names_in(code: CodeType) -> list[str]:
    """The global and attribute names in `code`, and in the functions that are nested in it."""
    names = list(code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names += _names_in(constant)
    return names


def _members_of(owner: type | ModuleType) -> dict[str, object]:
    """What the user defined in a class or module, without Python's entries such as `__file__`."""
    return {
        name: member
        for name, member in vars(owner).items()
        if not name.startswith("__") or isinstance(member, FunctionType)
        if name not in _ANNOTATION_FUNCTIONS
    }


def _is_users_function(value: object) -> bool:
    return isinstance(value, FunctionType) and not is_library(value.__code__.co_filename)


def _is_users_module(name: str) -> bool:
    file = getattr(sys.modules.get(name), "__file__", None)
    if file:
        return not is_library(file)
    return name not in sys.stdlib_module_names  # It is a notebook, or it is built into Python.
