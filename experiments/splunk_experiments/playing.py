"""The one loop that plays bots against each other."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from splunk_env.bots import Bot, name_of
from splunk_env.deals import derive_seed
from splunk_env.engine.driver import Driver
from splunk_env.engine.state import PLAYING, Bytes, Indices
from splunk_env.records import Record
from splunk_env.rules import Rules
from splunk_env.view import PLACING, Ints
from splunk_experiments.transcripts import Transcript

BLOCK = 16_384
"""Deals to a job. Bots' generators are seeded by block, so this is part of what a seed means."""

_HALF_POINTS = np.array([2, 0, 1], np.int8)  # seat 0's, by outcome


@dataclass(frozen=True)
class Job:
    """One leg of a block of deals: the games numbered `deals`, with `bots` in seat order."""

    rules: Rules
    seed: int
    deals: range
    bots: tuple[Bot, Bot]
    recorded: bool = False
    backend: str = "numba"


@dataclass(frozen=True)
class Leg:
    """What came of a job. The arrays are `[deals]`.

    Attributes:
        half_points: Seat 0's: 2 for a win, 1 for a draw and 0 for a loss.
        turns: How many cards were placed.
        records: Every game, if the job was `recorded`.
    """

    half_points: Bytes
    turns: Ints
    records: list[Record]


def blocks(deals: int) -> Iterator[range]:
    """The numbers of the first `deals` deals, a block at a time."""
    return (range(first, min(first + BLOCK, deals)) for first in range(0, deals, BLOCK))


def play(job: Job, report: Callable[[int], None] | None = None) -> Leg:
    """Play every game of `job` to its end, telling `report` how many have finished.

    The seats take turns to place, in all the games where it is their move. So a bot is asked
    only to place or only to call, in as few batches as can be, and finished games cost nothing.
    """
    engine = Driver(job.rules, len(job.deals), job.seed, backend=job.backend)
    engine.reset(numbers=np.arange(job.deals.start, job.deals.stop))
    state, names = engine.state, [name_of(bot) for bot in job.bots]
    rngs = [
        np.random.default_rng(derive_seed(job.seed, job.deals.start, seat, name))
        for seat, name in enumerate(names)
    ]
    transcript = Transcript(engine) if job.recorded else None

    def move(games: Indices) -> None:
        if len(games):
            seat = state.player[games[0]]
            actions = engine.ask(job.bots[seat], games, rngs[seat])
            engine.advance(games, actions)
            if transcript:
                transcript.add(games, actions)

    live, placer = np.arange(len(job.deals)), 0
    while len(live):
        games = live.compress(state.player[live] == placer)
        move(games)
        move(games.compress(state.pending[games] != PLACING))
        live, placer = live.compress(state.outcome[live] == PLAYING), 1 - placer
        if report:
            report(len(job.deals) - len(live))
    records = transcript.records(names) if transcript else []
    return Leg(_HALF_POINTS[state.outcome], state.turns, records)
