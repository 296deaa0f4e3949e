"""The bots in a folder, told apart from their helpers without running any of them."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from splunk_agents.networks.checkpoints import checkpoint_steps
from splunk_agents.user.file_bot.saved_model import is_model
from splunk_agents.user.file_bot.source import Source, read_source
from splunk_env.support.errors import InputError

_DEFINITION = re.compile(r"^(?:def (?:place|call|act)|class Bot)\b", re.MULTILINE)
_SCRIPT_NAME = re.compile(r"test|train|eval|check|.*_test$", re.IGNORECASE)
_MAY_HOLD_A_BOT = {".py", ".ipynb", ".zip", ".tar", ".tgz", ".rar", ".7z"}
_SET_ASIDE = "its name starts with _"
_NO_BOT = "it is no .py file that defines a bot, no saved model and no training run"


@dataclass
class Submissions:
    """What a folder holds. The two dictionaries say why a path is not entered.

    Attributes:
        bots: Python files, saved models and training runs.
        aside: What is plainly no submission, such as a helper module.
        missed: What someone may have meant to enter.
    """

    bots: list[Path] = field(default_factory=list)
    aside: dict[Path, str] = field(default_factory=dict)
    missed: dict[Path, str] = field(default_factory=dict)


def find_submissions(folder: Path) -> Submissions:
    """Each file and folder in `folder` is a submission, unless another one uses it."""
    found, children = Submissions(), _listing(folder)
    files = {child: _files(child) for child in children if not _is_set_aside(child)}
    scripts = _Scripts([path for paths in files.values() for path in paths])
    is_sweep = any(_is_trained(path) for paths in files.values() for path in paths)
    for child in children:
        if child not in files:
            found.aside[child] = _SET_ASIDE
        elif files[child] != [child]:
            _add_folder(found, child, files[child], scripts)
        elif scripts.is_bot(child):
            found.bots.append(child)
        elif part := scripts.part(child):
            found.aside[child] = part
        elif _is_trained(child) or (child in scripts.sources and not is_sweep):
            found.bots.append(child)  # a broken file forfeits, and the report says why
        else:
            (found.missed if _may_hold_a_bot(child) else found.aside)[child] = _NO_BOT
    return found


def _add_folder(found: Submissions, folder: Path, files: list[Path], scripts: "_Scripts") -> None:
    """Enter one submission's bots. What lies in or below a bot's own folder belongs to it."""
    parts = {path: part for path in files if (part := scripts.part(path))}
    free = [path for path in files if path not in parts]
    written = [path for path in free if scripts.is_bot(path)]
    trained = [path for path in free if _is_trained(path)]
    homes = {path.parent for path in written}
    bots = [path for path in written if homes.isdisjoint(path.parents[1:])]
    bots += [path for path in trained if homes.isdisjoint(path.parents)]
    is_library = any(user not in files for path in parts for user in scripts.users(path))
    if not bots and not is_library:
        broken = [path for path in free or files if path in scripts.sources]
        bots = sorted(broken, key=scripts.promise, reverse=True)[:1]
        if not bots:
            found.missed[folder] = "it holds no .py file, no saved model and no checkpoints"
    found.bots += bots
    for path in files:
        if path in bots:
            continue
        if path in written or path in trained:
            found.missed[path] = "it lies within another bot's folder; name it to enter it too"
        elif path in scripts.sources:
            found.aside[path] = parts.get(path, "it defines no bot")
        elif _is_set_aside(path):
            found.aside[path] = _SET_ASIDE
        elif bots and path not in parts:
            suspect, stray = _may_hold_a_bot(path), not _is_near(path, bots)
            if suspect or stray:
                (found.missed if suspect and stray else found.aside)[path] = _NO_BOT


def _is_near(path: Path, bots: list[Path]) -> bool:
    """Whether `path` lies in or below the folder of one of `bots`."""
    return any(bot.parent in path.parents for bot in bots)


def _may_hold_a_bot(path: Path) -> bool:
    return not _MAY_HOLD_A_BOT.isdisjoint(suffix.lower() for suffix in path.suffixes)


def _is_set_aside(path: Path) -> bool:
    return path.name.startswith("_")


class _Scripts:
    """The Python files among some paths, and which of them use which."""

    def __init__(self, paths: list[Path]) -> None:
        scripts = (path for path in paths if path.suffix.lower() == ".py")
        self.sources = {path: _source(path) for path in scripts if not _is_set_aside(path)}

    def is_bot(self, path: Path) -> bool:
        """Whether it is a bot, or has the lines of one though it may not run."""
        return path in self.sources and (self.sources[path].is_bot or self._definitions(path) > 1)

    def promise(self, path: Path) -> tuple[int, bool]:
        """How much a broken file looks like the one that was meant as the bot."""
        return self._definitions(path), "bot" in path.stem.lower()

    def part(self, path: Path) -> str | None:
        """What `path` is to another file, if it is not a bot in its own right."""
        if tested := self._tested(path):
            return f"it only uses {tested.name}"
        users = self.users(path)
        return f"it is a part of {users[0].name}" if users else None

    def users(self, path: Path) -> list[Path]:
        """The files that `path` serves. Only a bot can have a bot for its helper."""
        return [
            other
            for other in self.sources
            if other != path and self._uses(other, path) and not self._tested(other)
            if self.is_bot(other) or not self.is_bot(path)
        ]

    def _tested(self, path: Path) -> Path | None:
        """The bot that `path` tests or trains, rather than wraps."""
        if path not in self.sources or self._definitions(path):
            return None
        is_script = not self.is_bot(path) or _SCRIPT_NAME.match(path.stem)
        bots = (bot for bot in self.sources if self._imports(path, bot) and self.is_bot(bot))
        return next((bot for bot in bots if is_script or bot.stem == "bot"), None)

    def _uses(self, script: Path, path: Path) -> bool:
        if self._imports(script, path):
            return True
        if self.is_bot(path) or path.is_dir() or script.parent not in path.parents:
            return False
        # The text tells even of a file that cannot be parsed.
        stem = re.escape(path.stem)
        named = rf"^\s*(from|import) .*\b{stem}\b" if path in self.sources else rf"{stem}[.'\"]"
        return bool(re.search(named, self.sources[script].text, re.MULTILINE))

    def _imports(self, script: Path, path: Path) -> bool:
        return path.absolute() in self.sources[script].modules

    def _definitions(self, path: Path) -> int:
        return len(_DEFINITION.findall(self.sources[path].text))


def _source(path: Path) -> Source:
    try:
        return read_source(path)
    except InputError as error:
        return Source(str(path), "", "table", unreadable=str(error))


def _is_trained(path: Path) -> bool:
    if _is_set_aside(path):
        return False
    return bool(checkpoint_steps(path)) if path.is_dir() else is_model(path)


def _files(path: Path, within: frozenset[Path] = frozenset()) -> list[Path]:
    """The files, training runs and folders set aside at or below `path`."""
    if not path.is_dir() or checkpoint_steps(path) or _is_set_aside(path):
        return [path]
    if (real := path.resolve()) in within:  # a link that leads in a circle
        return []
    return [file for child in _listing(path) for file in _files(child, within | {real})]


def _listing(folder: Path) -> list[Path]:
    """What `folder` holds, less hidden files, caches, virtual environments and tournaments."""
    return sorted(
        path
        for path in folder.glob("*")
        if not path.name.startswith((".", "__"))
        and not any(path.glob("pyvenv.cfg"))
        and not any(path.glob("tournament.json"))
    )
