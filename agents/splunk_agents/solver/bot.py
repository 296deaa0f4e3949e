"""The `solver` bot."""

from dataclasses import astuple, dataclass
from functools import partial

import numpy as np

from splunk_agents.solver.cache import VERSION, check_solvable, solution
from splunk_agents.solver.model import (
    DEFAULT_PRECISION,
    Chances,
    Precision,
    check_precision,
    model_of,
)
from splunk_agents.solver.worth import Worth
from splunk_env.bots.names import bot_options
from splunk_env.bots.protocol import Actions, digest
from splunk_env.rules import Rules
from splunk_env.support.errors import check_choice, located
from splunk_env.view import PLACING, View

TIE = 1e-8
"""Win chances that differ by less than this are taken to be equal."""


@dataclass(frozen=True)
class Solver:
    """Plays the action with the best win chance under independent draws, so it counts no cards.

    With a `worth`, it also allows for the cards that a call moves on the real deck.
    It holds no table, and is cheap to send to another process: each loads its own on first use.
    """

    name: str = "solver"
    precision: Precision | None = None
    worth: Worth | None = None

    @property
    def fingerprint(self) -> str:
        precision = self.precision or f"exact or {DEFAULT_PRECISION}"
        return digest("solver", VERSION, precision, self.worth and astuple(self.worth))

    def act(self, view: View, rng: np.random.Generator) -> Actions:
        solved = solution(view.rules, self.precision)
        return best_actions(solved.win_chances(view, self.worth), view)


def win_chances(view: View, precision: Precision | None = None) -> Chances:
    """The win chance of whoever acts after each action, `[B, S + 2]`. Illegal ones are NaN.

    It assumes independent draws, no turn cap and the best play by both from then on. In a game
    that has been won, every placement has the final result. The rules are solved if need be.
    """
    return solution(view.rules, precision).win_chances(view)


def best_actions(chances: Chances, view: View) -> Actions:
    """The best action in each game, `[B]`.

    A card placed on an empty stack and called straight back can tie with a move that makes
    headway, and would then be repeated for ever. So ties go to a pass, and to a stack with cards.
    """
    call, stay = view.rules.call_action, view.rules.pass_action
    calls = np.where(chances[:, call] > chances[:, stay] + TIE, call, stay)
    places = (chances[:, :call] + TIE * (view.heights > 0)).argmax(axis=1)
    return np.where(view.pending == PLACING, places, calls)


def losses(chances: Chances, actions: Actions) -> Chances:
    """The win chance that each of `actions` gives up against the best one, `[B]`."""
    lost = np.fmax.reduce(chances, axis=1) - chances[np.arange(len(chances)), actions]
    return np.where(lost > 2 * TIE, lost, 0.0)


def solver_bot(name: str, rules: Rules, *, progress: bool = True) -> Solver:
    """The bot `solver`, with the options `precision` and `draws`.

    Rules too large to solve are refused now. With `draws=deck` they are also solved now, and the
    worth of cards is fitted, unless the rules themselves have independent draws.
    """
    options = bot_options(name, known=["precision", "draws"])
    with located(f'bot "{name}"'):
        precision = check_precision(options.get("precision"))
        draws = options.get("draws", "independent").lower()
        check_choice("draws", draws, ("independent", "deck"))
        check_solvable(model := model_of(rules, precision))
    solver = partial(Solver, name, precision)
    if "independent" in (draws, rules.draws):
        return solver()
    from splunk_agents.solver.fitting import fitted_worth

    return solver(fitted_worth(model, solver, progress))
