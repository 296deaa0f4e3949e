"""TD learning, and the search and the matches of a value network."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from itertools import cycle

import numpy as np
import psutil

from splunk_agents.judges import suitable_td
from splunk_agents.networks.value import ValueNetwork
from splunk_agents.search.bot import DEEPEST, FOUND, Search
from splunk_agents.search.td_bot import NODES, TdBot
from splunk_env import BatchEngine, Rules, View
from splunk_env.view import recall_of
from splunk_experiments.bench.stopwatch import Work
from splunk_experiments.matches.match import match
from splunk_experiments.training.td.settings import DEFAULT_TURNS, Recipe

_WARM_TURNS = 500_000  # by when games are as long, and touch as many rows, as they will later
_MOST_GAMES, _SAMPLES, _APART = 256, 8, 75


def training(rules: Rules, seed: int) -> Work:
    """The self-play and the learning of a default run, in turns."""
    from splunk_experiments.training.td.learner import Learner

    learner = Learner(rules, Recipe(), seed, DEFAULT_TURNS)
    learner.learn_until(_WARM_TURNS)
    while True:
        before = learner.steps
        learner.learn_until(before + 1)
        yield learner.steps - before


def training_memory(rules: Rules, seed: int) -> int:
    """The most bytes that a short `train(method="td")` is seen to hold, in a process of its own."""
    options = {"rules": asdict(rules), "seed": seed, "steps": _WARM_TURNS, "progress": False}
    with tempfile.TemporaryDirectory(prefix="splunk-bench-") as folder:
        script = f"import splunk_experiments as s; s.train({folder!r}, method='td', **{options!r})"
        with psutil.Popen([sys.executable, "-c", script]) as run:
            most = 0
            while run.poll() is None:
                with suppress(psutil.NoSuchProcess):
                    most = max(most, run.memory_info().rss)
                time.sleep(0.02)
    if run.returncode:
        raise subprocess.CalledProcessError(run.returncode, script)
    return most


def decisions(rules: Rules, games: int, seed: int, bot: str) -> Work:
    """The decisions of `"search"` or `"td"`, both in the same positions."""
    player, rng = Search() if bot == "search" else TdBot(_network(rules)), np.random.default_rng(0)
    views = _positions(rules, games, seed)
    while True:
        yield sum(len(player.act(view, rng)) for view in views)


def evaluations(rules: Rules, games: int, seed: int) -> Work:
    """How often the search of `td` runs its network, in all the time that it takes."""
    from splunk_agents.search.roots import roots
    from splunk_agents.search.selective import search, workspace

    network, views = _network(rules), _positions(rules, games, seed)
    work, found = workspace(network, rules), np.zeros(len(views[0]), FOUND)
    for positions in cycle([roots(view, recall_of(view, "td")) for view in views]):
        work["evaluations"] = 0
        search(work, network.towers, positions, DEEPEST, NODES, found)
        yield int(work["evaluations"][0])


def network_match(rules: Rules, games: int, seed: int) -> Work:
    """A whole match between two value networks at depth 1, in decisions."""
    bot = TdBot(_network(rules), depth=1)
    match(bot, "random", rules, 2, seed, progress=False)
    yield 0
    while True:
        result = match(bot, bot, rules, games, seed, progress=False)
        yield round(2 * result.games * result.mean_turns)


@cache
def _network(rules: Rules) -> ValueNetwork:
    """The pretrained one if it suits `rules`, or else that of a short run."""
    from splunk_experiments.training.td.learner import Learner

    if judge := suitable_td(rules):
        return judge.bot(rules).network
    learner = Learner(rules, Recipe(), 0, _WARM_TURNS)
    learner.learn_until(_WARM_TURNS)
    return learner.network()


def _positions(rules: Rules, games: int, seed: int) -> list[View]:
    """Views from the first three hundred turns of the network's own games."""
    engine = BatchEngine(rules, min(games, _MOST_GAMES), seed, view="recall")
    bot, rng, views = TdBot(_network(rules), depth=1), np.random.default_rng(seed), []
    engine.reset()
    for step in range(_SAMPLES * _APART):
        if step % _APART == _APART // 2:
            views.append(engine.view())
        engine.step(bot.act(engine.view(), rng))
    return views
