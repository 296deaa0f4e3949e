"""The workloads that time this project's engine and environments, under random legal play.

Each workload is a generator, as `stopwatch.Work` describes. Its first `next` sets it up, and every
`next` yields how many steps it took, unless its docstring names another unit.
"""

from collections.abc import Callable
from itertools import cycle
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from splunk_env import BatchEngine, Rules, View, successors
from splunk_experiments.bench.stopwatch import Work

ActionChooser = Callable[[NDArray[Any]], NDArray[np.int8]]
"""A function from action masks, `[B, S + 2]` with one byte for each entry, to actions, `[B]`."""

# Random numbers are drawn in advance, and then reused in a cycle. These bound how many.
_TARGET_DRAWS = 2**20
_MIN_CYCLE_STEPS = 16
_MAX_CYCLE_STEPS = 4096


def random_play(rules: Rules, games: int, seed: int) -> ActionChooser:
    """Return a function that chooses a random legal action in each of `games` games.

    The function must cost far less than the step that is being timed. So it draws nothing, and
    only does arithmetic on int8 arrays.
    """
    cycle_steps = min(max(_TARGET_DRAWS // games, _MIN_CYCLE_STEPS), _MAX_CYCLE_STEPS)
    shape = (cycle_steps, games)
    rng = np.random.default_rng(seed)
    placements = rng.integers(rules.stacks, size=shape, dtype=np.int8)
    calls_or_passes = rules.call_action + rng.integers(2, size=shape, dtype=np.int8)
    draws = cycle(zip(placements, calls_or_passes - placements, strict=True))

    def choose(masks: NDArray[Any]) -> NDArray[np.int8]:
        # This is `np.where(may_pass, call_or_pass, placement)`, computed in place.
        placement, difference = next(draws)
        may_pass = masks[:, -1]
        actions: NDArray[np.int8] = may_pass.view(np.int8).copy()
        actions *= difference
        actions += placement
        return actions

    return choose


def engine(rules: Rules, games: int, seed: int, **options: Any) -> Work:
    """Time `BatchEngine.step` with auto-reset. `options` are passed to `BatchEngine`."""
    batch = BatchEngine(rules, games, seed, **options)
    choose = random_play(rules, games, seed)
    step = batch.reset()

    # Put half of the games one action ahead. Otherwise they would all place on the same step and
    # all call on the next, which is not how a batch behaves for long.
    half = np.random.default_rng(seed).random(games) < 0.5
    step = batch.step(choose(step.action_mask), where=half)
    while True:
        step = batch.step(choose(step.action_mask))
        yield games


def from_view(rules: Rules, games: int, seed: int, copies: int) -> Work:
    """Time `BatchEngine.from_view` on recall views from mid-game. The unit is games made."""
    # A turn is two steps, so after this many steps about half of the cards have been seen.
    view = _views_after(len(rules.pack), rules, max(games // copies, 1), seed)
    while True:
        yield BatchEngine.from_view(view, copies, seed).num_games


def successor_rows(rules: Rules, games: int, seed: int) -> Work:
    """Time `successors` on recall views from all stages of a game. The unit is rows made."""
    # Unseen cards make many rows at the start of a game. After a few passes through the pack,
    # there is just one row for each action. The odd numbers give positions that await a call.
    pack_size = len(rules.pack)
    stages = (0, pack_size + 1, 2 * pack_size, 4 * pack_size + 1)
    games_per_stage = max(games // len(stages), 1)
    view = View.of([_views_after(steps, rules, games_per_stage, seed) for steps in stages])
    while True:
        yield len(successors(view))


def _views_after(steps: int, rules: Rules, games: int, seed: int) -> View:
    """Return the recall views of a batch after that many random steps, with auto-reset."""
    batch = BatchEngine(rules, games, seed, view="recall")
    choose = random_play(rules, games, seed)
    step = batch.reset()
    for _ in range(steps):
        step = batch.step(choose(step.action_mask))
    return batch.view()


def outputs(rules: Rules, games: int) -> Work:
    """Time writing as many bytes as a step returns.

    No engine that fills its outputs afresh on every step could be faster than this.
    """
    one_game = BatchEngine(rules, 1, backend="numpy").reset()
    bytes_per_step = sum(array.nbytes for array in vars(one_game).values())
    buffer = np.empty(games * bytes_per_step, np.uint8)
    while True:
        buffer.fill(1)
        yield games


def single_env(rules: Rules, seed: int) -> Work:
    """Time one environment from `gymnasium.make`, including its opponent, `honest`."""
    env = gymnasium.make("Splunk-v0", rules=rules)
    rng = np.random.default_rng(seed)
    random_stacks = cycle(rng.integers(rules.stacks, size=_MAX_CYCLE_STEPS).tolist())
    _, info = env.reset(seed=seed)
    while True:
        stack = next(random_stacks)
        may_place = info["action_mask"][0]
        # The number of stacks is even, so `stack % 2` is a fair choice of a call or a pass.
        action = stack if may_place else rules.call_action + stack % 2
        _, _, terminated, truncated, info = env.step(action)
        if terminated or truncated:
            _, info = env.reset()
        yield 1


def vector_env(rules: Rules, games: int, seed: int, view: str = "table") -> Work:
    """Time the environment from `gymnasium.make_vec`, including its opponent, `honest`."""
    envs = gymnasium.make_vec("Splunk-v0", games, rules=rules, view=view)
    choose = random_play(rules, games, seed)
    _, info = envs.reset(seed=seed)
    while True:
        *_, info = envs.step(choose(info["action_mask"]))
        yield games


def sb3_env(rules: Rules, games: int, seed: int) -> Work:
    """Time `SplunkVecEnv`, including its opponent, `honest`."""
    from splunk_env.envs.sb3 import SplunkVecEnv  # This imports torch, which is slow.

    envs = SplunkVecEnv(rules, games, seed=seed)
    choose = random_play(rules, games, seed)
    envs.reset()
    while True:
        envs.step(choose(envs.action_masks()))
        yield games
