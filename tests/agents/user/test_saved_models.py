"""A model that Stable-Baselines3 saved is a bot's name."""

import base64
import json
import os
import pickle
import sys
import zipfile
from functools import partial

import numpy as np
import pytest
import torch
from sb3_contrib import ARS, QRDQN, TRPO, MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.buffers import ReplayBuffer
from stable_baselines3.common.vec_env import VecFrameStack, VecMonitor, VecNormalize

from splunk_agents import bot_from_policy, load_bot
from splunk_agents.networks.layouts import LAYOUTS
from splunk_agents.user.faults import BadAnswer
from splunk_agents.user.lost_normalizer import call_flag_index
from splunk_env import InputError, Rules
from splunk_env.bots.names import baseline
from splunk_env.bots.notes import keeps_notes
from splunk_env.envs.sb3 import SplunkVecEnv
from splunk_env.view import PLACING
from splunk_experiments import TrainingEnv, check_bot
from splunk_experiments.matches.jobs import run_jobs
from splunk_experiments.matches.loop import Job, play_job
from splunk_experiments.runs.workers import Workers

SHORT = Rules(max_turns=20)
torch.set_num_threads(1)

ONE_UPDATE = {"n_steps": 8, "batch_size": 8}
ALGORITHMS = {
    "PPO": partial(PPO, "MlpPolicy", n_epochs=1, **ONE_UPDATE),
    "A2C": partial(A2C, "MlpPolicy"),
    "TRPO": partial(TRPO, "MlpPolicy", n_critic_updates=1, **ONE_UPDATE),
    "MaskablePPO": partial(MaskablePPO, "MlpPolicy", n_epochs=1, **ONE_UPDATE),
    "RecurrentPPO": partial(
        RecurrentPPO,
        "MlpLstmPolicy",
        n_epochs=1,
        policy_kwargs={"lstm_hidden_size": 4},
        **ONE_UPDATE,
    ),
    "DQN": partial(DQN, "MlpPolicy", buffer_size=50),
    "QRDQN": partial(QRDQN, "MlpPolicy", buffer_size=50, policy_kwargs={"n_quantiles": 2}),
    "ARS": partial(ARS, "MlpPolicy", n_delta=1, zero_policy=False),
}


def env(view="table", rules=SHORT):
    return SplunkVecEnv(rules, 2, view=view)


def job(bot):
    return Job(SHORT, 0, range(6), (bot, baseline("honest")), ("a", "b"), recorded=True)


def saved(model, tmp_path, **save_options):
    model.save(tmp_path / "model.zip", **save_options)
    return load_bot(tmp_path / "model.zip", SHORT)


@pytest.fixture
def run_here(monkeypatch):
    """Load a saved model in this process, since a new one takes seconds to import torch."""
    monkeypatch.setattr(sys, "path", sys.path.copy())
    return lambda bot: bot.source.run(bot.source.bundle.places, SHORT)


@pytest.fixture
def reloaded(tmp_path, run_here):
    """Save a model, and return the bot that the archive's own process would play."""
    return lambda model, **options: run_here(saved(model, tmp_path, **options))._act.__self__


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


@pytest.mark.filterwarnings("error:the model may not")
@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("environment", [SplunkVecEnv, TrainingEnv])
def test_only_a_lost_scaling_of_observations_is_refused(tmp_path, reloaded, algorithm, environment):
    def trained(**options):
        normalized = VecNormalize(VecMonitor(environment(SHORT, 1)), **options)
        return ALGORITHMS[algorithm](normalized, seed=0).learn(8)

    model = trained()
    with pytest.raises(BadAnswer, match="normalised observations"):
        reloaded(model)
    with pytest.raises(InputError, match="normalised observations"):
        bot_from_policy(type(model).load(tmp_path / "model.zip"), SHORT)

    fingerprint = bot_from_policy(model, SHORT).fingerprint
    assert reloaded(model, include=["_vec_normalize_env"]).fingerprint == fingerprint
    loaded = type(model).load(tmp_path / "model.zip")
    assert bot_from_policy(loaded, SHORT).fingerprint == fingerprint

    model = trained(norm_obs=False)
    assert reloaded(model).fingerprint == bot_from_policy(model, SHORT).fingerprint


@pytest.mark.parametrize("algorithm", ["A2C", "DQN"])
def test_an_archive_that_cannot_rule_out_a_normalizer_warns(tmp_path, run_here, algorithm):
    model = ALGORITHMS[algorithm](VecNormalize(TrainingEnv(SHORT, 2))).learn(8)
    (warning,) = run_here(saved(model, tmp_path, exclude=["_last_obs"])).warnings
    assert "VecNormalize" in warning


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_call_flag_is_found_in_every_layout(layout):
    envs = TrainingEnv(SHORT, 16, view=LAYOUTS[layout].view, layout=layout, seed=0)
    envs.reset()
    seen = set()
    for _ in range(10):
        features, *_ = envs.step(np.full(16, 3))
        flags = features[:, call_flag_index(layout, SHORT)]
        assert np.array_equal(flags, envs.duels.view().pending != PLACING)
        seen.update(flags)
    assert seen == {0, 1}


class TaggedBuffer(ReplayBuffer):
    def __init__(self, *arguments, tag, **options):
        super().__init__(*arguments, **options)


NO_TIMEOUTS = {"handle_timeout_termination": False}
SMALL_NETWORK = {"net_arch": [5], "activation_fn": torch.nn.ELU, "optimizer_class": torch.optim.SGD}


