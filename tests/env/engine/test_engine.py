"""One suite for both back ends, which holds each of them to `Game`."""

import copy
import pickle
import tracemalloc
from collections import defaultdict
from dataclasses import make_dataclass

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from splunk_env import BatchEngine, Game, InputError, Rules, observe, read_records
from splunk_env.observation import observation_bounds
from splunk_env.records import Result, action_letters
from support import (
    BACKENDS,
    DATA,
    GOLDEN,
    any_rules,
    random_actions,
    seeds,
    with_unseen_cards_shuffled,
)

pytestmark = pytest.mark.parametrize("backend", BACKENDS)
SMALL = Rules(deck="A2345678", stacks=2, limit=9)


def assert_shows(engine, step, games):
    rules, views = engine.rules, [game.view() for game in games]
    assert list(engine.view()) == views
    assert step.player.tolist() == [game.player for game in games]
    assert step.action_mask.tolist() == [list(view.action_mask) for view in views]
    assert np.array_equal(step.observation, [observe(view) for view in views])
    assert np.array_equal(step.observation, observe(engine.view()))
    low, high = observation_bounds(rules)
    assert ((low <= step.observation) & (step.observation <= high)).all()
    for slot, game in enumerate(games):
        assert (engine.stocks(slot), engine.stacks(slot)) == (game.stocks, game.stacks)
        cards = "".join(game.stocks + game.stacks)
        assert len(cards) == len(rules.pack)
        assert rules.draws == "independent" or sorted(cards) == sorted(rules.pack)


def assert_same(step, other):
    assert all(np.array_equal(value, vars(other)[name]) for name, value in vars(step).items())


def test_the_golden_games(backend):
    by_rules = defaultdict(list)
    for record in read_records(GOLDEN):
        by_rules[record.rules].append(record)
    for rules, records in by_rules.items():
        engine = BatchEngine(rules, len(records), backend=backend, auto_reset=False)
        step = engine.reset(deals=[record.deal for record in records])
        rewards, letters = 0, action_letters(rules)
        for turn in range(max(len(record.actions) for record in records)):
            over = [turn >= len(record.actions) for record in records]
            assert (step.terminated | step.truncated).tolist() == over
            step = engine.step([letters.index(r.actions[turn : turn + 1]) for r in records])
            rewards += step.rewards
        turns = rules.max_turns - engine.view().turns_left
        for i, record in enumerate(records):
            winner = {(1, -1): 0, (-1, 1): 1, (0, 0): None}[tuple(rewards[i])]
            assert Result(winner, turns[i], engine.stocks(i), engine.stacks(i)) == record.result
            assert (step.terminated[i], step.truncated[i]) == (winner is not None, winner is None)


@settings(max_examples=150)
@given(
    rules=any_rules(), seed=seeds, auto_reset=st.booleans(), eagerness=st.sampled_from([0.3, 1, 3])
)
def test_it_plays_as_game_does(backend, rules, seed, auto_reset, eagerness):
    size, rng = 4, np.random.default_rng(seed)
    engine = BatchEngine(rules, size, seed, backend=backend, auto_reset=auto_reset, copy=False)
    step, numbers = engine.reset(), list(range(size))
    games = [Game(rules, seed, number) for number in numbers]

    def restart(slot):
        numbers[slot] += size
        games[slot] = Game(rules, seed, numbers[slot])

    for _ in range(60):
        assert_shows(engine, step, games)
        if rng.random() < 0.05:
            where = rng.random(size) < 0.5
            step = engine.reset(where=where)
            for slot in np.flatnonzero(where):
                restart(slot)
            continue
        weights = rng.uniform(0.01, 1, step.action_mask.shape)
        weights[:, rules.call_action] *= eagerness
        actions = (step.action_mask * weights).argmax(axis=1)
        where = None if rng.random() < 0.7 else rng.random(size) < 0.7
        step = engine.step(actions, where=where)
        for slot, game in enumerate(games):
            moves = not game.done and (where is None or where[slot])
            if moves:
                game.step(actions[slot])
            won = game.winner is not None
            rewards = [1 if seat == game.winner else -1 for seat in (0, 1)]
            assert step.rewards[slot].tolist() == (rewards if won and moves else [0, 0])
            assert (step.terminated[slot], step.truncated[slot]) == (won, game.done and not won)
            if game.done and auto_reset:
                restart(slot)


