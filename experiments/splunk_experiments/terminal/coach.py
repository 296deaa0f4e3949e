"""Hints and a review for somebody who is waiting, so from a table that takes seconds at most."""

from dataclasses import dataclass

import numpy as np

from splunk_agents import load_bot
from splunk_agents.solver.bot import best_actions, win_chances
from splunk_agents.solver.cache import is_stored
from splunk_agents.solver.model import DEFAULT_PRECISION, Precision, model_of
from splunk_env.game import Game
from splunk_env.records import action_letters
from splunk_env.rules import Rules
from splunk_env.view import View
from splunk_experiments.analysis.judging import action_name
from splunk_experiments.analysis.reviews import Mistake, PlayerReview

_QUICK_STATES = 5_000_000  # a preset has a few less at precision 5, and takes about six seconds
_QUICK_EXACT_STATES = 200_000  # an exact solution takes many more sweeps


@dataclass(frozen=True)
class Table:
    """One of the solver's tables.

    Attributes:
        stored: Whether it is solved already.
        rough: Whether it is coarser than the one that `splunk solve` makes.
    """

    precision: Precision
    stored: bool
    rough: bool

    @property
    def caveat(self) -> str:
        """How far to trust it."""
        rough = " Its figures are rough until you run `splunk solve` for these rules."
        return "The solver counts no cards." + rough * self.rough


def quick_table(rules: Rules) -> Table | None:
    """The finest table that is stored or soon solved, or `None` if these rules are too large."""
    usual = model_of(rules).precision
    for precision in (usual, *range(DEFAULT_PRECISION, 0, -1)):
        model = model_of(rules, precision)
        stored = is_stored(model)
        if stored or model.states <= (_QUICK_EXACT_STATES if model.exact else _QUICK_STATES):
            return Table(precision, stored, rough=precision != usual)
    return None


def hint(game: Game, table: Table | None) -> str:
    """Advice for whoever acts: the solver's or, without a table, the search's."""
    rules, view = game.rules, View.of([game.view(view="recall")])
    if table is None:
        (best,) = load_bot("search", rules).act(view, np.random.default_rng(0))
        return f"Hint: {action_name(best, rules)}, from looking a few turns ahead."
    chances = win_chances(view, table.precision)
    each = zip(action_letters(rules), chances[0], strict=True)
    listed = "  ".join(f"[{key}] {chance:.1%}" for key, chance in each if not np.isnan(chance))
    return f"Hint: {action_name(best_actions(chances, view)[0], rules)}. Win chances: {listed}"


def review_in_words(review: PlayerReview, table: Table) -> list[str]:
    """A person's review of one game, as paragraphs."""
    if not review.mistakes:
        return [f"Review: the solver would not improve on any move of yours. {table.caveat}"]
    return [
        f"Review: {review.mistakes} of your {review.decisions} moves gave away win chance, "
        f"{review.loss_per_game:.1%} in all: {review.placing:.1%} in placing, "
        f"{review.early_calls:.1%} in calls and {review.late_calls:.1%} in passes. The worst:",
        *map(_mistake, review.worst),
        table.caveat,
    ]


def _mistake(mistake: Mistake) -> str:
    view = mistake.view
    totals = (f">{t}<" if stack == view.pending else str(t) for stack, t in enumerate(view.totals))
    return (
        f"  Turn {mistake.turn}, with totals {' '.join(totals)} and {view.stock} cards against "
        f'{view.opponent_stock}:\n    "{mistake.best}" was {mistake.loss:.2%} better than '
        f'"{mistake.played}".'
    )
