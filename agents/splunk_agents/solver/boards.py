"""Numbering the boards. A *board* is the kinds of all S stacks, in no order; a *rest* lacks one."""

from dataclasses import dataclass

import numpy as np

from splunk_agents.solver.model import Model
from splunk_env.view import Ints

NO_ROOM = -1


@dataclass(frozen=True)
class Boards:
    """Every board of a model, those of the highest level first.

    Attributes:
        joined: For n from 0 to S - 1, `[sets of n stacks, K]`: the number of the set that one
            more stack of each kind makes, or `NO_ROOM`. So stacks in any order lead to their
            board, and the last of these arrays takes a rest to its boards.
        kinds: Each board's stacks, sorted, `[boards, S]`.
        rests: What is left of each board without each of those stacks, `[boards, S]`.
        cards: How many cards each board holds, `[boards]`.
        rest_cards: How many each rest holds, `[rests]`.
        levels: A number that every card placed makes greater, `[boards]`.
    """

    joined: list[Ints]
    kinds: Ints
    rests: Ints
    cards: Ints
    rest_cards: Ints
    levels: Ints


def all_boards(model: Model) -> Boards:
    """Build the sets of stacks up from the empty one, a stack at a time."""
    totals, heights = model.kinds.T
    # A card adds to a stack's height, or else takes its total nearer to those that may be taller.
    # Few levels make a sweep fast, as neighbouring boards then read the same rows.
    to_go = (np.searchsorted(model.tallest, heights, side="right") - totals).clip(min=0)
    steps = (heights * model.rules.stacks * len(model.over) - to_go).astype(np.int32)
    joined: list[Ints] = []
    kinds = rests = np.zeros((1, 0), np.int32)
    cards = rest_cards = levels = np.zeros(1, np.int32)
    for size in range(1, model.rules.stacks + 1):
        fits = heights <= model.room(size) - cards[:, None]
        in_order = np.arange(len(heights)) >= kinds.max(axis=1, initial=0)[:, None]

        # A set gets its number when it is reached in sorted order.
        old, new = np.argwhere(fits & in_order).astype(np.int32).T
        order = np.argsort(-(levels[old] + steps[new]), kind="stable")
        old, new = old[order], new[order]
        join = np.full(fits.shape, NO_ROOM, np.int32)
        join[old, new] = np.arange(len(old))

        rests = np.column_stack([joined[-1][rests[old], new[:, None]], old] if joined else [old])
        kinds = np.column_stack([kinds[old], new])
        join[rests, kinds] = np.arange(len(old))[:, None]
        rest_cards, cards = cards, cards[old] + heights[new]
        levels = levels[old] + steps[new]
        joined.append(join)
    return Boards(joined, kinds, rests, cards, rest_cards, levels)
