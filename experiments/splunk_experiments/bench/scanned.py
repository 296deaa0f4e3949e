"""Our Pgx environment and Pgx's Leduc hold'em, each under the same `jax.lax.scan`.

This is how a training loop in JAX runs an environment: many steps in one compiled call.
"""

from typing import Any

from splunk_env.rules import Rules
from splunk_experiments.bench.stopwatch import Work

_STEPS_PER_CALL = 32


def splunk(rules: Rules, view: str, games: int, seed: int) -> Work:
    """Time `splunk_env.envs.pgx.Splunk`."""
    from splunk_env.envs.pgx import Splunk

    yield from _random_play(Splunk(rules, view), games, seed)


def leduc(games: int, seed: int) -> Work:
    """Time Pgx's Leduc hold'em."""
    import pgx

    yield from _random_play(pgx.make("leduc_holdem"), games, seed)


def _random_play(env: Any, games: int, seed: int) -> Work:
    """Play random legal actions with auto-reset, on the CPU. The keys are drawn in advance."""
    import jax
    from pgx.experimental import auto_reset

    step = jax.vmap(auto_reset(env.step, env.init))

    def one_step(state: Any, randomness: tuple[Any, Any]) -> tuple[Any, None]:
        # The whole state is carried to the next step, so its observation is always computed.
        priorities, keys = randomness
        actions = (priorities * state.legal_action_mask).argmax(axis=1)
        return step(state, actions, keys), None

    def many_steps(state: Any, randomness: tuple[Any, Any]) -> Any:
        state, _ = jax.lax.scan(one_step, state, randomness)
        return state

    cpu = jax.devices("cpu")[0]
    with jax.default_device(cpu):
        init_key, action_key, step_key = jax.random.split(jax.random.PRNGKey(seed % 2**31), 3)
        shape = (_STEPS_PER_CALL, games)
        priorities = 1 + jax.random.uniform(action_key, (*shape, env.num_actions))
        randomness = jax.device_put((priorities, jax.random.split(step_key, shape)), cpu)
        state = jax.device_put(jax.jit(jax.vmap(env.init))(jax.random.split(init_key, games)), cpu)
    compiled = jax.jit(many_steps)
    while True:
        state = jax.block_until_ready(compiled(state, randomness))
        yield _STEPS_PER_CALL * games
