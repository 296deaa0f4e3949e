"""The NumPy back end: deals games, and has `Moves` play them, with no loop over games."""

import numpy as np

from splunk_env.cards import MOST_POINTS, to_faces
from splunk_env.deals import game_keys, shuffled
from splunk_env.engine.numpy_moves import Moves
from splunk_env.engine.state import PLAYING, Bytes, Indices, State, illegal
from splunk_env.recall import VALUES, Recall
from splunk_env.rules import Rules
from splunk_env.view import Ints

_CHUNK = 8192
"""Games are dealt and played this many at a time, which bounds the temporary arrays."""


class NumpyBackend:
    """See `Backend`."""

    def __init__(self, rules: Rules, seed: int, auto_reset: bool, games: int) -> None:
        self._rules, self._seed, self._auto_reset = rules, seed, auto_reset
        self._pack = to_faces(rules.pack)
        # A shuffle takes as many NumPy calls for one game as for thousands, so each slot's
        # next deal is made ahead of time, together with all the others that are due.
        self._spare_deals = np.zeros((games, len(self._pack)), np.uint8)
        self._spare_numbers = np.full(games, -1)

    def start(self, state: State, games: Indices) -> None:
        if self._rules.draws == "independent":
            state.keys[games] = game_keys(self._seed, state.numbers[games])
        elif (self._spare_numbers[games] != state.numbers[games]).any():
            self._deal_ahead(state, games)
        moves = Moves(state, self._rules)
        for chunk in _chunks(len(games)):
            moves.set_up(games[chunk], self._spare_deals[games[chunk]])

    def first_illegal(self, state: State, games: Indices | None, actions: Bytes) -> int:
        wrong = illegal(state, games, actions)
        return int(wrong.argmax()) if wrong.any() else -1

    def step(self, state: State, games: Indices | None, actions: Bytes) -> None:
        games = np.arange(len(actions)) if games is None else games
        if not self._auto_reset:
            live = state.outcome[games] == PLAYING
            games, actions = games[live], actions[live]
        moves = Moves(state, self._rules)
        endings = [moves.play(games[chunk], actions[chunk]) for chunk in _chunks(len(games))]
        if self._auto_reset and any(map(len, endings)):
            ended = np.concatenate(endings)
            state.numbers[ended] += len(state.numbers)
            state.given_size[ended] = 0
            self.start(state, ended)

    def view(self, state: State, games: Indices, seats: Bytes) -> Ints:
        piles = state.piles.take(games, axis=0).T
        stacks, stocks = piles[:-2], piles[-2:]["size"]
        rows = [stacks["total"], stacks["top"], stacks["size"]]
        rows += [np.where(seats, stocks[::-1], stocks), state.pending[None, games]]
        rows += [self._rules.max_turns - state.turns[None, games]]
        return np.concatenate(rows, out=np.empty((3 * len(stacks) + 4, len(games)), np.int32))

    def fill_recall(self, state: State, games: Indices, seats: Bytes, recall: Recall) -> None:
        piles, stacks = state.piles[games], self._rules.stacks
        piles[:, stacks:] = np.where(seats[:, None], piles[:, :-3:-1], piles[:, stacks:])
        sizes, first_known = piles["size"], piles["size"].astype(np.int32) - piles["known"]
        first_known[:, :stacks] = (self._rules.bases == "down") & (piles["known"][:, :stacks] == 0)

        rows = [*recall.stacks.swapaxes(0, 1), recall.stock, recall.opponent_stock]
        cards, unseen = state.cards.reshape(-1), recall.unseen.reshape(-1)
        for pile, row in enumerate(rows):
            # Follow this pile's links in all the games, dropping each game at the pile's end.
            live, card = np.arange(len(games)), piles["first"][:, pile]
            for place in range(sizes[:, pile].max(initial=0)):
                goes_on = place < sizes[live, pile]
                live = live[goes_on]
                here = cards[games[live] * len(self._pack) + card[goes_on]]
                known = place >= first_known[live, pile]
                points = np.minimum(here["face"][known], MOST_POINTS)
                row[live[known], place] = points
                unseen[live[known] * VALUES + points] -= 1
                card = here["next"]

    def _deal_ahead(self, state: State, starting: Indices) -> None:
        wanted = state.numbers + len(state.numbers)
        wanted[starting] = state.numbers[starting]
        due = np.flatnonzero(self._spare_numbers != wanted)
        for chunk in _chunks(len(due)):
            keys = game_keys(self._seed, wanted[due[chunk]])
            self._spare_deals[due[chunk]] = shuffled(self._pack, keys)
        self._spare_numbers = wanted


def _chunks(count: int) -> list[slice]:
    return [slice(begin, begin + _CHUNK) for begin in range(0, count, _CHUNK)]
