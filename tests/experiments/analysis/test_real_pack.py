"""The judge that remembers, in advice, reviews, games and the page on when to call."""

import io
import itertools
import json

import numpy as np
import pandas as pd
import pytest

from game_trees import played
from solver_support import MEDIUM, rules_file
from splunk_agents import load_bot, win_chances
from splunk_agents.judges import TdJudge
from splunk_agents.judges.calibration import as_chances, fit_sharpness
from splunk_env import InputError, Rules
from splunk_experiments import advise, exploit, match, play, replay_page, review, timing, train
from splunk_experiments.analysis.budgets import budget_steps, draw_budgets
from splunk_experiments.analysis.reliability import draw_reliability, reliability
from splunk_experiments.analysis.timing.call_decisions import (
    SelfPlay,
    call_decisions,
    self_play_records,
)
from splunk_experiments.stats.losses import ratio_interval
from support import CALL, PLACE, write_bot

TABLE = ["--stack", "K 5", "--stack", "4", "--stack", "7", "--stack", "2", "--stocks", 23, 24]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    options = {"method": "td", "steps": 500_000, "eval_games": 2, "progress": False}
    return train(tmp_path_factory.mktemp("td"), MEDIUM, **options).folder


def test_the_fit_finds_the_sharpness_that_made_the_results():
    rng, rules = np.random.default_rng(0), Rules()
    bins = rng.integers(101, size=20_000)
    won = rng.random(len(bins)) < as_chances(52 * (2 * bins - 100) / 101, rules, 1.7)
    assert fit_sharpness(np.eye(101)[bins], won * 1.0, rules) == pytest.approx(1.7, abs=0.1)


def test_the_judges_chances_come_true_in_its_networks_own_games(run, tmp_path):
    table = reliability(TdJudge(f"{run}:depth=2"), MEDIUM, games=3000)
    assert (table["chance"] * 5 // 1).tolist() == [0, 1, 2, 3, 4]
    assert (table["chance"] - table["rate"]).abs().max() < 0.05
    draw_reliability(tmp_path / "plot.png", {"medium": table})
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_a_larger_budget_wins(tmp_path):
    steps = budget_steps("open", [10, 175], games=20)
    assert steps[10, 175].interval[0] > 0.5
    draw_budgets(tmp_path / "plot.png", {"open": steps})
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_advice_turns_on_the_cards_remembered(splunk):
    def best(card):
        found = splunk("advise", *TABLE, "--next", f"{card} ?", "--judge", "td", "--json").json
        assert not found["caution"]
        return found["actions"][0]["value"]

    assert best("K") > best("A") + 0.01  # only the king takes the 15 over


def test_typed_cards_give_the_view_of_the_game():
    game = played(rules := Rules.preset("hidden"), seed=3, length=90)
    view = game.view(view="recall")

    def typed(points, ranks):
        return " ".join("?" if p < 0 else rank for p, rank in zip(points, ranks, strict=True))

    mine, theirs = game.stocks[game.player], game.stocks[1 - game.player]
    advice = advise(
        list(map(typed, view.recall.stacks, game.stacks)),
        (view.stock, view.opponent_stock),
        rules,
        next=typed(view.recall.stock, mine),
        their_next=typed(view.recall.opponent_stock, theirs),
        judge="td",
    )
    assert advice.view.recall == view.recall
    chances = win_chances(view, "td")[0]
    assert [choice.value for choice in advice.actions] == sorted(chances[chances >= 0])[::-1]


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        (["--next", "7"], "would ignore a card"),
        (["--next", "K K", "--their-next", "K K", "--judge", "td"], "5 cards of rank K"),
        (["--next", "? " * 24, "--judge", "td"], "for a stock of 23"),
        (["--judge", "honest"], "cannot judge"),
        (["--judge", "td:noise=0.1"], "no options but depth and nodes"),
        (["--judge", "td", "--precision", 5], "precision"),
    ],
)
def test_what_cannot_be_or_would_be_ignored_is_refused(splunk, flags, reason):
    assert reason in splunk("advise", *TABLE, *flags).error


def test_only_the_judge_that_remembers_ranks_a_player_who_does(splunk, tmp_path):
    file, rules = tmp_path / "games.jsonl", Rules()
    assert match("counter", "threshold:at=19", rules, 10, records=file).score >= 0.8
    players = review(file, judge="td:depth=2").players
    assert players["counter"].loss_per_game < players["threshold:at=19"].loss_per_game
    each = players["counter"]
    assert each.loss_per_100_decisions == pytest.approx(
        100 * 10 * each.loss_per_game / each.decisions
    )
    first_line = splunk("review", file, "--precision", 2).out.splitlines()[0]
    assert "cannot rank players who remember" in first_line
    assert "--judge td" in first_line


