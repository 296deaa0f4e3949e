"""`replay`: checking a file of records by playing every game again."""

from collections.abc import Iterator
from dataclasses import dataclass

from splunk_env.records import Forfeit, Result, numbered_records
from splunk_env.support.errors import InputError, located
from splunk_env.support.progress import Progress
from splunk_env.support.text import PathLike
from splunk_experiments.runs.arguments import check_path


@dataclass(frozen=True)
class Replayed:
    """One game of a file, after it was played again.

    Attributes:
        line: The game's line in the file, counted from 1.
        players: The players' names, by seat.
        result: The result that the actions lead to, or `None` if the game is unfinished.
        stated: The result that the record states, or `None` if it states none.
        forfeit: The forfeit that ended the game, if there was one.
    """

    line: int
    players: tuple[str, ...]
    result: Result | None
    stated: Result | None
    forfeit: Forfeit | None = None

    @property
    def differs(self) -> bool:
        """Whether the record states a result that its actions do not lead to."""
        return self.stated is not None and self.stated != self.result


def replay(path: PathLike, *, progress: bool = True) -> list[Replayed]:
    """Play every record in a file again, to check the results that the records state.

    Args:
        path: A file of records, which may be gzipped.
        progress: Whether to show progress on stderr.

    Returns:
        One entry for each game. Its `differs` is true if the stated result is wrong.

    Raises:
        InputError: If the file holds no records, or a record cannot be played.
    """
    check_path("path", path)
    return list(each_replayed(path, progress=progress))


def each_replayed(path: PathLike, *, progress: bool = True) -> Iterator[Replayed]:
    """The games of `replay` one at a time, so that the file may be larger than memory."""
    games = 0
    with Progress("replay", None, "games", progress) as bar:
        for line, record in numbered_records(path):
            with located(f"{path}, line {line}"):
                result = record.replay()
            yield Replayed(line, record.players, result, record.result, record.forfeit)
            games += 1
            bar.update(games)
    if not games:
        raise InputError(f"{path} holds no records; `splunk match --records FILE` writes some")


def describe_difference(stated: Result | None, actual: Result | None) -> str:
    """How a stated result differs from the one that the actions lead to."""
    if stated is None or actual is None:
        return "a result is stated, but the game is unfinished"
    return "; ".join(
        f"{field} is stated as {value}, but is {getattr(actual, field)}"
        for field, value in vars(stated).items()
        if value != getattr(actual, field)
    )
