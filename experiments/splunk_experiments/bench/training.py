"""Our training beside stock `MaskablePPO`. Both get the agent's features, shaping and league."""

import math
import statistics
import tempfile
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from splunk_env.deals import derive_seed
from splunk_env.rules import Rules
from splunk_env.support.errors import InputError, check_number
from splunk_env.support.progress import Progress
from splunk_experiments.bench.stopwatch import Work
from splunk_experiments.matches.match import match
from splunk_experiments.training.ppo.settings import PpoSettings
from splunk_experiments.training.run import train

if TYPE_CHECKING:
    from splunk_experiments.training.ppo.learner import Learner

STARTING_SETTINGS = PpoSettings(
    steps=5_000_000,
    num_envs=512,
    rollout_steps=32,
    batch_size=2048,
    epochs=2,
    learning_rate=2e-3,
    final_learning_rate=2e-3,
    gamma=0.95,
    gae_lambda=0.7,
    entropy=0.01,
    shaping=0.1,
    layers=(64, 64),
)
"""Settings with which stock `MaskablePPO` is known to learn the game."""

_ROLLOUTS = 6  # in each timing, so that setting the threads is a small part of it
_FIRST_LOOK, _LOOK_GROWTH = 65_536, 1.15
_GLANCE_GAMES, _GLANCE_MARGIN, _GAMES = 400, 0.04, 4000


@dataclass(frozen=True)
class Race:
    """The CPU seconds of training to a score, by seed; infinite if the steps ran out first.

    Attributes:
        ratio: The median of `ours` over the median of `stock`.
    """

    ours: list[float]
    stock: list[float]
    ratio: float


def rollouts(rules: Rules, seed: int, stock: bool) -> Work:
    """The rollouts and updates of a default run: ours, or the same by `stock` `MaskablePPO`."""
    from splunk_experiments.training.ppo.learner import borrowed_globals

    with borrowed_globals():
        learner = _learner(PpoSettings(rules=rules, seed=seed), stock)
    yield 0
    while True:
        before = learner.steps
        with borrowed_globals():
            for _ in range(_ROLLOUTS):
                learner.learn_rollout()
        yield learner.steps - before


def whole_run(rules: Rules, seed: int) -> Work:
    """All of `train`, with its scoring against the baselines, its checkpoints and its plots."""
    yield 0
    while True:
        with tempfile.TemporaryDirectory(prefix="splunk-bench-") as folder:
            result = train(folder, rules, seed=seed, progress=False)
        yield result.steps


def time_to_score(
    score: float = 0.75, seeds: Iterable[int] = (1, 2, 3, 4, 5), *, progress: bool = True
) -> Race:
    """Race our defaults against stock `MaskablePPO` with `STARTING_SETTINGS`, on `open`.

    Each agent plays `honest` whenever its steps have grown by 15%, with the clock stopped. It
    finishes when it first makes `score` in 4,000 fresh games. This takes a few minutes.
    """
    score = check_number("score", score, 0, 1)
    ours: list[float] = []
    stock: list[float] = []
    if not (chosen := [PpoSettings().changed({"seed": seed}) for seed in seeds]):
        raise InputError("seeds is empty; give at least one")
    with Progress("race", 2 * len(chosen), "runs", progress) as bar:
        for settings in chosen:
            ours.append(_seconds_to(score, settings, stock=False))
            bar.update(len(ours) + len(stock))
            starting = replace(STARTING_SETTINGS, seed=settings.seed)
            stock.append(_seconds_to(score, starting, stock=True))
            bar.update(len(ours) + len(stock))
    return Race(ours, stock, statistics.median(ours) / statistics.median(stock))


def _seconds_to(score: float, settings: PpoSettings, stock: bool) -> float:
    from splunk_experiments.training.ppo.learner import borrowed_globals

    def scores(games: int) -> float:
        seed = derive_seed(settings.seed, "race", learner.steps, games)
        return match(learner.network(), "honest", settings.rules, games, seed, progress=False).score

    with borrowed_globals():
        _learner(settings, stock).learn_rollout()  # imports and compiles, off the clock
        learner, seconds, look = _learner(settings, stock), 0.0, float(_FIRST_LOOK)
        while learner.steps < settings.steps:
            started = time.process_time()
            while learner.steps < look:
                learner.learn_rollout()
            seconds += time.process_time() - started
            if scores(_GLANCE_GAMES) >= score - _GLANCE_MARGIN and scores(_GAMES) >= score:
                return seconds
            look = learner.steps * _LOOK_GROWTH
    return math.inf


def _learner(settings: PpoSettings, stock: bool) -> "Learner":
    from splunk_experiments.training.ppo.algorithm import LeanPPO, stock_ppo
    from splunk_experiments.training.ppo.learner import Learner  # loads torch

    return Learner(settings, None, algorithm=stock_ppo if stock else LeanPPO)
