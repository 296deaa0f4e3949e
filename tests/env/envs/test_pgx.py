"""The Pgx environment. Each set of rules takes JAX a second to compile, so the tests share them."""

import copy
import os
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import permutations
from typing import Literal
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from scipy.stats import chisquare

from branching import positions_of
from splunk_env import BatchEngine, Game, InputError, Rules, View, observe, successors
from splunk_env.cards import POINTS
from support import any_rules, play, random_actions

pgx = pytest.importorskip("pgx")

import jax  # noqa: E402
from pgx.experimental import auto_reset  # noqa: E402

from splunk_env.envs.pgx import Splunk  # noqa: E402

pytestmark = pytest.mark.usefixtures("quick_jax")

GAMES = 16
SMALL = Rules(deck="AA223345K7", stacks=2, limit=7, max_turns=12)
HIDDEN = SMALL.changed({"bases": "down", "caller": "opponent", "jokers": True})

# Any three of bases, caller, after_call and draws occur here in every combination.
WAYS = [
    SMALL,
    HIDDEN,
    SMALL.changed({"bases": "down", "after_call": "empty", "stacks": 4, "max_turns": 40}),
    SMALL.changed({"caller": "opponent", "after_call": "empty", "limit": 3}),
    SMALL.changed({"draws": "independent", "after_call": "empty"}),
    SMALL.changed({"draws": "independent", "caller": "opponent"}),
    SMALL.changed({"draws": "independent", "bases": "down"}),
    HIDDEN.changed({"draws": "independent", "after_call": "empty"}),
]


class Batch:
    """An environment compiled for `GAMES` games, which returns states of NumPy arrays."""

    def __init__(self, rules, view):
        self.env = Splunk(rules, view)
        self._init = jax.jit(jax.vmap(self.env.init))
        self._step = jax.jit(jax.vmap(self.env.step))

    def init(self, rng):
        return jax.device_get(self._init(random_keys(rng)))

    def step(self, state, actions, rng):
        actions = np.full(GAMES, actions, np.int32)
        return jax.device_get(self._step(state, actions, random_keys(rng)))

    def at(self, game):
        return self.env.from_view(View.of([game.view(view="recall")] * GAMES))


@cache
def batch_of(rules, view="recall"):
    return Batch(rules, view)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def random_keys(rng):
    return rng.integers(2**32, size=(GAMES, 2), dtype=np.uint32)


def nth(state, index):
    return jax.tree.map(lambda array: array[index], state)


def assert_same_states(first, second):
    jax.tree.map(np.testing.assert_array_equal, first, second)


class Shadow:
    """A `Game` that follows one of the environment's games, and is made to show the same cards."""

    def __init__(self, rules, view, state):
        self.view = view
        self.game = Game(rules)
        self.unseen_places = set(range(len(rules.pack)))
        if rules.bases == "up":
            tops = np.rint(10 * state.observation[rules.stacks : 2 * rules.stacks])
            for place, top in zip(self.game.base_places.copy(), tops, strict=True):
                choices = self.games_with_each_card_at(place)
                self.game = next(game for rank, game in choices if POINTS[rank] == top)
                self.unseen_places.discard(place)
        assert self.agrees(self.game, state)

    def games_with_each_card_at(self, place):
        rules, deal = self.game.rules, self.game.deal
        if rules.draws == "deck":
            places = {deal[other]: other for other in self.unseen_places}
            changes = {rank: {other: deal[place], place: rank} for rank, other in places.items()}
        else:
            changes = {rank: {place: rank} for rank in rules.pack}
        for rank, change in changes.items():
            game = copy.deepcopy(self.game)
            game.rewrite(change)
            yield rank, game

    def follow(self, action, state):
        place = self.game.shows(action)
        choices = [(None, self.game)] if place is None else self.games_with_each_card_at(place)
        for _, game in choices:
            game.step(action)
            if self.agrees(game, state):
                self.game = game
                self.unseen_places.discard(place)
                return
        pytest.fail(f"no card takes {self.game} to {state}")

    def agrees(self, game, state):
        view = game.view(view=self.view)
        rewards = {None: [0, 0], 0: [1, -1], 1: [-1, 1]}[game.winner]
        return (
            np.allclose(state.observation, observe(view), rtol=0, atol=1e-6)
            and state.current_player == game.player
            and state.rewards.tolist() == rewards
            and state.terminated == game.done
            and state.truncated == (game.done and game.winner is None)
            and state.legal_action_mask.tolist() == [ok or game.done for ok in view.action_mask]
        )