@given(rules=any_rules(draws="deck"), seed=seeds, length=st.integers(0, 40))
def test_unseen_cards_change_no_observation(backend, rules, seed, length):
    rng, game = np.random.default_rng(seed), Game(rules, seed)
    while not game.done and len(game.actions) < length:
        game.step(random_actions(np.array(game.view().action_mask), rng))
    engine = BatchEngine(rules, 2, backend=backend, auto_reset=False)
    steps = [engine.reset(deals=[game.deal, with_unseen_cards_shuffled(game, rng)])]
    steps += [engine.step([action, action]) for action in game.actions]
    assert all(np.array_equal(*step.observation) for step in steps)


def test_the_largest_totals_and_stocks_do_not_overflow(backend):
    rules = Rules(deck="K" * 128, stacks=2, limit=100, caller="opponent")
    engine, game = BatchEngine(rules, 1, backend=backend, auto_reset=False), Game(rules)
    engine.reset()
    for action in [0, 3] * 124 + [0, 2]:
        game.step(action)
        assert_shows(engine, engine.step([action]), [game])
    assert len(game.stocks[0]) == 126


@pytest.mark.parametrize("rules", [Rules(max_turns=9), Rules(max_turns=9, draws="independent")])
def test_a_large_batch_is_the_same_on_any_back_end_and_threads(backend, rules):
    threads = 3 if backend == "numba" else 1
    plain = BatchEngine(rules, 20_001, seed=5)
    other = BatchEngine(rules, 20_001, seed=5, backend=backend, threads=threads)
    step, rng = plain.reset(), np.random.default_rng(0)
    assert_same(step, other.reset())
    for _ in range(30):
        actions, where = random_actions(step.action_mask, rng), rng.random(20_001) < 0.9
        step = plain.step(actions, where)
        assert_same(step, other.step(actions, where))


@pytest.mark.parametrize("draws", ["deck", "independent"])
def test_deals_and_numbers_set_the_first_game_only(backend, draws):
    rules = SMALL.changed({"max_turns": 1, "draws": draws})
    engine = BatchEngine(rules, 3, seed=9, backend=backend)
    step = engine.reset(where=np.array([False, True, True]), numbers=[40, 50])
    assert_shows(engine, step, [Game(rules, 9, number) for number in (0, 40, 50)])
    step = engine.reset(where=np.array([True, False, False]), deals=["3A268457"])
    assert_shows(
        engine, step, [Game(rules, deal="3A268457"), Game(rules, 9, 40), Game(rules, 9, 50)]
    )
    engine.step([0, 0, 0])
    assert_shows(engine, engine.step([3, 3, 3]), [Game(rules, 9, number) for number in (6, 43, 53)])


def test_independent_draws_go_on_from_the_seed_after_the_deal(backend):
    rules = SMALL.changed({"draws": "independent"})
    engine, seeded = BatchEngine(rules, 1, seed=3, backend=backend), Game(rules, 3)
    engine.reset(deals=["8"])
    engine.step([1])
    seeded.step(1)
    assert engine.stacks(0) == ("8", seeded.stacks[1])


def test_a_view_can_take_some_games_and_either_side(backend):
    engine = BatchEngine("hidden", 3, backend=backend)
    engine.reset()
    engine.step([0, 1, 2])
    view = engine.view(games=[2, 0], seat=0)
    assert (view.pending.tolist(), view.stock.tolist()) == ([2, 0], [23, 23])
    assert engine.view([2, 0], seat=[1, 0]).stock.tolist() == [24, 23]
    assert len(engine.view([])) == 0
    view.totals[:] = 99
    assert engine.view().totals.max() <= 10


def test_games_can_be_chosen_by_a_list_of_booleans(backend):
    engine = BatchEngine("hidden", 3, backend=backend)
    engine.reset()
    engine.step([0, 1, 2])
    assert engine.view([True, False, True]).pending.tolist() == [0, 2]
    assert engine.copy([False, True, True]).view().pending.tolist() == [1, 2]


