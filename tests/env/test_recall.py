"""The recall view: it is right, it is complete, it leaks nothing, and only its askers get it."""

import pickle
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given, settings
from hypothesis import strategies as st

from splunk_agents import bot_from_policy
from splunk_env import BatchEngine, Game, GameRecall, InputError, Rules, View, observe
from splunk_env.cards import POINTS
from splunk_env.engine.driver import Driver
from splunk_env.observation import observation_bounds
from splunk_experiments import match
from support import BACKENDS, TINY, any_rules, play, random_actions, seeds
from support import with_unseen_cards_shuffled as reshuffled

SMALL = Rules(deck="A2345678", stacks=2, limit=9)


def played(rules, seed, length):
    game, rng = Game(rules, seed), np.random.default_rng(seed)
    while not game.done and len(game.actions) < length:
        game.step(random_actions(np.array(game.view().action_mask), rng))
    return game


def piles(recall):
    return [recall.stock, recall.opponent_stock, *recall.stacks]


class Spy:
    """Plays at random, and notes whether it was shown recall."""

    def __init__(self, view):
        self.view, self.shown = view, set()

    def act(self, view, rng):
        self.shown.add("table" if view.recall is None else "recall")
        return random_actions(view.action_mask, rng)


def test_a_base_is_known_once_called_and_when_laid_face_down_again():
    game = Game(Rules.preset("hidden", deck="A2345678", stacks=2, limit=9), deal="3A268457")
    assert piles(play(game, "0").view(0, "recall").recall) == [(-1,) * 2, (-1,) * 3, (-1, 1), (-1,)]
    play(game, "c")  # seat 1 is wrong, and takes 3A; seat 0 lays the 2 unseen
    assert piles(game.view(0, "recall").recall) == [(-1,), (-1, -1, -1, 3, 1), (-1,), (-1,)]
    assert game.view(0, "recall").recall.unseen == (0, 0, 1, 0, 1, 1, 1, 1, 1, 0, 0)
    play(game, "0p0c")  # seat 1 is right about 246, and lays the 5
    play(game, "1c")  # and about 82, and lays the 7
    play(game, "1c")  # and about 74, and lays the 3, which both have seen
    view = game.view(0, "recall")
    assert (view.totals, view.recall.bases) == ((0, 0), (-1, 3))
    assert piles(view.recall)[:2] == [(6, 8, 2, 7, 4), (1,)]


@given(any_rules(draws="deck"), seeds, st.integers(0, 200))
def test_what_is_known_is_right_and_the_rest_is_counted(rules, seed, length):
    game = played(rules, seed, length)
    recall, rest = game.view(0, "recall").recall, [0] * 11
    for claimed, cards in zip(piles(recall), game.stocks + game.stacks, strict=True):
        for points, card in zip(claimed, cards, strict=True):
            assert points in (-1, POINTS[card])
            rest[POINTS[card]] += points == -1
    assert list(recall.unseen) == rest


@given(any_rules(draws="deck"), seeds, st.integers(0, 120))
def test_unseen_cards_change_no_recall_and_all_others_are_known(rules, seed, length):
    class Marker:
        def permutation(self, cards):
            return "?"

    game = played(rules, seed, length)
    twin = Game(rules, deal=reshuffled(game, np.random.default_rng(seed)))
    again = Game(rules, seed)
    for action in game.actions:
        assert twin.view(view="recall") == again.view(view="recall")
        twin.step(action)
        again.step(action)
    assert twin.view(view="recall") == game.view(view="recall")
    assert sum(game.view(view="recall").recall.unseen) == reshuffled(game, Marker()).count("?")


@given(any_rules(draws="independent"), seeds, st.integers(0, 40))
def test_with_independent_draws_nothing_is_known(rules, seed, length):
    recall = played(rules, seed, length).view(view="recall").recall
    assert {card for pile in piles(recall) for card in pile} == {-1}
    assert recall.unseen == tuple([POINTS[c] for c in rules.pack].count(v) for v in range(11))


@pytest.mark.parametrize("backend", BACKENDS)
@settings(max_examples=40)
@given(rules=any_rules(stacks=2) | any_rules(stacks=4), seed=seeds, auto_reset=st.booleans())
def test_the_engine_recalls_what_game_does(backend, rules, seed, auto_reset):
    engine = BatchEngine(rules, 2, seed, "recall", backend, auto_reset=auto_reset, copy=False)
    step, rng = engine.reset(), np.random.default_rng(seed)
    games, numbers = [Game(rules, seed, number) for number in (0, 1)], [0, 1]
    low, high = observation_bounds(rules, "recall")
    for turn in range(70):
        if turn % 3 == 0:
            views = [game.view(view="recall") for game in games]
            assert list(engine.view()) == views
            assert list(engine.view([1], seat=1)) == [games[1].view(1, "recall")]
            assert np.array_equal(step.observation, [observe(view) for view in views])
            assert ((low <= step.observation) & (step.observation <= high)).all()
        actions = random_actions(step.action_mask, rng)
        step = engine.step(actions)
        for slot, game in enumerate(games):
            if not game.done:
                game.step(actions[slot])
            if game.done and auto_reset:
                numbers[slot] += 2
                games[slot] = Game(rules, seed, numbers[slot])


