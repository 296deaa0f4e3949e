"""A bot's file: reading it with the files that belong to it, and running it."""

import glob
import importlib
import linecache
import os
import re
import sys
import tokenize
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from io import StringIO
from pathlib import Path, PurePosixPath
from types import ModuleType

from splunk_agents.user.faults import BadAnswer
from splunk_agents.user.file_bot.bundle import Bundle
from splunk_agents.user.file_bot.outline import Outline
from splunk_agents.user.file_bot.places import BESIDE, Places, kind_of
from splunk_agents.user.file_bot.programs import Program, program_of
from splunk_agents.user.file_bot.tracker import READ_BY_COMPILED_CODE
from splunk_env.bots.protocol import digest
from splunk_env.rules import Rules
from splunk_env.support.errors import InputError
from splunk_env.support.text import BAD_BYTE, NOT_UNICODE, open_text

_LONGEST = 50 * 10**6
_FILE_NAME = re.compile(r"[^*]*\.[A-Za-z]\w{0,11}")
_READING = re.compile(r"(^|_)(open|load|read|import|path$|file)|from(file|txt)|memmap")
_FAMILY_OF_FILES = re.compile(r"\w[^*]*\*[^/]*\.\w+")


@dataclass(frozen=True)
class Source:
    """The text of a bot's file, which travels to workers in the file's place.

    Attributes:
        unreadable: Why there is no text, if so. Running the file then fails for that reason.
        is_bot: Whether it has the names that a bot needs.
        uses_engine: Whether it would load the engine's compiled code.
        may_read_files: Whether its code has a name such as `open`, `load` or `sys.path`.
        imports: The key of each module beside it that it imports, with that module's digest.
        named: The keys of the files that its text names. They need not exist.
        words: The strings in its text that could be paths.
    """

    path: str
    text: str
    view: str
    unreadable: str = ""
    is_bot: bool = True
    keeps_notes: bool = False
    uses_engine: bool = False
    may_read_files: bool = False
    imports: tuple[tuple[str, str], ...] = ()
    named: tuple[str, ...] = ()
    words: tuple[str, ...] = ()
    bundle: Bundle = field(default=Bundle(".", "."), compare=False)

    @property
    def fingerprint(self) -> str:
        return digest(self.text, self.imports)

    @property
    def modules(self) -> list[Path]:
        """The modules beside it that it imports, directly or not."""
        return [self.bundle.places.locate(key) for key, _ in self.imports]

    @property
    def names_files(self) -> bool:
        """Whether its text points to any other file."""
        return bool(self.imports or self.named or self.may_read_files)

    def changed(self, files: Mapping[str, str]) -> list[str]:
        """The keys of those `files`, as a job used them, that are different here and now."""
        places = self.bundle.places
        return [key for key, state in files.items() if places.state(key) != state]

    def warm_up(self, rules: Rules) -> None:
        """Load the compiled code that it uses, which takes longer than a decision may."""
        if self.uses_engine:
            from splunk_env.engine import warm_up

            warm_up(rules)

    def run(self, places: Places, rules: Rules) -> Program:
        """Import the file in this process, as if it lay in `places`."""
        if self.unreadable:
            raise BadAnswer(f"cannot be used: {self.unreadable}")
        module = sys.modules["splunk_bot"] = ModuleType("splunk_bot")
        path = module.__file__ = str(Path(places.folder, PurePosixPath(self.path).name))
        linecache.cache[path] = len(self.text), None, self.text.splitlines(True), path
        # Last on the path, so that a classmate's `random.py` cannot replace a library.
        if places.folder not in sys.path:
            sys.path.append(places.folder)
        exec(compile(self.text, path, "exec", dont_inherit=True), vars(module))
        return program_of(vars(module), self.view, self.keeps_notes)


def read_source(path: Path) -> Source:
    """Read a bot's file, without running any of it."""
    with open_text(path) as file:
        text = file.read(_LONGEST + 1)
    if len(text) > _LONGEST:
        raise InputError(f"{path}: over 50 MB, too large for a bot; is it the right file?")
    if BAD_BYTE in text:
        text = _in_declared_encoding(path, text)
    path, bundle = located_bundle(path)
    importlib.invalidate_caches()  # or a module that has just been written might not be found
    outline, places = Outline.of(text, path), bundle.places
    modules = sorted(places.key(str(module)) for module in outline.modules)
    named = sorted(set(_named_keys(outline.words, path, places)))
    patterns = (word for word in outline.words if _FAMILY_OF_FILES.fullmatch(word))
    bundle.add_small([*modules, *named, *(k for p in patterns for k in _matching(p, path.parent))])
    return Source(
        path.as_posix(),
        text,
        outline.view,
        is_bot=outline.is_bot,
        keeps_notes=outline.keeps_notes,
        uses_engine="BatchEngine" in outline.mentions,
        may_read_files=any(map(_READING.search, outline.mentions)),
        imports=tuple((key, places.state(key)) for key in modules),
        named=tuple(named),
        words=tuple(sorted(outline.words)),
        bundle=bundle,
    )


def located_bundle(path: Path) -> tuple[Path, Bundle]:
    """A bot's absolute path, and an empty bundle for its files."""
    folder = path.absolute().parent
    folder = folder.resolve() if ".." in folder.parts else folder
    return folder / path.name, Bundle(folder.as_posix(), Path.cwd().as_posix())


def _named_keys(words: set[str], path: Path, places: Places) -> Iterator[str]:
    """Every file that a bot's strings could name. Compiled code opens files without a trace."""
    names = [path.stem + w if re.fullmatch(r"\.\w+", w) else w for w in words]
    folders = [w for w in words if not os.path.isabs(w) and kind_of(path.parent / w) == "folder"]  # noqa: PTH117
    for name in names:
        if "*" in name and name.endswith(READ_BY_COMPILED_CODE):
            yield from _matching(name, path.parent)
        elif _FILE_NAME.fullmatch(name):
            yield places.key(name)
            yield places.key(str(path.parent / name.lstrip("/")))
            inside = (path.parent / folder / name for folder in folders)
            yield from (places.key(str(file)) for file in inside if kind_of(file) == "file")


def _matching(pattern: str, folder: Path) -> list[str]:
    return [BESIDE + match for match in glob.glob(pattern, root_dir=folder)]  # noqa: PTH207


def _in_declared_encoding(path: Path, text: str) -> str:
    """The text of a file that is not Unicode. Without a `coding` line, only comments may differ."""
    with suppress(SyntaxError, ValueError, LookupError), tokenize.open(path) as file:
        return file.read(_LONGEST)
    with suppress(SyntaxError, tokenize.TokenError):
        for token in tokenize.generate_tokens(StringIO(text).readline):
            if BAD_BYTE in token.string and token.type != tokenize.COMMENT:
                line = token.start[0] + token.string.partition(BAD_BYTE)[0].count("\n")
                raise InputError(f"{path}, line {line}: {NOT_UNICODE}")
    return text
