"""The environment in which the built-in PPO learner trains."""

from splunk_env.envs.options import Info
from splunk_env.observation import Floats
from splunk_env.support.arrays import Bytes, Flags, Indices
from splunk_experiments.training.ppo.settings import PpoSettings
from splunk_experiments.training.ppo.training_env import TrainingEnv


class Arena(TrainingEnv):
    """A `TrainingEnv` that gives only the infos that PPO reads, which are those of truncated games.

    Making a full dict for each of thousands of games at every step would be slow.
    """

    def __init__(self, settings: PpoSettings, layout: str | None) -> None:
        super().__init__(
            settings.rules,
            settings.num_envs,
            view=settings.view,
            frames=settings.frames,
            shaping=settings.shaping,
            layout=layout,
            on_illegal="raise",
        )

    def _step_infos(
        self, seats: Bytes, illegal: Flags, terminated: Flags, ended: Indices, last: Floats
    ) -> list[Info]:
        infos: list[Info] = [{}] * self.num_envs
        for game, observation in zip(ended.tolist(), last, strict=True):
            if not terminated[game]:
                infos[game] = {"terminal_observation": observation, "TimeLimit.truncated": True}
        return infos
