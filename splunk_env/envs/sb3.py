"""Stable-Baselines3's `VecEnv`, native on the batched engine."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from splunk_env.bots.names import as_bot
from splunk_env.bots.protocol import Bot
from splunk_env.envs.duels import Duels
from splunk_env.envs.options import METADATA, EnvOptions
from splunk_env.observation import Floats
from splunk_env.rules import RulesLike
from splunk_env.support.arrays import Flags
from splunk_env.support.errors import InputError

__all__ = ["SplunkVecEnv"]


class SplunkVecEnv(VecEnv):
    """`num_envs` games of `SplunkEnv`, with its observation, actions, reward and ending.

    A finished game restarts within the same step. Its info then has `terminal_observation`, from
    the learner's side, and `TimeLimit.truncated`, which is true for a draw at `max_turns`.

    Args:
        seed: Fixes the games from the next `reset` on. A model's own `seed` replaces it.
        backend: As for `BatchEngine`, and so is `threads`.

    The other arguments are those of `SplunkEnv`.
    """

    def __init__(
        self,
        rules: RulesLike = "open",
        num_envs: int = 512,
        opponent: Bot | str = "honest",
        seed: int | None = None,
        view: str = "table",
        on_illegal: str = "substitute",
        render_mode: str | None = None,
        backend: str = "numba",
        threads: int = 1,
        **rule_changes: Any,
    ) -> None:
        options = EnvOptions(rules, opponent, view, on_illegal, render_mode, rule_changes)
        self.duels = Duels(options, num_envs, backend, threads)
        self.rules, self.render_mode = options.rules, render_mode
        super().__init__(num_envs, options.observation_space(), options.action_space())
        self.metadata["render_fps"] = METADATA["render_fps"]
        if seed is not None:
            self.seed(seed)

    @property
    def opponent(self) -> Bot:
        """The bot that the learner plays."""
        return self.duels.options.opponent

    @opponent.setter
    def opponent(self, opponent: Bot | str) -> None:
        self.duels.options.opponent = as_bot(opponent)

    def set_opponent(self, opponent: Bot | str) -> None:
        """Let `opponent` take over from the next step on, in the games under way too.

        Unlike an assignment, a call reaches this environment through SB3's wrappers.
        """
        self.opponent = opponent

    def action_masks(self) -> Flags:
        """Which actions are legal, `[B, S + 2]`."""
        return self.duels.action_masks()

    def reset(self) -> Floats:
        if self._seeds[0] is not None or not self.duels.started:
            self.duels.start(np.random.default_rng(self._seeds[0]))
        else:
            self.duels.restart(np.arange(self.num_envs))
        self._reset_seeds()
        self._reset_options()
        return self.duels.observations()

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        duels = self.duels
        rewards, terminated, truncated, illegal = duels.step(self._actions)
        infos: list[dict[str, Any]] = [
            {"illegal": flag, "TimeLimit.truncated": False} for flag in illegal.tolist()
        ]
        if len(ended := np.flatnonzero(duels.finished)):
            for game, last in zip(ended, duels.observations()[ended], strict=True):
                infos[game]["terminal_observation"] = last
                infos[game]["TimeLimit.truncated"] = bool(truncated[game])
            duels.restart(ended)
        return duels.observations(), rewards, terminated | truncated, infos

    def get_images(self) -> list[Any]:
        return self.duels.render() if self.render_mode == "rgb_array" else [None] * self.num_envs

    def render(self, mode: str | None = None) -> Any:
        if self.render_mode == "rgb_array":
            return super().render(mode)
        tables = self.duels.render()
        return "\n\n".join(map(str, tables)) if self.render_mode == "ansi" else None

    def close(self) -> None:
        pass

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        # Given no seed, SB3 would draw one from NumPy's global generator.
        return super().seed(int(np.random.default_rng().integers(2**32)) if seed is None else seed)

    # SB3 thinks of separate environments. Here they all share this object's attributes.

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self._check_all(indices)
        setattr(self, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name == "action_masks":
            masks = self.action_masks()
            return list(masks if indices is None else masks[list(self._get_indices(indices))])
        self._check_all(indices)
        return [getattr(self, method_name)(*args, **kwargs)] * self.num_envs

    def env_is_wrapped(
        self,
        wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]],
        indices: VecEnvIndices = None,
    ) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def _check_all(self, indices: VecEnvIndices) -> None:
        if len(set(self._get_indices(indices))) != self.num_envs:
            raise InputError("the games share their settings and opponent; leave out indices")
