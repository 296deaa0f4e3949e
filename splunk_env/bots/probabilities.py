"""A bot's policy: the probability with which it plays each action in a position.

A bot that uses randomness can state its policy, with a method `action_probabilities(view)`. A bot
that has no such method, or whose method returns `None`, is taken to be deterministic. That is
tested by asking it twice with different seeds. One sample of a random bot's moves would not do,
because that is a more predictable bot than the real one.
"""

import numpy as np

from splunk_env.bots.notes import refuse_notes
from splunk_env.bots.protocol import (
    Actions,
    Bot,
    Probabilities,
    digest,
    explain_recall,
    name_of,
    view_for,
)
from splunk_env.game import why_illegal
from splunk_env.support.arrays import integer_array
from splunk_env.support.errors import InputError, located, shown
from splunk_env.view import View

_ROUNDING = 1e-5  # A game's stated probabilities may miss a sum of 1 by this much.


def probabilities_of(bot: Bot, view: View) -> Probabilities:
    """Return the probabilities that `bot` states, or else 1 for the action that it plays.

    Raises:
        InputError: If the bot keeps notes, gives an invalid answer, or plays at random without
            stating its probabilities.
    """
    refuse_notes(bot, "an exact best response")
    view = view_for(bot, view)
    # Each batch has seeds of its own. That also catches a bot which tosses one coin for a batch.
    seed = int(digest(view.to_columns()), 16)
    first_rng, second_rng = np.random.default_rng(seed).spawn(2)

    state_probabilities = getattr(bot, "action_probabilities", None)
    stated = state_probabilities(_copy_of(view)) if state_probabilities else None
    if stated is None:
        actions = _legal_actions(bot, view, first_rng)
        if not np.array_equal(actions, _legal_actions(bot, view, second_rng)):
            raise InputError(
                f'bot "{name_of(bot)}" played two different moves in one position, so its policy '
                "is not known; give it action_probabilities(view), or learn a best response "
                "instead, with `splunk exploit BOT --out FOLDER` and no --exact"
            )
        return np.eye(view.rules.num_actions)[actions]

    with located(f'bot "{name_of(bot)}"'):
        probabilities = checked_probabilities(stated, view)
    _check_plays_as_stated(bot, view, probabilities, first_rng)
    return probabilities


def checked_probabilities(answer: object, view: View) -> Probabilities:
    """Return what `action_probabilities` answered as a new array whose rows sum to 1."""
    shape = (len(view), view.rules.num_actions)
    expected = f"action_probabilities must return numbers of shape {shape}"
    try:
        probabilities = np.array(answer, np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{expected}, not {shown(answer)}") from None
    if probabilities.shape != shape:
        raise InputError(f"{expected}, not of shape {probabilities.shape}")

    sums = probabilities.sum(axis=1)
    is_allowed = np.where(view.action_mask, probabilities >= 0, probabilities == 0)
    is_valid = is_allowed.all(axis=1) & (np.abs(sums - 1) <= _ROUNDING)
    if not is_valid.all():
        raise InputError(
            f"action_probabilities gave {probabilities[is_valid.argmin()].tolist()} in one game; "
            "give each illegal action 0, and the legal ones probabilities that add up to 1"
        )
    probabilities /= sums[:, None]
    return probabilities


def _check_plays_as_stated(
    bot: Bot, view: View, probabilities: Probabilities, rng: np.random.Generator
) -> None:
    """Refuse a bot whose `act` plays an action that it says it never plays."""
    rules_out_an_action = (view.action_mask & (probabilities == 0)).any()
    if not rules_out_an_action:
        return
    actions = _legal_actions(bot, view, rng)
    if not probabilities[np.arange(len(view)), actions].all():
        raise InputError(
            f'bot "{name_of(bot)}" played an action to which its action_probabilities gave 0; '
            "make them describe what it really plays"
        )


def _legal_actions(bot: Bot, view: View, rng: np.random.Generator) -> Actions:
    try:
        answer = bot.act(_copy_of(view), rng)
    except Exception as error:
        explain_recall(error)
        raise
    with located(f'bot "{name_of(bot)}"'):
        actions: Actions = integer_array("actions", answer, len(view)).copy()
        is_chosen = actions[:, None] == np.arange(view.rules.num_actions)
        is_legal = (is_chosen & view.action_mask).any(axis=1)
        if not is_legal.all():
            game = is_legal.argmin()
            raise InputError(why_illegal(int(actions[game]), int(view.pending[game]), view.rules))
    return actions


def _copy_of(view: View) -> View:
    """A bot may overwrite the arrays that it is given."""
    return View.of([view])
