"""From a network's values, which are in cards, to win chances. Self-play says how, once.

A value gives first odds, as if the game were a fair random walk between a loss and a win. The true
odds are those to the power of a *sharpness*, which is fitted for each network and rule set
(temperature scaling). So the order of the actions is kept, and so are a sure win and a sure loss.
"""

import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

from splunk_agents.networks.tensors import load_tensors, save_tensors
from splunk_agents.search.td_bot import TdBot
from splunk_agents.solver.model import Chances
from splunk_env.bots.protocol import digest
from splunk_env.rules import Rules
from splunk_env.support.caches import cache_folder
from splunk_env.support.errors import InputError
from splunk_env.support.progress import Progress

FORMAT = 1
GAMES = 1000

_BINS = 101
_SHARPNESSES = np.geomspace(0.05, 20, 601).round(4)


def as_chances(values: Chances, rules: Rules, sharpness: float | Chances) -> Chances:
    """The win chance for each of `values`."""
    walk = np.clip(0.5 + values / (2 * len(rules.pack)), 0, 1)
    chances: Chances = walk**sharpness / (walk**sharpness + (1 - walk) ** sharpness)
    return chances


def sharpness_of(bot: TdBot, rules: Rules, progress: bool = True) -> float:
    """The sharpness of `bot`'s network, from the cache if it is there."""
    player, rules = TdBot(bot.network, depth=1), replace(rules, max_turns=Rules.max_turns)
    key = digest(player.fingerprint, rules, GAMES)
    path = cache_folder() / f"sharpness-{key}.safetensors"
    try:
        return float(load_tensors(path, FORMAT, "it is fitted again")[1]["sharpness"])
    except (InputError, OSError):
        with Progress("calibrate the judge, once", GAMES, "games", progress) as bar:
            sharpness = fit_sharpness(*_self_play(player, rules, bar), rules)
    _store(path, sharpness)
    return sharpness


def fit_sharpness(visits: Chances, scores: Chances, rules: Rules) -> float:
    """The likeliest one for seat 0's `scores` `[G]`, and its `visits` to each value `[G, bins]`."""
    bins = visits.shape[1]
    values = len(rules.pack) * (2 * np.arange(bins) + 1 - bins) / bins
    logs = np.log(as_chances(values, rules, _SHARPNESSES[:, None]))
    likelihoods = logs @ (scores @ visits) + logs[:, ::-1] @ ((1 - scores) @ visits)
    return float(_SHARPNESSES[likelihoods.argmax()])


def _self_play(player: TdBot, rules: Rules, bar: Progress) -> tuple[Chances, Chances]:
    from splunk_env.engine.driver import Driver

    engine, live, visits = Driver(rules, GAMES, seed=0), np.arange(GAMES), np.zeros((GAMES, _BINS))
    engine.reset()
    while len(live):
        found = player.analyse(engine.view_of(live, "recall"))
        values = np.where(engine.players(live) == 0, found["value"], -found["value"])
        visits[live, np.minimum(as_chances(values, rules, 1) * _BINS, _BINS - 1).astype(int)] += 1
        engine.advance(live, found["action"].astype(np.int8))
        live = live[engine.playing(live)]
        bar.update(GAMES - len(live))
    won, drawn = engine.won_and_drawn(0)
    return visits, won + drawn / 2


def _store(path: Path, sharpness: float) -> None:
    try:
        save_tensors(path, {}, {"sharpness": sharpness}, FORMAT)
    except (InputError, OSError):
        warnings.warn(
            f"the judge's calibration cannot be saved in {path.parent}, so it will be fitted "
            "again next time; set SPLUNK_CACHE to a folder with room for it",
            stacklevel=2,
        )
