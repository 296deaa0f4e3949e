"""PettingZoo's turn-based (AEC) environment, in which the user plays both seats.

Importing this module registers `splunk_v0` and `splunk_hidden_v0` with PettingZoo.
"""

from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from splunk_env.deals import check_seed
from splunk_env.envs.options import (
    METADATA,
    OWN_KEYWORDS,
    RULE_KEYWORDS,
    Configured,
    Info,
    NotInPlay,
    check_step_limit,
    reset_options,
)
from splunk_env.game import Game, why_illegal
from splunk_env.observation import observation_bounds, observe
from splunk_env.render.modes import rendered
from splunk_env.rules import RulesLike
from splunk_env.support.errors import InputError, check_choice, check_integer
from splunk_env.view import check_view

try:
    from pettingzoo import AECEnv, register
    from pettingzoo.utils.wrappers import OrderEnforcingWrapper
except ImportError as error:
    raise ImportError('this needs PettingZoo: pip install "pettingzoo>=1.28"') from error

__all__ = ["SplunkAECEnv", "env", "raw_env"]

AGENTS = ("player_0", "player_1")
"""The name of the agent in each seat."""

IDS = {"splunk_v0": "open", "splunk_hidden_v0": "hidden"}
"""The preset that each PettingZoo id plays."""


