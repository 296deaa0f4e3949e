"""Who plays in a tournament: from names, folders and objects to distinct, named bots."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from splunk_agents.names import built_in, is_built_in, load_bot
from splunk_agents.networks.checkpoints import run_name
from splunk_agents.user.file_bot.bot import FileBot
from splunk_agents.user.file_bot.source import Source
from splunk_env.bots.names import as_bot
from splunk_env.bots.protocol import Bot, name_of
from splunk_env.rules import Rules
from splunk_env.support.errors import InputError


@dataclass(frozen=True)
class Entry:
    """A bot as it was entered: a name, whose paths start from `base`, or an object.

    Attributes:
        stored: Whether it was read from a tournament's folder, and not given just now.
    """

    name: str
    base: Path | None = None
    bot: Bot | None = None
    stored: bool = False

    def load(self, rules: Rules) -> Bot:
        """As `load_bot`, but a `.py` file that is there and cannot be read forfeits its games."""
        if self.bot is not None:
            return self.bot
        if self.base is None:
            raise InputError(
                f'"{self.name}" was entered as an object; pass the bots to tournament() again'
            )
        if is_built_in(self.name, self.base):
            return built_in(self.name, rules)
        location = self.name if self.base == Path() else str(self.base / self.name)
        is_file = os.path.isfile(location)  # noqa: PTH113 - `Path` raises on long names
        if self.stored and not is_file and not run_name(location):
            raise InputError(
                f'"{self.name}" is no longer at {location}, so it or the tournament has moved; '
                "move it back, or list the bots again with --resume"
            )
        try:
            return load_bot(location, rules)
        except InputError as error:
            if not (is_file and location.lower().endswith(".py")):
                raise
            reason = str(error).removeprefix(str(Path(location))).lstrip(":, ")
            return FileBot(location, Source(location, "", "table", unreadable=reason))


@dataclass(frozen=True)
class Entrant:
    """A bot in the field.

    Attributes:
        fingerprint: Changes when the bot does, so that its stored games are no longer used.
        challenger: Whether it is one of those who run the gauntlet.
        barred: Whether it failed its trial, or `None` if it is yet to have one.
        notes: Whether it keeps notes during a game.
        trial_files: A digest of each file that it read in its trial.
    """

    entry: Entry
    view: str
    fingerprint: str
    challenger: bool = False
    barred: bool | None = False
    notes: bool = False
    trial_files: dict[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return result_name(self.entry.name)


def result_name(name: str) -> str:
    """What the results call an entry. A file's name may hold bytes that are no letters."""
    return name.encode(errors="backslashreplace").decode()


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
