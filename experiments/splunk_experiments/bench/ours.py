"""This project's engine and environments, under random legal play."""

from collections.abc import Callable
from itertools import cycle
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from splunk_env import BatchEngine, Rules
from splunk_experiments.bench.stopwatch import Work

Chooser = Callable[[NDArray[Any]], NDArray[np.int8]]


def random_play(rules: Rules, games: int, seed: int) -> Chooser:
    """From masks `[B, S + 2]` to random legal actions, by arithmetic on pre-drawn int8 arrays."""
    rows = min(max(2**20 // games, 16), 4096)
    rng = np.random.default_rng(seed)
    places = rng.integers(rules.stacks, size=(rows, games), dtype=np.int8)
    to_calls = rules.call_action + rng.integers(2, size=(rows, games), dtype=np.int8) - places
    draws = cycle(zip(places, to_calls, strict=True))

    def choose(masks: NDArray[Any]) -> NDArray[np.int8]:
        place, to_call = next(draws)
        actions: NDArray[np.int8] = masks[:, -1].view(np.int8).copy()
        actions *= to_call
        actions += place
        return actions

    return choose


def engine(rules: Rules, games: int, seed: int, **options: Any) -> Work:
    """`BatchEngine.step`, with auto-reset."""
    batch, choose = BatchEngine(rules, games, seed, **options), random_play(rules, games, seed)
    step = batch.reset()
    # Otherwise all the games would place at once and call at once, until many had ended.
    half = np.random.default_rng(seed).random(games) < 0.5
    step = batch.step(choose(step.action_mask), where=half)
    while True:
        step = batch.step(choose(step.action_mask))
        yield games


def from_view(rules: Rules, games: int, seed: int, copies: int) -> Work:
    """`BatchEngine.from_view` on recall views in mid-game, in games made."""
    views = max(games // copies, 1)
    batch, choose = BatchEngine(rules, views, seed, "recall"), random_play(rules, views, seed)
    step = batch.reset()
    for _ in range(len(rules.pack)):  # by when about half of the cards have been seen
        step = batch.step(choose(step.action_mask))
    view = batch.view()
    while True:
        yield BatchEngine.from_view(view, copies, seed).num_games


def outputs(rules: Rules, games: int) -> Work:
    """The limit of any engine that fills its outputs afresh: writing that many bytes."""
    step = BatchEngine(rules, 1, backend="numpy").reset()
    written = np.empty(games * sum(array.nbytes for array in vars(step).values()), np.uint8)
    while True:
        written.fill(1)
        yield games


def single_env(rules: Rules, seed: int) -> Work:
    """One environment from `gymnasium.make`, with `honest` playing inside."""
    env = gymnasium.make("Splunk-v0", rules=rules)
    draws = cycle(np.random.default_rng(seed).integers(rules.stacks, size=4096).tolist())
    _, info = env.reset(seed=seed)
    while True:
        draw = next(draws)
        action = draw if info["action_mask"][0] else rules.call_action + draw % 2
        _, _, terminated, truncated, info = env.step(action)
        if terminated or truncated:
            _, info = env.reset()
        yield 1


def vector_env(rules: Rules, games: int, seed: int, view: str = "table") -> Work:
    """The environment from `gymnasium.make_vec`, with `honest` playing inside."""
    envs = gymnasium.make_vec("Splunk-v0", games, rules=rules, view=view)
    choose = random_play(rules, games, seed)
    _, info = envs.reset(seed=seed)
    while True:
        *_, info = envs.step(choose(info["action_mask"]))
        yield games


def sb3_env(rules: Rules, games: int, seed: int) -> Work:
    """`SplunkVecEnv`, with `honest` playing inside."""
    from splunk_env.envs.sb3 import SplunkVecEnv

    envs, choose = SplunkVecEnv(rules, games, seed=seed), random_play(rules, games, seed)
    envs.reset()
    while True:
        envs.step(choose(envs.action_masks()))
        yield games