def test_a_series_of_deals_is_read_in_order_whatever_its_labels(backend):
    engine = BatchEngine(SMALL, 2, backend=backend)
    engine.reset(deals=pd.Series(["3A268457", "A2345678"], index=[1, 0]))
    assert [engine.stacks(0), engine.stacks(1)] == [("3", "8"), ("A", "5")]


@pytest.mark.parametrize("off", [False, 0, np.False_])
def test_a_switch_may_be_a_bool_or_an_integer(backend, off):
    engine = BatchEngine("open", 1, backend=backend, copy=off)
    assert not engine.reset().observation.flags.writeable


def test_steps_are_copies_unless_asked_otherwise(backend):
    engine = BatchEngine("open", 2, backend=backend)
    first = engine.reset()
    assert not np.shares_memory(first.observation, engine.step([0, 0]).observation)
    engine = BatchEngine("open", 2, backend=backend, copy=False)
    first = engine.reset()
    assert np.shares_memory(first.observation, engine.step([0, 0]).observation)
    assert not any(array.flags.writeable for array in vars(first).values())


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u4", "i8", "u8", ">i4"])
def test_actions_may_have_any_integer_dtype_and_strides(backend, dtype):
    engine = BatchEngine("open", 2, backend=backend)
    engine.reset()
    engine.step(np.array([3, 9, 1, 9], dtype)[::2])
    assert engine.view().pending.tolist() == [3, 1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda e: e.step([0, 1, 2]), "game 2: action 2 is illegal"),
        (lambda e: e.step([0, 3, 2], where=np.array([True, False, True])), "game 2: "),
        (lambda e: e.step([0, 4, 0]), "game 1: action 4 is out of range"),
        (lambda e: e.step([0, 256, 0]), "game 1: action 256 is out of range"),
        (lambda e: e.step(np.array([0, -1, 0], np.int8)), "game 1: action -1 is out of range"),
        (lambda e: e.step(np.array([0, 2**64 - 1, 0], np.uint64)), "out of range"),
        (lambda e: e.step([0, 0]), r"shape \(3,\)"),
        (lambda e: e.step([[0], [0], [0]]), "shape"),
        (lambda e: e.step([0, [0], 0]), "flat array"),
        (lambda e: e.step(0), "shape"),
        (lambda e: e.step([0.0, 0.0, 0.0]), "integers"),
        (lambda e: e.step([True, False, True]), "integers"),
        (lambda e: e.step([0, 0, 0], where=[0, 1, 2]), "booleans"),
        (lambda e: e.reset(deals=["3A268457", "3A268457", "3A268455"]), "game 2: the deal is not"),
        (lambda e: e.reset(deals=["3A268457"]), "give 3"),
        (lambda e: e.reset(deals="3A2"), "list of strings"),
        (lambda e: e.reset(deals=dict.fromkeys("abc", "3A268457")), "list of strings"),
        (lambda e: e.reset(deals={"3A268457", "A2345678", "8765432A"}), "list of strings"),
        (lambda e: e.reset(deals=np.array("3A268457")), "list of strings"),
        (lambda e: e.reset(deals=[]), "give 3"),
        (lambda e: e.reset(numbers=[0, 1, np.nan]), "numbers must be integers"),
        (lambda e: e.reset(numbers=[0, 1, -1]), "numbers must be from 0"),
        (lambda e: e.view(games=[3]), "games must be from 0 to 2"),
        (lambda e: e.view(games=[True, False]), r"games must have shape \(3,\)"),
        (lambda e: e.view(games=[0, [1]]), "games must be a flat array"),
        (lambda e: e.view(seat=2), "seat must be"),
        (lambda e: e.view(seat=[0, [1], 0]), "seat must be a flat array"),
        (lambda e: e.view(seat=[0, 1, 256]), "seat must be from 0 to 1"),
        (lambda e: e.stocks(3), "game must be"),
    ],
)
def test_bad_input_moves_no_game(backend, call, message):
    engine, untouched = (BatchEngine(SMALL, 3, backend=backend) for _ in range(2))
    engine.reset()
    untouched.reset()
    with pytest.raises(InputError, match=message):
        call(engine)
    assert_same(engine.step([1, 1, 1]), untouched.step([1, 1, 1]))
    assert_same(engine.reset(), untouched.reset())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"num_games": 0}, "num_games"),
        ({"num_games": 10**13}, "GB of memory"),
        ({"seed": -1}, "seed"),
        ({"threads": 0}, "threads"),
        ({"view": "all"}, "view"),
        ({"backend": "jax"}, "backend"),
        ({"auto_reset": "false"}, "auto_reset must be True or False"),
        ({"auto_reset": float("nan")}, "auto_reset must be True or False"),
        ({"copy": "no"}, "copy must be True or False"),
        ({"copy": 64}, "copy must be True or False"),
    ],
)
def test_bad_settings_are_refused(backend, options, message):
    with pytest.raises(InputError, match=message):
        BatchEngine(**{"backend": backend} | options)


