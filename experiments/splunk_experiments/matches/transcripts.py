"""Writing down a batch of games as they are played, and playing them again."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from splunk_env.engine.driver import Driver
from splunk_env.records import Forfeit, Record, action_letters
from splunk_env.support.arrays import Bytes, Indices
from splunk_env.support.ram import check_fits


class Transcript:
    """The actions of every game in an engine."""

    def __init__(self, engine: Driver) -> None:
        self._engine = engine
        self._letters = np.frombuffer(action_letters(engine.rules).encode(), np.uint8)
        self._written = np.zeros((engine.num_games, 256), np.uint8)
        self._lengths = np.zeros(engine.num_games, np.intp)

    def add(self, games: Indices, actions: Bytes) -> None:
        lengths, room = self._lengths[games], self._written.shape[1]
        if lengths.max() == room:
            check_fits(
                "these records", 2 * self._written.size, "lower max_turns, or play fewer games"
            )
            self._written = np.pad(self._written, ((0, 0), (0, room // 2)))
        self._written[games, lengths] = self._letters[actions]
        self._lengths[games] += 1

    def records(
        self, players: tuple[str, str], forfeit: Callable[[int], Forfeit | None]
    ) -> Iterator[Record]:
        """The finished games, each with its `forfeit`."""
        engine = self._engine
        for game, length in enumerate(self._lengths):
            deal, actions = engine.deal(game), self._written[game, :length].tobytes().decode()
            yield Record(engine.rules, players, deal, actions, engine.result(game), forfeit(game))


def moves_of(records: Sequence[Record]) -> Iterator[tuple[Driver, Indices, Bytes]]:
    """An engine with these deals, and at each move its games and actions, for the caller to play.

    The records must be sound, and share their rules.
    """
    rules, lengths = records[0].rules, np.array([len(record.actions) for record in records])
    engine = Driver(rules, len(records), 0)
    engine.reset(deals=[record.deal for record in records])
    letters = action_letters(rules).encode()
    codes = bytes.maketrans(letters, bytes(range(len(letters))))
    actions = np.frombuffer("".join(r.actions for r in records).encode().translate(codes), np.int8)
    starts = lengths.cumsum() - lengths
    for move in range(lengths.max()):
        games = np.flatnonzero(lengths > move)
        yield engine, games, actions[starts[games] + move]
