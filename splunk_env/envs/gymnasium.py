"""`Splunk-v0` and `SplunkHidden-v0`: one game for Gymnasium."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from splunk_env.bots.baselines import Threshold
from splunk_env.bots.notes import OneGame, keeps_notes
from splunk_env.bots.protocol import Bot, act_in_one
from splunk_env.deals import check_deal
from splunk_env.envs.moves import MOVES, RecentMoves, why_not_watching
from splunk_env.envs.options import (
    METADATA,
    AgainstBot,
    Info,
    NotInPlay,
    reset_options,
    split_chance,
)
from splunk_env.events import Events
from splunk_env.game import Game, why_illegal
from splunk_env.observation import Floats, observe
from splunk_env.render.modes import rendered
from splunk_env.rules import RulesLike
from splunk_env.support.errors import InputError, check_integer, located
from splunk_env.view import PLACING

_ONLY_GAME = np.zeros(1, np.intp)


class SplunkEnv(AgainstBot, gymnasium.Env[Floats, Any]):
    """One learner against a built-in opponent, with seats drawn by lot at each reset.

    Observation: `view` from the learner's side, as laid out in `splunk_env.observation`.
    Actions: 0 to S - 1 place on that stack, S calls and S + 1 passes. The legal ones are in
    `info["action_mask"]` and `action_masks()`.
    Reward: +1 for a win and -1 for a loss, whoever's move ends the game, and otherwise 0.
    Ending: terminated when a stock is empty, and truncated after `max_turns` turns.

    Args:
        rules: A `Rules`, a preset's name or a TOML file. Any `Rules` field may be a keyword too.
        opponent: A `Bot`, or a baseline's name.
        view: What the learner sees: `"table"`, `"recall"` or, as laid out in
            `splunk_env.envs.moves`, `"moves"`. The opponent gets its own view.
        on_illegal: `"substitute"` plays a pass or stack 0 instead, `"lose"` ends the game as a
            loss, and `"raise"` raises. The first two set `info["illegal"]`.
        render_mode: `"ansi"` returns the table as text and `"rgb_array"` as a picture. `"human"`
            draws it in the terminal after each move.
    """

    metadata = METADATA

    # Older pickles lack these.
    _moves: RecentMoves | None = None
    _seated: OneGame | None = None
    _seated_bot: Bot | None = None

    def __init__(
        self,
        rules: RulesLike = "open",
        opponent: Bot | str = "honest",
        view: str = "table",
        on_illegal: str = "substitute",
        render_mode: str | None = None,
        **rule_changes: Any,
    ) -> None:
        options = self._configure(
            rules,
            rule_changes,
            opponent=opponent,
            view=view,
            on_illegal=on_illegal,
            render_mode=render_mode,
        )
        self.observation_space = options.observation_space()
        self.action_space = options.action_space()
        self._game = Game(self.rules)
        self._seat = 0
        self._playing = False

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Floats, Info]:
        """Start a game, with the cards of `options["deal"]` if that is given."""
        if (deal := reset_options(options).get("deal")) is not None:
            deal = check_deal(deal, self.rules)
        super().reset(seed=seed)
        self._playing = False
        while not self._playing:
            deal_seed, self._opponent_rng = split_chance(self.np_random)
            self._game = Game(self.rules, deal_seed, deal=deal)
            self._seat = int(self.np_random.integers(2))
            self._moves = RecentMoves(self.rules, 1) if self.view == MOVES else None
            self._seat_opponent()
            self._let_opponent_play()
            self._playing = not self._game.done
        return self._observe(illegal=False)

    def step(self, action: Any) -> tuple[Floats, float, bool, bool, Info]:
        game, options, rules = self._game, self._keywords, self._game.rules
        action = check_integer("an action", action, 0, rules.pass_action)
        if not self._playing:
            raise NotInPlay
        if watching := game.player != self._seat:
            illegal = action != rules.pass_action
        else:
            illegal = (action < rules.stacks) != (game.pending == PLACING)
        if illegal and options.on_illegal == "raise":
            if watching:
                raise InputError(why_not_watching(action, rules))
            raise InputError(why_illegal(action, game.pending, rules))

        if self._moves:
            self._moves.clear()
        if options.opponent is not self._seated_bot and not keeps_notes(options.opponent):
            self._seat_opponent()
        if illegal and options.on_illegal == "lose":
            winner: int | None = 1 - self._seat
        else:
            if not watching:
                substitute = 0 if game.pending == PLACING else rules.pass_action
                self._play(substitute if illegal else action)
            self._playing = False  # if the opponent raises, the game must be reset
            self._let_opponent_play()
            winner = game.winner
        terminated, truncated = winner is not None, game.done and winner is None
        self._playing = not (terminated or truncated)
        if not self._playing:
            self._unseat_opponent()
        reward = 0.0 if winner is None else 1.0 if winner == self._seat else -1.0
        observation, info = self._observe(illegal)
        return observation, reward, terminated, truncated, info

    def action_masks(self) -> NDArray[np.bool_]:
        """Which actions are legal, `[S + 2]`, under the name that `MaskablePPO` looks for."""
        if self._watching():
            return np.equal(np.arange(self.rules.num_actions), self.rules.pass_action)
        return np.array(self._game.view(self._seat).action_mask)

    def render(self) -> Any:
        if not hasattr(self, "_opponent_rng"):
            raise NotInPlay
        return rendered(self.render_mode, self._game.scene(self._seat))

    def close(self) -> None:
        if self._seated_bot and keeps_notes(self._seated_bot):
            self._playing = False
            self._unseat_opponent()

    def _observe(self, illegal: bool) -> tuple[Floats, Info]:
        options = self._keywords
        if options.render_mode == "human":
            self.render()
        view = self._game.view(self._seat, "table" if self._moves else options.view)
        observation, mask = observe(view), np.array(view.action_mask, np.int8)
        if self._moves:
            (observation,) = self._moves.observations(
                observation[None], np.array([self._watching()])
            )
            mask = self.action_masks().view(np.int8)
        return observation, {"action_mask": mask, "illegal": illegal, "seat": self._seat}

    def _watching(self) -> bool:
        return self._playing and self._game.player != self._seat

    def _seat_opponent(self) -> None:
        self._unseat_opponent()
        self._seated_bot = self.opponent
        self._seated = OneGame(self.opponent, self.rules, 1 - self._seat)

    def _unseat_opponent(self) -> None:
        if self._seated:
            self._seated.end()

    def _let_opponent_play(self) -> None:
        game, bot, seated, moves = self._game, self._seated_bot, self._seated, self._moves
        assert seated is not None
        while not game.done and game.player != self._seat and not (moves and moves.full()[0]):
            if type(bot) is Threshold:
                self._play(bot.act_once(game.view()))
                continue
            action = act_in_one(seated, game.view(view=seated.view), self._opponent_rng)
            with located(f'bot "{seated.name}"'):
                self._play(action)

    def _play(self, action: int) -> None:
        event = self._game.step(action)
        if self._seated:
            self._seated.see(event)
        if self._moves:
            self._moves.add(_ONLY_GAME, Events.of([event], self.rules), self._seat)
