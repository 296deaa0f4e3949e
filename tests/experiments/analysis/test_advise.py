"""`advise`: reading typed positions, and valuing their actions."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from solver_support import SMALL, rules_file
from splunk_agents.solver import win_chances
from splunk_env import Game, InputError, Rules, View
from splunk_experiments import advise
from splunk_experiments.analysis.positions import read_cards, read_position
from support import play

HIDDEN = {"bases": "down", "caller": "opponent"}


@pytest.mark.parametrize("text", ["T A 5", "10 a 5", "10h, A♠️,5D", " ta5 ", "♥10; sA 5c"])
def test_cards_are_read_as_people_type_them(text):
    assert [card.rank for card in read_cards(text)] == ["T", "A", "5"]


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
