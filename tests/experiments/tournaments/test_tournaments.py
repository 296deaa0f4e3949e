import json
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from splunk_agents import bot_from_functions
from splunk_env import Game, InputError, Rules, read_records
from splunk_env.bots.names import baseline
from splunk_experiments import export_games, match, read_tournament, replay, tournament
from splunk_experiments.matches import loop as playing
from splunk_experiments.tournaments import tournament_folder as folder
from support import CALL, DATA, PLACE, TINY, assert_same_tables, write_bot

SHORT = Rules(deck="A23456789TJQ" * 2, max_turns=150)
BOTS = ["random", "honest", "threshold:at=19"]


def test_each_pairing_is_the_match_and_the_order_of_entry_changes_nothing(monkeypatch):
    monkeypatch.setattr(playing, "BLOCK", 16)
    result = tournament(BOTS, SHORT, 100, 3)
    for row in result.pairings.itertuples():
        alone = match(row.bot, row.opponent, SHORT, 100, 3)
        assert (row.score, row.low, row.high) == (alone.score, *alone.interval)
        assert result.cross_table.loc[row.bot, row.opponent] == alone.score
    assert result.standings["elo"].is_monotonic_decreasing
    assert result.standings["elo"].mean() == pytest.approx(0, abs=1e-5)
    assert_same_tables(result, tournament(BOTS[::-1], SHORT, 100, 3))


def test_in_a_gauntlet_the_others_do_not_meet_and_the_anchor_is_0():
    result = tournament(BOTS[:2], SHORT, 20, gauntlet="threshold:at=19", anchor="honest")
    assert np.isnan(result.cross_table.loc["random", "honest"])
    standings = result.standings.set_index("bot")
    assert standings.loc[BOTS, "games"].tolist() == [20, 20, 40]
    assert standings.loc["honest", "elo"] == 0


def test_objects_play_under_distinct_names():
    twins = [bot_from_functions(lambda view: 0, lambda view, x=x: x) for x in (True, False)]
    names = set(tournament([*twins, "honest"], SHORT, 4).standings["bot"])
    assert names == {"functions", "functions #2", "honest"}


@pytest.mark.parametrize("preset", ["open", "hidden"])
def test_the_exported_games_bear_out_the_tables(tmp_path, preset):
    rules, file = Rules.preset(preset, max_turns=80), tmp_path / "games.jsonl"
    bots = ["random", baseline("threshold:at=14"), "honest"]
    result = tournament(bots, rules, 10, out=tmp_path / "t")
    assert export_games(tmp_path / "t", file) == 30
    calls = {name: np.zeros(3) for name in result.standings["bot"]}
    for record in read_records(file):
        game = Game(rules, deal=record.deal)
        for action in record.play().actions:
            seat, stock = game.player, len(game.stocks[game.player])
            game.step(action)
            right = action == 4 and len(game.stocks[seat]) <= stock
            calls[record.players[seat]] += [action >= 4, action == 4, right]
        assert record.replay() == record.result
    for row in result.standings.itertuples():
        chances, called, right = calls[row.bot]
        assert (row.call_rate, row.call_accuracy) == (called / chances, right / called)
    turns = [record.result.turns for record in read_records(file)]
    assert result.lengths["turns"].repeat(result.lengths["games"]).tolist() == sorted(turns)

    assert export_games(tmp_path / "t", file, ["random", "honest"], deal=3) == 2
    assert [record.deal for record in read_records(file)] == [Game(rules, 0, 3).deal] * 2


def test_resuming_plays_only_what_is_new_or_changed(tmp_path, monkeypatch, jobs):
    monkeypatch.chdir(tmp_path)
    write_bot(tmp_path / "bot.py", PLACE, CALL)
    tournament(["honest", "bot.py"], SHORT, 10, 5, out="t")

    def played_by(*bots, **options):
        jobs.clear()
        result = tournament(bots or None, out=tmp_path / "t", resume=True, **options)
        return result, {" ".join(sorted(names)) for names in jobs}

    assert played_by()[1] == set()
    assert played_by("random", "honest", "bot.py")[1] == {"bot.py random", "honest random"}
    write_bot(tmp_path / "bot.py", PLACE, "def call(view): return True")
    monkeypatch.chdir(tmp_path / "t")
    result, played = played_by()
    assert played == {"bot.py honest", "bot.py random"}
    monkeypatch.chdir(tmp_path)
    assert_same_tables(result, tournament(["bot.py", "honest", "random"], SHORT, 10, 5))

    for change in ({"seed": 0}, {"rules": "open"}, {"jokers": True}):
        with pytest.raises(InputError, match="cannot resume"):
            played_by(**change)
    with pytest.raises(InputError, match="already exists"):
        tournament(BOTS, out="t")
    with pytest.warns(UserWarning, match="left out this time.*bot.py"):
        assert played_by("honest", "random")[1] == set()


