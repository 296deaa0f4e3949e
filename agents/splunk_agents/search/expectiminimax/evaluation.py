"""The formula by which the bot `search` evaluates a position at the horizon.

The formula is a weighted sum, in cards, that is scaled to lie between -1 and 1. Its main term is
the placer's lead in material (see `position/state.py`). That lead starts as the plain difference in
size at the root, and only the cards that move during the search count with their own weights. The
other terms estimate what the next few cards could win or lose on the stacks:

- A stack's *stake* is what a call on it is worth: its height plus `extra_stake`.
- A card's *prize* on a stack is the stake times the probability that the card takes the stack over
  the limit. That probability is 0 or 1 unless the card or the base is unknown.

Under rules where the opponent is the caller, whoever takes a stack over the limit must pick it up,
so stakes and prizes are negative.
"""

from functools import cache
from typing import Annotated

import numpy as np

from splunk_agents.search.position.packed_cards import (
    CARD_CODES,
    UNKNOWN_CODE,
    first_card,
    nth_card,
)
from splunk_agents.search.position.state import MAX_TOTAL, TOTAL_CODES, Position, Stocks
from splunk_env.cards import MOST_POINTS
from splunk_env.recall import VALUES, pack_chances
from splunk_env.rules import LARGEST_PACK, Rules
from splunk_env.support.compiling import inlined
from splunk_env.support.structs import Array, Struct, array_of, dtype_of

_MAX_ESTIMATE = 0.999  # An estimate is never as good as a win, or as bad as a loss.
_SCALE_HEADROOM = 8  # The scale leaves room for a sum of this many cards more than the pack has.
_CURVE_CENTRE = 0.55  # The parabola of card weights is centred on 5.5 points.


class Weights(Struct):
    """The formula's tuned numbers. Most multiply the term that is described beside them."""

    tempo: float  # This is added for being the placer.
    extra_stake: float  # This is added to a stack's height to make its stake.
    top_prize: float  # The best prize of the placer's top card.
    second_prize: float  # The best prize of the placer's second card.
    better_prize: float  # The greater of those two.
    reply_prize: float  # The best prize of the opponent's top card. See `evaluate` for when.
    runner_up_reply_prize: float  # The second-best prize of the opponent's top card.
    spread: float  # How many more stacks go over with the opponent's top card than the placer's.
    top_card_weight: float  # The weight of the placer's top card minus that of the opponent's.
    card_slope: float  # These two shape the card weights. See `_card_weights`.
    card_curve: float


# A key is the rules' `caller` and `after_call`, and a row lists the fields of `Weights` in order.
# The weights were tuned by self-play with the usual deck, limit and number of stacks.
_WEIGHTS: dict[tuple[str, str], tuple[float, ...]] = {
    ("placer", "new_base"): (0.25, 1.2, 0.5, 0.15, 0.63, -0.04, -0.45, -0.14, 0.45, -0.44, -1.2),
    ("opponent", "new_base"): (0.5, 0.3, 1.36, 0.1, 0.2, -0.34, -0.22, 0.13, 0.65, 1.85, -1.9),
    ("placer", "empty"): (0.33, 0.55, 0.61, 0, 0.14, -0.5, -0.41, -0.13, 0.41, -0.82, -0.06),
    ("opponent", "empty"): (0.57, 0.48, 0.98, 0.05, 0.12, -0.33, -0.1, 0.22, 0.7, 1.09, -0.91),
}
# These are for a *blind* search, at whose root neither player's next card is known. They were
# tuned with independent draws.
_BLIND_WEIGHTS: dict[tuple[str, str], tuple[float, ...]] = {
    ("placer", "new_base"): (0.41, 1.54, 0.58, 0, 0, 0.12, -0.23, 0, 0, 0, 0),
    ("opponent", "new_base"): (0.32, 1.11, 0.39, 0, 0, -0.12, 0.03, 0, 0, 0, 0),
    ("placer", "empty"): (0.5, 2.35, 0.55, 0, 0, -0.1, 0.1, 0, 0, 0, 0),
    ("opponent", "empty"): (0.63, 0.69, 0.54, 0, 0, -0.19, -0.06, 0, 0, 0, 0),
}

USUAL, BLIND = 0, 1
"""The indices of the two formulas that `formulas_for` returns."""


class Formula(Struct):
    """One set of weights, with tables that are worked out in advance for one set of rules."""

    weights: Weights
    scale: float  # This turns a number of cards into a value.
    card_weights: Annotated[Array, array_of(np.float64, CARD_CODES)]
    stake_by_height: Annotated[Array, array_of(np.float64, 2 * LARGEST_PACK)]
    over_probability: Annotated[Array, array_of(np.float64, TOTAL_CODES, CARD_CODES)]
    """The probability that a stack with this total code is over the limit after this card."""


