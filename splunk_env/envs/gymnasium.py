"""The Gymnasium environment behind `Splunk-v0` and the other ids: one game against a bot."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from splunk_env.bots.baselines import Threshold
from splunk_env.bots.notes import ONLY_GAME, OneGame, keeps_notes
from splunk_env.bots.protocol import Bot, act_in_one
from splunk_env.deals import check_deal
from splunk_env.envs.moves import LEARNER_VIEWS, MOVES, RecentMoves, why_not_watching
from splunk_env.envs.options import (
    METADATA,
    AgainstBot,
    Info,
    NotInPlay,
    check_optional_seed,
    reset_options,
    split_randomness,
)
from splunk_env.events import Events
from splunk_env.game import Game, why_illegal
from splunk_env.observation import Floats, observe
from splunk_env.render.modes import rendered
from splunk_env.rules import RulesLike
from splunk_env.support.errors import InputError, check_choice, check_integer, located
from splunk_env.view import PLACING


class SplunkEnv(AgainstBot, gymnasium.Env[Floats, Any]):
    """One learner against a built-in opponent. `gymnasium.make("Splunk-v0")` makes one.

    Each reset draws the learner's seat at random. A step plays the learner's action and then the
    opponent's replies.

    - **Observation:** the learner's `view`, as the float32 vector that `observe` gives.
    - **Actions:** with S stacks, 0 to S - 1 place a card on that stack, S calls and S + 1 passes.
    - **Reward:** +1 for a win and -1 for a loss, whoever's move ends the game, and otherwise 0.
    - **Ending:** terminated when somebody wins, and truncated after `max_turns` turns.
    - **Info:** the legal actions as an int8 `action_mask`, the learner's `seat`, and whether its
      last action was `illegal`.

    Args:
        rules: A `Rules`, a preset's name or the path of a TOML file.
        opponent: Any `Bot`, such as `splunk_agents.load_bot("td")`, or the name of a baseline:
            `"random"`, `"honest"` or `"threshold:at=N"`.
        view: What the learner sees: `"table"`, `"recall"`, or `"moves"`, which shows each card
            only as it goes by. The opponent gets the view that it asks for, whatever this is.
        on_illegal: What an illegal action does. `"substitute"` plays a pass or stack 0 instead,
            `"lose"` ends the game as a loss, and `"raise"` raises `InputError`.
        render_mode: `"ansi"` makes `render` return text, and `"rgb_array"` a picture. `"human"`
            draws the table in the terminal after each step.
        **rule_changes: Any options of `Rules`, such as `limit=15`, to change in `rules`.
    """

    metadata = METADATA

    # These have defaults here because pickles of the first release lack them.
    _moves: RecentMoves | None = None
    _seated_bot: Bot | None = None  # The opponent in this game, even if another has been assigned.
    _seated: OneGame | None = None  # That bot together with its notes.

    def __init__(
        self,
        rules: RulesLike = "open",
        opponent: Bot | str = "honest",
        view: str = "table",
        on_illegal: str = "substitute",
        render_mode: str | None = None,
        **rule_changes: Any,
    ) -> None:
        self._configure(rules, rule_changes, check_choice("view", view, LEARNER_VIEWS), render_mode)
        self.opponent = opponent
        self.on_illegal = on_illegal
        self.observation_space = self._keywords.observation_space()
        self.action_space = self._keywords.action_space()
        self._game = Game(self.rules)
        self._seat = 0
        self._playing = False

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Floats, Info]:
        """Start a new game, and play up to the learner's first step.

        Args:
            seed: Fixes the deals, the seats and the opponent's randomness from here on.
            options: `{"deal": cards}` sets the cards of this game, as `Game` takes them.

        Returns:
            The first observation and its info.
        """
        deal = reset_options(options).get("deal")
        if deal is not None:
            deal = check_deal(deal, self.rules)
        super().reset(seed=check_optional_seed(seed))

        self._playing = False
        self._start_game(deal)
        while self._game.done:  # With a tiny pack, a game can end before the learner has moved.
            self._start_game(deal)
        self._playing = True
        return self._observe(illegal=False)

    def step(self, action: Any) -> tuple[Floats, float, bool, bool, Info]:
        """Play the learner's action, and then the opponent's replies.

        Args:
            action: An integer from 0 to S + 1.

        Returns:
            The observation, the reward, `terminated`, `truncated` and the info.

        Raises:
            InputError: If no game is in play, the action is out of range, or it is illegal and
                `on_illegal` is `"raise"`.
        """
        game = self._game
        action = check_integer("an action", action, 0, game.rules.pass_action)
        if not self._playing:
            raise NotInPlay
        fault = self._why_illegal(action)
        if fault and self.on_illegal == "raise":
            raise InputError(fault)

        if self._moves:
            self._moves.clear()
        if self.opponent is not self._seated_bot and not keeps_notes(self.opponent):
            self._seat_opponent()
        if fault and self.on_illegal == "lose":
            winner: int | None = 1 - self._seat
        else:
            if game.player == self._seat:
                self._play(self._substitute() if fault else action)
            self._let_opponent_play()
            winner = game.winner

        terminated = winner is not None
        truncated = game.done and not terminated
        if terminated or truncated:
            self._playing = False
            self._discard_notes()
        observation, info = self._observe(illegal=fault is not None)
        return observation, self._reward(winner), terminated, truncated, info

    def action_masks(self) -> NDArray[np.bool_]:
        """Say which actions are legal. `MaskablePPO` looks for a method of this name.

        Returns:
            An `[S + 2]` boolean array.
        """
        if self._is_watching():
            return np.equal(np.arange(self.rules.num_actions), self.rules.pass_action)
        return np.array(self._game.view(self._seat).action_mask)

    def render(self) -> Any:
        """Show the table from the learner's side.

        Returns:
            Text in the mode `"ansi"`, a `[400, 640, 3]` uint8 picture in `"rgb_array"`, and `None`
            in `"human"`, which prints the table.
        """
        has_been_reset = hasattr(self, "_opponent_rng")
        if not has_been_reset:
            raise NotInPlay
        return rendered(self.render_mode, self._game.scene(self._seat))

    def close(self) -> None:
        """Discard the opponent's notes. If it kept any, the game cannot go on without a reset."""
        if self._seated_bot and keeps_notes(self._seated_bot):
            self._playing = False
            self._discard_notes()

    def _start_game(self, deal: str | None) -> None:
        deal_seed, self._opponent_rng = split_randomness(self.np_random)
        self._game = Game(self.rules, deal_seed) if deal is None else Game(self.rules, deal=deal)
        self._seat = int(self.np_random.integers(2))
        self._moves = RecentMoves(self.rules, games=1) if self.view == MOVES else None
        self._seat_opponent()
        self._let_opponent_play()

    def _is_watching(self) -> bool:
        """Return whether this step only shows the opponent's moves, as `view="moves"` may need."""
        return self._playing and self._game.player != self._seat

    def _why_illegal(self, action: int) -> str | None:
        """Return why the learner may not play `action` now, or `None` if it may."""
        game = self._game
        rules = game.rules
        if game.player != self._seat:
            return None if action == rules.pass_action else why_not_watching(action, rules)
        is_placement = action < rules.stacks
        if is_placement == (game.pending == PLACING):
            return None
        return why_illegal(action, game.pending, rules)

    def _substitute(self) -> int:
        return 0 if self._game.pending == PLACING else self.rules.pass_action

    def _reward(self, winner: int | None) -> float:
        if winner is None:
            return 0.0
        return 1.0 if winner == self._seat else -1.0

    def _observe(self, illegal: bool) -> tuple[Floats, Info]:
        if self.render_mode == "human":
            self.render()
        if self._moves:
            table = observe(self._game.view(self._seat))
            watching = np.array([self._is_watching()])
            observation = self._moves.observations(table[None], watching)[0]
            mask = self.action_masks().view(np.int8)
        else:
            view = self._game.view(self._seat, self.view)
            observation = observe(view)
            mask = np.array(view.action_mask, np.int8)
        return observation, {"action_mask": mask, "illegal": illegal, "seat": self._seat}

    def _seat_opponent(self) -> None:
        self._discard_notes()
        self._seated_bot = self.opponent
        self._seated = OneGame(self.opponent, self.rules, 1 - self._seat)

    def _discard_notes(self) -> None:
        if self._seated:
            self._seated.end()

    def _let_opponent_play(self) -> None:
        """Play the opponent's moves until the game is over or has a step for the learner."""
        game = self._game
        try:
            while not game.done and game.player != self._seat:
                if self._moves and self._moves.full()[0]:
                    break
                self._play_opponent_move()
        except BaseException:
            self._playing = False  # The game is stuck at the opponent's move, and needs a reset.
            raise

    def _play_opponent_move(self) -> None:
        if type(self._seated_bot) is Threshold:  # The default opponent has a fast path.
            self._play(self._seated_bot.act_once(self._game.view()))
            return
        bot = self._seated
        assert bot is not None
        action = act_in_one(bot, self._game.view(view=bot.view), self._opponent_rng)
        with located(f'bot "{bot.name}"'):
            self._play(action)

    def _play(self, action: int) -> None:
        """Play one action for either side, and tell whoever needs to know."""
        event = self._game.step(action)
        if self._seated:
            self._seated.see(event)
        if self._moves:
            self._moves.add(ONLY_GAME, Events.of([event], self.rules), self._seat)
