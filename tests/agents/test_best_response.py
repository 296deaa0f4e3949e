"""Exact best responses: `splunk exploit --exact`."""

import json
import pickle
import shutil
from dataclasses import dataclass

import numpy as np
import pytest
from perfect_brute_force import EVERY_WAY, BruteForce, tiny_rules

from splunk_agents import bot_from_functions, bot_from_policy, load_bot
from splunk_agents.fallible import Fallible
from splunk_agents.judges import load_judge
from splunk_agents.perfect import response
from splunk_agents.perfect.decision_process import LOST, WON, Matchup, Process
from splunk_agents.perfect.keys import KEY
from splunk_env import Game, InputError, Rules, View, observe
from splunk_env.bots.probabilities import probabilities_of
from splunk_env.bots.protocol import digest, fingerprint_of
from splunk_experiments import exploit_exactly, match
from support import CALL, DATA, PLACE, write_bot

SIX_CARDS = Rules.preset("hidden", deck="AA2233", stacks=2, limit=4, max_turns=100)
EIGHT_CARDS = Rules.preset("hidden", deck="AAAAA222", stacks=2, limit=3, max_turns=500)


@dataclass
class Arbitrary:
    """Has an arbitrary policy for each recall view, in which many actions are never played."""

    name = "arbitrary"
    view = "recall"

    def action_probabilities(self, view):
        columns = [view.to_columns().T, view.recall.stock, view.recall.bases]
        numbers = np.concatenate(columns, axis=1)
        rng = np.random.default_rng(int(digest(numbers.shape[1]), 16))
        noise = numbers @ rng.integers(1000, size=(numbers.shape[1], view.rules.num_actions)) % 7
        weights = np.maximum(noise - 3, 0) * view.action_mask
        weights[np.arange(len(view)), view.action_mask.argmax(axis=1)] += weights.sum(axis=1) == 0
        return weights / weights.sum(axis=1, keepdims=True)

    def act(self, view, rng):
        cumulative = self.action_probabilities(view).cumsum(axis=1)
        return (cumulative <= rng.random((len(view), 1))).sum(axis=1)


@pytest.mark.parametrize(
    ("preset", "deck", "limit", "bot", "score"),
    [
        ("open", "AA2233", 4, "threshold:at=3", 0.500000),
        ("hidden", "AA2233", 4, "threshold:at=3", 0.566667),
        ("open", "AAA2223333", 5, "threshold:at=5", 0.761905),
        ("hidden", "AAA2223333", 5, "threshold:at=3", 0.868690),
        ("hidden", "AAAAAATTTTTT", 11, "threshold:at=3", 0.957792),
        ("open", "AAA22233", 4, "perfect", 0.5),
        ("hidden", "AAA22233", 4, "perfect", 0.5),
    ],
)
def test_the_scores_are_those_of_a_separate_solver(preset, deck, limit, bot, score):
    rules = Rules.preset(preset, deck=deck, stacks=2, limit=limit)
    assert exploit_exactly(bot, rules).score == pytest.approx(score, abs=5e-7)


@pytest.mark.parametrize(("bases", "caller", "after_call"), EVERY_WAY)
def test_the_scores_are_those_of_brute_force(bases, caller, after_call):
    rules = tiny_rules(bases, caller, after_call, seed=3 if after_call == "empty" else 2)
    brute_force = BruteForce(rules)
    for bot in (Arbitrary(), load_bot("honest:noise=0.02", rules), load_bot("perfect", rules)):
        policy = probabilities_of(bot, brute_force.view)
        as_first = (1 + brute_force.solve(1, policy)[0]) / 2
        as_second = (1 - brute_force.solve(0, policy)[0]) / 2
        found = exploit_exactly(bot, rules).scores_by_seat
        assert found == pytest.approx((as_first, as_second), abs=1e-5)