def test_a_step_needs_a_reset_first(backend):
    with pytest.raises(InputError, match="reset"):
        BatchEngine("open", 1, backend=backend).step([0])


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_plays_on_by_itself(backend, clone):
    engine = BatchEngine("open", 2, backend=backend, copy=False)
    engine.reset()
    twin = clone(engine)
    assert_same(engine.step([0, 1]), twin.step([0, 1]))


@pytest.mark.parametrize("view", ["table", "recall"])
@pytest.mark.parametrize("draws", ["deck", "independent"])
def test_copies_of_some_games_play_as_their_originals_and_leave_them_alone(backend, view, draws):
    rules, chosen = SMALL.changed({"draws": draws}), [2, 0, 2, 2]
    engine = BatchEngine(rules, 3, view=view, backend=backend, auto_reset=False, copy=False)
    engine.reset()
    step, rng = engine.step([0, 1, 0]), np.random.default_rng(0)
    twin = engine.copy(chosen)
    for _ in range(12):
        actions, before = random_actions(step.action_mask, rng), list(engine.view())
        copied = twin.step(actions[chosen])
        assert list(engine.view()) == before
        step = engine.step(actions)
        assert all(np.array_equal(v, vars(step)[name][chosen]) for name, v in vars(copied).items())
    with pytest.raises(InputError, match="games is empty"):
        engine.copy([])


def test_a_copy_with_auto_reset_deals_on_from_its_own_size(backend):
    rules = SMALL.changed({"max_turns": 1})
    engine = BatchEngine(rules, 2, backend=backend)
    engine.reset()
    twin = engine.copy([1, 0, 1])
    twin.step([0, 0, 0])
    assert_shows(twin, twin.step([3, 3, 3]), [Game(rules, 0, number) for number in (4, 3, 4)])


def test_an_engine_pickled_by_the_first_release_plays_on(backend):
    stored = pickle.loads((DATA / "engines.pickle").read_bytes())[backend]
    fresh = BatchEngine(Rules(max_turns=2), 2, seed=1, backend=backend)
    step, rng = fresh.reset(), np.random.default_rng(0)
    for _ in range(10):
        actions = random_actions(step.action_mask, rng)
        step = fresh.step(actions)
        assert_same(step, stored.step(actions))


def test_a_game_takes_under_a_thousand_bytes(backend):
    BatchEngine("open", 1, backend=backend).reset()
    tracemalloc.start()
    engine = BatchEngine("open", 200_000, backend=backend)
    steps = [engine.reset(), engine.step(np.zeros(200_000, int))]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert steps[1].observation.nbytes < peak < 700 * 200_000


def test_a_batch_too_large_for_spare_games_restarts_the_same(monkeypatch, backend):
    with_spares = BatchEngine(Rules(max_turns=2), 5, backend=backend)
    monkeypatch.setattr("splunk_env.engine.numpy_backend.backend._MAX_SPARES", 0)
    engines = [with_spares, BatchEngine(Rules(max_turns=2), 5, backend="numpy")]
    steps, rng = [engine.reset() for engine in engines], np.random.default_rng(0)
    for _ in range(20):
        actions = random_actions(steps[0].action_mask, rng)
        steps = [engine.step(actions) for engine in engines]
        assert np.array_equal(steps[0].observation, steps[1].observation)


def test_a_back_end_refuses_an_option_that_it_does_not_model(backend):
    later = make_dataclass("Later", [("wild", bool, False)], bases=(Rules,), frozen=True)
    with pytest.raises(InputError, match="back end does not model wild"):
        BatchEngine(later(wild=True), 1, backend=backend)
