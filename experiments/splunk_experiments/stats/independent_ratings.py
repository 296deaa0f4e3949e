"""Elo ratings from pairings that each played deals of their own, in any number.

No two pairings share a deal, so their results are independent. A rating's variance is then a sum
over the pairings: the variance of the pairing's points, times the square of how far one point moves
the rating. This is the sandwich estimator. It measures each pairing's variance from its own deals,
so it holds even where the Bradley–Terry model fits badly, as it does when a weak bot takes the same
few lucky games from every strong one.

The numbers of deals must not depend on the results. In the shapes below, N is the number of bots
and P is the number of pairings.
"""

from dataclasses import replace

import numpy as np

from splunk_env.support.arrays import Indices
from splunk_experiments.stats.bradley_terry import ELO_PER_STRENGTH, Model, Numbers
from splunk_experiments.stats.ratings import Ratings
from splunk_experiments.stats.scores import DEAL_SCORES, Z_95, Counts

_DEAL_POINTS = 2 * DEAL_SCORES


def rate_independent(pairs: Indices, counts: Counts, anchor: int, weights: Numbers) -> Ratings:
    """Rate the bots by Firth's bias-reduced fit.

    Args:
        pairs: `[P, 2]`, the indices of the two bots in each pairing. They must link all the bots.
        counts: `[P, 5]`, the pentanomial of each pairing's first bot, from two deals or more. That
            is the number of deals from which it took 0, 1/2, 1, 3/2 and 2 points.
        anchor: The index of the bot that is rated 0.
        weights: `[P]`, how much one game counts in each pairing.
    """
    bots = int(pairs.max()) + 1
    no_results = np.zeros((len(pairs), 0), np.int8)
    model = replace(
        Model.of(bots, pairs, no_results, played=np.ones(len(pairs), np.bool_)),
        weights=weights,
        points=counts @ _DEAL_POINTS,
        games=2 * counts.sum(axis=1),
    )
    model = model.fitted().fitted_by_firth()

    response = model.response()
    shift_per_point = weights[:, None] * (model.design @ (response - response[anchor]).T)  # [P, N]
    # The virtual draws give a width even to a pairing whose deals all came out the same. Each
    # counts as half a win and half a loss, so at an expected score p its mean squared error is
    # ((1 - p)² + p²) / 2, which equals 0.5 - p(1 - p).
    virtual_variances = model.virtual_draws * (0.5 - model.game_variances())
    variances = (_variances_of_points(counts) + virtual_variances) @ shift_per_point**2
    margins = Z_95 * np.sqrt(variances)

    ratings = model.strengths - model.strengths[anchor]
    interval = np.stack([ratings - margins, ratings + margins])
    return Ratings(ELO_PER_STRENGTH * ratings, ELO_PER_STRENGTH * interval)


def _variances_of_points(counts: Counts) -> Numbers:
    """The variance of each pairing's total points, `[P]`, with the deal as the sample."""
    deals = counts.sum(axis=1)
    mean_points = counts @ _DEAL_POINTS / deals
    squares = (counts * (_DEAL_POINTS - mean_points[:, None]) ** 2).sum(axis=1)
    variances: Numbers = squares * deals / (deals - 1)
    return variances
