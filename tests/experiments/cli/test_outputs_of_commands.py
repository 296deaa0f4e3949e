"""What every command owes to files that are there already, to the terminal and to memory."""

import gc
import os
import signal
import subprocess
import sys
import tracemalloc
from contextlib import redirect_stdout
from dataclasses import replace

import pytest

from solver_support import SMALL, rules_file
from splunk_env import Record, read_records, write_records
from splunk_env.records import PERSON, Forfeit
from splunk_env.support.progress import Progress
from splunk_experiments import match, review
from splunk_experiments.cli import main

GAME = Record(SMALL, ("a", "b"), "66A2A2334455", "0p1c")
WRITERS = {
    "match": ["match", "honest", "random", "--games", 2, "--rules", "rules.toml", "--records"],
    "replay": ["replay", "in.jsonl", "--html"],
    "review": ["review", "in.jsonl", "--decisions"],
}
each_writer = pytest.mark.parametrize("command", WRITERS.values(), ids=WRITERS)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rules_file(tmp_path, SMALL)
    write_records("in.jsonl", [GAME])


@each_writer
def test_an_empty_file_and_one_of_its_own_kind_are_replaced(splunk, tmp_path, command):
    (out := tmp_path / "out").touch()
    assert splunk(*command, out).status == splunk(*command, out).status == 0
    assert out.stat().st_size


@pytest.mark.parametrize(
    "last", ["my notes\n", replace(GAME, players=(PERSON, "b")).to_json()[:-9]]
)
def test_what_follows_the_records_is_not_lost(splunk, tmp_path, last):
    (out := tmp_path / "out").write_text(f"{GAME.to_json()}\n{last}")
    assert "line 2" in splunk(*WRITERS["match"], out).error


@each_writer
@pytest.mark.parametrize("holds", ["a person's game", "notes", "a read-only output"])
def test_any_other_file_takes_force(splunk, tmp_path, command, holds):
    out = tmp_path / "out"
    if holds == "notes":
        out.write_text("my notes\n")
    elif holds == "a person's game":
        write_records(out, [replace(GAME, players=(PERSON, "b"), actions="0")])
    else:
        splunk(*command, out)
        out.chmod(0o444)
    before = out.read_bytes(), out.stat().st_ino
    assert "--force" in splunk(*command, out).error
    assert (out.read_bytes(), out.stat().st_ino) == before
    assert splunk(*command, out, "--force").status == 0
    assert out.stat().st_ino != before[1]


@each_writer
@pytest.mark.parametrize("out", [".", "in.jsonl/x", "x" * 300, "a\0b", os.devnull], ids=range(5))
def test_an_odd_path_gets_one_line(splunk, command, out):
    assert "; " in splunk(*command, out).error


@pytest.mark.parametrize("command", [["replay"], ["review", "--decisions", "all.csv"]])
def test_odd_names_reach_no_terminal(splunk, command):
    names = "\x1b[2J\x9bx", "caf\udce9\u202e"
    write_records("in.jsonl", [replace(GAME, players=names, forfeit=Forfeit(0, "\x1b[2J"))])
    ran = splunk(command[0], "in.jsonl", *command[1:])
    assert ran.status == 0
    assert all(line.isprintable() for line in (ran.out + ran.err).split("\n"))


def test_a_forfeit_loses_all_the_win_chance_that_was_left(splunk):
    plain, given_up = (review([replace(GAME, forfeit=f)]) for f in (None, Forfeit(0, "hung")))
    a, before = given_up.players["a"], plain.players["a"]
    assert (a.forfeits, given_up.players["b"].forfeits) == (1, 0)
    assert a.loss_per_game == pytest.approx(before.loss_per_game + a.forfeiting)
    assert a.forfeiting > 0.1
    write_records("in.jsonl", [replace(GAME, actions="", forfeit=Forfeit(0, "hung"))])
    out = splunk("review", "in.jsonl").out
    assert "'a' forfeited 1 of 1 games" in out
    assert "no moves" in out


def empty_pythons_caches(*_):
    """Free the spare objects and attribute names that Python keeps, which would pass for growth."""
    gc.collect()
    if sys.version_info >= (3, 13):
        sys._clear_internal_caches()
    else:
        sys._clear_type_cache()


@pytest.mark.parametrize("command", [["replay"], ["review", "--decisions", "all.csv"]])
def test_a_file_is_streamed(command, monkeypatch):
    def peak(games):
        write_records("in.jsonl", some * (games // len(some)))
        tracemalloc.start()
        with open(os.devnull, "w") as out, redirect_stdout(out), pytest.raises(SystemExit) as stop:  # noqa: PTH123
            main([command[0], "in.jsonl", *command[1:]])
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert stop.value.code == 0
        return most

    monkeypatch.setattr("splunk_experiments.analysis.reviews._BATCH", 16)
    match("honest", "random", SMALL, 20, records="in.jsonl")
    some = list(read_records("in.jsonl"))
    monkeypatch.setattr(Progress, "update", empty_pythons_caches)
    gc.freeze()
    _, few, many = peak(20), peak(40), peak(240)
    gc.unfreeze()
    assert many - few < 200 * len(some[0].to_json())


@pytest.mark.skipif(sys.platform == "win32", reason="has no SIGTERM to handle")
def test_a_request_to_end_leaves_no_part_file(splunk, tmp_path, monkeypatch):
    monkeypatch.setattr(Record, "to_json", lambda _: signal.raise_signal(signal.SIGTERM))
    assert splunk(*WRITERS["match"], "new/games.jsonl").status == 128 + signal.SIGTERM
    assert list((tmp_path / "new").iterdir()) == []


def test_a_notebooks_back_end_is_not_inherited():
    plot = "from splunk_experiments.report.plots import new_plot; new_plot('a', 'b', 'c')"
    inherited = os.environ | {"MPLBACKEND": "inline-but-not-installed"}
    subprocess.run([sys.executable, "-c", plot], env=inherited, check=True)
