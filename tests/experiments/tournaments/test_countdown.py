"""The estimate of the time left, on a clock that the test sets."""

from functools import partial
from pathlib import Path

import pytest

from splunk_experiments.tournaments.countdown import Countdown, duration
from splunk_experiments.tournaments.entrants import Entrant, Entry
from splunk_experiments.tournaments.rounds import swiss_advice
from splunk_experiments.tournaments.schedule import Plan
from splunk_experiments.tournaments.settings import Settings


def plan_of(bots, **settings):
    field = [Entrant(Entry(str(bot), Path()), "table", "") for bot in range(bots)]
    return Plan(Settings(games=20, **settings), field, {}, [], None)


def test_the_estimate_ignores_stored_games_and_the_time_to_start(capsys):
    now = [0.0]
    advise = partial(swiss_advice, plan_of(200))
    with Countdown(398_000, True, advise, clock=lambda: now[0]) as bar:
        bar.start_batch(stored=37_880, to_play=20)
        now[0] = 100
        bar.update(20)
        bar.start_batch(stored=0, to_play=360_100)
        now[0] = 105
        bar.update(50)
        assert "needs" not in capsys.readouterr().err
        now[0] = 110  # That is ten games a second, with 360,000 to go.
        bar.update(100)
        said = capsys.readouterr().err
        assert "needs about 10 hours more" in said
        assert "--swiss 8" in said
        assert "about 27 minutes" in said  # 8 rounds of 100 pairings of 20 games
        now[0] = 140
        bar.update(400)
        said = capsys.readouterr().err
        assert "needs" in said
        assert "--swiss" not in said


def test_swiss_is_suggested_only_where_it_helps():
    assert swiss_advice(plan_of(30), 1)
    assert not swiss_advice(plan_of(6), 1)
    assert not swiss_advice(plan_of(30, swiss=5), 1)


@pytest.mark.parametrize(
    ("seconds", "words"), [(44, "40 seconds"), (3700, "62 minutes"), (200_000, "2 days")]
)
def test_durations_are_round_numbers(seconds, words):
    assert duration(seconds) == words
