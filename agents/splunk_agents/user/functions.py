"""Two plain functions as a bot."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from splunk_agents.user.faults import BadAnswer, BotError, bad_answer, fault_of, quits_debugger
from splunk_agents.user.fingerprints import fingerprint_of_code
from splunk_agents.user.seeding import draw_seed, seeded_globals
from splunk_env.bots.protocol import Actions, Bot, view_for
from splunk_env.support.errors import InputError, shown
from splunk_env.view import PLACING, GameView, View, check_view

Function = Callable[[GameView], Any]


def bot_from_functions(
    place: Function, call: Function, *, name: str = "functions", view: str = "table"
) -> Bot:
    """A bot from `place(view) -> int` and `call(view) -> bool`, which each see one `GameView`.

    They run in this process, so `print` and `breakpoint()` work, and a failure raises an error
    that shows the position. `random` and `numpy.random` are seeded for them, and then put back.
    """
    for role, function in (("place", place), ("call", call)):
        if not callable(function):
            raise InputError(f"{role} must be a function of a view, not {shown(function)}")
    return FunctionBot(place, call, name, check_view(view))


@dataclass(frozen=True)
class FunctionBot:
    place: Function
    call: Function
    name: str
    view: str

    @property
    def fingerprint(self) -> str | None:
        return fingerprint_of_code(self.place, self.call, self.view)

    def act(self, view: View, rng: np.random.Generator) -> Actions:
        actions = []
        with seeded_globals(draw_seed(rng)):
            for game in view_for(self, view):
                try:
                    actions.append(decide(self.place, self.call, game))
                except (Exception, SystemExit) as error:
                    if quits_debugger(error):
                        raise KeyboardInterrupt from None
                    fix = 'pass view="recall" to bot_from_functions'
                    fault = fault_of(error, function_for(game.pending), for_recall=fix)
                    cause = None if isinstance(error, BadAnswer) else error
                    raise BotError(self.name, fault, game) from cause
        return np.array(actions, np.int8)


def decide(place: Function, call: Function, view: GameView) -> int:
    """The action that the functions choose. Raises `BadAnswer` for anything but a move."""
    stacks = len(view.totals)
    if view.pending == PLACING:
        answer = place(view)
        if (type(answer) is int or isinstance(answer, np.integer)) and 0 <= answer < stacks:
            return int(answer)
        wanted = f"a stack's number, from 0 to {stacks - 1}"
    else:
        answer = call(view)
        if isinstance(answer, (int, np.bool_, np.integer)) and answer in (0, 1):
            return stacks if answer else stacks + 1
        wanted = "True to call or False to pass"
    raise bad_answer(answer, wanted)


def function_for(pending: int) -> str:
    """Which of the two functions is asked in a position."""
    return "place()" if pending == PLACING else "call()"
