"""Adapters between the game and reinforcement learning libraries. Only `pgx` holds any rules.

| module | what it has |
| --- | --- |
| `gymnasium` | one game against a bot, on `Game`. Start here. |
| `vector`, `sb3` | many games against a bot, for Gymnasium and for Stable-Baselines3 |
| `pettingzoo`, `open_spiel` | one game in which the user plays both seats |
| `pgx/` | the game written again in JAX, as a Pgx environment |
| `options` | the keywords that the environments share |
| `duels`, `opponents` | the games behind `vector` and `sb3`, on the batched engine |
| `moves` | the observation of `view="moves"` |

Stored pickles of environments name these classes and their attributes, so do not rename either.
"""

import gymnasium

from splunk_env.rules import PRESETS, RulesLike

IDS: dict[str, RulesLike] = {
    "Splunk-v0": "open",
    "SplunkHidden-v0": "hidden",
    # These are given as options, because a user's rules file could have the preset's name.
    "SplunkMini-v0": PRESETS["mini"],
    "SplunkMiniHidden-v0": PRESETS["mini-hidden"],
}
"""The rules that each Gymnasium id plays."""


def register() -> None:
    """Make the environments known to `gymnasium.make` and `gymnasium.make_vec`."""
    for env_id, rules in IDS.items():
        gymnasium.register(
            env_id,
            entry_point="splunk_env.envs.gymnasium:SplunkEnv",
            vector_entry_point="splunk_env.envs.vector:SplunkVectorEnv",
            kwargs={"rules": rules},
            # The environment checks its own calls, and these wrappers would hide its attributes.
            order_enforce=False,
            disable_env_checker=True,
        )
