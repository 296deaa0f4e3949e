"""Writing down a batch of games as they are played."""

import numpy as np

from splunk_env.engine.driver import Driver
from splunk_env.engine.state import DRAWN, read_piles
from splunk_env.records import Record, Result, action_letters
from splunk_env.support.arrays import Bytes, Indices
from splunk_env.support.ram import check_fits
from splunk_experiments.matches.forfeits import Forfeits


class Transcript:
    """The actions of every game in an engine."""

    def __init__(self, engine: Driver) -> None:
        self._engine = engine
        self._letters = np.frombuffer(action_letters(engine.rules).encode(), np.uint8)
        self._written = np.zeros((engine.num_games, 256), np.uint8)
        self._lengths = np.zeros(engine.num_games, np.intp)

    def add(self, games: Indices, actions: Bytes) -> None:
        """Note one action in each of `games`."""
        lengths, room = self._lengths[games], self._written.shape[1]
        if lengths.max() == room:
            check_fits(
                "these records", 2 * self._written.size, "lower max_turns, or play fewer games"
            )
            self._written = np.pad(self._written, ((0, 0), (0, room // 2)))
        self._written[games, lengths] = self._letters[actions]
        self._lengths[games] += 1

    def records(self, players: tuple[str, str], forfeits: Forfeits) -> list[Record]:
        """The finished games."""
        engine, state = self._engine, self._engine.state
        records = []
        for game, outcome in enumerate(state.outcome.tolist()):
            winner = None if outcome == DRAWN else outcome
            result = Result(winner, int(state.turns[game]), *read_piles(state, engine.rules, game))
            actions = self._written[game, : self._lengths[game]].tobytes().decode()
            deal, forfeit = engine.deal(game), forfeits.of(game)
            records.append(Record(engine.rules, players, deal, actions, result, forfeit))
        return records
