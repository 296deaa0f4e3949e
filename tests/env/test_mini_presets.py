"""The presets `mini` and `mini-hidden`, and the rules files that had those names before them."""

import gymnasium as gym
import pytest

from splunk_agents import load_bot
from splunk_agents.judges import suitable_td
from splunk_env import InputError, Rules
from splunk_env.rules import as_rules
from splunk_experiments.runs.settings import RunSettings

SMALL = {"deck": "AAA2223333", "stacks": 2, "limit": 5, "max_turns": 500}
MINIS = {
    "mini": Rules.preset("open", **SMALL),
    "mini-hidden": Rules.preset("hidden", **SMALL),
}
IDS = {"SplunkMini-v0": "mini", "SplunkMiniHidden-v0": "mini-hidden"}


@pytest.mark.parametrize("name", MINIS)
def test_a_mini_preset_is_a_full_one_with_a_small_pack(name):
    assert as_rules(name) == as_rules(name.upper()) == MINIS[name]
    assert str(MINIS[name]) == name


def test_other_rules_are_described_by_a_full_preset():
    described = "hidden with stacks=2, limit=4, deck=AAA2223333, max_turns=500"
    assert str(Rules.preset("mini-hidden", limit=4)) == described


@pytest.mark.parametrize("env_id", IDS)
def test_an_id_plays_its_preset_whatever_files_there_are(env_id, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / IDS[env_id]).write_text("limit = 15")
    assert gym.make(env_id).unwrapped.rules == MINIS[IDS[env_id]]
    assert gym.make_vec(env_id, 2, limit=4).unwrapped.rules == Rules.preset(IDS[env_id], limit=4)


def test_a_rules_file_keeps_its_name_but_a_folder_takes_none(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mini").write_text("limit = 15")
    (tmp_path / "hidden").write_text("limit = 15")
    (tmp_path / "mini-hidden").mkdir()
    with pytest.warns(UserWarning, match="your rules file"):
        assert as_rules("mini") == Rules(limit=15)
    assert as_rules("./mini") == Rules(limit=15)
    assert as_rules("hidden") == Rules.preset("hidden")
    assert as_rules("mini-hidden") == MINIS["mini-hidden"]


def test_a_config_file_looks_for_rules_files_beside_itself(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mini-hidden").write_text("limit = 16")
    configs = tmp_path / "configs"
    configs.mkdir()
    (configs / "mini").write_text("limit = 15")
    assert RunSettings().changed({"rules": "mini"}, configs).rules == Rules(limit=15)
    assert RunSettings().changed({"rules": "mini-hidden"}, configs).rules == MINIS["mini-hidden"]


@pytest.mark.parametrize("bot", ["ppo", "ppo-recall", "td"])
def test_a_pretrained_agent_says_what_to_use_instead(bot):
    with pytest.raises(InputError, match=f"use .*splunk train .* --rules mini --out runs/{bot}$"):
        load_bot(bot, "mini")


def test_no_pretrained_judge_suits_a_small_pack():
    assert suitable_td(MINIS["mini"]) is None
