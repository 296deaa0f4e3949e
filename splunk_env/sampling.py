"""Determinization: from views to whole games, with the unseen cards dealt at random.

A game's *piles* are its stacks, the stock of whoever acts, and the other stock. Listed one after
another, they always hold the N cards of the pack.
"""

from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from splunk_env.cards import FACE_POINTS, MOST_POINTS, to_faces
from splunk_env.deals import Words, check_seed, derive_seed, draw, shuffled
from splunk_env.recall import UNSEEN, VALUES, Cards, Recall, pack_counts
from splunk_env.rules import Rules
from splunk_env.support.arrays import Flags
from splunk_env.support.errors import InputError, shown
from splunk_env.view import NO_CARD, PLACING, GameView, Ints, View, pile_sizes

Faces = NDArray[np.uint8]


class Samples(NamedTuple):
    """K samples of each of B games with S stacks.

    Attributes:
        faces: `[B * K, N]`, the cards of each sample's piles.
        sizes: `[B, S + 2]`, how many cards each pile has.
        hidden: `[B, S + 2]`, how many of each pile's first cards have not been seen.
    """

    faces: Faces
    sizes: Ints
    hidden: Ints


def sampling_seed(seed: int) -> int:
    """The seed of the samples. With a game's own seed, they would foretell its cards."""
    return derive_seed(check_seed(seed), "from_view")


def checked_batch(view: View | GameView) -> View:
    """`view` as a batch of at least one game, whose table some game could show."""
    if isinstance(view, GameView):
        if not len(view.totals) == len(view.tops) == len(view.heights) == view.rules.stacks:
            raise InputError(f"the view's rules have {view.rules.stacks} stacks; list each of them")
        view = View.of([view])
    if not isinstance(view, View):
        raise InputError(f"{shown(view)} is not a view; give a GameView or a View")
    if not (games := len(view)):
        raise InputError("the view has no games; give at least one")
    stacks, size = view.rules.stacks, len(view.rules.pack)
    rows: list[tuple[Any, Any]] = [(f, (stacks,)) for f in (view.totals, view.tops, view.heights)]
    rows += [(f, ()) for f in (view.stock, view.opponent_stock, view.pending, view.turns_left)]
    if recall := view.recall:
        rows += [(recall.stock, (size,)), (recall.opponent_stock, (size,))]
        rows += [(recall.stacks, (stacks, size)), (recall.unseen, (VALUES,))]
    for array, row in rows:
        if getattr(array, "shape", None) != (games, *row) or array.dtype.kind != "i":
            raise InputError(
                f"the view's fields are not signed integer arrays for {stacks} stacks and "
                f"{size} cards; give the view the rules that it was made for"
            )
    _check_table(view)
    if recall is None:
        return view
    piles = (_narrowed(p, np.int8) for p in (recall.stock, recall.opponent_stock, recall.stacks))
    stock, opponent_stock, laid = piles
    recall = Recall(stock, opponent_stock, laid, _narrowed(recall.unseen, np.int32))
    return replace(view, recall=recall)


def sample(view: View, keys: Words) -> Samples:
    """One way for the cards to lie for each of `keys`, `[B * K]`, in a `checked_batch`."""
    rules, sizes = view.rules, pile_sizes(view)
    if rules.draws == "independent":
        return _sample_independent(view, sizes, keys)
    if view.recall is None:
        raise InputError('the table alone does not say which cards remain; ask for view="recall"')
    cards, hidden = _listed(view, view.recall, sizes)
    return Samples(_deal(rules, cards, view.recall.unseen, keys), sizes, hidden)


@cache
def faces_by_value(rules: Rules) -> Faces:
    """Row v starts with the faces of the pack's cards that are worth v points, `[11, N]`.

    A view gives only points, so its known cards take the first faces of their rows.
    """
    pack = to_faces(rules.pack)
    faces = np.zeros((VALUES, len(pack)), np.uint8)
    for value, count in enumerate(pack_counts(rules)):
        faces[value, :count] = pack[FACE_POINTS[pack] == value]
    return faces


