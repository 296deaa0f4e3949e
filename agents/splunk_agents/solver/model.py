"""The game as the solver sees it: independent draws, no turn cap, and a list of kinds of stack.

A stack's *kind* is its visible total and its height. Totals that are surely over the limit are
one kind for each height. An exact model keeps every kind. At precision N, a stack that is so tall
for its total that fewer than one in 2^N gets there is cut down to a height that is kept. Its total
stays exact, and its *spare* cards go to the stocks, so that no card ever leaves the game.
"""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from splunk_env.cards import MOST_POINTS, POINTS, RANKS
from splunk_env.recall import pack_chances
from splunk_env.rules import Rules
from splunk_env.support.errors import InputError, check_integer, shown, whole_number
from splunk_env.view import Ints

Chances = NDArray[np.float64]
Values = NDArray[np.floating[Any]]
Precision = int | Literal["exact"]

DEFAULT_PRECISION = 8
HIGHEST_PRECISION = 30
TOO_TALL = -1
"""The kind of a stack that the model cannot let grow any more, and so must be called."""

_MODELLED = ("bases", "caller", "after_call", "jokers", "stacks", "limit", "deck")
_ASSUMED = ("draws", "max_turns")  # every figure is stated to be for independent draws and no cap
_LARGEST_EXACT = 40_000_000  # table entries; a preset at the default precision has about as many
_LANES = 8  # rows are padded to a multiple of this, so that their loops are whole vectors


