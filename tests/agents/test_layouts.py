"""A second layout of a view's features orphans no saved agent and no run."""

import shutil

import pytest

from splunk_agents import load_bot
from splunk_agents.networks.layouts import DEFAULT_LAYOUTS, LAYOUTS, Layout
from splunk_agents.networks.table_features import feature_count, features
from splunk_env import InputError
from splunk_experiments import match, train
from support import DATA, TINY

QUICK = {"steps": 32, "num_envs": 8, "layers": [4], "eval_games": 2, "view": "recall"}


def test_a_run_keeps_its_layout_when_the_default_changes(tmp_path, monkeypatch):
    old, new = train(tmp_path / "old", TINY, **QUICK).folder, tmp_path / "new"
    monkeypatch.setitem(LAYOUTS, "recall-2", Layout("recall", features, feature_count))
    monkeypatch.setitem(DEFAULT_LAYOUTS, "recall", "recall-2")
    assert train(old, resume=True, steps=64).steps == 64
    train(new, TINY, **QUICK)
    assert [load_bot(run, TINY).layout for run in (old, new)] == ["recall-1", "recall-2"]
    assert match(old, new, TINY, games=2).games == 2
    assert load_bot("ppo-recall").layout == "recall-1"

    monkeypatch.undo()
    for use in (lambda: load_bot(new, TINY), lambda: train(new, resume=True)):
        with pytest.raises(InputError, match="safetensors: .*'recall-2'; upgrade"):
            use()


def test_a_run_that_names_no_layout_keeps_the_first(tmp_path, monkeypatch):
    monkeypatch.setitem(DEFAULT_LAYOUTS, "table", "recall-1")
    assert train(shutil.copytree(DATA / "run-1", tmp_path / "run"), resume=True).steps == 65536
