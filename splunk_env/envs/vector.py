"""Gymnasium's vector environment, native on the batched engine."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from splunk_env.bots.names import as_bot
from splunk_env.bots.protocol import Bot
from splunk_env.deals import derive_seed
from splunk_env.envs.duels import Duels
from splunk_env.envs.options import METADATA, EnvOptions
from splunk_env.observation import Floats
from splunk_env.rules import RulesLike
from splunk_env.support.arrays import Flags, mask_array
from splunk_env.support.errors import InputError, check_choice

Info = dict[str, Any]


class SplunkVectorEnv(VectorEnv[Floats, Any, NDArray[Any]]):
    """`num_envs` games of `SplunkEnv`, with its observation, actions, reward and ending.

    Args:
        autoreset_mode: When a finished game restarts: on the next step, whose action for it is
            ignored; within the same step, with `info["final_obs"]` and `info["final_info"]`; or
            only through `reset(options={"reset_mask": mask})`.
        backend: As for `BatchEngine`, and so is `threads`.

    The other arguments are those of `SplunkEnv`.
    """

    metadata = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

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
        **rule_changes: Any,
    ) -> None:
        options = EnvOptions(rules, opponent, view, on_illegal, render_mode, rule_changes)
        if not isinstance(autoreset_mode, AutoresetMode):
            names = [mode.value for mode in AutoresetMode]
            autoreset_mode = AutoresetMode(check_choice("autoreset_mode", autoreset_mode, names))
        self._duels = Duels(options, num_envs, backend, threads)
        self.num_envs, self.rules, self.render_mode = num_envs, options.rules, render_mode
        self.autoreset_mode = autoreset_mode
        self.metadata = METADATA | {"autoreset_mode": autoreset_mode}
        self.single_observation_space = options.observation_space()
        self.single_action_space = options.action_space()
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Floats, Info]:
        """Restart all games, or those in `options["reset_mask"]`.

        The games share one source of chance, so a list of seeds is folded into a single one.
        """
        duels, mask = self._duels, (options or {}).get("reset_mask")
        chosen = np.ones(self.num_envs, np.bool_)
        if mask is not None:
            chosen = mask_array("reset_mask", mask, self.num_envs)
        if isinstance(seed, Sequence):
            seed = None if set(seed) == {None} else derive_seed(*map(str, seed))
        super().reset(seed=seed)
        if not duels.started or (seed is not None and chosen.all()):
            duels.start(self.np_random)
        else:
            duels.restart(np.flatnonzero(chosen))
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

    def set_opponent(self, opponent: Bot | str) -> None:
        """Let `opponent` take over from the next step on, in the games under way too."""
        self._duels.options.opponent = as_bot(opponent)

    def render(self) -> Any:
        return tuple(self._duels.render())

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
        last, observations = np.full(self.num_envs, None), self._duels.observations()
        for game in np.flatnonzero(ended):
            last[game] = observations[game].copy()
        final = {"final_obs": last, "final_info": self._info(illegal, ended)}
        return final | {f"_{key}": ended.copy() for key in final}
