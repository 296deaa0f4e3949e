"""What follows from having watched a whole game: `GameRecall` for one, `Recall` for a batch.

Cards are given by their points. A card is known once it has been seen: face up on a stack, or as
the base of a stack that was called. With independent draws no card is known, and `unseen` is
always the whole pack. So under any rules, each card that is not known is a draw from `unseen`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from splunk_env.cards import MOST_POINTS, POINTS
from splunk_env.rules import Rules
from splunk_env.support.errors import InputError, check_integer

Cards = NDArray[np.int8]
Selection = slice | Sequence[int] | NDArray[Any]

UNSEEN = -1
"""In place of a card's points when they are not known."""

VALUES = MOST_POINTS + 1
"""A card is worth one of this many values, from 0 up."""


@dataclass(frozen=True, slots=True)
class GameRecall:
    """The cards of one game as points, or -1 where they are not known.

    Attributes:
        stock: This player's stock, top card first.
        opponent_stock: The other player's.
        stacks: Each stack, base first.
        unseen: How many cards worth 0, 1, ... 10 points are not known.
    """

    stock: tuple[int, ...]
    opponent_stock: tuple[int, ...]
    stacks: tuple[tuple[int, ...], ...]
    unseen: tuple[int, ...]

    @property
    def bases(self) -> tuple[int, ...]:
        """Each stack's base, or -1 if it is not known or the stack is empty."""
        return tuple(stack[0] if stack else UNSEEN for stack in self.stacks)

    @classmethod
    def of(
        cls,
        rules: Rules,
        stock: Sequence[int],
        opponent_stock: Sequence[int],
        stacks: Sequence[Sequence[int]],
    ) -> Self:
        """These cards, with the rest of the pack as `unseen`."""
        unseen = list(pack_counts(rules))
        for pile in (stock, opponent_stock, *stacks):
            for card in pile:
                if card != UNSEEN:
                    unseen[check_integer("a card's points", card, UNSEEN, MOST_POINTS)] -= 1
        if (least := min(unseen)) < 0:
            raise InputError(
                f"the pack has too few cards worth {unseen.index(least)}; list {-least} fewer"
            )
        return cls(tuple(stock), tuple(opponent_stock), tuple(map(tuple, stacks)), tuple(unseen))


@dataclass(frozen=True, eq=False)
class Recall:
    """The fields of `GameRecall` for B games with S stacks and a pack of N cards.

    `stock` and `opponent_stock` are `[B, N]` and `stacks` is `[B, S, N]`, all int8 and filled
    with -1 past a pile's last card. `unseen` is `[B, 11]` int32.
    """

    stock: Cards
    opponent_stock: Cards
    stacks: Cards
    unseen: NDArray[np.int32]

    @property
    def bases(self) -> Cards:
        """Each stack's base `[B, S]`, or -1 if it is not known or the stack is empty."""
        return self.stacks[:, :, 0]

    def __getitem__(self, games: Selection) -> "Recall":
        return Recall(*(array[games] for array in vars(self).values()))


@cache
def pack_counts(rules: Rules) -> tuple[int, ...]:
    """How many cards of the pack are worth 0, 1, ... 10 points."""
    return tuple(np.bincount([POINTS[card] for card in rules.pack], minlength=VALUES).tolist())


def pack_chances(rules: Rules) -> NDArray[np.float64]:
    """The chance that a draw from the whole pack is worth 0, 1, ... 10 points."""
    return np.array(pack_counts(rules), np.float64) / len(rules.pack)


def blank_recall(rules: Rules, games: int) -> Recall:
    """The recall of games in which no card is known."""
    size = len(rules.pack)
    return Recall(
        np.full((games, size), UNSEEN, np.int8),
        np.full((games, size), UNSEEN, np.int8),
        np.full((games, rules.stacks, size), UNSEEN, np.int8),
        np.array([pack_counts(rules)], np.int32).repeat(games, axis=0),
    )


def batched(recalls: Sequence[GameRecall], sizes: list[list[int]], rules: Rules) -> Recall:
    """`recalls` as a batch. `sizes` has the table's sizes of each game's stacks and two stocks."""
    batch = blank_recall(rules, len(recalls))
    for game, (recall, wanted) in enumerate(zip(recalls, sizes, strict=True)):
        piles = (*recall.stacks, recall.stock, recall.opponent_stock)
        if (listed := list(map(len, piles))) != wanted:
            raise InputError(
                f"the recall's stacks and stocks have {listed} cards, and the table's {wanted}; "
                "list every card, with -1 for one that is not known"
            )
        if max(listed) > len(rules.pack):
            raise InputError("the recall has more cards than the pack; give the view its rules")
        if len(recall.unseen) != VALUES or not all(0 <= n < 2**31 for n in recall.unseen):
            raise InputError("unseen must be 11 counts, for 0 to 10 points; use GameRecall.of")
        rows = (*batch.stacks[game], batch.stock[game], batch.opponent_stock[game])
        for row, pile in zip(rows, piles, strict=True):
            if not set(pile) <= _CARDS:
                raise InputError("a recalled card must be its points, 0 to 10, or -1 if not known")
            row[: len(pile)] = pile
        batch.unseen[game] = recall.unseen
    return batch


def unbatched(recall: Recall, sizes: list[list[int]]) -> Iterator[GameRecall]:
    """The inverse of `batched`."""
    for game, (*heights, stock, opponent_stock) in enumerate(sizes):
        stacks = zip(recall.stacks[game], heights, strict=True)
        yield GameRecall(
            tuple(recall.stock[game, :stock].tolist()),
            tuple(recall.opponent_stock[game, :opponent_stock].tolist()),
            tuple(tuple(stack[:height].tolist()) for stack, height in stacks),
            tuple(recall.unseen[game].tolist()),
        )


def joined(recalls: Sequence[Recall]) -> Recall:
    """Return one batch that has the games of all `recalls`, in order."""
    return Recall(
        stock=np.concatenate([recall.stock for recall in recalls]),
        opponent_stock=np.concatenate([recall.opponent_stock for recall in recalls]),
        stacks=np.concatenate([recall.stacks for recall in recalls]),
        unseen=np.concatenate([recall.unseen for recall in recalls]),
    )


_CARDS = frozenset(range(UNSEEN, VALUES))
