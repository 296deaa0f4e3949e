"""The rules as whole-array operations, on the arrays of `state.py`.

Games are grouped by action, and each group is played through flat indices, which NumPy follows
several times faster than pairs of indices. So `stack` and `stock` below index all games' piles.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from splunk_env.cards import MOST_POINTS, to_faces
from splunk_env.deals import draw
from splunk_env.engine.state import DRAWN, PLAYING, Bytes, Indices, State
from splunk_env.observation import HEIGHT_SCALE, HEIGHTS, PENDING, STOCKS, TOP_SCALE, TOPS, TOTALS
from splunk_env.rules import Rules
from splunk_env.view import NO_CARD, PLACING, action_masks

Numbers = NDArray[Any]

_REWARDS = np.array([[1, -1], [-1, 1], [0, 0]], np.float32)  # by outcome


class Moves:
    """Plays groups of games. Every array argument has one entry for each of `games`."""

    def __init__(self, state: State, rules: Rules) -> None:
        self.state, self.rules = state, rules
        self.stacks, self.pack_size = rules.stacks, state.cards.shape[1]
        self.opponent_calls = rules.caller == "opponent"
        piles, cards = state.piles.reshape(-1), state.cards.reshape(-1)
        self.first, self.last, self.size = piles["first"], piles["last"], piles["size"]
        self.total, self.top, self.known = piles["total"], piles["top"], piles["known"]
        self.face, self.next = cards["face"], cards["next"]
        self.entries = state.observation.reshape(-1)

    def set_up(self, games: Indices, deals: NDArray[np.uint8]) -> None:
        """Start games from `deals`, `[games, N]`, or from the deals that the user gave."""
        state, stacks, half = self.state, self.stacks, self.pack_size // 2
        laid = stacks // 2
        bases = np.array([*range(laid), *range(half, half + laid)])
        if self.rules.draws == "independent":
            deals[:, bases] = np.stack([self._drawn_faces(games, s) for s in range(stacks)], axis=1)
            state.drawn[games] = stacks
        elif state.given.size:
            deals = np.where(state.given_size[games, None], state.given[games], deals)
        state.cards["face"][games] = deals
        state.cards["next"][games] = np.arange(1, self.pack_size + 1, dtype=np.uint8)

        piles = np.zeros((len(games), stacks + 2), state.piles.dtype)
        piles["first"] = [*bases, laid, half + laid]
        piles["last"] = [*bases, half - 1, 2 * half - 1]
        piles["size"] = [1] * stacks + [half - laid] * 2
        _rows(state.piles)[games] = _rows(piles)
        state.observation[games] = 0
        totals, tops = self._as_base(_points(deals[:, bases]))
        self._set_stacks(games[:, None], np.arange(stacks), totals, tops, np.uint8(1))
        state.turns[games] = state.player[games] = 0
        state.pending[games], state.outcome[games] = PLACING, PLAYING
        self._show_move(games)

    def play(self, games: Indices, actions: Bytes) -> Indices:
        """Play legal actions in unfinished games, and return the games that end."""
        state, stacks = self.state, self.stacks
        placing = np.flatnonzero(actions < stacks)
        calling = games[np.flatnonzero(actions == stacks)]
        passing = games[np.flatnonzero(actions > stacks)]

        emptied = self._place(games[placing], actions[placing].astype(np.intp))
        self._call(calling)
        if not self.opponent_calls:
            state.player[np.concatenate([passing, emptied])] ^= 1
        turn_over = np.concatenate([calling, passing, emptied])
        ended = self._end_turn(turn_over)
        self._show_move(games)
        return ended

    def _place(self, games: Indices, s: Indices) -> Indices:
        """Place cards, and return the games whose turn ends without a call."""
        state = self.state
        piles, cards = games * (self.stacks + 2), games * self.pack_size
        stack, stock = piles + s, piles + (state.player[games] + self.stacks)
        card, points = self._draw(games, stock)
        height = self.size[stack]
        total, top = self.total[stack] + points, points
        link = cards + self.last[stack]
        if self.rules.after_call == "empty":
            bare = np.flatnonzero(height == 0)
            self.first[stack[bare]] = card[bare]
            self._note_bases(stack[bare], stock[bare])
            total[bare], top[bare] = self._as_base(points[bare])
            link[bare] = cards[bare] + card[bare]  # a pile's last card may link anywhere
        self.next[link] = self.last[stack] = card
        self._set_stacks(games, s, total, top, height + 1)
        self.entries[PENDING * self.stacks :][self._entry(games, s)] = 1
        state.turns[games] += 1
        state.pending[games] = s
        if self.opponent_calls:
            state.player[games] ^= 1
            return games[:0]
        emptied: Indices = games[self.size[stock] == 0]
        return emptied

    def _call(self, games: Indices) -> None:
        """Settle calls, and hand the move to whoever places next."""
        state, rules = self.state, self.rules
        piles, cards = games * (self.stacks + 2), games * self.pack_size
        s, caller = state.pending[games].astype(np.intp), state.player[games]
        stack = piles + s
        total, base = self.total[stack], self.first[stack]
        if rules.bases == "down":
            total += _points(self.face[cards + base])
        loser = caller ^ (total > rules.limit)

        stock = piles + (loser + self.stacks)
        size, link, last = self.size[stock], cards + self.last[stock], self.last[stack]
        if self.opponent_calls:  # only then can a stock be empty at a call
            bare = np.flatnonzero(size == 0)
            self.first[stock[bare]] = base[bare]
            link[bare] = cards[bare] + last[bare]
        height = self.size[stack]
        self.next[link], self.last[stock], self.size[stock] = base, last, size + height
        self.known[stock] = np.minimum(self.known[stock], size) + height

        if rules.after_call == "empty":
            state.player[games] = caller ^ (not self.opponent_calls)
            self._clear_stacks(games, s)
            return
        state.player[games] = loser
        stock ^= 1  # the winner's: a game's two stocks are an even index and the next
        if self.opponent_calls and not (can_lay := self.size[stock] > 0).all():
            self._clear_stacks(games[~can_lay], s[~can_lay])
            games, s, stack, stock = (array[can_lay] for array in (games, s, stack, stock))
        card, points = self._draw(games, stock)
        self.first[stack] = self.last[stack] = card
        self._note_bases(stack, stock)
        self._set_stacks(games, s, *self._as_base(points), np.uint8(1))

    def _end_turn(self, games: Indices) -> Indices:
        """Close turns, and return the games that are over."""
        state = self.state
        self.entries[PENDING * self.stacks :][self._entry(games, state.pending[games])] = 0
        state.pending[games] = PLACING
        stock = games * (self.stacks + 2) + self.stacks
        first_won, second_won = self.size[stock] == 0, self.size[1:][stock] == 0
        over = np.flatnonzero(first_won | second_won | (state.turns[games] == self.rules.max_turns))
        ended = games[over]
        if len(ended):
            outcome = np.where(first_won[over] | second_won[over], second_won[over], DRAWN)
            state.outcome[ended], state.rewards[ended] = outcome, _REWARDS[outcome]
            state.terminated[ended], state.truncated[ended] = outcome != DRAWN, outcome == DRAWN
        return ended

    def _show_move(self, games: Indices) -> None:
        """Write the masks, and the stocks as whoever acts sees them."""
        state = self.state
        chosen: slice | Indices = games
        if len(games) and games[-1] - games[0] == len(games) - 1 and (games[1:] > games[:-1]).all():
            chosen = slice(games[0], games[-1] + 1)
        _rows(state.action_mask)[chosen] = _rows(action_masks(self.stacks))[
            state.pending[chosen].astype(np.intp)
        ]
        sizes = state.piles["size"]
        first, second = sizes[chosen, -2].copy(), sizes[chosen, -1].copy()
        swap = (first ^ second) * state.player[chosen].view(np.uint8)
        for entry, size in enumerate((first, second), start=STOCKS * self.stacks):
            state.observation[chosen, entry] = (size ^ swap) / np.float32(self.pack_size)

    def _draw(self, games: Indices, stock: Indices) -> tuple[Numbers, Numbers]:
        """Take the top card of each stock, and return its place in the deal and its points."""
        card = self.first[stock]
        at = games * self.pack_size + card
        self.first[stock] = self.next[at]
        self.size[stock] -= 1
        if self.rules.draws == "independent":
            self.face[at] = self._drawn_faces(games, self.state.drawn[games])
            self.state.drawn[games] += 1
        return card, _points(self.face[at])

    def _drawn_faces(self, games: Indices, count: Numbers | int) -> Numbers:
        """The independent draw with number `count` in each game."""
        state, counts = self.state, np.full(len(games), count, np.int64)
        faces = to_faces(self.rules.pack)[draw(state.keys[games], counts, self.pack_size)]
        given = np.flatnonzero(counts < state.given_size[games])
        faces[given] = state.given[games[given], counts[given]]
        return faces

    def _as_base(self, points: Numbers) -> tuple[Numbers, Numbers]:
        """The total and the top that a lone base shows."""
        if self.rules.bases == "down":
            return np.zeros_like(points), np.full_like(points, NO_CARD)
        return points, points

    def _note_bases(self, stack: Indices, stock: Indices) -> None:
        """Note whether bases that have just left these stocks had been seen before."""
        if self.rules.bases == "down":
            self.known[stack] = self.size[stock] < self.known[stock]

    def _clear_stacks(self, games: Indices, s: Indices) -> None:
        self._set_stacks(games, s, np.int16(0), np.int8(NO_CARD), np.uint8(0))

    def _set_stacks(self, games: Indices, s: Indices, total: Any, top: Any, height: Any) -> None:
        """Change stacks, and the three entries of each observation that show them."""
        stack, entry = games * (self.stacks + 2) + s, self._entry(games, s)
        self.total[stack], self.top[stack], self.size[stack] = total, top, height
        self.entries[TOTALS * self.stacks :][entry] = total / np.float32(self.rules.limit)
        self.entries[TOPS * self.stacks :][entry] = top / np.float32(TOP_SCALE)
        self.entries[HEIGHTS * self.stacks :][entry] = height / np.float32(HEIGHT_SCALE)

    def _entry(self, games: Indices, s: Numbers) -> Indices:
        entry: Indices = games * self.state.observation.shape[1] + s
        return entry


def _points(faces: Numbers) -> Bytes:
    return np.minimum(faces, MOST_POINTS).view(np.int8)


def _rows(array: NDArray[Any]) -> NDArray[np.void]:
    """`[B, K]` as B opaque items, which NumPy copies whole."""
    return array.view(f"V{array.itemsize * array.shape[1]}")[:, 0]
