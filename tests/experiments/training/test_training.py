import csv
import json
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.event_file_writer import EventFileWriter

from splunk_agents import load_bot
from splunk_agents.networks.checkpoints import checkpoint_path, checkpoint_steps
from splunk_agents.networks.table_features import feature_count, features
from splunk_env import BatchEngine, InputError, Rules, View
from splunk_env.bots.protocol import fingerprint_of
from splunk_experiments import match, train
from splunk_experiments.runs.locks import claimed
from splunk_experiments.training.charts import add_to_tensorboard
from splunk_experiments.training.ppo.learner import Learner, borrowed_globals
from splunk_experiments.training.ppo.settings import PpoSettings
from splunk_experiments.training.registry import METHODS
from splunk_experiments.training.run_folder import RunFolder
from splunk_experiments.training.scoring import next_checkpoint, score_checkpoint
from splunk_experiments.training.user_settings import UserSettings
from support import DATA, ROOT, TINY, any_rules, random_actions, seeds

QUICK = {
    "rules": TINY,
    "steps": 512,
    "num_envs": 16,
    "rollout_steps": 16,
    "batch_size": 128,
    "layers": [8],
    "snapshot_every": 256,
    "checkpoint_every": 256,
    "eval_games": 20,
}
RULES = Rules(**TINY)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return train(tmp_path_factory.mktemp("trained"), **QUICK).folder


@pytest.fixture
def run(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "run")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def logged_steps(folder):
    with (folder / "log.csv").open() as log:
        return [int(row["steps"]) for row in csv.DictReader(log)]


def test_self_play_learns_to_beat_the_baselines(tmp_path):
    result = train(tmp_path, "hidden", steps=400_000, eval_games=40)
    assert result.scores["random"] > 0.95
    assert result.scores["honest"] > 0.7


def test_a_run_writes_its_folder(run):
    assert logged_steps(run) == checkpoint_steps(run) == [0, 256, 512]
    assert (run / "curve.png").read_bytes().startswith(b"\x89PNG")
    assert json.loads((run / "versions.json").read_text())["numpy"] == np.__version__
    assert list((run / "tensorboard").glob("events.*"))
    assert PpoSettings().changed_by_file(run / "settings.toml") == PpoSettings().changed(QUICK)


def test_a_seed_fixes_a_run_and_global_state_is_left_alone(run, tmp_path):
    before = torch.get_rng_state(), np.random.get_state()[1], torch.get_num_threads()  # noqa: NPY002
    for seed in (0, 1):
        folder = train(tmp_path / str(seed), config=run / "settings.toml", seed=seed).folder
        agents = [(each / "checkpoints/512.safetensors") for each in (run, folder)]
        weights = [load_bot(each.parent.parent, RULES).weights["0.weight"] for each in agents]
        assert np.array_equal(*weights) == (seed == 0)
    after = torch.get_rng_state(), np.random.get_state()[1], torch.get_num_threads()  # noqa: NPY002
    assert all(map(np.array_equal, before, after))


