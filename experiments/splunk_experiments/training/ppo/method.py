"""PPO as a method of `splunk train`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

from splunk_agents.networks.checkpoints import Network
from splunk_agents.networks.layouts import DEFAULT_LAYOUTS, LAYOUTS, check_layout
from splunk_agents.networks.policy import Agent
from splunk_env.engine import bytes_per_game
from splunk_env.rules import Rules
from splunk_env.support.errors import InputError
from splunk_experiments.training.learner import Learner
from splunk_experiments.training.method import Method, Plan
from splunk_experiments.training.ppo.settings import MOVES_DEFAULTS, RECALL_DEFAULTS, PpoSettings
from splunk_experiments.training.settings import check_can_be_stored, ineffective_at_update_size
from splunk_experiments.training.threads import Threads

_BYTES_PER_FLOAT = 4


class PpoMethod(Method[PpoSettings]):
    """Learns a policy, by self-play or against one opponent. The trained bot plays it greedily."""

    defaults = PpoSettings()
    summary = "trains a policy, and a step is one of its decisions"
    bot_settings = ("opponent", "pool_bots")
    memory_advice = "lower num_envs, rollout_steps, frames or layers"

    @contextmanager
    def learner(self, plan: Plan[PpoSettings], steps: int, threads: Threads) -> Iterator[Learner]:
        from splunk_experiments.training.ppo import learner as ppo  # This loads torch.

        opponent = plan.bots["opponent"][0] if plan.bots["opponent"] else None
        pool_bots = plan.bots["pool_bots"]
        with ppo.borrowed_globals():
            learner = ppo.Learner(plan.settings, opponent, steps, pool_bots, layout=plan.layout)
            if isinstance(plan.initial_network, Agent):
                learner.start_from(plan.initial_network)
            yield learner

    def defaults_for(self, given: Mapping[str, Any]) -> PpoSettings:
        view = given.get("view")
        for defaults in (RECALL_DEFAULTS, MOVES_DEFAULTS):
            if isinstance(view, str) and view.lower() == defaults.view:
                return defaults
        return self.defaults

    def check_settings(self, settings: PpoSettings) -> None:
        if settings.opponent is not None and settings.pool_bots:
            raise InputError(
                "an opponent takes the place of the pool; give it or pool_bots, not both"
            )
        for name in [settings.opponent or "", *settings.pool_bots]:
            check_can_be_stored(name)
        last_batch_size = settings.rollout_size % settings.batch_size
        if last_batch_size == 1:
            raise InputError(
                "num_envs × rollout_steps leaves a batch of one step; change batch_size"
            )

    def shape_of(self, network: Network) -> dict[str, Any] | None:
        if not isinstance(network, Agent):
            return None
        hidden_layers = range(len(network.weights) // 2 - 1)
        widths = tuple(network.weights[f"{layer}.bias"].size for layer in hidden_layers)
        return {"view": network.learner_view, "frames": network.frames, "layers": widths}

    def check_can_learn(self, network: Network, rules: Rules) -> None:
        # A policy has inputs and an output for each stack. No other rule changes its shape.
        if network.rules.stacks != rules.stacks:
            raise InputError(
                f"its policy is for {network.rules.stacks} stacks, and these rules have "
                f"{rules.stacks}; leave out init, or use --method td, whose networks suit any "
                "number of stacks"
            )

    def ineffective_settings(self, settings: PpoSettings) -> dict[str, str]:
        rollout_size = settings.rollout_size
        reasons = ineffective_at_update_size(settings, rollout_size)
        reasons |= ineffective_league_settings(
            settings, has_opponent=settings.opponent is not None, steps_per_opponent=rollout_size
        )
        if settings.batch_size > rollout_size:
            reasons["batch_size"] = f"num_envs × rollout_steps gives only {rollout_size:,} steps"
        if settings.rollout_steps == 1:
            reasons["gae_lambda"] = "with rollout_steps = 1 an advantage looks only one step ahead"
        elif settings.gamma == 0:
            reasons["gae_lambda"] = "with gamma = 0 later steps count for nothing"
        return reasons

    def bytes_needed(self, plan: Plan[PpoSettings]) -> int:
        settings = plan.settings
        features = settings.frames * LAYOUTS[str(plan.layout)].count(settings.rules)
        actions = settings.rules.num_actions
        widths = [features, *settings.layers, actions]
        weights = sum(inputs * outputs for inputs, outputs in pairwise(widths))
        snapshots = min(settings.pool_size, settings.steps // settings.snapshot_every + 1)
        rows_in_flight = min(settings.batch_size, settings.rollout_size) + settings.num_envs

        # The rollout has a few numbers for each step besides its features and mask, and is copied.
        rollout_floats = 2 * settings.rollout_size * (features + actions + 8)
        # Two networks each have a gradient and Adam's two moments. Saving makes more copies.
        weight_floats = 3 * weights * (8 + snapshots)
        activation_floats = 6 * rows_in_flight * sum(widths)
        # The learner and a snapshot each keep every game's frames, and copy them at each step.
        history_floats = 6 * settings.num_envs * features if settings.frames > 1 else 0
        floats = rollout_floats + weight_floats + activation_floats + history_floats
        return _BYTES_PER_FLOAT * floats + settings.num_envs * bytes_per_game(settings.rules)

    def title(self, settings: PpoSettings) -> str:
        view = "" if settings.view == "table" else f", with {settings.view}"
        frames = "" if settings.frames == 1 else f", {settings.frames} frames"
        against = f"against {settings.opponent}" if settings.opponent else "by self-play"
        return f"{settings.rules}{view}{frames}, {against}"

    def extra_opponents(self, settings: PpoSettings) -> list[str]:
        # An agent that remembers cards is about as strong as a search of one turn.
        return ["search:depth=1"] if settings.view == "recall" else []

    def earliest_checkpoint(self, regular_checkpoint: int) -> int:
        # The first updates change little, and a short run would spend most of its time on scoring.
        return max(super().earliest_checkpoint(regular_checkpoint), regular_checkpoint // 16)

    def new_layout(self, settings: PpoSettings, initial_network: Network | None) -> str:
        if isinstance(initial_network, Agent):
            return initial_network.layout
        return DEFAULT_LAYOUTS[settings.view]

    def stored_layout(self, settings: PpoSettings, stored_name: str | None) -> str:
        # A file of format 1 may name no layout. It then has the first layout of its view.
        return check_layout(f"{settings.view}-1" if stored_name is None else stored_name)


def ineffective_league_settings(
    settings: PpoSettings, *, has_opponent: bool, steps_per_opponent: int
) -> dict[str, str]:
    """Name the settings of the league that cannot take effect, with the reason for each."""
    if has_opponent:
        reason = "the opponent takes the place of the pool of snapshots"
        return {"pool_size": reason, "snapshot_every": reason}
    if settings.snapshot_every >= settings.steps:
        reason = (
            f"training ends at step {settings.steps:,}, before a snapshot can join the pool at "
            f"step {settings.snapshot_every:,}"
        )
        return {"pool_size": reason, "snapshot_every": reason}
    if settings.snapshot_every < steps_per_opponent:
        reason = f"a snapshot can be taken only every {steps_per_opponent:,} steps"
        return {"snapshot_every": reason}
    return {}
