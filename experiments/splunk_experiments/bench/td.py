"""Benchmarks of TD training, of both searches, and of matches between value networks.

A function that returns `Work` is a generator that the stopwatch drives. Each `yield` gives the
units of work that were done since the last one.
"""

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
from splunk_agents.search.batch import Decision
from splunk_agents.search.bot import Search
from splunk_agents.search.options import MAX_DEPTH
from splunk_agents.search.td_bot import DEFAULT_NODES, TdBot
from splunk_env import BatchEngine, Rules, View
from splunk_env.support.structs import new_structs
from splunk_env.view import recall_of
from splunk_experiments.bench.stopwatch import Work
from splunk_experiments.matches.match import match
from splunk_experiments.training.td.settings import DEFAULT_TURNS, Recipe
from splunk_experiments.training.threads import Threads

# After this many turns, a run's games are as long, and touch as many features, as they will later.
_WARM_UP_TURNS = 500_000

# The searches are timed on snapshots of one batch of games.
_MAX_GAMES = 256
_SNAPSHOTS = 8
_STEPS_BETWEEN_SNAPSHOTS = 75

_MEMORY_POLL_SECONDS = 0.02


def training(rules: Rules, seed: int, threads: int = 1) -> Work:
    """Train as a default run does, one round at a time, and count the turns."""
    from splunk_experiments.training.td.learner import Learner  # This loads Numba.

    with Threads(threads) as shared:
        learner = Learner(rules, Recipe(), seed, DEFAULT_TURNS, shared)
        learner.learn_until(_WARM_UP_TURNS)
        while True:
            steps_before = learner.steps
            learner.learn_until(steps_before + 1)
            yield learner.steps - steps_before


def training_memory(rules: Rules, seed: int) -> int:
    """Return the peak memory, in bytes, of a short `train(method="td")` in its own process."""
    options = {"rules": asdict(rules), "seed": seed, "steps": _WARM_UP_TURNS, "progress": False}
    peak_bytes = 0
    with tempfile.TemporaryDirectory(prefix="splunk-bench-") as folder:
        script = f"import splunk_experiments as s; s.train({folder!r}, method='td', **{options!r})"
        with psutil.Popen([sys.executable, "-c", script]) as process:
            while process.poll() is None:
                with suppress(psutil.NoSuchProcess):
                    peak_bytes = max(peak_bytes, process.memory_info().rss)
                time.sleep(_MEMORY_POLL_SECONDS)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, script)
    return peak_bytes


def decisions(rules: Rules, games: int, seed: int, bot: str) -> Work:
    """Count the decisions of the bot `"search"` or `"td"`. Both get the same positions."""
    player = Search() if bot == "search" else TdBot(_network(rules))
    rng = np.random.default_rng(0)
    views = _snapshots(rules, games, seed)
    while True:
        yield sum(len(player.act(view, rng)) for view in views)


def evaluations(rules: Rules, games: int, seed: int) -> Work:
    """Count the network's forward passes in `td`'s search. The time is that of the whole search."""
    from splunk_agents.search.position.roots import root_positions
    from splunk_agents.search.selective.root import decide_all
    from splunk_agents.search.selective.workspace import new_workspaces

    network = _network(rules)
    views = _snapshots(rules, games, seed)
    batches = [root_positions(view, recall_of(view, "td")) for view in views]
    workspaces = new_workspaces(network, rules)
    evaluator = workspaces["evaluator"]
    results = new_structs(Decision, len(views[0]))
    for positions in cycle(batches):
        evaluator["forward_passes"] = 0
        decide_all(workspaces, network.subnetworks, positions, MAX_DEPTH, DEFAULT_NODES, results)
        yield int(evaluator["forward_passes"][0])


def network_match(rules: Rules, games: int, seed: int) -> Work:
    """Play whole matches between two value networks at depth 1, and count the decisions."""
    bot = TdBot(_network(rules), depth=1)
    match(bot, "random", rules, 2, seed, progress=False)  # This compiles whatever a match needs.
    yield 0
    while True:
        result = match(bot, bot, rules, games, seed, progress=False)
        yield round(2 * result.games * result.mean_turns)  # A turn has two decisions.


@cache
def _network(rules: Rules) -> ValueNetwork:
    """Return the pretrained network if one suits `rules`, or else train one briefly."""
    from splunk_experiments.training.td.learner import Learner

    if judge := suitable_td(rules):
        return judge.bot(rules).network
    learner = Learner(rules, Recipe(), 0, _WARM_UP_TURNS)
    learner.learn_until(_WARM_UP_TURNS)
    return learner.network()


def _snapshots(rules: Rules, games: int, seed: int) -> list[View]:
    """Return views from the first three hundred turns of the network's games against itself."""
    engine = BatchEngine(rules, min(games, _MAX_GAMES), seed, view="recall")
    bot = TdBot(_network(rules), depth=1)
    rng = np.random.default_rng(seed)
    views = []
    engine.reset()
    for step in range(_SNAPSHOTS * _STEPS_BETWEEN_SNAPSHOTS):
        if step % _STEPS_BETWEEN_SNAPSHOTS == _STEPS_BETWEEN_SNAPSHOTS // 2:
            views.append(engine.view())
        engine.step(bot.act(engine.view(), rng))
    return views
