"""`sampling.sample` for a real deck, compiled. It deals the same cards, straight into a state."""

import numpy as np

from splunk_env.cards import MOST_POINTS
from splunk_env.engine import numba_moves as moves
from splunk_env.engine.numba_moves import Number, Options
from splunk_env.engine.state import Records, State
from splunk_env.observation import PENDING
from splunk_env.recall import UNSEEN, VALUES, Cards
from splunk_env.sampling import Faces
from splunk_env.support.arrays import Indices
from splunk_env.support.compiling import inlined, kernel
from splunk_env.view import NO_CARD, PLACING, Ints

Listed = tuple[Cards, Cards, Cards, Ints]  # the fields of a `Recall`
Pack = tuple[Indices, Faces]  # `pack_counts` and `faces_by_value`


@kernel
def sample(
    state: State, rules: Options, table: Ints, recall: Listed, pack: Pack, scratch: Ints
) -> int:
    """Deal the samples of each game in `table`, the checked columns of a `View`.

    Gives the number of known cards, or -1 if a game's recall is impossible.
    """
    games, known = table.shape[1], 0
    copies, holes, pool = len(state.cards) // games, scratch[0], scratch[1]
    for i in range(games):
        first = np.uint64(i * copies)
        hidden = _list(state, rules, first, table[:, i], recall, i, pack, scratch)
        if hidden < 0:
            return -1
        known += len(rules.pack) - hidden
        for g in range(first, first + np.uint64(copies)):
            _copy(state, rules, first, g, table[:, i])
            cards, key = state.cards[g], state.keys[g]
            for at in range(hidden):
                here, swap = np.uint64(holes[at]), np.uint64(holes[moves.below(key, at, at + 1)])
                cards[here].face = cards[swap].face
                cards[swap].face = pool[at]
    return known


@inlined
def _list(
    state: State,
    rules: Options,
    g: Number,
    table: Ints,
    recall: Listed,
    i: int,
    pack: Pack,
    scratch: Ints,
) -> int:
    """Put game `i` in slot `g`, and the places and faces of its unseen cards in `scratch`.

    Gives how many of those there are, or -1 if its recall is impossible.
    """
    stacks, (stock, opponent_stock, laid, unseen), (counts, faces) = len(rules.stacks), recall, pack
    cards, holes, pool, listed = state.cards[g], scratch[0], scratch[1], scratch[2]
    listed[:VALUES] = 0
    at = hidden = 0
    for p in range(stacks + 2):
        row = laid[i, p] if p < stacks else stock[i] if p == stacks else opponent_stock[i]
        pile, size, skipped, total = state.piles[g, p], table[2 * stacks + p], 0, 0
        while skipped < size and row[skipped] == UNSEEN:
            holes[hidden + skipped], cards[at + skipped].next = at + skipped, at + skipped + 1
            skipped += 1
        for place in range(skipped, size):
            points = np.uint8(row[np.uint64(place)])
            if points > MOST_POINTS:
                return -1
            card, count = cards[np.uint64(at + place)], np.uint64(listed[points])
            listed[points], card.face, card.next = count + 1, faces[points, count], at + place + 1
            total += int(points)
        pile.first, pile.last, pile.size = at, at + size - 1, size
        pile.known = size - skipped if p >= stacks else skipped == 0
        if p < stacks:
            total -= max(row[0], 0) * rules.bases_down
            top = row[size - 1] if size > rules.bases_down else NO_CARD
            if skipped > rules.bases_down or total != table[p] or top != table[stacks + p]:
                return -1
        elif 2 * skipped > len(rules.pack) - stacks:
            return -1
        at, hidden = at + size, hidden + skipped

    at = 0
    for value in range(VALUES):
        if unseen[i, value] < 0 or unseen[i, value] != counts[value] - listed[value]:
            return -1
        for k in range(listed[value], counts[value]):
            pool[np.uint64(at)] = faces[value, np.uint64(k)]
            at += 1
    return hidden


@inlined
def _copy(state: State, rules: Options, source: Number, g: Number, table: Ints) -> None:
    """Give slot `g` the cards and piles of slot `source`, and all that follows from them."""
    stacks = len(rules.stacks)
    if g != source:
        _copy_row(state.cards, source, g)
        _copy_row(state.piles, source, g)
    for s in range(stacks):
        moves.set_stack(state, rules, g, s, table[s], table[stacks + s], table[2 * stacks + s])
        state.observation[g, PENDING * stacks + s] = table[-2] == s
    moves.give_move(state, rules, g, 0, table[-2] == PLACING)


@inlined
def _copy_row(array: Records, source: Number, g: Number) -> None:
    for at in range(array.shape[1]):
        array[g, at] = array[source, at]
