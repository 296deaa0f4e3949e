"""Bradley–Terry ratings on the Elo scale, with intervals from resampling deals."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from splunk_env.support.arrays import Indices

Numbers = NDArray[np.float64]

RESAMPLES = 1000
_ELO = 400 / math.log(10)
_CHUNK = 2**20  # numbers in scratch at a time


def rate(
    pairs: Indices, points: NDArray[np.int8], anchor: int | None, rng: np.random.Generator
) -> tuple[Numbers, Numbers]:
    """Each bot's Elo `[N]` and its 95% interval `[2, N]`, around a mean of 0 or the `anchor`.

    `pairs` `[P, 2]` are bots' indices, and `points` `[P, deals]` is what the first took from
    each deal, in half points from 0 to 4. Every pairing also gets one virtual draw.

    This is the Bayesian bootstrap. A resample gives each deal a random weight, the same in every
    pairing, since they share its luck. The virtual draw's two halves get random weights too, so a
    bot that never lost has a finite rating with a width.
    """
    bots, deals = int(pairs.max()) + 1, points.shape[1]
    won = points.sum(axis=1, dtype=np.int64)[None] / 2
    fitted = _fit(pairs, won + 0.5, 2 * deals - won + 0.5, np.zeros(bots))

    won, games = np.zeros((RESAMPLES, len(pairs))), np.zeros((RESAMPLES, 1))
    for first in range(0, deals, _CHUNK // RESAMPLES):
        part = points[:, first : first + _CHUNK // RESAMPLES]
        weights = rng.standard_exponential((RESAMPLES, part.shape[1]))
        won += weights @ (part.T / 2)
        games += 2 * weights.sum(axis=1, keepdims=True)
    virtual = np.maximum(rng.standard_gamma(0.5, (2, *won.shape)), 1e-4)
    won, lost = won + virtual[0], np.maximum(games - won, 0) + virtual[1]
    parts = np.array_split(np.arange(RESAMPLES), min(RESAMPLES * bots**2 // _CHUNK + 1, RESAMPLES))
    strengths = np.concatenate([fitted, *(_fit(pairs, won[p], lost[p], fitted[0]) for p in parts)])

    zero = strengths.mean(axis=1) if anchor is None else strengths[:, anchor]
    elo = _ELO * (strengths - zero[:, None])
    low, high = np.quantile(elo[1:], [0.025, 0.975], axis=0)
    return elo[0], np.stack([np.minimum(low, elo[0]), np.maximum(high, elo[0])])


def is_one_sided(pairs: Indices, counts: NDArray[np.int64]) -> bool:
    """Whether some bots took no point from the rest, so that only virtual draws bound the gap.

    `counts` `[P, 5]` is the pentanomial of each pair's first bot.
    """
    scored = np.zeros((pairs.max() + 1,) * 2, np.bool_)
    scored[pairs[:, 0], pairs[:, 1]] = counts[:, 1:].any(axis=1)
    scored[pairs[:, 1], pairs[:, 0]] = counts[:, :-1].any(axis=1)
    return bool(connected_components(scored, connection="strong")[0] > 1)


def _fit(pairs: Indices, won: Numbers, lost: Numbers, start: Numbers) -> Numbers:
    """The likeliest log-strengths `[R, N]` for R tables of results `[R, P]`, by Newton's method.

    choix fits one table at a time, which is too slow for a thousand; the tests compare the two.
    """
    bots, (first, second) = len(start), pairs.T
    signs = np.eye(bots)[first] - np.eye(bots)[second]
    strengths, diagonal = np.tile(start, (len(won), 1)), np.arange(bots)
    for _ in range(500):
        gaps = strengths[:, first] - strengths[:, second]
        wins, loses = 1 / (1 + np.exp(-gaps)), 1 / (1 + np.exp(gaps))
        gradient = (won * loses - lost * wins) @ signs
        curvature = np.zeros((len(won), bots, bots))
        curvature[:, first, second] = curvature[:, second, first] = -(won + lost) * wins * loses
        curvature[:, diagonal, diagonal] = -curvature.sum(axis=2)
        step = np.linalg.solve(curvature + 1, gradient[..., None])[..., 0]  # the 1 fixes the mean
        # Curvature changes by a factor of e at most when a gap does by 1, so this cannot overshoot.
        largest = np.abs(step[:, first] - step[:, second]).max(axis=1, keepdims=True)
        strengths += step / np.maximum(largest, 1)
        if largest.max() < 1e-6:
            return strengths
    raise ArithmeticError("the ratings did not converge")