def test_a_damaged_job_is_played_again_and_more_games_can_be_added(tmp_path, jobs, monkeypatch):
    monkeypatch.setattr(playing, "BLOCK", 4)
    first = tournament(BOTS[:2], SHORT, 12, out=tmp_path)
    min(tmp_path.glob("jobs/*")).write_bytes(b"cut")
    with pytest.raises(InputError, match="damaged; --resume"):
        read_tournament(tmp_path)
    with pytest.warns(UserWarning, match="damaged"):
        assert_same_tables(first, tournament(out=tmp_path, resume=True))
    assert len(jobs) == 4 + 1
    more = tournament(games=20, out=tmp_path, resume=True)
    assert len(jobs) == 5 + 4
    assert_same_tables(more, tournament(BOTS[:2], SHORT, 20))
    (tmp_path / "tournament.json").write_text('{"format": 1}')
    with pytest.raises(InputError, match="tournament.json: the file is damaged"):
        tournament(out=tmp_path, resume=True)


@pytest.fixture(scope="module")
def competition(tmp_path_factory):
    """A class's files, some of them broken, entered by a TOML file."""
    home = tmp_path_factory.mktemp("class")
    write_bot(home / "bots/ann/bot.py", PLACE, CALL)
    write_bot(home / "bots/bob/bot.py", PLACE, CALL, "print('é' * 10**6)")
    write_bot(home / "bots/_notes.py", "not a bot")
    write_bot(home / "bots/broken.py", "import nowhere")
    write_bot(home / "bots/empty.py")
    write_bot(home / "<script>.py", PLACE, "def call(view): raise ValueError('<img src=x>')")
    write_bot(home / "=1+1.py", "")
    (home / "rules.toml").write_text(f'deck = "{SHORT.deck}"\nmax_turns = 150')
    entries = json.dumps(["bots", "honest", "<script>.py", "=1+1.py"])
    (home / "class.toml").write_text(f'bots = {entries}\nrules = "rules.toml"\ngames = 20')
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(folder, "MAX_LOG_BYTES", 50_000)
        return tournament(home / "class.toml", out=home / "out")


def test_broken_bots_forfeit_and_leave_the_others_alone(competition):
    forfeits = competition.standings.set_index("bot")["forfeits"].to_dict()
    sound = dict.fromkeys(["bots/ann/bot.py", "bots/bob/bot.py", "honest"], 0)
    barred = dict.fromkeys(["bots/broken.py", "bots/empty.py", "=1+1.py"], 120)
    assert forfeits == sound | barred | {"<script>.py": 60}
    assert competition.cross_table.loc["bots/broken.py", "bots/empty.py"] == 0
    alone = match(competition.folder.parent / "bots/ann/bot.py", "honest", SHORT, 20)
    assert competition.cross_table.loc["bots/bob/bot.py", "honest"] == alone.score
    (log,) = competition.folder.glob("logs/*")
    assert 49_990 < log.stat().st_size <= 50_000
    assert "éé" in log.read_text(encoding="utf-8")


def test_forfeited_games_can_be_exported(competition, splunk, tmp_path):
    file = tmp_path / "games.jsonl"
    assert (
        splunk("export", competition.folder, "<script>.py", "--records", file, "--json").json[
            "games"
        ]
        == 120
    )
    assert all(record.forfeit for record in read_records(file))
    assert not any(game.differs for game in replay(file))
    assert (
        'did you mean "honest"'
        in splunk("export", competition.folder, "onest", "--records", file).error
    )


def test_names_stay_text_in_the_csv_files(competition):
    for name in ("standings", "pairings", "cross_table", "forfeits"):
        table = pd.read_csv(competition.folder / f"{name}.csv")
        assert {"'=1+1.py", "<script>.py"} <= set(table["bot"])
        assert not any(
            str(cell).startswith("=") for cell in [*table.columns, *table.to_numpy().flat]
        )
    standings = pd.read_csv(competition.folder / "standings.csv")
    assert standings["elo"].tolist() == competition.standings["elo"].tolist()


def test_the_page_works_alone_in_a_browser(competition, browser, tmp_path):
    browser.get(Path(shutil.copy(competition.folder / "report.html", tmp_path)).as_uri())

    def find(selector):
        return browser.find_elements("css selector", selector)

    assert [cell.text for cell in find("#standings .name")] == competition.standings["bot"].tolist()
    assert all(bar.size["width"] > 0 for bar in find("#standings .bar"))
    dots = [dot.location["x"] for dot in find("#standings .dot")]
    assert dots == sorted(dots, reverse=True) != sorted(dots)
    cells = find("#cross td[title]")
    assert len(cells) == 7 * 6
    assert len({cell.value_of_css_property("background-color") for cell in cells}) > 2
    assert not find("script")
    (histogram,) = find("img")
    assert histogram.get_property("naturalWidth") > 0
    text = find("body")[0].text
    assert "call() raised ValueError: <img src=x>" in text
    assert 'awaits "over 21"' in text
    assert browser.get_log("browser") == []


