"""What a bot's file defines, once it has been run: an `act`, two functions, or a class."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import repeat
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from splunk_agents.user.faults import BadAnswer, bad_answer
from splunk_agents.user.functions import decide, function_for
from splunk_env.bots.notes import NewNotes, Notes
from splunk_env.bots.protocol import Actions
from splunk_env.events import Events
from splunk_env.game import why_illegal
from splunk_env.rules import Rules
from splunk_env.support.arrays import Indices, integer_array
from splunk_env.support.errors import InputError
from splunk_env.view import PLACING, GameView, View

Turn = tuple[GameView, int, Iterable[Events]]


class News(NamedTuple):
    """What a bot that keeps notes is sent with a view.

    Attributes:
        slots: Which notes go with each game of the view.
        events: The moves in each, since the bot's last decision there.
        ended: The slots whose games have ended since the last view. Some may hold new ones.
    """

    slots: Indices
    events: Events
    ended: Indices


class Batched:
    """An `act` for many games at once. `running` names the function that was called last."""

    warnings: Sequence[str] = ()

    def __init__(self, act: Callable[..., Any], new_notes: NewNotes | None = None) -> None:
        self._act, self._notes, self.running = act, new_notes and Notes(new_notes), "act()"

    def decide(self, view: View, rng: np.random.Generator, news: News | None) -> Actions:
        """Raises `BadAnswer` for anything but a move in every game."""
        pending, rules = view.pending.copy(), view.rules
        if self._notes and news:
            self.running = "new_notes()"
            self._notes.end(news.ended)
            self._notes.begin(news.slots, rules)
            self.running = "act()"
            with self._notes.of(news.slots) as notes:
                answer = self._act(view, rng, notes, news.events)
        else:
            answer = self._act(view, rng)
        try:
            actions = integer_array("actions", answer, len(pending))
        except InputError:
            raise bad_answer(answer, "an integer array with one action for each game") from None
        if len(wrong := illegal_rows(actions, pending, rules.stacks)):
            why = why_illegal(int(actions[wrong[0]]), int(pending[wrong[0]]), rules)
            raise BadAnswer(f"chose badly: {why}", int(wrong[0]))
        return actions


class OneByOne:
    """A `place` and a `call` for one game, on an object that `new_player` makes for each slot."""

    warnings: Sequence[str] = ()

    def __init__(self, new_player: Callable[[Rules], Any]) -> None:
        self._new_player, self._players, self.running = new_player, dict[int, Any](), ""

    def turns(self, view: View, news: News | None) -> Iterator[Turn]:
        """The arguments of `decide`, for each game."""
        if not news:
            return zip(view, repeat(0), repeat(()))
        for slot in news.ended.tolist():
            self._players.pop(slot, None)
        played = news.events.seat >= 0
        moves = list(map(Events, *(field[played].tolist() for field in news.events)))
        ends = played.sum(axis=1).cumsum().tolist()
        by_game = (moves[start:end] for start, end in zip([0, *ends], ends, strict=False))
        return zip(view, news.slots.tolist(), by_game, strict=True)

    def decide(self, view: GameView, slot: int, moves: Iterable[Events]) -> int:
        """Raises `BadAnswer` for anything but a move."""
        if (player := self._players.get(slot)) is None:
            self.running = "Bot()"
            player = self._players[slot] = self._new_player(view.rules)
        if moves and hasattr(player, "see"):
            self.running = "see()"
            for move in moves:
                player.see(move)
        self.running = function_for(view.pending)
        return decide(player.place, player.call, view)


Program = Batched | OneByOne


def program_of(defined: Mapping[str, Any], view: str, keeps_notes: bool) -> Program:
    """The bot among the names that a file has `defined`, whose outline gave the other two."""
    act, place, call, kind = map(defined.get, ("act", "place", "call", "Bot"))
    _check_view(defined.get("view"), view)
    if callable(act):
        return Batched(act, defined.get("new_notes") if keeps_notes else None)
    if callable(place) and callable(call):
        return OneByOne(lambda _: SimpleNamespace(place=place, call=call))
    if not isinstance(kind, type) or kind.__module__.startswith("splunk_env"):
        raise BadAnswer(
            f"has no {'call' if callable(place) else 'place'}(); "
            "define place(view) and call(view), a class Bot with both, or act(view, rng)"
        )
    for method in ("place", "call"):
        if not callable(getattr(kind, method, None)):
            raise BadAnswer(f"has a class Bot with no {method}(); define {method}(self, view)")
    if not keeps_notes:
        raise BadAnswer("hides its class; write class Bot at the top level, with no act or place")
    _check_view(getattr(kind, "view", None), view)
    if "rules" in inspect.signature(kind).parameters:
        return OneByOne(lambda rules: kind(rules=rules))
    return OneByOne(lambda _: kind())


def illegal_rows(actions: Actions, pending: Actions, stacks: int) -> Actions:
    """The games that cannot play their action."""
    wrong = (actions < 0) | (actions > stacks + 1) | ((actions < stacks) != (pending == PLACING))
    return np.flatnonzero(wrong)


def _check_view(asked: object, outlined: str) -> None:
    if isinstance(asked, str) and asked.lower() != outlined:
        raise BadAnswer(
            f'sets view = "{asked[:20]}"; write view = "recall" as a plain line of its own file'
        )
