"""The solver, held to known values and to `Game`; its cache; and its bot."""

import json
import os
import pickle
import subprocess
import sys
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brute_force import BruteForce
from solver_support import MEDIUM, SMALL, TOO_LARGE, rules_file
from splunk_agents import load_bot
from splunk_agents.solver import iteration, solution, sweep, win_chances
from splunk_agents.solver.cache import _memory_slot, table_path
from splunk_agents.solver.model import model_of
from splunk_env import BatchEngine, Game, GameView, InputError, Rules, View
from splunk_experiments import match, solve
from support import DATA, any_rules, random_actions

SOLVED = json.loads((DATA / "solved.json").read_text(encoding="utf-8"))
OPTIONS = [
    {"bases": bases, "caller": caller, "after_call": after_call}
    for bases, caller, after_call in product(
        ["up", "down"], ["placer", "opponent"], ["new_base", "empty"]
    )
]
each_option = pytest.mark.parametrize("options", OPTIONS, ids=lambda o: "-".join(o.values()))


@pytest.mark.parametrize("case", SOLVED)
def test_the_known_values(case):
    result = solve(case["rules"])
    assert (result.exact, result.approximation, result.draws) == (True, None, "independent")
    assert result.first_player_value == pytest.approx(case["first_player_value"], abs=1e-8)


@each_option
@pytest.mark.parametrize(
    "rules",
    [
        Rules(deck="22T2", jokers=True, stacks=2, limit=3),
        Rules(deck="AA3A33", stacks=4, limit=3),
        Rules(deck="33333333", stacks=2, limit=7),  # no randomness at all
        Rules(deck="A55555", stacks=2, limit=6),  # with empty stacks, both may stall for ever
        Rules(deck="2K2Q", stacks=2, limit=1),  # every call is right
        Rules(deck="A2A2", stacks=2, limit=100),  # none is
    ],
    ids=lambda rules: rules.pack,
)
def test_every_win_chance_agrees_with_brute_force_on_game(rules, options):
    game = BruteForce(rules := rules.changed(options))
    first, chances = game.solve()
    assert solve(rules).first_player_value == pytest.approx(first, abs=1e-7)
    np.testing.assert_allclose(win_chances(View.of(game.views)), chances, rtol=0, atol=1e-7)


def test_very_long_games_settle():
    assert solve(Rules(deck="*444" + "5T" * 10, stacks=2, limit=1)).residual < 1e-12


@each_option
def test_the_approximation_closes_in_on_the_exact_solution(options):
    rules = Rules(deck="A2345678" * 2, jokers=True, stacks=2, limit=12, **options)
    view = View.of(list(played_positions(rules)))
    exact = win_chances(view, "exact")
    rough, fine = (np.nanmean(abs(win_chances(view, n) - exact)) for n in (4, 12))
    assert fine < rough / 3
    assert fine < 0.003


def played_positions(rules):
    engine, rng = BatchEngine(rules, 16, seed=0), np.random.default_rng(0)
    step = engine.reset()
    for _ in range(40):
        yield from engine.view()
        step = engine.step(random_actions(step.action_mask, rng))


@settings(max_examples=15)
@given(any_rules(stacks=2, max_turns=300, limit=7), st.integers(1, 6))
def test_any_real_position_has_win_chances_however_tall_its_stacks(rules, precision):
    rules = replace(rules, deck=rules.deck[:16])
    engine, rng = BatchEngine(rules, 8, seed=0), np.random.default_rng(0)
    step = engine.reset()
    for _ in range(2 * len(rules.pack)):
        chances = win_chances(engine.view(), precision)
        assert (np.isfinite(chances) == step.action_mask).all()
        never_call = step.action_mask & (np.arange(4) != rules.call_action)
        step = engine.step(random_actions(never_call, rng))


def test_the_cards_of_a_cut_stack_still_count():
    def passing(height):
        stock = (20 - 1 - height) // 2
        view = GameView((15, 3), (1, 3), (height, 1), stock, stock, pending=0, rules=MEDIUM)
        return win_chances(View.of([view]), 5)[0, MEDIUM.pass_action]

    # The opponent takes a 15 over the limit with any card, so its height is what a pass costs.
    assert model_of(MEDIUM, 5).tallest.max() < 5
    assert passing(5) > passing(7) + 0.03 > passing(9) + 0.06


def test_threads_change_no_value(monkeypatch):
    monkeypatch.setattr(sweep, "_MIN_BOARDS_PER_THREAD", 8)
    one, three = (iteration.iterate(model_of(MEDIUM, 6), n, lambda done: None) for n in (1, 3))
    assert np.array_equal(one.waiting, three.waiting)


@pytest.mark.parametrize("options", [OPTIONS[0], OPTIONS[1], OPTIONS[6]])
def test_the_solver_wins_as_often_as_its_table_says(options):
    rules = SMALL.changed(options | {"draws": "independent", "max_turns": 500})
    result = match("solver", "solver", rules, games=40_000)
    error = 0.5 / 20_000**0.5  # the two legs of a deal are the same game
    assert result.first_player_score == pytest.approx(
        solve(rules).first_player_value, abs=4 * error
    )
    for at in (5, 7, 10):
        assert match("solver", f"threshold:at={at}", rules, games=4000).interval[1] > 0.5


def test_the_bot_is_small_to_send_even_after_it_has_played():
    bot = load_bot("solver", SMALL)
    result = match(bot, "honest", SMALL, games=100)
    assert len(sent := pickle.dumps(bot)) < 200
    assert match(pickle.loads(sent), "honest", SMALL, games=100) == result


