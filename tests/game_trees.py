"""A brute-force search of a few turns of `Game`, as the reference for the compiled searches."""

from collections import defaultdict
from copy import copy
from dataclasses import replace
from itertools import permutations, product

import numpy as np
import pytest

from splunk_env import Game, Rules
from support import random_actions, with_unseen_cards_shuffled

every_way = pytest.mark.parametrize(
    "way",
    [
        Rules(bases=bases, caller=caller, after_call=after_call)
        for bases in ("up", "down")
        for caller in ("placer", "opponent")
        for after_call in ("new_base", "empty")
    ],
    ids=str,
)
"""Run a test with `way` set to the rules of each of the eight ways to play."""


def played(rules, seed, length):
    """Return a game after `length` random actions, or just before it ends if that is sooner."""
    game = Game(rules, seed)
    rng = np.random.default_rng(seed)
    for _ in range(length):
        following = after(game, random_actions(np.array(game.view().action_mask), rng))
        if following.done:
            break
        game = following
    return game


def after(game, action):
    """Return a copy of `game` with `action` played. Copying its lists is faster than `deepcopy`."""
    game = copy(game)
    for name, value in vars(game).items():
        if isinstance(value, list):
            vars(game)[name] = value.copy()
    game.step(action)
    return game


def watched(rules, deal, actions):
    """Play those of `actions` that are legal, and return the game and every view on the way."""
    game = Game(rules, deal=deal)
    views = [game.view(view="recall")]
    for action in actions:
        if not game.done and game.view().action_mask[action]:
            game.step(action)
        views.append((game.player, game.view(view="recall")))
    return game, views


class _UnseenCardCollector:
    """Stands in for a generator. It keeps the cards to be shuffled, and puts "?" for each."""

    def permutation(self, cards):
        self.cards = cards
        return "?"


def worlds(game, turns):
    """Return `game` under each deal that its players cannot rule out, with only `turns` left.

    The deals are equally likely, provided that a pack of independent draws has equally many cards
    of each of its ranks.
    """
    rules = replace(game.rules, max_turns=game.turns + turns)
    if rules.draws == "deck":
        unseen = _UnseenCardCollector()
        pattern = with_unseen_cards_shuffled(game, unseen).replace("?", "{}")
        deals = [pattern.format(*cards) for cards in sorted(set(permutations(unseen.cards)))]
    else:
        draws = len(game.deal) + 2 * turns + (game.pending >= 0)
        deals = ["".join(cards) for cards in product(sorted(set(rules.pack)), repeat=draws)]
    _, real_views = watched(rules, game.deal, game.actions)
    candidates = (watched(rules, deal, game.actions) for deal in deals)
    return [world for world, views in candidates if views == real_views]


def brute_force(games):
    """Return each legal action's value for whoever acts, from -1 to 1, by expectiminimax.

    `games` are equally likely, and the players cannot tell them apart.
    """
    player = games[0].player
    values = {}
    for action in np.flatnonzero(games[0].view().action_mask):
        # Group the games by what the players see after the action.
        groups = defaultdict(list)
        for game in games:
            following = after(game, action)
            groups[following.player, following.view(view="recall")].append(following)
        values[action] = sum(
            _value_for(player, group) * len(group) / len(games) for group in groups.values()
        )
    return values


def _value_for(player, games):
    game = games[0]
    if game.done:
        return {player: 1, None: 0, 1 - player: -1}[game.winner]
    value = max(brute_force(games).values())
    return value if game.player == player else -value
