"""A tournament's settings. They are also its flags, and the keys of its TOML file."""

from dataclasses import dataclass
from typing import Annotated

from splunk_agents.user.file_bot.limits import Limits, Seconds, gigabytes
from splunk_env.view import check_view
from splunk_experiments.matches.match import check_games
from splunk_experiments.runs.settings import BotName, RunSettings, Seed, WithPaths
from splunk_experiments.tournaments.entrants import Entry, entries_of


@dataclass(frozen=True, kw_only=True)
class Settings(RunSettings):
    bots: Annotated[tuple[Entry, ...], WithPaths(entries_of)] = ()
    gauntlet: Annotated[tuple[Entry, ...], WithPaths(entries_of)] = ()
    games: Annotated[int, lambda _, games: check_games(games)] = 1000
    seed: Seed = 0
    anchor: BotName = None
    view: Annotated[str | None, lambda _, view: check_view(view)] = None
    move_time: Seconds = Limits.move_time
    memory: Annotated[float, lambda _, amount: gigabytes(amount)] = Limits.memory
    start_time: Seconds = Limits.start_time

    @property
    def limits(self) -> Limits:
        return Limits(self.move_time, self.memory, self.start_time)
