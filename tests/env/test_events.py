import random

import numpy as np
import pytest
from hypothesis import given, settings

from splunk_env import Game, Rules
from splunk_env.cards import POINTS, points
from splunk_env.engine.driver import Driver
from splunk_env.events import Call, Event, Events
from support import BACKENDS, any_rules, random_actions, seeds


def test_a_step_says_what_happened():
    game = Game(Rules.preset("hidden", deck="A234567K", stacks=2, limit=9), deal="KA264357")
    assert [game.step(action) for action in (0, 2, 1, 3)] == [
        Event(0, 0, "A"),
        Event(1, 0, call=Call(right=True, cards="KA", loser=0, new_base="?")),
        Event(0, 1, "2"),
        Event(1, 1),
    ]


@settings(max_examples=60)
@given(any_rules(), seeds)
def test_an_event_shows_what_the_table_shows_and_no_more(rules, seed):
    game, rng = Game(rules, seed), random.Random(seed)
    while not game.done and game.turns < 60:
        seat, stacks, stocks = game.player, game.stacks, game.stocks
        action = rng.choice([a for a, legal in enumerate(game.view().action_mask) if legal])
        touched = action if action < rules.stacks else game.pending
        event, view = game.step(action), game.view()
        assert (event.seat, event.stack) == (seat, touched)
        assert bool(event.card) == (action < rules.stacks)
        assert bool(event.call) == (action == rules.call_action)
        laid = event.call.new_base if event.call else event.card
        if laid:
            assert view.tops[touched] == (-1 if laid == "?" else POINTS[laid])
        if call := event.call:
            assert (call.cards, call.right) == (stacks[touched], points(call.cards) > rules.limit)
            assert len(game.stocks[call.loser]) == len(stocks[call.loser]) + len(call.cards)
            assert view.heights[touched] == bool(laid)


@pytest.mark.parametrize("backend", BACKENDS)
@settings(max_examples=40)
@given(rules=any_rules(stacks=2) | any_rules(stacks=4), seed=seeds)
def test_a_driver_foretells_the_events_of_game(backend, rules, seed):
    driver, rng = Driver(rules, 3, seed, backend=backend), np.random.default_rng(seed)
    games = [Game(rules, seed, number) for number in range(3)]
    driver.reset()
    for _ in range(50):
        live = np.flatnonzero(driver.playing() & (rng.random(3) < 0.8))
        actions = random_actions(driver.action_masks()[live], rng).astype(np.int8)
        events = driver.events(live, actions)
        driver.advance(live, actions)
        true = [games[game].step(action) for game, action in zip(live, actions, strict=True)]
        assert np.array_equal(events, Events.of(true, rules))
        assert {field.dtype for field in events} == {np.dtype(np.int8)}