def test_a_game_explains_itself(run, tmp_path):
    out, keys = io.StringIO(), itertools.cycle("h0p1c")
    options = {"seed": 1, "records": tmp_path / "mine.jsonl", "judge": run}
    game = play("random", MEDIUM, keys=keys, out=out, **options)
    parts = game.explanation
    assert parts.table.loss + parts.remembering.loss == pytest.approx(game.review.loss_per_game)
    assert min(parts.table.loss, parts.remembering.loss) > 0
    assert all(words in out.getvalue() for words in ("What decides it: ", "Luck: ", "Memory: "))
    page = replay_page(game.record, tmp_path / "game.html", judge=run).read_text("utf-8")
    assert "Win chance of you" not in page


def test_exploit_takes_the_judge(run, tmp_path):
    options = {"steps": 256, "num_envs": 16, "eval_games": 2, "games": 20, "review_games": 20}
    found = exploit("honest", tmp_path, MEDIUM, judge=run, **options)
    assert (found.judge, found.caution) == (str(run), "")
    assert found.loss_per_game > 0.2
    with pytest.raises(InputError, match="nothing to judge"):
        exploit("honest", tmp_path / "other", MEDIUM, judge=run, review_games=0)


def test_the_chances_to_call_are_those_of_the_games():
    rules = Rules.preset("hidden")
    seen = call_decisions(
        self_play_records(load_bot("threshold:at=12"), SelfPlay(rules, 4, 0, False))
    )
    assert seen["called"][seen["visible"] >= 12].all()
    assert seen["called"][seen["visible"] < 12].mean() < 0.02  # a last card
    known = seen[seen["total"] >= 0]
    assert 0.5 * len(seen) < len(known) < len(seen)
    assert (known["total"] - known["visible"]).between(1, 10).all()
    assert (known["within"] == (known["total"] <= 21)).all()
    assert (seen["within"][seen["total"] < 0] >= (seen["visible"][seen["total"] < 0] <= 11)).all()


def test_a_share_of_decisions_has_an_interval_over_games():
    rng, held = np.random.default_rng(0), 0
    for _ in range(400):
        tries = rng.integers(20, 200, 60)
        low, high = ratio_interval(rng.binomial(tries, rng.beta(3, 7, 60)) * 1.0, tries).interval
        held += low <= 0.3 <= high
    assert 0.92 < held / 400 < 0.98


def test_timing_starts_with_the_answer_and_draws_a_bots_calls(run, splunk, tmp_path, browser):
    bot, out = write_bot(tmp_path / "<b>late.py", PLACE, CALL), tmp_path / "report"
    flags = ["--rules", rules_file(tmp_path, MEDIUM), "--games", 200, "--thresholds", 12, 13]
    ran = splunk("timing", *flags, "--out", out, "--judge", run, "--bot", bot)
    assert ran.out.startswith("With a real pack")
    found = json.loads((out / "timing.json").read_text(encoding="utf-8"))
    scores = {way["remembers"]: way["score"] for way in found["answer"]}
    assert scores["nothing"] < scores["both next cards"] < scores["everything"]
    assert found["counting"]["false_calls"]["interval"][0] > 0
    assert found["counting"]["honest_score"]["interval"][1] < 0.5
    assert found["bot"]["late"]["value"] > found["bot"]["early"]["value"]  # it never calls falsely
    cells = pd.read_csv(out / "bot.csv")
    assert (cells["calls"] == cells["chances"] * (cells["total"] > MEDIUM.limit)).all()
    assert cells["late"].sum() == pytest.approx(found["bot"]["late"]["value"])

    browser.get((out / "report.html").as_uri())
    headings = [each.text for each in browser.find_elements("tag name", "h2")]
    assert headings[0] == "The answer, for a real pack"
    assert "<b>late.py" in headings[1]
    assert "independent draws" in headings[-1]
    assert len(browser.find_elements("tag name", "img")) == 9


def test_without_a_network_the_page_names_the_command(tmp_path):
    result = timing(MEDIUM, 20, thresholds=[12, 13], out=tmp_path, bot="honest")
    assert (result.counting, result.bot.judge) == (None, "solver")
    assert "splunk train --method td" in (tmp_path / "report.html").read_text(encoding="utf-8")
    with pytest.raises(InputError, match="nothing to judge"):
        timing(MEDIUM, judge="solver")