def test_a_table_is_solved_once_for_rules_that_play_alike(monkeypatch):
    value = solve(SMALL).first_player_value
    _memory_slot.cache_clear()
    monkeypatch.delattr(iteration, "iterate")
    assert solve(replace(SMALL, deck=SMALL.deck[::-1], max_turns=9)).first_player_value == value


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:-99] + bytes([data[-99] ^ 1]) + data[-98:],
        lambda data: table_path(solution(replace(SMALL, limit=8)).model).read_bytes(),
    ],
    ids=["empty", "cut", "one bit", "other rules"],
)
def test_a_damaged_table_is_rebuilt(damage, tmp_path, monkeypatch):
    monkeypatch.setenv("SPLUNK_CACHE", str(tmp_path))
    good = solution(SMALL)
    path = table_path(good.model)
    path.write_bytes(damaged := damage(path.read_bytes()))
    _memory_slot.cache_clear()
    assert np.array_equal(solution(SMALL).waiting, good.waiting)
    assert path.read_bytes() != damaged


def test_a_cache_that_cannot_be_written_costs_only_a_warning(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("SPLUNK_CACHE", str(tmp_path / "file" / "tables"))
    with pytest.warns(UserWarning, match="SPLUNK_CACHE"):
        assert solve(SMALL).first_player_value == pytest.approx(SOLVED[0]["first_player_value"])


def test_two_processes_can_want_one_table(tmp_path):
    command = [sys.executable, "-m", "splunk_experiments", "solve", "--json", "--rules"]
    command.append(rules_file(tmp_path, MEDIUM))
    environment = os.environ | {"SPLUNK_CACHE": str(tmp_path / "tables")}
    both = [subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) for _ in range(2)]
    first, second = (json.loads(process.communicate()[0]) for process in both)
    assert first == second
    assert {"first_player_value", "draws", "exact", "states", "residual"} <= first.keys()
    kept = [path.suffix for path in (tmp_path / "tables").iterdir() if path.suffix != ".lock"]
    assert kept == [".safetensors"]


def test_rules_too_large_are_refused_with_the_estimate(splunk, tmp_path):
    path = rules_file(tmp_path, TOO_LARGE)
    assert "GB of memory" in splunk("solve", "--rules", path).error
    assert "GB of memory" in splunk("match", "solver", "honest", "--rules", path).error


@pytest.mark.parametrize("precision", ["0", "31", "fine", "2.5"])
def test_a_bad_precision_is_refused(splunk, precision):
    assert "precision must be" in splunk("solve", "--precision", precision).error
    assert "precision must be" in splunk("match", f"solver:precision={precision}", "honest").error


def test_solve_says_what_it_solved_and_how_that_converges(splunk, tmp_path):
    path = rules_file(tmp_path, MEDIUM)
    assert "independent draws and no turn cap, exactly" in splunk("solve", "--rules", path).out
    assert "cut down" in splunk("solve", "--rules", path, "--precision", 5).out
    ran = splunk("solve", "--rules", path, "--convergence", "--games", 200, "--json")
    first, *_, last, exact = ran.json["convergence"]
    assert [step["precision"] for step in (first, last, exact)] == [5, 8, "exact"]
    assert first["loss_per_game"] > last["loss_per_game"] > 0
    assert last["first_player_value"] == pytest.approx(exact["first_player_value"], abs=1e-3)


OPENING = View.of([Game(SMALL).view()])


@pytest.mark.parametrize(
    ("view", "message"),
    [
        (replace(OPENING, heights=np.array([[40, 1]])), "no game"),
        (replace(OPENING, stock=np.array([2])), "add up to 12 cards"),
        (replace(OPENING, totals=np.array([[11, 1]])), "no game"),
        (replace(OPENING, pending=np.array([2])), "no game"),
        (replace(OPENING, stock=np.array([5.5])), "stock must be an integer array"),
        (replace(OPENING, stock=np.array([5, 5])), "stock must be an integer array"),
        (replace(OPENING, rules=Rules()), "4 stacks"),
        (list(OPENING), "is not a view"),
        (None, "is not a view"),
    ],
)
def test_a_bad_view_is_refused_before_anything_is_solved(view, message, monkeypatch):
    solved = solution(SMALL)
    monkeypatch.delattr("splunk_agents.solver.bot.solution")
    for function in (win_chances, solved.win_chances):
        with pytest.raises(InputError, match=message):
            function(view)


def test_a_game_view_is_a_batch_of_one():
    expected = win_chances(OPENING)
    np.testing.assert_array_equal(win_chances(OPENING[0]), expected)
    np.testing.assert_array_equal(solution(SMALL).win_chances(OPENING[0]), expected)


def test_a_solution_refuses_other_rules_and_tables_of_the_wrong_size():
    solved = solution(SMALL)
    with pytest.raises(InputError, match="this solution is not of"):
        solved.win_chances(replace(OPENING, rules=replace(SMALL, limit=8)))
    with pytest.raises(InputError, match="waiting must have the shape"):
        replace(solved, waiting=solved.waiting[:-1])


@pytest.mark.parametrize(("preset", "stocks"), [("hidden", (1, 1)), ("open", (1, 2))])
def test_near_the_end_a_pass_is_worth_the_position_that_it_leads_to(preset, stocks):
    rules = Rules.preset(preset, deck=MEDIUM.deck, stacks=2, limit=15)
    heights = (9, 11 - sum(stocks))  # far taller than the model's
    before = GameView((40, 45), (5, 5), heights, *stocks, pending=0, rules=rules)
    after = GameView((40, 45), (5, 5), heights, *stocks[::-1], rules=rules)
    (_, _, _, passed), (*placed, _, _) = win_chances(View.of([before, after]), precision=3)
    next_position = 1 - max(placed) if preset == "open" else max(placed)
    assert [passed, next_position] == pytest.approx([0, 0])
