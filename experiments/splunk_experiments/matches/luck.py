"""Luck: the win chance that a card brought, less what could be expected of it.

The expectation is over the cards that the recall view had not yet seen. So a known card has no
luck, and luck has a mean of exactly 0 whoever plays, however roughly the judge values positions.
"""

from collections.abc import Sequence

import numpy as np

from splunk_agents.judges import Chances, Judge
from splunk_env.engine.driver import Driver
from splunk_env.records import Record
from splunk_env.support.arrays import Bytes, Indices
from splunk_env.view import recall_of
from splunk_experiments.matches.transcripts import moves_of


def advance_with_luck(engine: Driver, games: Indices, actions: Bytes, judge: Judge) -> Chances:
    """Play legal `actions`, and give the luck that each brings to seat 0, `[games]`."""
    luck, (at,) = np.zeros(len(games)), engine.may_show_a_card(games, actions).nonzero()
    if not len(at):
        engine.advance(games, actions)
        return luck
    unseen = recall_of(engine.view_of(games[at], "recall"), "luck").unseen
    rows, points = unseen.nonzero()
    forks = engine.forked(games[at[rows]], points)
    forks.advance(None, actions[at[rows]])
    engine.advance(games, actions)

    actual = _values(engine, games[at], judge)
    gains = actual[rows] - _values(forks, np.arange(len(rows)), judge)
    luck[at] = np.bincount(rows, gains * unseen[rows, points], len(at)) / unseen.sum(axis=1)
    return luck


def luck_of(records: Sequence[Record], judge: Judge) -> Chances:
    """Seat 0's luck in each game, `[games]`. The records must be sound, and share their rules."""
    luck = np.zeros(len(records))
    for engine, games, actions in moves_of(records):
        luck[games] += advance_with_luck(engine, games, actions, judge)
    return luck


def _values(engine: Driver, games: Indices, judge: Judge) -> Chances:
    """Seat 0's win chance in each game."""
    won, drawn = engine.won_and_drawn(0, games)
    values, live = won + drawn / 2, engine.playing(games)
    best = np.fmax.reduce(judge.win_chances(engine.view_of(games[live], judge.view)), axis=1)
    values[live] = np.where(engine.players(games[live]) == 0, best, 1 - best)
    return values
