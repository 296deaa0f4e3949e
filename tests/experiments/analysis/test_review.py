"""`review`, on games small enough to solve exactly."""

import pandas as pd
import pytest

from solver_support import SMALL, rules_file
from splunk_env import Record, read_records, write_records
from splunk_experiments import match, review

HIDDEN = {"bases": "down", "caller": "opponent"}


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


def test_a_review_names_its_game_and_finds_a_deals_legs_anywhere(splunk, tmp_path):
    file = tmp_path / "games.jsonl"
    match("random", "honest", SMALL, 40, records=file)
    records = list(read_records(file))
    together, apart = review(records), review(records[::2] + records[1::2])
    assert apart.players["random"].interval == pytest.approx(together.players["random"].interval)
    assert "independent draws and no turn cap, solved exactly" in together.judge
    assert splunk("review", file, "--rules", rules_file(tmp_path, SMALL), "--seed", 1).status == 0
    assert "leave out rules" in splunk("review", file, "--jokers").error
