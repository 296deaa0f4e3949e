"""Swiss tournaments, from the first round to the stored folder."""

import json
import shutil
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from splunk_env import Game, InputError, Rules, read_records
from splunk_env.bots.names import baseline
from splunk_experiments import export_games, read_tournament, replay, tournament
from splunk_experiments.report import pages
from splunk_experiments.tournaments import report, rounds
from splunk_experiments.tournaments.tournament_folder import TournamentFolder
from support import CALL, DATA, PLACE, assert_same_tables, write_bot

SHORT = Rules(deck="A23456789TJQ" * 2, max_turns=150)
FIELD = [f"threshold:at={at}" for at in range(8, 24, 2)]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def without_pictures(monkeypatch):
    """Drawing them takes longer than all of a test's games."""
    monkeypatch.setattr(report, "save_plot", lambda *_, **__: None)
    monkeypatch.setattr(pages, "as_png", lambda *_, **__: b"")


@pytest.fixture
def saved(monkeypatch):
    """The names in each fixture that is played and stored."""
    names = []
    save = TournamentFolder.save

    def noting(folder, fixture, leg):
        names.append(fixture.names)
        save(folder, fixture, leg)

    monkeypatch.setattr(TournamentFolder, "save", noting)
    return names


def rows_of(result):
    return set(result.pairings.itertuples(index=False))


def stop_after(fixtures, patch):
    """Let so many more fixtures be stored, and then fail as a killed process would."""
    save = TournamentFolder.save
    left = iter(range(fixtures))

    def failing(folder, fixture, leg):
        if next(left, None) is None:
            raise SystemExit
        save(folder, fixture, leg)

    patch.setattr(TournamentFolder, "save", failing)


def test_every_bot_has_one_new_opponent_in_each_round_on_fresh_deals():
    result = tournament(FIELD, SHORT, 4, swiss=3, out="t")
    assert result.swiss == 3
    for _, pairings in result.pairings.groupby("bot"):
        assert sorted(pairings["round"]) == [1, 2, 3]
        assert pairings["opponent"].is_unique
    assert (result.standings["games"] == 12).all()
    assert_same_tables(result, tournament(FIELD[::-1], SHORT, 4, swiss=3))
    assert_same_tables(result, read_tournament("t"))

    assert export_games("t", "games.jsonl", FIELD[0]) == 12
    records = list(read_records("games.jsonl"))
    assert Counter(record.deal for record in records) == {
        Game(SHORT, 0, deal).deal: 2 for deal in range(6)
    }
    points = [
        0.5 if record.result.winner is None else record.players[record.result.winner] == FIELD[0]
        for record in records
    ]
    assert np.mean(points) == pytest.approx(result.standings.set_index("bot")["score"][FIELD[0]])


def test_one_deal_is_exported_from_the_round_that_played_it():
    pairings = tournament(FIELD[:4], SHORT, 4, swiss=2, out="t").pairings
    second_round = pairings[pairings["round"] == 2].iloc[0]
    names = [second_round["bot"], second_round["opponent"]]
    assert export_games("t", "games.jsonl", deal=3) == 4
    assert export_games("t", "games.jsonl", names, deal=3) == 2
    assert {record.deal for record in read_records("games.jsonl")} == {Game(SHORT, 0, 3).deal}
    with pytest.raises(InputError, match="give one from 2 to 3"):
        export_games("t", "games.jsonl", names, deal=1)


def test_in_an_odd_field_each_bot_sits_out_at_most_once():
    games = tournament(FIELD[:7], SHORT, 2, swiss=3).standings["games"]
    assert sorted(games) == [4] * 3 + [6] * 4
    assert tournament(FIELD[:5], SHORT, 2, swiss=5).cross_table.count().tolist() == [4] * 5


def test_a_single_round_says_how_little_it_shows():
    result = tournament(FIELD[:5], SHORT, 4, swiss=1, out="t")
    assert "No chain of games links" in result.caveat
    (idle,) = result.standings[result.standings["games"] == 0].itertuples()
    assert idle.bound == "unknown"
    assert np.isnan(idle.score)


