"""`TrainingEnv`: the game with the features, actions and shaped reward of the built-in agent."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from splunk_agents.names import BotLike, load_bot
from splunk_agents.networks.frames import with_frame
from splunk_agents.networks.layouts import DEFAULT_LAYOUTS, LAYOUTS
from splunk_agents.networks.moves_features import only_watches
from splunk_agents.networks.table_features import to_actions, to_legal
from splunk_env.bots.protocol import Bot
from splunk_env.envs.options import NotInPlay
from splunk_env.envs.sb3 import SplunkVecEnv
from splunk_env.observation import Floats
from splunk_env.rules import Rules, RulesLike
from splunk_env.support.arrays import Indices, bounded_array
from splunk_env.support.errors import InputError, check_choice, check_integer, check_number
from splunk_env.view import Ints
from splunk_experiments.training.ppo.settings import MAX_COEFFICIENT, MAX_FRAMES, PpoSettings


class TrainingEnv(SplunkVecEnv):
    """A `SplunkVecEnv` that is as easy to learn in as `splunk train`'s, for any SB3 algorithm.

    It differs from `SplunkVecEnv` in three ways:

    - The observation is the built-in agent's features, in which the stacks are sorted. A model
      remembers the name of these features, so that its bot plays from the same ones.
    - Action k places on the k-th stack in that sorted order, and the last two actions call and
      pass. An illegal action is replaced with a legal one, so an algorithm needs no masks.
    - The reward is the game's, plus `shaping` for each card by which the learner's lead grows.
      The lead is the opponent's stock size minus the learner's.

    Args:
        rules: A preset's name, a rules file, a dict of options or a `Rules`.
        num_envs: How many games are played at once.
        view: What the features describe: `"table"`, `"recall"` to add the remembered cards, or
            `"moves"` to add only the latest moves. With `"moves"` there are steps in which the
            learner only watches. It must pass, and is rewarded for its lead as in any other step.
        frames: How many of the latest steps' features an observation holds, oldest first. Zeros
            stand in for the steps before a game's first.
        shaping: The reward for each card by which the learner's lead grows.
        opponent: A bot, or any bot's name, that plays every game. Without one, a
            `SelfPlayCallback` chooses the opponents, or `honest` plays if there is no callback.
        layout: The name of the features. By default they are the latest for `view`.
        **keywords: The other keywords of `SplunkVecEnv`, such as `seed`, and rule options.

    Attributes:
        gained: How many cards the learner's lead has grown by, summed over all games.
            `SelfPlayCallback` sets it to 0 whenever it changes the opponent.
        wants_league: Whether a `SelfPlayCallback` should choose the opponents.
    """

    # The last opponent that the user did not choose: `honest`, or one from a league. An
    # environment from an older pickle has no such attribute of its own.
    _automatic_opponent: Bot | None = None
    # An older pickle lacks these too. They are `None` unless the view is "moves", and unless
    # there are several frames. `_histories` holds each game's latest, `[num_envs, frames * F]`.
    _add_moves: Callable[[Floats, Ints, Floats, Rules], Floats] | None = None
    _histories: Floats | None = None

    def __init__(
        self,
        rules: RulesLike = "open",
        num_envs: int = 512,
        *,
        view: str = "table",
        frames: int = 1,
        shaping: float = PpoSettings.shaping,
        opponent: BotLike | None = None,
        layout: str | None = None,
        **keywords: Any,
    ) -> None:
        super().__init__(rules, num_envs, view=view, **keywords)
        if layout is None:
            layout = DEFAULT_LAYOUTS[self.view]
        chosen_layout = LAYOUTS[check_choice("layout", layout, LAYOUTS)]
        if chosen_layout.view != self.view:
            raise InputError(
                f'the layout {layout} is for view="{chosen_layout.view}"; pass that too'
            )
        self._features = chosen_layout.features
        self._add_moves = chosen_layout.add_moves
        frames = check_integer("frames", frames, 1, MAX_FRAMES)
        num_inputs = frames * chosen_layout.count(self.rules)
        if frames > 1:
            self._histories = np.zeros((self.num_envs, num_inputs), np.float32)
        self.observation_space = spaces.Box(-np.inf, np.inf, (num_inputs,))
        # A saved model keeps its observation space, so this name travels with the model.
        vars(self.observation_space)["layout"] = layout

        self.shaping = shaping
        self.gained = 0
        self.wants_league = opponent is None
        if opponent is None:
            self._automatic_opponent = self.opponent
        else:
            self.set_opponent(opponent)

    def set_opponent(self, opponent: BotLike) -> None:
        """Let another bot take over, as in `SplunkVecEnv`.

        Args:
            opponent: A bot, or any bot's name.
        """
        super().set_opponent(load_bot(opponent, self.rules))

    def _set_league_opponent(self, opponent: Bot) -> None:
        """Install the league's choice, with a warning if it replaces one that the user made."""
        if self._automatic_opponent is not None and self.opponent is not self._automatic_opponent:
            warnings.warn(
                "SelfPlayCallback replaces the opponent that was set after the environment was "
                "made; to keep an opponent, pass it as TrainingEnv(opponent=...)",
                stacklevel=2,
            )
        self.set_opponent(opponent)
        self._automatic_opponent = self.opponent

    @property
    def shaping(self) -> float:
        """The reward for each card by which the learner's lead grows. It can be set at any time."""
        return float(self._shaping)

    @shaping.setter
    def shaping(self, reward: float) -> None:
        self._shaping = np.float32(check_number("shaping", reward, 0, MAX_COEFFICIENT))

    def reset(self) -> Floats:
        """Start a new game in every slot.

        Returns:
            The features of each game, `[num_envs, frames * features]`.
        """
        super().reset()
        if self._histories is not None:
            self._histories[:] = 0
        return self._observe_all()

    def step_wait(self) -> VecEnvStepReturn:
        """Play the actions given to `step_async` and the opponent's replies.

        Returns:
            The features, the shaped rewards, which games ended, and an info for each game. A game
            that ended has already been restarted, as in `SplunkVecEnv`.
        """
        duels = self.duels
        if not duels.started:
            raise NotInPlay
        # A "choice" is an action that names its stack by its place in the sorted order.
        given_choices = bounded_array(
            "actions", self._actions, self.rules.pass_action, self.num_envs, np.intp
        )
        choices = given_choices
        if self.on_illegal == "substitute":
            choices = to_legal(given_choices, self._pending, self.rules.stacks)
            if self._add_moves:
                choices = np.where(self._watching, self.rules.pass_action, choices)

        lead_before = self._lead
        rewards, terminated, truncated, illegal = duels.step(to_actions(choices, self._order))
        observations = self._observe_all()
        gains = self._lead - lead_before
        rewards += self._shaping * gains
        self.gained += int(gains.sum())

        ended = np.flatnonzero(duels.finished)
        seats = duels.seats.copy()
        final_observations = observations[ended]
        if len(ended) > 0:
            observations[ended] = self._restart(ended)
        if self.render_mode == "human":
            self.render()
        illegal = illegal | (choices != given_choices)
        infos = self._step_infos(seats, illegal, terminated, ended, final_observations)
        return observations, rewards, terminated | truncated, infos

    def _observe_all(self) -> Floats:
        """Return every game's observation, and remember what the next step needs to know of it."""
        view = self.duels.view()
        frames, self._order = self._features(view)
        self._pending = view.pending
        self._lead = view.opponent_stock - view.stock
        if self._add_moves:
            shown = self.duels.observations()
            frames = self._add_moves(frames, self._order, shown, self.rules)
            self._watching = only_watches(shown, self.rules)
        if self._histories is None:
            return frames
        self._histories = with_frame(self._histories, frames)
        return self._histories.copy()

    def _restart(self, games: Indices) -> Floats:
        """Deal `games` again, and do for them what `_observe_all` does for all games."""
        self.duels.restart(games)
        view = self.duels.view(games)
        frames, self._order[games] = self._features(view)
        self._pending[games] = view.pending
        self._lead[games] = view.opponent_stock - view.stock
        if self._add_moves:
            shown = self.duels.observations(games)
            frames = self._add_moves(frames, self._order[games], shown, self.rules)
            self._watching[games] = only_watches(shown, self.rules)
        if self._histories is None:
            return frames
        self._histories[games] = with_frame(np.zeros_like(self._histories[games]), frames)
        return self._histories[games]
