"""Learns what it can about a bot's file from its syntax tree, without running it.

The parent must never run a bot's code, yet it needs some facts before a host starts: whether the
file is a bot at all, which view it wants, whether it keeps notes, and which helper modules belong
in its fingerprint.
"""

import ast
import importlib.util
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.machinery import PathFinder
from pathlib import Path, PurePath
from typing import Self

from splunk_agents.user.libraries import is_library
from splunk_env.view import VIEWS

_IMPORT_FUNCTIONS = ("import_module", "__import__")
_MAX_PATH_LENGTH = 255


@dataclass
class Outline:
    """The outline of a file and of the helper modules beside it that it imports.

    A file with a syntax error has an empty outline.

    Attributes:
        view: The view in a plain `view = "..."`, at the top level or in `class Bot`.
        names: The names that the file defines or imports at the top level.
        modules: The paths of the helper modules.
        words: The strings that could be paths, in the file and its helpers. Each field of an
            f-string is replaced by `*`.
        mentions: Every name and attribute in the file and its helpers.
    """

    view: str = "table"
    names: set[str] = field(default_factory=set)
    modules: set[Path] = field(default_factory=set)
    words: set[str] = field(default_factory=set)
    mentions: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, text: str, path: Path) -> Self:
        """Outline the file at `path`, whose contents are `text`."""
        outline = cls()
        tree = _parse(text)
        outline.names = _Reader(outline, path).read(tree, path)

        statements = list(tree.body)
        if not outline.has_functions:
            statements += _statements_in_bot_class(tree)
        outline.view = _declared_view(statements)
        return outline

    @property
    def has_functions(self) -> bool:
        """Whether the file has `act`, or both `place` and `call`. Those win over a `class Bot`."""
        return "act" in self.names or {"place", "call"} <= self.names

    @property
    def is_bot(self) -> bool:
        return self.has_functions or "Bot" in self.names

    @property
    def keeps_notes(self) -> bool:
        if self.has_functions:
            return {"act", "new_notes"} <= self.names
        return "Bot" in self.names


class _Reader:
    """Fills in an `Outline`, following imports from a bot's file to its helper modules."""

    def __init__(self, outline: Outline, bot_path: Path) -> None:
        self._outline = outline
        self._bot_folder = bot_path.parent
        self._names_by_file: dict[Path, set[str]] = {bot_path: set()}

    def read(self, tree: ast.Module, path: Path) -> set[str]:
        """Add one module and its imports to the outline. Returns the module's top-level names."""
        names = set(_top_level_names(tree))
        for node in ast.walk(tree):
            match node:
                case ast.Import():
                    for alias in node.names:
                        self._follow_import(self._bot_folder, alias.name)
                case ast.ImportFrom():
                    names |= self._follow_import_from(node, path)
                case ast.Call(
                    func=ast.Name(id=function) | ast.Attribute(attr=function),
                    args=[ast.Constant(value=str(module)), *_],
                ) if function in _IMPORT_FUNCTIONS:
                    self._follow_import(self._bot_folder, module)
                case ast.Name(id=name) | ast.Attribute(attr=name):
                    self._outline.mentions.add(name)
                case ast.Constant(value=str(word)):
                    self._add_word(word)
                case ast.JoinedStr():
                    self._add_word(_as_pattern(node))
        return names

    def _add_word(self, word: str) -> None:
        if len(word) <= _MAX_PATH_LENGTH and word.isprintable() and re.search(r"\w", word):
            self._outline.words.add(word)

    def _follow_import_from(self, node: ast.ImportFrom, path: Path) -> set[str]:
        """Follow `from module import ...` in the file `path`. Returns the names that `*` brings."""
        dots = node.level
        if dots > len(path.parents):
            return set()
        folder = path.parents[dots - 1] if dots else self._bot_folder
        module = node.module or ""

        module_names = self._follow_import(folder, module)
        for alias in node.names:
            self._follow_import(folder, f"{module}.{alias.name}")  # It may be a submodule.
            self._outline.mentions.add(alias.name)
        return module_names if node.names[0].name == "*" else set()

    def _follow_import(self, folder: Path, module: str) -> set[str]:
        """Read a dotted module and its packages if they are in `folder`. Returns its names."""
        names: set[str] = set()
        for part in filter(str.isidentifier, module.split(".")):
            spec = PathFinder.find_spec(part, [str(folder)])
            if spec is None or (folder == self._bot_folder and _is_installed(part)):
                return set()
            # A package without an `__init__.py` has no origin.
            names = self._read_helper(Path(spec.origin)) if spec.origin else set()
            folder /= part
        return names

    def _read_helper(self, path: Path) -> set[str]:
        if path not in self._names_by_file:
            self._names_by_file[path] = set()  # This entry ends a circle of imports.
            self._outline.modules.add(path)
            with suppress(OSError):
                self._names_by_file[path] = self.read(_parse(path.read_bytes()), path)
        return self._names_by_file[path]


def _parse(text: str | bytes) -> ast.Module:
    """The syntax tree of `text`, or an empty tree if it cannot be parsed."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ast.Module(body=[], type_ignores=[])


def _as_pattern(f_string: ast.JoinedStr) -> str:
    """Turn `f"net-{size}.npy"` into `"net-*.npy"`."""
    return "".join(
        str(part.value) if isinstance(part, ast.Constant) else "*" for part in f_string.values
    )


def _statements_in_bot_class(tree: ast.Module) -> Iterator[ast.stmt]:
    for statement in tree.body:
        if isinstance(statement, ast.ClassDef) and statement.name == "Bot":
            yield from statement.body


def _declared_view(statements: list[ast.stmt]) -> str:
    """The view in the last `view = "..."`. A misspelled one is reported when the file is run."""
    view = "table"
    for statement in statements:
        match statement:
            case (
                ast.Assign(targets=[ast.Name(id="view")], value=ast.Constant(value=str(text)))
                | ast.AnnAssign(target=ast.Name(id="view"), value=ast.Constant(value=str(text)))
            ):
                view = text.lower()
    return view if view in VIEWS else "table"


def _top_level_names(tree: ast.Module) -> Iterator[str]:
    """The names that a module has once it is imported, even those under an `if` or a `try`."""
    waiting: list[ast.AST] = [tree]
    while waiting:
        node = waiting.pop()
        match node:
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                yield name
            case ast.Name(id=name, ctx=ast.Store()):
                yield name
            case ast.ImportFrom(module=str(module)) if module.partition(".")[0] == "splunk_env":
                pass  # `from splunk_env import Bot` imports a type, and does not define a bot.
            case ast.alias():
                yield node.asname or node.name
            case ast.If(test=ast.Compare(left=ast.Name(id="__name__"), ops=[ast.Eq()])):
                waiting += node.orelse  # An import skips the body of `if __name__ == "__main__"`.
            case ast.comprehension():
                pass  # Its variables are local to it.
            case _:
                waiting += ast.iter_child_nodes(node)


def _is_installed(module: str) -> bool:
    """Whether a library has this name, in which case it wins over a file beside the bot."""
    try:
        spec = importlib.util.find_spec(module)
    except (ImportError, ValueError):
        return False
    if spec is None or not spec.origin:
        return False
    is_built_in = not PurePath(spec.origin).is_absolute()  # The origin is "built-in" or "frozen".
    return is_built_in or is_library(spec.origin)
