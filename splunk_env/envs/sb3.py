"""Stable-Baselines3's `VecEnv`, running directly on the batched engine."""

from collections.abc import Iterable, Sequence
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from splunk_env.bots.protocol import Bot
from splunk_env.envs.duels import Duels
from splunk_env.envs.moves import LEARNER_VIEWS
from splunk_env.envs.options import METADATA, Batched, Info, reset_options
from splunk_env.observation import Floats
from splunk_env.rules import RulesLike
from splunk_env.support.arrays import Bytes, Flags, Indices
from splunk_env.support.errors import InputError, check_choice, check_integer, check_names, shown

__all__ = ["SplunkVecEnv"]


class SplunkVecEnv(Batched, VecEnv):
    """Many games against a built-in opponent, for Stable-Baselines3 (SB3).

    Each game has the observation, actions, reward, ending and info of `SplunkEnv`.

    A finished game restarts within the same step. Its info then has `terminal_observation`, from
    the learner's side, and `TimeLimit.truncated`, which is true if nobody won. The info's `seat`
    is the finished game's, but its `action_mask` goes with the new observation that is returned.

    SB3 expects a separate environment for each game. Here all games share this object's
    attributes, so an attribute cannot be set, nor a method called, for only some of them.

    Args:
        rules: A `Rules`, a preset's name or the path of a TOML file.
        num_envs: How many games to play at once, B.
        opponent: Any `Bot`, such as `splunk_agents.load_bot("td")`, or the name of a baseline.
        seed: Fixes the games from the next `reset` on. A model's own `seed` replaces it.
        view: What the learner sees: `"table"`, `"recall"` or `"moves"`.
        on_illegal: What an illegal action does: `"substitute"`, `"lose"` or `"raise"`.
        render_mode: `"ansi"`, `"human"` or `"rgb_array"`.
        backend: The engine's back end: `"numba"`, or `"numpy"`, which compiles nothing.
        threads: The most threads that the Numba back end may use.
        max_episode_steps: Truncates an episode after this many of the learner's steps.
        **rule_changes: Any options of `Rules`, such as `limit=15`, to change in `rules`.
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
        self._configure(rules, rule_changes, check_choice("view", view, LEARNER_VIEWS), render_mode)
        self._configure_engine(num_envs, backend, threads)
        self.opponent = opponent
        self.on_illegal = on_illegal
        self.max_episode_steps = max_episode_steps
        keywords = self._keywords
        self.duels = Duels(keywords)
        super().__init__(self.num_envs, keywords.observation_space(), keywords.action_space())
        self.metadata["render_fps"] = METADATA["render_fps"]
        if seed is not None:
            self.seed(seed)

    def action_masks(self) -> Flags:
        """Say which actions are legal in each game. `MaskablePPO` calls this.

        Returns:
            A new `[B, S + 2]` boolean array.
        """
        return self.duels.action_masks()

    def reset(self) -> Floats:
        """Restart all the games, using up whatever `seed` and `set_options` have been given.

        Returns:
            The observations, `[B, F]`. Their infos are in `reset_infos`.
        """
        duels = self.duels
        seed = self._seeds[0]
        deals = duels.checked_deals([options.get("deal") for options in self._options])
        games = np.arange(self.num_envs)
        if seed is None and duels.started:
            duels.restart(games, deals)
        else:
            duels.reset(np.random.default_rng(seed), games, deals)
        self._reset_seeds()
        self._reset_options()
        self.reset_infos = self._infos(duels.seats, illegal=np.zeros(self.num_envs, np.bool_))
        return self._observe()

    def step_async(self, actions: NDArray[Any]) -> None:
        """Store the actions for `step_wait`. SB3's `step` calls both.

        Args:
            actions: `[B]` integers from 0 to S + 1.
        """
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        """Play the stored actions and the opponent's replies, and restart the games that end.

        Returns:
            The observations `[B, F]`, the rewards `[B]`, which games ended `[B]`, and a list with
            an info for each game.
        """
        duels = self.duels
        rewards, terminated, truncated, illegal = duels.step(self._actions)
        ended = np.flatnonzero(duels.finished)
        seats = duels.seats.copy()
        last_observations = duels.observations(ended)
        duels.restart(ended)
        infos = self._step_infos(seats, illegal, terminated, ended, last_observations)
        return self._observe(), rewards, terminated | truncated, infos

    def get_images(self) -> list[Any]:
        """Draw each game's table.

        Returns:
            A `[400, 640, 3]` uint8 picture for each game.

        Raises:
            InputError: If the render mode is not `"rgb_array"`.
        """
        if self.render_mode != "rgb_array":
            raise InputError(
                'there are no images; make the environment with render_mode="rgb_array"'
            )
        return self.duels.render()

    def render(self, mode: str | None = None) -> Any:
        """Show every game's table from the learner's side.

        Args:
            mode: If given, it must be the environment's own `render_mode`.

        Returns:
            Text in the mode `"ansi"`, one tiled picture in `"rgb_array"`, and `None` in `"human"`,
            which prints the tables.
        """
        is_own_mode = mode is None or mode == self.render_mode
        if self.render_mode in ("ansi", "human") and is_own_mode:
            tables = self.duels.render()
            return "\n\n".join(tables) if self.render_mode == "ansi" else None
        return super().render(mode)  # SB3 tiles the pictures, or warns of the wrong mode.

    def close(self) -> None:
        """Discard the opponent's notes. If it kept any, the games cannot go on without a reset."""
        self.duels.close()

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Fix the games from the next `reset` on.

        Args:
            seed: A non-negative integer. By default a fresh one is drawn.

        Returns:
            SB3's list of a seed for each game. Only the first is used, for all of them.
        """
        if seed is None:  # SB3 would draw one from NumPy's global generator, and so disturb it.
            seed = int(np.random.default_rng().integers(2**32))
        return super().seed(check_integer("seed", seed, 0))

    def set_options(self, options: list[Info] | Info | None = None) -> None:
        """Set the cards for the next `reset`.

        Args:
            options: `{"deal": cards}` for all games, or a list with a dict for each game.
        """
        by_game = options if isinstance(options, list | tuple) else [options] * self.num_envs
        if len(by_game) != self.num_envs:
            raise InputError(
                f"give one dict of options, or a list of {self.num_envs} with one for each game, "
                f"not {shown(options)}"
            )
        checked = [dict(reset_options(given)) for given in by_game]
        self.duels.checked_deals([given.get("deal") for given in checked])  # Refuse a bad one now.
        super().set_options(checked)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """Read an attribute, which all the games share.

        Args:
            attr_name: The attribute's name.
            indices: The games to answer for. By default it is all of them.

        Returns:
            The attribute's value, repeated for each of those games.
        """
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Assign to an attribute, which all the games share.

        Args:
            attr_name: The name of an existing attribute, such as `"opponent"`.
            value: Its new value.
            indices: If given, it must list every game.
        """
        self._check_lists_every_game(indices)
        public_names = [name for name in dir(self) if not name.startswith("_")]
        check_names("attribute", [attr_name], public_names)
        setattr(self, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        """Call a method of this environment once, for all the games.

        Args:
            method_name: The method's name, such as `"set_opponent"`.
            *args: Its positional arguments.
            indices: If given, it must list every game, unless the method is `"action_masks"`.
            **kwargs: Its keyword arguments.

        Returns:
            The method's result, repeated for each game. For `"action_masks"`, each game's own mask.
        """
        if method_name == "action_masks":
            masks = self.action_masks(*args, **kwargs)
            return list(masks if indices is None else masks[self._get_indices(indices)])
        self._check_lists_every_game(indices)
        result = getattr(self, method_name)(*args, **kwargs)
        return [result] * self.num_envs

    def env_is_wrapped(
        self,
        wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]],
        indices: VecEnvIndices = None,
    ) -> list[bool]:
        """Say whether the games have a Gymnasium wrapper, which they never do.

        Args:
            wrapper_class: The wrapper to look for.
            indices: The games to answer for. By default it is all of them.

        Returns:
            `False` for each of those games.
        """
        return [False for _ in self._get_indices(indices)]

    def _observe(self) -> Floats:
        if self.render_mode == "human":
            self.render()
        return self.duels.observations()

    def _step_infos(
        self, seats: Bytes, illegal: Flags, terminated: Flags, ended: Indices, last: Floats
    ) -> list[Info]:
        """Return a step's infos, and update `reset_infos`, once the ended games have restarted.

        Args:
            seats: The learner's seats before the restarts, `[B]`.
            illegal: Which actions were illegal, `[B]`.
            terminated: Which games were won or lost, `[B]`.
            ended: The games that ended, for any reason.
            last: Their last observations, `[len(ended), F]`.
        """
        infos = self._infos(seats, illegal)
        for game, observation in zip(ended.tolist(), last, strict=True):
            info = infos[game]
            self.reset_infos[game] = info | {"illegal": False, "seat": int(self.duels.seats[game])}
            info["terminal_observation"] = observation
            info["TimeLimit.truncated"] = not terminated[game]
        return infos

    def _infos(self, seats: Bytes, illegal: Flags) -> list[Info]:
        masks = self.duels.action_masks().view(np.int8)
        by_game = zip(masks, illegal.tolist(), seats.tolist(), strict=True)
        return [
            {"action_mask": mask, "illegal": is_illegal, "seat": seat, "TimeLimit.truncated": False}
            for mask, is_illegal, seat in by_game
        ]

    def _get_indices(self, indices: VecEnvIndices) -> list[int]:
        """Return the games that `indices` selects. A negative index counts from the end."""
        count = self.num_envs
        if indices is None:
            return list(range(count))
        listed = indices if isinstance(indices, Iterable) else [indices]
        return [check_integer("an index", index, -count, count - 1) % count for index in listed]

    def _check_lists_every_game(self, indices: VecEnvIndices) -> None:
        if len(set(self._get_indices(indices))) != self.num_envs:
            raise InputError("the games share their settings and opponent; leave out indices")