@pytest.mark.parametrize(
    ("algorithm", "options", "save_options"),
    [
        ("DQN", {"optimize_memory_usage": True, "replay_buffer_kwargs": NO_TIMEOUTS}, {}),
        ("QRDQN", {"optimize_memory_usage": True, "replay_buffer_kwargs": NO_TIMEOUTS}, {}),
        ("DQN", {"n_steps": 3, "train_freq": (2, "step")}, {}),
        ("DQN", {"replay_buffer_class": TaggedBuffer, "replay_buffer_kwargs": {"tag": 1}}, {}),
        ("DQN", {"policy_kwargs": SMALL_NETWORK}, {"include": ["replay_buffer"]}),
        ("DQN", {}, {"exclude": ["train_freq", "n_envs", "verbose", "learning_rate"]}),
        ("PPO", {"learning_rate": lambda left: np.float64(1e-3), "clip_range_vf": 0.2}, {}),
        ("PPO", {"policy_kwargs": SMALL_NETWORK}, {"exclude": ["n_steps", "policy"]}),
        ("ARS", {"delta_std": lambda left: 0.1}, {}),
    ],
)
def test_options_for_training_do_not_affect_play(reloaded, algorithm, options, save_options):
    model = ALGORITHMS[algorithm](VecMonitor(SplunkVecEnv(SHORT, 1)), **options).learn(8)
    assert reloaded(model, **save_options).fingerprint == bot_from_policy(model, SHORT).fingerprint


def test_an_archive_that_lacks_what_play_needs_says_so(tmp_path, run_here, reloaded):
    model = PPO("MlpPolicy", env(), policy_kwargs=SMALL_NETWORK)
    for name in ("observation_space", "action_space", "policy_class"):
        with pytest.raises(InputError, match=f"without its {name}"):
            saved(model, tmp_path, exclude=[name])
    with pytest.raises(BadAnswer, match="weights do not fit"):
        reloaded(model, exclude=["policy_kwargs"])

    model = PPO("MlpPolicy", env(), policy_kwargs={"activation_fn": torch.nn.ELU})
    (warning,) = run_here(saved(model, tmp_path, exclude=["policy_kwargs"])).warnings
    assert "without its policy_kwargs" in warning


def stacked(envs):
    return VecFrameStack(envs, 3)


def assert_gets_the_inputs_of(envs, bot, monkeypatch):
    """Step `envs` through several games, and compare its inputs with those that `bot` makes."""
    given = []

    def record(inputs, **options):
        given.append(inputs)
        return np.zeros(len(inputs), int), None

    monkeypatch.setitem(vars(bot.policy), "predict", record)
    rng = np.random.default_rng(0)
    notes = bot.new_notes(envs.num_envs, SHORT)
    inputs = envs.reset()
    games_finished = 0
    while games_finished < 4:
        bot.act(envs.unwrapped.duels.view(), rng, notes)
        assert np.array_equal(given.pop(), inputs)
        inputs, _, done, _ = envs.step(rng.integers(SHORT.num_actions, size=envs.num_envs))
        notes[done] = bot.new_notes(done.sum(), SHORT)
        games_finished += done.sum()


@pytest.mark.filterwarnings("error:the model may not")
@pytest.mark.parametrize("view", ["table", "recall"])
@pytest.mark.parametrize(
    "wrappers",
    [
        [stacked],
        [VecMonitor, stacked],
        [stacked, VecMonitor],
        [VecNormalize, stacked, VecMonitor],
        [VecMonitor, stacked, VecNormalize],
    ],
)
def test_stacked_features_are_those_of_training(tmp_path, reloaded, monkeypatch, view, wrappers):
    envs = TrainingEnv(SHORT, 2, view=view)
    for wrapper in wrappers:
        envs = wrapper(envs)
    model = A2C("MlpPolicy", envs, seed=0).learn(16)
    if VecNormalize in wrappers:
        model.get_vec_normalize_env().training = False
        with pytest.raises(BadAnswer, match="normalised observations"):
            reloaded(model)

    from_archive = reloaded(model, include=["_vec_normalize_env"])
    loaded = bot_from_policy(A2C.load(tmp_path / "model.zip"), SHORT)
    for bot in (from_archive, loaded, bot_from_policy(model, SHORT)):
        assert_gets_the_inputs_of(envs, bot, monkeypatch)


def test_frames_that_fit_both_layouts_must_be_named(tmp_path, reloaded):
    # 11 frames of the recall view's features are as long as 21 of the table view's.
    model = A2C("MlpPolicy", VecFrameStack(TrainingEnv(SHORT, 2, view="recall"), 11))
    fingerprint = bot_from_policy(model, SHORT).fingerprint
    with pytest.raises(InputError, match="model.observation_space.layout"):
        saved(model, tmp_path)
    with pytest.raises(InputError, match="model.observation_space.layout"):
        bot_from_policy(A2C.load(tmp_path / "model.zip"), SHORT)
    model.observation_space.layout = "recall-1"
    assert reloaded(model).fingerprint == fingerprint


def test_a_stack_that_is_as_long_as_another_view_plays(reloaded):
    # 19 observations of the table are as long as 6 of the moves.
    model = A2C("MlpPolicy", VecFrameStack(env(), 19))
    assert reloaded(model).fingerprint == bot_from_policy(model, SHORT).fingerprint
