"""Runs of `--method td`: all that surrounds the learning."""

import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from splunk_agents import load_bot
from splunk_agents.networks.checkpoints import checkpoint_steps
from splunk_env import InputError, Rules
from splunk_env.bots.protocol import fingerprint_of
from splunk_env.deals import derive_seed
from splunk_experiments import exploit, match, train, train_seeds
from splunk_experiments.training import charts, seeds
from splunk_experiments.training.learner import Diverged
from splunk_experiments.training.planning import plan_run
from splunk_experiments.training.run_folder import RunFolder
from splunk_experiments.training.scoring import baselines
from splunk_experiments.training.td.duels import duel
from splunk_experiments.training.td.learner import Learner
from splunk_experiments.training.td.settings import TdSettings
from splunk_experiments.training.threads import Threads
from splunk_experiments.training.user_settings import UserSettings
from support import DATA, TINY

RULES = Rules(**TINY)
QUICK = {"method": "td", "rules": TINY, "steps": 16_384, "eval_games": 4}
STEPS = [0, 4096, 8192, 16_384]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return train(tmp_path_factory.mktemp("td"), **QUICK).folder


@pytest.fixture
def run(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "run")


def log_of(folder):
    return pd.read_csv(folder / "log.csv").drop(columns="seconds", errors="ignore")


def fingerprint(name):
    return fingerprint_of(load_bot(str(name), RULES))


def fail_from(monkeypatch, steps, error):
    learn_until = Learner.learn_until

    def failing(learner, goal):
        if learner.steps >= steps:
            raise error
        return learn_until(learner, goal)

    monkeypatch.setattr(Learner, "learn_until", failing)


def test_a_run_writes_its_folder(trained):
    log = log_of(trained)
    assert log["steps"].tolist() == checkpoint_steps(trained) == STEPS
    assert log["score/search"].between(0, 1).all()
    assert (trained / "curve.png").read_bytes().startswith(b"\x89PNG")
    assert RunFolder(trained).read_settings() == TdSettings().changed(QUICK)


