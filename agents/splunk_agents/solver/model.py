"""The solver's model of the game: independent draws, no turn cap, and a list of kinds of stack.

With independent draws, all that matters about a stack is its visible total and its height. We call
that pair the stack's *kind*. Totals that are certainly over the limit play alike, so they are
merged into one *capped total*. Kinds are numbered from 0 to K - 1.

An exact model has every kind that can occur. For a full pack that is too many, so an approximate
model leaves out the rare ones (state aggregation). At precision N, a stack that is so tall for its
total that fewer than one stack in 2^N gets there is *cut down* to the greatest height that the
model keeps. Its total stays exact, except as `Model._least_rise` explains. The cards that are cut
off are called *spare*, and go back to the stocks, so that no card ever leaves the game.

Throughout this package, S is the number of stacks and T is the number of capped totals.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from splunk_env.cards import MOST_POINTS, POINTS, RANKS
from splunk_env.recall import pack_chances
from splunk_env.rules import Rules
from splunk_env.support.errors import InputError, check_integer, shown, whole_number
from splunk_env.view import Ints

Probabilities = NDArray[np.float64]
Values = NDArray[np.floating[Any]]
"""Expected results from -1 to 1, as float64 in an exact model and as float32 in any other."""

Precision = int | Literal["exact"]

DEFAULT_PRECISION = 8
MAX_PRECISION = 30

TOO_TALL = -1
"""Stands for the kind of a stack that the model cannot let grow, and which must be called."""

SIMD_LANES = 8
"""The table's rows are padded to a multiple of this, so that a loop over one is whole vectors."""

_MODELLED_OPTIONS = ("bases", "caller", "after_call", "jokers", "stacks", "limit", "deck")
# The solver overrides these two, and every figure that it gives is stated to assume that.
_OVERRIDDEN_OPTIONS = ("draws", "max_turns")

# By default a game is solved exactly if its table is no larger than this, which is about the size
# of a preset's table at the default precision.
_MAX_EXACT_ENTRIES = 40_000_000


class Transition(NamedTuple):
    """One way in which a card can change a stack.

    Attributes:
        next_kind: The stack's kind afterwards, or `TOO_TALL`.
        over_probability: The probability that the stack is then over the limit.
        probability: The probability of drawing a card that has this effect.
    """

    next_kind: int
    over_probability: float
    probability: float


