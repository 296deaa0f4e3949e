"""Other simulators, measured by the same method as ours."""

from itertools import cycle
from typing import Any

import numpy as np

from splunk_experiments.bench.timing import Work


def pgx_leduc(games: int, seed: int) -> Work:
    """Pgx's Leduc hold'em: jit, vmap and auto-reset, with its keys drawn in advance too."""
    import jax
    import pgx
    from pgx.experimental import auto_reset

    env = pgx.make("leduc_holdem")
    step = jax.vmap(auto_reset(env.step, env.init))

    def play(state: Any, draw: Any, keys: Any) -> Any:
        legal_so_far = state.legal_action_mask.cumsum(axis=1)
        actions = (legal_so_far <= (draw % legal_so_far[:, -1])[:, None]).sum(axis=1)
        return step(state, actions, keys)

    rows, cpu = min(max(2**18 // games, 4), 64), jax.devices("cpu")[0]
    draws = np.random.default_rng(seed).integers(6, size=(rows, games), dtype=np.int8)
    with jax.default_device(cpu):
        keys = jax.random.split(jax.random.PRNGKey(seed % 2**31), (rows, games))
        chance = cycle(jax.device_put(list(zip(draws, keys, strict=True)), cpu))
        state = jax.device_put(jax.jit(jax.vmap(env.init))(keys[0]), cpu)
    compiled = jax.jit(play)

    def work() -> int:
        nonlocal state
        for _ in range(8):  # JAX may queue the next steps while one runs
            state = compiled(state, *next(chance))
        jax.block_until_ready(state)
        return 8 * games

    return work
