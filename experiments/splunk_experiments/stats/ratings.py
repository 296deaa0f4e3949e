"""Bradley–Terry ratings on the Elo scale, with intervals that allow for shared deals.

These ratings are for pairings that were fixed in advance, as in a round robin or a gauntlet.
`bradley_terry` explains the model and its virtual draws. There are two fits:

- The *plain* fit has one virtual draw in every pairing.
- In a large field those draws add up, and pull every rating towards the middle. *Firth's*
  bias-reduced fit has only about one virtual draw for each bot. The intervals are laid around it.

The two fits usually agree, and the ratings are then the plain fit's, which is easy to reproduce
with other tools. If its bias would put any rating near an end of its interval, or outside it, all
the ratings are Firth's. In a round robin, both fits put the bots in the order of their scores.

The textbook interval assumes independent games, but all pairings play the same deals. So the
intervals use the sandwich estimator, with the deal as the sample (see `_margins`).

In the shapes below, N is the number of bots and P is the number of pairings.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import shortest_path
from scipy.special import stdtrit

from splunk_env.support.arrays import Indices
from splunk_experiments.stats.bradley_terry import ELO_PER_STRENGTH, Model, Numbers
from splunk_experiments.stats.scores import Z_95, Counts

# How far a plain rating may be from its interval's centre, as a share of the margin.
_MAX_BIAS = 0.8
_CHUNK_SIZE = 2**20  # How many results are worked on at a time, which limits the memory used.


class Ratings(NamedTuple):
    """Each bot's Elo rating, `[N]`, and the low and high ends of its 95% interval, `[2, N]`."""

    elo: Numbers
    interval: Numbers


def rate(
    pairs: Indices,
    points: NDArray[np.int8],
    anchor: int | None,
    weights: Numbers | None = None,
    played: NDArray[np.bool_] | None = None,
) -> Ratings:
    """Rate the bots from the results of their pairings.

    Args:
        pairs: `[P, 2]`, the indices of the two bots in each pairing.
        points: `[P, deals]`, the half points (0 to 4) that the first bot took from each deal.
        anchor: The index of the bot that is rated 0. Without one, the mean rating is 0.
        weights: `[P]`, how much each pairing counts. By default they all count once.
        played: `[P]`, whether each pairing's games took place. By default they all did. Any other
            pairing must have no `points`, and has only its virtual draws.
    """
    if played is None:
        played = np.ones(len(pairs), np.bool_)
    bots = int(pairs.max()) + 1
    model = Model.of(bots, pairs, points, played)
    if weights is not None:
        model = replace(model, weights=weights)
    plain = model.fitted()
    firth = plain.fitted_by_firth()

    # This matrix subtracts the anchor's strength, or the mean strength, from every bot's.
    origin = 1 / bots if anchor is None else np.arange(bots) == anchor
    from_origin = np.eye(bots) - origin
    centre = from_origin @ firth.strengths
    margin = _margins(firth, points, from_origin @ firth.response())
    rating = from_origin @ plain.strengths
    if np.any(np.abs(rating - centre) > _MAX_BIAS * margin):
        rating = centre
    interval = np.stack([centre - margin, centre + margin])
    return Ratings(ELO_PER_STRENGTH * rating, ELO_PER_STRENGTH * interval)


def not_below(pairs: Indices, counts: Counts, bots: int | None = None) -> NDArray[np.bool_]:
    """Whether the games limit how far each row's bot can be below each column's, `[N, N]`.

    They do if the row's bot took a point from the column's, or from a bot that did, and so on.
    Otherwise only the virtual draws keep the gap finite, and its size means nothing.

    Args:
        pairs: `[P, 2]`, the indices of the two bots in each pairing.
        counts: `[P, 5]`, the pentanomial of each pairing's first bot.
        bots: How many bots there are. By default the last one is in a pairing.
    """
    bots = bots or pairs.max() + 1
    first, second = pairs.T
    took_a_point = np.zeros((bots, bots), np.bool_)
    took_a_point[first, second] = counts[:, 1:].any(axis=1)
    took_a_point[second, first] = counts[:, :-1].any(axis=1)
    has_chain: NDArray[np.bool_] = np.isfinite(shortest_path(took_a_point, unweighted=True))
    return has_chain