class SplunkAECEnv(Configured, AECEnv):  # type: ignore[misc]
    """One game between the agents `player_0` and `player_1`, who are named for their seats.

    An agent often acts twice running, so follow `agent_selection` or `agent_iter`.

    - **Observation:** a dict. `"observation"` is the agent's `view`, as the float32 vector that
      `observe` gives. `"action_mask"` is int8, and is all 0 unless the agent is to act.
    - **Actions:** with S stacks, 0 to S - 1 place a card on that stack, S calls and S + 1 passes.
    - **Reward:** +1 for the winner and -1 for the loser when the game ends, and otherwise 0.
    - **Ending:** terminated when somebody wins, and truncated after `max_turns` turns.

    Args:
        rules: A `Rules`, a preset's name or the path of a TOML file.
        view: What both agents see: `"table"` or `"recall"`.
        on_illegal: What an illegal action does. `"lose"` ends the game as a loss and sets the
            agent's `info["illegal"]`, and `"raise"` raises `InputError`.
        render_mode: `"ansi"`, `"human"` or `"rgb_array"`. Each shows the table from seat 0's side.
        max_cycles: Truncates a game after this many cycles. A cycle is two steps, by either agent.
        **rule_changes: Any options of `Rules`, such as `limit=15`, to change in `rules`.
    """

    metadata: Info = METADATA | {"name": "splunk_v0", "is_parallelizable": False}

    def __init__(
        self,
        rules: RulesLike = "open",
        view: str = "table",
        on_illegal: str = "lose",
        render_mode: str | None = None,
        max_cycles: int | None = None,
        **rule_changes: Any,
    ) -> None:
        super().__init__()
        self._configure(rules, rule_changes, check_view(view), render_mode)
        self.on_illegal = on_illegal
        self.max_cycles = max_cycles
        self.possible_agents = list(AGENTS)
        self.action_spaces = {agent: self._keywords.action_space() for agent in AGENTS}
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=self._keywords.observation_space(),
                action_mask=spaces.Box(0, 1, (self.rules.num_actions,), np.int8),
            )
            for agent in AGENTS
        }
        # A reset without a seed deals the game with this seed and this number.
        self._seed = int(np.random.default_rng().integers(2**63))
        self._number = 0

    @property
    def on_illegal(self) -> str:
        """What an illegal action does: `"lose"` or `"raise"`. It can be assigned."""
        return self._keywords.on_illegal

    @on_illegal.setter
    def on_illegal(self, response: str) -> None:
        self._keywords.on_illegal = check_choice("on_illegal", response, ("lose", "raise"))

    @property
    def max_cycles(self) -> int | None:
        """The number of cycles after which a game is truncated, or `None`. It can be assigned."""
        return self._keywords.max_cycles

    @max_cycles.setter
    def max_cycles(self, limit: int | None) -> None:
        self._keywords.max_cycles = check_step_limit("max_cycles", limit)

    @cached_property
    def state_space(self) -> spaces.Box:
        """The space of the arrays that `state` returns."""
        low, high = observation_bounds(self.rules, "recall")
        return spaces.Box(np.append(low, np.float32(0)), np.append(high, np.float32(1)))

    def observation_space(self, agent: str) -> spaces.Dict:
        """Return an agent's observation space.

        Args:
            agent: `"player_0"` or `"player_1"`.

        Returns:
            A `Dict` space with the keys `"observation"` and `"action_mask"`.
        """
        return self.observation_spaces[check_choice("agent", agent, AGENTS)]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        """Return an agent's action space.

        Args:
            agent: `"player_0"` or `"player_1"`.

        Returns:
            A `Discrete` space of S + 2 actions.
        """
        return self.action_spaces[check_choice("agent", agent, AGENTS)]

    def reset(self, seed: int | None = None, options: Info | None = None) -> None:
        """Start a new game.

        Args:
            seed: Deals `Game(rules, seed, number=0)`. Later resets without a seed deal the numbers
                1, 2 and so on.
            options: `{"deal": cards}` sets the cards of this game, as `Game` takes them.
        """
        number = self._number if seed is None else 0
        seed = self._seed if seed is None else check_seed(seed)
        deal = reset_options(options).get("deal")
        self._game = Game(self.rules, seed, number) if deal is None else Game(self.rules, deal=deal)
        self._seed = seed
        self._number = number + 1
        self._playing = True

        self.agents = list(AGENTS)
        self.agent_selection = AGENTS[self._game.player]
        self.rewards = dict.fromkeys(AGENTS, 0.0)
        self._cumulative_rewards = dict.fromkeys(AGENTS, 0.0)
        self.terminations = dict.fromkeys(AGENTS, False)
        self.truncations = dict.fromkeys(AGENTS, False)
        self.infos: dict[str, Info] = {agent: {} for agent in AGENTS}
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> dict[str, NDArray[Any]]:
        """Return what an agent sees now.

        Args:
            agent: `"player_0"` or `"player_1"`.

        Returns:
            A dict with the agent's `"observation"` and `"action_mask"`.
        """
        self._check_has_been_reset()
        seat = AGENTS.index(check_choice("agent", agent, AGENTS))
        view = self._game.view(seat, self.view)
        is_to_act = self._playing and seat == self._game.player
        mask = np.array([is_to_act and legal for legal in view.action_mask], np.int8)
        return {"observation": observe(view), "action_mask": mask}

    def state(self) -> NDArray[np.float32]:
        """Return everything that the agents know, for a centralized critic.

        Returns:
            The recall view's observation from seat 0's side, followed by the seat that acts next.
            It shows no card that has not been seen.
        """
        self._check_has_been_reset()
        observation = observe(self._game.view(0, "recall"))
        return np.append(observation, np.float32(self._game.player))

    def step(self, action: Any) -> None:
        """Play one action for `agent_selection`.

        Args:
            action: An integer from 0 to S + 1. Once the game is over, it must be `None`.

        Raises:
            InputError: If the action is out of range, or is illegal and `on_illegal` is `"raise"`.
        """
        self._check_has_been_reset()
        if not self._playing:
            self._was_dead_step(action)
            return
        game = self._game
        action = check_integer("an action", action, 0, self.rules.pass_action)
        if game.view().action_mask[action]:
            game.step(action)
            out_of_cycles = self.max_cycles and len(game.actions) >= 2 * self.max_cycles
            if game.done or out_of_cycles:
                self._finish(game.winner)
        elif self.on_illegal == "lose":
            self.infos[self.agent_selection] = {"illegal": True}
            self._finish(winner=1 - game.player)
        else:
            raise InputError(why_illegal(action, game.pending, self.rules))
        self.agent_selection = AGENTS[game.player]
        if self.render_mode == "human":
            self.render()

    def render(self) -> Any:
        """Show the table from seat 0's side.

        Returns:
            Text in the mode `"ansi"`, a `[400, 640, 3]` uint8 picture in `"rgb_array"`, and `None`
            in `"human"`, which prints the table.
        """
        self._check_has_been_reset()
        return rendered(self.render_mode, self._game.scene())

    def close(self) -> None:
        """Do nothing, since this environment holds no resources."""

    def _check_has_been_reset(self) -> None:
        if not hasattr(self, "_game"):
            raise NotInPlay

    def _finish(self, winner: int | None) -> None:
        self._playing = False
        self.terminations = dict.fromkeys(AGENTS, winner is not None)
        self.truncations = dict.fromkeys(AGENTS, winner is None)
        if winner is not None:
            self.rewards = {AGENTS[winner]: 1.0, AGENTS[1 - winner]: -1.0}
            self._accumulate_rewards()


class _InOrder(OrderEnforcingWrapper):  # type: ignore[misc]
    """PettingZoo's usual wrapper, except that it passes on assignments to keywords.

    The usual one would store such an assignment on itself, where it has no effect.
    """

    def __setattr__(self, name: str, value: Any) -> None:
        if name in OWN_KEYWORDS or name in RULE_KEYWORDS:
            setattr(self.env, name, value)
        else:
            super().__setattr__(name, value)

    def __str__(self) -> str:
        return str(self.env)


raw_env = SplunkAECEnv
"""PettingZoo's conventional name for the environment without wrappers."""


def env(rules: RulesLike = "open", view: str = "table", **options: Any) -> AECEnv:
    """Make the PettingZoo environment, wrapped so that it refuses to be used before a reset.

    Args:
        rules: A `Rules`, a preset's name or the path of a TOML file.
        view: What both agents see: `"table"` or `"recall"`.
        **options: Any other keywords of `SplunkAECEnv`.

    Returns:
        The wrapped `SplunkAECEnv`.
    """
    return _InOrder(SplunkAECEnv(rules, view, **options))


for _id, _preset in IDS.items():
    register("aec", _id, env, kwargs={"rules": _preset})