def play_beside_game(rules, view, choose_actions, num_games=GAMES):
    """Play games to their end, checking every step. Return each game as `Game` played it."""
    rng = np.random.default_rng(0)
    batch = batch_of(rules, view)
    state = batch.init(rng)
    shadows = [Shadow(rules, view, nth(state, index)) for index in range(num_games)]
    while not all(shadow.game.done for shadow in shadows):
        actions = choose_actions(state.legal_action_mask, rng)
        state = batch.step(state, actions, rng)
        for index, shadow in enumerate(shadows):
            if not shadow.game.done:
                shadow.follow(actions[index], nth(state, index))
    return [shadow.game for shadow in shadows]


@pytest.mark.parametrize("rules", WAYS, ids=str)
def test_it_agrees_with_game_in_each_way_to_play(rules):
    games = play_beside_game(rules, "recall", random_actions)
    assert any(game.winner is not None for game in games)


def test_the_table_view_plays_the_same_games_and_shows_only_the_table():
    def observations_of_games(view):
        rng = np.random.default_rng(0)
        batch = batch_of(HIDDEN, view)
        states = [batch.init(rng)]
        while not states[-1].terminated.all():
            actions = random_actions(states[-1].legal_action_mask, rng)
            states.append(batch.step(states[-1], actions, rng))
        assert 0 < states[-1].truncated.sum() < GAMES
        return np.array([state.observation for state in states])

    table, recall = observations_of_games("table"), observations_of_games("recall")
    assert np.array_equal(table, recall[:, :, : 4 * HIDDEN.stacks + 2])


@settings(max_examples=3)
@given(any_rules())
def test_it_agrees_with_game_under_any_rules(rules):
    play_beside_game(rules, "recall", random_actions, num_games=3)


def test_the_largest_pack_overflows_nothing():
    rules = Rules(deck="K" * 128, stacks=2, limit=100, caller="opponent", max_turns=200)
    steps = iter(range(10**6))

    def build_one_stack_and_call_it(masks, rng):
        is_last_card = next(steps) == 2 * 125 - 1
        call_or_pass = rules.call_action if is_last_card else rules.pass_action
        return np.where(masks[:, 0], 0, call_or_pass)

    (game,) = play_beside_game(rules, "recall", build_one_stack_and_call_it, num_games=1)
    assert [len(stock) for stock in game.stocks] == [126, 0]


def assert_frequencies(observations, expected, probabilities):
    """Check that each of the `expected` observations occurs as often as it should."""
    chances = Counter()
    for observation, probability in zip(expected.round(4), probabilities, strict=True):
        chances[tuple(observation)] += probability
    counts = Counter(map(tuple, observations.round(4)))
    assert len(chances) > 1
    assert set(counts) == set(chances)
    expected_counts = len(observations) * np.array(list(chances.values()))
    assert chisquare([counts[outcome] for outcome in chances], expected_counts).pvalue > 1e-4


@pytest.mark.parametrize(
    ("rules", "actions", "action"),
    [
        (SMALL, "0p", 1),  # a card that is placed
        (SMALL, "0p1", 2),  # a new base
        (HIDDEN, "0p1", 2),  # a face-down base that is called
        (WAYS[4], "0p", 0),  # an independent draw
        (WAYS[6], "0", 2),  # an independent base, of which only the call's result is kept
    ],
)
def test_a_card_comes_with_the_right_probability(rules, actions, action, rng):
    game = play(Game(rules, deal="2A53K3A247**"[: len(rules.pack)]), actions)
    batch = batch_of(rules)
    state = batch.at(game)
    observations = np.concatenate([batch.step(state, action, rng).observation for _ in range(150)])
    children = successors(View.of([game.view(view="recall")]), backend="numpy")
    rows = children.action == action
    assert_frequencies(observations, observe(children.view[rows]), children.probability[rows])


def test_the_outcomes_of_an_action_are_its_successors(rng):
    batch = batch_of(HIDDEN)
    outcomes_of = jax.jit(batch.env.outcomes)
    numbers_of_outcomes = set()
    for game in positions_of(HIDDEN, 0, 24):
        state = nth(batch.at(game), 0)
        children = successors(View.of([game.view(view="recall")]), backend="numpy")
        for action in np.unique(children.action).astype(np.int32):
            states, probabilities = jax.device_get(outcomes_of(state, action))
            rows = children.action == action
            possible = probabilities > 0
            assert probabilities[possible] == pytest.approx(children.probability[rows])
            assert np.allclose(states.observation[possible], observe(children.view[rows]))
            assert np.array_equal(states.rewards[possible, 0], children.reward[rows])
            numbers_of_outcomes.add(possible.sum())
    assert min(numbers_of_outcomes) == 1 < max(numbers_of_outcomes)


