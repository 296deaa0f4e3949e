"""How positions are numbered, so that each has a place in the table.

A position between turns consists of the stacks and the sizes of both stocks. The order of the
stacks does not matter, so we treat them as a multiset of kinds:

- A *board* is a multiset of all S stacks.
- A *rest* is a multiset of S - 1 stacks. It is the rest of a board, apart from the stack that is
  being placed on or picked up.

The table has a row for each board, and a column for each size of one player's stock. The other
stock needs no index, because it holds all the remaining cards of the pack.

Multisets of each size are numbered from 0, and a *join table* leads from one size to the next:
`joined[n][s, kind]` is the number of the multiset that results from adding a stack of that kind to
multiset s of n stacks. To find a board's number, start from the empty multiset, which is number 0,
and join its stacks in any order. With three stacks, of the kinds a, b and c:

    rest  = joined[1][joined[0][0, a], b]
    board = joined[2][rest, c]

If a card changes the third stack to kind d, the new board is one look-up: `joined[2][rest, d]`.

Boards are numbered in descending order of their *level*, a number that rises with every card
placed. So a card always leads to a board with a lower number, which a sweep has already valued.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from splunk_agents.solver.model import Model
from splunk_env.view import Ints

NO_ROOM = -1
"""The entry of a join table where the stacks would need more cards than the pack has."""


@dataclass(frozen=True)
class Boards:
    """Every board of a model, in descending order of level.

    Attributes:
        joined: The join tables for n from 0 to S - 1, each `[multisets of n stacks, K]`. The last
            one leads from a rest to its boards.
        kinds: The kinds of each board's stacks, sorted, `[boards, S]`.
        rests: The rest that each board leaves when each of those stacks is removed, `[boards, S]`.
        num_cards: The number of cards on each board, `[boards]`.
        num_cards_of_rests: The number of cards in each rest, `[rests]`.
        levels: Each board's level, `[boards]`. Boards of one level hold the same number of cards.
    """

    joined: list[Ints]
    kinds: Ints
    rests: Ints
    num_cards: Ints
    num_cards_of_rests: Ints
    levels: Ints


class _Multisets(NamedTuple):
    """All M multisets of n stacks, with fields like those of `Boards`.

    Attributes:
        kinds: `[M, n]`, sorted along each row.
        subsets: `[M, n]`, the number of the multiset that is left without each of those stacks.
        num_cards: `[M]`.
        levels: `[M]`.
    """

    kinds: Ints
    subsets: Ints
    num_cards: Ints
    levels: Ints


def all_boards(model: Model) -> Boards:
    """Number the boards of `model`, by building up the multisets one stack at a time."""
    multisets = _Multisets(  # There is one multiset of no stacks.
        kinds=np.zeros((1, 0), np.int32),
        subsets=np.zeros((1, 0), np.int32),
        num_cards=np.zeros(1, np.int32),
        levels=np.zeros(1, np.int32),
    )
    joined: list[Ints] = []
    for _ in range(model.rules.stacks):
        smaller = multisets
        multisets = _with_one_more_stack(model, smaller, joined)
        joined.append(_join_table(model, smaller, multisets))
    return Boards(
        joined=joined,
        kinds=multisets.kinds,
        rests=multisets.subsets,
        num_cards=multisets.num_cards,
        num_cards_of_rests=smaller.num_cards,
        levels=multisets.levels,
    )


def _with_one_more_stack(model: Model, smaller: _Multisets, joined: list[Ints]) -> _Multisets:
    """List the multisets that have one stack more than `smaller`, in descending order of level.

    `joined` holds the join tables so far, of which the last leads to `smaller`.
    """
    size = smaller.kinds.shape[1] + 1
    kind_levels = _kind_levels(model)

    # Each multiset is made once, by adding its highest kind to a parent that has the others.
    fits = model.kind_heights <= model.capacity(size) - smaller.num_cards[:, None]
    is_highest = np.arange(model.num_kinds) >= smaller.kinds.max(axis=1, initial=0)[:, None]
    parents, added_kinds = np.argwhere(fits & is_highest).astype(np.int32).T

    levels = smaller.levels[parents] + kind_levels[added_kinds]
    order = np.argsort(-levels, kind="stable")
    parents = parents[order]
    added_kinds = added_kinds[order]

    # Removing the added stack leaves the parent. Removing another stack leaves one of the parent's
    # subsets, joined with the added stack.
    if size == 1:
        subsets = np.column_stack([parents])
    else:
        without_another = joined[-1][smaller.subsets[parents], added_kinds[:, None]]
        subsets = np.column_stack([without_another, parents])
    return _Multisets(
        kinds=np.column_stack([smaller.kinds[parents], added_kinds]),
        subsets=subsets,
        num_cards=smaller.num_cards[parents] + model.kind_heights[added_kinds],
        levels=levels[order],
    )


def _join_table(model: Model, smaller: _Multisets, larger: _Multisets) -> Ints:
    """Make the table `[smaller multisets, K]` that leads to `larger`, by inverting its subsets."""
    table = np.full((len(smaller.kinds), model.num_kinds), NO_ROOM, np.int32)
    table[larger.subsets, larger.kinds] = np.arange(len(larger.kinds))[:, None]
    return table


def _kind_levels(model: Model) -> Ints:
    """What a stack of each kind adds to the level of its board, `[K]`.

    A card usually makes a stack taller. If the model cuts the stack down again, the card has still
    brought its total nearer to those that are allowed to be taller. The level rises in both cases.
    Counting no other differences gives few levels, which makes a sweep fast, because neighbouring
    boards then read the same rows of the table.
    """
    # For each kind, this is the least total at which the model keeps a taller stack, or else T.
    first_taller_total = np.searchsorted(model.tallest, model.kind_heights, side="right")
    points_to_go = (first_taller_total - model.kind_totals).clip(min=0)
    level_per_card = model.rules.stacks * model.num_totals  # This outweighs all points to go.
    levels: Ints = (model.kind_heights * level_per_card - points_to_go).astype(np.int32)
    return levels
