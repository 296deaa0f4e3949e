"""`advise`, `review` and `timing`, on games small enough to solve exactly."""

import json
from dataclasses import replace

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from solver_support import MEDIUM, SMALL, TOO_LARGE, rules_file
from splunk_agents.solver import win_chances
from splunk_env import Game, InputError, Record, Rules, View, read_records, write_records
from splunk_experiments import advise, match, review, timing
from splunk_experiments.analysis.positions import read_cards, read_position
from support import play

HIDDEN = {"bases": "down", "caller": "opponent"}


@pytest.mark.parametrize("text", ["T A 5", "10 a 5", "10h, A♠️,5D", " ta5 ", "♥10; sA 5c"])
def test_cards_are_read_as_people_type_them(text):
    assert [card[0] for card in read_cards(text)] == ["T", "A", "5"]


@given(st.lists(st.text("10A9Kjh♠?*-, x", max_size=6), min_size=4, max_size=4), st.integers(20, 26))
def test_mangled_stacks_give_a_position_or_a_clear_error(stacks, stock):
    try:
        view = read_position(stacks, (stock, 24), None, Rules())
    except InputError as error:
        assert "; " in str(error)  # noqa: PT017 - either outcome is right
    else:
        assert sum(view.heights) + stock + 24 == 52


@pytest.mark.parametrize(
    ("stacks", "flags", "reason"),
    [
        ("K|5|3", "--stocks 25 24", "have 4 stacks"),
        ("K|5|3|11", "--stocks 24 24", "stack 3: '11' is no card"),
        ("K|5|3|2", "--stocks 20 22", "add up to 48"),
        ("K K|K|K|K", "--stocks 24 23", "5 cards of rank K"),
        ("Kh|k♥|3|2", "--stocks 24 24", "KH 2 times"),
        ("K|5|3|*", "--stocks 24 24", "--jokers"),
        ("K|5|3|?", "--stocks 24 24", "face up"),
        ("K|5|3|-", "--stocks 25 24", "always has a base"),
        ("K|5|3|2", "--stocks 48 0", "game is over"),
        ("K|5|3|2", "--stocks 24 24 --pending 1", "no card has been placed"),
        ("K|5|3|2", "--stocks 24 24 --pending 4", "from 0 to 3"),
        ("?|?|?|K 5", "--stocks 24 23 --rules hidden", "start the stack with ?"),
        ("?|?|?|? ?", "--stocks 24 23 --rules hidden", "only the base"),
    ],
)
def test_an_impossible_position_is_refused_with_the_reason(splunk, stacks, flags, reason):
    typed = [word for stack in stacks.split("|") for word in ("--stack", stack)]
    assert reason in splunk("advise", *typed, *flags.split()).error


@pytest.mark.parametrize("options", [{}, HIDDEN, {"after_call": "empty"}])
@pytest.mark.parametrize("actions", ["", "0", "0p1", "0c"])
def test_advice_is_about_the_game_that_was_typed(options, actions):
    game = play(Game(SMALL.changed(options), deal="3A2654A23456"), actions)
    view = game.view()
    stacks = ["?" + stack[1:] if options is HIDDEN else stack for stack in game.stacks]
    pending = None if view.pending < 0 else view.pending
    advice = advise(stacks, (view.stock, view.opponent_stock), game.rules, pending=pending)
    chances = win_chances(View.of([view]))[0]
    legal = [action for action, allowed in enumerate(view.action_mask) if allowed]
    assert {c.action: c.value for c in advice.actions} == {a: chances[a] for a in legal}
    assert advice.actions[0].value >= advice.actions[1].value


def test_a_last_card_must_be_called(splunk, tmp_path):
    path = rules_file(tmp_path, SMALL.changed(HIDDEN))
    typed = ["--stack", "? 2 3", "--stack", "?", "--stocks", 8, 0, "--pending", 0, "--rules", path]
    call, stay = splunk("advise", *typed, "--json").json["actions"]
    assert (call["action"], stay["action"], stay["value"]) == (2, 3, 0)
    assert 0 < call["value"] < 1 / 3  # only a 5 or a 6 beneath makes it right
    assert "independent draws" in splunk("advise", *typed).out


@pytest.mark.parametrize(("options", "at"), [({}, 10), (HIDDEN, 8)])
def test_a_bots_loss_per_game_is_how_far_it_scores_below_a_half(options, at, tmp_path):
    rules, bot = SMALL.changed(options | {"draws": "independent"}), f"threshold:at={at}"
    match(bot, "solver", rules, games=1000, records=tmp_path / "games.jsonl")
    players = review(tmp_path / "games.jsonl").players
    assert (players["solver"].loss_per_game, players["solver"].worst) == (0, ())
    low, high = players[bot].interval
    scored = match(bot, "solver", rules, games=100_000, seed=1)
    assert low > 0.02
    assert low < 0.5 - scored.interval[0]
    assert high > 0.5 - scored.interval[1]


