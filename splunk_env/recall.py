"""Recall: the cards that a player knows from having watched the whole game.

A card is known once it has been seen, either face up on a stack or as the base of a stack that
was called. A stack goes under its loser's stock unshuffled, so its cards stay known, in order, as
they come round again. Both players see the same cards, and so know the same.

Cards are given by their points. Every card that is not known is a draw from `unseen`, under any
rules: with independent draws no card is known, and `unseen` is always the whole pack.

`GameRecall` holds one game's recall as tuples, and `Recall` holds a batch of games as arrays.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from splunk_env.cards import MOST_POINTS, POINTS
from splunk_env.rules import Rules, RulesLike, as_rules
from splunk_env.support.errors import InputError, check_integer

Cards = NDArray[np.int8]
"""The points of cards, or `UNSEEN`."""

Selection = slice | Sequence[int] | NDArray[Any]
"""Some of the games in a batch: a slice, their indices, or a boolean mask."""

UNSEEN = -1
"""Stands for the points of a card that is not known."""

VALUES = MOST_POINTS + 1
"""How many values a card can have: 0 to 10 points."""

_VALID_CARDS = frozenset(range(UNSEEN, VALUES))
_MAX_COUNT = np.iinfo(np.int32).max


@dataclass(frozen=True, slots=True)
class GameRecall:
    """The known cards of one game, from one player's side.

    Every pile lists all its cards. A card is given by its points, or by -1 if it has not been
    seen. Get one from `Game.view(view="recall").recall`, or write one with `GameRecall.of`.

    Attributes:
        stock: This player's stock, top card first.
        opponent_stock: The other player's stock, top card first.
        stacks: The cards of each stack, base first.
        unseen: How many of the cards that are not known are worth 0, 1, ... 10 points.
    """

    stock: tuple[int, ...]
    opponent_stock: tuple[int, ...]
    stacks: tuple[tuple[int, ...], ...]
    unseen: tuple[int, ...]

    @property
    def bases(self) -> tuple[int, ...]:
        """The points of each stack's base, or -1 if it is not known or the stack is empty."""
        return tuple(stack[0] if stack else UNSEEN for stack in self.stacks)

    @classmethod
    def of(
        cls,
        rules: RulesLike,
        stock: Sequence[int],
        opponent_stock: Sequence[int],
        stacks: Sequence[Sequence[int]],
    ) -> Self:
        """Make a recall from its piles, and count the rest of the pack as `unseen`.

        Args:
            rules: A `Rules`, a preset's name or a TOML file, which says what is in the pack.
            stock: The points of this player's cards, top first, with -1 for each unknown card.
            opponent_stock: The same for the other player.
            stacks: The same for each stack, base first.

        Returns:
            The recall.

        Raises:
            InputError: If a card is not from -1 to 10, or the pack has too few of some value.
        """
        try:
            stock = tuple(stock)
            opponent_stock = tuple(opponent_stock)
            stack_piles = tuple(map(tuple, stacks))
        except TypeError:
            raise InputError(
                "each stock and each stack must be a list of cards, as in stacks=[[4], [8, 2]]"
            ) from None

        unseen = list(pack_counts(as_rules(rules)))
        for pile in (stock, opponent_stock, *stack_piles):
            for card in pile:
                if card != UNSEEN:
                    unseen[check_integer("a card's points", card, UNSEEN, MOST_POINTS)] -= 1
        fewest = min(unseen)
        if fewest < 0:
            raise InputError(
                f"the pack has too few cards worth {unseen.index(fewest)}; list {-fewest} fewer"
            )
        return cls(stock, opponent_stock, stack_piles, tuple(unseen))


@dataclass(frozen=True, eq=False)
class Recall:
    """The known cards of B games, each with S stacks and a pack of N cards.

    This is `GameRecall` as arrays. A card is given by its points, or by -1 if it has not been
    seen. Each pile is padded with -1 after its last card, and the `View` that holds this recall
    says how many cards it has. Indexing with a slice, indices or a mask selects games.

    Attributes:
        stock: `[B, N]` int8. The stock of the player whose view this is, top card first.
        opponent_stock: `[B, N]` int8. The other player's stock, top card first.
        stacks: `[B, S, N]` int8. The cards of each stack, base first.
        unseen: `[B, 11]` int32. How many of the unknown cards are worth 0, 1, ... 10 points.
    """

    stock: Cards
    opponent_stock: Cards
    stacks: Cards
    unseen: NDArray[np.int32]

    @property
    def bases(self) -> Cards:
        """The points of each stack's base, `[B, S]`, or -1 if it is not known or there is none."""
        return self.stacks[:, :, 0]

    def __getitem__(self, games: Selection) -> "Recall":
        return Recall(
            self.stock[games], self.opponent_stock[games], self.stacks[games], self.unseen[games]
        )