def solve_by_hand(monkeypatch, *positions):
    """Solve a process in which each position lists choices, and each choice its outcomes."""
    choices = [choice for position in positions for choice in position]
    process = Process(
        first_choices=np.cumsum([0, *map(len, positions)]),
        actions=np.array([n for position in positions for n in range(len(position))], np.int8),
        first_outcomes=np.cumsum([0, *map(len, choices)]),
        targets=np.array([target for choice in choices for target in choice], np.int32),
        probabilities=np.array([p for choice in choices for p in choice.values()], np.float64),
    )
    openings = np.zeros((2, 1), np.int32)
    matchup = Matchup(np.zeros(len(positions), KEY), process, openings, np.ones(1))
    monkeypatch.setattr(response, "matchup_with", lambda *_: matchup)
    found = response.best_response(None, None)
    return found.scores_by_seat[0], found.actions[0]


def test_a_quick_win_does_not_hide_a_slow_loss(monkeypatch):
    wait, gamble = {0: 1}, {WON: 0.4, 2: 0.6}
    assert solve_by_hand(monkeypatch, [gamble, wait], [{LOST: 1}], [{1: 1}]) == (0.5, 1)


def test_the_response_does_not_circle_in_a_won_position(monkeypatch):
    assert solve_by_hand(monkeypatch, [{0: 1}, {1: 1}], [{WON: 1}]) == (1, 1)


def test_waiting_for_a_very_rare_mistake_takes_no_longer_to_solve(monkeypatch):
    rarely_errs = {0: 1 - 1e-7, WON: 0.75e-7, LOST: 0.25e-7}
    found = solve_by_hand(monkeypatch, [{WON: 0.6, LOST: 0.4}, {1: 1}], [rarely_errs])
    assert found == (pytest.approx(0.75), 1)


@pytest.mark.parametrize("bot", ["threshold:at=3", "random", "perfect:noise=0.2"])
def test_a_saved_response_scores_what_was_computed(bot, tmp_path):
    found = exploit_exactly(bot, EIGHT_CARDS, out=tmp_path)
    played = match(tmp_path, bot, EIGHT_CARDS, games=4000)
    standard_error = np.ptp(played.interval) / 4
    assert found.score > 0.52
    assert played.score == pytest.approx(found.score, abs=3.5 * standard_error)


def test_the_stored_sample_plays_its_table_and_otherwise_as_perfect(tmp_path):
    folder = shutil.copytree(DATA / "exact-response-1", tmp_path / "sample")
    bot = pickle.loads(pickle.dumps(load_bot(folder, SIX_CARDS)))
    exploit_exactly("threshold:at=3", SIX_CARDS, out=tmp_path / "new")
    assert fingerprint_of(bot) == fingerprint_of(load_bot(tmp_path / "new", SIX_CARDS))
    assert exploit_exactly(bot, SIX_CARDS).score >= 0.5  # This leads it out of its table.

    with pytest.raises(InputError, match="exact best response for hidden with"):
        load_bot(folder, "mini")
    with pytest.raises(InputError, match="cannot forget"):
        load_bot(f"{folder}:forget=0.5", SIX_CARDS)
    with pytest.raises(InputError, match="has no network"):
        load_judge(folder)


def test_a_run_that_is_called_perfect_keeps_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(DATA / "exact-response-1", "perfect")
    with pytest.warns(UserWarning, match="your run of that name"):
        assert type(load_bot("perfect", SIX_CARDS)).__name__ == "ResponseBot"


def test_the_command_says_what_it_assumed_and_saves_the_result(splunk, tmp_path):
    rules = tmp_path / "rules.toml"
    rules.write_text('deck = "AA2233"\nstacks = 2\nlimit = 4\nmax_turns = 77')
    command = ["exploit", "threshold:at=3", "--rules", rules, "--exact"]
    assert "turns_left at its maximum, 77" in splunk(*command).out
    found = splunk(*command, "--json", "--out", tmp_path / "out").json
    assert (found["score"], found["scores_by_seat"]) == (0.5, [0.7, 0.3])
    assert json.loads((tmp_path / "out/exact-exploit.json").read_text()) == {"format": 1, **found}
    assert "already exists" in splunk(*command, "--out", tmp_path / "out").error


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("honest --exact", "limited to 16 cards"),
        ("honest --rules mini", "give --out"),
        ("honest --rules mini --exact --steps 9", "--steps is for a trained response"),
        ("honest --rules mini --exact --view table", "--view is for"),
        ("honest --rules mini --exact --review-games 0", "--review-games is for"),
    ],
)
def test_bad_arguments_are_refused(splunk, arguments, message):
    assert message in splunk("exploit", *arguments.split()).error


