"""The environments under the wrappers and learners of Gymnasium and Stable-Baselines3."""

import copy
import pickle
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import wrappers
from moviepy import VideoFileClip
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv, VecVideoRecorder

from splunk_env.envs.sb3 import SplunkVecEnv
from support import IDS, TINY, random_actions

torch.set_num_threads(1)


def episode(env, seed):
    """Each step's observation, reward and info."""
    rng, steps, done = np.random.default_rng(seed), [], False
    _, info = env.reset(seed=seed)
    while not done:
        observation, reward, *ended, info = env.step(random_actions(info["action_mask"], rng))
        steps.append((observation, reward, info))
        done = any(ended)
    return steps


def frames_of(folder):
    (video,) = folder.glob("*.mp4")
    with VideoFileClip(video) as clip:
        return list(clip.iter_frames())


@pytest.mark.parametrize("env_id", IDS)
def test_statistics_normalisation_and_stacked_frames(env_id):
    normalised = wrappers.NormalizeObservation(gym.make(env_id))
    env = wrappers.RecordEpisodeStatistics(wrappers.FrameStackObservation(normalised, 3))
    steps, plain = episode(env, 0), episode(gym.make(env_id), 0)
    stacked, reward, info = steps[-1]
    assert (info["episode"]["r"], info["episode"]["l"]) == (plain[-1][1], len(plain))
    assert stacked in env.observation_space
    assert reward != 0
    assert np.array_equal(stacked[-2], steps[-2][0][-1])
    assert np.allclose(normalised.obs_rms.mean, np.mean([s[0] for s in plain], axis=0), atol=0.1)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_statistics_on_the_vector_environment(mode):
    envs = gym.make_vec("Splunk-v0", 8, autoreset_mode=mode, **TINY)
    envs, episodes = wrappers.vector.RecordEpisodeStatistics(envs), 0
    _, info = envs.reset(seed=0)
    for _ in range(40):
        _, rewards, terminated, truncated, info = envs.step(info["action_mask"].argmax(axis=1))
        if (done := terminated | truncated).any():
            assert np.array_equal(info["episode"]["r"][done], rewards[done])
            episodes += done.sum()
    assert episodes > 8


def test_a_video_has_a_frame_for_each_step(tmp_path):
    env = gym.make("SplunkHidden-v0", render_mode="rgb_array", **TINY)
    env = wrappers.RecordVideo(env, tmp_path / "videos")
    steps, last = episode(env, 0), env.render()
    env.close()
    frames = frames_of(tmp_path / "videos")
    assert len(frames) == len(steps) + 1
    distances = [np.abs(frame - last.astype(int)).mean() for frame in frames]
    assert np.argmin(distances) == len(steps)


@pytest.mark.skipif(not hasattr(wrappers.vector, "RecordVideo"), reason="Gymnasium is too old")
def test_the_vector_environments_record_videos(tmp_path):
    envs = gym.make_vec("Splunk-v0", 2, render_mode="rgb_array")
    envs = wrappers.vector.RecordVideo(envs, tmp_path / "gymnasium")
    native = SplunkVecEnv(num_envs=2, render_mode="rgb_array")
    recorder = VecVideoRecorder(native, str(tmp_path / "sb3"), lambda step: step == 0)
    for each, folder in [(envs, "gymnasium"), (recorder, "sb3")]:
        each.reset()
        each.step(np.zeros(2, int))
        each.close()
        assert [frame.size for frame in frames_of(tmp_path / folder)] == [2 * 400 * 640 * 3] * 2


def test_games_in_other_processes_are_those_played_here():
    make = partial(gym.make_vec, "SplunkHidden-v0", 2, opponent="random", **TINY)
    here, there = make("sync"), make("async", vector_kwargs={"context": "spawn"})
    assert isinstance(there, gym.vector.AsyncVectorEnv)
    _, info = here.reset(seed=0)
    there.reset(seed=0)
    for _ in range(50):
        actions = info["action_mask"].argmax(axis=1)
        *expected, info = here.step(actions)
        assert all(map(np.array_equal, expected, there.step(actions)))
    there.close()


@pytest.mark.parametrize("native", [False, True])
@pytest.mark.parametrize(
    "algorithm", [partial(PPO, n_steps=64, n_epochs=1), A2C, partial(DQN, buffer_size=1000)]
)
def test_learners_that_know_no_masks_train(algorithm, native):
    env = SplunkVecEnv(num_envs=2, **TINY) if native else gym.make("Splunk-v0", **TINY)
    model = algorithm("MlpPolicy", env, device="cpu")
    before = copy.deepcopy(list(model.policy.parameters()))
    model.learn(128)
    assert not all(map(torch.equal, before, model.policy.parameters()))
    assert all(weights.isfinite().all() for weights in model.policy.parameters())


def test_maskable_ppo_trains_and_is_evaluated_in_another_process(tmp_path):
    envs = make_vec_env(
        "splunk_env:SplunkHidden-v0",
        env_kwargs=TINY | {"on_illegal": "raise"},
        vec_env_cls=SubprocVecEnv,
        vec_env_kwargs={"start_method": "spawn"},
    )
    callback = MaskableEvalCallback(envs, eval_freq=64, log_path=str(tmp_path), verbose=0)
    try:
        model = MaskablePPO("MlpPolicy", envs, n_steps=64, n_epochs=1, device="cpu")
        model.learn(64, callback)
    finally:
        envs.close()
    results = np.load(tmp_path / "evaluations.npz")["results"]
    assert results.shape == (1, 5)
    assert set(results.flat) <= {-1, 0, 1}


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
@pytest.mark.parametrize("view", ["table", "recall"])
def test_a_copy_of_sb3_s_environment_plays_on_alike(clone, view):
    envs = SplunkVecEnv("hidden", 4, "random", view=view, render_mode="rgb_array", **TINY)
    envs.reset()
    envs.step(np.zeros(4, int))
    twin = clone(envs)
    for _ in range(30):
        actions = envs.action_masks().argmax(axis=1)
        assert np.array_equal(envs.step(actions)[0], twin.step(actions)[0])
    assert np.array_equal(envs.render(), twin.render())
