from dataclasses import dataclass
from typing import Annotated

import pytest

from splunk_env import InputError, Rules
from splunk_env.support.checks import number
from splunk_experiments.runs.settings import RunSettings
from splunk_experiments.tournaments import settings as tournaments
from splunk_experiments.training.ppo.settings import PpoSettings
from splunk_experiments.training.td.settings import TdSettings


def test_a_new_field_is_checked_as_it_declares():
    @dataclass(frozen=True, kw_only=True)
    class Declared(RunSettings):
        decay: Annotated[float, number(0, 1)] = 0.5

    assert Declared().changed({"decay": 0.25}).decay == 0.25
    with pytest.raises(InputError, match="decay must be a number from 0 to 1, not 2"):
        Declared().changed({"decay": 2})


def test_a_field_without_a_check_is_an_error():
    @dataclass(frozen=True, kw_only=True)
    class Undeclared(RunSettings):
        depth: int = 1

    with pytest.raises(TypeError, match="depth declares no check"):
        Undeclared().changed({})


@pytest.mark.parametrize("kind", [PpoSettings, TdSettings, tournaments.Settings])
def test_a_files_jokers_hold_under_other_rules(tmp_path, kind):
    (file := tmp_path / "settings.toml").write_text("jokers = true")
    assert kind().overridden(file, {"rules": "hidden"}).rules == Rules.preset("hidden", jokers=True)
    assert kind().overridden(file, {"jokers": False}).rules == Rules()