def _margins(model: Model, points: NDArray[np.int8], response: Numbers) -> Numbers:
    """Half the width of each strength's 95% interval, `[N]`.

    With many deals this is simply Student's interval from what each deal does to a strength. The
    other steps keep the coverage near 95% when there are only a few.
    """
    deals = points.shape[1]

    # 1. The sandwich estimator measures how much the strengths vary from deal to deal.
    squares, fourth_powers = _influence_of_deals(model, points, response)
    degrees_of_freedom = max(deals - 1, 1)
    measured = stdtrit(degrees_of_freedom, 0.975) ** 2 * squares * deals / degrees_of_freedom

    # 2. A few deals may agree by accident. So we allow for two unseen deals of the worst kind, and
    # halve that allowance for each deal that did stand out.
    modelled = _modelled_variances(model, response)
    deals_that_stood_out = squares**2 / (fourth_powers + 1e-40)
    unseen = modelled.worst_case * 2 / deals * 0.5**deals_that_stood_out

    # 3. These add up to the square of Wald's margin, which need never exceed the worst case.
    squared_margin = measured + Z_95**2 * (modelled.of_virtual_draws + unseen)
    wald = np.sqrt(np.minimum(squared_margin, Z_95**2 * modelled.worst_case))

    # 4. On the log-odds scale, Wilson's margin is this function of Wald's. Points come in whole
    # steps, so a continuity correction of half a point is added.
    margins: Numbers = 2 * np.arcsinh(wald / 2) + modelled.shift_per_point / 2
    return margins


def _influence_of_deals(
    model: Model, points: NDArray[np.int8], response: Numbers
) -> tuple[Numbers, Numbers]:
    """How far each deal shifts each strength: the sums of the squares and fourth powers, `[N]`."""
    pairings, deals = points.shape
    mean_points = model.points[:, None] / deals
    squares = np.zeros(len(response))
    fourth_powers = np.zeros(len(response))
    chunk = max(_CHUNK_SIZE // pairings, 1)
    for start in range(0, deals, chunk):
        deviations = points[:, start : start + chunk] / 2 - mean_points
        shifts = response @ (model.design.T @ (model.weights[:, None] * deviations))
        squares += (shifts**2).sum(axis=1)
        fourth_powers += (shifts**4).sum(axis=1)
    return squares, fourth_powers


class _ModelledVariances(NamedTuple):
    """What the model itself says about the uncertainty of each strength. Each array is `[N]`.

    Attributes:
        of_virtual_draws: The variance that the virtual draws would add if they were real games.
        worst_case: The variance if all the games of a deal go the same way for a bot, as they do
            against opponents that are copies of each other.
        shift_per_point: The most that a single point can move the strength.
    """

    of_virtual_draws: Numbers
    worst_case: Numbers
    shift_per_point: Numbers


def _modelled_variances(model: Model, response: Numbers) -> _ModelledVariances:
    game_variances = model.game_variances()
    virtual_variances = model.virtual_draws * (0.5 - game_variances)
    # A deal's two games have twice their usual variance when they always agree.
    worst_deviations = np.sqrt(2 * model.games * game_variances + virtual_variances)

    result = _ModelledVariances(*np.zeros((3, len(response))))
    for bot, row in enumerate(response):  # One bot at a time, since `[N, P]` can be very large.
        shifts = np.abs(model.weights * (model.design @ row))
        result.of_virtual_draws[bot] = shifts**2 @ virtual_variances
        result.worst_case[bot] = (shifts @ worst_deviations) ** 2
        result.shift_per_point[bot] = shifts.max()
    return result
