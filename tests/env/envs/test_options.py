"""Every keyword, option and attribute of an environment takes effect, or is refused."""

import pickle
import re
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from splunk_env import Game, InputError, Rules, observe
from splunk_env.bots import Random
from splunk_env.envs import pettingzoo
from splunk_env.envs.open_spiel import SpielBot
from splunk_env.envs.sb3 import SplunkVecEnv
from support import BACKENDS, DATA, TINY

pytestmark = pytest.mark.filterwarnings("error")

single, vector = partial(gym.make, "Splunk-v0"), partial(gym.make_vec, "Splunk-v0", 4)
native = partial(SplunkVecEnv, num_envs=4)
DEALS = [Game(seed=seed).deal for seed in range(4)]


def each(*makers):
    names = {single: "single", vector: "vector", native: "sb3", pettingzoo.env: "pettingzoo"}
    return pytest.mark.parametrize("make", makers or names, ids=names.get)


def reset(env, seed=0, **options):
    """The first observations `[B, F]` and seats `[B]` of any environment against a bot."""
    if isinstance(env, SplunkVecEnv):
        env.seed(seed)
        env.set_options(options)
        return env.reset(), [info["seat"] for info in env.reset_infos]
    observations, info = env.reset(seed=seed, options=options)
    return np.atleast_2d(observations), np.atleast_1d(info["seat"])


def step(env, action):
    return env.step(np.full(env.num_envs, action) if hasattr(env, "num_envs") else action)


def first_observation(deal, seat):
    """`honest` starts on the lowest stack, and has nothing to call."""
    game = Game(deal=deal)
    if seat:
        totals = game.view().totals
        game.step(totals.index(min(totals)))
        game.step(5)
    return observe(game.view())


@each(single, vector, native)
def test_a_deal_sets_the_cards_for_one_game(make):
    env = make()
    for seed in range(3):
        observations, seats = reset(env, seed, deal=DEALS[0].lower())
        assert np.array_equal(observations, [first_observation(DEALS[0], seat) for seat in seats])
    observations, seats = reset(env, None)
    assert not np.array_equal(observations[0], first_observation(DEALS[0], seats[0]))


@pytest.mark.parametrize("backend", BACKENDS)
def test_each_game_can_have_its_own_deal_and_the_next_comes_from_the_seed(backend):
    deals = [*DEALS[:3], None]
    envs, sb3 = vector(backend=backend), native(backend=backend, seed=0, max_episode_steps=1)
    sb3.set_options([{"deal": deal} for deal in deals])
    for observations, seats in (
        reset(envs, deal=deals),
        (sb3.reset(), [info["seat"] for info in sb3.reset_infos]),
    ):
        assert np.array_equal(observations[:3], list(map(first_observation, deals[:3], seats)))
    again = step(sb3, 0)[0]
    for deal, observation, info in zip(DEALS[:3], again, sb3.reset_infos, strict=False):
        assert not np.array_equal(observation, first_observation(deal, info["seat"]))


@each(single, vector, native)
def test_a_bad_deal_is_refused_and_the_game_goes_on(make):
    env, twin = make(), make()
    reset(env), reset(twin)
    with pytest.raises(InputError, match="not the pack"):
        reset(env, 1, deal="A23")
    assert np.array_equal(step(env, 0)[0], step(twin, 0)[0])


@each()
def test_an_unknown_option_warns_and_a_list_is_no_options(make):
    env = make()
    give = env.set_options if make is native else lambda options: env.reset(options=options)
    with pytest.warns(UserWarning, match='deals.*did you mean "deal"'):
        give({"deals": DEALS[0]})
    with pytest.raises(InputError, match="dict"):
        give([DEALS[0]])


@pytest.mark.parametrize(
    "given",
    [
        {"seed": [1, 2]},
        {"seed": [None] * 5},
        {"seed": []},
        {"seed": "1234"},
        {"seed": [1, 2, 3, -4]},
        {"options": {"deal": DEALS[:3]}},
        {"options": {"deal": 5}},
    ],
)
def test_lists_must_have_an_entry_for_each_game(given):
    with pytest.raises(InputError, match="seed|deal"):
        vector().reset(**given)


@pytest.mark.parametrize("draws", ["deck", "independent"])
def test_a_seed_fixes_the_games_of_a_partial_reset_and_leaves_the_others(draws):
    mask = np.array([True, True, True, False])

    def restarted(first_seed, seed):
        envs = vector(draws=draws)
        before, after = reset(envs, first_seed)[0], reset(envs, seed, reset_mask=mask)[0]
        assert np.array_equal(before[3], after[3])
        return after[:3]

    assert np.array_equal(restarted(1, 5), restarted(2, 5))
    assert not np.array_equal(restarted(1, 5), restarted(1, 6))