@inlined
def evaluate(formula: Formula, position: Position, stocks: Stocks) -> float:
    """Estimate the placer's value at the start of a turn, strictly between -1 and 1."""
    top_card = first_card(stocks.placer.cards)
    second_card = nth_card(stocks.placer.cards, 1)  # In a stock of one card, this reads as 0.
    reply_card = first_card(stocks.opponent.cards)

    top_prize = second_prize = reply_prize = runner_up_reply_prize = -np.inf
    spread = 0.0
    for i in range(position.stack_count):
        total_code = position.total_codes[i]
        stake = formula.stake_by_height[np.uint64(position.heights[i])]
        top_goes_over = formula.over_probability[total_code, top_card]
        second_goes_over = formula.over_probability[total_code, second_card]
        reply_goes_over = formula.over_probability[total_code, reply_card]
        top_prize = max(top_prize, top_goes_over * stake)
        second_prize = max(second_prize, second_goes_over * stake)
        reply = reply_goes_over * stake
        runner_up_reply_prize = max(runner_up_reply_prize, min(reply_prize, reply))
        reply_prize = max(reply_prize, reply)
        spread += reply_goes_over - top_goes_over

    weights = formula.weights
    weight_difference = formula.card_weights[top_card] - formula.card_weights[reply_card]
    material_terms = stocks.lead + weights.tempo + weights.top_card_weight * weight_difference
    placers_terms = (
        weights.top_prize * top_prize
        + weights.second_prize * second_prize
        + weights.better_prize * max(top_prize, second_prize)
    )
    # The opponent's best prize counts only if the placer's card need not cause a right call: it
    # takes no stack over or, where the opponent is the caller, it has a safe stack to go on.
    is_quiet = top_prize == 0
    opponents_terms = (
        weights.reply_prize * reply_prize * is_quiet
        + weights.runner_up_reply_prize * runner_up_reply_prize
        + weights.spread * spread
    )
    value = (material_terms + placers_terms + opponents_terms) * formula.scale
    return float(max(min(value, _MAX_ESTIMATE), -_MAX_ESTIMATE))


@cache
def formulas_for(rules: Rules) -> Array:
    """Return the `USUAL` and the `BLIND` `Formula` for these rules, `[2]`."""
    formulas = np.zeros(2, dtype_of(Formula))
    formulas["weights"][USUAL] = _WEIGHTS[rules.caller, rules.after_call]
    formulas["weights"][BLIND] = _BLIND_WEIGHTS[rules.caller, rules.after_call]
    formulas["scale"] = 1 / (len(rules.pack) + _SCALE_HEADROOM)
    formulas["over_probability"] = _over_probabilities(rules)
    sign = 1 if rules.caller == "placer" else -1
    heights = np.arange(2 * LARGEST_PACK)
    for formula in formulas:
        weights = formula["weights"]
        formula["stake_by_height"] = sign * (heights + weights["extra_stake"])
        formula["card_weights"] = _card_weights(rules, weights["card_slope"], weights["card_curve"])
    return formulas


def _card_weights(rules: Rules, slope: float, curve: float) -> Array:
    """Return `[CARD_CODES]` weights: a parabola in a card's points, with a mean of 1 in the pack.

    With independent draws nobody holds any particular card, so every weight is 1.
    """
    card_weights = np.ones(CARD_CODES)
    if rules.draws == "deck":
        scaled_points = np.arange(VALUES) / MOST_POINTS
        parabola = slope * scaled_points + curve * (scaled_points - _CURVE_CENTRE) ** 2
        card_weights[:VALUES] += parabola - parabola @ pack_chances(rules)
    return card_weights


def _over_probabilities(rules: Rules) -> Array:
    """Return `Formula.over_probability`, taking an unknown card as a draw from the whole pack."""
    pack_distribution = pack_chances(rules)
    distribution_by_code = dict(enumerate(np.eye(VALUES)))
    distribution_by_code[UNKNOWN_CODE] = pack_distribution

    base_known = np.zeros((MAX_TOTAL + 1, CARD_CODES))
    base_unknown = np.zeros((MAX_TOTAL + 1, CARD_CODES))
    for code, distribution in distribution_by_code.items():
        base_known[:, code] = _probability_over(rules.limit, distribution)
        with_base = np.convolve(distribution, pack_distribution)
        base_unknown[:, code] = _probability_over(rules.limit, with_base)
    return np.concatenate([base_known, base_unknown])


def _probability_over(limit: int, distribution: Array) -> Array:
    """For each total, give the probability of passing `limit` when these points are added."""
    new_totals = np.arange(MAX_TOTAL + 1)[:, np.newaxis] + np.arange(len(distribution))
    return np.asarray((new_totals > limit) @ distribution)
