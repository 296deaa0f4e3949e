"""Measuring luck: the win probability that a card brought, less what could be expected of it.

Whenever an action shows a card for the first time, a judge values the position that really
follows, and also the position that would follow each card that it might have been. The luck is the
real value minus the average of those, weighted by how many cards of each value are still unseen.

So a card that was already known brings no luck. And luck has a mean of exactly 0, whoever plays and
however rough the judge is, which makes it a valid control variate (see `stats/control.py`).
"""

from collections.abc import Sequence

import numpy as np

from splunk_agents.judges import Chances, Judge
from splunk_env.engine.driver import Driver
from splunk_env.engine.outcomes import list_outcomes
from splunk_env.events import NONE
from splunk_env.records import Record
from splunk_env.support.arrays import Bytes, Indices
from splunk_env.view import recall_of
from splunk_experiments.matches.transcripts import moves_of


def advance_with_luck(engine: Driver, games: Indices, actions: Bytes, judge: Judge) -> Chances:
    """Play legal `actions` in `games`, and return the luck that each brings seat 0, `[games]`."""
    luck = np.zeros(len(games))
    new_cards = engine.new_cards(games, actions)
    revealing = np.flatnonzero(new_cards != NONE)
    if not len(revealing):
        engine.advance(games, actions)
        return luck

    # Each revealing action is played in one copy for every card value that is still unseen.
    unseen = recall_of(engine.view_of(games[revealing], "recall"), "luck").unseen
    outcomes = list_outcomes(new_cards[revealing], unseen)
    moves = revealing[outcomes.move]
    copies = engine.imagine(
        games[moves], actions[moves], outcomes.new_card, outcomes.points, unseen[outcomes.move]
    )
    engine.advance(games, actions)

    actual = _values(engine, games[revealing], judge)
    possible = _values(copies, np.arange(len(moves)), judge)
    weighted_gains = (actual[outcomes.move] - possible) * outcomes.probability
    luck[revealing] = np.bincount(outcomes.move, weighted_gains, len(revealing))
    return luck


def luck_of(records: Sequence[Record], judge: Judge) -> Chances:
    """Seat 0's luck in each game, `[games]`. The records must be valid, and share their rules."""
    luck = np.zeros(len(records))
    for engine, games, actions in moves_of(records):
        luck[games] += advance_with_luck(engine, games, actions, judge)
    return luck


def _values(engine: Driver, games: Indices, judge: Judge) -> Chances:
    """Seat 0's win probability in each game, `[games]`. A finished game counts as its result."""
    won, drawn = engine.won_and_drawn(0, games)
    values = won + drawn / 2
    playing = engine.playing(games)
    by_action = judge.win_chances(engine.view_of(games[playing], judge.view))
    for_mover = np.fmax.reduce(by_action, axis=1)  # `fmax` skips the NaN of an illegal action.
    values[playing] = np.where(engine.players(games[playing]) == 0, for_mover, 1 - for_mover)
    return values
