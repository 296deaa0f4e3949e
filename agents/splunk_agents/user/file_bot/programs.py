"""Calls the bot that a file defines, once the file has been run.

A file can define a bot in three ways, and each becomes one of two kinds of `Program`:

| the file defines | program | it decides |
| --- | --- | --- |
| `act`, and perhaps `new_notes` | `Batched` | all the games of a batch in one call |
| `place` and `call` | `OneByOne` | one game at a time |
| `class Bot` | `OneByOne` | one game at a time, with an instance for each game |
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import pairwise, repeat
from typing import Any, NamedTuple, Protocol

import numpy as np

from splunk_agents.user.faults import BadAnswer, bad_answer
from splunk_agents.user.file_bot.constructor import constructor_of
from splunk_agents.user.functions import Function, decide, function_for
from splunk_env.bots.notes import NewNotes, Notes
from splunk_env.bots.protocol import Actions
from splunk_env.events import Events
from splunk_env.game import why_illegal
from splunk_env.rules import Rules
from splunk_env.support.arrays import Flags, Indices, integer_array
from splunk_env.support.errors import InputError
from splunk_env.view import PLACING, GameView, View, action_masks

Turn = tuple[GameView, int, Iterable[Events]]
"""The arguments of `OneByOne.decide`: a game's view, its slot, and the moves yet to be seen."""


class News(NamedTuple):
    """What a bot that keeps notes is sent along with a view of B games.

    The bot's notes on each game are kept under a number, which is called the game's slot.

    Attributes:
        slots: The slot of each game in the view, `[B]`.
        events: The moves in each game since the bot's last decision there, `[B, K]`. Each row is
            filled with -1 past its last move.
        ended: The slots whose games have ended since the last view. Their notes must be dropped
            first, because a new game in this view may already be using the same slot.
    """

    slots: Indices
    events: Events
    ended: Indices


class Batched:
    """A bot whose `act` decides many games at once.

    Attributes:
        running: The user's function that was called last, which is blamed for any exception.
        warnings: What the user should be told about this bot.
        action_probabilities: States the bot's policy for a batch of games, if the bot can.
    """

    def __init__(self, act: Callable[..., object], new_notes: NewNotes | None = None) -> None:
        self.running = "act()"
        self.warnings: Sequence[str] = ()
        self.action_probabilities: Callable[[View], object] | None = None
        self._act = act
        self._notes = Notes(new_notes) if new_notes else None

    def decide(self, view: View, rng: np.random.Generator, news: News | None) -> Actions:
        """The action in each game, `[B]`. Raises `BadAnswer` unless they are all legal."""
        pending = view.pending.copy()  # The bot may overwrite the view's arrays.
        rules = view.rules
        answer = self._call_act(view, rng, news)
        try:
            actions = integer_array("actions", answer, len(pending))
        except InputError:
            raise bad_answer(answer, "an integer array with one action for each game") from None

        illegal = illegal_rows(actions, pending, rules.stacks)
        if len(illegal):
            row = int(illegal[0])
            reason = why_illegal(int(actions[row]), int(pending[row]), rules)
            raise BadAnswer(f"chose badly: {reason}", row)
        return actions

    def _call_act(self, view: View, rng: np.random.Generator, news: News | None) -> Any:
        if self._notes is None or news is None:
            return self._act(view, rng)
        self.running = "new_notes()"
        self._notes.end(news.ended)
        self._notes.begin(news.slots, view.rules)
        self.running = "act()"
        with self._notes.of(news.slots) as notes:
            return self._act(view, rng, notes, news.events)


class Player(Protocol):
    """Plays one game. It may also have a method `see(move)`, which is shown every move."""

    @property
    def place(self) -> Function: ...
    @property
    def call(self) -> Function: ...


class _Functions(NamedTuple):
    """A file's two functions as a `Player`."""

    place: Function
    call: Function