@each(single, vector)
def test_an_assigned_generator_is_used(make):
    env, twin = make(), make()
    reset(env, 1), reset(twin, 2)
    env.np_random, twin.np_random = np.random.default_rng(3), np.random.default_rng(3)
    assert np.array_equal(reset(env, None)[0], reset(twin, None)[0])


@each(single, vector, native)
def test_an_assignment_does_what_the_keyword_does(make):
    keywords = {"opponent": "Random", "on_illegal": "lose", "render_mode": "ansi"}
    made, changed = make(**keywords), make()
    for name, value in keywords.items():
        setattr(changed, name, value)
    reset(made), reset(changed)
    for action in (0, 5, 5):
        results = step(made, action), step(changed, action)
        assert np.array_equal(results[0][0], results[1][0])
        assert made.render() == changed.render()
    assert np.all(results[1][1] == -1)


@pytest.mark.parametrize(
    "name", ["solver", "td:depth=2", "honest:noise=0.1", "runs/first", "bot.py", Path("model.zip")]
)
def test_an_opponent_that_is_no_baseline_is_refused_with_how_to_load_it(name):
    for give in (
        lambda: single(opponent=name),
        lambda: vector(opponent=name),
        lambda: native(opponent=name),
        lambda: single().set_opponent(name),
        lambda: SpielBot(name),
    ):
        with pytest.raises(InputError, match=re.escape(f"splunk_agents.load_bot('{name}', rules)")):
            give()


@pytest.mark.parametrize(
    ("opponent", "message"),
    [
        ("honset", 'did you mean "honest"'),
        ("threshold", "threshold:at=19"),
        (lambda observations, masks: 0, "bot_from_policy"),
        (Random, r"give Random\(\)"),
    ],
)
def test_any_other_bad_opponent_is_refused_with_its_fix(opponent, message):
    with pytest.raises(InputError, match=message):
        single(opponent=opponent)


def test_pettingzoo_s_wrapper_hands_assignments_on():
    table = pettingzoo.env()
    table.reset()
    table.on_illegal, table.render_mode = "raise", "ansi"
    assert "stack 3" in table.render()
    with pytest.raises(InputError, match="illegal"):
        table.step(5)


@each()
def test_what_cannot_change_is_refused(make):
    env = make()
    fixed = {"rules": Rules(limit=9), "view": "recall", "limit": 9, "jokers": True}
    if hasattr(env, "num_envs"):
        fixed |= {"num_envs": 9, "backend": "numpy", "threads": 2}
    for name, value in fixed.items():
        with pytest.raises(InputError, match=f"{name} cannot be changed"):
            setattr(env, name, value)
    for name in ("on_illegal", "render_mode"):
        with pytest.raises(InputError, match="nonsense"):
            setattr(env, name, "nonsense")
    assert (env.rules, env.view, env.limit, env.render_mode) == (Rules(), "table", 21, None)


def test_the_autoreset_mode_can_be_assigned():
    envs = vector(max_episode_steps=1)
    envs.autoreset_mode = "SameStep"
    reset(envs)
    assert step(envs, 0)[4]["_final_obs"].all()
    assert envs.metadata["autoreset_mode"] == gym.vector.AutoresetMode.SAME_STEP
    assert vector().metadata["autoreset_mode"] == gym.vector.AutoresetMode.NEXT_STEP


