"""Gymnasium's vector environment, running directly on the batched engine."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from splunk_env.bots.protocol import Bot
from splunk_env.deals import derive_seed
from splunk_env.envs.duels import Deals, Duels
from splunk_env.envs.moves import LEARNER_VIEWS
from splunk_env.envs.options import METADATA, Batched, Info, check_optional_seed, reset_options
from splunk_env.observation import Floats
from splunk_env.rules import RulesLike
from splunk_env.support.arrays import Flags, mask_array
from splunk_env.support.errors import InputError, check_choice, check_integer, shown


class SplunkVectorEnv(Batched, VectorEnv[Floats, Any, NDArray[Any]]):
    """Many games against a built-in opponent. `gymnasium.make_vec("Splunk-v0", B)` makes one.

    Each game has the observation, actions, reward, ending and info of `SplunkEnv`.

    Args:
        num_envs: How many games to play at once, B.
        rules: A `Rules`, a preset's name or the path of a TOML file.
        opponent: Any `Bot`, such as `splunk_agents.load_bot("td")`, or the name of a baseline.
        view: What the learner sees: `"table"`, `"recall"` or `"moves"`.
        on_illegal: What an illegal action does: `"substitute"`, `"lose"` or `"raise"`.
        render_mode: `"ansi"`, `"human"` or `"rgb_array"`.
        autoreset_mode: When a finished game restarts. With `"NextStep"` it restarts on the next
            step, which ignores its action. With `"SameStep"` it restarts at once, and
            `info["final_obs"]` and `info["final_info"]` hold its end. With `"Disabled"` it waits
            for `reset(options={"reset_mask": mask})`.
        backend: The engine's back end: `"numba"`, or `"numpy"`, which compiles nothing.
        threads: The most threads that the Numba back end may use.
        max_episode_steps: Truncates an episode after this many of the learner's steps.
        **rule_changes: Any options of `Rules`, such as `limit=15`, to change in `rules`.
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
        max_episode_steps: int | None = None,
        **rule_changes: Any,
    ) -> None:
        self._configure(rules, rule_changes, check_choice("view", view, LEARNER_VIEWS), render_mode)
        self._configure_engine(num_envs, backend, threads)
        self.opponent = opponent
        self.on_illegal = on_illegal
        self.autoreset_mode = autoreset_mode
        self.max_episode_steps = max_episode_steps
        self._duels = Duels(self._keywords)
        self.single_observation_space = self._keywords.observation_space()
        self.single_action_space = self._keywords.action_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    @property
    def autoreset_mode(self) -> AutoresetMode:
        """When a finished game restarts. It can be assigned."""
        return self._keywords.autoreset_mode

    @autoreset_mode.setter
    def autoreset_mode(self, mode: AutoresetMode | str) -> None:
        if not isinstance(mode, AutoresetMode):
            names = [member.value for member in AutoresetMode]
            mode = AutoresetMode(check_choice("autoreset_mode", mode, names))
        self._keywords.autoreset_mode = mode
        # Gymnasium's wrappers read the mode from here. The class's own dict must not change.
        self.metadata = self.metadata | {"autoreset_mode": mode}

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Floats, Info]:
        """Restart all the games, or some of them.

        Args:
            seed: Fixes the games from here on. They share one source of randomness, so a list
                with a seed for each game is combined into a single seed.
            options: `"reset_mask"` is a `[B]` boolean array of the games to restart. `"deal"` sets
                their cards: one deal for all, or a list with a deal or `None` for each game.

        Returns:
            The observations of all games, `[B, F]`, and the info.
        """
        given = reset_options(options, known=("deal", "reset_mask"))
        restarting = np.ones(self.num_envs, np.bool_)
        if given.get("reset_mask") is not None:
            restarting = mask_array("reset_mask", given["reset_mask"], self.num_envs)
        deals = self._checked_deals(given.get("deal"))
        if not self._duels.started and not restarting.all():
            message = "reset_mask has no effect until all games have started, so all are reset"
            warnings.warn(message, stacklevel=2)
            restarting = np.ones_like(restarting)
        unused_deals = [game for game in deals if not restarting[game]]
        if unused_deals and not isinstance(given["deal"], str):
            message = f"game {unused_deals[0]} is not in reset_mask, so its deal has no effect"
            warnings.warn(message, stacklevel=2)

        super().reset(seed=self._single_seed(seed))
        self._duels.reset(self.np_random, np.flatnonzero(restarting), deals)
        return self._observe(), self._info(illegal=np.zeros_like(restarting), present=restarting)

    def step(self, actions: ArrayLike) -> tuple[Floats, Floats, Flags, Flags, Info]:
        """Play the learner's action in each game, and then the opponent's replies.

        Args:
            actions: `[B]` integers from 0 to S + 1.

        Returns:
            The observations `[B, F]`, the rewards, `terminated` and `truncated`, each `[B]`, and
            the info.

        Raises:
            InputError: If a reset is needed, an action is out of range, or one is illegal and
                `on_illegal` is `"raise"`. No game has moved.
        """
        duels = self._duels
        mode = self.autoreset_mode
        finished_earlier = np.flatnonzero(duels.finished)
        if mode == AutoresetMode.DISABLED and duels.started and len(finished_earlier):
            raise InputError(
                f"game {finished_earlier[0]} is over; "
                'call reset(options={"reset_mask": mask}) first'
            )
        rewards, terminated, truncated, illegal = duels.step(actions)

        final_info: Info = {}
        if mode == AutoresetMode.NEXT_STEP:
            duels.restart(finished_earlier)
        elif mode == AutoresetMode.SAME_STEP and duels.finished.any():
            final_info = self._final_info(illegal)
            duels.restart(np.flatnonzero(duels.finished))
        # `illegal` is kept for a game that has restarted too, so that a count of it misses none.
        info = self._info(illegal, present=np.ones_like(illegal)) | final_info
        return self._observe(), rewards, terminated, truncated, info

    def action_masks(self) -> Flags:
        """Say which actions are legal in each game.

        Returns:
            A new `[B, S + 2]` boolean array.
        """
        return self._duels.action_masks()

    def render(self) -> Any:
        """Show each game's table from the learner's side.

        Returns:
            A tuple with what `SplunkEnv.render` returns for each game.
        """
        return tuple(self._duels.render())

    def close_extras(self, **kwargs: Any) -> None:
        """Discard the opponent's notes. Gymnasium's `close` calls this.

        Args:
            **kwargs: Whatever was passed to `close`. This environment has no use for any.
        """
        if hasattr(self, "_duels"):  # Gymnasium 1.2 also closes one whose keywords were refused.
            self._duels.close()

    def _checked_deals(self, deals: Any) -> Deals:
        if deals is None or isinstance(deals, str):
            deals = [deals] * self.num_envs
        self._check_one_for_each_game("deal", deals)
        return self._duels.checked_deals(deals)

    def _single_seed(self, seed: int | Sequence[int | None] | None) -> int | None:
        if not isinstance(seed, Sequence):
            return check_optional_seed(seed)
        seeds = [None if each is None else check_integer("a seed", each, 0) for each in seed]
        self._check_one_for_each_game("seed", seeds)
        if all(each is None for each in seeds):
            return None
        return derive_seed(*map(str, seeds))

    def _check_one_for_each_game(self, name: str, values: Any) -> None:
        if not isinstance(values, Sequence | np.ndarray) or len(values) != self.num_envs:
            raise InputError(
                f"give one {name}, or a list of {self.num_envs} with one for each game, "
                f"not {shown(values)}"
            )

    def _observe(self) -> Floats:
        if self.render_mode == "human":
            self.render()
        return self._duels.observations()

    def _info(self, illegal: Flags, present: Flags) -> Info:
        info = {
            "action_mask": self._duels.action_masks().view(np.int8),
            "illegal": illegal.copy(),
            "seat": self._duels.seats.copy(),
        }
        return _with_presence_masks(info, present)

    def _final_info(self, illegal: Flags) -> Info:
        """Return the last observation and info of the finished games, before they restart."""
        finished = self._duels.finished
        games = np.flatnonzero(finished)
        last_observations = np.full(self.num_envs, None)
        last_observations[games] = np.fromiter(self._duels.observations(games), object)
        info = {"final_obs": last_observations, "final_info": self._info(illegal, finished)}
        return _with_presence_masks(info, finished)


def _with_presence_masks(info: Info, present: Flags) -> Info:
    """Pair each key with `_key`, which is how Gymnasium says which games have that entry."""
    return info | {f"_{key}": present.copy() for key in info}
