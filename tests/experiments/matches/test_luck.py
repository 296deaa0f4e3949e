import copy

import numpy as np
import pytest

from solver_support import rules_file
from splunk_agents.judges import SolverJudge
from splunk_agents.solver import win_chances
from splunk_env import Game, InputError, Record, Rules, View, read_records
from splunk_env.cards import RANKS
from splunk_experiments import match, review
from splunk_experiments.matches.luck import luck_of
from splunk_experiments.stats.control import ControlVariate
from splunk_experiments.stats.scores import paired_score
from support import random_actions

SMALL = {"deck": "AA2233445566", "stacks": 2, "limit": 9}
OPEN, HIDDEN = Rules(**SMALL), Rules.preset("hidden", **SMALL)


def value(game):
    if game.done:
        return {0: 1, 1: 0, None: 0.5}[game.winner]
    best = np.nanmax(win_chances(View.of([game.view()])))
    return 1 - best if game.player else best


def luck_as_game_has_it(game, action):
    place, unseen = game.shows(action), game.view(view="recall").recall.unseen
    expected = 0
    for points in [] if place is None else np.flatnonzero(unseen):
        twin = copy.deepcopy(game)
        twin.rewrite({place: RANKS[points]})
        twin.step(action)
        expected += value(twin) * unseen[points] / sum(unseen)
    game.step(action)
    return 0 if place is None else value(game) - expected


@pytest.mark.parametrize("draws", ["deck", "independent"])
@pytest.mark.parametrize(
    "rules", [OPEN, HIDDEN, Rules(**SMALL, bases="down", after_call="empty", max_turns=9)], ids=str
)
def test_luck_is_each_new_cards_gain_over_the_unseen_ones(rules, draws):
    rng, records, wanted = np.random.default_rng(0), [], []
    for number in range(12):
        game, luck = Game(rules.changed({"draws": draws}), 0, number), 0
        while not game.done:
            luck += luck_as_game_has_it(
                game, random_actions(np.array(game.view().action_mask), rng)
            )
        records.append(Record.of(game))
        wanted.append(luck)
    assert np.std(wanted) > 0.01
    assert luck_of(records, SolverJudge()) == pytest.approx(wanted, abs=1e-9)


@pytest.mark.parametrize("rules", [OPEN, HIDDEN], ids=str)
def test_the_adjusted_score_agrees_with_the_plain_one_on_the_real_deck(rules):
    bots = "search:depth=2", "threshold:at=8"  # one of them knows the cards that come round again
    plain, adjusted = (match(*bots, rules, 100, luck_adjusted=flag) for flag in (False, True))
    assert (adjusted.luck.plain_score, adjusted.wins) == (plain.score, plain.wins)
    adjusted = match(*bots, rules, 6000, luck_adjusted=True)
    low, high = adjusted.luck.plain_interval
    assert abs(adjusted.luck.luck_per_game) < 0.01
    assert low < adjusted.score < high
    assert np.ptp(adjusted.interval) < high - low


def test_between_perfect_players_luck_is_all_there_is(tmp_path):
    rules = OPEN.changed({"draws": "independent"})
    match("solver", "solver", rules, 100, records=tmp_path / "games.jsonl")
    records = list(read_records(tmp_path / "games.jsonl"))
    gains = [value(record.play()) - value(Game(rules, deal=record.deal)) for record in records]
    assert luck_of(records, SolverJudge()) == pytest.approx(gains, abs=1e-5)


def test_a_review_gives_each_players_luck_under_each_games_rules(tmp_path):
    records = []
    for rules in (OPEN, HIDDEN):
        match("honest", "random", rules, 4, records=tmp_path / "games.jsonl")
        records += read_records(tmp_path / "games.jsonl")
    wanted = np.mean(
        [luck_of([r], SolverJudge())[0] * (1 if r.players[0] == "honest" else -1) for r in records]
    )
    players = review(records).players
    assert players["honest"].luck_per_game == pytest.approx(wanted) != 0
    assert players["random"].luck_per_game == pytest.approx(-wanted)


def test_the_command_says_how_many_games_it_saves(splunk, tmp_path):
    rules = rules_file(tmp_path, OPEN.changed({"draws": "independent"}))
    arguments = ["match", "solver", "threshold:at=8", "--rules", rules, "--luck-adjusted"]
    printed = splunk(*arguments, "--games", 4000, "--json").json
    widths = np.ptp(printed["interval"]), np.ptp(printed["luck"]["plain_interval"])
    assert printed["luck"]["share_of_games"] == pytest.approx((widths[0] / widths[1]) ** 2, rel=0.1)
    assert widths[0] < 0.9 * widths[1]
    assert "left in" in splunk(*arguments, "--games", 2).out


def test_the_adjusted_interval_covers_the_truth_95_times_in_100():
    rng, covered = np.random.default_rng(0), []
    for _ in range(2000):
        luck = rng.uniform(-0.3, 0.3, 200)
        wins, control = rng.binomial(2, 0.6 + luck), ControlVariate()
        control.add(wins / 2, 0.7 * luck)
        plain = paired_score(np.bincount(2 * wins, minlength=5))
        low, high = control.adjusted(plain)[0].interval
        covered.append(low <= 0.6 <= high)
    assert 0.93 < np.mean(covered) < 0.97


def test_luck_needs_rules_that_can_be_solved_and_no_sequential_test():
    with pytest.raises(InputError, match="luck is measured by the solver"):
        match("honest", "random", Rules(stacks=8, limit=100), luck_adjusted=True)
    with pytest.raises(InputError, match="sequential"):
        match("honest", "random", OPEN, luck_adjusted=True, sprt=True)
