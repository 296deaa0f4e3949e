"""A bot's file: the parent reads it with `read_source`, and the host runs it with `Source.run`."""

import glob
import importlib
import linecache
import re
import sys
import tokenize
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from io import StringIO
from pathlib import Path, PurePath, PurePosixPath
from types import ModuleType

from splunk_agents.user.faults import BadAnswer
from splunk_agents.user.file_bot.bundle import Bundle
from splunk_agents.user.file_bot.outline import Outline
from splunk_agents.user.file_bot.places import BESIDE, Places, is_file, is_folder
from splunk_agents.user.file_bot.programs import Program, program_of
from splunk_agents.user.file_bot.working_folder import COMPILED_CODE_SUFFIXES
from splunk_env.bots.protocol import digest
from splunk_env.rules import Rules
from splunk_env.support.errors import InputError
from splunk_env.support.text import BAD_BYTE, NOT_UNICODE, open_text

_MODULE_NAME = "splunk_bot"
_MAX_CHARACTERS = 50 * 10**6

_BARE_SUFFIX = re.compile(r"\.\w+")  # ".npy"
_FILE_NAME = re.compile(r"[^*]*\.[A-Za-z]\w{0,11}")  # "data/weights.npy"
_FILE_PATTERN = re.compile(r"\w[^*]*\*[^/]*\.\w+")  # "weights-*.npy"
_FILE_READING_NAME = re.compile(r"(^|_)(open|load|read|import|path$|file)|from(file|txt)|memmap")


@dataclass(frozen=True)
class Source:
    """The text of a bot's file, and what could be learned from it without running it.

    The host runs this text, and never reads the file again. So editing a bot during a tournament
    does not change its code halfway through.

    Attributes:
        path: The file's absolute path on the user's machine, with forward slashes.
        text: The file's contents.
        view: The view that the file asks for.
        unreadable: Why the file could not be read, if so. `run` then fails with this reason.
        is_bot: Whether the file defines the names that a bot needs.
        keeps_notes: Whether it defines `class Bot`, or `act` with `new_notes`.
        uses_engine: Whether it mentions `BatchEngine`, and so needs the engine's compiled code.
        may_read_files: Whether its code has a name such as `open`, `load` or `sys.path`.
        imports: The key and the state of each module beside it that it imports, directly or not.
        named: The keys of the files that its strings could name. They need not exist.
        words: The strings in its text that could be paths.
        bundle: Where its files are, and copies of them for workers.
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
        """A hash of the file and of the helper modules that it imports."""
        return digest(self.text, self.imports)

    @property
    def modules(self) -> list[Path]:
        """The paths of the helper modules that the file imports, directly or not."""
        places = self.bundle.places
        return [places.locate(key) for key, _ in self.imports]

    @property
    def names_files(self) -> bool:
        """Whether the text gives any sign that the bot uses another file."""
        return bool(self.imports or self.named or self.may_read_files)

    def changed(self, files: Mapping[str, str]) -> list[str]:
        """Given a job's `Usage.files`, the keys of those whose state is different here and now."""
        places = self.bundle.places
        return [key for key, state in files.items() if places.state(key) != state]

    def warm_up(self, rules: Rules) -> None:
        """Load slow libraries that the bot will need, before its time limits apply."""
        if self.uses_engine:
            from splunk_env.engine import warm_up

            warm_up(rules)

    def run(self, places: Places, rules: Rules) -> Program:
        """Run the text in this process, as a module whose file is in `places.folder`.

        Raises:
            BadAnswer: If the file does not define a bot. The file itself may raise anything.
        """
        if self.unreadable:
            raise BadAnswer(f"cannot be used: {self.unreadable}")
        path = str(Path(places.folder, PurePosixPath(self.path).name))
        module = ModuleType(_MODULE_NAME)
        module.__file__ = path
        sys.modules[_MODULE_NAME] = module

        # Tracebacks take their lines from this cache, so they work on a worker without the file.
        lines = self.text.splitlines(keepends=True)
        linecache.cache[path] = len(self.text), None, lines, path
        # The folder goes last on the path, so that a classmate's `random.py` hides no library.
        if places.folder not in sys.path:
            sys.path.append(places.folder)

        exec(compile(self.text, path, "exec", dont_inherit=True), vars(module))
        return program_of(vars(module), self.view, self.keeps_notes)


