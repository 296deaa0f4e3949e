"""`solver:draws=deck`: the correction for the real deck, its fit and its cache."""

from dataclasses import replace

import pytest

from solver_support import SMALL
from splunk_agents import load_bot
from splunk_agents.solver import fitting, solution
from splunk_agents.solver.deck_correction import DeckCorrection
from splunk_agents.solver.model import model_of
from splunk_env import Game, GameView, InputError, Rules, View
from splunk_experiments import match

HIDDEN = Rules.preset("hidden", deck="A23456789T" * 2, stacks=2, limit=15)
DECK = "solver:draws=deck"


def test_it_finds_that_low_cards_are_good_on_hidden_and_plays_better_for_it():
    bot = load_bot(DECK, HIDDEN)
    assert bot.worth.per_point < 0
    assert match(bot, "solver", HIDDEN, 10_000, seed=1).interval[0] > 0.5


def test_a_call_is_charged_for_the_points_that_it_moves():
    solved = solution(SMALL)
    cards = tuple(solved.model.card_probabilities)
    mean = 3.5
    for total, picked_up in (8, 1), (11, -1):  # a false call, and a right one
        view = View.of([GameView((total, 3), (5, 3), (2, 1), 4, 5, pending=0, rules=SMALL)])
        plain = solved.win_chances(view)[0]
        charged = solved.win_chances(view, DeckCorrection(0.01, cards))[0]
        assert charged[2] - plain[2] == pytest.approx(picked_up * 0.01 * (total - 2 * mean))
        assert charged[3] == plain[3]


def test_the_fit_is_made_once_and_again_if_its_file_is_damaged(tmp_path, monkeypatch):
    fits = []

    def fit(*_):
        fits.append(DeckCorrection(len(fits) / 100, (0.0, *[0.1] * 10)))
        return fits[-1]

    monkeypatch.setenv("SPLUNK_CACHE", str(tmp_path))
    monkeypatch.setattr(fitting, "fit_correction", fit)
    first = load_bot(DECK, SMALL)
    assert load_bot("Solver:draws=Deck", replace(SMALL, max_turns=50)).worth == first.worth
    fitting.correction_path(model_of(SMALL)).write_bytes(b"damaged")
    second = load_bot(DECK, SMALL)
    assert [first.worth, second.worth] == fits
    others = [load_bot(name, SMALL) for name in ("solver", "solver:precision=3")]
    assert len({bot.fingerprint for bot in (first, second, *others)}) == 4


def test_there_is_no_correction_if_cards_are_drawn_afresh_or_all_alike():
    with pytest.warns(UserWarning, match="draws=deck has no effect"):
        assert load_bot(DECK, replace(HIDDEN, draws="independent")).worth is None
    assert load_bot(DECK, Rules(deck="5" * 8, stacks=2, limit=9)).worth is None
    with pytest.raises(InputError, match="draws must be"):
        load_bot("solver:draws=pack", SMALL)


@pytest.mark.parametrize(
    ("per_point", "cards"),
    [
        (float("nan"), (0.0, *[0.1] * 10)),
        (0.01, (0.5, 0.5)),
        (0.01, (0.5,) * 11),
        (0.01, (float("nan"),) * 11),
    ],
)
def test_a_correction_must_hold_probabilities(per_point, cards):
    with pytest.raises(InputError, match="must be"):
        DeckCorrection(per_point, cards)


def test_something_else_in_place_of_a_correction_is_refused():
    with pytest.raises(InputError, match="not a deck correction"):
        solution(SMALL).win_chances(Game(SMALL).view(), 0.01)
