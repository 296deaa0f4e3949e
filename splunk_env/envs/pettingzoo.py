"""PettingZoo's turn-based environment. Importing this registers the names in `IDS`."""

from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from splunk_env.deals import check_seed
from splunk_env.envs.options import (
    METADATA,
    Configured,
    Fixed,
    Keyword,
    check_step_limit,
    one_of,
    reset_options,
)
from splunk_env.game import Game, why_illegal
from splunk_env.observation import observation_bounds, observe
from splunk_env.render.modes import rendered
from splunk_env.rules import RulesLike
from splunk_env.support.errors import InputError, check_choice, check_integer
from splunk_env.view import VIEWS

try:
    from pettingzoo import AECEnv, register
    from pettingzoo.utils.wrappers import OrderEnforcingWrapper
except ImportError as error:
    raise ImportError('this needs PettingZoo: pip install "pettingzoo>=1.28"') from error

__all__ = ["SplunkAECEnv", "env", "raw_env"]

AGENTS = ("player_0", "player_1")
IDS = {"splunk_v0": "open", "splunk_hidden_v0": "hidden"}


class SplunkAECEnv(Configured, AECEnv):  # type: ignore[misc]
    """One game between `player_0` and `player_1`, named for their seats. One often acts twice.

    Observation: `"observation"` is `view` from the agent's side, as laid out in
    `splunk_env.observation`. `"action_mask"` is int8, and all 0 unless the agent is to act.
    Actions: 0 to S - 1 place on that stack, S calls and S + 1 passes.
    Reward: +1 for the winner and -1 for the loser when the game ends, and otherwise 0.
    Ending: terminated when a stock is empty, and truncated after `max_turns` turns.
    State: the recall view's observation from seat 0's side, and then the seat that acts.

    Args:
        rules: A `Rules`, a preset's name or a TOML file. Any `Rules` field may be a keyword too.
        view: What both agents see: `"table"` or `"recall"`.
        on_illegal: `"lose"` ends the game as a loss and sets the agent's `info["illegal"]`, and
            `"raise"` raises.
        render_mode: `"ansi"`, `"human"` or `"rgb_array"`. Each shows the table from seat 0's side.
        max_cycles: Truncates a game after this many cycles, each of two steps by either agent.
    """

    metadata: dict[str, Any] = METADATA | {"name": "splunk_v0", "is_parallelizable": False}

    view = Fixed(one_of(*VIEWS))
    on_illegal = Keyword(one_of("lose", "raise"))
    max_cycles = Keyword(check_step_limit)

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
        options = self._configure(
            rules,
            rule_changes,
            view=view,
            on_illegal=on_illegal,
            render_mode=render_mode,
            max_cycles=max_cycles,
        )
        self.possible_agents = list(AGENTS)
        self.action_spaces = {agent: options.action_space() for agent in AGENTS}
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=options.observation_space(),
                action_mask=spaces.Box(0, 1, (self.rules.num_actions,), np.int8),
            )
            for agent in AGENTS
        }
        self._seed, self._number = int(np.random.default_rng().integers(2**63)), 0

    @cached_property
    def state_space(self) -> spaces.Box:
        low, high = observation_bounds(self.rules, "recall")
        return spaces.Box(np.append(low, np.float32(0)), np.append(high, np.float32(1)))

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Deal game 0 of `seed` or, without one, the next. `options["deal"]` sets the cards."""
        seed, number = (self._seed, self._number) if seed is None else (check_seed(seed), 0)
        self._game = Game(self.rules, seed, number, deal=reset_options(options).get("deal"))
        self._seed, self._number, self._playing = seed, number + 1, True
        self.agents, self.agent_selection = list(AGENTS), AGENTS[self._game.player]
        self.rewards = dict.fromkeys(AGENTS, 0.0)
        self._cumulative_rewards = dict.fromkeys(AGENTS, 0.0)
        self.terminations = dict.fromkeys(AGENTS, False)
        self.truncations = dict.fromkeys(AGENTS, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in AGENTS}
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> dict[str, NDArray[Any]]:
        seat = AGENTS.index(check_choice("agent", agent, AGENTS))
        view, acts = self._game.view(seat, self.view), self._playing and seat == self._game.player
        mask = np.array([acts and legal for legal in view.action_mask], np.int8)
        return {"observation": observe(view), "action_mask": mask}

    def state(self) -> NDArray[np.float32]:
        return np.append(observe(self._game.view(0, "recall")), np.float32(self._game.player))

    def step(self, action: Any) -> None:
        if not self._playing:
            self._was_dead_step(action)
            return
        game = self._game
        action = check_integer("an action", action, 0, self.rules.pass_action)
        if game.view().action_mask[action]:
            game.step(action)
            if game.done or (self.max_cycles and len(game.actions) >= 2 * self.max_cycles):
                self._finish(game.winner)
        elif self.on_illegal == "lose":
            self.infos[self.agent_selection] = {"illegal": True}
            self._finish(1 - game.player)
        else:
            raise InputError(why_illegal(action, game.pending, self.rules))
        self.agent_selection = AGENTS[game.player]
        if self.render_mode == "human":
            self.render()

    def render(self) -> Any:
        return rendered(self.render_mode, self._game.scene())

    def close(self) -> None:
        pass

    def _finish(self, winner: int | None) -> None:
        self._playing = False
        self.terminations = dict.fromkeys(AGENTS, winner is not None)
        self.truncations = dict.fromkeys(AGENTS, winner is None)
        if winner is not None:
            self.rewards = {AGENTS[winner]: 1.0, AGENTS[1 - winner]: -1.0}
            self._accumulate_rewards()


class _InOrder(OrderEnforcingWrapper):  # type: ignore[misc]
    """Hands on an assignment to a keyword, which PettingZoo's wrappers would keep to themselves."""

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(getattr(SplunkAECEnv, name, None), Keyword):
            setattr(self.env, name, value)
        else:
            super().__setattr__(name, value)

    def __str__(self) -> str:
        return str(self.env)


raw_env = SplunkAECEnv


def env(rules: RulesLike = "open", view: str = "table", **options: Any) -> AECEnv:
    """A `SplunkAECEnv` that refuses to be used before it is reset."""
    return _InOrder(SplunkAECEnv(rules, view, **options))


for _id, _preset in IDS.items():
    register("aec", _id, env, kwargs={"rules": _preset})
