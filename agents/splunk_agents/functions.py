"""Two plain functions as a bot, and what counts as their failing."""

import random
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from splunk_env.bots import Actions, Bot, view_for
from splunk_env.errors import InputError, shown
from splunk_env.render import render_text
from splunk_env.view import PLACING, GameView, View, check_view

Function = Callable[[GameView], Any]

_OURS = str(Path(__file__).parent)


@dataclass(frozen=True)
class Fault:
    """Why a bot could not move, in one line. The other two fields are text, and may be empty."""

    reason: str
    traceback: str = ""
    position: str = ""


class BadAnswer(Exception):
    """A bot's function returned what is no move."""


class BotError(InputError):
    """A bot failed where it cannot forfeit."""

    def __init__(self, name: str, fault: Fault, position: GameView) -> None:
        super().__init__(name, fault, position)
        self.name, self.fault = name, replace(fault, position=render_text(position))

    def __str__(self) -> str:
        return f'bot "{self.name}": {self.fault.reason}\n{self.fault.position}'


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
    """See `bot_from_functions`."""

    place: Function
    call: Function
    name: str
    view: str

    def act(self, view: View, rng: np.random.Generator) -> Actions:
        actions = []
        with seeded_globals(draw_seed(rng)):
            for game in view_for(self, view):
                try:
                    actions.append(decide(self.place, self.call, game))
                except (Exception, SystemExit) as error:
                    fault = fault_of(error, function_for(game.pending))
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


def bad_answer(answer: object, wanted: str) -> BadAnswer:
    """The error for a function that returned `answer`."""
    hint = " (is a `return` missing?)" if answer is None else ""
    return BadAnswer(f"returned {shown(answer)}{hint}; return {wanted}")


def function_for(pending: int) -> str:
    """Which of the two functions is asked in a position."""
    return "place()" if pending == PLACING else "call()"


def fault_of(error: BaseException, culprit: str, *, traced: bool = True) -> Fault:
    """What to report of an `error` that came out of `culprit`."""
    if isinstance(error, BadAnswer):
        return Fault(f"{culprit} {error}")
    report = traceback.TracebackException.from_exception(error, limit=-20 if traced else 0)
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(_OURS)]
    text = "".join(report.format())
    summary = f"{type(error).__name__}: {report}".removesuffix(": ")
    return Fault(f"{culprit} raised {' '.join(summary[:200].split())}", text[-4000:] * traced)


def draw_seed(rng: np.random.Generator) -> int:
    """A seed that every generator takes."""
    return int(rng.integers(2**32))


@contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """Seed `random` and `numpy.random` for a user's code, and put them back afterwards."""
    python, numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
    seed_globals(seed)
    try:
        yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)  # noqa: NPY002


def seed_globals(seed: int) -> None:
    """Seed `random` and `numpy.random`."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
