"""`TrainingEnv` and `SelfPlayCallback`, with stock algorithms."""

import numpy as np
import pandas as pd
import pytest
from sb3_contrib import RecurrentPPO
from stable_baselines3 import A2C, DQN
from stable_baselines3.common.logger import configure
from stable_baselines3.common.vec_env import VecMonitor

from splunk_agents import load_bot
from splunk_agents.networks.layouts import DEFAULT_LAYOUTS, LAYOUTS
from splunk_env import InputError, Rules
from splunk_env.envs.sb3 import SplunkVecEnv
from splunk_experiments import SelfPlayCallback, TrainingEnv, match
from splunk_experiments.training.ppo.arena import Arena
from splunk_experiments.training.ppo.settings import PpoSettings
from support import TINY, random_actions

RULES = Rules(**TINY)
QUICK = {"eval_games": 2, "snapshot_every": 64, "progress": False}


@pytest.mark.parametrize("view", ["table", "recall"])
def test_it_shows_what_the_built_in_learner_meets(view):
    settings, rng = PpoSettings(rules=RULES, num_envs=16, view=view), np.random.default_rng(0)
    public, own = TrainingEnv(RULES, 16, view=view), Arena(settings, DEFAULT_LAYOUTS[view])
    public.seed(1), own.seed(1)
    assert np.array_equal(public.reset(), own.reset())
    for _ in range(40):
        before, actions = public.duels.view(), random_actions(public.action_masks(), rng)
        *step, infos = public.step(actions)
        assert all(map(np.array_equal, step, own.step(actions)))
        (inputs, rewards, dones), now = step, public.duels.view()
        assert np.array_equal(inputs, LAYOUTS[DEFAULT_LAYOUTS[view]].features(now)[0])
        gains = (now.opponent_stock - now.stock) - (before.opponent_stock - before.stock)
        assert rewards[~dones] == pytest.approx(0.1 * gains[~dones])
        assert ["terminal_observation" in info for info in infos] == dones.tolist()


def test_an_illegal_choice_is_folded_onto_a_legal_one():
    folded, plain = (TrainingEnv("open", 8, seed=0, opponent="random") for _ in range(2))
    folded.reset(), plain.reset()
    for choice in (5, 1, 4, 2):
        places = plain.action_masks()[:, 0]
        *step, infos = folded.step(np.full(8, choice))
        legal = np.where(places, choice % 4, 4 + choice % 2)
        assert all(map(np.array_equal, step, plain.step(legal)))
        assert [info["illegal"] for info in infos] == (legal != choice).tolist()


def test_dqn_learns_and_its_saved_model_plays_alike(tmp_path):
    rules, callback = Rules(), SelfPlayCallback(tmp_path / "run", eval_games=20, progress=False)
    options = {"learning_rate": 2e-3, "batch_size": 256, "gamma": 0.9, "train_freq": 1, "seed": 0}
    model = DQN(
        "MlpPolicy",
        TrainingEnv(rules, 64, opponent="honest"),
        target_update_interval=1000,
        **options,
    )
    model.learn(64_000, callback=callback).save(tmp_path / "dqn.zip")
    log = pd.read_csv(tmp_path / "run/log.csv")
    assert log["steps"].iloc[[0, -1]].tolist() == [0, 64_000]
    assert log["score/honest"].iloc[-1] > log["score/honest"].iloc[0] + 0.2
    here, saved = (
        match(bot, "honest", rules, 20) for bot in (callback.bot(), tmp_path / "dqn.zip")
    )
    assert (here.pentanomial, here.mean_turns) == (saved.pentanomial, saved.mean_turns)


def test_the_league_has_frozen_snapshots_and_fixed_bots():
    env, met = VecMonitor(TrainingEnv(RULES, 8, view="recall")), set()
    callback = SelfPlayCallback(pool_bots=["random"], pool_size=3, **QUICK)
    set_opponent = env.unwrapped.set_opponent
    env.unwrapped.set_opponent = lambda bot: (met.add(bot), set_opponent(bot))
    model = A2C("MlpPolicy", env, seed=0).learn(800, callback=callback)
    before = callback.bot()
    fingerprint = before.fingerprint
    model.learn(800, callback=callback, reset_num_timesteps=False)
    assert before.fingerprint == fingerprint != callback.bot().fingerprint
    assert load_bot("random") in met
    assert len({bot.fingerprint for bot in met}) > 4
    assert [row["steps"] for row in callback.log] == [0, 800, 1600]


def test_a_recurrent_model_plays_its_snapshots_and_a_given_opponent_stays():
    env, options = TrainingEnv(RULES, 4), {"n_steps": 16, "batch_size": 64, "n_epochs": 1}
    RecurrentPPO("MlpLstmPolicy", env, **options).learn(256, callback=SelfPlayCallback(**QUICK))
    assert env.opponent.new_notes
    env = TrainingEnv(RULES, 4, opponent="search:depth=1")
    with pytest.warns(UserWarning, match="snapshot_every = 64 cannot take effect.*opponent"):
        A2C("MlpPolicy", env).learn(200, callback=SelfPlayCallback(**QUICK))
    assert env.opponent.name == "search:depth=1"


def test_what_cannot_take_effect_is_refused(tmp_path):
    with pytest.raises(InputError, match="must learn in a TrainingEnv"):
        A2C("MlpPolicy", SplunkVecEnv(RULES, 2)).learn(1, callback=SelfPlayCallback())
    model = A2C("MlpPolicy", TrainingEnv(RULES, 2, opponent="honest"))
    with pytest.raises(InputError, match="give it or pool_bots"):
        model.learn(1, callback=SelfPlayCallback(pool_bots=["random"]))
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="already"):
        SelfPlayCallback(tmp_path)
    with pytest.raises(InputError, match="shaping must be"):
        TrainingEnv(shaping=-1)


@pytest.mark.parametrize("algorithm", [A2C, DQN])
def test_each_evaluation_reaches_the_logger_once_at_its_own_step(algorithm, tmp_path):
    options = {"buffer_size": 500} if algorithm is DQN else {}
    model = algorithm("MlpPolicy", TrainingEnv(RULES, 8), **options)
    model.set_logger(configure(str(tmp_path), ["csv"]))
    callback = SelfPlayCallback(checkpoint_every=64, **QUICK)
    model.learn(160, callback=callback, log_interval=1)
    model.logger.close()
    logged = pd.read_csv(tmp_path / "progress.csv").dropna(subset="score/random")
    assert logged["time/total_timesteps"].tolist() == [0, 64, 128, 160]
    assert logged["score/random"].tolist() == [row["score/random"] for row in callback.log]


def test_continued_training_is_logged_from_the_models_own_step(tmp_path):
    model = A2C("MlpPolicy", TrainingEnv(RULES, 8)).learn(80)
    callback, rival = (SelfPlayCallback(tmp_path, **QUICK) for _ in range(2))
    model.learn(40, callback=callback, reset_num_timesteps=False)
    model.learn(80, reset_num_timesteps=False)
    model.learn(40, callback=callback, reset_num_timesteps=False)
    model.learn(40, callback=callback)  # The model's count starts again, and the log's does not.
    with pytest.raises(InputError, match="give SelfPlayCallback a new folder"):
        model.learn(40, callback=rival)
    assert pd.read_csv(tmp_path / "log.csv")["steps"].tolist() == [80, 120, 200, 240, 280]
