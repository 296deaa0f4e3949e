"""A model that Stable-Baselines3 saved is a bot's name."""

import base64
import json
import os
import pickle
import sys
import zipfile

import pytest
from sb3_contrib import ARS, QRDQN, TRPO, MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

from splunk_agents import bot_from_policy, load_bot
from splunk_env import InputError, Rules
from splunk_env.bots.names import baseline
from splunk_env.bots.notes import keeps_notes
from splunk_env.envs.sb3 import SplunkVecEnv
from splunk_experiments import check_bot
from splunk_experiments.matches.jobs import run_jobs
from splunk_experiments.matches.loop import Job, play_job
from splunk_experiments.runs.workers import Workers

SHORT = Rules(max_turns=20)


def env(view="table", rules=SHORT):
    return SplunkVecEnv(rules, 2, view=view)


def job(bot):
    return Job(SHORT, 0, range(6), (bot, baseline("honest")), ("a", "b"), recorded=True)


def saved(model, tmp_path):
    model.save(tmp_path / "model.zip")
    return load_bot(tmp_path / "model.zip", SHORT)


@pytest.fixture
def run_here(monkeypatch):
    """Load a saved model in this process, since a new one takes seconds to import torch."""
    monkeypatch.setattr(sys, "path", sys.path.copy())
    return lambda bot: bot.source.run(bot.source.bundle.places, SHORT)


@pytest.mark.parametrize(
    ("algorithm", "view", "frames"),
    [
        (PPO, "table", 3),
        (A2C, "recall", 1),
        (DQN, "moves", 1),
        (MaskablePPO, "recall", 2),
        (QRDQN, "table", 1),
        (TRPO, "table", 1),
        (ARS, "table", 1),
    ],
)
def test_every_algorithm_is_loaded_with_its_view(tmp_path, run_here, algorithm, view, frames):
    model = algorithm("MlpPolicy", VecFrameStack(env(view), frames) if frames > 1 else env(view))
    bot, original = saved(model, tmp_path), bot_from_policy(model, SHORT, view=view)
    assert (bot.view, keeps_notes(bot)) == (original.view, keeps_notes(original))
    assert run_here(bot)._act.__self__.fingerprint == original.fingerprint


def test_a_recurrent_model_plays_in_its_own_process_and_warns_in_ours(tmp_path):
    longer = env(rules=Rules(deck="A23456789TJQK" * 2))
    model = RecurrentPPO("MlpLstmPolicy", longer, seed=0, policy_kwargs={"lstm_hidden_size": 8})
    with pytest.warns(UserWarning, match="other bounds"):
        expected = play_job(job(bot_from_policy(model, SHORT))).records
    with Workers() as pool, pytest.warns(UserWarning, match=r'model.zip": .* other bounds'):
        ((_, leg),) = run_jobs([job(bot := saved(model, tmp_path))], pool)
    assert leg.records == expected
    assert not bot.source.changed(leg.files[0])
    model.policy.action_net.bias.data += 1
    assert saved(model, tmp_path).fingerprint != bot.fingerprint
    assert bot.source.changed(leg.files[0])


def test_a_model_without_its_normalisation_is_refused(tmp_path):
    model = A2C("MlpPolicy", VecNormalize(env()), seed=0).learn(20)
    assert "normalised observations" in check_bot(saved(model, tmp_path), SHORT, 2).fault.reason


def test_naming_a_model_runs_none_of_its_code(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (tmp_path / "ran",)

    saved(PPO("MlpPolicy", env()), tmp_path)
    with zipfile.ZipFile(tmp_path / "model.zip") as archive:
        data = json.loads(archive.read("data"))
    for key in ("observation_space", "policy_class"):
        data[key][":serialized:"] = base64.b64encode(pickle.dumps(MakesFolder())).decode()
    with zipfile.ZipFile(tmp_path / "model.zip", "w") as archive:
        archive.writestr("data", json.dumps(data))
        archive.writestr("policy.pth", pickle.dumps(MakesFolder()))
    assert load_bot(tmp_path / "model.zip", SHORT).view == "table"
    assert not (tmp_path / "ran").exists()


def test_what_is_no_model_for_these_rules_is_refused_at_once(tmp_path):
    saved(PPO("MlpPolicy", env()), tmp_path)
    (tmp_path / "cut.zip").write_bytes((tmp_path / "model.zip").read_bytes()[:-100])
    with zipfile.ZipFile(tmp_path / "homework.zip", "w") as archive:
        archive.writestr("bot.py", "")
    for name, reason in [
        ("model.zip", "pass the rules"),
        ("cut.zip", "damaged"),
        ("homework.zip", "unpack it"),
        ("none.zip", "check the path"),
    ]:
        with pytest.raises(InputError, match=f"{name}: .*{reason}"):
            load_bot(tmp_path / name, Rules(stacks=6))
