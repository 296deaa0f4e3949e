"""A tournament's settings. They are also its flags, and the keys of its TOML file."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

from splunk_agents.user.file_bot.limits import Limits, gigabytes
from splunk_env.deals import check_seed
from splunk_env.rules import Rules
from splunk_env.support.errors import InputError, shown
from splunk_env.support.text import PathLike
from splunk_env.support.toml import read_settings
from splunk_env.view import check_view
from splunk_experiments.matches.match import check_games
from splunk_experiments.runs.settings import with_changes
from splunk_experiments.tournaments.entrants import Entry, entries_of

FORMAT = 1


@dataclass(frozen=True, kw_only=True)
class Settings:
    """See `tournament`."""

    bots: tuple[Entry, ...] = ()
    gauntlet: tuple[Entry, ...] = ()
    rules: Rules = Rules()  # noqa: RUF009 - frozen, so safe to share
    games: int = 1000
    seed: int = 0
    anchor: str | None = None
    view: str | None = None
    move_time: float = Limits.move_time
    memory: float = Limits.memory
    start_time: float = Limits.start_time

    @property
    def limits(self) -> Limits:
        """What a file bot may use."""
        return Limits(self.move_time, self.memory, self.start_time)

    def changed(self, changes: Mapping[str, Any], base: Path = Path()) -> Self:
        """These settings with `changes`, checked, in which paths start from `base`."""
        return with_changes(self, changes, base, partial(_checked, base=base))

    def changed_by_file(self, path: PathLike) -> Self:
        """These settings with the changes in a TOML file."""
        return read_settings(path, lambda changes: self.changed(changes, Path(path).parent), FORMAT)


def _checked(name: str, value: Any, base: Path) -> Any:
    match name:
        case "bots" | "gauntlet":
            return entries_of(value, base)
        case "games":
            return check_games(value)
        case "seed":
            return check_seed(value)
        case "view":
            return check_view(value)
        case "memory":
            return gigabytes(value)
        case "anchor":
            if isinstance(value, str):
                return value
            raise InputError(f'anchor must be a bot\'s name such as "honest", not {shown(value)}')
        case _:
            return getattr(Limits(**{name: value}), name)