def test_sb3_s_calls_by_name_are_checked():
    envs = native()
    for call, message in [
        (lambda: envs.set_attr("oponent", "random"), 'did you mean "opponent"'),
        (lambda: envs.set_attr("limit", 9), "cannot be changed"),
        (lambda: envs.set_attr("opponent", "random", [4, 5, 6, 7]), "an index"),
        (lambda: envs.get_attr("rules", 4), "an index"),
        (lambda: envs.seed(-1), "seed"),
        (envs.get_images, "rgb_array"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
    envs.reset()
    with pytest.warns(UserWarning, match="mode"):
        assert native(render_mode="ansi").render("rgb_array") is None


@each()
def test_rendering_without_a_mode_warns(make):
    env = make()
    env.reset()
    with pytest.warns(UserWarning, match="render_mode"):
        env.render()


@each(single, vector, native)
def test_the_human_mode_draws_each_reset_and_step(make, capsys):
    env = make(render_mode="human")
    for move in (env.reset, partial(step, env, 0)):
        move()
        assert "└─────┘" in capsys.readouterr().out


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_step_limit_ends_episodes_as_gymnasium_s_wrapper_does(mode):
    limited = {"max_episode_steps": 5, "on_illegal": "raise"}
    ours = vector(autoreset_mode=mode, **limited)
    wrapped = vector("sync", {"autoreset_mode": mode}, **limited)
    flags = []
    for envs in (ours, wrapped):
        info, seen = envs.reset(seed=0)[1], []
        for _ in range(18):
            _, *ending, info = envs.step(info["action_mask"].argmax(axis=1))
            seen.append(np.array(ending))
        flags.append(np.array(seen))
    assert np.array_equal(*flags)
    assert flags[0].sum() == 3 * 4


@pytest.mark.parametrize("limit", [0, -2, 1.5, "3"])
def test_a_step_limit_is_a_count(limit):
    with pytest.raises(InputError, match="max_episode_steps"):
        vector(max_episode_steps=limit)
    assert vector(max_episode_steps=-1).max_episode_steps is None


def test_sb3_s_infos_have_the_mask_and_the_seat():
    envs, endings = native(seed=0, opponent="random", max_episode_steps=9, **TINY), set()
    envs.reset()
    seats = [info["seat"] for info in envs.reset_infos]
    for _ in range(100):
        _, rewards, dones, infos = envs.step(envs.action_masks().argmax(axis=1))
        assert np.array_equal([info["action_mask"] for info in infos], envs.action_masks())
        assert [info["seat"] for info in infos] == seats
        for game in np.flatnonzero(dones):
            endings.add((seats[game], infos[game]["TimeLimit.truncated"]))
            assert infos[game]["TimeLimit.truncated"] == (rewards[game] == 0)
            seats[game] = envs.reset_infos[game]["seat"]
    assert len(endings) == 4


def test_gymnasium_s_make_gives_the_environment_s_own_methods():
    env = single(render_mode="ansi")
    for early in (env.render, partial(env.step, 0)):
        with pytest.raises(gym.error.ResetNeeded):
            early()
    _, info = env.reset(seed=0)
    assert np.array_equal(env.action_masks(), info["action_mask"])


def test_the_release_s_pickles_have_the_keywords():
    for pickled, *_ in pickle.loads((DATA / "release-1" / "environments.pickle").read_bytes()):
        env = pickle.loads(pickled)
        env.opponent = "random"
        assert (env.view, env.limit, env.opponent.name) == ("table", 21, "random")
        reset(env, deal=DEALS[0])


@each()
def test_a_mistyped_keyword_is_refused_with_the_right_one(make):
    with pytest.raises(InputError, match='did you mean "on_illegal"'):
        make(on_ilegal="raise")


@pytest.mark.parametrize(
    ("make", "name", "value"),
    [
        (single, "max_episode_steps", 5),
        (single, "backend", "numpy"),
        (native, "autoreset_mode", "Disabled"),
        (vector, "max_cycles", 5),
        (pettingzoo.env, "opponent", "random"),
    ],
)
def test_assigning_another_environment_s_keyword_warns(make, name, value):
    with pytest.warns(UserWarning, match=f"no keyword {name}"):
        setattr(make(), name, value)


@pytest.mark.parametrize("seed", [-1, 1.5])
def test_every_adapter_refuses_a_bad_seed(seed):
    for give in (
        lambda: single().reset(seed=seed),
        lambda: vector().reset(seed=seed),
        lambda: native(seed=seed),
        lambda: pettingzoo.env().reset(seed=seed),
        lambda: SpielBot("random", seed),
    ):
        with pytest.raises(InputError, match="seed must be an integer"):
            give()


@each(single, vector)
def test_a_numpy_integer_is_a_seed(make):
    assert np.array_equal(reset(make(), np.int64(3))[0], reset(make(), 3)[0])


def test_a_reset_option_that_cannot_take_effect_warns():
    envs = vector()
    mask = np.array([True, True, False, True])
    with pytest.warns(UserWarning, match="reset_mask has no effect"):
        _, info = envs.reset(options={"reset_mask": mask})
    assert info["_seat"].all()
    with pytest.warns(UserWarning, match="game 2 is not in reset_mask"):
        reset(envs, deal=DEALS, reset_mask=mask)
    reset(envs, deal=DEALS[0], reset_mask=mask)


def test_pettingzoo_s_raw_environment_checks_its_calls():
    table = pettingzoo.raw_env(render_mode="ansi")
    for early in (table.state, table.render, partial(table.observe, "player_0")):
        with pytest.raises(InputError, match="call reset"):
            early()
    with pytest.raises(InputError, match="call reset"):
        table.step(0)
    for space in (table.action_space, table.observation_space):
        with pytest.raises(InputError, match="'player_0' or 'player_1'"):
            space("player_2")
