"""The games that file bots give up, and why."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from splunk_agents.user.faults import Fault
from splunk_env.engine.driver import Driver
from splunk_env.render.text import render_text
from splunk_env.support.arrays import Indices

_MOST_REASONS = 100  # a message may hold a different value in every game


@dataclass(frozen=True)
class ForfeitGroup:
    """The `games` that a bot forfeited for one reason, with a case of it against `opponent`.

    Attributes:
        deal: The number of that case's deal.
        position: The table that the bot saw, as text, if it was asked to move.
    """

    bot: str
    reason: str
    games: int
    opponent: str
    seat: int
    deal: int
    position: str
    traceback: str


class ForfeitLog:
    """Ends games of an engine as losses, and keeps the first case of each reason."""

    def __init__(self, engine: Driver, deals: range, names: tuple[str, str]) -> None:
        self.forfeited = np.full(engine.num_games, -1, np.int16)
        self.cases: list[ForfeitGroup] = []
        self._engine, self._deals, self._names = engine, deals, names
        self._known: dict[tuple[int, str], int] = {}

    def add(self, seat: int, games: Indices, fault: Fault, *, asked: bool = True) -> None:
        """Have `seat` forfeit `games`, in the first of which it was `asked` to move."""
        reason = fault.reason
        if (seat, reason) not in self._known and len(self._known) >= _MOST_REASONS:
            reason = "it failed in other ways too"
        if (seat, reason) not in self._known:
            self._known[seat, reason] = len(self.cases)
            position = render_text(self._engine.view_of(games[:1])[0]) if asked else fault.position
            bot, opponent, deal = self._names[seat], self._names[1 - seat], self._deals[games[0]]
            case = ForfeitGroup(bot, reason, 1, opponent, seat, deal, position, fault.traceback)
            self.cases.append(case)
        self.forfeited[games] = self._known[seat, reason]
        self._engine.concede(games, seat)

    def give_up(self, seat: int, fault: Fault) -> None:
        """Have `seat` forfeit every unfinished game."""
        if len(games := np.flatnonzero(self._engine.playing())):
            self.add(seat, games, fault, asked=False)


def merged(forfeits: Iterable[ForfeitGroup]) -> list[ForfeitGroup]:
    """One entry for each bot and reason, the commonest first. The order given changes nothing."""
    found: dict[tuple[str, str], ForfeitGroup] = {}
    for entry in sorted(forfeits, key=lambda f: (not f.traceback, f.deal, f.opponent, f.seat)):
        first = found.get((entry.bot, entry.reason), replace(entry, games=0))
        found[entry.bot, entry.reason] = replace(first, games=first.games + entry.games)
    return sorted(found.values(), key=lambda f: (f.bot, -f.games, f.reason))
