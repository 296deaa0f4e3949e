"""Thin adapters between the game and other libraries. They hold no rules."""

import gymnasium

IDS = {"Splunk-v0": "open", "SplunkHidden-v0": "hidden"}


def register() -> None:
    """Make the environments known to `gymnasium.make` and `gymnasium.make_vec`."""
    for env_id, preset in IDS.items():
        gymnasium.register(
            env_id,
            entry_point="splunk_env.envs.gymnasium:SplunkEnv",
            vector_entry_point="splunk_env.envs.vector:SplunkVectorEnv",
            kwargs={"rules": preset},
            # The environment checks its own calls, and a wrapper would hide its attributes.
            order_enforce=False,
            disable_env_checker=True,
        )
