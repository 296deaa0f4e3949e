import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable import evaluation as masked
from stable_baselines3 import PPO
from stable_baselines3.common import evaluation
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.vec_env import VecMonitor, VecNormalize

from splunk_agents import bot_from_policy
from splunk_env import BatchEngine, InputError, Rules
from splunk_env.envs.sb3 import SplunkVecEnv
from splunk_experiments import match
from support import IDS, TINY, random_actions, reward_shown

pytestmark = pytest.mark.filterwarnings("error")
torch.set_num_threads(1)


@pytest.mark.parametrize("env_id", IDS)
def test_sb3_s_checker_passes(env_id):
    check_env(gym.make(env_id, render_mode="ansi").unwrapped, skip_render_check=False)


@pytest.mark.parametrize("preset", ["open", "hidden"])
def test_endings_have_the_true_last_observation_and_truncation(preset):
    envs, rng = SplunkVecEnv(preset, 32, "random", seed=0, **TINY), np.random.default_rng(0)
    envs.reset()
    seen = set()
    for _ in range(60):
        observations, rewards, dones, infos = envs.step(random_actions(envs.action_masks(), rng))
        assert (observations[:, -2] > 0).all()
        for reward, done, info in zip(rewards, dones, infos, strict=True):
            assert ("terminal_observation" in info) == done
            assert info["TimeLimit.truncated"] == (done and reward == 0)
            if done:
                assert reward == reward_shown(info["terminal_observation"])
                seen.add(reward)
    assert seen == {-1, 0, 1}


@pytest.mark.parametrize(("algorithm", "module"), [(PPO, evaluation), (MaskablePPO, masked)])
def test_a_model_learns_behind_the_wrappers_and_becomes_a_bot(algorithm, module):
    rules = Rules(**TINY | {"max_turns": 60})
    envs = VecNormalize(VecMonitor(SplunkVecEnv(rules, 128, "random")))
    options = {"n_steps": 16, "batch_size": 512, "n_epochs": 4, "learning_rate": 3e-3}
    model = algorithm("MlpPolicy", envs, seed=0, device="cpu", **options).learn(40_000)
    envs.training = False
    reward, _ = module.evaluate_policy(model, envs, n_eval_episodes=2048)
    score = match(bot_from_policy(model, rules), "random", rules, games=4000).score
    assert score > 0.7
    assert score == pytest.approx((reward + 1) / 2, abs=0.04)
    with pytest.raises(InputError, match="rules and the view that it was trained with"):
        bot_from_policy(model, "open")


def test_the_opponent_can_be_swapped_through_wrappers():
    asked = []

    def spy(observation, mask):
        asked.append(len(mask))
        return mask.argmax(axis=1)

    envs = VecNormalize(VecMonitor(SplunkVecEnv("hidden", 4, seed=0)))
    envs.reset()
    envs.set_opponent(bot_from_policy(spy))
    envs.step(np.zeros(4, int))
    assert asked
    envs.env_method("set_opponent", "random")
    assert [bot.name for bot in envs.get_attr("opponent")] == ["random"] * 4
    with pytest.raises(InputError, match="leave out indices"):
        envs.set_attr("opponent", "honest", indices=[0])


def test_a_seed_fixes_the_games_and_buffers_are_not_reused():
    first, second = SplunkVecEnv(num_envs=4, seed=3), SplunkVecEnv(num_envs=4, seed=3)
    observations = first.reset()
    first.step(np.zeros(4, int))
    assert np.array_equal(observations, second.reset())
    assert not np.array_equal(observations, second.reset())
    assert observations.shape == BatchEngine(num_games=4).reset().observation.shape
