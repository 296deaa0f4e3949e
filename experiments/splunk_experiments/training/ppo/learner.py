"""PPO by self-play: the model, its games and its league of opponents, as one `Learner`.

For each rollout the learner draws an opponent from the league, plays a few steps in every game,
and makes one PPO update. Every `snapshot_every` steps, a copy of the policy joins the league.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule
from threadpoolctl import threadpool_limits

from splunk_agents.networks.layouts import DEFAULT_LAYOUTS
from splunk_agents.networks.policy import Agent
from splunk_agents.networks.tensors import Tensors
from splunk_agents.user.seeding import seeded_globals
from splunk_env.bots.protocol import Bot
from splunk_env.deals import derive_seed
from splunk_experiments.training.learner import Diverged
from splunk_experiments.training.ppo.algorithm import LeanPPO
from splunk_experiments.training.ppo.arena import Arena
from splunk_experiments.training.ppo.league import League
from splunk_experiments.training.ppo.relay import Relay
from splunk_experiments.training.ppo.settings import PpoSettings

# A Dask worker may start two runs in threads of one process, and they must take turns.
_GLOBAL_STATE_LOCK = threading.Lock()
# Stable-Baselines3 clears its statistics when it logs them, and we read them after each update.
_NEVER_LOG = 10**9


class Learner:
    """A PPO policy in training. Make it and use it inside `borrowed_globals()`.

    Args:
        settings: The settings of the run.
        opponent: The one bot to train against, or `None` to play the league.
        steps: How far the run has already come.
        bots: The fixed members of the league.
        algorithm: Makes the model from the environment, the settings and a seed.
        layout: The name of the features. By default they are the latest for the view.
    """

    def __init__(
        self,
        settings: PpoSettings,
        opponent: Bot | None,
        steps: int = 0,
        bots: Sequence[Bot] = (),
        algorithm: Callable[[Arena, PpoSettings, int], MaskablePPO] = LeanPPO,
        layout: str | None = None,
    ) -> None:
        self.settings = settings
        self._fixed_opponent = opponent
        self._layout = layout or DEFAULT_LAYOUTS[settings.view]
        self._arena = Arena(settings, self._layout)

        # The step is part of every seed, so that a resumed run meets new deals.
        model_seed = derive_seed(settings.seed, "model", steps) % 2**32
        self._model = algorithm(self._arena, settings, model_seed)
        self._model.set_logger(Logger(folder=None, output_formats=[]))
        self._model.num_timesteps = steps
        self._arena.seed(derive_seed(settings.seed, "training", steps))
        self._league_rng = np.random.default_rng(derive_seed(settings.seed, "pool", steps))

        self._relay = Relay(self.network())
        self.league = League[Agent](bots, settings.pool_size)
        self.league.add(self._snapshot())

    @property
    def steps(self) -> int:
        """How many steps have been learned from."""
        return self._model.num_timesteps

    def learn_until(self, steps: int) -> dict[str, float]:
        """Learn from whole rollouts until `steps` is reached. Returns the last one's statistics."""
        statistics = {}
        while self.steps < steps:
            statistics = self.learn_rollout()
        return statistics

    def learn_rollout(self) -> dict[str, float]:
        """Play one rollout and learn from it. Returns the statistics of the update."""
        settings = self.settings
        steps_before = self.steps
        opponent_index, league_opponent = self.league.draw(self._league_rng)
        self._arena.set_opponent(self._fixed_opponent or self._relay.hand_over(league_opponent))
        self._arena.gained = 0
        self._model.lr_schedule = ConstantSchedule(settings.learning_rate_at(self.steps))

        self._model.learn(settings.rollout_size, reset_num_timesteps=False, log_interval=_NEVER_LOG)

        if not all(weights.isfinite().all() for weights in self._model.policy.parameters()):
            raise Diverged("some weights are infinite or NaN")
        self.league.record(opponent_index, edge=-self._arena.gained / settings.rollout_size)
        if self.steps // settings.snapshot_every > steps_before // settings.snapshot_every:
            self.league.add(self._snapshot())
        logged = self._model.logger.name_to_value
        return {
            "entropy": -float(logged["train/entropy_loss"]),
            "value_loss": float(logged["train/value_loss"]),
            "approx_kl": float(logged["train/approx_kl"]),
        }

    def network(self) -> Agent:
        """Return a copy of the current policy, as a bot that needs only NumPy."""
        weights = {name: array.copy() for name, array in self._policy_weights().items()}
        return Agent(weights, self.settings.rules, layout=self._layout, frames=self.settings.frames)

    def start_from(self, agent: Agent) -> None:
        """Take the policy of `agent`. An agent has no value network, so that one stays new."""
        for name, array in self._policy_weights().items():
            array[...] = agent.weights[name]
        self.league = League[Agent](self.league.bots, self.settings.pool_size)
        self.league.add(self._snapshot())

    def state(self) -> Tensors:
        """Return the weights, the optimiser's state and the league."""
        tensors = self._model_tensors()
        tensors["pool/edges"] = self.league.edges
        for index, snapshot in enumerate(self.league.snapshots):
            for name, array in snapshot.weights.items():
                tensors[f"pool/{index}/{name}"] = array
        return tensors

    def restore(self, state: Tensors) -> None:
        """Load what `state` returned."""
        for name, array in self._model_tensors().items():
            array[...] = state[name]

        self.league = League[Agent](self.league.bots, self.settings.pool_size)
        index = 0
        while weights := _tensors_under(f"pool/{index}/", state):
            self.league.add(replace(self._snapshot(), weights=weights))
            index += 1
        self.league.edges[:] = state.get("pool/edges", 0)  # A file of format 1 may have no edges.

    def _snapshot(self) -> Agent:
        """Copy the policy as an opponent, which samples its actions as the learner does."""
        return replace(self.network(), explores=True)

    def _policy_weights(self) -> Tensors:
        """Return the policy's live arrays, with the names and shapes of an `Agent`'s weights."""
        policy = self._model.policy
        modules = [*policy.mlp_extractor.policy_net, policy.action_net]
        layers = [module for module in modules if isinstance(module, torch.nn.Linear)]
        weights = {}
        for index, layer in enumerate(layers):
            weights[f"{index}.weight"] = layer.weight.detach().numpy().T
            weights[f"{index}.bias"] = layer.bias.detach().numpy()
        return weights

    def _model_tensors(self) -> Tensors:
        """Return the live arrays of the weights and the optimiser, not copies of them."""
        policy = self._model.policy
        tensors = {}
        for name, parameter in policy.named_parameters():
            tensors[f"model/{name}"] = parameter.detach().numpy()
            for key, array in policy.optimizer.state[parameter].items():
                tensors[f"adam/{name}/{key}"] = array
        return tensors


@contextmanager
def borrowed_globals() -> Iterator[None]:
    """Give a run sole use of the process's global state, and restore that state afterwards.

    Stable-Baselines3 seeds and uses the global random generators. Inside this block torch and BLAS
    also run on one thread, so that the result does not depend on the number of cores.
    """
    with _GLOBAL_STATE_LOCK, seeded_globals(0), torch.random.fork_rng(devices=[]):
        threads_before = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            with threadpool_limits(1):
                yield
        finally:
            torch.set_num_threads(threads_before)


def _tensors_under(prefix: str, tensors: Tensors) -> Tensors:
    """Select the tensors whose names start with `prefix`, and remove it from their names."""
    names = (name for name in tensors if name.startswith(prefix))
    return {name.removeprefix(prefix): tensors[name] for name in names}
