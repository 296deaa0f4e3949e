"""Stable-Baselines3's `VecEnv`, native on the batched engine."""

from collections.abc import Iterable, Sequence
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from splunk_env.bots.protocol import Bot
from splunk_env.envs.duels import Duels
from splunk_env.envs.options import METADATA, Batched, Info, reset_options
from splunk_env.observation import Floats
from splunk_env.rules import RulesLike
from splunk_env.support.arrays import Bytes, Flags, Indices
from splunk_env.support.errors import InputError, check_integer, check_names, shown

__all__ = ["SplunkVecEnv"]


class SplunkVecEnv(Batched, VecEnv):
    """`num_envs` games of `SplunkEnv`, with its observation, actions, reward and ending.

    A finished game restarts within the same step. Its info then has `terminal_observation`, from
    the learner's side, and `TimeLimit.truncated`, which is true if nobody won. Its `seat` is the
    finished game's, while `action_mask` always goes with the observation that is returned.

    Args:
        seed: Fixes the games from the next `reset` on. A model's own `seed` replaces it.
        backend: As for `BatchEngine`, and so is `threads`.
        max_episode_steps: Truncates an episode after this many of the learner's steps.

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
        max_episode_steps: int | None = None,
        **rule_changes: Any,
    ) -> None:
        options = self._configure(
            rules,
            rule_changes,
            num_envs=num_envs,
            opponent=opponent,
            view=view,
            on_illegal=on_illegal,
            render_mode=render_mode,
            backend=backend,
            threads=threads,
            max_episode_steps=max_episode_steps,
        )
        self.duels = Duels(options)
        super().__init__(self.num_envs, options.observation_space(), options.action_space())
        self.metadata["render_fps"] = METADATA["render_fps"]
        if seed is not None:
            self.seed(seed)

    def action_masks(self) -> Flags:
        """Which actions are legal, `[B, S + 2]`."""
        return self.duels.action_masks()

    def reset(self) -> Floats:
        duels, seed = self.duels, self._seeds[0]
        deals = duels.checked_deals([options.get("deal") for options in self._options])
        games = np.arange(self.num_envs)
        if seed is None and duels.started:
            duels.restart(games, deals)
        else:
            duels.reset(np.random.default_rng(seed), games, deals)
        self._reset_seeds()
        self._reset_options()
        self.reset_infos = self._infos(duels.seats, np.zeros(len(games), np.bool_))
        return self._observe()

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        duels = self.duels
        rewards, terminated, truncated, illegal = duels.step(self._actions)
        ended, seats = np.flatnonzero(duels.finished), duels.seats.copy()
        last = duels.observations(ended)
        duels.restart(ended)
        infos = self._step_infos(seats, illegal, terminated, ended, last)
        return self._observe(), rewards, terminated | truncated, infos

    def get_images(self) -> list[Any]:
        if self.render_mode != "rgb_array":
            raise InputError(
                'there are no images; make the environment with render_mode="rgb_array"'
            )
        return self.duels.render()

    def render(self, mode: str | None = None) -> Any:
        if self.render_mode not in ("ansi", "human") or mode not in (None, self.render_mode):
            return super().render(mode)  # it tiles the images, or warns of the wrong mode
        tables = self.duels.render()
        return "\n\n".join(tables) if self.render_mode == "ansi" else None

    def close(self) -> None:
        self.duels.close()

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        # Given no seed, SB3 would draw one from NumPy's global generator.
        chosen = np.random.default_rng().integers(2**32) if seed is None else seed
        return super().seed(check_integer("seed", chosen, 0))

    def set_options(self, options: list[Info] | Info | None = None) -> None:
        """Give the next `reset` a `"deal"`, in one dict for all games or in a list of dicts."""
        each = options if isinstance(options, list | tuple) else [options] * self.num_envs
        if len(each) != self.num_envs:
            raise InputError(
                f"give one dict of options, or a list of {self.num_envs} with one for each game, "
                f"not {shown(options)}"
            )
        checked = [dict(reset_options(given)) for given in each]
        self.duels.checked_deals([given.get("deal") for given in checked])
        super().set_options(checked)

    # SB3 thinks of separate environments. Here they all share this object's attributes.

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self._check_all(indices)
        check_names("attribute", [attr_name], [name for name in dir(self) if name[0] != "_"])
        setattr(self, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name == "action_masks":
            masks = self.action_masks(*args, **kwargs)
            return list(masks if indices is None else masks[self._get_indices(indices)])
        self._check_all(indices)
        return [getattr(self, method_name)(*args, **kwargs)] * self.num_envs

    def env_is_wrapped(
        self,
        wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]],
        indices: VecEnvIndices = None,
    ) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def _observe(self) -> Floats:
        if self.render_mode == "human":
            self.render()
        return self.duels.observations()

    def _step_infos(
        self, seats: Bytes, illegal: Flags, terminated: Flags, ended: Indices, last: Floats
    ) -> list[Info]:
        """A step's infos, once the games that `ended` on the observations `last` have restarted."""
        infos = self._infos(seats, illegal)
        for game, observation in zip(ended.tolist(), last, strict=True):
            info = infos[game]
            self.reset_infos[game] = info | {"illegal": False, "seat": int(self.duels.seats[game])}
            info["terminal_observation"] = observation
            info["TimeLimit.truncated"] = not terminated[game]
        return infos

    def _infos(self, seats: Bytes, illegal: Flags) -> list[Info]:
        masks = self.duels.action_masks().view(np.int8)
        return [
            {"action_mask": mask, "illegal": flag, "seat": seat, "TimeLimit.truncated": False}
            for mask, flag, seat in zip(masks, illegal.tolist(), seats.tolist(), strict=True)
        ]

    def _get_indices(self, indices: VecEnvIndices) -> list[int]:
        count = self.num_envs
        if indices is None:
            return list(range(count))
        listed = indices if isinstance(indices, Iterable) else [indices]
        return [check_integer("an index", index, -count, count - 1) % count for index in listed]

    def _check_all(self, indices: VecEnvIndices) -> None:
        if len(set(self._get_indices(indices))) != self.num_envs:
            raise InputError("the games share their settings and opponent; leave out indices")
