"""`counter`: it plays its three sentences, and knows no more than they need."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings

from splunk_agents import load_bot
from splunk_agents.counter import CARDS
from splunk_env import BatchEngine, GameRecall, GameView, InputError, Rules, View
from splunk_experiments import match
from support import any_rules, random_actions

CALL, PASS = 4, 5
OPEN = [(10, 8), (2, 3, 4, 5), (9,), (1, 2)]  # totals of 18, 14, 9 and 3
CALM = [(6, 6), (2, 3, 4, 5), (9,), (1, 2)]
HIDDEN = [(10, 8), (-1, 9), (10, 5), (9, 7)]  # 18, 9 and a guess of 7, 15 and 16


def position(preset, stacks, mine, theirs, pending):
    rules = Rules.preset(preset)
    shown = [stack[rules.bases == "down" :] for stack in stacks]
    recall = GameRecall.of(rules, (mine, *[-1] * 19), (theirs, *[-1] * 19), stacks)
    table = (tuple(map(sum, shown)), tuple(s[-1] for s in shown), tuple(map(len, stacks)))
    return View.of([GameView(*table, 20, 20, pending, rules=rules, recall=recall)])


@pytest.mark.parametrize(
    ("preset", "cards", "stacks", "mine", "theirs", "pending", "action"),
    [
        ("open", "both", OPEN, 8, 1, -1, 1),  # the taller of the two that go over
        ("open", "both", OPEN, 7, 1, -1, 0),
        ("open", "both", OPEN, 3, 1, -1, 2),  # the shortest
        ("open", "mine", OPEN, 3, 1, -1, 3),  # the lowest
        ("open", "theirs", OPEN, 3, 1, -1, 1),
        ("open", "both", OPEN, -1, 1, -1, 1),
        ("open", "both", OPEN, 1, 4, 3, CALL),  # their card would take stack 0 over
        ("open", "both", OPEN, 1, 3, 0, PASS),
        ("open", "both", CALM, 8, 1, 3, CALL),  # mine would take stack 1 over
        ("open", "both", CALM, 8, 1, 1, PASS),
        ("open", "mine", OPEN, 1, 1, 0, CALL),
        ("hidden", "both", HIDDEN, 1, 1, -1, 2),
        ("hidden", "theirs", HIDDEN, 1, 3, -1, 0),
        ("hidden", "both", HIDDEN, 6, 1, 0, PASS),
        ("hidden", "both", HIDDEN, 7, 1, 0, CALL),  # my card fits nowhere
        ("hidden", "both", [(10, 8, 4), *HIDDEN[1:]], 1, 1, 0, CALL),
    ],
)
def test_it_plays_its_rule(preset, cards, stacks, mine, theirs, pending, action):
    view = position(preset, stacks, mine, theirs, pending)
    assert load_bot(f"counter:cards={cards}", preset).act(view, None).tolist() == [action]


@settings(max_examples=25)
@given(any_rules(max_turns=300))
def test_it_plays_any_rules_and_reads_only_the_cards_that_it_names(rules):
    engine, rng = BatchEngine(rules, 32, view="recall"), np.random.default_rng(0)
    engine.reset()
    for _ in range(120):
        engine.step(random_actions(engine.view().action_mask, rng))
    view = engine.view()
    for cards in CARDS:
        bot, other = load_bot(f"counter:cards={cards}", rules), view[np.arange(32)].recall
        hidden = other.stock[:, cards != "theirs" :], other.opponent_stock[:, cards != "mine" :]
        for pile in (*hidden, other.stacks[:, :, 1:], other.unseen):
            pile[:] = rng.integers(11, size=pile.shape)
        actions = bot.act(view, rng)
        assert view.action_mask[np.arange(32), actions].all()
        assert (bot.act(replace(view, recall=other), rng) == actions).all()
        assert bot.in_words(rules).count(".") == 3


@pytest.mark.parametrize(
    ("name", "preset", "at", "least"),
    [
        ("counter", "open", 19, 0.97),
        ("counter", "hidden", 12, 0.97),
        ("counter:cards=mine", "open", 19, 0.9),
        ("Counter:cards=Theirs", "open", 19, 0.9),
    ],
)
def test_it_beats_the_best_threshold(name, preset, at, least):
    assert match(name, f"threshold:at={at}", preset, 4000).interval[0] > least


def test_its_options():
    assert len({load_bot(f"counter:cards={cards}").fingerprint for cards in CARDS}) == 3
    with pytest.raises(InputError, match="theirs"):
        load_bot("counter:cards=yours")
