"""A training method is one object, and a third one needs only a line in the registry."""

import importlib
import os
import sys
from contextlib import nullcontext
from dataclasses import dataclass, fields
from typing import Annotated

import numpy as np
import pytest

from splunk_agents import load_bot
from splunk_agents.networks.checkpoints import checkpoint_steps
from splunk_agents.networks.policy import Agent
from splunk_agents.networks.table_features import feature_count
from splunk_env import InputError, Rules
from splunk_env.support.checks import number
from splunk_experiments import exploit, match, train, train_seeds
from splunk_experiments.cli import train as train_command
from splunk_experiments.training.method import Method
from splunk_experiments.training.registry import METHODS
from splunk_experiments.training.settings import TrainSettings, setting_descriptions
from support import TINY

RULES = Rules(**TINY)


@dataclass(frozen=True, kw_only=True)
class DriftSettings(TrainSettings):
    drift_rate: Annotated[float, number(0, 1)] = 0.5
    """How much keener to call each step makes it."""


class DriftLearner:
    """Learns nothing from games: each step only raises the logit of calling."""

    def __init__(self, settings, steps):
        self.settings = settings
        self.steps = steps
        self.bias = np.zeros(settings.rules.num_actions, np.float32)

    def learn_until(self, steps):
        self.bias[-2] += self.settings.drift_rate * (steps - self.steps)
        self.steps = steps
        return {"call_logit": float(self.bias[-2])}

    def network(self):
        weight = np.zeros((feature_count(self.settings.rules), len(self.bias)), np.float32)
        return Agent({"0.weight": weight, "0.bias": self.bias.copy()}, self.settings.rules)

    def state(self):
        return {"bias": self.bias}

    def restore(self, state):
        self.bias[:] = state["bias"]


class DriftMethod(Method):
    defaults = DriftSettings(method="drift", steps=8, eval_games=2)
    summary = "grows keener to call"

    def learner(self, plan, steps, threads):
        return nullcontext(DriftLearner(plan.settings, steps))


@pytest.fixture
def _third_method():
    METHODS.append(DriftMethod())
    importlib.reload(train_command)  # The command makes its flags when it is imported.
    yield
    METHODS.pop()
    importlib.reload(train_command)


def call_logit(run):
    return load_bot(run, RULES).weights["0.bias"][-2]


@pytest.mark.usefixtures("_third_method")
def test_a_third_method_trains_resumes_and_plays(splunk, tmp_path):
    run = train(tmp_path / "run", RULES, method="drift", drift_rate=0.25).folder
    assert call_logit(run) == 2
    assert splunk("train", "--out", run, "--resume", "--steps", 20, "--json").json["steps"] == 20
    assert (call_logit(run), checkpoint_steps(run)) == (5, [0, 8, 20])
    assert "call_logit" in (run / "log.csv").read_text()
    assert "drift_rate = 0.25" in splunk("train", "--out", run, "--resume", "--drift-rate", 1).error
    assert match(run, "honest", RULES, games=4).games == 4

    several = train_seeds(tmp_path / "seeds", [1, 2], config=run / "settings.toml", steps=4)
    assert [call_logit(each.folder) for each in several.runs] == [1, 1]
    with pytest.raises(InputError, match="needs method = ppo"):
        exploit("honest", tmp_path / "best", method="drift")


@pytest.mark.usefixtures("_third_method")
def test_a_third_method_gets_its_flags_and_help(splunk, tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "400")
    help_text = splunk("train", "--help").out
    for words in [
        "Settings of drift",
        "--drift-rate",
        "How much keener",
        "drift grows",
        "drift: 8",
    ]:
        assert words in help_text
    refused = splunk("train", "--out", tmp_path / "run", "--drift-rate", 1).error
    assert "drift_rate is a setting of the method drift, not of ppo" in refused


@pytest.mark.parametrize("method", METHODS, ids=lambda method: method.name)
def test_every_setting_is_described(method):
    described = setting_descriptions(type(method.defaults))
    assert {field.name for field in fields(method.defaults)} <= described.keys()


@pytest.mark.skipif(sys.platform == "win32", reason="needs /dev/fd")
@pytest.mark.usefixtures("_third_method")
def test_the_config_is_read_once_so_it_can_be_a_pipe(tmp_path):
    reader, writer = os.pipe()
    os.write(writer, b'drift_rate = 1\njokers = true\nmethod = "drift"')
    os.close(writer)
    try:
        run = train(tmp_path, RULES, config=f"/dev/fd/{reader}").folder
    finally:
        os.close(reader)
    agent = load_bot(run, RULES.changed({"jokers": True}))
    assert (agent.weights["0.bias"][-2], agent.rules.jokers) == (8, True)
