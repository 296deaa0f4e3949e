"""`review`, on games small enough to solve exactly."""

from dataclasses import replace

import pandas as pd
import pytest

from solver_support import SMALL, rules_file
from splunk_env import Record, read_records, write_records
from splunk_env.records import Forfeit
from splunk_experiments import match, review
from splunk_experiments.analysis.judging import MISTAKE_KINDS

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


def test_unfinished_games_change_no_figure_per_game(splunk, tmp_path):
    file = tmp_path / "games.jsonl"
    match("honest", "random", SMALL, 20, records=file)
    whole = [replace(game, result=None) for game in read_records(file)]  # A result is optional.
    left = [replace(game, actions=game.actions[:4]) for game in whole]
    alone, only_left, mixed = review(whole), review(left), review(left + whole)
    assert (alone.unfinished, mixed.unfinished, mixed.games) == (0, 20, 40)

    for name, player in mixed.players.items():
        finished, partial = alone.players[name], only_left.players[name]
        per_game = ["games", "loss_per_game", "interval", "luck_per_game", *MISTAKE_KINDS]
        for field in per_game:
            assert getattr(player, field) == getattr(finished, field), field
        assert (player.unfinished, player.partial, partial.partial) == (20, False, True)
        assert player.decisions == finished.decisions + partial.decisions
        total_loss = 20 * (finished.loss_per_game + partial.loss_per_game)
        assert player.loss_per_100_decisions == pytest.approx(100 * total_loss / player.decisions)

    write_records(file, [*whole, left[0], replace(left[0], players=("ann", "random"))])
    printed = splunk("review", file).out
    assert "Unfinished games: 2 of 22." in printed
    assert "'ann' finished no game" in printed
    assert "'random' finished no game" not in printed


def test_a_forfeited_game_is_finished():
    record = Record(SMALL, ("ann", "bob"), "66A2A2334455", "0p", forfeit=Forfeit(1, "hung"))
    result = review([record, replace(record, forfeit=None)])
    bob = result.players["bob"]
    assert (result.unfinished, bob.games, bob.forfeits) == (1, 1, 1)
    assert bob.loss_per_game == bob.forfeiting > 0
