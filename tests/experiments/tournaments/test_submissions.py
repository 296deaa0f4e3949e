"""Who is entered from a folder, and when stored games can be trusted."""

import shutil
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from splunk_agents import load_bot
from splunk_agents.names import BUILT_INS
from splunk_env import InputError, Rules
from splunk_env.bots.protocol import fingerprint_of
from splunk_experiments import export_games, rate_checkpoints, read_tournament, tournament
from splunk_experiments.matches.submissions import find_submissions
from splunk_experiments.tournaments.wording import rating_of
from support import CALL, DATA, PLACE, TINY, assert_same_tables, write_bot

SMALL = Rules(**TINY | {"max_turns": 5000})
HIDDEN = Rules.preset("hidden", **TINY | {"max_turns": 5000})
WEIGHTED = """
import numpy as np
AT = np.load("weights.npy")
def call(view):
    return bool(view.totals[view.pending] >= AT)
"""
NOTES = """
class Bot:
    def place(self, view):
        return 0
    def call(self, view):
        return False
"""


def test_every_submission_is_entered_or_named(tmp_path):
    write_bot(tmp_path / "ann/bot.py", "from helper import call", PLACE)
    write_bot(tmp_path / "ann/helper.py", CALL)
    write_bot(tmp_path / "ann/test_bot.py", "import bot")
    write_bot(tmp_path / "bob/upload/final/bot.py", PLACE, CALL)
    write_bot(tmp_path / "cy/bot.py", "def place(view:")
    write_bot(tmp_path / "di/bot.ipynb", "{}")
    found = find_submissions(tmp_path)

    def names(paths):
        return sorted(path.relative_to(tmp_path).as_posix() for path in paths)

    assert names(found.bots) == ["ann/bot.py", "bob/upload/final/bot.py", "cy/bot.py"]
    assert names(found.aside) == ["ann/helper.py", "ann/test_bot.py"]
    with pytest.warns(UserWarning, match='di" is left out'):
        tournament([tmp_path], SMALL, 2, out=tmp_path / ".out")
    page = (tmp_path / ".out/report.html").read_text(encoding="utf-8")
    assert all(name in page for name in ("helper.py", "/di"))


def test_a_folder_of_runs_enters_them_all(tmp_path):
    for name in ("slow", "more/fast"):
        shutil.copytree(DATA / "run-1", tmp_path / name)
    entered = tournament([tmp_path], HIDDEN, 2).standings["bot"]
    assert sorted(name.rpartition("/")[2] for name in entered) == ["fast", "slow"]


def test_a_bot_that_keeps_notes_is_marked_and_is_no_table_player(tmp_path):
    bots = [write_bot(tmp_path / "diary.py", NOTES), "honest"]
    tournament(bots, SMALL, 2, out=tmp_path / "out")
    assert "notes" in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    with pytest.raises(InputError, match="keeps notes, and only table players"):
        tournament(bots, SMALL, 2, view="table")


def test_a_changed_data_file_has_its_bots_games_played_again(tmp_path, jobs):
    bot = write_bot(tmp_path / "ann/bot.py", PLACE, WEIGHTED)
    np.save(weights := tmp_path / "ann/weights.npy", 10)
    bots, out = [bot, "honest", "random"], tmp_path / "out"
    before = tournament(bots, SMALL, 40, out=out)
    jobs.clear()
    assert_same_tables(tournament(out=out, resume=True), before)
    assert jobs == []
    np.save(weights, 0)
    after = tournament(out=out, resume=True)
    assert all("bot.py" in "".join(names) for names in jobs)
    assert not after.cross_table.equals(before.cross_table)
    assert_same_tables(after, tournament(bots, SMALL, 40))


def test_an_object_without_a_fingerprint_is_never_trusted(tmp_path):
    @dataclass
    class Passer:
        def act(self, view, rng):
            return np.where(view.pending < 0, 0, view.rules.pass_action)

    tournament([Passer(), "honest"], SMALL, 2, out=tmp_path)
    with pytest.warns(UserWarning, match="played again.*fingerprint"):
        tournament([Passer(), "honest"], out=tmp_path, resume=True)


def test_built_ins_and_their_options_have_fingerprints_of_their_own():
    names = [name + ":at=19" * (name == "threshold") for name in BUILT_INS]
    names += ["td:depth=2", "td:nodes=9", "search:depth=2", "counter:cards=mine", "td:noise=0.1"]
    rules = dict.fromkeys(names, "open") | {"perfect": "mini"}
    prints = [fingerprint_of(load_bot(name, rules[name])) for name in names]
    assert all(prints)
    assert len(set(prints)) == len(names)
    assert [fingerprint_of(load_bot(name.upper(), rules[name])) for name in names] == prints