@dataclass(frozen=True)
class Model:
    """The rules that matter to the solver, and how finely it tells stacks apart.

    Get one from `model_of`, which gives equal models to rules that play alike.
    """

    rules: Rules
    precision: Precision

    @property
    def exact(self) -> bool:
        """Whether the model keeps every kind of stack."""
        return self.precision == "exact"

    # The probabilities of the cards

    @cached_property
    def card_probabilities(self) -> Probabilities:
        """The probability that a card has 0 to 10 points, `[11]`."""
        return pack_chances(self.rules)

    @cached_property
    def base_probabilities(self) -> Probabilities:
        """The probability that a base shows 0 to 10 points, `[11]`. A face-down base shows 0."""
        return self.card_probabilities if self.rules.bases == "up" else always_zero_points()

    @cached_property
    def over_probabilities(self) -> Probabilities:
        """The probability that a stack is over the limit, by its visible total, `[T]`.

        The array ends at the first total that is certainly over, which is the capped total.
        """
        face_down = self.rules.bases == "down"
        hidden_probabilities = self.card_probabilities if face_down else always_zero_points()
        hidden_points = np.flatnonzero(hidden_probabilities)
        capped_total = max(self.rules.limit + 1 - hidden_points[0], 0)
        is_over = np.arange(capped_total)[:, None] + hidden_points > self.rules.limit
        return np.append(is_over @ hidden_probabilities[hidden_points], 1.0)

    @property
    def num_totals(self) -> int:
        """T, the number of totals that the model tells apart."""
        return len(self.over_probabilities)

    @property
    def capped_total(self) -> int:
        """The least visible total that is certainly over the limit. It stands for all above it."""
        return self.num_totals - 1

    @cached_property
    def reached(self) -> Probabilities:
        """The probability of each total by height, `[heights, T]`, if nobody calls the stack."""
        reached = np.zeros((self.capacity(1) + 1, self.num_totals))
        by_total = self.base_probabilities
        for height in range(1, len(reached)):
            capped_totals = np.minimum(np.arange(len(by_total)), self.capped_total)
            reached[height] = np.bincount(capped_totals, by_total, self.num_totals)
            by_total = np.convolve(reached[height], self.card_probabilities)
        return reached

    # The heights that are kept

    @property
    def shortest(self) -> int:
        """The least height of a stack during a game: 1, or 0 if a call leaves a stack empty."""
        return 1 if self.rules.after_call == "new_base" else 0

    def capacity(self, num_stacks: int) -> int:
        """The most cards that this many of the stacks can hold between them.

        The other stacks keep their bases, and at least one card is in a stock.
        """
        other_stacks = self.rules.stacks - num_stacks
        return len(self.rules.pack) - 1 - self.shortest * other_stacks

    @cached_property
    def tallest(self) -> Ints:
        """The greatest height that is kept, by visible total, `[T]`. It never decreases."""
        if self.precision == "exact":
            return np.full(self.num_totals, self.capacity(1), np.int32)

        # Below the capped total, keep the greatest height that is common enough.
        is_common = self.reached[:, :-1] >= 0.5**self.precision
        heights = np.arange(len(is_common))[:, None]
        tallest_common = (heights * is_common).max(axis=0)
        # Every tall stack reaches the capped total, so that test would set no bound there.
        # A rule of thumb sets it instead. The last line raises it to that of any lower total.
        tallest = np.append(tallest_common, self.precision // 2 + 1)

        # However rare a total is, keep the least height at which it can occur.
        least_possible = (self.reached > 0).argmax(axis=0)
        tallest = np.maximum(tallest, least_possible)
        return np.maximum.accumulate(tallest).clip(1, self.capacity(1)).astype(np.int32)

    @cached_property
    def owed_shares(self) -> Probabilities:
        """By total, the share of a stack's spare cards that is owed to the waiting player, `[T]`.

        The waiting player is the one who does not place next. If the placer calls and the next
        card is likely to take the stack over the limit, then the waiting player is about to pick it
        up, and should get its spare cards too. Whatever is not owed is divided in proportion to the
        stocks, which favours nobody.
        """
        if self.rules.caller != "placer":
            return np.zeros(self.num_totals)
        padded = np.pad(self.over_probabilities, (0, MOST_POINTS), mode="edge")
        over_after_next_card = np.correlate(padded, self.card_probabilities)
        # The share rises from nothing when going over is an even bet to all when it is certain.
        shares: Probabilities = (2 * over_after_next_card - 1).clip(0, 1)
        return shares

    # The kinds of stack, which are numbered by height and then by total

    @cached_property
    def _is_kind(self) -> NDArray[np.bool_]:
        """Whether the model has a kind of each height and total, `[heights, T]`."""
        is_kind = self.reached > 0
        if not self.exact:
            # A cut stack can have any height above the least at which its total occurs.
            heights = np.arange(len(is_kind))[:, None]
            is_kind = np.logical_or.accumulate(is_kind) & (heights <= self.tallest)
        is_kind[0, 0] = self.shortest == 0  # The empty stack, if there can be one, is kind 0.
        return is_kind

    @cached_property
    def kind_heights(self) -> Ints:
        """The height of each kind, `[K]`."""
        heights, _ = self._is_kind.nonzero()
        return heights.astype(np.int32)

    @cached_property
    def kind_totals(self) -> Ints:
        """The visible total of each kind, `[K]`."""
        _, totals = self._is_kind.nonzero()
        return totals.astype(np.int32)

    @property
    def num_kinds(self) -> int:
        """K, the number of kinds."""
        return len(self.kind_heights)

    @cached_property
    def kind_of(self) -> Ints:
        """The kind with each height and total, `[heights, T]`.

        Where there is no such kind, the entry is the nearest one in height, and then in total.
        """
        total_gaps = abs(np.arange(self.num_totals)[:, None] - self.kind_totals)  # [T, K]
        rows = []
        for height in range(self.tallest[-1] + 1):
            distances = self.num_totals * abs(height - self.kind_heights) + total_gaps
            rows.append(distances.argmin(axis=1))
        return np.array(rows, np.int32)

    def transitions(self, kind: int) -> list[Transition]:
        """What one more card can do to a stack of this kind. Cards with one effect are merged."""
        total = int(self.kind_totals[kind])
        height = int(self.kind_heights[kind])
        # A card that is placed on an empty stack becomes its base.
        by_points = self.card_probabilities if height > 0 else self.base_probabilities

        merged: dict[tuple[int, float], float] = defaultdict(float)
        for points in np.flatnonzero(by_points).tolist():
            next_total = min(total + points, self.capped_total)
            next_height = min(height + 1, int(self.tallest[next_total]))
            next_kind = int(self.kind_of[next_height, next_total])
            if next_kind == kind:
                next_kind = self._least_rise(kind)
            merged[next_kind, self.over_probabilities[next_total]] += by_points[points]
        return [Transition(*effect, probability) for effect, probability in merged.items()]

    def _least_rise(self, kind: int) -> int:
        """The kind with the same height and the next higher total, or `TOO_TALL` if there is none.

        A sweep relies on every card changing the stack. But a stack of the greatest height would
        stay as it is under a joker, or under any card once it has the capped total. So the model
        raises its total a little instead, or forces a call if the total can rise no further.
        """
        following = kind + 1
        if following < self.num_kinds and self.kind_heights[following] == self.kind_heights[kind]:
            return following
        return TOO_TALL

    # The size of the table, which is known before it is built. `boards.py` defines the terms.

    @property
    def dtype(self) -> np.dtype[np.floating]:
        """The type of the table's entries."""
        return np.dtype(np.float64 if self.exact else np.float32)

    @property
    def row_length(self) -> int:
        """The length of a row of the table, which has an entry for each size of a stock."""
        largest_stock = len(self.rules.pack) - self.shortest * (self.rules.stacks - 1)
        num_vectors = (largest_stock + SIMD_LANES - 1) // SIMD_LANES
        return num_vectors * SIMD_LANES + 1  # The sizes start at 0, which takes one more entry.

    @cached_property
    def _sets_by_cards(self) -> NDArray[np.float64]:
        """At `[n, c]`, the number of multisets of n stacks that hold c cards in all.

        This is the dynamic programme that counts ways to make change, with kinds for coins. The
        counts are floats because rules that are far too large would overflow integers.
        """
        counts = np.zeros((self.rules.stacks + 1, len(self.rules.pack)))
        counts[0, 0] = 1
        for height in self.kind_heights.tolist():
            for num_stacks in range(1, self.rules.stacks + 1):
                end = self.capacity(num_stacks) + 1
                counts[num_stacks, height:end] += counts[num_stacks - 1, : end - height]
        return counts

    @cached_property
    def num_sets(self) -> tuple[int, ...]:
        """The number of multisets of n stacks, for n from 0 to S."""
        return tuple(int(count) for count in self._sets_by_cards.sum(axis=1))

    @property
    def num_boards(self) -> int:
        """The number of multisets of S stacks."""
        return self.num_sets[-1]

    @property
    def num_rests(self) -> int:
        """The number of multisets of S - 1 stacks."""
        return self.num_sets[-2]

    @property
    def states(self) -> int:
        """The number of positions with a card to place: a board, and the sizes of both stocks."""
        cards_on_board = np.arange(len(self.rules.pack))
        ways_to_divide_the_stocks = len(self.rules.pack) - 1 - cards_on_board
        return int(self._sets_by_cards[-1] @ ways_to_divide_the_stocks)


def always_zero_points() -> Probabilities:
    """The distribution over 0 to 10 points of something that certainly counts 0, `[11]`."""
    probabilities = np.zeros(MOST_POINTS + 1)
    probabilities[0] = 1
    return probabilities


def check_precision(precision: object) -> Precision | None:
    """Return `precision` as a number, `"exact"` or `None`. A number may be given as text."""
    if precision is None:
        return None
    if isinstance(precision, str) and precision.lower() == "exact":
        return "exact"
    number = whole_number(precision)
    try:
        return check_integer("precision", number, 1, MAX_PRECISION)
    except InputError:
        raise InputError(
            f'precision must be "exact" or an integer from 1 to {MAX_PRECISION}, '
            f"not {shown(number)}"
        ) from None


@lru_cache(maxsize=64)
def model_of(rules: Rules, precision: Precision | None = None) -> Model:
    """Return the model of `rules`. Without a `precision`, it is exact if its table is small enough.

    Rules that differ only in what the solver ignores, such as the order of the deck or a king in
    place of a ten, have equal models and so share a table.
    """
    rules.check_modelled("the solver", _MODELLED_OPTIONS + _OVERRIDDEN_OPTIONS)
    sorted_points = sorted(POINTS[card] for card in rules.pack)
    canonical_rules = replace(
        rules,
        deck="".join(RANKS[points] for points in sorted_points),
        jokers=False,
        draws="independent",
        max_turns=Rules.max_turns,
    )
    if precision is not None:
        return Model(canonical_rules, precision)
    exact_model = Model(canonical_rules, "exact")
    if exact_model.num_boards * exact_model.row_length <= _MAX_EXACT_ENTRIES:
        return exact_model
    return Model(canonical_rules, DEFAULT_PRECISION)
