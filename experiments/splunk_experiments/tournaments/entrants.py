"""Who plays in a tournament.

An `Entry` is what the user gave: a name, a folder or an object. An `Entrant` is one bot that was
loaded from an entry, with the facts about it that the tournament's folder keeps.
"""

import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from splunk_agents.names import BotLike, built_in, is_built_in, load_bot
from splunk_agents.networks.checkpoints import run_name
from splunk_agents.user.file_bot.bot import FileBot
from splunk_agents.user.file_bot.source import Source
from splunk_env.bots.names import as_bot
from splunk_env.bots.protocol import Bot, name_of
from splunk_env.rules import Rules
from splunk_env.support.errors import InputError

Bots = BotLike | Iterable[BotLike] | Mapping[str, Bot]
"""One name or bot object, a list of those, or a dictionary from names to bot objects."""


@dataclass(frozen=True)
class Entry:
    """A bot, or a folder of bots, as it was entered.

    Attributes:
        name: The name or the path that was given, or an object's name.
        base: The folder from which a relative path starts. It is `None` for an object.
        bot: The object. A tournament's folder cannot keep it, so a stored entry lacks it.
        stored: Whether the entry was read from a tournament's folder, rather than given just now.
    """

    name: str
    base: Path | None = None
    bot: Bot | None = None
    stored: bool = False

    @property
    def is_object(self) -> bool:
        return self.base is None

    def load(self, rules: Rules) -> Bot:
        """As `load_bot`, except that a `.py` file that cannot be read forfeits its games."""
        if self.bot is not None:
            return self.bot
        if self.base is None:
            raise InputError(
                f'"{self.name}" was entered as an object; pass the bots to tournament() again'
            )
        if is_built_in(self.name, self.base):
            return built_in(self.name, rules)

        # Joining would drop the "./" that marks "./honest" as a folder.
        location = self.name if self.base == Path() else str(self.base / self.name)
        is_file = os.path.isfile(location)  # noqa: PTH113 - `Path` raises on a very long name.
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
    """A bot that plays. The names of these fields are also keys in `tournament.json`.

    Attributes:
        entry: Where to load it from.
        view: The view that it uses, `"table"` or `"recall"`.
        fingerprint: Changes when the bot does, so that its stored games are not used again.
        challenger: Whether it is one of the bots that run the gauntlet.
        barred: Whether it failed its trial, or `None` if it has yet to have one.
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
    """`name` as the results show it. Bytes in a file's name that are not UTF-8 are escaped."""
    return name.encode(errors="backslashreplace").decode()


def entries_of(bots: Bots, base: Path) -> tuple[Entry, ...]:
    """The entries for the `bots` that a user gave. Relative paths start from `base`."""
    if isinstance(bots, Mapping):
        return tuple(Entry(str(name), bot=as_bot(bot)) for name, bot in bots.items())
    listed = bots if isinstance(bots, Iterable) and not isinstance(bots, str) else [bots]
    entries: list[Entry] = []
    for bot in listed:
        if isinstance(bot, str | os.PathLike):
            if not os.fspath(bot):
                raise InputError("a bot's name is empty; remove it")
            entries.append(Entry(os.fspath(bot), base))
        else:
            taken = {entry.name for entry in entries}
            entries.append(Entry(_unused_name(name_of(as_bot(bot)), taken), bot=bot))
    return tuple(entries)


def _unused_name(name: str, taken: Collection[str]) -> str:
    """`name`, or else `name #2` and so on. Objects often share a default name."""
    candidate = name
    number = 1
    while candidate in taken:
        number += 1
        candidate = f"{name} #{number}"
    return candidate
