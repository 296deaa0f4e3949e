"""Writing down a batch of games as they are played, and stepping through records as a batch."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from splunk_env.engine.driver import Driver
from splunk_env.records import Forfeit, Record, action_letters
from splunk_env.support.arrays import Bytes, Indices
from splunk_env.support.ram import check_fits

_INITIAL_CAPACITY = 256  # actions for each game


class Transcript:
    """The actions played so far in every game of an engine, as the letters that records use."""

    def __init__(self, engine: Driver) -> None:
        self._engine = engine
        self._letter_of_action = np.frombuffer(action_letters(engine.rules).encode(), np.uint8)
        self._letters = np.zeros((engine.num_games, _INITIAL_CAPACITY), np.uint8)
        self._lengths = np.zeros(engine.num_games, np.intp)

    def add(self, games: Indices, actions: Bytes) -> None:
        """Write down one action for each of `games`."""
        lengths = self._lengths[games]
        if lengths.max() == self._letters.shape[1]:
            self._grow()
        self._letters[games, lengths] = self._letter_of_action[actions]
        self._lengths[games] += 1

    def records(
        self, games: range, players: tuple[str, str], forfeit_of: Callable[[int], Forfeit | None]
    ) -> Iterator[Record]:
        """A record of each of `games`, which have ended. `forfeit_of` takes an index into them."""
        engine = self._engine
        for index, game in enumerate(games):
            actions = self._letters[game, : self._lengths[game]].tobytes().decode()
            deal = engine.deal(game)
            yield Record(
                engine.rules, players, deal, actions, engine.result(game), forfeit_of(index)
            )

    def _grow(self) -> None:
        check_fits("these records", 2 * self._letters.size, "lower max_turns, or play fewer games")
        extra_columns = self._letters.shape[1] // 2
        self._letters = np.pad(self._letters, ((0, 0), (0, extra_columns)))


def moves_of(records: Sequence[Record]) -> Iterator[tuple[Driver, Indices, Bytes]]:
    """Step through `records` side by side. They must be valid, and share their rules.

    For each move, this yields an engine that holds the games, the indices of the games that have
    such a move, and their actions. The caller must play those actions before taking the next move.
    """
    rules = records[0].rules
    engine = Driver(rules, len(records), 0)
    engine.reset(deals=[record.deal for record in records])

    letters = action_letters(rules).encode()
    letter_to_action = bytes.maketrans(letters, bytes(range(len(letters))))
    all_letters = "".join(record.actions for record in records).encode()
    all_actions = np.frombuffer(all_letters.translate(letter_to_action), np.int8)

    lengths = np.array([len(record.actions) for record in records])
    starts = lengths.cumsum() - lengths
    for move in range(lengths.max()):
        games = np.flatnonzero(lengths > move)
        yield engine, games, all_actions[starts[games] + move]
