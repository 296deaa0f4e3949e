"""The games as the agent meets them: its own features and choices, and a shaped reward."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from splunk_agents.networks.layouts import Layout
from splunk_agents.networks.table_features import to_actions
from splunk_env.envs.sb3 import SplunkVecEnv
from splunk_env.observation import Floats
from splunk_experiments.training.ppo.settings import PpoSettings


class Arena(SplunkVecEnv):
    """`SplunkVecEnv` with features for observations, and a reward for gaining on the opponent.

    Attributes:
        gained: The cards by which the learner's lead has grown so far, in all games together.
    """

    def __init__(self, settings: PpoSettings, layout: Layout) -> None:
        super().__init__(settings.rules, settings.num_envs, view=settings.view, on_illegal="raise")
        self.observation_space = spaces.Box(-np.inf, np.inf, (layout.count(settings.rules),))
        self._features, self._shaping = layout.features, np.float32(settings.shaping)
        self.gained = 0

    def reset(self) -> Floats:
        super().reset()
        return self._look()

    def step_async(self, actions: NDArray[Any]) -> None:
        super().step_async(to_actions(actions, self._order))

    def step_wait(self) -> VecEnvStepReturn:
        duels, lead = self.duels, self._lead
        rewards, terminated, truncated, _ = duels.step(self._actions)
        inputs = self._look()
        gains = self._lead - lead
        rewards += self._shaping * gains
        self.gained += int(gains.sum())

        infos: list[dict[str, Any]] = [{}] * self.num_envs
        for game in np.flatnonzero(truncated):
            infos[game] = {"terminal_observation": inputs[game].copy(), "TimeLimit.truncated": True}
        if len(ended := np.flatnonzero(duels.finished)):
            duels.restart(ended)
            view = duels.view(ended)
            inputs[ended], self._order[ended] = self._features(view)
            self._lead[ended] = view.opponent_stock - view.stock
        return inputs, rewards, terminated | truncated, infos

    def _look(self) -> Floats:
        view = self.duels.view()
        inputs, self._order = self._features(view)
        self._lead = view.opponent_stock - view.stock
        return inputs
