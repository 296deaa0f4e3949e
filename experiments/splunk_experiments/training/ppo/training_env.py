"""The games as a learner meets them: its own features and choices, and a shaped reward."""

from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from splunk_agents.names import BotLike, load_bot
from splunk_agents.networks.layouts import DEFAULT_LAYOUTS, LAYOUTS, check_layout
from splunk_agents.networks.table_features import to_actions, to_legal
from splunk_env.envs.options import NotInPlay
from splunk_env.envs.sb3 import SplunkVecEnv
from splunk_env.observation import Floats
from splunk_env.rules import RulesLike
from splunk_env.support.arrays import bounded_array
from splunk_env.support.errors import InputError, check_number
from splunk_env.view import check_view
from splunk_experiments.training.ppo.settings import Recipe


class TrainingEnv(SplunkVecEnv):
    """`SplunkVecEnv` with the built-in learner's features and shaping, for any SB3 algorithm.

    - The observation is that learner's features of `view`, `"table"` or `"recall"`. A model keeps
      their name, so its bot plays behind the same ones.
    - Action k places on the k-th stack in the features' order, and the last two call and pass.
      An illegal action is folded onto a legal one, so an algorithm needs no masks.
    - The reward is the game's, plus `shaping` for each card by which the learner's lead grows.

    The ending and the other keywords are those of `SplunkVecEnv`.

    Args:
        opponent: Any bot, to play it alone. Without one, a `SelfPlayCallback` chooses the
            opponents, or else `honest` plays.
        layout: The name of the features. By default they are the latest for `view`.

    Attributes:
        gained: The cards by which the learner's lead has grown so far, in all games together.
    """

    def __init__(
        self,
        rules: RulesLike = "open",
        num_envs: int = 512,
        *,
        view: str = "table",
        shaping: float = Recipe.shaping,
        opponent: BotLike | None = None,
        layout: str | None = None,
        **keywords: Any,
    ) -> None:
        super().__init__(rules, num_envs, view=check_view(view), **keywords)
        layout = check_layout(layout or DEFAULT_LAYOUTS[self.view])
        if (needed := LAYOUTS[layout].view) != self.view:
            raise InputError(f'the layout {layout} is for view="{needed}"; pass that too')
        self._features, self.shaping, self.gained = LAYOUTS[layout].features, shaping, 0
        self.wants_league = opponent is None
        if opponent is not None:
            self.opponent = load_bot(opponent, self.rules)
        self.observation_space = spaces.Box(-np.inf, np.inf, (LAYOUTS[layout].count(self.rules),))
        vars(self.observation_space)["layout"] = layout

    @property
    def shaping(self) -> float:
        """The reward for each card by which the learner's lead grows."""
        return float(self._shaping)

    @shaping.setter
    def shaping(self, reward: float) -> None:
        self._shaping = np.float32(check_number("shaping", reward, 0, 100))

    def reset(self) -> Floats:
        super().reset()
        return self._look()

    def step_wait(self) -> VecEnvStepReturn:
        duels, rules = self.duels, self.rules
        if not duels.started:
            raise NotInPlay
        lead = self._lead
        given = bounded_array("actions", self._actions, rules.pass_action, len(lead), np.intp)
        folds = self.on_illegal == "substitute"
        choices = to_legal(given, self._pending, rules.stacks) if folds else given
        rewards, terminated, truncated, illegal = duels.step(to_actions(choices, self._order))
        inputs = self._look()
        gains = self._lead - lead
        rewards += self._shaping * gains
        self.gained += int(gains.sum())

        ended, seats = np.flatnonzero(duels.finished), duels.seats.copy()
        last = inputs[ended]
        if len(ended):
            duels.restart(ended)
            view = duels.view(ended)
            inputs[ended], self._order[ended] = self._features(view)
            self._pending[ended], self._lead[ended] = view.pending, view.opponent_stock - view.stock
        if self.render_mode == "human":
            self.render()
        infos = self._step_infos(seats, illegal | (choices != given), terminated, ended, last)
        return inputs, rewards, terminated | truncated, infos

    def _look(self) -> Floats:
        view = self.duels.view()
        inputs, self._order = self._features(view)
        self._pending, self._lead = view.pending, view.opponent_stock - view.stock
        return inputs
