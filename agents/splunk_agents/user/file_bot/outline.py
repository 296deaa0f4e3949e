"""What can be told about a bot's file without running it."""

import ast
import importlib.util
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Self

from splunk_agents.user.libraries import is_library
from splunk_env.view import VIEWS

_IMPORTERS = ("import_module", "__import__")


@dataclass
class Outline:
    """A file, with the modules beside it that it imports. A broken file has an empty outline.

    Attributes:
        view: The view in a plain `view = "…"`, at the top level or in `class Bot`.
        names: What the file defines or imports at the top level.
        modules: The files of those modules.
        words: The strings in all of them that could be paths. An f-string's fields become `*`.
        mentions: Every name and attribute in all of them.
    """

    view: str = "table"
    names: set[str] = field(default_factory=set)
    modules: set[Path] = field(default_factory=set)
    words: set[str] = field(default_factory=set)
    mentions: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, text: str, path: Path) -> Self:
        outline, tree = cls(), _parsed(text)
        reader = _Reader(outline, path.parent, {path: set()})
        outline.names = reader.read(tree, path)
        bodies = [tree.body]
        if not outline.has_functions:
            bodies += [c.body for c in tree.body if isinstance(c, ast.ClassDef) and c.name == "Bot"]
        for line in (line for body in bodies for line in body):
            match line:
                case ast.Assign([ast.Name("view")], ast.Constant(str(view))) | ast.AnnAssign(
                    ast.Name("view"), _, ast.Constant(str(view))
                ):
                    outline.view = view.lower() if view.lower() in VIEWS else "table"
        return outline

    @property
    def has_functions(self) -> bool:
        return "act" in self.names or {"place", "call"} <= self.names

    @property
    def is_bot(self) -> bool:
        return self.has_functions or "Bot" in self.names

    @property
    def keeps_notes(self) -> bool:
        return {"act", "new_notes"} <= self.names if self.has_functions else "Bot" in self.names


@dataclass
class _Reader:
    outline: Outline
    folder: Path
    names_by_file: dict[Path, set[str]]

    def read(self, tree: ast.Module, path: Path) -> set[str]:
        """Follow a module's imports and collect its strings. Gives the names that it binds."""
        names = set(_bound_names(tree))
        for node in ast.walk(tree):
            match node:
                case ast.Import(aliases):
                    for alias in aliases:
                        self._follow(self.folder, alias.name)
                case ast.ImportFrom(module, aliases, level) if level <= len(path.parents):
                    start = path.parents[level - 1] if level else self.folder
                    exported = self._follow(start, module or "")
                    for alias in aliases:
                        self._follow(start, f"{module or ''}.{alias.name}")
                        self.outline.mentions.add(alias.name)
                    if aliases[0].name == "*":
                        names |= exported
                case ast.Call(
                    ast.Name(called) | ast.Attribute(_, called), [ast.Constant(str(module)), *_]
                ) if called in _IMPORTERS:
                    self._follow(self.folder, module)
                case ast.Name(name) | ast.Attribute(_, name):
                    self.outline.mentions.add(name)
                case ast.Constant(str(word)):
                    self._add_word(word)
                case ast.JoinedStr(parts):
                    texts = (p.value if isinstance(p, ast.Constant) else "*" for p in parts)
                    self._add_word("".join(map(str, texts)))
        return names

    def _add_word(self, word: str) -> None:
        if len(word) < 256 and word.isprintable() and re.search(r"\w", word):
            self.outline.words.add(word)

    def _follow(self, start: Path, module: str) -> set[str]:
        """Read `module` and its packages, if they lie in `start`. Gives the names that it binds."""
        names: set[str] = set()
        for part in filter(str.isidentifier, module.split(".")):
            spec = PathFinder.find_spec(part, [str(start)])
            if not spec or (start == self.folder and _is_installed(part)):
                return set()
            names = self._read_file(Path(spec.origin)) if spec.origin else set()
            start /= part
        return names

    def _read_file(self, path: Path) -> set[str]:
        if path not in self.names_by_file:
            self.names_by_file[path] = set()  # for an import that leads back here
            self.outline.modules.add(path)
            with suppress(OSError):
                self.names_by_file[path] = self.read(_parsed(path.read_bytes()), path)
        return self.names_by_file[path]


def _parsed(text: str | bytes) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ast.Module([], [])


def _bound_names(tree: ast.Module) -> Iterator[str]:
    """The names that importing a module binds in it."""
    nodes: list[ast.AST] = [tree]
    while nodes:
        match node := nodes.pop():
            case ast.FunctionDef(name) | ast.ClassDef(name) | ast.Name(name, ast.Store()):
                yield name
            case ast.ImportFrom(str(module)) if module.partition(".")[0] == "splunk_env":
                pass  # `splunk_env.Bot` is a type, and no bot
            case ast.alias(name, renamed):
                yield renamed or name
            case ast.If(ast.Compare(ast.Name("__name__"), [ast.Eq()]), _, otherwise):
                nodes += otherwise
            case ast.comprehension():
                pass
            case _:
                nodes += ast.iter_child_nodes(node)


def _is_installed(module: str) -> bool:
    """Whether a library has this name. It then wins over a file beside the bot."""
    try:
        spec = importlib.util.find_spec(module)
    except (ImportError, ValueError):
        return False
    origin = spec and spec.origin
    return bool(origin and (not os.path.isabs(origin) or is_library(origin)))  # noqa: PTH117