def test_the_folder_is_a_bot_that_plays_without_torch(run):
    script = f"""
import sys
from splunk_experiments import match
result = match({str(run)!r}, {f"{run}@256"!r}, {TINY!r}, games=20, backend="numpy")
assert result.bots == ({str(run)!r}, {f"{run}@256"!r}) and "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_numpy_agent_is_the_torch_policy():
    with borrowed_globals():
        learner = Learner(PpoSettings().changed(QUICK | {"layers": [8, 8]}), None)
        learner.learn_rollout()
    engine = BatchEngine(RULES, 200)
    engine.step(random_actions(engine.reset().action_mask, np.random.default_rng(0)))
    inputs, _ = features(engine.view())
    expected = learner._model.policy.get_distribution(torch.tensor(inputs)).distribution.probs
    ours = torch.tensor(learner.network().logits(inputs)).softmax(dim=1)
    assert torch.allclose(ours, expected, atol=1e-6)


@settings(max_examples=40)
@given(any_rules(), seeds)
def test_features_ignore_the_order_of_the_stacks(rules, seed):
    engine, rng = BatchEngine(rules, 32, seed), np.random.default_rng(seed)
    step = engine.reset()
    for _ in range(25):
        step = engine.step(random_actions(step.action_mask, rng), rng.random(32) < 0.8)
    view = engine.view()
    flipped = {name: getattr(view, name)[:, ::-1] for name in ("totals", "tops", "heights")}
    flipped["pending"] = np.where(view.pending < 0, -1, rules.stacks - 1 - view.pending)
    inputs, order = features(view)
    assert inputs.shape == (32, feature_count(rules))
    assert np.array_equal(inputs, features(View(**vars(view) | flipped))[0])
    assert ((order[:, 0] == view.pending) | (view.pending < 0)).all()


def test_resuming_restores_the_weights_the_optimiser_and_the_pool(run):
    saved = RunFolder(run).read()
    assert {key.split("/")[0] for key in saved.tensors} == {"model", "adam", "pool"}
    assert train(run, resume=True).steps == 512
    kept = RunFolder(run).read().tensors
    assert kept.keys() == saved.tensors.keys()
    assert all(np.array_equal(kept[key], array) for key, array in saved.tensors.items())

    assert train(run, resume=True, steps=1024).steps == 1024
    later = RunFolder(run).read().tensors
    assert logged_steps(run) == [0, 256, 512, 768, 1024]
    assert later["adam/action_net.bias/step"] == 2 * kept["adam/action_net.bias/step"]
    assert np.array_equal(later["pool/2/0.weight"], kept["pool/2/0.weight"])


def test_a_resumed_run_meets_new_deals():
    with borrowed_globals():
        starts = [Learner(PpoSettings(), None, steps)._arena.reset() for steps in (0, 0, 16_384)]
    assert np.array_equal(starts[0], starts[1])
    assert not np.array_equal(starts[0], starts[2])


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_a_stopped_run_goes_on_from_its_checkpoint(run, splunk, stop):
    command = [sys.executable, "-m", "splunk_experiments", "train", "--out", run, "--resume"]
    with subprocess.Popen(
        [*command, "--steps", "100000000"],
        stderr=subprocess.PIPE,
        text=True,
    ) as child:
        while child.poll() is None and len(checkpoint_steps(run)) < 5:
            time.sleep(0.02)
        child.send_signal(getattr(signal, stop))
        message = child.communicate()[1]
    if stop == "SIGINT":
        assert (child.returncode, "--resume" in message, "Traceback" in message) == (
            130,
            True,
            False,
        )
    goal = checkpoint_steps(run)[-1] + 512
    assert (
        splunk("train", "--out", run, "--resume", "--steps", goal, "--json").json["steps"] == goal
    )
    assert logged_steps(run) == checkpoint_steps(run) == list(range(0, goal + 1, 256))


def test_flags_win_over_the_file_even_at_their_defaults(run, splunk, tmp_path):
    config = tmp_path / "config.toml"
    config.write_text((run / "settings.toml").read_text().replace("seed = 0", "seed = 7"))
    flags = ["--seed", 0, "--opponent", "honest", "--jokers", "--layers", 4, 4, "--json"]
    printed = splunk("train", "--out", tmp_path / "new", "--config", config, *flags).json
    assert (printed["steps"], list(printed["scores"])[:2]) == (512, ["random", "honest"])
    changes = {"opponent": "honest", "jokers": True, "layers": [4, 4]}
    assert RunFolder(tmp_path / "new").read().settings == PpoSettings().changed(QUICK | changes)


def test_pool_bots_are_named_by_one_flag(run, splunk, tmp_path):
    flags = ["--config", run / "settings.toml", "--pool-bots", "honest", f"{run}@256", "--json"]
    assert splunk("train", "--out", tmp_path / "new", *flags).json["steps"] == 512
    assert RunFolder(tmp_path / "new").read().settings.pool_bots == ("honest", f"{run}@256")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "already exists"),
        (["--resume", "--seed", 5], "seed = 0, not 5"),
        (["--resume", "--rules", "open"], "rules = "),
    ],
)
def test_an_existing_folder_is_never_overwritten(run, splunk, flags, message):
    before = contents(run)
    assert message in splunk("train", "--out", run, *flags).error
    assert contents(run) == before


def test_two_runs_cannot_share_a_folder(run):
    with claimed(run, new=False), pytest.raises(InputError, match="another run"):
        train(run, resume=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("steps = 2.7", "steps must be an integer"),
        ("stpes = 5", 'did you mean "steps"'),
        ("[ppo]\ngamma = 0.9", 'unknown setting "ppo"'),
        ("gamma = nan", "gamma must be a number"),
        ("layers = 64", "list of widths"),
        ('opponent = "nobody"', "unknown bot"),
        ('pool_bots = "honest"', "list of names"),
        ('pool_bots = ["nobody"]', "unknown bot"),
        ('pool_bots = ["honest"]\nopponent = "honest"', "not both"),
        ("format = 99", "upgrade"),
        ("eval_games = 5", "even"),
        ("num_envs = 1\nrollout_steps = 1", "batch of one"),
        ("num_envs = 1_000_000_000_000", "GB of memory"),
        ("layers = [1_000_000, 1_000_000]", "GB of memory"),
    ],
)
def test_bad_settings_write_nothing(splunk, tmp_path, text, message):
    (tmp_path / "bad.toml").write_text(text)
    ran = splunk("train", "--out", tmp_path / "run", "--config", tmp_path / "bad.toml")
    assert message in ran.error
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    "damage", [lambda b: b[:100], lambda b: b[:-1] + bytes([b[-1] ^ 1]), lambda b: b""]
)
def test_a_damaged_folder_is_refused(run, damage):
    for name in ("trainer.safetensors", "checkpoints/512.safetensors"):
        (run / name).write_bytes(damage((run / name).read_bytes()))
    before = contents(run)
    with pytest.raises(InputError, match="512.safetensors: the file is damaged"):
        load_bot(run, RULES)
    with pytest.raises(InputError, match="trainer.safetensors: the file is damaged"):
        train(run, resume=True, steps=1024)
    assert contents(run) == before


def test_what_is_not_a_fitting_agent_is_refused(run, tmp_path):
    for name, rules, message in [
        (run, "open", "made for 2 stacks"),
        (f"{run}@300", RULES, "the nearest is .*@256"),
        (tmp_path, RULES, "no checkpoints"),
    ]:
        with pytest.raises(InputError, match=message):
            load_bot(name, rules)
    with pytest.raises(InputError, match="no run to resume"):
        train(tmp_path, resume=True)
    with pytest.warns(UserWarning, match="was trained on"):
        load_bot(run, RULES.changed({"limit": 10}))


def test_a_run_of_format_1_still_plays_and_resumes(tmp_path):
    run = shutil.copytree(DATA / "run-1", tmp_path / "run")
    rules = RunFolder(run).read().settings.rules
    assert match(run, "honest", rules, games=400).score == pytest.approx(0.62875, abs=0.01)
    assert (
        train(run, resume=True, steps=logged_steps(run)[-1] + 1).steps
        > logged_steps(DATA / "run-1")[-1]
    )


@pytest.mark.parametrize("config", sorted(ROOT.glob("experiments/configs/train-*.toml")), ids=str)
def test_the_ready_configs_load(config):
    assert UserSettings.read(config).resolve() not in [method.defaults for method in METHODS]


@pytest.mark.parametrize(
    ("steps", "every", "expected"),
    [
        (1000, 400, [400, 800, 1000]),
        (70_000, 32_000, [8000, 16_000, 32_000, 64_000, 70_000]),
        (20_000, 500_000, [5000, 10_000, 20_000]),
    ],
)
def test_checkpoints_are_dense_at_the_start(steps, every, expected):
    settings, reached = PpoSettings(steps=steps, checkpoint_every=every), [0]
    while reached[-1] < steps:
        reached.append(next_checkpoint(reached[-1], settings))
    assert reached[1:] == expected


def test_an_agent_that_outgrows_its_opponents_plays_its_half_trained_self(tmp_path):
    for steps, name in [(0, "ppo"), (50, "ppo-recall"), (90, "ppo")]:
        load_bot(name).save(checkpoint_path(tmp_path, steps))
    settings = PpoSettings(eval_games=40)
    assert "score/half-trained" not in score_checkpoint(load_bot("ppo"), 100, settings, tmp_path)
    row = score_checkpoint(load_bot("ppo-recall"), 100, settings, tmp_path)
    assert row["score/half-trained"] == 0.5  # the same bot, on both sides of each deal


def test_a_ppo_run_takes_handicaps_and_states_its_fingerprint(trained):
    names = [f"{trained}", f"{trained}@512", f"{trained}@256", f"{trained}:noise=0.5"]
    latest, same, *others = (fingerprint_of(load_bot(name, RULES)) for name in names)
    assert latest == same not in [None, *others]


def test_derived_files_that_cannot_be_replaced_only_warn(run):
    for name in ("log.csv", "curve.png"):
        (run / name).chmod(0o444)
    shutil.rmtree(run / "tensorboard")
    (run / "tensorboard").touch()
    with pytest.warns(UserWarning, match="goes on without") as caught:
        assert train(run, resume=True, steps=768).steps == 768
    for name in ("log.csv", "curve.png", "tensorboard"):
        assert any(name in str(warning.message) for warning in caught)
    assert (logged_steps(run)[-1], checkpoint_steps(run)[-1]) == (512, 768)


def test_resuming_does_not_take_over_a_users_own_settings_file(tmp_path):
    (tmp_path / "settings.toml").write_text("steps = 64  # my notes\n")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="would be lost"):
        train(tmp_path, resume=True)
    assert contents(tmp_path) == before


def test_a_built_in_opponent_is_the_same_in_any_letter_case(tmp_path):
    train(tmp_path, pool_bots=["Honest"], **QUICK)
    assert train(tmp_path, resume=True, pool_bots=["HONEST"]).steps == 512


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
@pytest.mark.filterwarnings("ignore:the run goes on without")
def test_a_folder_whose_name_is_not_unicode(run, tmp_path):
    odd = run.rename(tmp_path / "caf\udce9")
    assert train(odd, resume=True, steps=768).steps == 768
    assert match(odd, "random", RULES, 2).games == 2
    with pytest.raises(InputError, match="UTF-8"):
        train(tmp_path / "new", opponent=odd, **QUICK)
    assert not (tmp_path / "new").exists()


def test_tensorboard_reads_the_points_in_order(tmp_path):
    older_run = EventFileWriter(str(tmp_path))
    point = Summary.Value(tag="score/honest", simple_value=0.75)
    older_run.add_event(Event(step=0, summary=Summary(value=[point])))
    older_run.close()
    steps = [3**power for power in range(30)]
    for step in steps:
        add_to_tensorboard(tmp_path, {"steps": step, "score/honest": 0.75})
    points = EventAccumulator(str(tmp_path)).Reload().Scalars("score/honest")
    assert [point.step for point in points] == [0, *steps]
    assert {point.value for point in points} == {0.75}
