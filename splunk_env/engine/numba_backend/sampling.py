"""A compiled copy of `splunk_env.sampling.sample` for a real deck, which deals the same cards.

A bot that plans calls `BatchEngine.from_view` for every decision. This kernel makes that call
several times faster, by writing straight into the state. For each game of the view, it

1. puts the piles and the known cards into the game's first slot, leaving a *hole* for each card
   that has not been seen;
2. collects the rest of the pack in a *pool*; and
3. for each sample, copies the first slot and shuffles the pool into the holes.

The kernel notices an impossible view, but does not say what is wrong with it. It only gives up,
and the NumPy version then runs and raises the error.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from splunk_env.cards import MOST_POINTS
from splunk_env.deals import Faces
from splunk_env.engine.numba_backend.deals import draw
from splunk_env.engine.numba_backend.moves import give_move, set_stack
from splunk_env.engine.numba_backend.queries import PENDING_ROW
from splunk_env.engine.numba_backend.types import Options, unsigned, unsigned_byte
from splunk_env.engine.state import State
from splunk_env.observation import PENDING
from splunk_env.recall import UNSEEN, VALUES, Cards
from splunk_env.support.arrays import Indices
from splunk_env.support.compiling import inlined, kernel
from splunk_env.view import NO_CARD, PLACING, Ints

IMPOSSIBLE = -1
"""What a function here returns in place of a count, if no game could show the view."""


class ViewArrays(NamedTuple):
    """A recall view of G games that has passed `checked_batch`, in a form that a kernel can take.

    Attributes:
        columns: `[3S + 4, G]`, from `View.to_columns`.
        stock: `[G, N]`, as in `Recall`.
        opponent_stock: `[G, N]`, as in `Recall`.
        stacks: `[G, S, N]`, as in `Recall`.
        unseen: `[G, 11]`, as in `Recall`.
    """

    columns: Ints
    stock: Cards
    opponent_stock: Cards
    stacks: Cards
    unseen: Ints


class Pack(NamedTuple):
    """The pack, sorted by value.

    Attributes:
        counts: `[11]`, from `pack_counts`.
        faces: `[11, N]`, from `faces_by_value`.
    """

    counts: Indices
    faces: Faces


class Scratch(NamedTuple):
    """Working space for one game at a time.

    Attributes:
        holes: `[N]`, the indices of the cards that have not been seen.
        pool: `[N]`, the faces that those cards may have.
        known_counts: `[11]`, how many known cards of each value have been stored so far.
    """

    holes: Ints
    pool: Ints
    known_counts: Ints


@kernel
def deal_samples(
    state: State, options: Options, view: ViewArrays, pack: Pack, scratch: Scratch
) -> int:
    """Fill `state` with equally many samples of each game in `view`, dealt from `state.keys`.

    Returns:
        The number of known cards in all the games of the view, or `IMPOSSIBLE`.
    """
    num_games = view.columns.shape[1]
    copies = len(state.cards) // num_games
    num_known = 0
    for i in range(num_games):
        first_slot = unsigned(i * copies)
        num_holes = _store_piles(state, options, first_slot, view, i, pack, scratch)
        if num_holes == IMPOSSIBLE or not _fill_pool(view.unseen[i], pack, scratch):
            return IMPOSSIBLE
        num_known += len(options.pack) - num_holes

        for slot in range(first_slot, first_slot + unsigned(copies)):
            if slot != first_slot:
                _copy_row(state.cards, first_slot, slot)
                _copy_row(state.piles, first_slot, slot)
            _show_table(state, options, slot, view.columns[:, i])
            _shuffle_pool_into_holes(state, slot, num_holes, scratch)
    return num_known


@inlined
def _store_piles(
    state: State,
    options: Options,
    slot: int,
    view: ViewArrays,
    i: int,
    pack: Pack,
    scratch: Scratch,
) -> int:
    """Store game `i` of the view in `slot`, and return the number of holes, or `IMPOSSIBLE`.

    The piles are laid end to end, so every card links to its neighbour.
    """
    num_stacks = len(options.stacks)
    table = view.columns[:, i]
    cards = state.cards[slot]
    scratch.known_counts[:] = 0
    first_card = 0
    num_holes = 0

    for pile_index in range(num_stacks + 2):
        if pile_index < num_stacks:
            listed = view.stacks[i, pile_index]
        elif pile_index == num_stacks:
            listed = view.stock[i]
        else:
            listed = view.opponent_stock[i]
        size = table[2 * num_stacks + pile_index]  # The stocks' sizes follow the stacks' heights.

        # The unseen cards come first.
        num_unseen = 0
        while num_unseen < size and listed[num_unseen] == UNSEEN:
            scratch.holes[num_holes + num_unseen] = first_card + num_unseen
            cards[first_card + num_unseen].next = first_card + num_unseen + 1
            num_unseen += 1

        # The others must all be known. Each takes the first unused face of its value.
        known_total = 0
        for position in range(num_unseen, size):
            points = unsigned_byte(listed[unsigned(position)])  # `UNSEEN` becomes 255.
            if points > MOST_POINTS:
                return IMPOSSIBLE
            num_used = unsigned(scratch.known_counts[points])
            scratch.known_counts[points] = num_used + 1
            card = cards[unsigned(first_card + position)]
            card.face = pack.faces[points, num_used]
            card.next = first_card + position + 1
            known_total += int(points)

        pile = state.piles[slot, pile_index]
        pile.first = first_card
        pile.last = first_card + size - 1
        pile.size = size
        if pile_index < num_stacks:
            pile.known = num_unseen == 0
            face_down = int(options.bases_down)  # A stack has at most this many cards face down.
            total = known_total - face_down * max(listed[0], 0)
            top = listed[size - 1] if size > face_down else NO_CARD
            matches_table = total == table[pile_index] and top == table[num_stacks + pile_index]
            if num_unseen > face_down or not matches_table:
                return IMPOSSIBLE
        else:
            pile.known = size - num_unseen
            starting_stock = (len(options.pack) - num_stacks) // 2
            if num_unseen > starting_stock:
                return IMPOSSIBLE

        first_card += size
        num_holes += num_unseen
    return num_holes


@inlined
def _fill_pool(unseen: Ints, pack: Pack, scratch: Scratch) -> bool:
    """Put the faces that no known card took into the pool. Return whether they match `unseen`."""
    pool_size = 0
    for points in range(VALUES):
        num_known = scratch.known_counts[points]
        if unseen[points] < 0 or unseen[points] != pack.counts[points] - num_known:
            return False
        for k in range(num_known, pack.counts[points]):
            scratch.pool[unsigned(pool_size)] = pack.faces[points, unsigned(k)]
            pool_size += 1
    return True


@inlined
def _copy_row(array: NDArray[np.void], source: int, target: int) -> None:
    """Copy one row to another. Assigning a slice might allocate, which a kernel cannot do."""
    for column in range(array.shape[1]):
        array[target, column] = array[source, column]


@inlined
def _show_table(state: State, options: Options, slot: int, table: Ints) -> None:
    """Set the stacks, observation and mask of `slot` from one column of a view. Seat 0 acts."""
    num_stacks = len(options.stacks)
    pending = table[PENDING_ROW]
    for stack_index in range(num_stacks):
        total = table[stack_index]
        top = table[num_stacks + stack_index]
        height = table[2 * num_stacks + stack_index]
        set_stack(state, options, slot, stack_index, total, top, height)
        state.observation[slot, PENDING * num_stacks + stack_index] = pending == stack_index
    give_move(state, options, slot, 0, placing=pending == PLACING)


@inlined
def _shuffle_pool_into_holes(state: State, slot: int, num_holes: int, scratch: Scratch) -> None:
    """Deal the unseen cards by the inside-out Fisher–Yates shuffle, as `deals.shuffled` does."""
    cards = state.cards[slot]
    key = state.keys[slot]
    for k in range(num_holes):
        hole = unsigned(scratch.holes[k])
        target = unsigned(scratch.holes[draw(key, k, k + 1)])
        cards[hole].face = cards[target].face
        cards[target].face = scratch.pool[k]
