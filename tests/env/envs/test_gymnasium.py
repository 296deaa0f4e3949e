import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode

from splunk_agents import bot_from_functions
from splunk_env import InputError
from splunk_env.envs.vector import SplunkVectorEnv
from support import BACKENDS, IDS, TINY, random_actions, reward_shown

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("env_id", IDS)
def test_gymnasium_s_checker_passes(env_id):
    check_env(gym.make(env_id).unwrapped)


def test_the_ids_are_the_presets_and_take_any_rule():
    rules = gym.make("SplunkHidden-v0", limit=15, caller="placer").unwrapped.rules
    assert (rules.bases, rules.caller, rules.limit) == ("down", "placer", 15)


@pytest.mark.parametrize("env_id", IDS)
def test_rewards_and_last_observations_are_the_learner_s(env_id):
    env, rng, endings = gym.make(env_id, opponent="random", **TINY), np.random.default_rng(0), set()
    for seed in range(200):
        observation, info = env.reset(seed=seed)
        terminated = truncated = False
        while not (terminated or truncated):
            assert info["action_mask"].dtype == np.int8
            assert np.array_equal(info["action_mask"], env.unwrapped.action_masks())
            action = random_actions(info["action_mask"], rng)
            observation, reward, terminated, truncated, info = env.step(action)
            assert not info["illegal"]
            assert terminated == (reward != 0)
        assert reward == reward_shown(observation)
        endings.add((info["seat"], reward, truncated))
    assert endings == {(seat, reward, reward == 0) for seat in (0, 1) for reward in (-1, 0, 1)}


def test_reset_draws_again_if_the_game_ends_before_the_learner_moves():
    one_card_each = {"deck": "A234", "stacks": 2}
    env = gym.make("Splunk-v0", **one_card_each)
    assert {env.reset(seed=seed)[1]["seat"] for seed in range(20)} == {0}
    envs = gym.make_vec("Splunk-v0", 20, **one_card_each)
    envs.reset(seed=0)
    assert envs.step(np.zeros(20, int))[1].tolist() == [1] * 20


def test_an_illegal_action_becomes_stack_0_or_a_pass():
    env, twin = gym.make("Splunk-v0"), gym.make("Splunk-v0")
    env.reset(seed=1)
    twin.reset(seed=1)
    for illegal, substitute in [(4, 0), (2, 5)]:
        (observation, *_, info), (expected, *_) = env.step(illegal), twin.step(substitute)
        assert info["illegal"]
        assert np.array_equal(observation, expected)


def test_an_illegal_action_may_lose_or_raise():
    env = gym.make("Splunk-v0", on_illegal="lose")
    env.reset(seed=1)
    assert env.step(4)[1:4] == (-1, True, False)
    with pytest.raises(InputError, match="reset"):
        env.step(0)
    env = gym.make("Splunk-v0", on_illegal="raise").unwrapped
    env.reset(seed=1)
    with pytest.raises(InputError, match="illegal"):
        env.step(4)
    assert not env.step(0)[4]["illegal"]


@pytest.mark.parametrize("on_illegal", ["substitute", "lose", "raise"])
@pytest.mark.parametrize("action", [-1, 6, 256, 1.0])
def test_an_action_outside_the_space_always_raises(on_illegal, action):
    env = gym.make("Splunk-v0", on_illegal=on_illegal).unwrapped
    envs = gym.make_vec("Splunk-v0", 2, on_illegal=on_illegal)
    for each, actions in [(env, action), (envs, [0, action])]:
        each.reset(seed=0)
        with pytest.raises(InputError, match="action"):
            each.step(actions)


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
@pytest.mark.parametrize("key", ["opponent", "on_illegal", "view", "limit", "limt"])
def test_a_bad_keyword_is_refused(make, key):
    with pytest.raises(InputError, match="nonsense|limt"):
        make("Splunk-v0", **{key: "nonsense"})


