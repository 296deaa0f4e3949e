"""Replaying many records at once, and keeping what was seen at each decision."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from splunk_env.engine.driver import Driver
from splunk_env.observation import Floats, observation_size
from splunk_env.records import Record, action_letters
from splunk_env.rules import Rules
from splunk_env.support.arrays import Bytes, Flags, Indices

_BATCH = 1024
_BATCH_CARDS = 2**24  # every game of a batch takes the room of its longest deal


class Decisions(NamedTuple):
    """The N decisions of G games.

    Attributes:
        observation: `[N, F]`, and `player` and `action` are `[N]`.
        outcomes: `[G, 2]`, by seat: +1 and -1 if the game was won, and otherwise 0.
        finished: `[G]`, whether the game was played or forfeited to a result.
        bad: `[G]`, whether its record cannot be played, or states another result.
    """

    observation: Floats
    player: Bytes
    action: Bytes
    outcomes: Bytes
    finished: Flags
    bad: Flags


def replay_all(
    records: Sequence[Record], view: str, backend: str, report: Callable[[int], None]
) -> Decisions:
    """Replay `records`, whose observations have one shape, and `report` the decisions done."""
    rules, games = records[0].rules, len(records)
    lengths = np.array([len(record.actions) for record in records])
    starts, rows = lengths.cumsum() - lengths, lengths.sum()
    out = Decisions(
        observation=np.empty((rows, observation_size(rules, view)), np.float32),
        player=np.empty(rows, np.int8),
        action=_actions("".join(record.actions for record in records), rules),
        outcomes=np.zeros((games, 2), np.int8),
        finished=np.zeros(games, np.bool_),
        bad=np.zeros(games, np.bool_),
    )
    done = 0
    for batch in _batches(records):
        engine = Driver(records[batch[0]].rules, len(batch), 0, view=view, backend=backend)
        engine.reset(deals=[records[game].deal for game in batch])
        for decisions in _play(engine, batch, starts[batch], lengths[batch], out):
            report(done := done + decisions)
        out.bad[batch] |= engine.overdrawn()
        for slot, game in enumerate(batch):
            _score(engine, slot, records[game], game, out)
    return out


def _actions(letters: str, rules: Rules) -> Bytes:
    """Each letter's action, or -1 if it stands for none."""
    actions = np.full(128, -1, np.int8)
    actions[list(action_letters(rules).encode())] = np.arange(rules.num_actions)
    return actions[np.frombuffer(letters.encode("ascii", "replace"), np.uint8)]


def _batches(records: Sequence[Record]) -> Iterator[Indices]:
    """Games under the same rules, longest first, so that those of a batch end at about one time."""
    by_rules: dict[Rules, list[int]] = {}
    for game, record in enumerate(records):
        by_rules.setdefault(record.rules, []).append(game)
    for games in by_rules.values():
        games.sort(key=lambda game: -len(records[game].actions))
        for first in range(0, len(games), _BATCH):
            batch = games[first : first + _BATCH]
            cards = len(batch) * max(len(records[game].deal) for game in batch)
            yield from np.array_split(np.array(batch), min(cards // _BATCH_CARDS + 1, len(batch)))


def _play(
    engine: Driver, games: Indices, starts: Indices, lengths: Indices, out: Decisions
) -> Iterator[int]:
    """Fill the rows of `games`, which are in the engine's slots. Yields each step's count."""
    slots, stacks = np.arange(len(games)), engine.rules.stacks
    for step in range(lengths[0]):
        if lengths[slots[-1]] <= step:
            slots = slots[lengths[slots] > step]
        going, rows = slice(len(slots)), starts[: len(slots)] + step
        actions = out.action[rows]
        out.player[rows] = players = engine.players(going)
        out.observation[rows] = engine.observations(players, slots)
        wrong = ((actions < stacks) != engine.placing(going)) | (actions < 0)
        wrong |= ~engine.playing(going)
        if wrong.any():
            out.bad[games[slots[wrong]]] = True
            engine.concede(slots[wrong], 0)  # and so they ignore their actions
        engine.advance(slots, actions)
        yield len(slots)


def _score(engine: Driver, slot: int, record: Record, game: int, out: Decisions) -> None:
    """Note how a game ended, once all its actions have been played."""
    over = not engine.playing(slice(slot, slot + 1))[0]
    if record.forfeit:
        out.bad[game] |= over
        engine.concede(np.array([slot]), record.forfeit.seat)
    result = engine.result(slot) if over or record.forfeit else None
    out.bad[game] |= record.result not in (None, result)
    out.finished[game] = result is not None
    if result and result.winner is not None:
        out.outcomes[game] = (-1, 1) if result.winner else (1, -1)
