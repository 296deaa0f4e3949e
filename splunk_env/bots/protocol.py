"""The `Bot` protocol, and functions that read a bot's optional attributes."""

import hashlib
import traceback
from collections.abc import Mapping
from dataclasses import asdict
from types import FrameType
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from splunk_env.rules import Rules
from splunk_env.support.arrays import integer_array
from splunk_env.support.errors import located
from splunk_env.view import GameView, View, as_table, check_view, recall_of

Actions = NDArray[np.integer[Any]]
"""One action for each game in a batch, `[B]`."""

Probabilities = NDArray[np.float64]
"""The probability of each action in each game, `[B, S + 2]`. An illegal action has 0."""


class Bot(Protocol):
    """A player of many games at once. Any object with an `act` method is a bot.

    ```python
    class AlwaysPass:
        def act(self, view, rng):
            return np.where(view.pending < 0, view.totals.argmin(axis=1), view.rules.pass_action)
    ```

    A bot must not keep anything about a game in itself, because one object may play both seats,
    and the games in `view` change from one call to the next. The attributes below are optional.

    Attributes:
        name (str): What results and records call the bot. By default it is the class's name.
        view (str): `"recall"` if the bot is to be shown the known cards. By default it is shown
            the `"table"` view.
        fingerprint (str): Text that changes whenever anything that decides the bot's moves does,
            apart from its name and the rules. A tournament reuses its stored games for as long as
            this stays the same.
        new_notes (Callable): A method `new_notes(games, rules)` that returns an array or a list
            with a row of memory for each new game. A bot that has it is called as
            `act(view, rng, notes, events)`, with those rows and the moves since its last decision.
        action_probabilities (Callable): A method `action_probabilities(view)` by which a bot that
            plays at random states how likely each action is, as a `[B, S + 2]` array with 0 for
            the illegal ones. Only an exact best response needs it.
    """

    def act(self, view: View, rng: np.random.Generator) -> Actions:
        """Choose an action in each of B games.

        Args:
            view: The games, each from the side of the bot, whose action is next.
            rng: The generator to use for any randomness, so that a seed fixes the games.

        Returns:
            A `[B]` integer array of actions, each legal by `view.action_mask`.
        """


def name_of(bot: Bot) -> str:
    """Return the name that results and records give `bot`."""
    return str(getattr(bot, "name", type(bot).__name__))


def view_of_bot(bot: Bot) -> str:
    """Return the view that `bot` asks for: `"table"` or `"recall"`."""
    return check_view(getattr(bot, "view", "table"))


def view_for(bot: Bot, view: View) -> View:
    """Return as much of `view` as `bot` asks for. Refuses a table view if the bot needs recall."""
    if view_of_bot(bot) == "table":
        return as_table(view)
    recall_of(view, name_of(bot))
    return view


def act_in_one(bot: Bot, view: GameView, rng: np.random.Generator) -> int:
    """Ask `bot` for its action in a single game. The game itself checks that it is legal."""
    try:
        answer = bot.act(View.of([view]), rng)
    except Exception as error:
        explain_recall(error)
        raise
    with located(f'bot "{name_of(bot)}"'):
        return int(integer_array("actions", answer, count=1)[0])


def fingerprint_of(bot: Bot) -> str | None:
    """Return the fingerprint that `bot` states, or `None` if nothing vouches for its moves."""
    stated = getattr(bot, "fingerprint", None)
    return None if stated is None else str(stated)


def digest(*parts: object) -> str:
    """Hash `parts` into a fingerprint that is the same in every process and every release.

    A part may be text, bytes, a number, `None`, `Rules`, an array, or a collection of those.
    """
    combined = hashlib.sha256()
    for part in parts:
        combined.update(hashlib.sha256(_as_bytes(part)).digest())
    return combined.hexdigest()[:32]


def _as_bytes(part: object) -> bytes:
    match part:
        case np.generic():
            return _as_bytes(part.item())
        case None | str() | int() | float():
            return ascii(part).encode()
        case bytes():
            return b"bytes " + part
        case np.ndarray() if not part.dtype.hasobject:
            return f"{part.dtype.descr} {part.shape} ".encode() + part.tobytes()
        case Rules():
            return _as_bytes(asdict(part))
        case Mapping():
            return _as_bytes(sorted(part.items()))
        case list() | tuple():
            return f"[{digest(*part)}]".encode()
    raise TypeError(f"a {type(part).__name__} has no bytes that stay the same from run to run")


def explain_recall(error: BaseException) -> None:
    """If a bot failed because it did not ask for recall, add a note to `error` on how to ask."""
    if lacks_recall(error):
        error.add_note('To get view.recall, add the line view = "recall" to the bot\'s class.')


def lacks_recall(error: BaseException) -> bool:
    """Return whether `error` probably came from using `view.recall` while it was `None`.

    This is a common mistake, and Python's own message does not mention the recall. The answer only
    decides whether a hint is added to that message.
    """
    if not isinstance(error, AttributeError | TypeError) or "NoneType" not in str(error):
        return False
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    return any(_reads_missing_recall(frame) for frame in frames)


def _reads_missing_recall(frame: FrameType) -> bool:
    """Return whether `frame` is a user's function that mentions `recall` and holds a table view."""
    is_our_code = frame.f_globals.get("__name__", "").startswith("splunk_env.")
    if is_our_code or "recall" not in frame.f_code.co_names:
        return False
    views = (value for value in frame.f_locals.values() if isinstance(value, View | GameView))
    return any(view.recall is None for view in views)
