"""Options that make a built-in forget cards, or play at random."""

import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from splunk_agents import load_bot
from splunk_agents.fallible import forgetting
from splunk_env import BatchEngine, Game, GameRecall, InputError, View
from splunk_experiments import match
from splunk_experiments.analysis.memory import draw_memory_curves, memory_curve
from support import any_rules, random_actions, seeds


def piles(view):
    return [view.recall.stock, view.recall.opponent_stock, *view.recall.stacks]


def late_views(preset):
    engine, rng = BatchEngine(preset, 500, view="recall"), np.random.default_rng(0)
    step = engine.reset()
    for _ in range(150):
        step = engine.step(random_actions(step.action_mask, rng))
    return engine.view()


@settings(max_examples=40)
@given(any_rules(max_turns=300), seeds, st.floats(0, 1))
def test_what_is_left_is_right_and_the_forgotten_stays_forgotten(rules, seed, share):
    game, rng, views = Game(rules, seed), np.random.default_rng(seed), []
    while not game.done and len(views) < 80:
        views.append(game.view(0, "recall"))
        game.step(random_actions(np.array(views[-1].action_mask), rng))
    batch = View.of(views)
    dim = list(forgetting(batch, share))
    assert list(batch) == views
    for full, left in zip(views, dim, strict=True):
        recall = left.recall
        assert recall == GameRecall.of(rules, recall.stock, recall.opponent_stock, recall.stacks)
        for cards, kept in zip(piles(full), piles(left), strict=True):
            assert all(mine in (card, -1) for card, mine in zip(cards, kept, strict=True))

    for before, after in itertools.pairwise(dim):
        for pile, (old, new) in enumerate(zip(piles(before), piles(after), strict=True)):
            if pile < 2 and len(new) < len(old):
                old = old[1:]  # its top card was turned
            elif pile - 2 == before.pending:
                continue  # it may have been picked up
            assert all(now == -1 for was, now in zip(old, new, strict=False) if was == -1)


@pytest.mark.parametrize("preset", ["open", "hidden"])
def test_about_the_stated_share_is_forgotten(preset):
    view = late_views(preset)
    lost = {}
    for share in (0, 0.2, 0.5, 0.8, 1):
        recall = forgetting(view, share).recall
        known = (view.recall.stock >= 0) & (np.arange(52) < view.stock[:, None] - 2)
        lost[share] = recall.stock[known] < 0
        assert lost[share].mean() == pytest.approx(share, abs=0.03)
    assert (lost[0.2] <= lost[0.5]).all()
    assert (recall.stock < 0).all()
    assert np.array_equal(52 - recall.unseen.sum(axis=1), (view.tops >= 0).sum(axis=1))


def test_noise_is_the_probability_of_a_random_action():
    view = View.of([Game().view()] * 20_000)
    (usual,) = set(load_bot("honest").act(view, None))
    actions = load_bot("honest:noise=0.2").act(view, np.random.default_rng(0))
    shares = 0.05 + 0.8 * (np.arange(4) == usual)
    assert np.bincount(actions) / 20_000 == pytest.approx(shares, abs=0.01)


def test_the_options_go_anywhere_in_a_name():
    name = "Search: forget=0.3, depth=2, noise=0.1"
    bot = pickle.loads(pickle.dumps(load_bot(name)))
    assert (bot.name, bot.view, bot.forget, bot.noise) == (name, "recall", 0.3, 0.1)
    assert bot.bot.depth == 2


def test_forget_warns_if_the_bot_remembers_nothing():
    with pytest.warns(UserWarning, match="forget has no effect"):
        assert load_bot("threshold:noise=0.5,at=19,forget=1").view == "table"


@pytest.mark.parametrize("fault", ["forget=0.7", "noise=0.3"])
def test_a_fault_loses_games(fault):
    assert match(f"search:depth=2,{fault}", "search:depth=2", games=60).interval[1] < 0.5


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("honest:noise=2", "from 0 to 1"),
        ("honest:noise=nan", "from 0 to 1"),
        ("search:forget=half", "from 0 to 1"),
        ("search:forget", "key=value"),
        ("random:noise=0,noise=1", "once"),
        ("search:forgett=0.5", 'did you mean "forget"'),
        ("threshold:noise=0.1", "threshold:at=19"),
    ],
)
def test_a_bad_option_is_explained(name, message):
    with pytest.raises(InputError, match=message):
        load_bot(name)


def test_the_memory_curve_rises_and_is_drawn(tmp_path):
    curve = memory_curve("open", shares=(0, 1), games=40)
    assert curve[0].interval[1] < curve[1].score
    draw_memory_curves(tmp_path / "memory.png", {"open": curve})
    assert (tmp_path / "memory.png").read_bytes().startswith(b"\x89PNG")
