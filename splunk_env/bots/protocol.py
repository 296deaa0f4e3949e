"""What a bot is."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from splunk_env.support.arrays import integer_array
from splunk_env.support.errors import located
from splunk_env.view import GameView, View, as_table, check_view, recall_of

Actions = NDArray[np.integer[Any]]


class Bot(Protocol):
    """A player of many games at once. It keeps no state from one decision to the next.

    A bot may also have a `name`, which results and records then use. It is shown the table
    alone, unless it has the attribute `view = "recall"`.
    """

    def act(self, view: View, rng: np.random.Generator) -> Actions:
        """A legal action for each game in `view`, `[B]`. Any chance must come from `rng`."""


def view_of_bot(bot: Bot) -> str:
    """The view that `bot` plays from: `"table"` or `"recall"`."""
    return check_view(getattr(bot, "view", "table"))


def view_for(bot: Bot, view: View) -> View:
    """As much of `view` as `bot` asks for. Raises if that is more than it holds."""
    if view_of_bot(bot) == "table":
        return as_table(view)
    recall_of(view, name_of(bot))
    return view


def name_of(bot: Bot) -> str:
    """The name that results and records give `bot`."""
    return str(getattr(bot, "name", type(bot).__name__))


def act_in_one(bot: Bot, view: GameView, rng: np.random.Generator) -> int:
    """The action of `bot` in a single game. Whether it is legal is for the game to say."""
    answer = bot.act(View.of([view]), rng)
    with located(f'bot "{name_of(bot)}"'):
        return int(integer_array("actions", answer, 1)[0])
