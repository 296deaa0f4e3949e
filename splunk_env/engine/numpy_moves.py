"""The rules as whole-array operations.

At a few thousand games, half of the time goes on NumPy's cost per call. So work that every game
needs is done for all of them at once, and placings and calls share what they can.
"""

import numpy as np
from numpy.typing import NDArray

from splunk_env.cards import FACE_POINTS
from splunk_env.engine.numpy_arrays import Arrays, Games, Numbers, rows
from splunk_env.engine.state import DRAWN, PLAYING, drawn_faces
from splunk_env.support.arrays import Bytes, Flags, Indices
from splunk_env.view import NO_CARD, PLACING

_REWARDS = np.array([[1, -1], [-1, 1], [0, 0]], np.float32)  # by outcome
_BARE = np.int16(0), np.int8(NO_CARD), np.uint8(0)  # total, top and height


class Moves(Arrays):
    """Plays groups of games. Every array argument has one entry for each game."""

    def set_up(self, games: Indices, deals: NDArray[np.uint8]) -> None:
        """Start games from `deals`, `[games, N]`, or from the deals that the user gave."""
        state, stacks, half = self.state, self.stacks, self.pack_size // 2
        laid = stacks // 2
        bases = np.array([*range(laid), *range(half, half + laid)])
        if self.rules.draws == "independent":
            for s, place in enumerate(bases):
                deals[:, place] = drawn_faces(state, self.rules, games, s)
            state.drawn[games] = stacks
        elif state.given.size:
            deals = np.where(state.given_size[games, None], state.given[games], deals)
        state.cards["face"][games] = deals
        state.cards["next"][games] = np.arange(1, self.pack_size + 1, dtype=np.uint8)

        piles = np.zeros((len(games), stacks + 2), state.piles.dtype)
        piles["first"] = [*bases, laid, half + laid]
        piles["last"] = [*bases, half - 1, 2 * half - 1]
        piles["size"] = [1] * stacks + [half - laid] * 2
        rows(state.piles)[games] = rows(piles)
        totals, tops = self._as_base(FACE_POINTS.take(deals[:, bases]))
        column, each = games[:, None], np.arange(stacks)
        stack, entry = column * (stacks + 2) + each, self.entry(column, each)
        self.set_stacks(stack, entry, totals, tops, np.uint8(1))
        state.turns[games], state.outcome[games] = 0, PLAYING
        player, pending = np.zeros(len(games), np.int8), np.full(len(games), PLACING, np.int8)
        self.give_move(games, player, pending, self.stock_sizes(games))

    def play(self, games: Games, actions: Bytes) -> Indices:
        """Play legal actions in unfinished games, and return the games that end."""
        state, rules, player = self.state, self.rules, self.state.player[games]
        placing = actions < self.stacks
        (places,), (calls,) = placing.nonzero(), (actions == self.stacks).nonzero()
        moving = np.concatenate([places, calls])
        # Read as unsigned, `PLACING` is 255. So the minimum is the stack placed on or called.
        s = np.minimum(actions.view(np.uint8), state.pending[games].view(np.uint8))
        right = self._move_cards(_among(games, moving), s[moving], player[moving], len(places))
        state.turns[games] = turns = state.turns[games] + placing

        sizes = self.stock_sizes(games)
        emptied = np.minimum(*sizes) == 0
        if rules.caller == "opponent":
            turn_over, next_player = ~placing, player ^ placing
        else:
            turn_over = ~placing | emptied
            next_player = player ^ turn_over
        if rules.after_call == "new_base":
            next_player[calls] = player[calls] ^ right
        pending = actions | turn_over.view(np.int8) * PLACING  # `PLACING` has every bit set
        self.give_move(games, next_player, pending, sizes)

        (over,) = (turn_over & (emptied | (turns == rules.max_turns))).nonzero()
        ended = _among(games, over)
        if len(ended):
            outcome = np.where(emptied[over], sizes[1][over] == 0, DRAWN)
            state.outcome[ended], state.rewards[ended] = outcome, _REWARDS.take(outcome, axis=0)
            state.terminated[ended], state.truncated[ended] = outcome != DRAWN, outcome == DRAWN
        return ended

    def _move_cards(self, games: Indices, s: Numbers, seats: Bytes, placings: int) -> Flags:
        """Place a card in the first `placings` games. Settle calls in the rest, and say if right.

        Once its stack is picked up, a call goes on as a placing by the winner on a bare stack.
        """
        rules, calls, s = self.rules, slice(placings, None), s.astype(np.intp)
        piles, cards = games * (self.stacks + 2), games * self.pack_size
        stack, stock, entry = piles + s, piles + (seats + self.stacks), self.entry(games, s)
        height, total, last = self.size[stack], self.total[stack], self.last[stack]

        base = self.first[stack[calls]]
        if rules.bases == "down":
            total[calls] += FACE_POINTS.take(self.face[cards[calls] + base])
        right: Flags = total[calls] > rules.limit
        losers_stock = stock[calls] ^ right  # the indices of a game's stocks differ in bit 0
        self._pick_up(cards[calls], losers_stock, base, last[calls], height[calls])
        stock[calls], height[calls] = losers_stock ^ 1, 0

        new_base = rules.after_call == "new_base"
        if rules.caller == "opponent" or not new_base:  # then a call may leave its stack bare
            lays = self.size[stock] > 0
            lays[calls] &= new_base
            if not lays.all():
                self.set_stacks(stack[~lays], entry[~lays], *_BARE)
                games, cards, stack, stock, entry, height, total, last = (
                    each[lays] for each in (games, cards, stack, stock, entry, height, total, last)
                )

        card, top = self._draw(games, cards, stock)
        total += top
        bare = calls if new_base else (height == 0).nonzero()[0]
        self.first[stack[bare]] = last[bare] = card[bare]  # a pile's last card may link anywhere
        total[bare], top[bare] = self._as_base(top[bare])
        if rules.bases == "down":
            self.known[stack[bare]] = self.size[stock[bare]] < self.known[stock[bare]]
        self.next[cards + last] = self.last[stack] = card
        self.set_stacks(stack, entry, total, top, height + 1)
        return right

    def _pick_up(
        self, cards: Indices, stock: Indices, base: Numbers, last: Numbers, height: Numbers
    ) -> None:
        """Put the `height` cards from `base` to `last` under each stock."""
        size, link = self.size[stock], cards + self.last[stock]
        if self.rules.caller == "opponent":  # only then can a stock be empty at a call
            (empty,) = (size == 0).nonzero()
            self.first[stock[empty]] = base[empty]
            link[empty] = cards[empty] + last[empty]
        self.next[link], self.last[stock], self.size[stock] = base, last, size + height
        self.known[stock] = np.minimum(self.known[stock], size) + height

    def _draw(self, games: Indices, cards: Indices, stock: Indices) -> tuple[Numbers, Bytes]:
        """Take each stock's top card. Gives its place in the deal, and its points."""
        card = self.first[stock]
        at = cards + card
        drawn = self.cards.take(at)
        self.first[stock] = drawn["next"]
        self.size[stock] -= 1
        if self.rules.draws == "independent":
            counts = self.state.drawn[games]
            self.face[at] = drawn["face"] = drawn_faces(self.state, self.rules, games, counts)
            self.state.drawn[games] = counts + 1
        return card, FACE_POINTS.take(drawn["face"])

    def _as_base(self, points: Numbers) -> tuple[Numbers, Numbers]:
        """The total and the top that a lone base shows."""
        if self.rules.bases == "down":
            return np.zeros_like(points), np.full_like(points, NO_CARD)
        return points, points


def _among(games: Games, places: Indices) -> Indices:
    chosen: Indices = games.start + places if isinstance(games, slice) else games[places]
    return chosen
