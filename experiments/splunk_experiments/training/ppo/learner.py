"""`MaskablePPO` and its opponents: everything that a run must save in order to go on."""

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
from splunk_experiments.training.ppo.settings import PpoSettings

_GLOBALS = threading.Lock()  # a Dask worker may start two runs in threads of one process


class Learner:
    """Trains on from `steps`, against `opponent` or else a league of `bots` and its snapshots."""

    def __init__(
        self,
        settings: PpoSettings,
        opponent: Bot | None,
        steps: int = 0,
        bots: Sequence[Bot] = (),
        algorithm: Callable[[Arena, PpoSettings, int], MaskablePPO] = LeanPPO,
        layout: str | None = None,
    ) -> None:
        self.settings, self._opponent = settings, opponent
        self._layout = layout or DEFAULT_LAYOUTS[settings.view]
        self._arena = Arena(settings, self._layout)
        # The step is part of every seed, so a resumed run meets new deals.
        seed = derive_seed(settings.seed, "model", steps) % 2**32
        self._model = algorithm(self._arena, settings, seed)
        self._model.set_logger(Logger(folder=None, output_formats=[]))
        self._model.num_timesteps = steps
        self._arena.seed(derive_seed(settings.seed, "training", steps))
        self._rng = np.random.default_rng(derive_seed(settings.seed, "pool", steps))
        self.league = League[Agent](bots, settings.pool_size)
        self.league.add(self._snapshot())

    @property
    def steps(self) -> int:
        """How many steps have been learned from."""
        return self._model.num_timesteps

    def learn_until(self, steps: int) -> dict[str, float]:
        """Learn from whole rollouts, up to `steps` or just past. Gives the last one's measures."""
        measures = {}
        while self.steps < steps:
            measures = self.learn_rollout()
        return measures

    def learn_rollout(self) -> dict[str, float]:
        """Play one rollout and learn from it. Returns PPO's measures of the update."""
        settings, model, before = self.settings, self._model, self.steps
        place, drawn = self.league.draw(self._rng)
        self._arena.set_opponent(self._opponent or drawn)
        self._arena.gained = 0
        rates = [settings.learning_rate, settings.final_learning_rate]
        model.lr_schedule = ConstantSchedule(float(np.interp(before, [0, settings.steps], rates)))

        model.learn(settings.rollout_size, reset_num_timesteps=False, log_interval=10**9)

        if not all(weights.isfinite().all() for weights in model.policy.parameters()):
            raise Diverged("the weights are no longer finite")
        self.league.record(place, -self._arena.gained / settings.rollout_size)
        if self.steps // settings.snapshot_every > before // settings.snapshot_every:
            self.league.add(self._snapshot())
        logged = model.logger.name_to_value
        return {
            "entropy": -float(logged["train/entropy_loss"]),
            "value_loss": float(logged["train/value_loss"]),
            "approx_kl": float(logged["train/approx_kl"]),
        }

    def network(self) -> Agent:
        """A copy of the policy as it stands, in NumPy."""
        policy = self._model.policy
        modules = [*policy.mlp_extractor.policy_net, policy.action_net]
        weights = {}
        for index, layer in enumerate(m for m in modules if isinstance(m, torch.nn.Linear)):
            weights[f"{index}.weight"] = layer.weight.detach().numpy().T.copy()
            weights[f"{index}.bias"] = layer.bias.detach().numpy().copy()
        return Agent(weights, self.settings.rules, layout=self._layout)

    def state(self) -> Tensors:
        """The weights, the optimiser and the pool."""
        tensors = self._model_tensors() | {"pool/edges": self.league.edges}
        for index, snapshot in enumerate(self.league.snapshots):
            tensors |= {f"pool/{index}/{key}": array for key, array in snapshot.weights.items()}
        return tensors

    def restore(self, tensors: Tensors) -> None:
        """The inverse of `state`."""
        for name, array in self._model_tensors().items():
            array[...] = tensors[name]
        self.league = league = League[Agent](self.league.bots, self.settings.pool_size)
        while weights := _under(f"pool/{len(league.snapshots)}/", tensors):
            league.add(replace(self._snapshot(), weights=weights))
        league.edges[:] = tensors.get("pool/edges", 0)

    def _snapshot(self) -> Agent:
        return replace(self.network(), explores=True)

    def _model_tensors(self) -> Tensors:
        """The model's own arrays, not copies."""
        tensors = {}
        for name, parameter in self._model.policy.named_parameters():
            tensors[f"model/{name}"] = parameter.detach().numpy()
            for key, moment in self._model.policy.optimizer.state[parameter].items():
                tensors[f"adam/{name}/{key}"] = moment
        return tensors


@contextmanager
def borrowed_globals() -> Iterator[None]:
    """Run torch on one thread, and put back the global generators, which SB3 seeds and uses."""
    with _GLOBALS, seeded_globals(0), torch.random.fork_rng(devices=[]):
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            with threadpool_limits(1):
                yield
        finally:
            torch.set_num_threads(threads)


def _under(prefix: str, tensors: Tensors) -> Tensors:
    keys = (key for key in tensors if key.startswith(prefix))
    return {key.removeprefix(prefix): tensors[key] for key in keys}
