"""The games of the built-in learner."""

from splunk_env.envs.options import Info
from splunk_env.observation import Floats
from splunk_env.support.arrays import Bytes, Flags, Indices
from splunk_experiments.training.ppo.settings import PpoSettings
from splunk_experiments.training.ppo.training_env import TrainingEnv


class Arena(TrainingEnv):
    """`TrainingEnv` with only the infos that PPO reads. A dict for every game is slow to make."""

    def __init__(self, settings: PpoSettings, layout: str) -> None:
        how: Info = {"view": settings.view, "shaping": settings.shaping, "layout": layout}
        super().__init__(settings.rules, settings.num_envs, on_illegal="raise", **how)

    def _step_infos(
        self, seats: Bytes, illegal: Flags, terminated: Flags, ended: Indices, last: Floats
    ) -> list[Info]:
        infos: list[Info] = [{}] * self.num_envs
        for game, observation in zip(ended.tolist(), last, strict=True):
            if not terminated[game]:
                infos[game] = {"terminal_observation": observation, "TimeLimit.truncated": True}
        return infos
