"""When two bots that failed their trials meet, both lose."""

import shutil

import pandas as pd
import pytest

from splunk_env import Rules, read_records
from splunk_experiments import export_games, match, read_tournament, tournament
from support import DATA, TINY, assert_same_tables, write_bot

SMALL = Rules(**TINY | {"max_turns": 5000})


@pytest.fixture
def broken(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_bot(tmp_path / "a.py", "def place(view)")
    write_bot(tmp_path / "b.py", "import nowhere")
    return ["a.py", "b.py"]


def test_neither_bot_scores_in_a_match_and_nothing_is_recorded_or_decided(broken):
    with pytest.warns(UserWarning, match="holds no games"):
        result = match(*broken, SMALL, 200, sprt=True, records="games.jsonl")
    assert (result.score, result.first_player_score) == (0, 0)
    assert (result.wins, result.losses, result.double_forfeits) == (0, 200, 200)
    assert [(case.bot, case.games) for case in result.forfeits] == [("a.py", 200), ("b.py", 200)]
    assert "nowhere" in result.forfeits[1].reason
    assert result.sprt.accepted is None
    assert list(read_records("games.jsonl")) == []


def test_a_tournament_in_which_nobody_can_play_measures_nothing(broken):
    result = tournament(broken, SMALL, 4, anchor="a.py", out="cup")
    assert result.standings["score"].tolist() == [0, 0]
    assert result.standings["bound"].tolist() == ["", "unknown"]
    assert "No game was played" in result.caveat
    assert_same_tables(result, read_tournament("cup"))


def test_a_tournament_that_a_release_stored_is_corrected_without_a_game_played(tmp_path, jobs):
    out = shutil.copytree(DATA / "tournament-broken", tmp_path / "copy") / "out"
    assert pd.read_csv(out / "standings.csv")["score"].tolist() == [1, 0.25, 0.25]

    result = read_tournament(out)
    assert result.standings["score"].tolist() == [1, 0, 0]
    assert result.standings["forfeits"].tolist() == [0, 8, 8]
    assert result.standings["rank"].tolist() == [1, 2, 2]
    assert result.cross_table.loc["a.py", "b.py"] == result.cross_table.loc["b.py", "a.py"] == 0

    assert_same_tables(result, tournament(out=out, resume=True))
    assert sorted(jobs) == [("a.py", "honest"), ("b.py", "honest")]  # Only the trials are held.
    with pytest.warns(UserWarning, match="4 games are left out"):
        assert export_games(out, tmp_path / "games.jsonl") == 8
    winners = [game.players[game.result.winner] for game in read_records(tmp_path / "games.jsonl")]
    assert winners == ["honest"] * 8