def test_the_stored_sample_of_format_2_resumes_and_exports(tmp_path, jobs):
    out = shutil.copytree(DATA / "tournament-2", tmp_path / "sample") / "out"
    stated = pd.read_csv(out / "standings.csv").set_index("bot")["score"]
    assert read_tournament(out).standings.set_index("bot")["score"].to_dict() == stated.to_dict()
    tournament(out=out, resume=True)
    assert jobs == []
    assert export_games(out, tmp_path / "games.jsonl") == 12


def test_td_checkpoints_meet_their_neighbours_at_depth_1(splunk, tmp_path, jobs):
    run = shutil.copytree(DATA / "run-2", tmp_path / "run")
    curve = rate_checkpoints(run, games=10, against=["search"])
    names = [f"{run.as_posix()}@{steps}:depth=1" for steps in curve["steps"]]
    met = {tuple(sorted(map(names.index, pair))) for pair in jobs if set(pair) <= set(names)}
    assert met == {(0, 1), (0, 2), (1, 2), (1, 3), (2, 3)}
    assert curve["score/search"].between(0, 1).all()
    assert pd.read_csv(run / "ratings/elo.csv")["depth"].tolist() == [1] * 4
    again = ["rate", run, "--games", 10, "--against", "search"]
    assert "at depth 1" in splunk(*again).out
    assert splunk(*again, "--json").json["checkpoints"][0]["depth"] == 1


def test_a_gap_that_no_game_measured_is_a_bound():
    standings = tournament(["honest", "random", "counter"], "open", 4, anchor="honest").standings
    bounds = standings.set_index("bot")["bound"].to_dict()
    assert bounds == {"counter": "lower", "honest": "", "random": "upper"}


def test_without_an_anchor_a_bot_that_won_or_lost_every_game_has_a_bound():
    bots = ["honest", "threshold:at=22", "random", "counter"]
    standings = tournament(bots, "open", 4).standings
    assert standings["score"].tolist() == [1, 0.5, 0.5, 0]
    assert standings["bound"].tolist() == ["lower", "", "", "upper"]


@pytest.mark.parametrize(
    ("low", "elo", "high", "shown"),
    [
        (-30.2, -0.3, 29.6, ("0", "-30 to 30")),
        (9.7, 10.1, 10.6, ("10.10", "9.70 to 10.60")),
        (0.0, 0.0, 0.0, ("0", "anchor")),
    ],
)
def test_rounding_never_shows_a_rating_at_an_end_of_its_interval(low, elo, high, shown):
    assert rating_of({"bound": "", "low": low, "elo": elo, "high": high}) == shown


def test_bots_that_tie_share_a_rank():
    standings = tournament(["honest", "threshold:at=22", "random"], "open", 4).standings
    assert standings["rank"].tolist() == [1, 1, 3]


def test_ratings_take_over_no_other_tournament(tmp_path):
    tournament(["honest", "random"], SMALL, 2, out=tmp_path)
    with pytest.raises(InputError, match="another tournament.*--force"):
        rate_checkpoints(DATA / "run-2", games=2, out=tmp_path)
    assert len(rate_checkpoints(DATA / "run-2", games=2, out=tmp_path, force=True)) == 4


def test_a_class_that_is_grouped_a_folder_deeper_loses_nobody(tmp_path):
    for name in (
        "ann/bot.py",
        "bob/bot.py",
        "cy/bot.ipynb",
        "di.py.txt",
        "_ed/bot.py",
        "flo/a.doc",
    ):
        write_bot(tmp_path / "group" / name, PLACE, CALL)
    found = find_submissions(tmp_path)
    assert [path.parent.name for path in found.bots] == ["ann", "bob"]
    assert sorted(path.name for path in found.missed) == ["bot.ipynb", "di.py.txt"]
    assert sorted(path.name for path in found.aside) == ["_ed", "a.doc"]


@pytest.mark.parametrize(
    ("text", "reads"),
    [
        ("# already spread the load\nPRESET = 'open'", False),
        ("import sys\nsys.path.append('lib')", True),
        ("import numpy\nW = numpy.loadtxt(NAME)", True),
    ],
)
def test_format_1_vouches_only_for_a_file_that_reads_no_other(tmp_path, text, reads):
    assert load_bot(write_bot(tmp_path / "bot.py", text, PLACE, CALL)).source.names_files == reads


def test_ratings_replace_neither_another_runs_nor_a_read_only_table(tmp_path):
    run, other = (shutil.copytree(DATA / "run-2", tmp_path / name) for name in "ab")
    rate_checkpoints(run, games=2)
    with pytest.raises(InputError, match="ratings of another run"):
        rate_checkpoints(other, games=2, out=run / "ratings")
    (table := run / "ratings/elo.csv").chmod(0o444)
    before = table.read_bytes()
    with pytest.raises(InputError, match="elo.csv is read-only"):
        rate_checkpoints(run, games=20)
    rate_checkpoints(run, games=20, force=True)
    assert table.read_bytes() != before