@pytest.mark.parametrize(
    ("deal", "actions", "fault", "best"),
    [
        ("66A2A2334455", "0p", "late_calls", "call"),  # 6 + 6 is over 9
        ("AA2266334455", "0c", "early_calls", "pass"),
        ("A22334645A56", "0", "placing", "place on stack 1"),  # only the 6 can go over
    ],
)
def test_a_mistake_is_put_down_to_its_kind(deal, actions, fault, best):
    record = Record(SMALL, ("ann", "bob"), deal, actions)
    ann, bob = review([record]).players.values()
    assert (ann.worst[0].fault, ann.worst[0].best, ann.worst[0].turn) == (fault, best, 1)
    assert getattr(ann, fault) == ann.worst[0].loss > 0
    assert ann.loss_per_game == pytest.approx(ann.placing + ann.early_calls + ann.late_calls)
    assert (ann.interval, bob.decisions, bob.loss_per_game) == (None, 0, 0)


def test_review_lists_every_decision_and_keeps_names_as_text(splunk, tmp_path):
    names = "=1+1", "[red]bob"
    games = [Record(SMALL, names, "66A2A2334455", actions) for actions in ("0p1c", "")]
    write_records(path := tmp_path / "games.jsonl", games)
    ran = splunk("review", path, "--decisions", tmp_path / "all.csv")
    assert "remembers no cards" in ran.out
    assert "[red]bob" in ran.out
    table, found = pd.read_csv(tmp_path / "all.csv"), splunk("review", path, "--json").json
    assert table["player"].tolist() == ["'=1+1"] * 2 + ["[red]bob"] * 2
    assert table["loss"][:2].sum() / 2 == pytest.approx(found["players"]["=1+1"]["loss_per_game"])
    assert "remembers no cards" in found["judge"]


def test_review_refuses_bad_files(splunk, tmp_path):
    write_records(path := tmp_path / "games.jsonl", [])
    assert "holds no records" in splunk("review", path).error
    write_records(path, [Record(SMALL, ("a", "b"), SMALL.deck, "0pp")])
    assert "line 1: character 3" in splunk("review", path).error
    assert "another file" in splunk("review", path, "--decisions", path).error


def test_timing_writes_the_report(splunk, tmp_path):
    rules, out = rules_file(tmp_path, replace(MEDIUM, max_turns=300)), tmp_path / "report"
    flags = ["--rules", rules, "--games", 400, "--thresholds", 9, 13, 16, "--out", out]
    found = splunk("timing", *flags, "--json").json
    assert found["rule_of_thumb"]["at"] == 13
    calls = pd.read_csv(out / "calls.csv").query("situation == 'level stocks'")
    least = calls[calls["gain"] > 0].groupby("height")["total"].min()
    assert found["call_from"] == {str(height): total for height, total in least.items()}
    assert found["call_from"]["2"] <= MEDIUM.limit  # a false call, made on purpose
    assert (calls.query("total > 15")["share"] == 1).all()

    early, level, late = pd.read_csv(out / "costs.csv").to_dict("records")
    assert early["early_calls"] > level["loss_per_game"] < late["late_calls"]
    scores = pd.read_csv(out / "thresholds.csv")
    assert len(scores) == 9
    assert ((scores["low"] < scores["score"]) & (scores["score"] < scores["high"])).all()
    page = (out / "report.html").read_text(encoding="utf-8")
    assert page.count("<img") == 3
    assert found["rule_of_thumb"]["text"] in page
    assert json.loads((out / "timing.json").read_text(encoding="utf-8"))["format"] == 1
    assert "already exists" in splunk("timing", *flags).error


def test_rules_too_large_to_solve_get_the_simulation_alone(tmp_path):
    result = timing(replace(TOO_LARGE, max_turns=200), games=20, thresholds=[99, 101], out=tmp_path)
    assert (result.solved, result.call_from, len(result.thresholds)) == (False, {}, 2)
    assert "Only the simulation" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "rules",
    [
        Rules(deck="A2A2", stacks=2, limit=2),  # the first card placed is the last
        Rules(deck="******", stacks=2, limit=1, after_call="empty", max_turns=50, **HIDDEN),
    ],
)
def test_timing_copes_with_games_that_hardly_have_calls(rules, tmp_path):
    result = timing(rules, games=4, out=tmp_path)
    assert result.solved
    assert result.rule_of_thumb.text in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_review_names_its_game_and_finds_a_deals_legs_anywhere(splunk, tmp_path):
    file = tmp_path / "games.jsonl"
    match("random", "honest", SMALL, 40, records=file)
    records = list(read_records(file))
    together, apart = review(records), review(records[::2] + records[1::2])
    assert apart.players["random"].interval == pytest.approx(together.players["random"].interval)
    assert "independent draws and no turn cap, solved exactly" in together.judge
    assert splunk("review", file, "--rules", rules_file(tmp_path, SMALL), "--seed", 1).status == 0
    assert "leave out rules" in splunk("review", file, "--jokers").error
