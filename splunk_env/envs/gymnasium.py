"""`Splunk-v0` and `SplunkHidden-v0`: one game for Gymnasium."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from splunk_env.bots.baselines import Threshold
from splunk_env.bots.protocol import Bot, act_in_one, name_of, view_of_bot
from splunk_env.envs.options import METADATA, EnvOptions, split_chance
from splunk_env.game import Game, why_illegal
from splunk_env.observation import Floats, observe
from splunk_env.render.modes import rendered
from splunk_env.rules import RulesLike
from splunk_env.support.errors import InputError, check_integer, located
from splunk_env.view import PLACING


class SplunkEnv(gymnasium.Env[Floats, Any]):
    """One learner against a built-in opponent, with seats drawn by lot at each reset.

    Observation: `view` from the learner's side, as laid out in `splunk_env.observation`.
    Actions: 0 to S - 1 place on that stack, S calls and S + 1 passes. The legal ones are in
    `info["action_mask"]` and `action_masks()`.
    Reward: +1 for a win and -1 for a loss, whoever's move ends the game, and otherwise 0.
    Ending: terminated when a stock is empty, and truncated after `max_turns` turns.

    Args:
        rules: A `Rules`, a preset's name or a TOML file. Any `Rules` field may be a keyword too.
        opponent: A `Bot`, or a baseline's name.
        view: What the learner sees: `"table"` or `"recall"`. The opponent gets its own view.
        on_illegal: `"substitute"` plays a pass or stack 0 instead, `"lose"` ends the game as a
            loss, and `"raise"` raises. The first two set `info["illegal"]`.
        render_mode: `"ansi"` returns the table as text and `"rgb_array"` as a picture. `"human"`
            draws it in the terminal after each move.
    """

    metadata = METADATA

    def __init__(
        self,
        rules: RulesLike = "open",
        opponent: Bot | str = "honest",
        view: str = "table",
        on_illegal: str = "substitute",
        render_mode: str | None = None,
        **rule_changes: Any,
    ) -> None:
        options = EnvOptions(rules, opponent, view, on_illegal, render_mode, rule_changes)
        self._options, self.rules, self.render_mode = options, options.rules, render_mode
        self.observation_space = options.observation_space()
        self.action_space = options.action_space()
        self._game = Game(self.rules)
        self._seat = 0
        self._playing = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        super().reset(seed=seed)
        self._playing = False
        while not self._playing:
            deal_seed, self._opponent_rng = split_chance(self.np_random)
            self._game = Game(self.rules, deal_seed)
            self._seat = int(self.np_random.integers(2))
            self._let_opponent_play()
            self._playing = not self._game.done
        return self._observe(illegal=False)

    def step(self, action: Any) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        game, rules, on_illegal = self._game, self.rules, self._options.on_illegal
        action = check_integer("an action", action, 0, rules.pass_action)
        if not self._playing:
            raise InputError("no game is in play; call reset()")
        illegal = (action < rules.stacks) != (game.pending == PLACING)
        if illegal and on_illegal == "raise":
            raise InputError(why_illegal(action, game.pending, rules))

        if illegal and on_illegal == "lose":
            winner: int | None = 1 - self._seat
        else:
            substitute = 0 if game.pending == PLACING else rules.pass_action
            game.step(substitute if illegal else action)
            self._playing = False  # if the opponent raises, the game must be reset
            self._let_opponent_play()
            winner = game.winner
        terminated, truncated = winner is not None, game.done and winner is None
        self._playing = not (terminated or truncated)
        reward = 0.0 if winner is None else 1.0 if winner == self._seat else -1.0
        observation, info = self._observe(illegal)
        return observation, reward, terminated, truncated, info

    def action_masks(self) -> NDArray[np.bool_]:
        """Which actions are legal, `[S + 2]`, under the name that `MaskablePPO` looks for."""
        return np.array(self._game.view(self._seat).action_mask)

    def render(self) -> Any:
        return rendered(self.render_mode, self._game.scene(self._seat))

    def _observe(self, illegal: bool) -> tuple[Floats, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        view = self._game.view(self._seat, self._options.view)
        mask = np.array(view.action_mask, np.int8)
        return observe(view), {"action_mask": mask, "illegal": illegal, "seat": self._seat}

    def _let_opponent_play(self) -> None:
        game, opponent = self._game, self._options.opponent
        while not game.done and game.player != self._seat:
            if type(opponent) is Threshold:
                game.step(opponent.act_once(game.view()))
                continue
            action = act_in_one(opponent, game.view(view=view_of_bot(opponent)), self._opponent_rng)
            with located(f'bot "{name_of(opponent)}"'):
                game.step(action)
