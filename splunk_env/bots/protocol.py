"""What a bot is."""

import hashlib
import traceback
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from splunk_env.rules import Rules
from splunk_env.support.arrays import integer_array
from splunk_env.support.errors import located
from splunk_env.view import GameView, View, as_table, check_view, recall_of

Actions = NDArray[np.integer[Any]]


class Bot(Protocol):
    """A player of many games at once. It keeps nothing about a game in itself.

    It may also have these attributes:
        name: What results and records call it.
        view: `"recall"`, if it is to be shown more than the table.
        fingerprint: Text that changes with anything that decides its moves, apart from its name
            and the rules. A tournament uses its stored games again while this stays the same.
        new_notes: A method that gives it notes on each game: see `splunk_env.bots.notes`.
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


def fingerprint_of(bot: Bot) -> str | None:
    """The fingerprint that `bot` states. Without one, nothing vouches that it is unchanged."""
    stated = getattr(bot, "fingerprint", None)
    return None if stated is None else str(stated)


def digest(*parts: object) -> str:
    """A fingerprint of text, bytes, numbers, `None`, rules, arrays, and collections of those."""
    hashed = hashlib.sha256()
    for part in parts:
        hashed.update(hashlib.sha256(_as_bytes(part)).digest())
    return hashed.hexdigest()[:32]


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


def lacks_recall(error: BaseException) -> bool:
    """Whether `error` came of using the `recall` of a table view, which is `None`."""
    if not isinstance(error, AttributeError | TypeError) or "NoneType" not in str(error):
        return False
    return any(
        "recall" in frame.f_code.co_names
        and not frame.f_globals.get("__name__", "").startswith("splunk_env.")
        and any(
            isinstance(v, View | GameView) and v.recall is None for v in frame.f_locals.values()
        )
        for frame, _ in traceback.walk_tb(error.__traceback__)
    )


def explain_recall(error: BaseException) -> None:
    """Add to an `error` of a bot object how to get the recall, if that is what it lacked."""
    if lacks_recall(error):
        error.add_note('To get view.recall, add the line view = "recall" to the bot\'s class.')


def act_in_one(bot: Bot, view: GameView, rng: np.random.Generator) -> int:
    """The action of `bot` in a single game. Whether it is legal is for the game to say."""
    try:
        answer = bot.act(View.of([view]), rng)
    except Exception as error:
        explain_recall(error)
        raise
    with located(f'bot "{name_of(bot)}"'):
        return int(integer_array("actions", answer, 1)[0])