def test_more_rounds_can_be_added(saved):
    tournament(FIELD, SHORT, 4, swiss=2, out="t")
    saved.clear()
    longer = tournament(out="t", resume=True, swiss=3)
    assert len(saved) == 8
    assert_same_tables(longer, tournament(FIELD, SHORT, 4, swiss=3))


@pytest.mark.parametrize("stored", [0, 8, 13])
def test_a_killed_run_resumes_to_the_same_result(monkeypatch, stored):
    with monkeypatch.context() as patch:
        stop_after(stored, patch)
        with pytest.raises(SystemExit):
            tournament(FIELD, SHORT, 4, swiss=3, out="t")
    with pytest.raises(InputError, match="--resume"):
        read_tournament("t")
    assert_same_tables(tournament(out="t", resume=True), tournament(FIELD, SHORT, 4, swiss=3))


def test_late_entrants_catch_up_while_the_rounds_stand(saved, capsys, monkeypatch):
    late = ["honest", "threshold:at=19"]
    before = tournament(FIELD, SHORT, 4, swiss=3, out="t")
    shutil.copytree("t", "killed")
    saved.clear()
    after = tournament(FIELD + late, out="t", resume=True)
    assert "Added since the last run: honest, threshold:at=19" in capsys.readouterr().err
    assert all(set(names) & set(late) for names in saved)
    assert rows_of(before) < rows_of(after)
    for name in late:
        assert set(after.pairings["round"][after.pairings["bot"] == name]) == {1, 2, 3}

    with monkeypatch.context() as patch:
        stop_after(5, patch)
        with pytest.raises(SystemExit):
            tournament(FIELD + late, out="killed", resume=True)
    assert_same_tables(after, tournament(out="killed", resume=True))


def test_a_bot_that_is_left_out_can_come_back(saved):
    whole = tournament(FIELD, SHORT, 4, swiss=3, out="t")
    saved.clear()
    with pytest.warns(UserWarning, match="left out this time"):
        assert rows_of(tournament(FIELD[1:], out="t", resume=True)) < rows_of(whole)
    assert_same_tables(whole, tournament(FIELD, out="t", resume=True))
    assert saved == []


def test_a_mended_bot_catches_up_and_costs_nobody_a_pairing(tmp_path, saved, capsys):
    write_bot(tmp_path / "bot.py", "import nowhere")
    before = tournament([*FIELD[:7], "bot.py"], SHORT, 4, swiss=2, out="t")
    last = before.standings.iloc[-1]
    assert last[["bot", "forfeits", "bound"]].tolist() == ["bot.py", 8, "upper"]
    assert before.standings["elo"][:-1].mean() == pytest.approx(0, abs=1e-5)

    write_bot(tmp_path / "bot.py", PLACE, CALL)
    saved.clear()
    after = tournament(out="t", resume=True)
    assert "Changed since the last run, and playing again: bot.py" in capsys.readouterr().err
    assert all("bot.py" in names for names in saved)
    assert (before.cross_table.notna() & after.cross_table.notna()).sum().sum() == 16
    assert after.standings.set_index("bot").loc["bot.py", ["games", "forfeits"]].tolist() == [16, 0]
    assert_same_tables(after, read_tournament("t"))


def test_an_object_without_a_fingerprint_keeps_its_opponents():
    class Unknown:
        view = "table"

        def act(self, view, rng):
            return baseline("honest").act(view, rng)

    first = tournament([*FIELD[:5], Unknown()], SHORT, 2, swiss=2, out="t")
    with pytest.warns(UserWarning, match="may have changed"):
        assert_same_tables(first, tournament([*FIELD[:5], Unknown()], out="t", resume=True))


