"""A tournament's settings, which are also its flags and the keys of its TOML file."""

from dataclasses import dataclass
from typing import Annotated

from splunk_agents.user.file_bot.limits import Limits, Seconds, gigabytes
from splunk_env.support.checks import integer
from splunk_env.view import check_view
from splunk_experiments.matches.match import check_games
from splunk_experiments.runs.settings import BotName, RunSettings, Seed, WithPaths
from splunk_experiments.tournaments.entrants import Entry, entries_of

# Each annotation carries the function that checks a user's value. See `RunSettings.changed`.
_Entries = Annotated[tuple[Entry, ...], WithPaths(entries_of)]
_Games = Annotated[int, lambda _, games: check_games(games)]
_ViewName = Annotated[str | None, lambda _, view: check_view(view)]
_Gigabytes = Annotated[float, lambda _, amount: gigabytes(amount)]


@dataclass(frozen=True, kw_only=True)
class Settings(RunSettings):
    """What a tournament was asked to play. `tournament` describes each setting."""

    bots: _Entries = ()
    gauntlet: _Entries = ()
    games: _Games = 1000
    swiss: Annotated[int | None, integer(1)] = None
    seed: Seed = 0
    anchor: BotName = None
    view: _ViewName = None
    move_time: Seconds = Limits.move_time
    memory: _Gigabytes = Limits.memory
    start_time: Seconds = Limits.start_time

    @property
    def limits(self) -> Limits:
        return Limits(self.move_time, self.memory, self.start_time)


def change_of_deals(old: Settings, new: Settings) -> str | None:
    """A difference that makes every game played under `old` useless, in words, if there is one."""
    if old.rules != new.rules:
        return f"rules = {old.rules}, not {new.rules}"
    if old.seed != new.seed:
        return f"seed = {old.seed}, not {new.seed}"
    if old.swiss is None and new.swiss is not None:
        return f"no Swiss rounds, not swiss = {new.swiss}"
    if old.swiss is not None and old.games != new.games:  # They number the later rounds' deals.
        return f"games = {old.games} in each Swiss round, not {new.games}"
    return None