def _deal(rules: Rules, cards: Cards, unseen: Ints, keys: Words) -> Faces:
    """Copies of `cards`, with the rest of the pack shuffled into the places of those not known."""
    in_pack = np.array(pack_counts(rules))
    points, nth = _first(len(rules.pack), in_pack).nonzero()
    pack, remains = faces_by_value(rules)[points, nth], nth >= (in_pack - unseen)[:, points]
    faces, known_tens = cards.copy(), ~remains & (points == MOST_POINTS)
    faces[cards == MOST_POINTS] = np.broadcast_to(pack, remains.shape)[known_tens]

    counts, copies = unseen.sum(axis=1), len(keys) // len(cards)
    used = _first(counts.max(), counts)
    pools = np.zeros(used.shape, np.uint8)
    pools[used] = np.broadcast_to(pack, remains.shape)[remains]
    dealt = shuffled(pools.T.repeat(copies, axis=1), keys, counts.repeat(copies))
    faces = faces.repeat(copies, axis=0)
    faces[faces == UNSEEN] = dealt[used.repeat(copies, axis=0)]
    return faces.view(np.uint8)


def _sample_independent(view: View, sizes: Ints, keys: Words) -> Samples:
    """Stacks with the totals and tops of `view`. A face-down base is a fresh draw."""
    rules, hidden = view.rules, sizes.copy()
    if recall := view.recall:
        known = np.column_stack([(recall.stacks != UNSEEN).any(axis=1), recall.stock != UNSEEN])
        known = np.column_stack([known, recall.opponent_stock != UNSEEN])
        _refuse(known, "it lists a card, but with independent draws none is known")
        _refuse(recall.unseen != pack_counts(rules), "`unseen` is not the whole pack")
    hidden[:, :-2] = (view.heights > 0) & (rules.bases == "down")
    face_up, choices = view.heights - hidden[:, :-2], _choices(rules)
    _refuse((face_up > 0) == (view.tops == NO_CARD), "a stack's top does not fit its height")
    top = np.maximum(view.tops, 0)
    below, rest = np.maximum(face_up - 1, 0), view.totals - top
    impossible = (rest < 0) | (choices[below, rest] < 0) | ((face_up > 0) & (choices[1, top] < 0))
    _refuse(impossible, "no cards of the pack give a stack its total, its top and its height")

    pack = to_faces(rules.pack)
    faces = np.zeros((len(view), len(keys) // len(view), len(pack)), np.uint8)
    tops_at = view.heights.cumsum(axis=1) - 1
    # A game's first S draws are its bases, so its later draws are independent of these.
    bases = pack[draw(keys[:, None], np.arange(rules.stacks), len(pack))]
    games, stacks = at = hidden[:, :-2].nonzero()
    bases = bases.reshape(len(view), -1, rules.stacks)[games, :, stacks]
    faces[games, :, (tops_at - face_up)[at]] = bases
    for depth in range(face_up.max()):
        games, stacks = at = (face_up > depth).nonzero()
        card = choices[face_up[at] - depth, rest[at]] if depth else choices[1, top[at]]
        rest[at] -= FACE_POINTS[card] * bool(depth)
        faces[games, :, tops_at[games, stacks] - depth] = card[:, None]
    return Samples(faces.reshape(-1, len(pack)), sizes, hidden)


def _check_table(view: View) -> None:
    sizes = pile_sizes(view)
    rules, size, placing = view.rules, len(view.rules.pack), view.pending == PLACING
    _refuse((sizes < 0) | (sizes > size), f"a height or a stock is not from 0 to {size}")
    _refuse(sizes.sum(axis=1) != size, f"the stacks and stocks do not add up to {size} cards")
    _refuse((view.tops < NO_CARD) | (view.tops > MOST_POINTS), "a top is not from -1 to 10")
    too_high = view.totals > view.heights * MOST_POINTS
    _refuse((view.totals < 0) | too_high, "a total is more or less than its stack can hold")
    out_of_turns = (view.turns_left < 0) | (view.turns_left > rules.max_turns)
    _refuse(out_of_turns, f"`turns_left` is not from 0 to {rules.max_turns:,}")
    _refuse((view.pending < PLACING) | (view.pending >= rules.stacks), "`pending` is no stack")

    mine, theirs, new_base = (
        view.stock == 0,
        view.opponent_stock == 0,
        rules.after_call == "new_base",
    )
    _refuse(mine & theirs, "both stocks are empty")
    over = mine | (theirs & (rules.caller == "placer"))
    _refuse(over & ~placing, "a stack awaits a call, although an empty stock has ended the game")
    bare = view.heights[np.arange(len(view)), view.pending] <= new_base
    _refuse(bare & ~placing, "a stack awaits a call, although no card has been placed on it")
    if new_base:
        goes_on = ~(placing & (mine | theirs))
        _refuse((view.heights == 0) & goes_on[:, None], "a stack has no base")


def _listed(view: View, recall: Recall, sizes: Ints) -> tuple[Cards, Ints]:
    """The points in each game's piles `[B, N]`, and how many of each pile's first are unseen."""
    rules, games, size = view.rules, len(view), len(view.rules.pack)
    piles = np.concatenate(
        [recall.stacks, recall.stock[:, None], recall.opponent_stock[:, None]], 1
    )
    if piles.min() < UNSEEN or piles.max() > MOST_POINTS:
        _refuse((piles < UNSEEN) | (piles > MOST_POINTS), "a card is not from -1 to 10")
    known, inside = piles != UNSEEN, _first(size, sizes)
    hidden = known.argmax(axis=2)
    hidden = np.where((hidden == 0) & ~known[:, :, 0], sizes, hidden)
    _refuse(known > inside, "a pile lists more cards than it has")
    _refuse(known != inside ^ _first(size, hidden), "a card is not known, but one before it is")
    down = rules.bases == "down"
    _refuse(hidden[:, :-2] > down, "a card that lies face up is not known")
    dealt = (size - rules.stacks) // 2
    _refuse(hidden[:, -2:] > dealt, f"a stock has more unseen cards than the {dealt} it began with")

    cards = piles[inside].reshape(games, size)
    bins = cards + np.arange(1, games * (VALUES + 1), VALUES + 1)[:, None]
    counts = np.bincount(bins.ravel(), minlength=games * (VALUES + 1)).reshape(games, -1)[:, 1:]
    _refuse(counts > pack_counts(rules), "it lists more cards of one value than the pack has")
    _refuse(counts + recall.unseen != pack_counts(rules), "`unseen` is not the rest of the pack")

    laid = piles[:, :-2, down : max(view.heights.max(), 2)]
    totals = np.einsum("gsc->gs", np.maximum(laid, 0), dtype=np.int32)
    _refuse(totals != view.totals, "a stack's total is not that of its cards")
    last = cards.ravel().take(
        view.heights.cumsum(axis=1) + np.arange(-1, cards.size - 1, size)[:, None]
    )
    tops = np.where(view.heights > down, last, NO_CARD)
    _refuse(tops != view.tops, "a stack's top is not its last card")
    return cards, hidden


def _refuse(wrong: Flags, reason: str) -> None:
    """Raise for the first game that has anything `wrong`, which is `[B, ...]`."""
    if wrong.any():
        game = f"game {wrong.nonzero()[0][0]}: " if len(wrong) > 1 else ""
        raise InputError(
            f"{game}no game could show this view: {reason}; compare it with one from Game.view"
        )


def _narrowed(array: NDArray[Any], dtype: type[np.signedinteger[Any]]) -> NDArray[Any]:
    """`array` in the layout that kernels take. A value that does not fit stays a wrong one."""
    if array.dtype != dtype:
        array = array.astype(np.int64).clip(UNSEEN - 1, np.iinfo(dtype).max)
    return np.ascontiguousarray(array, dtype)


def _first(width: int, counts: NDArray[Any]) -> Flags:
    """For each of `counts`, a row of `width` flags of which that many are set."""
    return np.tri(width + 1, width, -1, np.bool_).take(counts, axis=0)


@cache
def _choices(rules: Rules) -> Cards:
    """At `[k, total]`, the face of one of k draws that add up to that total, or -1 if none do."""
    size = len(rules.pack)
    choices = np.full((size + 1, size * MOST_POINTS + 1), -1, np.int8)
    choices[0, 0] = 0
    for count in range(size):
        totals = np.flatnonzero(choices[count] >= 0)
        for face in np.unique(to_faces(rules.pack)):
            choices[count + 1, totals + FACE_POINTS[face]] = face
    return choices