def test_a_runs_settings_make_it_again_without_torch(trained, tmp_path):
    script = f"""
import contextlib, sys
from splunk_experiments.cli import main
with contextlib.suppress(SystemExit):
    main(["train", "--out", {str(tmp_path)!r}, "--config", {str(trained / "settings.toml")!r}])
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert fingerprint(tmp_path) == fingerprint(trained) != fingerprint(f"{trained}@8192")
    assert list((tmp_path / "tensorboard").glob("events.*"))


@pytest.mark.parametrize("lost", [[], ["checkpoints/8192.safetensors", "log.csv"]])
def test_a_stopped_run_ends_as_if_it_had_never_stopped(trained, tmp_path, monkeypatch, lost):
    with monkeypatch.context() as patch:
        fail_from(patch, 8192, KeyboardInterrupt)
        with pytest.raises(KeyboardInterrupt):
            train(tmp_path, threads=1, **QUICK)  # One thread saves a checkpoint before going on.
    for name in lost:  # as if killed just after the trainer's file was written
        (tmp_path / name).unlink()
    train(tmp_path, resume=True)
    assert checkpoint_steps(tmp_path) == STEPS
    assert fingerprint(tmp_path) == fingerprint(trained)
    pd.testing.assert_frame_equal(log_of(tmp_path), log_of(trained))


def test_a_run_that_diverges_keeps_its_last_good_checkpoint(trained, tmp_path, monkeypatch):
    fail_from(monkeypatch, 8192, Diverged("not finite"))
    with pytest.raises(InputError, match="diverged.* at step 8192, is kept.* learning_rate"):
        train(tmp_path, **QUICK)
    assert fingerprint(tmp_path) == fingerprint(f"{trained}@8192")

    plan = plan_run(UserSettings(QUICK))
    error, files = seeds._run_job(seeds._Job(plan, {}, progress=False))  # as on a cluster
    assert isinstance(error, Diverged)
    assert "checkpoints/8192.safetensors" in files


def test_seeds_train_as_they_do_alone(trained, tmp_path):
    result = train_seeds(tmp_path, [0, 1], **QUICK)
    assert fingerprint(tmp_path / "seed-0") == fingerprint(trained)
    assert fingerprint(tmp_path / "seed-1") != fingerprint(trained)
    assert result.scores["search"] == np.mean([run.scores["search"] for run in result.runs])
    assert log_of(tmp_path)["steps"].tolist() == STEPS


def test_a_run_takes_options_whatever_its_folder_is_called(trained, tmp_path):
    odd = "Run@1" if sys.platform == "win32" else "Run@1:depth=3"
    run = shutil.copytree(trained, tmp_path / odd)
    assert fingerprint(run) == fingerprint(trained)
    bot = load_bot(name := f"{run}@4096:depth=2,nodes=500", RULES)
    assert (bot.name, bot.depth, bot.nodes) == (name, 2, 500)
    assert fingerprint(name) == fingerprint(f"{trained}@4096:nodes=500,depth=2")
    shaky = load_bot(f"{run}:forget=0.5,depth=1,noise=0.25", RULES)
    assert (shaky.bot.depth, shaky.forget, shaky.noise) == (1, 0.5, 0.25)
    assert match(shaky, f"{run}:depth=1", RULES, 100).score < 0.5


def test_what_does_not_fit_a_run_is_refused_or_warned_of(trained):
    for name, rules, message in [
        (f"{trained}:dept=2", RULES, 'did you mean "depth"'),
        (f"{trained}:depth=0", RULES, "depth must be"),
        (f"{trained}:noise=2", RULES, "noise must be"),
        (f"{trained}@5000:depth=1", RULES, "the nearest is .*@4096"),
        (trained, "open", "made for 2 stacks"),
        (f"{DATA / 'run-1'}:depth=2", RULES, 'unknown option "depth"'),
    ]:
        with pytest.raises(InputError, match=message):
            load_bot(name, rules)
    with pytest.warns(UserWarning, match="was trained on"):
        load_bot(trained, RULES.changed({"limit": 10}))


@pytest.mark.parametrize(
    ("flags", "text", "message"),
    [
        ("--method TD --gamma 0.95", "", "gamma is a setting of the method ppo"),
        ("--method td --opponent honest", "", "opponent is a setting of the method ppo"),
        ("--method td --view table", "", "view is a setting of the method ppo"),
        ("--td-lambda 0.5", "", "td_lambda is a setting of the method td"),
        ("--method td", "seed = 1\nlayers = [8]", "line 2: layers is a setting of the method ppo"),
        ("--entropy 0", 'method = "TD"', "entropy is a setting of the method ppo"),
        ("", 'td_lambda = 2\nmethod = "td"', "line 1: td_lambda must be a number"),
        ("", 'seed = 1\nmethod = "dqn"', "line 2: method must be 'ppo' or 'td'"),
        ("", 'method = "td"\nwidht = 64', 'did you mean "width"'),
    ],
)
def test_bad_settings_are_refused_by_name(splunk, tmp_path, flags, text, message):
    (config := tmp_path / "bad.toml").write_text(text)
    ran = splunk("train", "--out", tmp_path / "run", "--config", config, *flags.split())
    assert message in ran.error
    assert not (tmp_path / "run").exists()


def test_what_cannot_fit_in_memory_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("splunk_env.support.ram.free_memory", lambda: 10**8)
    with pytest.raises(InputError, match="GB of memory.*width"):
        train(tmp_path / "run", method="td", width=1024)
    with pytest.raises(InputError, match="64 such runs at once.*fewer workers"):
        train_seeds(tmp_path / "run", range(64), workers=64, **QUICK)
    assert not (tmp_path / "run").exists()


def test_a_run_keeps_its_method(run, splunk):
    resume = ["train", "--out", run, "--resume"]
    assert "method = td, not ppo" in splunk(*resume, "--method", "ppo").error
    assert "gamma is a setting" in splunk(*resume, "--gamma", 0.9).error
    assert "td_lambda = " in splunk(*resume, "--td-lambda", 0.123).error
    with pytest.raises(InputError, match="needs method = ppo"):
        exploit("honest", run.parent / "best", config=run / "settings.toml")


def test_the_stored_sample_of_format_2_plays_and_resumes(tmp_path):
    run = shutil.copytree(DATA / "run-2", tmp_path / "run")
    rules = RunFolder(run).read_settings().rules
    result = match(f"{run}:depth=1", "honest", rules, 200)
    assert result.pentanomial == (3, 0, 67, 0, 30)
    assert train(run, resume=True, steps=20_480).steps == 20_480
    assert set(log_of(run)["scored_at_depth"]) == {1}


def test_the_stored_sample_of_format_3_plays_and_resumes(tmp_path):
    run = shutil.copytree(DATA / "run-3", tmp_path / "run")
    stored = RunFolder(run).read()
    assert stored.settings.init == "tests/data/run-2@16384"
    assert "samples.target" in stored.tensors
    assert match(f"{run}:depth=1", "random", stored.settings.rules, 200).score > 0.6
    assert train(run, resume=True, steps=8192).steps == 8192


def test_resuming_cannot_go_back(run):
    with pytest.raises(InputError, match="already at step 16384"):
        train(run, resume=True, steps=1000)
    assert RunFolder(run).read_settings().steps == 16_384


def test_the_scores_are_those_of_the_depth_that_they_state(run):
    result = train(run, resume=True)
    name = f"{run}:depth={result.scored_at_depth}"
    seed = derive_seed(0, "evaluation", result.steps)
    expected = {other: match(name, other, RULES, 40, seed).score for other in baselines(RULES)}
    against_search = duel(load_bot(name, RULES), load_bot("search"), RULES, 40, seed, Threads(1))
    assert result.scores == expected | {"search": against_search.value}


def test_every_display_of_a_score_states_the_depth(run, splunk, tmp_path, monkeypatch):
    labels = []
    monkeypatch.setattr(charts, "save_plot", lambda _, axes: labels.append(axes.get_ylabel()))
    several = ["--out", tmp_path / "seeds", "--config", run / "settings.toml", "--seeds", 1, 2]
    for flags in (["--out", run, "--steps", 20_480], [*several, "--steps", 8192]):
        ran = splunk("train", *flags, "--resume")
        assert "playing at depth 1" in ran.out
        scored = [line for line in ran.err.splitlines() if "against" in line]
        assert {"at depth 1 against" in line for line in scored} == {True}
        assert splunk("train", *flags, "--resume", "--json").json["scored_at_depth"] == 1
        assert set(log_of(flags[1])["scored_at_depth"]) == {1}
    assert set(labels) == {"score at search depth 1, with 95% interval"}


def test_a_td_judges_opponent_has_its_depth_stated(trained, tmp_path):
    quick = {"steps": 128, "num_envs": 16, "eval_games": 2, "games": 2, "review_games": 2}
    found = exploit("honest", tmp_path, RULES, judge=f"{trained}:depth=2", **quick)
    assert found.review_opponent_depth == 1
