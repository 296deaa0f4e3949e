"""Commands that are given a folder of bots, or a folder of training runs."""

import shutil

import pandas as pd
import pytest

from splunk_env import InputError, Rules
from splunk_experiments import check_bot, rate_checkpoints
from support import CALL, DATA, PLACE, TINY, write_bot

SMALL = Rules(**TINY | {"max_turns": 5000})


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_every_entrant_is_checked_whatever_the_others_do(tmp_path):
    write_bot(tmp_path / "class/ann.py", "import os; os.abort()", PLACE, CALL)
    write_bot(tmp_path / "class/bob/bot.py", "from helper import call", PLACE)
    write_bot(tmp_path / "class/bob/helper.py", CALL)
    (tmp_path / "class/cy.py").write_bytes("NAME = 'René'".encode("cp1252"))
    write_bot(tmp_path / "class/di.ipynb", "{}")
    with pytest.warns(UserWarning, match='di.ipynb" is left out'):
        check = check_bot("class", SMALL, 2)
    verdicts = {entrant.bot: entrant.passed for entrant in check.entrants}
    assert verdicts == {"class/ann.py": False, "class/bob/bot.py": True, "class/cy.py": False}
    assert not check.passed
    assert list(check.left_out) == ["class/bob/helper.py", "class/di.ipynb"]


def test_the_command_lists_a_folders_verdicts(splunk, tmp_path):
    rules = tmp_path / "rules.toml"
    rules.write_text("\n".join(f"{key} = {value!r}" for key, value in TINY.items()))
    write_bot(tmp_path / "class/ann.py", PLACE, "def call(view): return 1 / 0")
    printed = splunk("check", "class", "--games", 2, "--rules", rules)
    assert printed.status == 1
    assert "class/ann.py failed: call() raised ZeroDivisionError" in printed.out
    assert "0 of 1" in printed.out


def test_commands_that_take_one_bot_or_run_point_to_tournament(splunk, tmp_path):
    write_bot(tmp_path / "class/ann.py", PLACE, CALL)
    assert "splunk tournament" in splunk("match", "class", "honest").error
    assert "splunk tournament" in splunk("match", "honest", "class").error
    assert "splunk tournament" in splunk("rate", "class").error


def test_a_folder_of_seeds_is_rated_on_one_scale(splunk, tmp_path, jobs):
    for name in ("seed-10", "seed-2"):
        shutil.copytree(DATA / "run-1", tmp_path / "seeds" / name)
    curve = rate_checkpoints("seeds", games=4)
    assert curve["run"].tolist() == ["seed-2", "seed-2", "seed-10", "seed-10"]
    assert curve["steps"].tolist() == [32768, 65536] * 2
    assert pd.read_csv("seeds/ratings/elo.csv")["run"].tolist() == curve["run"].tolist()
    assert not any("seed-2" in first and "seed-10" in second for first, second in jobs)

    jobs.clear()
    assert "seed-10" in splunk("rate", "seeds", "--games", 4).out
    assert jobs == []


def test_runs_on_different_rules_are_not_rated_together(tmp_path):
    for name in ("run-1", "run-2"):
        shutil.copytree(DATA / name, tmp_path / "runs" / name)
    with pytest.raises(InputError, match="different rules"):
        rate_checkpoints("runs", games=2)
