"""Replaying many records at once in the batch engine, keeping the observation at each decision.

The engine does not check the actions that it is given here. This module only marks the games whose
records are invalid, and leaves it to the caller to explain why.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from splunk_env.engine.driver import Driver
from splunk_env.observation import Floats, observation_size
from splunk_env.records import Record, action_letters
from splunk_env.rules import Rules
from splunk_env.support.arrays import Bytes, Flags, Indices

_MAX_BATCH_GAMES = 1024
# The engine gives every game of a batch room for the longest deal, which can be long with
# independent draws. This bounds that room.
_MAX_BATCH_CARDS = 2**24
_NO_ACTION = -1


class ReplayedGames(NamedTuple):
    """The N decisions of G games, in the order of the records.

    Attributes:
        observation: What the deciding player saw, `[N, F]`.
        player: The seat that decided, `[N]`.
        action: The action that was played, `[N]`.
        outcomes: For each seat, +1 for a win, -1 for a loss and otherwise 0, `[G, 2]`.
        finished: Whether the game reached a result, by play or by forfeit, `[G]`.
        invalid: Whether the record cannot be played, or states a wrong result, `[G]`.
    """

    observation: Floats
    player: Bytes
    action: Bytes
    outcomes: Bytes
    finished: Flags
    invalid: Flags


def replay_all(
    records: Sequence[Record], view: str, backend: str, report: Callable[[int], None]
) -> ReplayedGames:
    """Replay records whose observations all have one shape.

    Args:
        records: The games. Their deals must already have been checked.
        view: What the observations show: `"table"` or `"recall"`.
        backend: The engine's back end.
        report: Called from time to time with the number of decisions done.
    """
    rules = records[0].rules
    lengths = np.array([len(record.actions) for record in records])
    first_rows = lengths.cumsum() - lengths
    decisions = lengths.sum()
    out = ReplayedGames(
        observation=np.empty((decisions, observation_size(rules, view)), np.float32),
        player=np.empty(decisions, np.int8),
        action=_parse_actions("".join(record.actions for record in records), rules),
        outcomes=np.zeros((len(records), 2), np.int8),
        finished=np.zeros(len(records), np.bool_),
        invalid=np.zeros(len(records), np.bool_),
    )
    done = 0
    for games in _batches(records):
        engine = Driver(records[games[0]].rules, len(games), 0, view=view, backend=backend)
        engine.reset(deals=[records[game].deal for game in games])
        for step_size in _play_batch(engine, games, first_rows[games], lengths[games], out):
            done += step_size
            report(done)
        out.invalid[games] |= engine.overdrawn()
        for slot, game in enumerate(games):
            _note_ending(engine, slot, records[game], game, out)
    return out


def _parse_actions(letters: str, rules: Rules) -> Bytes:
    """The action that each letter stands for, or `_NO_ACTION`."""
    action_of_ascii = np.full(128, _NO_ACTION, np.int8)
    action_of_ascii[list(action_letters(rules).encode())] = np.arange(rules.num_actions)
    return action_of_ascii[np.frombuffer(letters.encode("ascii", "replace"), np.uint8)]


def _batches(records: Sequence[Record]) -> Iterator[Indices]:
    """The indices of games to replay together.

    The games of a batch share their rules. They are sorted longest first, so that they end at about
    the same time, and the games still going are always in the first slots.
    """
    games_by_rules: defaultdict[Rules, list[int]] = defaultdict(list)
    for game, record in enumerate(records):
        games_by_rules[record.rules].append(game)
    for games in games_by_rules.values():
        games.sort(key=lambda game: -len(records[game].actions))
        for first in range(0, len(games), _MAX_BATCH_GAMES):
            batch = games[first : first + _MAX_BATCH_GAMES]
            cards = len(batch) * max(len(records[game].deal) for game in batch)
            parts = min(cards // _MAX_BATCH_CARDS + 1, len(batch))
            yield from np.array_split(np.array(batch), parts)


def _play_batch(
    engine: Driver, games: Indices, first_rows: Indices, lengths: Indices, out: ReplayedGames
) -> Iterator[int]:
    """Play the actions of one batch, filling its rows of `out`, and yield the size of each step.

    `games`, `first_rows` and `lengths` have an entry for each of the engine's slots.
    """
    slots = np.arange(len(games))
    for step in range(lengths[0]):
        if lengths[slots[-1]] <= step:
            slots = slots[lengths[slots] > step]
        active = slice(len(slots))  # The same slots, as a slice, which NumPy indexes faster.
        rows = first_rows[active] + step
        actions = out.action[rows]
        players = engine.players(active)
        out.player[rows] = players
        out.observation[rows] = engine.observations(players, slots)

        is_placement = actions < engine.rules.stacks
        illegal = (is_placement != engine.placing(active)) | (actions == _NO_ACTION)
        illegal |= ~engine.playing(active)
        if illegal.any():
            out.invalid[games[slots[illegal]]] = True
            engine.concede(slots[illegal], 0)  # A game that has ended ignores further actions.
        engine.advance(slots, actions)
        yield len(slots)


def _note_ending(engine: Driver, slot: int, record: Record, game: int, out: ReplayedGames) -> None:
    """Store how a game ended, and compare that with what its record states."""
    played_out = not engine.playing(slice(slot, slot + 1))[0]
    if record.forfeit:
        out.invalid[game] |= played_out  # Nobody can forfeit a game that is over.
        engine.concede(np.array([slot]), record.forfeit.seat)
    result = engine.result(slot) if played_out or record.forfeit else None
    if record.result is not None and record.result != result:
        out.invalid[game] = True
    out.finished[game] = result is not None
    if result is not None and result.winner is not None:
        out.outcomes[game] = (1, -1) if result.winner == 0 else (-1, 1)
