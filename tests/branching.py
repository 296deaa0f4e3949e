"""The outcomes of an action, found by brute force on `Game`, for `successors` and its users."""

from collections import Counter
from copy import deepcopy

import numpy as np

from splunk_env import Game
from splunk_env.cards import POINTS, RANKS
from support import random_actions


def legal_actions(game):
    return [] if game.done else np.flatnonzero(game.view().action_mask).tolist()


def outcomes_of(game, action):
    """Each game that can follow `action`, with its probability, by the value of the new card."""
    place = game.shows(action)
    if place is None:
        child = deepcopy(game)
        child.step(action)
        return [(1.0, child)]

    rules = game.rules
    if rules.draws == "independent":
        counts = Counter(POINTS[card] for card in rules.pack)
        rewrites = {points: {place: RANKS[points]} for points in counts}
    else:
        # The card changes places with another that nobody has seen.
        deal = game.deal
        others = unseen_places(game)
        counts = Counter(POINTS[deal[other]] for other in others)
        rewrites = {POINTS[deal[o]]: {o: deal[place], place: deal[o]} for o in others}

    found = []
    for points in sorted(counts):
        child = deepcopy(game)
        child.rewrite(rewrites[points])
        child.step(action)
        found.append((counts[points] / counts.total(), child))
    return found


def unseen_places(game):
    """Where in the deal the cards are that nobody has seen."""
    half = len(game.deal) // 2
    places = []
    for seat in range(2):
        count = game.view(seat, "recall").recall.stock.count(-1)
        places += range((seat + 1) * half - count, (seat + 1) * half)
    if game.rules.bases == "down":
        places += [place for place in game.base_places if place is not None]
    return places


def reward_of(game, seat):
    return {seat: 1, None: 0, 1 - seat: -1}[game.winner]


def positions_of(rules, seed, count):
    """Up to `count` positions from all through one random game, and its last three."""
    game = Game(rules, seed)
    rng = np.random.default_rng(seed)
    positions = [deepcopy(game)]
    while not game.done:
        game.step(random_actions(np.array(game.view().action_mask), rng))
        positions.append(deepcopy(game))
    earlier = positions[:-3]
    chosen = sorted(rng.permutation(len(earlier))[:count])
    return [earlier[index] for index in chosen] + positions[-3:]
