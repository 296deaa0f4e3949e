"""Checking a file of records by playing every game again."""

from dataclasses import dataclass

from splunk_env.records import Result, numbered_records
from splunk_env.support.errors import InputError, located
from splunk_env.support.progress import Progress
from splunk_env.support.text import PathLike


@dataclass(frozen=True)
class Replayed:
    """One game of a file: the `result` that its actions lead to, beside the `stated` one."""

    line: int
    players: tuple[str, ...]
    result: Result | None
    stated: Result | None

    @property
    def differs(self) -> bool:
        """Whether the record states a result that is not the true one."""
        return self.stated is not None and self.stated != self.result


def replay(path: PathLike, *, progress: bool = True) -> list[Replayed]:
    """Play every record in a file again."""
    games = []
    with Progress("replay", None, "games", progress) as bar:
        for line, record in numbered_records(path):
            with located(f"{path}, line {line}"):
                games.append(Replayed(line, record.players, record.replay(), record.result))
            bar.update(len(games))
    if not games:
        raise InputError(f"{path} holds no records; `splunk match --records FILE` writes some")
    return games
