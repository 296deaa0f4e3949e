"""A TD run's threads, and the games that score it."""

import threading
from concurrent.futures import CancelledError

import numpy as np
import pytest

from splunk_agents import load_bot
from splunk_agents.search.td_bot import TdBot
from splunk_env import InputError, Rules
from splunk_experiments import match, train
from splunk_experiments.stats.scores import Z_95
from splunk_experiments.training import planning
from splunk_experiments.training.planning import plan_run, with_threads
from splunk_experiments.training.ppo.settings import PpoSettings
from splunk_experiments.training.run_folder import RunFolder
from splunk_experiments.training.scoring import opponents_in, opponents_worth_playing
from splunk_experiments.training.scoring_games import play_opponents
from splunk_experiments.training.td.duels import duel
from splunk_experiments.training.td.learner import Learner
from splunk_experiments.training.td.settings import Recipe, TdSettings
from splunk_experiments.training.threads import Threads
from splunk_experiments.training.user_settings import UserSettings
from support import TINY

SMALL = {"deck": "A23456" * 2, "stacks": 2, "limit": 9}


def assert_same_tensors(first, second):
    assert first.keys() == second.keys()
    for name in first:
        np.testing.assert_array_equal(first[name], second[name], err_msg=name)


def helper_threads():
    return [thread for thread in threading.enumerate() if thread.name.startswith("splunk-train")]


def test_learning_is_the_same_on_any_threads_and_after_a_restore():
    rules = Rules.preset("hidden")
    recipe = Recipe(td_lambda=0.5, width=256)
    alone = Learner(rules, recipe, seed=1, total_steps=65_536)
    alone.learn_until(32_768)
    halfway = alone.state()
    alone.learn_until(65_536)
    with Threads(3) as threads:
        shared, restored = (Learner(rules, recipe, 1, 65_536, threads) for _ in range(2))
        restored.restore(halfway)
        for learner in (shared, restored):
            learner.learn_until(65_536)
            assert_same_tensors(learner.state(), alone.state())
            assert_same_tensors(learner.network().tensors(), alone.network().tensors())


def test_a_runs_files_are_the_same_on_any_threads(splunk, tmp_path):
    runs = []
    for threads in (1, 3):
        out = tmp_path / str(threads)
        flags = ["--steps", 49_152, "--checkpoint-every", 4096, "--eval-games", 22, "--json"]
        ran = splunk(
            "train", "--method", "td", "--rules", "mini", "--out", out, "--threads", threads, *flags
        )
        assert ran.json["steps"] == 49_152
        assert "threads" not in (out / "settings.toml").read_text()
        runs.append(RunFolder(out).read())
    assert not helper_threads()
    assert_same_tensors(*(run.tensors for run in runs))
    logs = [[row | {"seconds": 0} for row in run.log] for run in runs]
    assert logs[0] == logs[1]
    assert len(logs[0]) == 13


def test_an_interrupt_ends_the_helpers_and_the_run_resumes(tmp_path, monkeypatch):
    quick = {"method": "td", "rules": TINY, "steps": 16_384, "eval_games": 4}
    learn_until = Learner.learn_until

    def interrupted(learner, goal):
        if learner.steps >= 8192:
            raise KeyboardInterrupt
        return learn_until(learner, goal)

    with monkeypatch.context() as patch:
        patch.setattr(Learner, "learn_until", interrupted)
        with pytest.raises(KeyboardInterrupt):
            train(tmp_path / "stopped", threads=2, **quick)
    assert not helper_threads()
    runs = [train(tmp_path / "stopped", resume=True, threads=1), train(tmp_path / "whole", **quick)]
    assert_same_tensors(*(RunFolder(run.folder).read().tensors for run in runs))


@pytest.mark.parametrize("opponent", ["search", "random"])
def test_scoring_games_stop_when_the_run_does(opponent):
    with Threads(1) as stopped:
        pass
    opponents = {opponent: load_bot(opponent)}
    with pytest.raises(CancelledError):
        play_opponents(load_bot("td:depth=1"), opponents, Rules(), 10**5, 0, stopped)


def test_workers_divide_the_cores_among_them(monkeypatch):
    monkeypatch.setattr(planning, "available_cores", lambda: 8)
    plan = plan_run(UserSettings({"method": "td"}))
    assert [with_threads(plan, None, runs).threads for runs in (1, 3, 16)] == [8, 2, 1]
    assert with_threads(plan, 5, 3).threads == 5
    for bad in (0, 1.5, "2"):
        with pytest.raises(InputError, match="threads must be"):
            with_threads(plan, bad)
    with pytest.warns(UserWarning, match="threads = 2 cannot take effect"):
        assert with_threads(plan_run(UserSettings({})), 2).threads == 1


@pytest.mark.parametrize(
    "rules",
    [
        Rules(**SMALL),
        Rules.preset("hidden", **SMALL),
        Rules.preset("hidden", after_call="empty", max_turns=14, **SMALL),
        Rules(draws="independent", **SMALL),
    ],
    ids=str,
)
def test_a_duel_scores_as_a_match_does(rules):
    learner = Learner(rules, Recipe(), seed=0, total_steps=40_000)
    untrained = TdBot(learner.network(), depth=1, name="untrained")
    learner.learn_until(40_000)
    agent = TdBot(learner.network(), depth=1)
    for opponent in (load_bot("search:depth=2"), untrained):
        ours = duel(agent, opponent, rules, 3000, 0, Threads(1))
        theirs = match(agent, opponent, rules, 3000, progress=False)
        errors = [(high - low) / 2 / Z_95 for low, high in (ours.interval, theirs.interval)]
        assert abs(ours.value - theirs.score) < 3.5 * np.hypot(*errors)
    assert duel(agent, agent, rules, 100, 0, Threads(1)).value == 0.5


def test_a_baseline_that_lost_every_game_is_not_played_again():
    log = [
        {"score/random": 1.0, "low/random": 0.89, "score/honest": 0.98, "low/honest": 0.88},
        {"score/search": 1.0, "low/search": 0.89},
        {"score/threshold:at=19": 1.0, "low/threshold:at=19": 0.34},  # These are only four games.
    ]
    assert opponents_worth_playing(TdSettings(), log) == ["honest", "threshold:at=19", "search"]
    assert "random" in opponents_worth_playing(PpoSettings(), log)


def test_the_last_checkpoint_plays_everyone(tmp_path):
    train(tmp_path, method="td", init="td", steps=8192, eval_games=24, learning_rate=0.001)
    first, middle, last = map(opponents_in, RunFolder(tmp_path).read().log)
    assert "random" not in middle
    assert "search" in middle
    assert first == last[:4] == ["random", "honest", "threshold:at=19", "search"]
