"""Finding the bots in a folder of submissions, without running any of them.

Students hand in whatever they worked with: a bot, its helper modules, tests, training scripts,
data, and often a bot that does not even parse. Each file or folder directly inside the top folder
is one *submission*. These rules decide what is entered:

1. Names that start with `.` or `__`, virtual environments and tournaments' own folders are not
   looked at. A name that starts with a single `_` is set aside, which is how to keep anything out.
2. A `.py` file that defines a bot is entered, as is a saved model or a training run.
3. But a file that another file imports or names is a *part* of that one, and is not entered. A
   script that merely tests or trains a bot is not entered either, and the bot does not count as
   a part of that script. A bot file directly inside the top folder is entered in any case.
4. A bot in a subfolder below another bot's folder belongs to that bot, and is not entered.
5. A submission with Python files but no bot is presumably broken. Its likeliest file is entered,
   so that it forfeits and the report tells its author why. That does not apply to a folder that
   other submissions import from, or to loose scripts that lie among training runs or models.

Only two decisions depend on a file's name: whether a file that imports a bot tests it or wraps it
(`_Scripts._bot_tested_by`), and which of several broken files to enter (`_Scripts.resemblance`).
Files that are left out are listed with the reason, and naming a file always enters it.
"""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from splunk_agents.names import RESERVED, is_built_in
from splunk_agents.networks.checkpoints import checkpoint_steps
from splunk_agents.user.file_bot.saved_model import is_model
from splunk_agents.user.file_bot.source import Source, read_source
from splunk_env.bots.names import bot_kind
from splunk_env.support.errors import InputError

_BOT_DEFINITION = re.compile(r"^(?:def (?:place|call|act)|class Bot)\b", re.MULTILINE)
_SCRIPT_NAME = re.compile(r"test|train|eval|check|.*_test$", re.IGNORECASE)
_SUFFIXES_THAT_MAY_HOLD_A_BOT = {".py", ".ipynb", ".zip", ".tar", ".tgz", ".rar", ".7z"}

_SET_ASIDE = "its name starts with _"
_NOT_A_BOT = "it is not a .py file that defines a bot, a saved model or a training run"


@dataclass
class Submissions:
    """What a folder holds.

    Attributes:
        bots: The Python files, saved models and training runs to enter.
        aside: What is plainly not a submission, such as a helper module, with the reason.
        missed: What is not entered although someone may have meant it to be, with the reason.
    """

    bots: list[Path] = field(default_factory=list)
    aside: dict[Path, str] = field(default_factory=dict)
    missed: dict[Path, str] = field(default_factory=dict)


def submissions_named(name: str, base: Path = Path()) -> Submissions | None:
    """What `name` holds if it is a folder of submissions, or `None` if it names a single bot.

    A relative `name` starts from `base`. A folder that holds no bots is refused.
    """
    folder = base / name
    is_folder = os.path.isdir(folder)  # noqa: PTH112 - `Path.is_dir` raises on a very long name.
    if not name or bot_kind(name) in RESERVED or not is_folder or checkpoint_steps(folder):
        return None
    found = find_submissions(folder)
    if found.bots:
        return found
    if is_built_in(name, base):
        return None
    raise InputError(f"{folder} holds no .py files, models or checkpoints; check the path")


def refuse_folder_of_bots(name: object, advice: str) -> None:
    """Refuse `name` if it is a folder of submissions where a single bot or run is wanted."""
    if isinstance(name, str | os.PathLike) and (found := submissions_named(os.fspath(name))):
        raise InputError(f"{name} is a folder of bots, such as {found.bots[0]}; {advice}")


def find_submissions(folder: Path) -> Submissions:
    """Sort everything in `folder` by the rules at the top of this file."""
    children = _listing(folder)
    contents = {child: _contents(child) for child in children if not _is_set_aside(child)}
    every_path = [path for paths in contents.values() for path in paths]
    scripts = _Scripts(every_path)
    has_trained_bots = any(map(_is_trained, every_path))

    found = Submissions()
    for child in children:
        if _is_set_aside(child):
            found.aside[child] = _SET_ASIDE
        elif contents[child] == [child]:
            _add_single(found, child, scripts, has_trained_bots)
        else:
            _add_folder(found, child, contents[child], scripts)
    return found


def _add_single(
    found: Submissions, path: Path, scripts: "_Scripts", has_trained_bots: bool
) -> None:
    """Add a submission that is a single file or a training run."""
    if scripts.is_bot(path):
        found.bots.append(path)
    elif role := scripts.supporting_role(path):
        found.aside[path] = role
    elif _is_trained(path) or (path in scripts.sources and not has_trained_bots):
        found.bots.append(path)
    elif _may_hold_a_bot(path):
        found.missed[path] = _NOT_A_BOT
    else:
        found.aside[path] = _NOT_A_BOT


def _add_folder(found: Submissions, folder: Path, paths: list[Path], scripts: "_Scripts") -> None:
    """Add a submission that is a `folder`, which holds `paths` at any depth."""
    roles = {path: role for path in paths if (role := scripts.supporting_role(path))}
    independent = [path for path in paths if path not in roles]
    written = [path for path in independent if scripts.is_bot(path)]
    trained = [path for path in independent if _is_trained(path)]

    # Rule 4. Two bot files may share a folder, but a model beside a bot file belongs to that file.
    bot_folders = {path.parent for path in written}
    bots = [path for path in written if bot_folders.isdisjoint(path.parents[1:])]
    bots += [path for path in trained if bot_folders.isdisjoint(path.parents)]

    # Rule 5.
    is_shared_library = any(user not in paths for path in roles for user in scripts.users(path))
    if not bots and not is_shared_library:
        broken = [path for path in independent or paths if path in scripts.sources]
        if broken:
            bots = [max(broken, key=scripts.resemblance)]
        else:
            found.missed[folder] = "it holds no .py file, no saved model and no checkpoints"
    found.bots += bots

    for path in paths:
        if path in bots:
            continue
        if path in written or path in trained:
            found.missed[path] = "it lies within another bot's folder; name it to enter it too"
        elif path in scripts.sources:
            found.aside[path] = roles.get(path, "it defines no bot")
        elif _is_set_aside(path):
            found.aside[path] = _SET_ASIDE
        elif bots and path not in roles:
            _add_other_file(found, path, bots)


