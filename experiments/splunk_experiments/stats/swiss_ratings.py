"""Bradley–Terry ratings for a Swiss tournament, in which earlier results chose the pairings.

The usual fit goes wrong there. A bot that was lucky is next paired with another lucky bot, and
their even score seems to confirm both ratings. So maximum likelihood spreads the field too widely,
even with Firth's correction, and its intervals miss the truth too often.

A Bayesian fit is not misled by how the pairings were chosen, provided that its prior describes the
field. We use a normal prior whose spread is estimated from the games (*empirical Bayes*). That fit
has the opposite fault: it pulls an exceptional bot too far towards the middle.

So we make both fits. A rating is halfway between them, and its interval covers the intervals of
both. With many games the two fits agree, and this is the textbook interval.

Each round has its own deals, so a bot's pairings do not share their luck, and the variances can
come from the model. They are scaled up if the results vary more than it expects (`_dispersion`).

In the shapes below, N is the number of bots and P is the number of pairings.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from splunk_env.support.arrays import Indices
from splunk_experiments.stats.bradley_terry import ELO_PER_STRENGTH, Model, Numbers
from splunk_experiments.stats.ratings import Ratings
from splunk_experiments.stats.scores import Z_95

# These are standard deviations of priors, in Elo.
_TYPICAL_SPREAD = 400.0
_VAGUE_SPREAD = 2000.0  # It only keeps the fit defined while some groups of bots have not met.

_SPREAD_UPDATES = 6


def provisional_elo(bots: int, pairs: Indices, points: NDArray[np.int8]) -> Numbers:
    """Quick ratings by which to pair the next round, `[N]`. A bot without games is rated 0.

    The arguments are those of `rate_swiss`.
    """
    if not len(pairs):
        return np.zeros(bots)
    return ELO_PER_STRENGTH * _with_typical_prior(bots, pairs, points).strengths


def rate_swiss(bots: int, pairs: Indices, points: NDArray[np.int8], anchor: int | None) -> Ratings:
    """Rate the bots. Those that no chain of pairings links get very wide intervals.

    Args:
        bots: How many bots there are.
        pairs: `[P, 2]`, the indices of the two bots in each pairing.
        points: `[P, deals]`, the half points (0 to 4) that the first bot took from each deal.
        anchor: The index of the bot that is rated 0. Without one, the mean rating is 0.
    """
    if not len(pairs):
        margins = np.full(bots, Z_95 * _VAGUE_SPREAD)
        return Ratings(np.zeros(bots), np.stack([-margins, margins]))
    start = _with_typical_prior(bots, pairs, points)
    firth = replace(start, prior_precision=_precision(_VAGUE_SPREAD)).fitted_by_firth()
    # Games that vary twice as much as the model expects count as half as many.
    weights = firth.weights / _dispersion(firth, points)
    # Firth's fit spreads the field outwards, and the Bayesian fit pulls it inwards.
    outer = _ratings_of(replace(firth, weights=weights), anchor)
    inner = _ratings_of(_with_estimated_prior(replace(start, weights=weights)), anchor)

    low = np.minimum(inner.interval[0], outer.interval[0])
    high = np.maximum(inner.interval[1], outer.interval[1])
    return Ratings((inner.elo + outer.elo) / 2, np.stack([low, high]))


def _precision(spread: float) -> float:
    """The `prior_precision` that stands for a standard deviation in Elo."""
    return (ELO_PER_STRENGTH / spread) ** 2


def _with_typical_prior(bots: int, pairs: Indices, points: NDArray[np.int8]) -> Model:
    model = Model.of(bots, pairs, points, played=np.ones(len(pairs), np.bool_))
    no_draws = np.zeros(len(pairs))
    precision = _precision(_TYPICAL_SPREAD)
    return replace(model, virtual_draws=no_draws, prior_precision=precision).fitted()


def _with_estimated_prior(model: Model) -> Model:
    """Fit the strengths and the prior's spread in turn, by expectation–maximisation."""
    bots = len(model.strengths)
    for _ in range(_SPREAD_UPDATES):
        squares = model.strengths @ model.strengths + _variances(model, anchor=None).sum()
        # If every pairing was one-sided, the estimate would grow without end.
        precision = max((bots - 1) / squares, _precision(_VAGUE_SPREAD))
        model = replace(model, prior_precision=precision).fitted()
    return model


def _ratings_of(model: Model, anchor: int | None) -> Ratings:
    """The model's strengths in Elo, with Wald's intervals."""
    origin = model.strengths.mean() if anchor is None else model.strengths[anchor]
    elo = ELO_PER_STRENGTH * (model.strengths - origin)
    margins = ELO_PER_STRENGTH * Z_95 * np.sqrt(_variances(model, anchor))
    return Ratings(elo, np.stack([elo - margins, elo + margins]))


def _variances(model: Model, anchor: int | None) -> Numbers:
    """The variance of each bot's gap to the anchor, or to the mean, `[N]`."""
    covariance = model.response()
    if anchor is None:
        with_origin = covariance.mean(axis=1)
        of_origin = covariance.mean()
    else:
        with_origin = covariance[:, anchor]
        of_origin = covariance[anchor, anchor]
    variances: Numbers = np.maximum(covariance.diagonal() - 2 * with_origin + of_origin, 0)
    return variances


def _dispersion(model: Model, points: NDArray[np.int8]) -> float:
    """How many times as much the results vary as independent games would. It is at least 1.

    They can vary more in two ways. A deal may decide both of its games, which shows within each
    pairing. And a bot may do better against some opponents than its rating says, which shows
    between the pairings. Its rating then depends on which opponents it happened to meet.
    """
    return max(1.0, _dispersion_of_deals(points), _dispersion_of_pairings(model))


def _dispersion_of_deals(points: NDArray[np.int8]) -> float:
    counts = np.array([np.bincount(row, minlength=5) for row in points])  # [P, 5]
    deals = points.shape[1]
    deal_points = np.arange(5) / 2
    totals = counts @ deal_points
    observed = (counts @ deal_points**2 - totals**2 / deals).sum()
    # This is what the squared deviations would add up to if each pairing's wins and losses were
    # shuffled among its deals.
    games = 2 * deals
    expected = (totals * (games - totals)).sum() * (deals - 1) / (deals * (games - 1))
    return float(observed / expected) if expected > 0 else 1.0


def _dispersion_of_pairings(model: Model) -> float:
    """Pearson's estimate, pooled so that one upset in a lopsided pairing cannot dominate it."""
    residuals = model.points - model.games * expit(model.design @ model.strengths)
    # The fit has absorbed a share of each residual, which is the pairing's leverage.
    expected = (model.games * model.game_variances()) @ (1 - model.leverages())
    # The 1 stands for one ordinary residual, and keeps the ratio steady when few are left.
    return float((residuals @ residuals + 1) / (expected + 1))
