"""Ctrl-C stops a search at any budget, and being stoppable changes no result."""

import _thread
import signal
import threading
from dataclasses import replace

import numpy as np
import pytest

from game_trees import played
from splunk_agents import load_bot
from splunk_agents.search import batch
from splunk_agents.search.options import MAX_DEPTH, MAX_NODES
from splunk_env import Game, Rules, View

SEARCHES = {
    "search": ("search", lambda bot, view: bot.analyse(view, np.random.default_rng(0))),
    "td": ("td", lambda bot, view: bot.analyse(view)),
    "td values": ("td", lambda bot, view: bot.values(view)),
}
every_search = pytest.mark.parametrize(("name", "search"), SEARCHES.values(), ids=SEARCHES)


@pytest.fixture
def ctrl_c_soon():
    """A timer that, once started, presses Ctrl-C."""
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.2, _thread.interrupt_main)
    yield timer
    timer.cancel()
    signal.signal(signal.SIGINT, previous_handler)


@every_search
@pytest.mark.parametrize(
    ("games", "nodes"), [(1, MAX_NODES), (5000, 10**6)], ids=["one decision", "a big batch"]
)
def test_ctrl_c_stops_a_long_search(name, search, games, nodes, ctrl_c_soon, monkeypatch):
    view = View.of([Game(Rules(), 0).view(view="recall")])
    bot = load_bot(name)
    expected = search(bot, view)  # This also compiles the search.
    budgets = []

    def watched_search_batch(kernel, workspaces, *arguments, **options):
        budgets.append(workspaces["budget"][0])
        ctrl_c_soon.start()
        batch.search_batch(kernel, workspaces, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(f"{type(bot).__module__}.search_batch", watched_search_batch)
        with pytest.raises(KeyboardInterrupt):
            search(replace(bot, depth=MAX_DEPTH, nodes=nodes), view[[0] * games])

    assert budgets[0]["cancelled"]
    assert budgets[0]["nodes"] < MAX_NODES // 10
    assert search(bot, view).tobytes() == expected.tobytes()


@every_search
def test_a_search_on_a_second_thread_finds_the_same(name, search, monkeypatch):
    view = View.of([played(Rules(), seed, 20 * seed).view(view="recall") for seed in range(8)])
    expected = search(load_bot(name), view)
    monkeypatch.setattr(batch, "_QUICK_WORK", 0)
    assert search(load_bot(name), view).tobytes() == expected.tobytes()
