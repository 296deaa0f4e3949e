"""The memory benchmark, `view="moves"`: every card is shown as it goes by, and only then.

An observation is the table's, followed by three slots for the moves made since the one before,
oldest first. With S stacks, a slot's entries are:

    2   1 if the learner moved; 1 if the opponent did. Both are 0 in a slot that is not used.
    2   1 for a placement; 1 for a call. Both are 0 for a pass.
    2   1 if the learner picked the stack up; 1 if the opponent did
    S   1 for the stack
    3   the card placed, the base of the stack that was called, and the new base: each is its
        points / 10, or -0.1 if there is none or it lies face down

Three moves are enough, unless the opponent calls wrongly and so goes on. Then the learner *watches*
for a step: the table's entries are 0, and its only legal action is to pass.
"""

from collections.abc import Iterator

import numpy as np

from splunk_env.events import Events
from splunk_env.observation import TOP_SCALE, Floats, observation_bounds, observe
from splunk_env.rules import Rules
from splunk_env.support.arrays import Bytes, Flags, Indices
from splunk_env.view import VIEWS, View

MOVES = "moves"
LEARNER_VIEWS = (*VIEWS, MOVES)

_SLOTS = 3
_ALL = slice(None)
_NO_MOVE = Events._make(np.full((len(Events._fields), 1), -1, np.int8))


class RecentMoves:
    """The slots of B games. A game must wait once its slots are `full`."""

    def __init__(self, rules: Rules, games: int) -> None:
        self._stacks, self._unused = rules.stacks, _entries(_NO_MOVE, 0, rules.stacks)
        self._slots = np.tile(self._unused, (games, _SLOTS, 1))
        self._counts = np.zeros(games, np.intp)

    def add(self, games: Indices, events: Events, seats: int | Bytes) -> None:
        """Show one move in each of `games`, in which the learner has `seats`."""
        self._slots[games, self._counts[games]] = _entries(events, seats, self._stacks)
        self._counts[games] += 1

    def clear(self, games: Indices | slice = _ALL) -> None:
        self._slots[games], self._counts[games] = self._unused, 0

    def full(self) -> Flags:
        return np.equal(self._counts, _SLOTS)

    def observations(
        self, tables: Floats, watching: Flags, games: Indices | slice = _ALL
    ) -> Floats:
        """The observations of these games, from those of the table view."""
        tables = np.where(watching[:, None], np.float32(0), tables)
        return np.concatenate([tables, self._slots.reshape(len(self._slots), -1)[games]], axis=1)


def steps_to_decision(view: View, events: Events) -> Iterator[tuple[Indices, Floats]]:
    """What a learner would have been shown, from the `events` that a bot with notes is given.

    Yields, for each step, the games that take it and their observations. A game's last is its
    decision.
    """
    tables, counts = observe(view), (events.seat >= 0).sum(axis=1)
    for first in range(0, counts.max(initial=1), _SLOTS):
        games = np.flatnonzero((counts > first) | (first == 0))
        moves = RecentMoves(view.rules, len(games))
        for move in range(first, min(first + _SLOTS, counts.max())):
            moves.add(np.arange(len(games)), Events._make(f[games, move] for f in events), 0)
        watching = counts[games] > first + _SLOTS
        yield games, moves.observations(tables[games], watching)


def learner_bounds(rules: Rules, view: str) -> tuple[Floats, Floats]:
    """`observation_bounds`, for any of `LEARNER_VIEWS`."""
    if view != MOVES:
        return observation_bounds(rules, view)
    low, high = observation_bounds(rules, "table")
    least = np.tile(_entries(_NO_MOVE, 0, rules.stacks)[0], _SLOTS)
    return np.concatenate([low, least]), np.concatenate([high, np.ones_like(least)])


def why_not_watching(action: int, rules: Rules) -> str:
    """Why `action` cannot be played in a step in which the learner only watches."""
    return f"action {action} is illegal now: the opponent goes on, so pass ({rules.pass_action})"


def _entries(events: Events, seats: int | Bytes, stacks: int) -> Floats:
    """One slot for each of `events`, `[len(events.seat), S + 9]`."""
    moved, placed = events.seat, (events.action >= 0) & (events.action < stacks)
    flags = [moved == seats, moved == 1 - seats, placed, events.action == stacks]
    flags += [events.loser == seats, events.loser == 1 - seats]
    cards = np.column_stack([events.card, events.base, events.new_base]) / np.float32(TOP_SCALE)
    return np.column_stack([*flags, events.stack[:, None] == np.arange(stacks), cards])
