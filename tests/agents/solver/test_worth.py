"""`solver:draws=deck`: the worth of the cards picked up, its fit and its cache."""

from dataclasses import replace

import pytest

from solver_support import SMALL
from splunk_agents import load_bot
from splunk_agents.solver import fitting, solution
from splunk_agents.solver.model import model_of
from splunk_agents.solver.worth import Worth
from splunk_env import GameView, InputError, Rules, View
from splunk_experiments import match

HIDDEN = Rules.preset("hidden", deck="A23456789T" * 2, stacks=2, limit=15)
DECK = "solver:draws=deck"


def test_it_finds_that_low_cards_are_good_on_hidden_and_plays_better_for_it():
    bot = load_bot(DECK, HIDDEN)
    assert bot.worth.per_point < 0
    assert match(bot, "solver", HIDDEN, 10_000, seed=1).interval[0] > 0.5


def test_a_call_is_charged_for_the_points_that_it_moves():
    solved = solution(SMALL)
    cards, mean = tuple(solved.model.cards), 3.5
    for total, picked_up in (8, 1), (11, -1):  # a false call, and a right one
        view = View.of([GameView((total, 3), (5, 3), (2, 1), 4, 5, pending=0, rules=SMALL)])
        plain, charged = (solved.win_chances(view, w)[0] for w in (None, Worth(0.01, cards)))
        assert charged[2] - plain[2] == pytest.approx(picked_up * 0.01 * (total - 2 * mean))
        assert charged[3] == plain[3]


def test_the_fit_is_made_once_and_again_if_its_file_is_damaged(tmp_path, monkeypatch):
    fits = []

    def fit(*_):
        fits.append(Worth(len(fits) / 100, (0.0, *[0.1] * 10)))
        return fits[-1]

    monkeypatch.setenv("SPLUNK_CACHE", str(tmp_path))
    monkeypatch.setattr(fitting, "fit_worth", fit)
    first = load_bot(DECK, SMALL)
    assert load_bot("Solver:draws=Deck", replace(SMALL, max_turns=50)).worth == first.worth
    fitting.worth_path(model_of(SMALL)).write_bytes(b"damaged")
    second = load_bot(DECK, SMALL)
    assert [first.worth, second.worth] == fits
    others = [load_bot(name, SMALL) for name in ("solver", "solver:precision=3")]
    assert len({bot.fingerprint for bot in (first, second, *others)}) == 4


def test_cards_are_worth_nothing_if_they_are_drawn_afresh_or_all_alike():
    assert load_bot(DECK, replace(HIDDEN, draws="independent")).worth is None
    assert load_bot(DECK, Rules(deck="5" * 8, stacks=2, limit=9)).worth is None
    with pytest.raises(InputError, match="draws must be"):
        load_bot("solver:draws=pack", SMALL)
