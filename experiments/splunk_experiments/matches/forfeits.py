"""Keeping track of the games that file bots forfeit, and why."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from splunk_agents.user.faults import Fault
from splunk_env.engine.driver import Driver
from splunk_env.render.text import render_text
from splunk_env.support.arrays import Indices

NO_FORFEIT = -1
"""The entry in `forfeited` for a game that was played to its end."""

_MAX_REASONS = 100  # An error message may quote a different value in every game.


@dataclass(frozen=True)
class ForfeitGroup:
    """The games that a bot forfeited for one reason, with one of them as an example.

    Attributes:
        bot: The name of the bot that forfeited.
        reason: What went wrong, in one line.
        games: How many games it forfeited for this reason.
        opponent: Its opponent in the example.
        seat: Its seat in the example.
        deal: The number of the example's deal.
        position: The table that the bot saw, as text. It is empty if the bot never got to move.
        traceback: The traceback of the bot's error, if it raised one.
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
    """Ends an engine's games as forfeits, and keeps the first case of each reason.

    Attributes:
        cases: The first case of each reason, for each seat.
        forfeited: `[games]`, the index in `cases` of what ended each game, or `NO_FORFEIT`.
    """

    def __init__(self, engine: Driver, deals: range, names: tuple[str, str]) -> None:
        self.cases: list[ForfeitGroup] = []
        self.forfeited = np.full(engine.num_games, NO_FORFEIT, np.int16)
        self._engine = engine
        self._deals = deals
        self._names = names
        self._case_index: dict[tuple[int, str], int] = {}  # by seat and reason

    def add(self, seat: int, games: Indices, fault: Fault, *, asked: bool = True) -> None:
        """Have `seat` forfeit `games`. `asked` says whether it was to move in the first of them."""
        reason = fault.reason
        if (seat, reason) not in self._case_index and len(self.cases) >= _MAX_REASONS:
            reason = "it failed in other ways too"
        if (seat, reason) not in self._case_index:
            position = render_text(self._engine.view_of(games[:1])[0]) if asked else fault.position
            case = ForfeitGroup(
                bot=self._names[seat],
                reason=reason,
                games=1,
                opponent=self._names[1 - seat],
                seat=seat,
                deal=self._deals[games[0]],
                position=position,
                traceback=fault.traceback,
            )
            self._case_index[seat, reason] = len(self.cases)
            self.cases.append(case)
        self.forfeited[games] = self._case_index[seat, reason]
        self._engine.concede(games, seat)

    def give_up(self, seat: int, fault: Fault) -> None:
        """Have `seat` forfeit every unfinished game."""
        unfinished = np.flatnonzero(self._engine.playing())
        if len(unfinished):
            self.add(seat, unfinished, fault, asked=False)


def merged(groups: Iterable[ForfeitGroup]) -> list[ForfeitGroup]:
    """Join the groups that share a bot and a reason, and list each bot's commonest reason first.

    The result does not depend on the order of `groups`, and so not on the order of the jobs.
    """
    joined: dict[tuple[str, str], ForfeitGroup] = {}
    for group in sorted(groups, key=_best_example_first):
        key = group.bot, group.reason
        if key in joined:
            joined[key] = replace(joined[key], games=joined[key].games + group.games)
        else:
            joined[key] = group
    return sorted(joined.values(), key=lambda group: (group.bot, -group.games, group.reason))


def _best_example_first(group: ForfeitGroup) -> tuple[bool, int, str, int]:
    """A sort key that prefers an example with a traceback, and then the earliest deal."""
    return not group.traceback, group.deal, group.opponent, group.seat
