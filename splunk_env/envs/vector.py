"""Gymnasium's vector environment, native on the batched engine."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from splunk_env.bots.protocol import Bot
from splunk_env.deals import derive_seed
from splunk_env.envs.duels import Duels
from splunk_env.envs.options import METADATA, Batched, Info, Keyword, reset_options
from splunk_env.observation import Floats
from splunk_env.rules import RulesLike
from splunk_env.support.arrays import Flags, mask_array
from splunk_env.support.errors import InputError, check_choice, check_integer, shown


class _Autoreset(Keyword[AutoresetMode]):
    """The keyword that Gymnasium's wrappers read from the metadata."""

    def __set__(self, env: Any, mode: Any) -> None:
        if not isinstance(mode, AutoresetMode):
            mode = check_choice("autoreset_mode", mode, [each.value for each in AutoresetMode])
        super().__set__(env, AutoresetMode(mode))
        env.metadata = env.metadata | {"autoreset_mode": env.autoreset_mode}


class SplunkVectorEnv(Batched, VectorEnv[Floats, Any, NDArray[Any]]):
    """`num_envs` games of `SplunkEnv`, with its observation, actions, reward and ending.

    Args:
        autoreset_mode: When a finished game restarts: on the next step, whose action for it is
            ignored; within the same step, with `info["final_obs"]` and `info["final_info"]`; or
            only through `reset(options={"reset_mask": mask})`.
        backend: As for `BatchEngine`, and so is `threads`.
        max_episode_steps: Truncates an episode after this many of the learner's steps.

    The other arguments are those of `SplunkEnv`.
    """

    metadata = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}
    autoreset_mode = _Autoreset()

    def __init__(
        self,
        num_envs: int = 1,
        rules: RulesLike = "open",
        opponent: Bot | str = "honest",
        view: str = "table",
        on_illegal: str = "substitute",
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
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
            autoreset_mode=autoreset_mode,
            backend=backend,
            threads=threads,
            max_episode_steps=max_episode_steps,
        )
        self._duels = Duels(options)
        self.single_observation_space = options.observation_space()
        self.single_action_space = options.action_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Floats, Info]:
        """Restart all games, or those in `options["reset_mask"]`.

        `options["deal"]` sets the cards: one deal for all, or a list with one or `None` for each.
        The games share one source of chance, so a list of seeds is folded into a single one.
        """
        given = reset_options(options, ("deal", "reset_mask"))
        chosen = np.ones(self.num_envs, np.bool_)
        if (mask := given.get("reset_mask")) is not None:
            chosen = mask_array("reset_mask", mask, self.num_envs)
        if (deals := given.get("deal")) is None or isinstance(deals, str):
            deals = [deals] * self.num_envs
        deals = self._duels.checked_deals(self._one_each("deal", deals))
        if isinstance(seed, Sequence):
            seeds = [s if s is None else check_integer("a seed", s, 0) for s in seed]
            self._one_each("seed", seeds)
            seed = None if set(seeds) == {None} else derive_seed(*map(str, seeds))
        super().reset(seed=seed)
        self._duels.reset(self.np_random, np.flatnonzero(chosen), deals)
        return self._observe(), self._info(np.zeros_like(chosen), chosen)

    def step(self, actions: ArrayLike) -> tuple[Floats, Floats, Flags, Flags, Info]:
        duels, mode = self._duels, self.autoreset_mode
        waiting = np.flatnonzero(duels.finished)
        if mode == AutoresetMode.DISABLED and duels.started and len(waiting):
            raise InputError(
                f'game {waiting[0]} is over; call reset(options={{"reset_mask": mask}}) first'
            )
        rewards, terminated, truncated, illegal = duels.step(actions)

        final: Info = {}
        if mode == AutoresetMode.NEXT_STEP:
            duels.restart(waiting)
        elif mode == AutoresetMode.SAME_STEP and duels.finished.any():
            final = self._final_info(illegal)
            duels.restart(np.flatnonzero(duels.finished))
        # In the same-step mode the flag stays with the step too, so that a count misses none.
        info = self._info(illegal, np.ones_like(illegal)) | final
        return self._observe(), rewards, terminated, truncated, info

    def action_masks(self) -> Flags:
        """Which actions are legal, `[B, S + 2]`."""
        return self._duels.action_masks()

    def render(self) -> Any:
        return tuple(self._duels.render())

    def close_extras(self, **kwargs: Any) -> None:
        if hasattr(self, "_duels"):  # Gymnasium 1.2 also closes one whose keywords were refused
            self._duels.close()

    def _one_each(self, name: str, values: Any) -> list[Any]:
        if not isinstance(values, Sequence | np.ndarray) or len(values) != self.num_envs:
            raise InputError(
                f"give one {name}, or a list of {self.num_envs} with one for each game, "
                f"not {shown(values)}"
            )
        return list(values)

    def _observe(self) -> Floats:
        if self.render_mode == "human":
            self.render()
        return self._duels.observations()

    def _info(self, illegal: Flags, present: Flags) -> Info:
        """Gymnasium pairs each key with `_key`, which says which games have it."""
        masks, seats = self._duels.action_masks().view(np.int8), self._duels.seats.copy()
        info = {"action_mask": masks, "illegal": illegal.copy(), "seat": seats}
        return info | {f"_{key}": present.copy() for key in info}

    def _final_info(self, illegal: Flags) -> Info:
        ended = self._duels.finished
        last, games = np.full(self.num_envs, None), np.flatnonzero(ended)
        last[games] = np.fromiter(self._duels.observations(games), object)
        final = {"final_obs": last, "final_info": self._info(illegal, ended)}
        return final | {f"_{key}": ended.copy() for key in final}
