"""The first turns of a game searched by brute force on `Game`, to hold the searches to."""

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


def played(rules, seed, length):
    """A game after up to `length` random actions, and not over."""
    game, rng = Game(rules, seed), np.random.default_rng(seed)
    for _ in range(length):
        following = after(game, random_actions(np.array(game.view().action_mask), rng))
        if following.done:
            break
        game = following
    return game


def after(game, action):
    game = copy(game)
    vars(game).update({name: v[:] for name, v in vars(game).items() if isinstance(v, list)})
    game.step(action)
    return game


def watched(rules, deal, actions):
    """The game after `actions`, and every view on the way."""
    game = Game(rules, deal=deal)
    views = [game.view(view="recall")]
    for action in actions:
        if not game.done and game.view().action_mask[action]:
            game.step(action)
        views.append((game.player, game.view(view="recall")))
    return game, views


def worlds(game, turns):
    """`game`, with `turns` left, under each deal that its players cannot rule out.

    All are as likely, provided that a pack of independent draws has its ranks equally often.
    """

    class Marker:
        def permutation(self, cards):
            self.cards = cards
            return "?"

    rules = replace(game.rules, max_turns=game.turns + turns)
    if rules.draws == "deck":
        unseen = Marker()
        pattern = with_unseen_cards_shuffled(game, unseen).replace("?", "{}")
        deals = [pattern.format(*cards) for cards in sorted(set(permutations(unseen.cards)))]
    else:
        draws = len(game.deal) + 2 * turns + (game.pending >= 0)
        deals = list(map("".join, product(sorted(set(rules.pack)), repeat=draws)))
    seen = watched(rules, game.deal, game.actions)[1]
    possible = (watched(rules, deal, game.actions) for deal in deals)
    return [world for world, views in possible if views == seen]


def brute_force(games):
    """Each legal action's value for whoever acts, in `games` that look alike to the players."""
    player, values = games[0].player, {}
    for action in np.flatnonzero(games[0].view().action_mask):
        alike = defaultdict(list)
        for game in games:
            game = after(game, action)
            alike[game.player, game.view(view="recall")].append(game)
        values[action] = 0
        for (next_player, _), group in alike.items():
            if group[0].done:
                value = {player: 1, None: 0, 1 - player: -1}[group[0].winner]
            else:
                value = max(brute_force(group).values()) * (1 if next_player == player else -1)
            values[action] += value * len(group) / len(games)
    return values
