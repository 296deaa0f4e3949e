"""Bad arguments are refused with a message, and those that have no effect get a warning."""

import io
import sys
from dataclasses import replace

import pytest

from solver_support import SMALL, rules_file
from splunk_env import InputError, Record, write_records
from splunk_env.bots.names import baseline
from splunk_experiments import dataset, play, replay, replay_page, review, solve, timing
from splunk_experiments.analysis.figure_scripts import picture_argument
from splunk_experiments.analysis.memory import draw_memory_curves, memory_curve

GAME = Record(SMALL, ("a", "b"), "66A2A2334455", "0p1c")
INDEPENDENT = replace(SMALL, draws="independent")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rules_file(tmp_path, SMALL)
    write_records("games.jsonl", [GAME])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: review(5), "item 1 is not a Record"),
        (lambda: review([GAME], decisions=True), "decisions must be a path"),
        (lambda: replay([GAME]), "path must be a path"),
        (lambda: replay_page([GAME], "page.html"), "one Record, must be a path"),
        (lambda: replay_page(GAME, None), "page must be a path"),
        (lambda: replay_page(GAME, "page.html", line=0), "line must be an integer"),
        (lambda: dataset([GAME], 5), "out must be a path"),
        (lambda: timing(SMALL, out=5), "out must be a path"),
        (lambda: play(rules=SMALL, records=None), "records must be a path"),
        (lambda: play(rules=SMALL, keys=0), "keys must be"),
        (lambda: play(rules=SMALL, out="game.txt"), "out must be an open text file"),
        (lambda: memory_curve("closed"), "preset must be"),
        (lambda: memory_curve("open", 0.5), "shares must be a list"),
        (lambda: memory_curve("open", [0, 50]), "a share must be a number from 0 to 1"),
        (lambda: draw_memory_curves("plot.png", {0.5: None}), "a key of curves must be"),
        (lambda: draw_memory_curves("plot.png", {"open": {}}), "is empty"),
        (lambda: draw_memory_curves("games.jsonl", {}), "other than a plot"),
    ],
)
def test_a_bad_argument_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize(
    ("call", "setting"),
    [
        (lambda: review([GAME], force=True), "force"),
        (lambda: dataset([GAME], backend="numpy", force=True), "force"),
        (lambda: replay_page(GAME, "page.html", line=2), "line"),
        (lambda: solve(SMALL, games=10), "games"),
        (lambda: solve(SMALL, seed=1), "seed"),
        (lambda: timing(INDEPENDENT, 2, thresholds=[8, 9]), 'draws = "independent"'),
    ],
)
def test_an_argument_with_no_effect_gets_a_warning(call, setting):
    with pytest.warns(UserWarning, match=f"{setting} has no effect"):
        call()


@pytest.mark.parametrize(
    ("command", "flag"),
    [
        ("review games.jsonl", "--seed 0"),
        ("review games.jsonl", "--force"),
        ("replay games.jsonl", "--force"),
        ("solve --rules rules.toml", "--games 10"),
        ("advise --rules rules.toml --stack 6 --stack 4 --stocks 5 5", "--seed 1"),
    ],
)
def test_a_flag_with_no_effect_gets_a_warning(splunk, command, flag):
    assert "has no effect" not in splunk(*command.split()).err
    ran = splunk(*command.split(), *flag.split())
    assert ran.status == 0
    assert "has no effect" in ran.err


def test_one_record_is_reviewed_as_a_list_of_one():
    assert review(GAME) == review([GAME])


def test_a_bot_with_the_persons_name_is_told_apart():
    bot = replace(baseline("random"), name="you")
    played = play(bot, SMALL, seed=0, seat=1, keys="0q", out=io.StringIO())
    assert played.record.players == ("you (bot)", "you")
    assert played.review.decisions == 1


@pytest.mark.parametrize(("words", "status"), [("--help", 0), ("a b", 2), ("games.jsonl", 2)])
def test_a_figures_script_checks_its_command_line(words, status, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["memory", *words.split()])
    with pytest.raises(SystemExit) as stop:
        picture_argument("memory", "memory.png")
    assert stop.value.code == status
