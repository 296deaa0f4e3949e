import shutil

import pytest

from splunk_agents import load_bot, names
from splunk_agents.networks.policy import Agent
from splunk_env import Rules
from splunk_env.bots import Random
from support import DATA, TINY

RULES = Rules.preset("hidden", **TINY)


def test_a_later_built_in_gives_way_to_a_run_of_its_name_and_to_no_other_folder(
    tmp_path, monkeypatch
):
    monkeypatch.setitem(names.BUILT_INS, "newer", lambda name, _: Random(name))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "newer").mkdir()
    assert load_bot("newer", RULES) == Random("newer")
    for name in ("newer", "random"):
        shutil.copytree(DATA / "run-1", name, dirs_exist_ok=True)
    with pytest.warns(UserWarning, match="your run of that name"):
        assert isinstance(load_bot("newer", RULES), Agent)
    assert isinstance(load_bot("./newer", RULES), Agent)
    assert names.built_in("newer", RULES) == Random("newer")
    assert load_bot("random", RULES) == Random()


def test_only_a_built_in_is_the_same_bot_in_another_letter_case():
    known = ["Honest", "threshold:at=19", "bot.py"]
    typed = ["HONEST", "Threshold:AT=19", "threshold:at=18", "Bot.py"]
    assert [names.as_spelled(name, known) for name in typed] == [*known[:2], *typed[2:]]