def _add_other_file(found: Submissions, path: Path, bots: list[Path]) -> None:
    """List a file that nothing uses, unless it is ordinary data in the folder of one of `bots`."""
    is_with_a_bot = any(bot.parent in path.parents for bot in bots)
    if _may_hold_a_bot(path) and not is_with_a_bot:
        found.missed[path] = _NOT_A_BOT
    elif _may_hold_a_bot(path) or not is_with_a_bot:
        found.aside[path] = _NOT_A_BOT


class _Scripts:
    """The Python files among some paths, and what each of them uses.

    Attributes:
        sources: Each Python file's text and outline.
    """

    def __init__(self, paths: list[Path]) -> None:
        scripts = (path for path in paths if path.suffix.lower() == ".py")
        self.sources = {path: _read(path) for path in scripts if not _is_set_aside(path)}

    def is_bot(self, path: Path) -> bool:
        """Whether `path` defines a bot.

        Two lines that match `_BOT_DEFINITION` are enough, so that a file with a syntax error can
        still count.
        """
        if path not in self.sources:
            return False
        return self.sources[path].is_bot or self._count_definitions(path) > 1

    def resemblance(self, path: Path) -> tuple[int, bool]:
        """How much a broken file looks like the one that was meant as the bot, as a sort key."""
        return self._count_definitions(path), "bot" in path.stem.lower()

    def supporting_role(self, path: Path) -> str | None:
        """What `path` is to another file, in words, or `None` if it stands alone (rule 3)."""
        if tested := self._bot_tested_by(path):
            return f"it only uses {tested.name}"
        users = self.users(path)
        return f"it is a part of {users[0].name}" if users else None

    def users(self, path: Path) -> list[Path]:
        """The Python files of which `path` is a part."""
        return [script for script in self.sources if self._is_part_of(path, script)]

    def _is_part_of(self, path: Path, script: Path) -> bool:
        if script == path or not self._uses(script, path) or self._bot_tested_by(script):
            return False
        return self.is_bot(script) or not self.is_bot(path)  # A bot is only ever part of a bot.

    def _bot_tested_by(self, path: Path) -> Path | None:
        """The bot that `path` imports in order to test or train it, rather than to wrap it.

        `from strategy import place, call` makes a file look like a bot, whether it is the entry
        point or a test. Its text cannot tell the two apart, so the names decide: it is a test if it
        is named like one, or if what it imports is called `bot.py`.
        """
        if path not in self.sources or self._count_definitions(path):
            return None
        is_script = not self.is_bot(path) or _SCRIPT_NAME.match(path.stem)
        for other in self.sources:
            is_imported_bot = self._imports(path, other) and self.is_bot(other)
            if is_imported_bot and (is_script or other.stem == "bot"):
                return other
        return None

    def _uses(self, script: Path, path: Path) -> bool:
        """Whether `script` imports `path`, or mentions it as a file in or below its own folder."""
        if self._imports(script, path):
            return True
        if self.is_bot(path) or path.is_dir() or script.parent not in path.parents:
            return False
        # Searching the text works even for a script that cannot be parsed.
        stem = re.escape(path.stem)
        import_line = rf"^\s*(from|import) .*\b{stem}\b"
        file_name = rf"{stem}[.'\"]"
        mention = import_line if path in self.sources else file_name
        return bool(re.search(mention, self.sources[script].text, re.MULTILINE))

    def _imports(self, script: Path, path: Path) -> bool:
        return path.absolute() in self.sources[script].modules

    def _count_definitions(self, path: Path) -> int:
        return len(_BOT_DEFINITION.findall(self.sources[path].text))


def _read(path: Path) -> Source:
    """A Python file's source, which is empty if the file cannot be read."""
    try:
        return read_source(path)
    except InputError as error:
        return Source(str(path), "", "table", unreadable=str(error))


def _is_set_aside(path: Path) -> bool:
    return path.name.startswith("_")


def _is_trained(path: Path) -> bool:
    """Whether `path` is a training run or a saved model."""
    if _is_set_aside(path):
        return False
    return bool(checkpoint_steps(path)) if path.is_dir() else is_model(path)


def _may_hold_a_bot(path: Path) -> bool:
    """Whether a bot may be inside `path` in a form that cannot be played, as in `bot.py.txt`."""
    return any(suffix.lower() in _SUFFIXES_THAT_MAY_HOLD_A_BOT for suffix in path.suffixes)


def _contents(path: Path, ancestors: frozenset[Path] = frozenset()) -> list[Path]:
    """The files at or below `path`. A training run, or a folder set aside, counts as one file."""
    if not path.is_dir() or checkpoint_steps(path) or _is_set_aside(path):
        return [path]
    real_path = path.resolve()
    if real_path in ancestors:  # A symbolic link leads in a circle.
        return []
    return [file for child in _listing(path) for file in _contents(child, ancestors | {real_path})]


def _listing(folder: Path) -> list[Path]:
    """What `folder` holds directly, apart from what rule 1 says is not looked at."""
    return sorted(
        path
        for path in folder.glob("*")
        if not path.name.startswith((".", "__"))
        and not any(path.glob("pyvenv.cfg"))
        and not any(path.glob("tournament.json"))
    )
