"""The memory benchmark, on a pack so small that its exact optimum is in the rules' table."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

from splunk_agents import load_bot
from splunk_env import InputError, Rules
from splunk_experiments import match
from splunk_experiments.training.memory_benchmark import design
from splunk_experiments.training.memory_benchmark.recurrent import RecurrentLearner
from splunk_experiments.training.memory_benchmark.run import memory_benchmark
from splunk_experiments.training.ppo.learner import borrowed_globals
from support import DATA

RULES = Rules.preset("hidden", deck="AA2233", limit=4, stacks=2, max_turns=20)
TASK = design.Task("six", RULES, "threshold:at=3", games=20, is_solvable=True)
QUICK = {"steps": 1, "tasks": [TASK], "progress": False}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return memory_benchmark(tmp_path_factory.mktemp("memory") / "out", **QUICK)


def test_the_table_has_every_learner_and_the_computed_optimum(finished):
    assert finished.optima == {"six": pytest.approx(0.566667, abs=1e-6)}
    table = (finished.folder / "table.md").read_text()
    assert "| the exact optimum | 0.567 |" in table
    for memory in design.MEMORIES:
        score = finished.scores["six"][memory.name]
        assert score.interval[0] < score.value < score.interval[1]
        assert f"| {memory.label} | {score.value:.3f} (" in table


def test_resuming_runs_only_the_missing_jobs_and_gives_the_same_scores(finished, tmp_path):
    out = shutil.copytree(finished.folder, tmp_path / "out")
    kept = out / "results" / "six-table-1.json"
    before = kept.read_text()  # It holds a CPU time, which would change.
    for name in ("six-recurrent-2.json", "six-frames-3.json"):
        (out / "results" / name).unlink()
    assert memory_benchmark(out, resume=True, **QUICK).scores == finished.scores
    assert kept.read_text() == before


def test_a_stored_result_is_used(finished, tmp_path):
    out = shutil.copytree(finished.folder, tmp_path / "out")
    shutil.copy(DATA / "memory-benchmark-1.json", out / "results" / "six-table-1.json")
    stored = json.loads((DATA / "memory-benchmark-1.json").read_text())
    replaced = json.loads((finished.folder / "results" / "six-table-1.json").read_text())
    added_seconds = memory_benchmark(out, resume=True, **QUICK).cpu_seconds - finished.cpu_seconds
    assert added_seconds == pytest.approx(stored["cpu_seconds"] - replaced["cpu_seconds"])


def test_a_folder_is_never_overwritten_or_mixed(finished, tmp_path):
    out = shutil.copytree(finished.folder, tmp_path / "out")
    with pytest.raises(InputError, match="already exists"):
        memory_benchmark(out, **QUICK)
    with pytest.raises(InputError, match="made with steps = 1, not 2"):
        memory_benchmark(out, resume=True, **QUICK | {"steps": 2})
    with pytest.raises(InputError, match="holds no benchmark"):
        memory_benchmark(tmp_path / "new", resume=True, **QUICK)
    (out / "results" / "six-table-1.json").write_text("{")
    with pytest.raises(InputError, match="damaged"):
        memory_benchmark(out, resume=True, **QUICK)


def recurrent_learner(steps):
    settings = design.settings_of(TASK, design.MEMORIES[2], seed=0, steps=steps)
    settings = replace(settings, num_envs=64, rollout_steps=8, batch_size=256, layers=(16,))
    return RecurrentLearner(settings, load_bot(TASK.opponent))


def test_replaying_a_rollout_gives_the_policy_that_played_it():
    with borrowed_globals():
        learner = recurrent_learner(1)
        learner._play_rollout()
        first_state = learner._state
        rollout, _ = learner._play_rollout()
        policy = learner._policy
        with torch.no_grad():
            _, values, _ = policy(rollout.frames, rollout.masks, rollout.starts, first_state)
            _, other, _ = policy(rollout.frames, rollout.masks, rollout.starts, first_state + 1)
    assert np.allclose(values, rollout.values, atol=1e-5)
    # The state matters, but never beyond the end of its own game.
    in_new_game = rollout.starts.cumsum(dim=0) > 0
    assert in_new_game.any()
    assert torch.equal(values[in_new_game], other[in_new_game])
    assert not torch.equal(values[~in_new_game], other[~in_new_game])


def test_the_recurrent_policy_learns():
    with borrowed_globals():
        learner = recurrent_learner(20_000)
        learner.learn_until(20_000)
        trained = match(learner.network(), TASK.opponent, RULES, 2000, progress=False)
    at_random = match("random", TASK.opponent, RULES, 2000, progress=False)
    assert trained.interval[0] > at_random.interval[1]