def test_the_bases_are_drawn_without_replacement(rng):
    rules = Rules(deck="AA2233KQ", stacks=6)
    keys = rng.integers(2**32, size=(30_000, 2), dtype=np.uint32)
    tops = jax.jit(jax.vmap(lambda key: Splunk(rules).init(key).observation[6:12]))(keys)
    deals = np.array(list(permutations([POINTS[rank] for rank in rules.pack], rules.stacks)))
    assert_frequencies(np.rint(10 * np.array(tops)), deals, [1 / len(deals)] * len(deals))


@pytest.mark.parametrize("rules", [SMALL, HIDDEN, WAYS[7]], ids=str)
def test_a_state_from_a_view_is_the_state_that_showed_it(rules, rng):
    batch = batch_of(rules)
    state = batch.init(rng)
    shadows = [Shadow(rules, "recall", nth(state, index)) for index in range(GAMES)]
    while not state.terminated.all():
        actions = random_actions(state.legal_action_mask, rng)
        views = View.of([shadow.game.view(view="recall") for shadow in shadows])
        from_view = batch.env.from_view(views)
        assert not from_view.current_player.any()

        # The same keys show the same cards, so both states must go on alike.
        same_keys = copy.deepcopy(rng)
        stepped_from_view = batch.step(from_view, actions, same_keys)
        state = batch.step(state, actions, rng)
        for name in ("observation", "legal_action_mask", "terminated", "truncated"):
            assert np.array_equal(getattr(stepped_from_view, name), getattr(state, name))
        for index, shadow in enumerate(shadows):
            if not shadow.game.done:
                shadow.follow(actions[index], nth(state, index))


def test_one_game_s_view_gives_one_state():
    game = play(Game(HIDDEN), "0c1")
    state = Splunk(HIDDEN, "table").from_view(game.view(view="recall"))
    assert state.observation == pytest.approx(observe(game.view()), abs=1e-6)

    independent = play(Game(WAYS[7]), "0c1")
    state = Splunk(WAYS[7], "recall").from_view(independent.view())
    assert state.observation == pytest.approx(observe(independent.view(view="recall")), abs=1e-6)


def test_a_state_does_not_change_with_the_view_that_it_came_from():
    engine = BatchEngine(SMALL, GAMES, view="recall", backend="numpy")
    engine.reset()
    view = engine.view()
    state = Splunk(SMALL, "recall").from_view(view)
    before = jax.tree.map(np.array, state)
    view.recall.unseen[:] = view.pending[:] = view.totals[:] = 0
    assert_same_states(state, before)


@pytest.mark.parametrize(("actions", "action"), [("", 2), ("", -1), ("0", 1), ("0", 4), ("0", -1)])
def test_an_illegal_action_loses_and_moves_no_card(actions, action, rng):
    batch = batch_of(HIDDEN)
    before = batch.at(play(Game(HIDDEN), actions))
    state = batch.step(before, action, rng)
    assert state.rewards.tolist() == [[-1, 1]] * GAMES
    assert state.terminated.all()
    assert state.legal_action_mask.all()
    assert not state.truncated.any()
    assert np.array_equal(state.observation, before.observation)
    assert "Seat 0 lost by an illegal action" in nth(state, 0).to_svg()


def test_a_finished_game_stays_as_it_is_with_no_more_rewards(rng):
    batch = batch_of(HIDDEN)
    state = batch.init(rng)
    while not state.terminated.all():
        state = batch.step(state, random_actions(state.legal_action_mask, rng), rng)
    for action in (0, HIDDEN.call_action, 99):
        assert_same_states(batch.step(state, action, rng), replace(state, rewards=0))


def test_pgx_s_own_test_passes(monkeypatch, rng):
    pgx_test = sys.modules["pgx._src.api_test"]
    monkeypatch.setattr(pgx_test, "EnvId", Literal["splunk"])
    # With this JAX, Pgx's random player fails on a single game, even one of Pgx's own.
    monkeypatch.setattr(pgx_test, "act_randomly", lambda key, mask: random_actions(mask, rng))
    pgx.api_test(Splunk(HIDDEN, "recall"), num=3)