def test_workers_change_nothing():
    alone = tournament(FIELD, SHORT, 4, swiss=2)
    assert_same_tables(alone, tournament(FIELD, SHORT, 4, swiss=2, workers=2))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("honest random --swiss 0", "swiss must be"),
        ("honest random --swiss 2", "2 bots cannot play 2 rounds without a rematch"),
        ("honest random threshold:at=9 --swiss 4", "give --swiss 3 or less"),
        ("honest random --gauntlet threshold:at=9 --swiss 1", "either Swiss or a gauntlet"),
    ],
)
def test_impossible_rounds_are_refused(splunk, tmp_path, arguments, message):
    assert message in splunk("tournament", *arguments.split(), "--out", "t").error
    assert not list(tmp_path.iterdir())


def test_resuming_cannot_undo_rounds(splunk, tmp_path):
    (tmp_path / "t.toml").write_text(f"bots = {json.dumps(FIELD[:4])}\nswiss = 2\ngames = 2")
    assert "2 Swiss rounds of 2 games" in splunk("tournament", "t.toml", "--out", "t").out
    resume = ("tournament", "--resume", "--out")
    assert "has 2 rounds already" in splunk(*resume, "t", "--swiss", 1).error
    assert "games = 2 in each Swiss round" in splunk(*resume, "t", "--games", 4).error
    shutil.copytree(DATA / "tournament-2", "old")
    assert "no Swiss rounds" in splunk(*resume, "old/out", "--swiss", 1).error


def test_a_stored_swiss_tournament_opens_resumes_and_exports(saved):
    shutil.copytree(DATA / "tournament-3", "copy")
    columns = ["bot", "elo", "low", "high", "score", "games", "forfeits"]
    stated = pd.read_csv("copy/out/standings.csv")[columns]
    pd.testing.assert_frame_equal(read_tournament("copy/out").standings[columns], stated, atol=0.01)
    resumed = tournament(out="copy/out", resume=True)
    pd.testing.assert_frame_equal(resumed.standings[columns], stated, atol=0.01)
    assert saved == []
    assert export_games("copy/out", "games.jsonl") == stated["games"].sum() // 2
    assert not any(game.differs for game in replay("games.jsonl"))


def test_the_page_shows_each_round_and_links_to_the_opponent(tmp_path, browser):
    bots = {f"<b>{at}": baseline(f"threshold:at={at}") for at in range(8, 13)}
    result = tournament(bots, SHORT, 2, swiss=2, out="t")
    browser.get((tmp_path / "t/report.html").as_uri())
    cells = browser.find_elements("css selector", "#rounds a")
    assert len(cells) == len(result.pairings) == 8
    for cell in cells[:3]:
        cell.click()
        opponent = browser.find_element("css selector", "tr:target th").text.split()[1]
        assert cell.get_attribute("title").startswith(f"against {opponent}:")
    assert browser.get_log("browser") == []


@pytest.mark.parametrize(("swiss", "counted"), [(None, "2 of 28"), (3, "2 of 12")])
def test_an_interrupt_leaves_standings_that_are_marked_incomplete(
    tmp_path, monkeypatch, swiss, counted
):
    add = rounds.Scoreboard.add

    def interrupted(board, fixture, leg):
        if board.finished_pairings() == 2:
            raise KeyboardInterrupt
        add(board, fixture, leg)

    with monkeypatch.context() as patch:
        patch.setattr(rounds.Scoreboard, "add", interrupted)
        with pytest.raises(KeyboardInterrupt) as interrupt:
            tournament(FIELD, SHORT, 4, swiss=swiss, anchor=FIELD[0], out="t")
    assert counted in interrupt.value.__notes__[0]
    standings = pd.read_csv("t/standings.csv")
    assert standings["incomplete"].all()
    assert standings["games"].sum() > 0
    page = tmp_path / "t/report.html"
    assert "standings are incomplete" in page.read_text(encoding="utf-8")

    tournament(out="t", resume=True)
    assert "incomplete" not in pd.read_csv("t/standings.csv")
    assert "standings are incomplete" not in page.read_text(encoding="utf-8")
