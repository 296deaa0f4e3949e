"""From a file of records to arrays: by `dataset`, and by the loop that it saves writing."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from splunk_env import Game, Rules, observe, read_records
from splunk_env.records import action_letters
from splunk_experiments.bench.stopwatch import Work
from splunk_experiments.datasets.dataset import dataset
from splunk_experiments.matches.match import match

_MOST_GAMES = 1000  # whose recall observations take a third of a gigabyte


def batched(rules: Rules, games: int, seed: int, view: str) -> Work:
    """`dataset`, in decisions, reading included."""
    with _records(rules, games, seed) as file:
        while True:
            yield len(dataset(file, view=view, progress=False))


def looped(rules: Rules, games: int, seed: int, view: str) -> Work:
    """A loop over `Game` that gathers each decision's observation, mask, seat and action."""
    with _records(rules, games, seed) as file:
        while True:
            for record in read_records(file):
                game, rows = Game(rules, deal=record.deal), []
                for action in map(action_letters(rules).index, record.actions):
                    seen = game.view(view=view)
                    rows.append((observe(seen), seen.action_mask, game.player, action))
                    game.step(action)
                observations, *_ = map(np.array, zip(*rows, strict=True))
                yield len(observations)


@contextmanager
def _records(rules: Rules, games: int, seed: int) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="splunk-bench-") as folder:
        file, even = Path(folder, "games.jsonl"), min(games + games % 2, _MOST_GAMES)
        match("threshold:at=19", "honest", rules, even, seed, records=file, progress=False)
        yield file