def test_the_command_prints_the_standings(splunk, tmp_path):
    arguments = [
        "tournament",
        *BOTS,
        "--games",
        20,
        "--seed",
        2,
        "--anchor",
        "honest",
        "--out",
        tmp_path,
    ]
    standings = splunk(*arguments, "--json").json["standings"]
    result = tournament(BOTS, "open", 20, 2, anchor="honest").standings
    assert [
        [s["bot"], s["elo"], *s["interval"], s["score"], s["forfeits"]] for s in standings
    ] == result[["bot", "elo", "low", "high", "score", "forfeits"]].to_numpy().tolist()
    assert "threshold:at=19" in splunk("tournament", "--resume", "--out", tmp_path).out


def test_a_table_tournament_admits_no_recall(splunk, tmp_path):
    file = write_bot(tmp_path / "bots/counter.py", "view = 'recall'", PLACE, CALL)
    rest = [*BOTS[:2], "--view", "table", "--games", 2, "--out", tmp_path / "t"]
    assert "uses the recall view" in splunk("tournament", file, *rest).error
    with pytest.warns(UserWarning, match="left out"):
        assert len(tournament([file.parent, *BOTS], SHORT, 2, view="table").standings) == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("honest", "two bots or more"),
        ("honest honest", "entered twice"),
        ("honest nobody", 'unknown bot "nobody"'),
        ("honest nobody.py", "cannot be read"),
        ("honest .", "holds no .py files"),
        ("missing.toml", "cannot be read"),
        ("honest random --anchor onest", 'did you mean "honest"'),
        ("honest random --games 3", "must be even"),
        (f"honest random --games {10**15}", "GB of memory"),
        ("honest random --workers 0", "workers must be"),
        ("honest random --workers=1.5", "whole number"),
        ("honest random --memory lots", "500MB"),
        ("honest random --move-time 0", "move_time must be"),
        ("honest random --scheduler nonsense://x", "no Dask scheduler"),
        ("--gauntlet honest --gauntlet random", "none is left"),
    ],
)
def test_bad_input_writes_nothing(splunk, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    assert message in splunk("tournament", *arguments.split(), "--out", "t").error
    assert not list(tmp_path.iterdir())


def test_a_tournament_of_format_1_still_opens(tmp_path, jobs):
    home = Path(shutil.copytree(DATA / "tournament-1", tmp_path / "copy"))
    stated = pd.read_csv(home / "out/standings.csv")
    pd.testing.assert_frame_equal(
        read_tournament(home / "out").standings[["bot", "elo", "score", "forfeits"]],
        stated[["bot", "elo", "score", "forfeits"]],
    )
    assert (
        tournament(out=home / "out", resume=True).standings["bot"].tolist()
        == stated["bot"].tolist()
    )
    assert jobs == []
    assert export_games(home / "out", tmp_path / "games.jsonl") == 24
    assert not any(game.differs for game in replay(tmp_path / "games.jsonl"))


def test_one_command_rates_a_runs_checkpoints(splunk, tmp_path, jobs):
    run = shutil.copytree(DATA / "run-1", tmp_path / "run")
    rows = splunk("rate", run, "--games", 4, "--json").json["checkpoints"]
    assert [row["steps"] for row in rows] == [32768, 65536]
    assert pd.read_csv(run / "ratings/elo.csv")["elo"].tolist() == [row["elo"] for row in rows]
    assert (run / "ratings/elo.png").read_bytes().startswith(b"\x89PNG")
    assert "65,536" in splunk("rate", run, "--games", 4).out
    assert len(jobs) == (2 * 3 + 1) * 2  # each meets three baselines, and the other
    assert "no checkpoints" in splunk("rate", tmp_path).error


def test_files_that_cannot_be_read_or_named_do_not_stop_a_tournament(tmp_path):
    (tmp_path / "latin.py").write_bytes("NAME = 'René'".encode("cp1252"))
    if sys.platform == "linux":
        write_bot(tmp_path / os.fsdecode(b"Ren\xe9.py"))
    result = tournament([tmp_path, "honest"], SHORT, 2, out=tmp_path / "t", memory="128GB")
    assert result.standings.loc[0, ["bot", "score"]].tolist() == ["honest", 1]
    assert result.forfeits["reason"].str.contains("cannot be used: line 1").sum() == 1
    assert "anchor" in result.caveat
    assert_same_tables(result, read_tournament(tmp_path / "t"))
    assert not tournament(["honest", "threshold:at=19"], SHORT, 20).caveat


def test_a_folder_with_a_built_ins_name_plays_its_own_agent(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(DATA / "run-1", "random")
    rules = Rules.preset("hidden", **TINY | {"max_turns": 5000})
    score = tournament(["./random", "random"], rules, 40).cross_table.loc["./random", "random"]
    assert score == match("./random", "random", rules, 40).score > 0.7