class Coin:
    def act(self, view, rng):
        return np.where(view.pending < 0, rng.integers(2), view.rules.call_action)


def stating(answer):
    bot = Coin()
    bot.action_probabilities = answer
    return bot


class Illegal:
    def act(self, view, rng):
        return np.zeros(len(view), int)


@pytest.mark.parametrize(
    ("bot", "message"),
    [
        (Coin(), "two different moves.* no --exact"),
        (Illegal(), "action 0 is illegal"),
        (stating(lambda view: [0.5, 0.5]), r"shape \(1, 4\), not of shape \(2,\)"),
        (stating(lambda view: view.action_mask), "add up to 1"),
        (stating(lambda view: np.full((len(view), 4), 0.25)), "each illegal action 0"),
        (stating(lambda view: np.eye(4)[np.where(view.pending < 0, 0, 3)]), "gave 0"),
    ],
)
def test_a_bot_whose_policy_is_not_known_is_refused(bot, message):
    with pytest.raises(InputError, match=message):
        exploit_exactly(bot, SIX_CARDS)


def test_noise_states_its_probabilities_but_does_not_hide_other_randomness():
    view = View.of([Game(SIX_CARDS).view(view="recall")] * 50)
    stated = probabilities_of(load_bot("honest:noise=0.2"), view)
    assert stated[0] == pytest.approx([0.9, 0.1, 0, 0])
    with pytest.raises(InputError, match="two different moves"):
        probabilities_of(Fallible(Lottery(), "lottery", noise=0.2), view)


class Lottery:
    def act(self, view, rng):
        return rng.integers(2, size=len(view))


def test_a_bot_file_is_exploited_unless_it_keeps_notes(tmp_path):
    file = write_bot(tmp_path / "plain.py", PLACE, CALL)
    namespace = {}
    exec(PLACE + CALL, namespace)
    twin = bot_from_functions(namespace["place"], namespace["call"])
    assert exploit_exactly(file, SIX_CARDS).score == exploit_exactly(twin, SIX_CARDS).score

    notes = "class Bot:\n    def place(self, view): return 0\n    def call(self, view): return True"
    with pytest.raises(InputError, match="keeps notes"):
        exploit_exactly(write_bot(tmp_path / "notes.py", notes), SIX_CARDS)


def test_a_users_network_is_exploited_through_its_observations():
    size = observe(Game(SIX_CARDS).view()).shape[-1]
    weights = np.random.default_rng(0).normal(size=(size, SIX_CARDS.num_actions))
    bot = bot_from_policy(lambda observations, masks: observations @ weights, SIX_CARDS)
    brute_force = BruteForce(SIX_CARDS)
    policy = probabilities_of(bot, brute_force.view)
    as_first = (1 + brute_force.solve(1, policy)[0]) / 2
    assert exploit_exactly(bot, SIX_CARDS).scores_by_seat[0] == pytest.approx(as_first)


UNIFORM_BATCH = """
def act(view, rng):
    return rng.integers(2, size=len(view)) + 2 * (view.pending >= 0)
def action_probabilities(view):
    return view.action_mask / 2
"""
UNIFORM_ONE_BY_ONE = """
import random
view = "recall"
def place(view): return random.randrange(2)
def call(view): return random.random() < 0.5
def action_probabilities(view): return [is_legal / 2 for is_legal in view.action_mask]
"""


@pytest.mark.parametrize("code", [UNIFORM_BATCH, UNIFORM_ONE_BY_ONE], ids=["act", "place"])
def test_a_bot_file_can_state_its_probabilities(code, tmp_path):
    found = exploit_exactly(write_bot(tmp_path / "bot.py", code), SIX_CARDS)
    assert found.score == exploit_exactly("random", SIX_CARDS).score


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (UNIFORM_BATCH.replace("action_probabilities", "unused"), "two different moves"),
        (UNIFORM_BATCH.replace("/ 2", "/ 3"), "add up to 1"),
    ],
    ids=["unstated", "wrong"],
)
def test_a_random_bot_file_without_valid_probabilities_is_refused(code, message, tmp_path):
    with pytest.raises(InputError, match=message):
        exploit_exactly(write_bot(tmp_path / "bot.py", code), SIX_CARDS)