@dataclass(frozen=True)
class Model:
    """The rules that matter to the solver, and how finely it tells stacks apart."""

    rules: Rules
    precision: Precision

    @property
    def exact(self) -> bool:
        """Whether every kind of stack is kept."""
        return self.precision == "exact"

    @property
    def dtype(self) -> np.dtype[np.floating]:
        """The type of the table's entries."""
        return np.dtype(np.float64 if self.exact else np.float32)

    @property
    def shortest(self) -> int:
        """The least height of a stack while the game goes on."""
        return int(self.rules.after_call == "new_base")

    @property
    def width(self) -> int:
        """The length of a table's rows, which have an entry for each size of a stock."""
        most = len(self.rules.pack) - self.shortest * (self.rules.stacks - 1)
        return -(-most // _LANES) * _LANES + 1

    @cached_property
    def cards(self) -> Chances:
        """The chance that a card is worth 0 to 10 points."""
        return pack_chances(self.rules)

    @cached_property
    def bases(self) -> Chances:
        """The chance that a base shows 0 to 10 points."""
        return self.cards if self.rules.bases == "up" else np.eye(MOST_POINTS + 1)[0]

    @cached_property
    def over(self) -> Chances:
        """The chance that a call is right, by visible total. The last is the first to be 1."""
        unseen = self.cards if self.rules.bases == "down" else np.eye(1)[0]
        points = np.flatnonzero(unseen)
        totals = np.arange(max(self.rules.limit + 1 - points[0], 0))
        return np.append((totals[:, None] + points > self.rules.limit) @ unseen[points], 1.0)

    @cached_property
    def tallest(self) -> Ints:
        """The greatest height that is kept, by visible total. It never falls as totals rise."""
        if self.precision == "exact":
            return np.full(len(self.over), self.room(1), np.int32)
        reached = self.reached[:, :-1]
        heights = np.arange(len(reached))[:, None]
        usual = (heights * (reached >= 0.5**self.precision)).max(axis=0)
        shortest = (self.reached > 0).argmax(axis=0)
        tallest = np.maximum(np.append(usual, self.precision // 2 + 1), shortest)
        return np.maximum.accumulate(tallest).clip(1, self.room(1)).astype(np.int32)

    @cached_property
    def owed(self) -> Chances:
        """By total, the part of a spare card that goes to the player who does not place next.

        That player can expect to pick up a stack that the next card takes over the limit, if the
        placer calls. What is not owed is shared in proportion to the stocks, which favours nobody.
        """
        padded = np.pad(self.over, (0, MOST_POINTS), mode="edge")
        over_next = np.correlate(padded, self.cards)
        owed: Chances = (2 * over_next - 1).clip(0, 1) * (self.rules.caller == "placer")
        return owed

    @cached_property
    def kinds(self) -> Ints:
        """The total and the height of each kind, `[K, 2]`, by height and then by total."""
        kept = self.reached > 0
        if not self.exact:
            kept = np.logical_or.accumulate(kept) & (np.arange(len(kept))[:, None] <= self.tallest)
        kept[0, 0] = not self.shortest
        return np.argwhere(kept)[:, ::-1].astype(np.int32)

    @cached_property
    def kind_of(self) -> Ints:
        """The kind by height and total, `[heights, totals]`. Where there is none, the nearest."""
        totals, heights = self.kinds.T
        by_total = abs(np.arange(len(self.over))[:, None] - totals)
        by_height = abs(np.arange(self.tallest[-1] + 1)[:, None] - heights)
        nearest = [(len(self.over) * away + by_total).argmin(axis=1) for away in by_height]
        return np.array(nearest, np.int32)

    def outcomes(self, kind: int) -> Counter[tuple[int, float]]:
        """The chance that one more card leads to each (kind, chance that a call is right)."""
        total, height = self.kinds[kind].tolist()
        shows = self.cards if height else self.bases
        found: Counter[tuple[int, float]] = Counter()
        for points in np.flatnonzero(shows):
            reached = min(total + points, len(self.over) - 1)
            grown = int(self.kind_of[min(height + 1, self.tallest[reached]), reached])
            if grown == kind:
                # A sweep needs every card to change a stack, so a joker counts as the least rise.
                rises = kind + 1 < len(self.kinds) and self.kinds[kind + 1, 1] == height
                grown = kind + 1 if rises else TOO_TALL
            found[grown, self.over[reached]] += shows[points]
        return found

    def room(self, stacks: int) -> int:
        """The most cards that so many of the stacks can hold. One is always left in a stock."""
        return len(self.rules.pack) - 1 - self.shortest * (self.rules.stacks - stacks)

    @cached_property
    def counts(self) -> Chances:
        """How many sets of n stacks hold c cards, `[S + 1, pack]`. Floats, as they can be vast."""
        counts = np.zeros((self.rules.stacks + 1, len(self.rules.pack)))
        counts[0, 0] = 1
        for height in self.kinds[:, 1].tolist():
            for stacks in range(1, len(counts)):
                end = self.room(stacks) + 1
                counts[stacks, height:end] += counts[stacks - 1, : end - height]
        return counts

    @property
    def boards(self) -> int:
        """How many sets of S stacks there are."""
        return int(self.counts[-1].sum())

    @property
    def states(self) -> int:
        """How many positions there are with a card to place: a board, and both stock sizes."""
        return int(self.counts[-1] @ np.arange(len(self.rules.pack))[::-1])

    @cached_property
    def reached(self) -> Chances:
        """The chance of each total on a stack that nobody calls, by height, `[heights, totals]`."""
        sure, chances = len(self.over) - 1, self.bases
        reached = np.zeros((self.room(1) + 1, sure + 1))
        for row in reached[1:]:
            row[:] = np.bincount(np.minimum(np.arange(len(chances)), sure), chances, sure + 1)
            chances = np.convolve(row, self.cards)
        return reached


def check_precision(precision: object) -> Precision | None:
    """`precision` as a number, `"exact"` or `None`. A number may be given as text."""
    if precision is None:
        return None
    if isinstance(precision, str) and precision.lower() == "exact":
        return "exact"
    number = whole_number(precision)
    try:
        return check_integer("precision", number, 1, HIGHEST_PRECISION)
    except InputError:
        raise InputError(
            f'precision must be "exact" or an integer from 1 to {HIGHEST_PRECISION}, '
            f"not {shown(number)}"
        ) from None


@lru_cache(maxsize=64)
def model_of(rules: Rules, precision: Precision | None = None) -> Model:
    """The model of `rules`. Without a `precision` it is exact if that is small enough.

    Rules that differ only in what the solver ignores have equal models.
    """
    rules.check_modelled("the solver", _MODELLED + _ASSUMED)
    pack = "".join(RANKS[points] for points in sorted(POINTS[card] for card in rules.pack))
    plain = replace(rules, deck=pack, jokers=False, draws="independent", max_turns=Rules.max_turns)
    if precision is not None:
        return Model(plain, precision)
    exact = Model(plain, "exact")
    small = exact.boards * exact.width <= _LARGEST_EXACT
    return exact if small else Model(plain, DEFAULT_PRECISION)
