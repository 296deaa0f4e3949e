"""Makes a bot from two plain functions, which each see one game at a time."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice

import numpy as np

from splunk_agents.user.faults import BadAnswer, BotError, bad_answer, fault_of, quits_debugger
from splunk_agents.user.fingerprints import fingerprint_of_code
from splunk_agents.user.seeding import draw_seed, preserved_globals, seed_globals
from splunk_env.bots.protocol import Actions, Bot, view_for
from splunk_env.support.arrays import Bytes
from splunk_env.support.errors import InputError, shown
from splunk_env.view import PLACING, GameView, View, check_view

Function = Callable[[GameView], object]
"""A user's `place` or `call`. It might return anything, so `decide` checks the answer."""

_RECALL_ADVICE = 'pass view="recall" to bot_from_functions'


def bot_from_functions(
    place: Function, call: Function, *, name: str = "functions", view: str = "table"
) -> Bot:
    """Make a bot from two functions. This is the easiest way to write a bot in a notebook.

    The functions run in this process, so `print` and `breakpoint()` work. If one of them raises or
    returns an illegal move, the bot raises an `InputError` that shows the position. `random` and
    `numpy.random` are seeded while the functions run, and restored afterwards.

    Args:
        place: Takes a `GameView`, and returns the number of the stack that gets the next card.
        call: Takes a `GameView`, and returns `True` to call or `False` to pass.
        name: The bot's name in results and records.
        view: `"table"`, or `"recall"` if the functions read `view.recall`.

    Returns:
        A bot that can be passed to `match`, `tournament` or an environment.

    Raises:
        InputError: If `place` or `call` is not a function, or `view` is unknown.
    """
    for role, function in (("place", place), ("call", call)):
        if not callable(function):
            raise InputError(f"{role} must be a function of a view, not {shown(function)}")
    return FunctionBot(place, call, name, check_view(view))


@dataclass(frozen=True)
class FunctionBot:
    """The bot that `bot_from_functions` returns."""

    place: Function
    call: Function
    name: str
    view: str

    @property
    def fingerprint(self) -> str | None:
        """A hash of the functions' code and data, or `None` if they might read a file."""
        return fingerprint_of_code(self.place, self.call, self.view)

    def act(self, view: View, rng: np.random.Generator) -> Actions:
        """Ask the functions about each game in turn, and return the actions, `[B]`."""
        with preserved_globals():
            return self.act_in_parts(view, [(len(view), rng)])

    def act_in_parts(self, view: View, parts: Iterable[tuple[int, np.random.Generator]]) -> Bytes:
        """As `act`, for consecutive parts of `view` that each have a size and a generator.

        The caller must restore the global generators afterwards. That is slow, so it is worth
        doing just once for many calls.
        """
        games = iter(view_for(self, view))
        actions: list[int] = []
        for size, rng in parts:
            seed_globals(draw_seed(rng))
            actions += map(self._act_in, islice(games, size))
        return np.array(actions, np.int8)

    def _act_in(self, game: GameView) -> int:
        try:
            return decide(self.place, self.call, game)
        except (Exception, SystemExit) as error:
            if quits_debugger(error):
                raise KeyboardInterrupt from None
            fault = fault_of(error, function_for(game.pending), for_recall=_RECALL_ADVICE)
            cause = None if isinstance(error, BadAnswer) else error
            raise BotError(self.name, fault, game) from cause


def decide(place: Function, call: Function, view: GameView) -> int:
    """Ask whichever function the position needs, and turn its answer into an action.

    Raises:
        BadAnswer: If the answer is not a legal move.
    """
    stacks = len(view.totals)
    if view.pending == PLACING:
        answer = place(view)
        # `isinstance(answer, int)` would accept True and False.
        if (type(answer) is int or isinstance(answer, np.integer)) and 0 <= answer < stacks:
            return int(answer)
        raise bad_answer(answer, f"a stack's number, from 0 to {stacks - 1}")

    answer = call(view)
    if isinstance(answer, (int, np.bool_, np.integer)) and answer in (0, 1):
        call_action = stacks
        pass_action = stacks + 1
        return call_action if answer else pass_action
    raise bad_answer(answer, "True to call or False to pass")


def function_for(pending: int) -> str:
    """The name, for messages, of the function that decides when a view has this `pending`."""
    return "place()" if pending == PLACING else "call()"
