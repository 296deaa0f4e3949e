"""The loop of a game between a person and a bot: draw, read a key, move."""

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
from splunk_env.view import PLACING, View
from splunk_experiments.terminal.hints import hint
from splunk_experiments.terminal.prompts import question, rules_in_brief
from splunk_experiments.terminal.screen import Screen

Ending = Literal["finished", "quit", "no input"]


class GameLoop:
    """A person in `seat` against `bot`, with hints from `judge`.

    Attributes:
        moves: How many moves the person has made.
        forfeit: Set if the bot has failed.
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
        self._game, self._seat, self._rng, self._screen = game, seat, rng, screen
        self._bot = OneGame(bot, game.rules, 1 - seat)
        self._names = SIDES[::-1] if seat else SIDES
        self._judge, self._title = judge, title
        self._news: list[str] = []
        self._bot_has_moved = False

    def run(self, keys: Iterator[str]) -> Ending:
        """Play until the game ends, the person quits or the keys run out."""
        game = self._game
        while not (game.done or self.forfeit):
            if game.player != self._seat:
                self._let_bot_move()
            elif ending := self._let_person_move(keys):
                return ending
        last = "The opponent forfeits" if self.forfeit else game.scene(self._seat).caption
        self._screen.show([self._title], game.scene(self._seat), [*self._news, "", f"{last}."])
        return "finished"

    def _let_bot_move(self) -> None:
        game = self._game
        if not self._bot_has_moved:
            self._screen.say("The opponent is thinking. A strong one is slow to start.")
            self._bot_has_moved = True
        try:
            answer = self._bot.act(View.of([game.view(view=view_of_bot(self._bot))]), self._rng)
            self._step(int(integer_array("actions", answer, 1)[0]))
        except InputError as error:
            self.forfeit = Forfeit(game.player, str(error).partition("\n")[0])
            self._news.append(shortened(self.forfeit.reason, 300))

    def _let_person_move(self, keys: Iterator[str]) -> Ending | None:
        game, letters = self._game, action_letters(self._game.rules)
        moves = {letters[a]: a for a, legal in enumerate(game.view().action_mask) if legal}
        self._ask(with_rules=not self.moves)
        for key in map(str.lower, keys):
            if key in moves:
                self._news.clear()
                self._step(moves[key])
                self.moves += 1
                return None
            if key == "q":
                return "quit"
            if key == "h":
                self._screen.say("Working out a hint. The first can take twenty seconds.")
                self._ask(hint(game, self._judge))
            elif key == "?":
                self._ask(with_rules=True)
            elif key.isprintable() and not key.isspace():
                self._ask(f"{key!r} is no move now; press {' or '.join(moves)}.")
        return "no input"

    def _step(self, action: int) -> None:
        event = self._game.step(action)
        self._bot.see(event)
        self._news.append(narration(event, self._game, self._names))

    def _ask(self, *notes: str, with_rules: bool = False) -> None:
        game, rules = self._game, self._game.rules
        moves = f"[0-{rules.stacks - 1}] place" if game.pending == PLACING else "[c] call  [p] pass"
        prompt = [question(game.view()), *notes, f"{moves}  [h] hint  [?] rules  [q] quit"]
        self._screen.show(
            [self._title, *(rules_in_brief(rules) if with_rules else [])],
            game.scene(self._seat),
            [*self._news, "", *prompt] if self._news else prompt,
        )
