"""Fitting the deck correction by self-play on the real deck, once for each rule set.

1. The solver plays itself from deals that give one seat more than its share of the points. A
   linear regression of the results on that surplus gives the win probability of one point. The
   same games show how often each card is placed.
2. The solver with the correction plays the solver without it, from fair deals. The correction is
   kept only if it wins significantly more than half of those games.

All seeds are fixed, so every machine fits the same correction.
"""

from collections.abc import Callable
from dataclasses import astuple, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from splunk_agents.caching import CacheFile, FileContents
from splunk_agents.rollouts import play_to_the_end
from splunk_agents.solver.cache import solution, table_inputs, table_path
from splunk_agents.solver.deck_correction import DeckCorrection
from splunk_agents.solver.model import Model
from splunk_env.bots.protocol import Actions, Bot
from splunk_env.cards import FACE_POINTS, to_faces, to_ranks
from splunk_env.engine.driver import Driver
from splunk_env.recall import VALUES
from splunk_env.rules import Rules
from splunk_env.support.arrays import Indices
from splunk_env.support.progress import Progress
from splunk_env.view import NO_CARD, View

VERSION = 1
"""Raise this whenever a change here changes a fit."""

GAMES = 8000
"""The number of games that fit the correction. As many again test it."""

# How strongly a card's points pull it towards one stock. This is the standard deviation of that
# pull, and the random noise that shuffles the cards has a standard deviation of 1.
_DEAL_BIAS = 0.5
_MAX_TURNS = 2000  # The fit's own turn cap, since a `Model` does not keep the user's.
_SIGNIFICANT_STANDARD_ERRORS = 2

MakeBot = Callable[[DeckCorrection | None], Bot]
"""Makes the solver's bot with a correction, or with none."""


class _Results(NamedTuple):
    """What a match of `GAMES` games shows.

    Attributes:
        scores: The first bot's score in each game, `[GAMES]`.
        cards_placed: How many cards of 0 to 10 points were placed, `[11]`.
    """

    scores: NDArray[np.float64]
    cards_placed: NDArray[np.float64]


def cached_correction(model: Model, make_bot: MakeBot, progress: bool) -> DeckCorrection | None:
    """Return what `fit_correction` gives, from the cache if it is there."""
    file = CacheFile(
        path=correction_path(model),
        subject="the solver's correction for the real deck",
        encode=_encode,
        decode=_decode,
        inputs=table_inputs(model) | {"games": GAMES},
    )

    def fit() -> DeckCorrection | None:
        # Solve now. Otherwise a bot's first move would, and would show progress even if it is off.
        solution(model.rules, model.precision, progress=progress)
        return fit_correction(model, make_bot, bar.update)

    with Progress("fit the solver to the pack", 2 * GAMES, "games", progress) as bar:
        return file.load_or_compute(fit, bar)


def correction_path(model: Model) -> Path:
    """The file in which the correction for `model` is kept, beside its table."""
    table = table_path(model)
    return table.with_stem(f"{table.stem}-worth-{VERSION}")


def fit_correction(
    model: Model, make_bot: MakeBot, report: Callable[[int], None]
) -> DeckCorrection | None:
    """Return the correction for `model`, or `None` if the solver plays no better with it.

    `report` is told how many games have been played.
    """
    rules = replace(model.rules, draws="deck", max_turns=_MAX_TURNS)
    if np.count_nonzero(model.card_probabilities) == 1:
        return None  # All cards have the same points.
    plain_bot = make_bot(None)
    engine = Driver(rules, GAMES, seed=0)

    # Step 1: estimate the correction.
    deals, seat_0_surplus = _biased_deals(rules)
    engine.reset(deals=deals)
    results = _play_match(engine, plain_bot, plain_bot, report)
    surplus = np.where(_first_bot_seats() == 0, seat_0_surplus, -seat_0_surplus)
    slope, _ = np.polyfit(surplus, results.scores, 1)
    # Adding the pack's probabilities keeps every card possible, however short the games are.
    card_counts = results.cards_placed + model.card_probabilities
    correction = DeckCorrection(
        per_point=round(float(slope), 9),  # The last bits of the slope differ between machines.
        cards=tuple((card_counts / card_counts.sum()).tolist()),
    )

    # Step 2: test it.
    engine.reset()
    corrected_bot = make_bot(correction)
    scores = _play_match(engine, corrected_bot, plain_bot, lambda done: report(GAMES + done)).scores
    margin = _SIGNIFICANT_STANDARD_ERRORS * scores.std() / GAMES**0.5
    return correction if scores.mean() > 0.5 + margin else None


def _biased_deals(rules: Rules) -> tuple[list[str], NDArray[np.int64]]:
    """Make `GAMES` deals in which one seat, chosen at random, tends to get the higher cards.

    Returns:
        The deals, and seat 0's points less seat 1's in each of them, `[GAMES]`.
    """
    rng = np.random.default_rng(0)
    faces = to_faces(rules.pack)
    points = FACE_POINTS[faces]

    # Sorting the pack by noise alone would be a fair shuffle. The pull biases it.
    pulls = rng.choice([-_DEAL_BIAS, _DEAL_BIAS], (GAMES, 1)) * points / points.std()
    order = (pulls + rng.normal(size=pulls.shape)).argsort()
    # `stocks[game, seat]` lists places in the pack. Each stock is then shuffled fairly.
    stocks = rng.permuted(order.reshape(GAMES, 2, -1), axis=2)

    deals = [to_ranks(faces[both_stocks.ravel()]) for both_stocks in stocks]
    seat_0_points, seat_1_points = points[stocks].sum(axis=2, dtype=np.int64).T
    return deals, seat_0_points - seat_1_points


def _first_bot_seats() -> NDArray[np.int8]:
    """The first bot's seat in each game of a match, `[GAMES]`. The seats alternate."""
    return (np.arange(GAMES) % 2).astype(np.int8)


def _play_match(
    engine: Driver, first_bot: Bot, second_bot: Bot, report: Callable[[int], None]
) -> _Results:
    rng = np.random.default_rng(0)
    seats = _first_bot_seats()
    cards_placed = np.zeros(VALUES)

    def choose_actions(games: Indices) -> Actions:
        view = engine.view_of(games)
        cards_placed[:] += _count_pending_cards(view)
        first_acts = engine.players(games) == seats[games]
        actions = np.zeros(len(games), np.int8)
        actions[first_acts] = first_bot.act(view[first_acts], rng)
        actions[~first_acts] = second_bot.act(view[~first_acts], rng)
        return actions

    scores = play_to_the_end(engine, choose_actions, seats, report)
    return _Results(scores, cards_placed)


def _count_pending_cards(view: View) -> NDArray[np.intp]:
    """Count the face-up cards that have just been placed, by their points, `[11]`."""
    is_pending = view.pending[:, None] == np.arange(view.rules.stacks)
    tops = view.tops[is_pending]
    return np.bincount(tops[tops != NO_CARD], minlength=VALUES)


def _encode(correction: DeckCorrection | None) -> FileContents:
    stored = None if correction is None else astuple(correction)
    return FileContents(tensors={}, metadata={"worth": stored})


def _decode(contents: FileContents) -> DeckCorrection | None:
    stored = contents.metadata["worth"]
    if stored is None:
        return None
    per_point, cards = stored
    return DeckCorrection(per_point, tuple(cards))
