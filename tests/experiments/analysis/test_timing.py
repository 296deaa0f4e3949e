"""`timing`, on games small enough to solve exactly."""

import json
from dataclasses import replace

import pandas as pd
import pytest

from solver_support import MEDIUM, TOO_LARGE, rules_file
from splunk_env import Rules
from splunk_experiments import timing

HIDDEN = {"bases": "down", "caller": "opponent"}


def test_timing_writes_the_report(splunk, tmp_path):
    rules, out = rules_file(tmp_path, replace(MEDIUM, max_turns=300)), tmp_path / "report"
    flags = ["--rules", rules, "--games", 400, "--thresholds", 9, 13, 16, "--out", out]
    found = splunk("timing", *flags, "--json").json
    assert found["rule_of_thumb"]["at"] == 13
    calls = pd.read_csv(out / "calls.csv").query("situation == 'level stocks'")
    least = calls[calls["gain"] > 0].groupby("height")["total"].min()
    assert found["call_from"] == {str(height): total for height, total in least.items()}
    assert found["call_from"]["2"] <= MEDIUM.limit  # a false call, made on purpose
    assert (calls.query("total > 15")["share"] == 1).all()

    early, level, late = pd.read_csv(out / "costs.csv").to_dict("records")
    assert early["early_calls"] > level["loss_per_game"] < late["late_calls"]
    scores = pd.read_csv(out / "thresholds.csv")
    assert len(scores) == 9
    assert ((scores["low"] < scores["score"]) & (scores["score"] < scores["high"])).all()
    page = (out / "report.html").read_text(encoding="utf-8")
    assert page.count("<img") == 3
    assert found["rule_of_thumb"]["text"] in page
    assert json.loads((out / "timing.json").read_text(encoding="utf-8"))["format"] == 1
    assert "already exists" in splunk("timing", *flags).error


def test_rules_too_large_to_solve_get_the_simulation_alone(tmp_path):
    result = timing(replace(TOO_LARGE, max_turns=200), games=20, thresholds=[99, 101], out=tmp_path)
    assert (result.solved, result.call_from, len(result.thresholds)) == (False, {}, 2)
    assert "Only the simulation" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "rules",
    [
        Rules(deck="A2A2", stacks=2, limit=2),  # the first card placed is the last
        Rules(deck="******", stacks=2, limit=1, after_call="empty", max_turns=50, **HIDDEN),
    ],
)
def test_timing_copes_with_games_that_hardly_have_calls(rules, tmp_path):
    result = timing(rules, games=4, out=tmp_path)
    assert result.solved
    assert result.rule_of_thumb.text in (tmp_path / "report.html").read_text(encoding="utf-8")
