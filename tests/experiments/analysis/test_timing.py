"""`timing`, on games small enough to solve exactly."""

import json
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from solver_support import MEDIUM, SMALL, TOO_LARGE, rules_file
from splunk_env import Rules
from splunk_experiments import match, timing
from splunk_experiments.analysis.timing.thresholds import best_threshold, level_thresholds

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


def test_thresholds_that_play_alike_are_called_level_everywhere(splunk, tmp_path):
    # With only even cards, calling from 7 and calling from 8 are the same bot.
    rules = rules_file(tmp_path, Rules(deck="22224444", stacks=2, limit=7, max_turns=50))
    out = tmp_path / "report"
    flags = ["--rules", rules, "--games", 200, "--thresholds", 7, 8, 99, "--out", out]
    printed = splunk("timing", *flags).out
    found = json.loads((out / "timing.json").read_text(encoding="utf-8"))
    rule = found["rule_of_thumb"]
    assert sorted([rule["at"], *rule["level_with"]]) == [7, 8]
    assert "chosen for the presets" in found["caveat"]
    for text in (printed, (out / "report.html").read_text(encoding="utf-8")):
        assert f"from {rule['level_with'][0]} is level with calling from {rule['at']}" in text
        assert found["caveat"] in text


def test_an_equal_threshold_is_seldom_ruled_out_by_the_luck_of_the_best():
    """Thresholds 0 to 6 are equally strong, and 7 is weak."""
    rng = np.random.default_rng(0)
    template = match("honest", "honest", SMALL, 2)

    def simulated_match(higher):
        odds = [0.1, 0, 0.6, 0, 0.3] if higher == 7 else [0.2, 0, 0.6, 0, 0.2]
        counts = rng.multinomial(500, odds)
        score = counts @ np.linspace(0, 1, 5) / 500
        return replace(template, score=score, pentanomial=tuple(counts))

    studies, kept = 200, 0
    for _ in range(studies):
        round_robin = {pair: simulated_match(pair[1]) for pair in combinations(range(8), 2)}
        best = best_threshold(round_robin)
        contenders = {best, *level_thresholds(best, round_robin)}
        assert 7 not in contenders
        kept += len(contenders)
    assert kept / (7 * studies) > 0.975  # Plain 95% intervals keep 0.966.