def test_the_shapes_are_those_of_the_other_environments():
    for view in ("table", "recall"):
        env = Splunk("hidden", view)
        state = jax.eval_shape(env.init, jax.random.key(0))
        assert state.observation.dtype == np.float32
        assert state.observation.shape == env.observation_shape
        assert env.observation_shape == observe(Game("hidden").view(view=view)).shape
        assert state.legal_action_mask.shape == (env.num_actions,)


def test_64_bit_mode_changes_no_type():
    env = Splunk(HIDDEN, "recall")
    key = jax.random.key(0)
    expected = jax.eval_shape(env.init, key)
    with jax.enable_x64(True):
        state = jax.eval_shape(lambda: auto_reset(env.step, env.init)(env.init(key), 0, key))
    assert jax.tree.map(lambda a: a.dtype, state) == jax.tree.map(lambda a: a.dtype, expected)


SHARDED = """
import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from pgx.experimental import auto_reset

from splunk_env.envs.pgx import Splunk

env = Splunk("mini-hidden", "recall")


def play(key):
    def one_step(state, key):
        action_key, step_key = jax.random.split(key)
        action = jax.random.categorical(action_key, jax.numpy.log(state.legal_action_mask))
        state = auto_reset(env.step, env.init)(state, action, step_key)
        return state, (state.observation, state.rewards)

    return jax.lax.scan(one_step, env.init(key), jax.random.split(key, 100))[1]


keys = jax.random.split(jax.random.key(0), 16)
sharding = NamedSharding(Mesh(jax.devices(), "games"), PartitionSpec("games"))
on_one = jax.jit(jax.vmap(play))(keys)
on_four = jax.jit(jax.vmap(play))(jax.device_put(keys, sharding))
assert [shard.data.shape[0] for shard in on_four[0].addressable_shards] == [4, 4, 4, 4]
assert np.abs(on_one[1]).sum() > 32  # Games end, and new ones start.
jax.tree.map(np.testing.assert_array_equal, on_one, on_four)
"""


def test_four_devices_play_the_same_games_as_one():
    # JAX fixes its devices when it starts, so this takes a process of its own.
    devices = {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "4"}
    environment = os.environ | devices | {"JAX_DISABLE_MOST_OPTIMIZATIONS": "1"}
    done = subprocess.run([sys.executable, "-c", SHARDED], env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


def texts_in(svg):
    return [element.text for element in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def test_the_picture_shows_the_face_up_cards_only(tmp_path):
    game = play(Game(HIDDEN, deal="5A2K473*A2*3"), "0p1")
    state = nth(batch_of(HIDDEN).at(game), 0)
    stocks = ["Seat 0", "4 cards", "Seat 1", "4 cards"]
    stacks = ["stack 0", "1+?", "A", "stack 1", "0+?", "Joker"]
    caption = 'Seat 0 to call "over 7" on stack 1, or pass'
    assert texts_in(state.to_svg()) == [*stocks, *stacks, caption]

    state.save_svg(tmp_path / "table.svg", color_theme="dark", scale=2)
    saved = (tmp_path / "table.svg").read_text()
    assert saved == state.to_svg(color_theme="dark", scale=2) != state.to_svg(scale=2)
    widths = [float(ElementTree.fromstring(svg).get("width")) for svg in (saved, state.to_svg())]
    assert widths[0] == 2 * widths[1]


def test_a_batch_is_drawn_as_a_grid(rng):
    assert texts_in(batch_of(WAYS[4]).init(rng).to_svg()).count("Seat 0 to place a card") == GAMES


def test_bad_input_is_refused(rng):
    env = Splunk(SMALL, "recall")
    state = nth(batch_of(SMALL).init(rng), 0)
    key = random_keys(rng)[0]
    view = Game(SMALL).view(view="recall")
    refusals = {
        "view must be 'table' or 'recall'": lambda: Splunk("open", "moves"),
        "needs a key": lambda: env.step(state, 0),
        "one integer": lambda: env.step(state, 0.5, key),
        "use jax.vmap": lambda: env.step(state, np.zeros(3, int), key),
        "the state has the rules": lambda: Splunk("mini").step(state, 0, key),
        "the view has the rules": lambda: Splunk("mini").from_view(view),
        'ask for view="recall"': lambda: env.from_view(Game(SMALL).view()),
        "no game could show": lambda: env.from_view(replace(view, totals=(0, 0))),
        "color_theme must be": lambda: state.to_svg(color_theme="green"),
        "scale must be": lambda: state.to_svg(scale=0),
    }
    for message, call in refusals.items():
        with pytest.raises(InputError, match=message):
            call()
