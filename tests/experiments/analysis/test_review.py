"""`review`, on games small enough to solve exactly."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from solver_support import SMALL, rules_file
from splunk_env import InputError, Record, read_records, write_records
from splunk_env.bots.names import baseline
from splunk_env.records import Forfeit
from splunk_experiments import match, review
from splunk_experiments.analysis.judging import MISTAKE_KINDS
from splunk_experiments.analysis.reviewing.tallies import interval_per_100_decisions
from splunk_experiments.matches.loop import Job, play_job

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


@pytest.fixture(scope="module")
def games():
    """Games between ann, who plays at random, and bob, who is honest."""
    job = Job(SMALL, 0, range(30), (baseline("random"), baseline("honest")), ("ann", "bob"), True)
    return [record for leg in job.legs() for record in play_job(leg).records]


def test_a_listed_mistake_has_its_reason(splunk, tmp_path):
    write_records(
        file := tmp_path / "games.jsonl", [Record(SMALL, ("a", "b"), "66A2A2334455", "0p")]
    )
    reason = "this stack totals 12, so a call makes them pick up 2 cards"
    assert review(file).players["a"].worst[0].reason == reason
    assert f"1: {reason}" in splunk("review", file).out


def test_one_player_gets_the_same_review_alone(games, splunk, tmp_path):
    others = [replace(games[0], players=("cat", "bob"))]
    write_records(file := tmp_path / "games.jsonl", games + others)
    alone = review(file, player="ann", decisions=tmp_path / "ann.csv")
    assert alone.players == {"ann": review(file).players["ann"]}
    assert alone.games == len(games)
    assert set(pd.read_csv(tmp_path / "ann.csv")["player"]) == {"ann"}
    assert list(splunk("review", file, "--player", "cat", "--json").json["players"]) == ["cat"]
    assert 'did you mean "ann"' in splunk("review", file, "--player", "anne").error
    with pytest.raises(InputError, match="one name"):
        review(file, player=["ann"])


def test_calls_and_placements_add_up_to_the_whole_review(games, splunk, tmp_path):
    forfeit = replace(games[0], actions="0p1p", result=None, forfeit=Forfeit(0, "hung"))
    write_records(file := tmp_path / "games.jsonl", [*games, forfeit])
    whole = review(file).players["ann"]
    calls = review(file, only="calls", decisions=tmp_path / "calls.csv").players["ann"]
    placements = review(file, only="placements").players["ann"]

    assert calls.decisions + placements.decisions == whole.decisions
    assert calls.loss_per_game == pytest.approx(whole.early_calls + whole.late_calls)
    assert placements.loss_per_game == pytest.approx(whole.placing)
    total_loss = calls.loss_per_game * calls.games
    assert calls.loss_per_100_decisions == pytest.approx(100 * total_loss / calls.decisions)
    assert (calls.forfeits, calls.forfeiting) == (1, 0)
    assert {mistake.fault for mistake in placements.worst} == {"placing"}
    assert set(pd.read_csv(tmp_path / "calls.csv")["played"]) == {"call", "pass"}
    assert "per 100 calls and passes" in splunk("review", file, "--only", "calls").out
    assert "'calls' or 'placements'" in splunk("review", file, "--only", "passes").error


@pytest.mark.parametrize("options", [{}, HIDDEN])
def test_the_decisions_file_has_each_position_and_replaces_a_released_one(options, tmp_path):
    rules = SMALL.changed(options)
    file = tmp_path / "decisions.csv"
    file.write_text("line,turn,seat,player,played,best,value,loss\r\n")
    record = Record(rules, ("ann", "bob"), "66A2A2334455", "0p1c")
    for _ in range(2):
        review([record], decisions=file)
    table = pd.read_csv(file, keep_default_na=False)
    for played, row in enumerate(table.itertuples()):
        view = replace(record, actions=record.actions[:played]).play().view()
        for column in ("totals", "heights", "tops"):
            numbers = getattr(row, column).replace("?", "-1").split()
            assert tuple(map(int, numbers)) == getattr(view, column)
        for column in ("pending", "stock", "opponent_stock"):
            assert getattr(row, column) == getattr(view, column)
        assert row.loss > 0 or not row.reason
    assert table["reason"].any()


def test_players_are_ordered_by_loss_per_100_and_a_loss_above_1_is_explained(splunk, tmp_path):
    file = tmp_path / "games.jsonl"
    match("random", "honest", SMALL, 20, records=file)
    printed = splunk("review", file).out
    assert printed.index("honest") < printed.index("random")
    assert "above 1" not in printed

    # Each player in turn passes up a stack that is over, and so hands the game to the other.
    write_records(file, [Record(SMALL, ("ann", "bob"), "66A2A2334455", "0p" * 7)])
    assert review(file).players["ann"].loss_per_game > 1
    assert "above 1" in splunk("review", file).out


def test_the_interval_per_100_decisions_holds_the_true_rate():
    rng = np.random.default_rng(0)
    covered = 0
    for _ in range(1000):
        decisions = rng.geometric(1 / 200, size=20)
        losses = rng.gamma(shape=decisions / 20, scale=0.02)  # 0.001 for each decision
        low, high = interval_per_100_decisions(losses, decisions, deals=np.arange(20) // 2)
        covered += low <= 0.1 <= high
    assert covered >= 930
