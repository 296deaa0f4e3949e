"""An argument is applied, refused or warned of, and never silently ignored."""

import warnings
from pathlib import Path

import pytest

from splunk_env import InputError, Rules
from splunk_experiments import (
    check_bot,
    export_games,
    match,
    rate_checkpoints,
    read_tournament,
    tournament,
)
from support import DATA, TINY

SMALL = Rules(**TINY)
BOTS = ["honest", "random"]
STORED = DATA / "tournament-2" / "out"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: match(*BOTS, records="games.jsonl", force="no"), "force must be True or False"),
        (lambda: match(*BOTS, luck_adjusted="no"), "luck_adjusted must be"),
        (lambda: match(*BOTS, records=1), "records must be a path"),
        (lambda: match(*BOTS, scheduler=""), "address is empty"),
        (lambda: check_bot("honest", when_stuck="exit"), "must be a function"),
        (lambda: tournament(BOTS, out="cup", resume="no"), "resume must be"),
        (lambda: tournament(BOTS, out=1), "out must be a path"),
        (lambda: tournament(BOTS, config={"games": 2}), "config must be a path"),
        (lambda: read_tournament(None), "folder must be a path"),
        (lambda: export_games(STORED, "games.jsonl", [1]), "bots must be names"),
        (lambda: export_games(STORED, None), "records must be a path"),
        (lambda: rate_checkpoints(DATA / "run-2", out="cup", jokers="no"), "jokers must be"),
        (lambda: rate_checkpoints(["a", "b"]), "run must be a path"),
    ],
)
def test_a_value_of_the_wrong_kind_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: match(*BOTS, SMALL, 2, move_time=0.1), "move_time has no effect"),
        (lambda: match(*BOTS, SMALL, 2, force=True), "force has no effect"),
        (lambda: check_bot("honest", SMALL, 2, memory="1GB"), "memory has no effect"),
        (lambda: export_games(STORED, "g.jsonl", ["honest", "honest"]), "twice has no effect"),
    ],
)
def test_a_setting_that_cannot_take_effect_is_warned_of(call, message):
    with pytest.warns(UserWarning, match=message):
        call()


def test_a_tournament_warns_of_unused_limits_when_they_are_set_and_not_when_it_resumes():
    Path("cup.toml").write_text('bots = ["honest", "random"]\ngames = 2\nstart_time = 5')
    with pytest.warns(UserWarning, match="start_time has no effect"):
        tournament("cup.toml", SMALL, out="cup")
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        tournament(out="cup", resume=True)


def test_a_checkpoint_among_the_opponents_still_meets_the_baselines():
    checkpoint = f"{(DATA / 'run-1').as_posix()}@32768"
    with pytest.warns(UserWarning, match="is being rated"):
        curve = rate_checkpoints(DATA / "run-1", games=2, against=[checkpoint], out="ratings")
    assert curve["score/honest"].notna().all()