@pytest.mark.parametrize("backend", BACKENDS)
def test_any_driver_recalls_long_games_with_the_largest_pack(backend):
    rules = Rules.preset("hidden", deck="A23456789TJQK*59" * 8, stacks=2)
    game, driver = played(rules, 1, 900), Driver(rules, 1, 1, backend=backend)
    driver.reset()
    for action in game.actions:
        driver.step([action])
    assert driver.view_of(np.arange(1), "recall")[0] == game.view(view="recall")
    assert driver.view_of(np.arange(1))[0] == game.view()
    assert len(driver.view_of(np.arange(0), "recall")) == 0


def test_the_observation_has_its_documented_layout():
    game = play(Game(SMALL, deal="3A268457"), "0c0")
    table, rest = np.split(observe(game.view(view="recall")), [10])
    assert np.array_equal(table, observe(game.view()))
    assert (rest[:-11] * 10).round().tolist() == [
        *[-1, 3, 1, -1, -1, -1, -1, -1],
        *[-1] * 8,
        *[4, 2, 8, -1, -1, -1, -1, -1],
        *[4, 8],
    ]
    assert (rest[-11:] * 8).tolist() == [0, 0, 0, 0, 0, 1, 1, 1, 0, 0, 0]


def test_a_view_keeps_its_recall_when_batched_indexed_and_pickled():
    views = [played(Rules.preset("hidden"), seed, 60).view(view="recall") for seed in range(4)]
    batch = pickle.loads(pickle.dumps(View.of(views)))
    assert (list(batch), batch[-1], list(batch[1:3])) == (views, views[-1], views[1:3])
    assert list(batch[np.array([3, 0])]) == [views[3], views[0]]
    assert list(batch[np.arange(4) == 2]) == [views[2]]
    assert batch.recall.bases.tolist() == [list(view.recall.bases) for view in views]
    assert observe(batch[:0]).shape == (0, 189)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"stock": (1,)}, "list every card"),
        ({"stacks": ((3,),)}, "list every card"),
        ({"stock": (1, 2, 300)}, "0 to 10"),
        ({"unseen": (1, 2)}, "11 counts"),
    ],
)
def test_a_recall_that_does_not_fit_its_table_is_refused(change, message):
    view = Game(SMALL).view(view="recall")
    with pytest.raises(InputError, match=message):
        View.of([replace(view, recall=replace(view.recall, **change))])


def test_other_bad_recall_is_refused():
    game = Game(SMALL)
    with pytest.raises(InputError, match="too few cards worth 3"):
        GameRecall.of(SMALL, [3, 3], [], [])
    with pytest.raises(InputError, match="all or to none"):
        View.of([game.view(), game.view(view="recall")])
    with pytest.raises(InputError, match="'table' or 'recall'"):
        game.view(view="all")
    with pytest.raises(InputError, match="table alone"):
        bot_from_policy(lambda *_: 0, SMALL, view="recall").act(View.of([game.view()]), None)


def test_each_bot_in_a_match_gets_its_own_view():
    table, recall, widths = Spy("table"), Spy("recall"), set()
    match(table, recall, Rules(**TINY), games=10)
    assert (table.shown, recall.shown) == ({"table"}, {"recall"})

    def policy(observation, mask):
        widths.add(observation.shape[1])
        return mask.argmax(axis=1)

    match(bot_from_policy(policy, Rules(**TINY), view="recall"), table, Rules(**TINY), games=10)
    assert widths == {10 + 3 * 12 + 2 + 11}


@pytest.mark.parametrize(("learner", "opponent"), [("table", "recall"), ("recall", "table")])
def test_learner_and_opponent_each_get_their_own_view(learner, opponent):
    from splunk_env.envs.sb3 import SplunkVecEnv

    spy, rng = Spy(opponent), np.random.default_rng(0)
    options = {"view": learner, "opponent": spy, **TINY}
    check_env(gym.make("SplunkHidden-v0", **options).unwrapped)

    envs = gym.make_vec("SplunkHidden-v0", num_envs=8, autoreset_mode="SameStep", **options)
    sb3 = SplunkVecEnv("hidden", 8, seed=0, **options)
    space, endings = envs.single_observation_space, 0
    assert space.shape == {"table": (10,), "recall": (59,)}[learner]
    assert np.array_equal(envs.reset(seed=0)[0], sb3.reset())
    for _ in range(30):
        actions = random_actions(envs.action_masks(), rng)
        observations, _, _, _, info = envs.step(actions)
        same, _, done, infos = sb3.step(actions)
        assert np.array_equal(observations, same)
        assert all(row in space for row in observations)
        for game in np.flatnonzero(done):
            endings += 1
            assert info["final_obs"][game] in space
            assert np.array_equal(info["final_obs"][game], infos[game]["terminal_observation"])
    assert endings
    assert spy.shown == {opponent}


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("view", ["table", "recall"])
@pytest.mark.parametrize("deck", ["A2345678", "A23456789TJQK*59" * 8])
def test_a_driver_observes_any_games_from_either_seat(backend, view, deck):
    driver = Driver(Rules.preset("hidden", deck=deck), 9, 0, view=view, backend=backend)
    step, rng = driver.reset(), np.random.default_rng(0)
    for count in list(range(10)) * 3:
        step = driver.step(random_actions(step.action_mask, rng))
        games, seats = rng.permutation(9)[:count], rng.integers(2, size=9, dtype=np.int8)
        whole = observe(driver.view(seat=seats))
        assert np.array_equal(driver.observations(seats), whole)
        assert np.array_equal(driver.observations(seats[games], games), whole[games])
