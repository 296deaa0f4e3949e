"""The `solver` bot, which plays the action with the highest win probability in the solved game."""

import warnings
from dataclasses import astuple, dataclass
from functools import partial

import numpy as np

from splunk_agents.solver.cache import VERSION, check_solvable, solution
from splunk_agents.solver.deck_correction import DeckCorrection
from splunk_agents.solver.model import (
    DEFAULT_PRECISION,
    Precision,
    Probabilities,
    check_precision,
    model_of,
)
from splunk_agents.solver.solved import checked_positions
from splunk_env.bots.names import bot_options
from splunk_env.bots.protocol import Actions, digest
from splunk_env.rules import Rules
from splunk_env.support.errors import check_choice, located
from splunk_env.view import PLACING, GameView, View

TIE = 1e-8
"""Win probabilities that differ by less than this are taken to be equal."""


@dataclass(frozen=True)
class Solver:
    """Plays best for independent draws, so it counts no cards.

    The bot holds no table, which makes it cheap to send to another process. Each process loads the
    table from the cache on first use.

    Attributes:
        name: What results and records call it.
        precision: The precision of its table, as for `solution`.
        worth: Its correction for the real deck, if it has one.
    """

    name: str = "solver"
    precision: Precision | None = None
    worth: DeckCorrection | None = None

    @property
    def fingerprint(self) -> str:
        precision = self.precision or f"exact or {DEFAULT_PRECISION}"
        correction = None if self.worth is None else astuple(self.worth)
        return digest("solver", VERSION, precision, correction)

    def act(self, view: View, rng: np.random.Generator) -> Actions:
        solved = solution(view.rules, self.precision)
        return best_actions(solved.win_chances(view, self.worth), view)


def win_chances(view: View | GameView, precision: Precision | None = None) -> Probabilities:
    """Return the solver's win probability for whoever acts, after each action.

    The figures assume independent draws, no turn cap, and the best play by both players from then
    on. The view's rules are solved first, unless their solution is in the cache.

    Args:
        view: B games. A `GameView` is a batch of one.
        precision: `"exact"` or a number from 1 to 30, as for `solution`.

    Returns:
        An array `[B, S + 2]` with a column for each stack, then call, then pass. Illegal actions
        are NaN. In a game that has been won, every placement has the final result.

    Raises:
        InputError: The view shows a position that no game can have, the precision is not valid, or
            the rules are too large to solve.
    """
    view = checked_positions(view)  # A bad view is refused before the wait for a solution.
    return solution(view.rules, precision).win_chances(view)


def best_actions(probabilities: Probabilities, view: View) -> Actions:
    """Choose the best action in each game, `[B]`, from their win probabilities, `[B, S + 2]`.

    Placing a card on an empty stack and calling it straight back can tie with a move that makes
    progress, and would then be repeated for ever. So ties go to a pass, or to a stack with cards.
    """
    rules = view.rules
    calls = probabilities[:, rules.call_action] > probabilities[:, rules.pass_action] + TIE
    call_or_pass = np.where(calls, rules.call_action, rules.pass_action)
    placement_scores = probabilities[:, : rules.stacks] + TIE * (view.heights > 0)
    return np.where(view.pending == PLACING, placement_scores.argmax(axis=1), call_or_pass)


def losses(probabilities: Probabilities, actions: Actions) -> Probabilities:
    """Return the win probability that each of `actions` gives up against the best action, `[B]`.

    `probabilities` is `[B, S + 2]`. An action that ties with the best loses exactly 0.
    """
    best = np.fmax.reduce(probabilities, axis=1)  # This ignores the NaNs of illegal actions.
    lost = best - probabilities[np.arange(len(probabilities)), actions]
    # `best_actions` may itself give up `TIE`, so the margin here is wider.
    return np.where(lost > 2 * TIE, lost, 0.0)


def solver_bot(name: str, rules: Rules, *, progress: bool = True) -> Solver:
    """Make the bot `solver` from a name that may have the options `precision` and `draws`.

    Rules that are too large to solve are refused here, but solving waits for the bot's first move.
    The exception is `draws=deck`, whose correction is fitted here and needs the solution.
    """
    options = bot_options(name, known=["precision", "draws"])
    with located(f'bot "{name}"'):
        precision = check_precision(options.get("precision"))
        draws = options.get("draws", "independent").lower()
        check_choice("draws", draws, ("independent", "deck"))
        model = model_of(rules, precision)
        check_solvable(model)

    if draws == "independent":
        return Solver(name, precision)
    if rules.draws == "independent":
        warnings.warn(
            f'bot "{name}": draws=deck has no effect, because these rules have independent draws; '
            "leave that option out",
            stacklevel=4,
        )
        return Solver(name, precision)

    from splunk_agents.solver.fitting import cached_correction  # Loads the engine.

    make_bot = partial(Solver, name, precision)
    return make_bot(cached_correction(model, make_bot, progress))
