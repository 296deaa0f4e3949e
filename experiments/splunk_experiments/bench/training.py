"""Benchmarks of our PPO against the stock `MaskablePPO`.

Both sides get the same features, shaping and league, so only the algorithm's code differs in
`rollouts`. In `time_to_score` each side also has settings that suit it.
"""

import math
import statistics
import tempfile
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from splunk_env.deals import check_seed, derive_seed
from splunk_env.rules import Rules
from splunk_env.support.errors import InputError, check_number, shown
from splunk_env.support.progress import Progress
from splunk_experiments.bench.stopwatch import Work
from splunk_experiments.matches.match import match
from splunk_experiments.training.ppo.settings import PpoSettings
from splunk_experiments.training.run import train

if TYPE_CHECKING:
    from splunk_experiments.training.ppo.learner import Learner

STOCK_SETTINGS = PpoSettings(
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
"""Settings with which the stock `MaskablePPO` is known to learn the game."""

# Each timing has several rollouts, so that entering `borrowed_globals` is a small part of it.
_ROLLOUTS_PER_TIMING = 6

# In a race the agent is tested at this step, and then whenever its steps have grown by this factor.
_FIRST_TEST_STEP = 65_536
_TEST_STEP_GROWTH = 1.15
# The full test is played only if a quick one comes within the margin of the target score.
_QUICK_TEST_GAMES = 400
_QUICK_TEST_MARGIN = 0.04
_FULL_TEST_GAMES = 4000


@dataclass(frozen=True)
class Race:
    """The CPU seconds that training took to reach a score. Infinity means that it never did.

    Attributes:
        ours: The time of our PPO for each seed.
        stock: The time of the stock `MaskablePPO` for each seed.
        ratio: The median of `ours` divided by the median of `stock`.
    """

    ours: list[float]
    stock: list[float]
    ratio: float


def rollouts(rules: Rules, seed: int, stock: bool) -> Work:
    """Do the rollouts and updates of a default run, with our PPO or with the `stock` one."""
    from splunk_experiments.training.ppo.learner import borrowed_globals  # This loads torch.

    with borrowed_globals():
        learner = _make_learner(PpoSettings(rules=rules, seed=seed), stock)
    yield 0
    while True:
        steps_before = learner.steps
        with borrowed_globals():
            for _ in range(_ROLLOUTS_PER_TIMING):
                learner.learn_rollout()
        yield learner.steps - steps_before


def whole_run(rules: Rules, seed: int) -> Work:
    """Do all of a default `train`, including its scoring, its checkpoints and its plot."""
    yield 0
    while True:
        with tempfile.TemporaryDirectory(prefix="splunk-bench-") as folder:
            result = train(folder, rules, seed=seed, progress=False)
        yield result.steps


def time_to_score(
    score: float = 0.75, seeds: Iterable[int] = (1, 2, 3, 4, 5), *, progress: bool = True
) -> Race:
    """Race our default settings against the stock `MaskablePPO` with `STOCK_SETTINGS`, on `open`.

    Each agent plays `honest` whenever its steps have grown by 15%, with the clock stopped. It
    finishes when it first reaches `score` in 4,000 fresh games. This takes a few minutes.
    """
    score = check_number("score", score, 0, 1)
    checked_seeds = [check_seed(seed) for seed in seeds] if isinstance(seeds, Iterable) else []
    if not checked_seeds:
        raise InputError(f"seeds must be a list of at least one seed, not {shown(seeds)}")

    ours: list[float] = []
    stock: list[float] = []
    with Progress("race", 2 * len(checked_seeds), "runs", progress) as bar:
        for seed in checked_seeds:
            ours.append(_seconds_to_reach(score, PpoSettings(seed=seed), stock=False))
            bar.update(len(ours) + len(stock))
            stock.append(_seconds_to_reach(score, replace(STOCK_SETTINGS, seed=seed), stock=True))
            bar.update(len(ours) + len(stock))
    return Race(ours, stock, statistics.median(ours) / statistics.median(stock))


def _seconds_to_reach(score: float, settings: PpoSettings, stock: bool) -> float:
    from splunk_experiments.training.ppo.learner import borrowed_globals  # This loads torch.

    with borrowed_globals():
        _make_learner(settings, stock).learn_rollout()  # Import and compile before timing.
        learner = _make_learner(settings, stock)
        seconds = 0.0
        next_test_step = _FIRST_TEST_STEP
        while learner.steps < settings.steps:
            started = time.process_time()
            learner.learn_until(next_test_step)
            seconds += time.process_time() - started
            if _has_reached(score, learner):
                return seconds
            next_test_step = math.ceil(learner.steps * _TEST_STEP_GROWTH)
    return math.inf


def _has_reached(score: float, learner: "Learner") -> bool:
    settings = learner.settings

    def score_in(games: int) -> float:
        seed = derive_seed(settings.seed, "race", learner.steps, games)
        return match(learner.network(), "honest", settings.rules, games, seed, progress=False).score

    is_close = score_in(_QUICK_TEST_GAMES) >= score - _QUICK_TEST_MARGIN
    return is_close and score_in(_FULL_TEST_GAMES) >= score


def _make_learner(settings: PpoSettings, stock: bool) -> "Learner":
    from splunk_experiments.training.ppo.algorithm import LeanPPO, stock_ppo  # This loads torch.
    from splunk_experiments.training.ppo.learner import Learner

    return Learner(settings, opponent=None, algorithm=stock_ppo if stock else LeanPPO)
