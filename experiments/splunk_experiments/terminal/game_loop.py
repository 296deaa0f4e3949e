"""The loop of a game between a person and a bot: draw the table, read a key, make the move."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from splunk_agents.judges import Judge
from splunk_env.bots.notes import OneGame
from splunk_env.bots.protocol import Bot, view_of_bot
from splunk_env.game import Game
from splunk_env.narration import narration
from splunk_env.records import Forfeit, action_letters
from splunk_env.render.scene import SIDES
from splunk_env.support.arrays import integer_array
from splunk_env.support.errors import InputError, shortened
from splunk_env.view import View
from splunk_experiments.terminal.hints import hint
from splunk_experiments.terminal.prompts import key_menu, question, rules_in_brief
from splunk_experiments.terminal.screen import Screen

Ending = Literal["finished", "quit", "no input"]
"""Why the loop stopped: the game ended, the person pressed q, or there were no more keys."""

_MAX_REASON_LENGTH = 300


class GameLoop:
    """Plays one game between a person and a bot.

    Args:
        game: The game, which is changed in place.
        seat: The person's seat.
        bot: The opponent.
        rng: The opponent's random generator.
        judge: Who gives hints. Without one they come from the `search` bot.
        screen: Where to draw.
        title: The first line of every screen.

    Attributes:
        moves: How many moves the person has made.
        forfeit: The bot's forfeit, if it has failed.
    """

    def __init__(
        self,
        game: Game,
        seat: int,
        bot: Bot,
        rng: np.random.Generator,
        judge: Judge | None,
        screen: Screen,
        title: str,
    ) -> None:
        self.moves = 0
        self.forfeit: Forfeit | None = None
        self._game = game
        self._seat = seat
        self._bot = OneGame(bot, game.rules, 1 - seat)
        self._rng = rng
        self._judge = judge
        self._screen = screen
        self._title = title
        you, opponent = SIDES
        self._names_by_seat = (you, opponent) if seat == 0 else (opponent, you)
        self._recent_moves: list[str] = []  # In words, from the person's last move on.
        self._bot_has_moved = False

    def run(self, keys: Iterator[str]) -> Ending:
        """Play until the game ends, the person quits or the keys run out."""
        while not (self._game.done or self.forfeit):
            if self._game.player != self._seat:
                self._let_bot_move()
            elif ending := self._let_person_move(keys):
                return ending
        scene = self._game.scene(self._seat)
        outcome = "The opponent forfeits" if self.forfeit else scene.caption
        self._screen.show([self._title], scene, [*self._recent_moves, "", f"{outcome}."])
        return "finished"

    def _let_bot_move(self) -> None:
        """Play the bot's move. A bot that fails, or answers with an illegal move, forfeits."""
        if not self._bot_has_moved:
            self._screen.say("The opponent is thinking. A strong bot's first move can be slow.")
            self._bot_has_moved = True
        view = View.of([self._game.view(view=view_of_bot(self._bot))])
        try:
            (action,) = integer_array("actions", self._bot.act(view, self._rng), 1)
            self._step(int(action))
        except InputError as error:
            first_line, _, _ = str(error).partition("\n")
            self.forfeit = Forfeit(self._game.player, first_line)
            self._recent_moves.append(shortened(first_line, _MAX_REASON_LENGTH))

    def _let_person_move(self, keys: Iterator[str]) -> Ending | None:
        """Read keys until one is a legal move. Returns `None` if a move was made."""
        action_of_key = self._legal_keys()
        self._ask(with_rules=self.moves == 0)
        for key in map(str.lower, keys):
            if key in action_of_key:
                self._recent_moves.clear()
                self._step(action_of_key[key])
                self.moves += 1
                return None
            if key == "q":
                return "quit"
            if key == "h":
                self._screen.say("Working out a hint. The first one can take twenty seconds.")
                self._ask(hint(self._game, self._judge))
            elif key == "?":
                self._ask(with_rules=True)
            elif key.isprintable() and not key.isspace():
                self._ask(f"{key!r} is no move now; press {' or '.join(action_of_key)}.")
        return "no input"

    def _legal_keys(self) -> dict[str, int]:
        letters = action_letters(self._game.rules)
        mask = self._game.view().action_mask
        return {letters[action]: action for action, legal in enumerate(mask) if legal}

    def _step(self, action: int) -> None:
        event = self._game.step(action)
        self._bot.see(event)
        self._recent_moves.append(narration(event, self._game, self._names_by_seat))

    def _ask(self, *notes: str, with_rules: bool = False) -> None:
        """Draw the table and ask for a move. `notes` go between the question and the keys."""
        view = self._game.view()
        above = [self._title]
        if with_rules:
            above += rules_in_brief(view.rules)
        below = [*self._recent_moves, ""] if self._recent_moves else []
        below += [question(view), *notes, key_menu(view)]
        self._screen.show(above, self._game.scene(self._seat), below)