@cache
def pack_counts(rules: Rules) -> tuple[int, ...]:
    """Return how many cards of the pack are worth 0, 1, ... 10 points."""
    card_points = [POINTS[rank] for rank in rules.pack]
    return tuple(card_points.count(value) for value in range(VALUES))


def pack_chances(rules: Rules) -> NDArray[np.float64]:
    """Return the probability that a draw from the whole pack is worth 0, 1, ... 10 points."""
    return np.array(pack_counts(rules), np.float64) / len(rules.pack)


def blank_recall(rules: Rules, games: int) -> Recall:
    """Return the recall of a number of `games` in which no card is known."""
    pack_size = len(rules.pack)
    return Recall(
        stock=np.full((games, pack_size), UNSEEN, np.int8),
        opponent_stock=np.full((games, pack_size), UNSEEN, np.int8),
        stacks=np.full((games, rules.stacks, pack_size), UNSEEN, np.int8),
        unseen=np.array([pack_counts(rules)], np.int32).repeat(games, axis=0),
    )


def batched(recalls: Sequence[GameRecall], sizes: list[list[int]], rules: Rules) -> Recall:
    """Convert the recalls of single games to a batch, refusing one that does not fit its table.

    Args:
        recalls: One recall for each game.
        sizes: For each game, how many cards its table shows in each stack, in the player's stock
            and in the opponent's.
        rules: The rules of all the games.
    """
    batch = blank_recall(rules, len(recalls))
    for game, (recall, table_sizes) in enumerate(zip(recalls, sizes, strict=True)):
        _check_fits_table(recall, table_sizes, rules)
        batch.stock[game, : len(recall.stock)] = recall.stock
        batch.opponent_stock[game, : len(recall.opponent_stock)] = recall.opponent_stock
        for stack, cards in enumerate(recall.stacks):
            batch.stacks[game, stack, : len(cards)] = cards
        batch.unseen[game] = recall.unseen
    return batch


def unbatched(recall: Recall, sizes: list[list[int]]) -> Iterator[GameRecall]:
    """Yield the recall of each game in a batch. `sizes` is as for `batched`."""
    for game, (*heights, stock_size, opponent_stock_size) in enumerate(sizes):
        padded_stacks = zip(recall.stacks[game], heights, strict=True)
        yield GameRecall(
            stock=tuple(recall.stock[game, :stock_size].tolist()),
            opponent_stock=tuple(recall.opponent_stock[game, :opponent_stock_size].tolist()),
            stacks=tuple(tuple(cards[:height].tolist()) for cards, height in padded_stacks),
            unseen=tuple(recall.unseen[game].tolist()),
        )


def joined(recalls: Sequence[Recall]) -> Recall:
    """Return one batch that has the games of all `recalls`, in order."""
    return Recall(
        stock=np.concatenate([recall.stock for recall in recalls]),
        opponent_stock=np.concatenate([recall.opponent_stock for recall in recalls]),
        stacks=np.concatenate([recall.stacks for recall in recalls]),
        unseen=np.concatenate([recall.unseen for recall in recalls]),
    )


def _check_fits_table(recall: GameRecall, table_sizes: list[int], rules: Rules) -> None:
    piles = (*recall.stacks, recall.stock, recall.opponent_stock)
    pile_sizes = [len(pile) for pile in piles]
    if pile_sizes != table_sizes:
        raise InputError(
            f"the recall's stacks and stocks have {pile_sizes} cards, and the table's "
            f"{table_sizes}; list every card, with -1 for one that is not known"
        )
    if max(pile_sizes) > len(rules.pack):
        raise InputError("the recall has more cards than the pack; give the view its rules")
    if len(recall.unseen) != VALUES or not all(0 <= count <= _MAX_COUNT for count in recall.unseen):
        raise InputError("unseen must be 11 counts, for 0 to 10 points; use GameRecall.of")
    if not all(_VALID_CARDS.issuperset(pile) for pile in piles):
        raise InputError("a recalled card must be its points, 0 to 10, or -1 if not known")
