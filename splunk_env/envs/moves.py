"""The memory benchmark, `view="moves"`, in which a card is shown only once, as it goes by.

An observation is that of the table view, followed by three *slots* for the moves that were made
since the previous observation, oldest first. With S stacks, a slot has S + 9 entries:

    2   1 if the learner moved; 1 if the opponent did. Both are 0 in a slot that is not used.
    2   1 for a placement; 1 for a call. Both are 0 for a pass.
    2   1 if the learner picked the stack up; 1 if the opponent did
    S   1 for the stack
    3   the card placed, the base of the stack that was called, and the new base. Each is its
        points / 10, or -0.1 if there is none or it lies face down.

Three slots are enough, unless the opponent calls wrongly and so places again. Then the learner gets
an extra step in which it only *watches*: the table's entries are 0, and it must pass.
"""

from collections.abc import Iterator

import numpy as np

from splunk_env.events import NONE, Events
from splunk_env.observation import TOP_SCALE, Floats, observation_bounds, observe
from splunk_env.rules import Rules
from splunk_env.support.arrays import Bytes, Flags, Indices
from splunk_env.view import VIEWS, View

MOVES = "moves"

LEARNER_VIEWS = (*VIEWS, MOVES)
"""The views that a learner can be given in an environment with a built-in opponent."""

_SLOTS = 3
_ALL_GAMES = slice(None)


class RecentMoves:
    """The slots of a batch of games. A game whose slots are `full` must wait for the learner."""

    def __init__(self, rules: Rules, games: int) -> None:
        self._stacks = rules.stacks
        self._unused = _unused_slot(rules)
        self._slots = np.tile(self._unused, (games, _SLOTS, 1))  # [B, 3, S + 9]
        self._counts = np.zeros(games, np.intp)

    def add(self, games: Indices, events: Events, seats: int | Bytes) -> None:
        """Put one move in the next slot of each of `games`. `seats` is the learner's in each."""
        self._slots[games, self._counts[games]] = _encode(events, seats, self._stacks)
        self._counts[games] += 1

    def clear(self, games: Indices | slice = _ALL_GAMES) -> None:
        """Empty the slots of `games`."""
        self._slots[games] = self._unused
        self._counts[games] = 0

    def full(self) -> Flags:
        """Return which games have no slot left, `[B]`."""
        return np.equal(self._counts, _SLOTS)

    def observations(
        self, tables: Floats, watching: Flags, games: Indices | slice = _ALL_GAMES
    ) -> Floats:
        """Return the observations of `games`.

        Args:
            tables: Their observations in the table view, `[len(games), 4S + 2]`.
            watching: In which of them the learner only watches, `[len(games)]`.
            games: Which games of the batch they are.
        """
        tables = np.where(watching[:, None], np.float32(0), tables)
        slots = self._slots.reshape(len(self._slots), -1)[games]
        return np.concatenate([tables, slots], axis=1)


def steps_to_decision(view: View, events: Events) -> Iterator[tuple[Indices, Floats]]:
    """Reconstruct the steps that an environment would have shown a learner since its last decision.

    This lets a model that was trained in this view play as a bot that keeps notes.

    Args:
        view: The games, each at a decision of the bot.
        events: The moves since the bot's last decision, as `[B, K]` arrays padded with -1.

    Yields:
        For each step, the games that have it and their observations. A game's last step is its
        decision, and the learner only watches in any earlier ones.
    """
    tables = observe(view)
    move_counts = (events.seat != NONE).sum(axis=1)
    most_moves = move_counts.max(initial=0)
    for first_move in range(0, max(most_moves, 1), _SLOTS):
        # Every game has a first step, even one in which no move has been made.
        games = np.flatnonzero((move_counts > first_move) | (first_move == 0))
        recent = RecentMoves(view.rules, len(games))
        for move in range(first_move, min(first_move + _SLOTS, most_moves)):
            this_move = Events._make(field[games, move] for field in events)
            recent.add(np.arange(len(games)), this_move, seats=0)
        watching = move_counts[games] > first_move + _SLOTS
        yield games, recent.observations(tables[games], watching)


def learner_bounds(rules: Rules, view: str) -> tuple[Floats, Floats]:
    """Return the lowest and the highest value of each entry, for any of `LEARNER_VIEWS`."""
    if view != MOVES:
        return observation_bounds(rules, view)
    table_low, table_high = observation_bounds(rules, "table")
    slots_low = np.tile(_unused_slot(rules), _SLOTS)
    slots_high = np.ones_like(slots_low)
    return np.concatenate([table_low, slots_low]), np.concatenate([table_high, slots_high])


def why_not_watching(action: int, rules: Rules) -> str:
    """Return the message for an action other than a pass, while the learner only watches."""
    return f"action {action} is illegal now: the opponent goes on, so pass ({rules.pass_action})"


def _unused_slot(rules: Rules) -> Floats:
    """Return the entries of a slot that holds no move, `[S + 9]`."""
    no_move = Events._make(np.full((len(Events._fields), 1), NONE, np.int8))
    slot: Floats = _encode(no_move, seats=0, stacks=rules.stacks)[0]
    return slot


def _encode(events: Events, seats: int | Bytes, stacks: int) -> Floats:
    """Return a slot for each of B events, `[B, S + 9]`. `seats` is the learner's seat in each."""
    who_moved = [events.seat == seats, events.seat == 1 - seats]
    is_placement = (events.action != NONE) & (events.action < stacks)
    is_call = events.action == stacks
    who_picked_up = [events.loser == seats, events.loser == 1 - seats]
    which_stack = events.stack[:, None] == np.arange(stacks)
    cards = np.column_stack([events.card, events.base, events.new_base]) / np.float32(TOP_SCALE)
    return np.column_stack([*who_moved, is_placement, is_call, *who_picked_up, which_stack, cards])
