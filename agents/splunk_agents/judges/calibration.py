"""Turning a network's values into win probabilities, by temperature scaling.

A value is measured in cards, from -N for a loss to N for a win, where N is the size of the pack.
If the game were a fair random walk between those ends, the win probability would be

    p = 1/2 + value / 2N

The calibrated odds are the odds of p raised to a power s, the *sharpness* (an inverse temperature):

    win probability = p^s / (p^s + (1 - p)^s)

This keeps the order of the actions, and keeps a certain win or loss certain. The sharpness is
fitted by maximum likelihood to games of self-play, once for each network and rule set.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from splunk_agents.caching import CacheFile, FileContents
from splunk_agents.judges.protocol import Chances
from splunk_agents.rollouts import play_to_the_end
from splunk_agents.search.td_bot import TdBot
from splunk_env.bots.protocol import Actions, digest
from splunk_env.rules import Rules
from splunk_env.support.arrays import Indices
from splunk_env.support.caches import cache_folder
from splunk_env.support.errors import check_number
from splunk_env.support.progress import Progress

GAMES = 1000
"""The number of games of self-play to which a sharpness is fitted."""

_VALUE_BINS = 101
# The fit is a grid search over these sharpnesses.
_CANDIDATES = np.geomspace(0.05, 20, 601).round(4)


def as_chances(
    values: NDArray[np.float64], rules: Rules, sharpness: float | NDArray[np.float64]
) -> Chances:
    """Return the win probability for each of `values`. An array of sharpnesses is broadcast."""
    p = np.clip(0.5 + values / (2 * len(rules.pack)), 0, 1)
    probabilities: Chances = p**sharpness / (p**sharpness + (1 - p) ** sharpness)
    return probabilities


def sharpness_of(bot: TdBot, rules: Rules, progress: bool = True) -> float:
    """Return the sharpness of the network of `bot` under `rules`, from the cache if it is there."""
    player = TdBot(bot.network, depth=1)
    rules = replace(rules, max_turns=Rules.max_turns)
    key = digest(player.fingerprint, rules, GAMES)
    file = CacheFile(
        path=cache_folder() / f"sharpness-{key}.safetensors",
        subject="the judge's calibration",
        encode=_encode,
        decode=_decode,
    )

    def calibrate() -> float:
        visits, scores = _self_play(player, rules, bar.update)
        return fit_sharpness(visits, scores, rules)

    with Progress("calibrate the judge, once", GAMES, "games", progress) as bar:
        return file.load_or_compute(calibrate, bar)


def fit_sharpness(visits: NDArray[np.float64], scores: NDArray[np.float64], rules: Rules) -> float:
    """Return the sharpness under which the results of G games are most likely.

    Args:
        visits: How many of each game's positions had a value for seat 0 in each bin, `[G, bins]`.
            The bins divide the range of values evenly.
        scores: Seat 0's score in each game, `[G]`.
        rules: The rules of the games.
    """
    num_bins = visits.shape[1]
    bin_centres = len(rules.pack) * (2 * np.arange(num_bins) + 1 - num_bins) / num_bins
    log_win = np.log(as_chances(bin_centres, rules, _CANDIDATES[:, None]))  # [candidates, bins]
    log_loss = log_win[:, ::-1]  # The bins are symmetric about 0.

    visits_before_wins = scores @ visits
    visits_before_losses = (1 - scores) @ visits
    log_likelihoods = log_win @ visits_before_wins + log_loss @ visits_before_losses
    return float(_CANDIDATES[log_likelihoods.argmax()])


def _self_play(
    player: TdBot, rules: Rules, report: Callable[[int], None]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Play `GAMES` games, and return the `visits` and `scores` that `fit_sharpness` takes."""
    from splunk_env.engine.driver import Driver

    engine = Driver(rules, GAMES, seed=0)
    engine.reset()
    visits = np.zeros((GAMES, _VALUE_BINS))

    def choose_actions(games: Indices) -> Actions:
        found = player.analyse(engine.view_of(games, "recall"))
        seat_0_values = np.where(engine.players(games) == 0, found["value"], -found["value"])
        from_0_to_1 = as_chances(seat_0_values, rules, sharpness=1)
        bins = np.minimum(from_0_to_1 * _VALUE_BINS, _VALUE_BINS - 1).astype(int)
        visits[games, bins] += 1
        return found["action"]

    scores = play_to_the_end(engine, choose_actions, scored_seats=0, report=report)
    return visits, scores


def _encode(sharpness: float) -> FileContents:
    return FileContents(tensors={}, metadata={"sharpness": sharpness})


def _decode(contents: FileContents) -> float:
    sharpness = contents.metadata["sharpness"]
    return check_number("sharpness", sharpness, _CANDIDATES.min(), _CANDIDATES.max())
