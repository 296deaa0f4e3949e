"""Hints and a review, in words for the person at the terminal."""

import numpy as np

from splunk_agents import load_bot
from splunk_agents.judges import Judge, best_actions
from splunk_env.game import Game
from splunk_env.records import action_letters
from splunk_env.view import View
from splunk_experiments.analysis.accounts import Mistake, PlayerReview
from splunk_experiments.analysis.judging import action_name


def hint(game: Game, judge: Judge | None) -> str:
    """Advice for whoever acts: the judge's or, without one, the search's."""
    rules, view = game.rules, View.of([game.view(view=judge.view if judge else "recall")])
    if judge is None:
        (best,) = load_bot("search", rules).act(view, np.random.default_rng(0))
        return f"Hint: {action_name(best, rules)}, from looking a few turns ahead."
    chances = judge.win_chances(view)
    each = zip(action_letters(rules), chances[0], strict=True)
    listed = "  ".join(f"[{key}] {chance:.1%}" for key, chance in each if not np.isnan(chance))
    return f"Hint: {action_name(best_actions(chances, view)[0], rules)}. Win chances: {listed}"


def review_in_words(review: PlayerReview, judge: Judge) -> list[str]:
    """A person's review of one game, as paragraphs."""
    if not review.mistakes:
        return [f"Review: the {judge.name} would not improve on any move of yours. {judge.caveat}"]
    return [
        f"Review: {review.mistakes} of your {review.decisions} moves gave away win chance, "
        f"{review.loss_per_game:.1%} in all: {review.placing:.1%} in placing, "
        f"{review.early_calls:.1%} in calls and {review.late_calls:.1%} in passes. The worst:",
        *map(_mistake, review.worst),
        judge.caveat,
    ]


def _mistake(mistake: Mistake) -> str:
    view = mistake.view
    totals = (f">{t}<" if stack == view.pending else str(t) for stack, t in enumerate(view.totals))
    return (
        f"  Turn {mistake.turn}, with totals {' '.join(totals)} and {view.stock} cards against "
        f'{view.opponent_stock}:\n    "{mistake.best}" was {mistake.loss:.2%} better than '
        f'"{mistake.played}".'
    )
