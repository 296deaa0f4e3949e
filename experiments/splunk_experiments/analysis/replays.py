"""Checking a file of records by playing every game again."""

from collections.abc import Iterator
from dataclasses import dataclass

from splunk_env.records import Forfeit, Result, numbered_records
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
    forfeit: Forfeit | None = None

    @property
    def differs(self) -> bool:
        """Whether the record states a result that is not the true one."""
        return self.stated is not None and self.stated != self.result


def replay(path: PathLike, *, progress: bool = True) -> list[Replayed]:
    """Play every record in a file again."""
    return list(each_replayed(path, progress=progress))


def each_replayed(path: PathLike, *, progress: bool = True) -> Iterator[Replayed]:
    """`replay`, a game at a time."""
    games = 0
    with Progress("replay", None, "games", progress) as bar:
        for line, record in numbered_records(path):
            with located(f"{path}, line {line}"):
                result = record.replay()
            yield Replayed(line, record.players, result, record.result, record.forfeit)
            bar.update(games := games + 1)
    if not games:
        raise InputError(f"{path} holds no records; `splunk match --records FILE` writes some")