def read_source(path: Path) -> Source:
    """Read a bot's file and find the files that belong to it, without running any of its code.

    Raises:
        InputError: If the file cannot be read as text. A syntax error is left for `Source.run`.
    """
    text = _read_text(path)
    path, bundle = located_bundle(path)
    places = bundle.places

    importlib.invalidate_caches()  # Otherwise a helper that has just been written may be missed.
    outline = Outline.of(text, path)
    module_keys = sorted(places.key(str(module)) for module in outline.modules)
    named_keys = sorted(set(_keys_named_by(outline.words, path, places)))
    patterns = filter(_FILE_PATTERN.fullmatch, outline.words)
    bundle.add_small([*module_keys, *named_keys, *_keys_matching(patterns, path.parent)])

    return Source(
        path.as_posix(),
        text,
        outline.view,
        is_bot=outline.is_bot,
        keeps_notes=outline.keeps_notes,
        uses_engine="BatchEngine" in outline.mentions,
        may_read_files=any(_FILE_READING_NAME.search(name) for name in outline.mentions),
        imports=tuple((key, places.state(key)) for key in module_keys),
        named=tuple(named_keys),
        words=tuple(sorted(outline.words)),
        bundle=bundle,
    )


def located_bundle(path: Path) -> tuple[Path, Bundle]:
    """The absolute path of a bot's file, and an empty bundle for the files that belong to it."""
    folder = path.absolute().parent
    if ".." in folder.parts:
        folder = folder.resolve()
    return folder / path.name, Bundle(folder.as_posix(), Path.cwd().as_posix())


def _keys_named_by(words: set[str], bot_path: Path, places: Places) -> Iterator[str]:
    """The key of every file that a bot's strings could name.

    The tracker cannot see a file that compiled code opens, so these files count as used anyway.
    Listing a file that the bot never opens does little harm, and missing one keeps stale games.
    """
    bot_folder = bot_path.parent
    subfolders = [
        bot_folder / word
        for word in words
        if not PurePath(word).is_absolute() and is_folder(bot_folder / word)
    ]
    for word in words:
        # A bare suffix is typical of `Path(__file__).with_suffix(".npy")`.
        name = bot_path.stem + word if _BARE_SUFFIX.fullmatch(word) else word
        if "*" in name and name.endswith(COMPILED_CODE_SUFFIXES):
            yield from _keys_matching([name], bot_folder)
        elif _FILE_NAME.fullmatch(name):
            yield places.key(name)  # The name may be opened as it stands,
            yield places.key(str(bot_folder / name.lstrip("/")))  # or joined to the bot's folder,
            for subfolder in subfolders:  # or joined to a folder that another string names.
                if is_file(subfolder / name):
                    yield places.key(str(subfolder / name))


def _keys_matching(patterns: Iterable[str], bot_folder: Path) -> Iterator[str]:
    """The keys of the files beside a bot that match any of the glob `patterns`."""
    for pattern in patterns:
        for match in glob.glob(pattern, root_dir=bot_folder):  # noqa: PTH207
            yield BESIDE + match


def _read_text(path: Path) -> str:
    with open_text(path) as file:
        text = file.read(_MAX_CHARACTERS + 1)
    if len(text) > _MAX_CHARACTERS:
        raise InputError(f"{path}: over 50 MB, too large for a bot; is it the right file?")
    if BAD_BYTE not in text:
        return text

    # The file is not Unicode. It may declare its encoding in a `# coding:` line, as Python allows.
    with suppress(SyntaxError, ValueError, LookupError), tokenize.open(path) as declared:
        return declared.read(_MAX_CHARACTERS)
    _refuse_bad_bytes_outside_comments(path, text)
    return text


def _refuse_bad_bytes_outside_comments(path: Path, text: str) -> None:
    """An undecodable byte is harmless in a comment, but anywhere else it could change the bot."""
    with suppress(SyntaxError, tokenize.TokenError):
        for token in tokenize.generate_tokens(StringIO(text).readline):
            if BAD_BYTE in token.string and token.type != tokenize.COMMENT:
                first_line, _ = token.start
                text_before = token.string.partition(BAD_BYTE)[0]
                line = first_line + text_before.count("\n")
                raise InputError(f"{path}, line {line}: {NOT_UNICODE}")
