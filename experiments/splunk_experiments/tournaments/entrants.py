"""Who plays in a tournament: from names, folders of files and objects to distinct, named bots."""

import hashlib
import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from splunk_agents.names import is_built_in, load_bot
from splunk_agents.networks.checkpoints import checkpoint_steps
from splunk_agents.networks.policy import Agent
from splunk_agents.user.file_bot.bot import FileBot
from splunk_agents.user.file_bot.limits import Limits
from splunk_agents.user.file_bot.source import Source
from splunk_env.bots.names import as_bot
from splunk_env.bots.protocol import Bot, name_of, view_of_bot
from splunk_env.rules import Rules
from splunk_env.support.errors import InputError, shown


@dataclass(frozen=True)
class Entry:
    """A bot as it was entered: a name, whose paths start from `base`, or an object."""

    name: str
    base: Path | None = None
    bot: Bot | None = None

    def location(self) -> str:
        """The name as `load_bot` can find it from here."""
        if self.base is None:
            raise InputError(
                f'"{self.name}" was entered as an object; pass the bots to tournament() again'
            )
        as_given = is_built_in(self.name) or self.base == Path()
        return self.name if as_given else str(self.base / self.name)


@dataclass(frozen=True)
class Entrant:
    """A bot in the field.

    Attributes:
        fingerprint: Changes when the bot does, so that its stored games are no longer used.
        challenger: Whether it is one of those who run the gauntlet.
        barred: Whether it failed its trial, or `None` if it is yet to have one.
    """

    entry: Entry
    view: str
    fingerprint: str
    challenger: bool = False
    barred: bool | None = False

    @property
    def name(self) -> str:
        """What the results call it. A file's name may hold bytes that are no letters."""
        return self.entry.name.encode(errors="backslashreplace").decode()


def entries_of(bots: Any, base: Path) -> tuple[Entry, ...]:
    """The entries for one name or bot, a list of them, or a dictionary from names to objects."""
    if isinstance(bots, Mapping):
        return tuple(Entry(str(name), bot=as_bot(bot)) for name, bot in bots.items())
    if isinstance(bots, str | os.PathLike) or not isinstance(bots, Iterable):
        bots = [bots]
    entries: list[Entry] = []
    for bot in bots:
        if isinstance(bot, str | os.PathLike):
            if not os.fspath(bot):
                raise InputError("a bot's name is empty; remove it")
            entries.append(Entry(os.fspath(bot), base))
            continue
        # Objects often share a default name, and are told apart by their order.
        name, taken = name_of(as_bot(bot)), {entry.name for entry in entries}
        names = (f"{name} #{n}" if n > 1 else name for n in range(1, len(entries) + 2))
        entries.append(Entry(next(n for n in names if n not in taken), bot=bot))
    return tuple(entries)


def load_field(
    bots: Iterable[Entry], gauntlet: Iterable[Entry], rules: Rules, limits: Limits, view: str | None
) -> list[tuple[Entrant, Bot]]:
    """Everyone who plays, sorted by name, so that the order of entry changes nothing."""
    field: dict[str, tuple[Entrant, Bot]] = {}
    for challenger, entries in ((False, bots), (True, gauntlet)):
        names: set[str] = set()
        for given in entries:
            for entry in _expanded(given):
                if entry.name in names:
                    raise InputError(f'"{entry.name}" is entered twice; name each bot once')
                names.add(entry.name)
                entrant, bot = load_entrant(entry, rules, limits)
                if view != "table" or entrant.view == view:
                    field[entry.name] = replace(entrant, challenger=challenger), bot
                elif entry is given:
                    raise InputError(
                        f'"{entry.name}" uses the {entrant.view} view, and only table players '
                        "are admitted; leave it out"
                    )
                else:
                    warnings.warn(
                        f'"{entry.name}" is no table player; it is left out', stacklevel=2
                    )
    if len(field) < 2:
        raise InputError(f"a tournament needs two bots or more, not {shown(list(field))}; list all")
    if all(entrant.challenger for entrant, _ in field.values()):
        raise InputError("every bot runs the gauntlet, so none is left to meet; list some others")
    return sorted(field.values(), key=lambda pair: pair[0].name)


def load_entrant(entry: Entry, rules: Rules, limits: Limits) -> tuple[Entrant, Bot]:
    bot = _load(entry.location(), rules) if entry.bot is None else entry.bot
    view, barred = view_of_bot(bot), None if isinstance(bot, FileBot) else False
    entrant = Entrant(entry, view, "", barred=barred)
    if isinstance(bot, FileBot):
        bot = replace(bot, name=entrant.name, limits=limits)
    return replace(entrant, fingerprint=_fingerprint(entry, bot)), bot


def _load(location: str, rules: Rules) -> Bot:
    """As `load_bot`, but a `.py` file that is there and cannot be read is a bot that forfeits."""
    try:
        return load_bot(location, rules)
    except InputError as error:
        if not (location.lower().endswith(".py") and os.path.isfile(location)):  # noqa: PTH113
            raise
        reason = str(error).removeprefix(str(Path(location))).lstrip(":, ")
        return FileBot(location, Source(location, "", "table", unreadable=reason))


def _expanded(entry: Entry) -> list[Entry]:
    """The bots in a folder of files and in its own folders. Any other entry is one bot."""
    if entry.base is None or is_built_in(entry.name) or not os.path.isdir(entry.location()):  # noqa: PTH112
        return [entry]
    folder = Path(entry.location())
    if checkpoint_steps(folder):
        return [entry]
    found = [path.relative_to(folder) for depth in ("*", "*/*") for path in folder.glob(depth)]
    files = [
        Entry((entry.name / path).as_posix(), entry.base)
        for path in sorted(found)
        if path.suffix.lower() == ".py"
        and (folder / path).is_file()
        and not any(part.startswith(("_", ".")) for part in path.parts)
    ]
    if not files:
        raise InputError(f"{folder} holds no .py files and no checkpoints; check the path")
    return files


def _fingerprint(entry: Entry, bot: Bot) -> str:
    if isinstance(bot, FileBot):
        limits = bot.limits
        content = (
            f"{limits.move_time} {limits.memory} {limits.start_time} {bot.source.text}".encode()
        )
    elif isinstance(bot, Agent):
        content = b"".join(array.tobytes() for _, array in sorted(bot.weights.items()))
    elif entry.bot is None:
        content = b""
    else:
        import cloudpickle

        try:
            content = cloudpickle.dumps(bot)
        except Exception:  # nothing can vouch that it is unchanged, so its games are not reused
            content = os.urandom(16)
    return hashlib.sha256(content).hexdigest()[:32]
