"""The games that file bots give up, and why."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from splunk_agents.user.faults import Fault
from splunk_env.engine.driver import Driver
from splunk_env.engine.state import PLAYING
from splunk_env.records import Forfeit
from splunk_env.render.text import render_text
from splunk_env.support.arrays import Indices

_MOST_REASONS = 100  # a message may hold a different value in every game


@dataclass(frozen=True)
class Failure:
    """One reason for which a seat forfeited games of a job, with the first case of it.

    Attributes:
        deal: The number of that game's deal.
        position: The table that the bot saw, as text, if it was asked to move.
    """

    seat: int
    reason: str
    deal: int
    position: str
    traceback: str


@dataclass(frozen=True)
class Forfeited:
    """The `games` that a bot forfeited for one reason, with a case of it against `opponent`."""

    bot: str
    reason: str
    games: int
    opponent: str
    seat: int
    deal: int
    position: str
    traceback: str


class Forfeits:
    """Ends games of an engine as losses, and keeps the reasons."""

    def __init__(self, engine: Driver) -> None:
        self.forfeited = np.full(engine.num_games, -1, np.int16)
        self.failures: list[Failure] = []
        self._engine = engine
        self._known: dict[tuple[int, str], int] = {}

    def add(self, seat: int, games: Indices, fault: Fault, *, asked: bool = True) -> None:
        """Have `seat` forfeit `games`, in the first of which it was `asked` to move."""
        reason = fault.reason
        if (seat, reason) not in self._known and len(self._known) >= _MOST_REASONS:
            reason = "it failed in other ways too"
        if (seat, reason) not in self._known:
            self._known[seat, reason] = len(self.failures)
            deal = int(self._engine.state.numbers[games[0]])
            table = self._engine.view_of(games[:1])[0]
            position = render_text(table) if asked else fault.position
            self.failures.append(Failure(seat, reason, deal, position, fault.traceback))
        self.forfeited[games] = self._known[seat, reason]
        self._engine.concede(games, seat)

    def give_up(self, seat: int, fault: Fault) -> None:
        """Have `seat` forfeit every unfinished game."""
        if len(games := np.flatnonzero(self._engine.state.outcome == PLAYING)):
            self.add(seat, games, fault, asked=False)

    def of(self, game: int) -> Forfeit | None:
        """A game's forfeit, as its record states it."""
        if self.forfeited[game] < 0:
            return None
        failure = self.failures[self.forfeited[game]]
        return Forfeit(failure.seat, failure.reason)


def counted(
    failures: list[Failure], forfeited: NDArray[np.int16], names: tuple[str, str]
) -> list[Forfeited]:
    """A job's `failures` by name, each with its share of the `forfeited` games."""
    counts = (
        np.bincount(forfeited + 1, minlength=len(failures) + 1)[1:].tolist() if failures else []
    )
    return [
        Forfeited(names[f.seat], games=count, opponent=names[1 - f.seat], **vars(f))
        for f, count in zip(failures, counts, strict=True)
        if count
    ]


def merged(forfeits: Iterable[Forfeited]) -> list[Forfeited]:
    """One entry for each bot and reason, the commonest first. The order given changes nothing."""
    found: dict[tuple[str, str], Forfeited] = {}
    for entry in sorted(forfeits, key=lambda f: (not f.traceback, f.deal, f.opponent, f.seat)):
        first = found.get((entry.bot, entry.reason), replace(entry, games=0))
        found[entry.bot, entry.reason] = replace(first, games=first.games + entry.games)
    return sorted(found.values(), key=lambda f: (f.bot, -f.games, f.reason))
