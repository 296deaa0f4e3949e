"""Fitting a `Worth` by self-play on the real deck, once for each rule set."""

import warnings
from collections.abc import Callable
from dataclasses import astuple, replace
from pathlib import Path

import numpy as np

from splunk_agents.networks.tensors import load_tensors, save_tensors
from splunk_agents.solver.cache import identity, locked, solution, table_path
from splunk_agents.solver.model import Chances, Model
from splunk_agents.solver.worth import Worth
from splunk_env.bots.protocol import Bot
from splunk_env.cards import FACE_POINTS, to_faces, to_ranks
from splunk_env.engine.driver import Driver
from splunk_env.recall import VALUES
from splunk_env.support.errors import InputError
from splunk_env.support.progress import Progress
from splunk_env.view import NO_CARD

FORMAT = 1
VERSION = 1
"""Raise this whenever a change here changes a fit."""

GAMES = 8000
"""How many games fit the worth. As many again test it."""

_LOPSIDED = 0.5  # how strongly a card's points draw it to one stock, against the shuffle's 1
_MAX_TURNS = 2000
_SIGNIFICANT = 2  # standard errors

Player = Callable[[Worth | None], Bot]
"""Makes the solver's bot for a worth, or for none."""


def fitted_worth(model: Model, player: Player, progress: bool = True) -> Worth | None:
    """What `fit_worth` gives, from the cache if it is there."""
    path, about = worth_path(model), identity(model) | {"games": GAMES}
    if not _is_stored(path, about):
        solution(model.rules, model.precision, progress=progress)
        with Progress("fit", 2 * GAMES, "games", progress) as bar, locked(path, bar):
            if not _is_stored(path, about):  # another process may just have fitted it
                return _store(path, about, fit_worth(model, player, bar.update))
    stored = load_tensors(path, FORMAT, "delete it")[1]["worth"]
    return stored and Worth(stored[0], tuple(stored[1]))


def worth_path(model: Model) -> Path:
    table = table_path(model)
    return table.with_stem(f"{table.stem}-worth-{VERSION}")


def fit_worth(model: Model, player: Player, report: Callable[[int], None]) -> Worth | None:
    """The worth of cards under `model`, or `None` if the solver plays no better for knowing it.

    The solver plays itself from deals that give one seat the higher cards, and the worth of a point
    is the slope of the result. `report` is told how many games have been played.
    """
    rules, rng = replace(model.rules, draws="deck", max_turns=_MAX_TURNS), np.random.default_rng(0)
    pack, plain = to_faces(rules.pack), player(None)
    points = FACE_POINTS[pack]
    if not points.std():
        return None
    pulls = rng.choice([-_LOPSIDED, _LOPSIDED], (GAMES, 1)) * points / points.std()
    order = (pulls + rng.normal(size=pulls.shape)).argsort().reshape(GAMES, 2, -1)
    halves = rng.permuted(order, axis=2)
    engine = Driver(rules, GAMES, seed=0)
    engine.reset(deals=[to_ranks(pack[deal.ravel()]) for deal in halves])
    scores, placed = _play(engine, plain, plain, report)
    extra = points[halves].sum(axis=2) @ [1, -1] * (1 - 2 * (np.arange(GAMES) % 2))
    # Starting from the pack keeps every card possible, however short the games are.
    cards = placed + model.cards
    per_point = round(float(np.polyfit(extra, scores, 1)[0]), 9)  # its last bits vary by machine
    worth = Worth(per_point, tuple((cards / cards.sum()).tolist()))

    engine.reset()
    scores, _ = _play(engine, player(worth), plain, lambda done: report(GAMES + done))
    return worth if scores.mean() > 0.5 + _SIGNIFICANT * scores.std() / GAMES**0.5 else None


def _play(
    engine: Driver, first: Bot, second: Bot, report: Callable[[int], None]
) -> tuple[Chances, Chances]:
    """The scores of `first`, who has seat 0 in even slots, and the cards placed by their points."""
    live, rng, placed = np.arange(GAMES), np.random.default_rng(0), np.zeros(VALUES)
    seats = (live % 2).astype(np.int8)
    while len(live):
        view, is_first = engine.view_of(live), engine.players(live) == seats[live]
        actions = np.zeros(len(live), np.int8)
        for bot, its in ((first, is_first), (second, ~is_first)):
            actions[its] = bot.act(view[its], rng)
        tops = view.tops[view.pending[:, None] == np.arange(engine.rules.stacks)]
        placed += np.bincount(tops[tops != NO_CARD], minlength=VALUES)
        engine.advance(live, actions)
        live = live[engine.playing(live)]
        report(GAMES - len(live))
    won, drawn = engine.won_and_drawn(seats)
    return won + drawn / 2, placed


def _is_stored(path: Path, about: dict[str, object]) -> bool:
    try:
        return about.items() <= load_tensors(path, FORMAT, "it is fitted again")[1].items()
    except (InputError, OSError):
        return False


def _store(path: Path, about: dict[str, object], worth: Worth | None) -> Worth | None:
    try:
        save_tensors(path, {}, about | {"worth": worth and astuple(worth)}, FORMAT)
    except (InputError, OSError):
        warnings.warn(
            f"the worth of cards cannot be saved in {path.parent}, so it will be fitted "
            "again next time; set SPLUNK_CACHE to a folder with room for it",
            stacklevel=2,
        )
    return worth
