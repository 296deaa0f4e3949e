"""Perfect play and best responses by brute force, using nothing but `Game`.

Every deal is played out in every way. A state is a recall view together with the seat that acts,
and it holds all the games that show that view, which are equally likely.
"""

import copy
from collections import Counter
from dataclasses import replace
from itertools import permutations, product

import numpy as np
from scipy import sparse

from splunk_env import Game, Rules, View

WON_BY = {0: "won by seat 0", 1: "won by seat 1"}
EVERY_WAY = list(product(["up", "down"], ["placer", "opponent"], ["new_base", "empty"]))


def tiny_rules(bases, caller, after_call, seed):
    """Random rules that brute force solves in a moment. Empty stacks make a game much larger."""
    rng = np.random.default_rng([seed, EVERY_WAY.index((bases, caller, after_call))])
    ranks = "".join(rng.choice(list("A2357T"), 4, replace=False))
    limit = int(rng.integers(1, 12))
    if after_call == "new_base":
        stacks = 4 if seed % 2 else 2
        deck = ranks[0] * 3 + ranks[1] + ("" if seed % 2 else ranks[2] * 2)
        return Rules(bases, caller, after_call, seed % 2 == 1, stacks, limit, deck)
    deck = ranks[0] * 5 + ranks[1] if seed % 2 else ranks[0] + ranks[1]
    return Rules(bases, caller, after_call, seed % 2 == 0, 2, limit, deck)


class BruteForce:
    """The whole game of some tiny `rules`. Values are seat 0's, from -1 to 1."""

    def __init__(self, rules, games=None):
        self.rules = rules
        if games is None:
            endless = rules.changed({"max_turns": 10**6})
            games = [Game(endless, deal="".join(deal)) for deal in set(permutations(rules.pack))]
        waiting = [(self._state(game), game) for game in games]
        self.starts = Counter(state for state, _ in waiting)
        self.moves = {}  # For each state and action, a count of the states that follow.

        seen = set()
        while waiting:
            state, game = waiting.pop()
            if game.done or (state, game.stocks, game.stacks) in seen:
                continue
            seen.add((state, game.stocks, game.stacks))
            actions = self.moves.setdefault(state, {})
            for action, is_legal in enumerate(state[1].action_mask):
                if is_legal:
                    child = copy.deepcopy(game)
                    child.step(action)
                    child_state = self._state(child)
                    actions.setdefault(action, Counter())[child_state] += 1
                    waiting.append((child_state, child))

        self.states = list(self.moves)
        self.view = View.of([replace(view, rules=rules) for _, view in self.states])
        self._mask = self.view.action_mask
        self.seats = np.array([seat for seat, _ in self.states])
        self._numbers = {state: n for n, state in enumerate([*self.states, *WON_BY.values()])}
        self._rows, self._targets, self._weights = map(np.array, zip(*self._edges(), strict=True))

    def solve(self, bot_seat=None, probabilities=None):
        """Return the value of the game and of each action, `[states, S + 2]`.

        If `probabilities` are given, `bot_seat` plays by them. A discount that is almost 1 makes
        endless play worth 0, and policy iteration then needs no care over cycles.
        """
        if probabilities is None:
            values = self._minimax()
        else:
            values = self._best_response(bot_seat, probabilities)
        total = sum(values[self._numbers[state]] * deals for state, deals in self.starts.items())
        return total / self.starts.total(), self._action_values(values)

    def _minimax(self):
        values = np.array([0.0] * len(self.states) + [1.0, -1.0])
        while True:
            action_values = self._action_values(values)
            highest = np.nanmax(action_values, axis=1)
            lowest = np.nanmin(action_values, axis=1)
            new_values = np.where(self.seats == 0, highest, lowest)
            if np.allclose(new_values, values[:-2], rtol=0, atol=1e-14):
                return values
            values[:-2] = new_values

    def _best_response(self, bot_seat, probabilities):
        responds = self.seats != bot_seat
        sign = 1 if bot_seat == 1 else -1
        policy = probabilities.copy()
        while True:
            values = self._evaluate(policy)
            action_values = sign * self._action_values(values)
            current = np.nansum(policy * action_values, axis=1)
            improves = responds & (np.nanmax(action_values, axis=1) > current + 1e-7)
            if not improves.any():
                return values
            best = np.nanargmax(action_values[improves], axis=1)
            policy[improves] = np.eye(self.rules.num_actions)[best]

    def _evaluate(self, policy):
        size = len(self.states) + 2
        weights = (1 - 1e-9) * self._weights * policy.ravel()[self._rows]
        sources = self._rows // self.rules.num_actions
        steps = sparse.csc_array((weights, (sources, self._targets)), shape=(size, size))
        results = np.array([0.0] * len(self.states) + [1.0, -1.0])
        return sparse.linalg.spsolve(sparse.eye_array(size, format="csc") - steps, results)

    def _action_values(self, values):
        mask = self._mask
        sums = np.bincount(self._rows, self._weights * values[self._targets], mask.size)
        return np.where(mask, sums.reshape(mask.shape), np.nan)

    def _edges(self):
        for number, state in enumerate(self.states):
            for action, children in self.moves[state].items():
                for child, games in children.items():
                    row = number * self.rules.num_actions + action
                    yield row, self._numbers[child], games / children.total()

    def _state(self, game):
        if game.done:
            return WON_BY[game.winner]
        view = game.view(view="recall")
        return game.player, replace(view, turns_left=self.rules.max_turns, rules=None)