class OneByOne:
    """A bot that decides one game at a time, with a `Player` for each slot.

    Attributes:
        running: The user's function that was called last, which is blamed for any exception.
        warnings: What the user should be told about this bot.
        action_probabilities: States the bot's policy for a batch of games, if the bot can.
    """

    def __init__(self, new_player: Callable[[Rules], Player]) -> None:
        self.running = ""
        self.warnings: Sequence[str] = ()
        self.action_probabilities: Callable[[View], object] | None = None
        self._new_player = new_player
        self._players: dict[int, Player] = {}

    def turns(self, view: Iterable[GameView], news: News | None) -> Iterator[Turn]:
        """Split a batch into one `Turn` for each game, and drop the players of ended games."""
        if news is None:  # The bot keeps no notes, so every game can share slot 0.
            return zip(view, repeat(0), repeat(()))
        for slot in news.ended.tolist():
            self._players.pop(slot, None)
        return zip(view, news.slots.tolist(), _moves_by_game(news.events), strict=True)

    def decide(self, view: GameView, slot: int, moves: Iterable[Events]) -> int:
        """Show a game's player the `moves`, and return its action, or raise `BadAnswer`."""
        player = self._players.get(slot)
        if player is None:
            self.running = "Bot()"
            player = self._new_player(view.rules)
            self._players[slot] = player
        if moves and hasattr(player, "see"):
            self.running = "see()"
            for move in moves:
                player.see(move)
        self.running = function_for(view.pending)
        return decide(player.place, player.call, view)


Program = Batched | OneByOne


def program_of(defined: Mapping[str, Any], view: str, keeps_notes: bool) -> Program:
    """Find the bot among the globals of a file that has been run.

    Args:
        defined: The file's globals.
        view: The view that the file's outline asks for, which is what the parent will send.
        keeps_notes: Whether the outline shows notes. Only then will the parent send `News`.

    Raises:
        BadAnswer: If there is no bot, or the bot needs something that its outline did not show.
    """
    _check_view(defined.get("view"), view)

    state_probabilities = defined.get("action_probabilities")

    act = defined.get("act")
    if callable(act):
        batched = Batched(act, defined.get("new_notes") if keeps_notes else None)
        batched.action_probabilities = state_probabilities
        return batched

    place = defined.get("place")
    call = defined.get("call")
    if callable(place) and callable(call):
        one_by_one = OneByOne(lambda rules: _Functions(place, call))
        if state_probabilities is not None:  # Like `place` and `call`, it is shown one game.
            one_by_one.action_probabilities = lambda games: list(map(state_probabilities, games))
        return one_by_one

    bot_class = defined.get("Bot")
    if isinstance(bot_class, type) and not bot_class.__module__.startswith("splunk_env"):
        return _program_of_class(bot_class, view, keeps_notes)

    missing = "call" if callable(place) else "place"
    raise BadAnswer(
        f"has no {missing}(); "
        "define place(view) and call(view), a class Bot with both, or act(view, rng)"
    )


def illegal_rows(actions: Actions, pending: Actions, stacks: int) -> Indices:
    """The rows whose action is illegal, given `actions` and a view's `pending`, both `[B]`."""
    pass_action = stacks + 1
    out_of_range = (actions < 0) | (actions > pass_action)
    places = actions < stacks
    must_place = pending == PLACING
    return np.flatnonzero(out_of_range | (places != must_place))


@cache
def illegal_bytes(stacks: int) -> Flags:
    """Whether each int8 action is illegal, `[S + 1, 256]`. Index it by `[pending, action]`."""
    table = np.ones((stacks + 1, 256), np.bool_)
    table[:, : stacks + 2] = ~action_masks(stacks)
    return table


def _program_of_class(bot_class: type, view: str, keeps_notes: bool) -> OneByOne:
    for method in ("place", "call"):
        if not callable(getattr(bot_class, method, None)):
            raise BadAnswer(f"has a class Bot with no {method}(); define {method}(self, view)")
    if not keeps_notes:
        raise BadAnswer("hides its class; write class Bot at the top level, with no act or place")
    _check_view(getattr(bot_class, "view", None), view)
    return OneByOne(constructor_of(bot_class))


def _check_view(requested: object, outlined: str) -> None:
    """Refuse a `view` that is misspelled, or that was set in a way the outline could not see."""
    if isinstance(requested, str) and requested.lower() != outlined:
        raise BadAnswer(
            f'sets view = "{requested[:20]}"; write view = "recall" as a plain line of its own file'
        )


def _moves_by_game(events: Events) -> Iterator[list[Events]]:
    """Turn padded `[B, K]` arrays into a list of moves for each game, with plain ints as fields."""
    is_move = events.seat >= 0
    columns = [column[is_move].tolist() for column in events]
    all_moves = list(map(Events, *columns))
    ends = is_move.sum(axis=1).cumsum().tolist()
    return (all_moves[start:end] for start, end in pairwise([0, *ends]))
