"""A setting that cannot take effect is applied, refused or warned of, and never ignored."""

import pytest
from stable_baselines3 import A2C

from splunk_env import InputError, Rules
from splunk_experiments import SelfPlayCallback, TrainingEnv, exploit, train, train_seeds
from splunk_experiments.training.planning import plan_run
from splunk_experiments.training.ppo.settings import RECALL_DEFAULTS
from splunk_experiments.training.run_folder import RunFolder
from splunk_experiments.training.td.learner import Learner
from splunk_experiments.training.td.settings import TURNS_PER_ROUND, Recipe
from splunk_experiments.training.user_settings import UserSettings
from support import ROOT, TINY

RULES = Rules(**TINY)
QUICK = {"steps": 64, "num_envs": 16, "eval_games": 2, "progress": False}


def warned_of(recwarn):
    """The settings that warnings have named so far."""
    messages = [str(warning.message) for warning in recwarn]
    return {message.split()[0] for message in messages if "cannot take effect" in message}


@pytest.mark.parametrize(
    ("keywords", "expected"),
    [
        ({"opponent": "honest"}, set()),
        ({"opponent": "honest", "pool_size": 10}, {"pool_size"}),
        ({"opponent": "honest", "snapshot_every": 9000}, {"snapshot_every"}),
        ({"steps": 20_000, "pool_size": 3}, {"pool_size"}),
        ({"snapshot_every": 400_000}, {"snapshot_every"}),
        ({"snapshot_every": 8191, "checkpoint_every": 8192}, {"snapshot_every"}),
        ({"snapshot_every": 8192, "checkpoint_every": 8191}, {"checkpoint_every"}),
        ({"batch_size": 8192}, set()),
        ({"batch_size": 8193}, {"batch_size"}),
        ({"num_envs": 16}, set()),
        ({"rollout_steps": 1, "gae_lambda": 0.9}, {"gae_lambda"}),
        ({"gamma": 0, "gae_lambda": 0.9}, {"gae_lambda"}),
        ({"steps": 8192, "final_learning_rate": 0.1}, {"final_learning_rate"}),
        ({"steps": 8193, "final_learning_rate": 0.1}, set()),
        ({"method": "td", "checkpoint_every": 1000}, {"checkpoint_every"}),
        ({"method": "td", "steps": 4096, "final_learning_rate": 0.1}, {"final_learning_rate"}),
        ({"method": "td", "epsilon": 1, "td_lambda": 0.5}, {"td_lambda"}),
    ],
)
def test_train_warns_of_what_the_user_chose(keywords, expected, recwarn):
    plan_run(UserSettings(keywords))
    assert warned_of(recwarn) == expected


def test_a_round_of_td_is_as_long_as_its_warnings_say():
    learner = Learner(RULES, Recipe(), seed=0, total_steps=1)
    learner.learn_until(1)
    assert learner.steps == TURNS_PER_ROUND


def test_a_config_file_is_warned_of_only_where_it_differs_from_the_defaults(tmp_path, recwarn):
    for config in ROOT.glob("experiments/configs/train-*.toml"):
        plan_run(UserSettings.read(config))
    config = tmp_path / "settings.toml"
    config.write_text(RECALL_DEFAULTS.changed({"pool_size": 3}).to_toml())
    plan_run(UserSettings.read(config, opponent="honest"))
    assert warned_of(recwarn) == {"pool_size"}


def test_a_config_files_seed_and_a_finished_runs_scoring(tmp_path, recwarn):
    config = tmp_path / "config.toml"
    config.write_text("seed = 7")
    train_seeds(tmp_path / "runs", [1, 2], RULES, config=config, **QUICK)
    assert warned_of(recwarn) == {"seed"}
    train(tmp_path / "runs/seed-1", resume=True, eval_games=4)
    assert warned_of(recwarn) == {"seed", "eval_games"}


def test_the_seeds_flag_without_any_seeds(splunk, tmp_path):
    flags = ["--steps", 64, "--num-envs", 16, "--eval-games", 2]
    assert "lists no seeds" in splunk("train", "--out", tmp_path, *flags, "--seeds").err


def test_exploit_applies_a_config_file_or_warns(tmp_path, recwarn):
    config = tmp_path / "config.toml"
    config.write_text(
        'rules = "hidden"\nview = "recall"\nopponent = "random"\ncheckpoint_every = 64\n'
        "jokers = true\neval_games = 2\nsteps = 64\nnum_envs = 16"
    )
    found = exploit("honest", tmp_path / "out", RULES, games=2, review_games=0, config=config)
    assert warned_of(recwarn) == {"rules", "view", "opponent", "checkpoint_every"}
    trained = RunFolder(found.folder / "training").read_settings()
    assert found.rules == trained.rules == RULES.changed({"jokers": True})
    assert trained.eval_games == 2


def test_the_callback_warns_when_it_replaces_the_users_opponent(recwarn):
    env = TrainingEnv(RULES, 8)
    model = A2C("MlpPolicy", env)
    for _ in range(2):
        model.learn(40, callback=SelfPlayCallback(eval_games=2, progress=False))
    assert not [warning for warning in recwarn if "replaces" in str(warning.message)]
    env.set_opponent("search:depth=1")
    with pytest.warns(UserWarning, match="replaces the opponent"):
        model.learn(40, callback=SelfPlayCallback(eval_games=2, progress=False))


def test_the_callback_warns_of_its_own_settings(recwarn):
    callback = SelfPlayCallback(snapshot_every=31, checkpoint_every=7, eval_games=2, progress=False)
    A2C("MlpPolicy", TrainingEnv(RULES, 8)).learn(40, callback=callback)
    assert warned_of(recwarn) == {"snapshot_every", "checkpoint_every"}
    with pytest.warns(UserWarning, match="for other rules"):
        A2C("MlpPolicy", TrainingEnv(RULES, 8, max_turns=9)).learn(1, callback=callback)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda out: train(None), "out must be a path"),
        (lambda out: train_seeds(5, [1, 2]), "out must be a path"),
        (lambda out: exploit("honest", None), "out must be a path"),
        (lambda out: SelfPlayCallback(5), "out must be a path"),
        (lambda out: train(out, config={"steps": 5}), "config must be a path"),
        (lambda out: exploit("honest", out, config=0), "config must be a path"),
        (lambda out: train(out, method=None), "method must be"),
        (lambda out: TrainingEnv(layout=""), "layout must be 'table-1' or"),
    ],
)
def test_arguments_of_the_wrong_kind_are_refused(call, message, tmp_path):
    with pytest.raises(InputError, match=message):
        call(tmp_path / "out")
    assert not (tmp_path / "out").exists()