def test_text_rendering(capsys):
    env = gym.make("SplunkHidden-v0", render_mode="ansi")
    envs = gym.make_vec("Splunk-v0", 2, render_mode="ansi")
    for each in (env, envs, gym.make("Splunk-v0", render_mode="human")):
        each.reset(seed=0)
    for text in (env.render(), *envs.render()):
        assert "stack 3: total" in text
    assert "└─────┘\n" in capsys.readouterr().out


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("mode", list(AutoresetMode))
@pytest.mark.parametrize("env_id", IDS)
def test_the_vector_environment_in_each_autoreset_mode(env_id, mode, backend):
    envs = gym.make_vec(env_id, 32, opponent="random", autoreset_mode=mode, backend=backend, **TINY)
    assert isinstance(envs, SplunkVectorEnv)
    assert envs.metadata["autoreset_mode"] == mode
    observations, info = envs.reset(seed=0)
    rng, was_done, endings = np.random.default_rng(0), np.zeros(32, bool), set()
    for _ in range(80):
        actions, seats = random_actions(info["action_mask"], rng), info["seat"]
        actions[was_done] = 3
        observations, rewards, terminated, truncated, info = envs.step(actions)
        done, last = terminated | truncated, observations
        assert observations in envs.observation_space
        assert np.array_equal(terminated, rewards != 0)
        assert not info["illegal"].any()
        assert not (was_done & done).any()
        if mode == AutoresetMode.NEXT_STEP:
            was_done = done
        elif mode == AutoresetMode.SAME_STEP and done.any():
            last = info["final_obs"]
            assert np.array_equal(info["_final_obs"], done)
            assert np.array_equal(info["final_info"]["seat"], seats)
            assert all(final is None for final in last[~done])
        elif done.any():
            with pytest.raises(InputError, match="reset_mask"):
                envs.step(actions)
            observations, info = envs.reset(options={"reset_mask": done})
            assert np.array_equal(observations[~done], last[~done])
            assert np.array_equal(info["_action_mask"], done)
        assert [reward_shown(o) for o in last[done]] == rewards[done].tolist()
        assert (observations[~was_done, -2] > 0).all()
        endings |= set(zip(seats[done], rewards[done], strict=True))
    assert len(endings) == 6


def test_illegal_actions_in_the_vector_environment():
    def step(on_illegal, *actions):
        envs = gym.make_vec("Splunk-v0", 2, on_illegal=on_illegal)
        envs.reset(seed=0)
        return [envs.step(np.array(each)) for each in actions][-1]

    observations, *_, info = step("substitute", [1, 5], [4, 1])
    assert info["illegal"].tolist() == [False, True]
    assert np.array_equal(observations, step("raise", [1, 0], [4, 5])[0])
    assert [each.tolist() for each in step("lose", [1, 5])[1:3]] == [[0, -1], [False, True]]
    assert not step("lose", [1, 5], [5, 5])[2].any()
    with pytest.raises(InputError, match="game 1: "):
        step("raise", [1, 5])


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
@pytest.mark.parametrize("vector", [False, True])
def test_a_copy_in_mid_game_plays_on_alike(clone, vector):
    env = (gym.make_vec if vector else gym.make)("SplunkHidden-v0", opponent="random")
    env.reset(seed=0)
    env.action_space.seed(0)
    env.step(env.action_space.sample())
    twin = clone(env)
    for _ in range(20):
        action = env.action_space.sample()
        assert np.array_equal(env.step(action)[0], twin.step(action)[0])


def test_a_seed_fixes_the_vector_environment():
    envs = gym.make_vec("Splunk-v0", 8, opponent="random")
    first, later, again, other = (envs.reset(seed=seed)[0] for seed in (1, None, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, later)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_after_the_opponent_raises_the_learner_cannot_move_for_it(make):
    broken = []
    opponent = bot_from_functions(lambda view: None if broken else 0, lambda view: False)
    env = make("Splunk-v0", opponent=opponent)
    env.reset(seed=0)
    shape = env.action_space.shape
    env.step(np.full(shape, 0))
    broken.append(True)
    with pytest.raises(InputError, match="returned None"):
        env.step(np.full(shape, 5))
    with pytest.raises(InputError, match="call reset"):
        env.step(np.full(shape, 0))
