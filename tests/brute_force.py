"""Small games solved with no help from the solver: every position and move comes from `Game`."""

from collections import Counter
from dataclasses import replace
from itertools import count, product

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from splunk_env import Game
from splunk_env.cards import POINTS


class BruteForce:
    """All positions of a game with independent draws, found by playing every action and card.

    Attributes:
        views: One view of each position.
        moves: `[positions * actions, positions]`, the probability of each next position. It is
            negative if the other player acts there.
        ends: `[positions * actions]`, the probability of winning at once less that of losing.
    """

    def __init__(self, rules):
        self.rules = rules = replace(rules, draws="independent", max_turns=10**6)
        ranks = {POINTS[card]: card for card in rules.pack}
        counts = Counter(ranks[POINTS[card]] for card in rules.pack)
        self.cards = {card: count / len(rules.pack) for card, count in counts.items()}
        self.views, self._histories, self._numbers = [], [], {}
        self.opening = Counter()
        for bases in product(self.cards, repeat=rules.stacks):
            number = self._number(Game(rules, deal="".join(bases)), range(rules.stacks))
            self.opening[number] += np.prod([self.cards[card] for card in bases])

        entries, ends = [], []
        for view, history in zip(self.views, self._histories, strict=True):  # both are growing
            for action, legal in enumerate(view.action_mask):
                end = 0.0 if legal else np.nan
                for probability, mover, game, bases in self._outcomes(view, history, action):
                    if game.done:
                        end += probability if game.winner == mover else -probability
                    else:
                        signed = probability if game.player == mover else -probability
                        entries.append((signed, len(ends), self._number(game, bases)))
                ends.append(end)
        probabilities, *places = zip(*entries or [(0, 0, 0)], strict=True)
        self.moves = sparse.csr_array((probabilities, places), (len(ends), len(self.views)))
        self.ends = np.array(ends)

    def solve(self):
        """The first player's win probability, and each action's in each position, `[positions, A]`.

        Policy iteration under a vanishing discount, which makes endless play worth a half.
        """
        size, ends = len(self.views), np.nan_to_num(self.ends, nan=-9)
        values, policy, rows = np.zeros(size), np.zeros(size, int), np.arange(size)
        for discount in 1 - np.array([0.5, 0.2, 0.1, 0.03, 1e-2, 3e-3, 1e-3, 1e-4, 1e-7, 1e-10]):
            for attempt in count():
                assert attempt < 50, "the brute force does not settle"
                actions = (ends + discount * (self.moves @ values)).reshape(size, -1)
                improves = actions.max(axis=1) > actions[rows, policy] + 1e-13
                if attempt and not improves.any():
                    break
                policy = np.where(improves, actions.argmax(axis=1), policy)
                played = rows * self.rules.num_actions + policy
                equations = sparse.eye_array(size) - discount * self.moves[played]
                values = spsolve(equations.tocsc(), ends[played])
        first = sum(probability * values[number] for number, probability in self.opening.items())
        return (1 + first) / 2, (1 + self.ends + self.moves @ values).reshape(size, -1) / 2

    def _number(self, game, bases):
        view = game.view()
        totals = tuple(min(total, self.rules.limit + 1) for total in view.totals)
        key = totals, view.heights, view.stock, view.opponent_stock, view.pending
        if key not in self._numbers:
            self._numbers[key] = len(self.views)
            self.views.append(view)
            self._histories.append((game.deal, game.actions, list(bases)))
        return self._numbers[key]

    def _outcomes(self, view, history, action):
        """Each way the cards can fall. `bases` says where in the deal each stack's base is."""
        deal, actions, bases = history
        if not view.action_mask[action]:
            return []
        deals = {deal: 1.0}
        if action == self.rules.call_action and self.rules.bases == "down":
            at = bases[view.pending]  # nobody has seen this card, so it may be any
            deals = {deal[:at] + card + deal[at + 1 :]: p for card, p in self.cards.items()}
        found = []
        for deal, probability in deals.items():
            for card, next_probability in self.cards.items():
                game = Game(self.rules, deal=deal + card)
                for earlier in actions:
                    game.step(earlier)
                mover, stack = game.player, action if view.pending < 0 else view.pending
                game.step(action)
                if game.deal == deal:  # no card was drawn
                    found.append((probability, mover, game, bases))
                    break
                laid = len(game.stacks[stack]) == 1
                now = [len(deal) if laid and s == stack else at for s, at in enumerate(bases)]
                found.append((probability * next_probability, mover, game, now))
        return found
