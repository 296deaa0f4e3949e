"""Other simulators, measured by the same method as ours.

Each plays uniformly random legal actions, and makes an observation at every step. The random
numbers are drawn in advance, so that a generator's speed is no part of the result.
"""

from collections.abc import Iterator
from itertools import cycle
from typing import Any

import gymnasium
import numpy as np

from splunk_experiments.bench.stopwatch import Work


def pgx_leduc(games: int, seed: int) -> Work:
    """Pgx's Leduc hold'em: jit, vmap and auto-reset, with its keys drawn in advance too."""
    import jax
    import pgx
    from pgx.experimental import auto_reset

    env = pgx.make("leduc_holdem")
    step = jax.vmap(auto_reset(env.step, env.init))

    def play(state: Any, draw: Any, keys: Any) -> Any:
        legal_so_far = state.legal_action_mask.cumsum(axis=1)
        choice = draw % legal_so_far[:, -1]  # which of the legal actions to play
        actions = (legal_so_far <= choice[:, None]).sum(axis=1)
        return step(state, actions, keys)

    cpu = jax.devices("cpu")[0]
    rows = min(max(2**18 // games, 4), 64)  # the steps for which numbers are drawn, and then reused
    draws = np.random.default_rng(seed).integers(6, size=(rows, games), dtype=np.int8)
    with jax.default_device(cpu):
        keys = jax.random.split(jax.random.PRNGKey(seed % 2**31), (rows, games))
        randomness = cycle(jax.device_put(list(zip(draws, keys, strict=True)), cpu))
        state = jax.device_put(jax.jit(jax.vmap(env.init))(keys[0]), cpu)
    compiled = jax.jit(play)
    while True:
        for _ in range(8):  # JAX may queue the next steps while one runs
            state = compiled(state, *next(randomness))
        jax.block_until_ready(state)
        yield 8 * games


def cartpole(games: int, seed: int) -> Work:
    """Gymnasium's native vector `CartPole-v1`."""
    envs = gymnasium.make_vec("CartPole-v1", games, vectorization_mode="vector_entry_point")
    envs.reset(seed=seed)
    rows = min(max(2**20 // games, 16), 4096)
    draws = cycle(np.random.default_rng(seed).integers(2, size=(rows, games), dtype=np.int8))
    while True:
        envs.step(next(draws))
        yield games


def blackjack(seed: int) -> Work:
    """One `Blackjack-v1` from `gymnasium.make`."""
    env = gymnasium.make("Blackjack-v1")
    draws = _draws(seed)
    env.reset(seed=seed)
    while True:
        _, _, terminated, _, _ = env.step(next(draws) % 2)
        if terminated:
            env.reset()
        yield 1


def open_spiel_leduc(seed: int) -> Work:
    """One game of OpenSpiel's Leduc poker. Its chance moves are played, and not counted."""
    import pyspiel

    game = pyspiel.load_game("leduc_poker")
    draws = _draws(seed)
    state = game.new_initial_state()
    while True:
        if state.is_terminal():
            state = game.new_initial_state()
        while state.is_chance_node():
            state.apply_action(_any_of(state.legal_actions(), draws))
        state.observation_tensor()
        state.apply_action(_any_of(state.legal_actions(), draws))
        yield 1


def rlcard_leduc(seed: int) -> Work:
    """One game of RLCard's Leduc hold'em."""
    import rlcard

    env = rlcard.make("leduc-holdem", {"seed": seed})
    draws = _draws(seed)
    state, _ = env.reset()
    while True:
        state, _ = env.step(_any_of(list(state["legal_actions"]), draws))
        if env.is_over():
            state, _ = env.reset()
        yield 1


def pettingzoo_leduc(seed: int) -> Work:
    """One game of PettingZoo's Leduc hold'em, which wraps RLCard's."""
    from pettingzoo.classic.rlcard_envs import leduc_holdem

    env = leduc_holdem.env()
    draws = _draws(seed)
    env.reset(seed=seed)
    while True:
        observation, _, ended, _, _ = env.last()
        if ended:
            env.reset()
        else:
            legal_actions = observation["action_mask"].nonzero()[0].tolist()
            env.step(_any_of(legal_actions, draws))
            yield 1


def _draws(seed: int) -> Iterator[int]:
    """Endless random numbers below 60, which every count of actions up to six divides."""
    return cycle(np.random.default_rng(seed).integers(60, size=4099).tolist())


def _any_of(actions: list[int], draws: Iterator[int]) -> int:
    return actions[next(draws) % len(actions)]
