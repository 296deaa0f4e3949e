"""Two ways to turn records into arrays: `dataset`, and the loop that a user would write."""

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

_MAX_GAMES = 1000  # The recall observations of this many games take a third of a gigabyte.


def batched(rules: Rules, games: int, seed: int, view: str) -> Work:
    """`dataset`, which includes reading the file. It counts decisions."""
    with _records(rules, games, seed) as file:
        while True:
            yield len(dataset(file, view=view, progress=False))


def looped(rules: Rules, games: int, seed: int, view: str) -> Work:
    """A loop over `Game` that gathers each decision's observation, mask, seat and action."""
    with _records(rules, games, seed) as file:
        while True:
            for record in read_records(file):
                game = Game(rules, deal=record.deal)
                rows = []
                for action in map(action_letters(rules).index, record.actions):
                    seen = game.view(view=view)
                    rows.append((observe(seen), seen.action_mask, game.player, action))
                    game.step(action)
                observations, *_ = map(np.array, zip(*rows, strict=True))
                yield len(observations)


@contextmanager
def _records(rules: Rules, games: int, seed: int) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="splunk-bench-") as folder:
        file = Path(folder, "games.jsonl")
        games = min(games + games % 2, _MAX_GAMES)  # A match has an even number of games.
        match("threshold:at=19", "honest", rules, games, seed, records=file, progress=False)
        yield file
