"""Determinization: turning views into whole games, by dealing the unseen cards at random.

`Game.from_view` and `BatchEngine.from_view` both call `checked_batch` and then `sample`.

With a real deck, the known cards stay where the recall view lists them, and the rest of the pack
is shuffled into the remaining positions. With independent draws no card is known, so each stack is
given any cards that show the right total, top and height, and a face-down base is a fresh draw.

Users can write views by hand, so much of this module checks that some game could show the view.

A game's *piles* are its S stacks, then the stock of whoever acts, then the other stock. Laid end
to end, they always hold N cards, where N is the size of the pack.
`engine/numba_backend/sampling.py` is a compiled copy for real decks, and must deal the same cards.
"""

from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from splunk_env.cards import FACE_POINTS, MOST_POINTS, to_faces
from splunk_env.deals import Faces, Words, check_seed, derive_seed, draw, shuffled
from splunk_env.recall import UNSEEN, VALUES, Cards, Recall, pack_counts
from splunk_env.rules import Rules
from splunk_env.support.arrays import Flags
from splunk_env.support.errors import InputError, shown
from splunk_env.view import NO_CARD, PLACING, GameView, Ints, View, pile_sizes

STACK_PILES = slice(None, -2)
"""Selects the stacks from an axis of S + 2 piles."""

STOCK_PILES = slice(-2, None)
"""Selects the two stocks from an axis of S + 2 piles."""

_STACK_FIELDS = ("totals", "tops", "heights")
_SCALAR_FIELDS = ("stock", "opponent_stock", "pending", "turns_left")

_UNREACHABLE = -1
"""In the table of `_faces_for_totals`, this marks a total that no cards add up to."""


class Samples(NamedTuple):
    """K samples of each of B games. The samples of one game are next to each other.

    Attributes:
        faces: `[B * K, N]`, the cards of each sample's piles, laid end to end.
        sizes: `[B, S + 2]`, how many cards each pile has.
        hidden: `[B, S + 2]`, how many cards at the start of each pile have not been seen.
    """

    faces: Faces
    sizes: Ints
    hidden: Ints


def sampling_seed(seed: int) -> int:
    """Return the seed that deals the samples, given the one that the user passed.

    The user's seed is not used directly, because it may be the seed of the real game. The samples
    would then foretell the real cards.
    """
    return derive_seed(check_seed(seed), "from_view")


def checked_batch(view: View | GameView) -> View:
    """Return `view` as a batch of one or more games, with the dtypes that `View` documents.

    This checks the shapes and the table. The remembered cards are checked by `sample`.

    Raises:
        InputError: If `view` is malformed, or if no game could show its table.
    """
    if not isinstance(view, View | GameView):
        raise InputError(f"{shown(view)} is not a view; give a GameView or a View")
    if not isinstance(view.rules, Rules):
        raise InputError(
            f"the view's rules must be a Rules, not {shown(view.rules)}; "
            'for a preset, write Rules.preset("open")'
        )
    if isinstance(view, GameView):
        view = View.of([view])
    _check_shapes(view)
    view = _with_standard_dtypes(view)
    _check_table(view)
    return view


def sample(view: View, keys: Words) -> Samples:
    """Deal one sample for each key.

    Args:
        view: B games, from `checked_batch`.
        keys: `[B * K]`, the keys of the random streams, with K for each game.

    Raises:
        InputError: If no game could show the view, or if a real deck's view has no recall.
    """
    sizes = pile_sizes(view)
    if view.rules.draws == "independent":
        return _sample_independent(view, sizes, keys)
    recall = _required_recall(view)
    points, hidden = _read_recall(view, recall, sizes)
    return Samples(_deal_unseen(view.rules, points, recall.unseen, keys), sizes, hidden)


def check_known_cards(view: View) -> None:
    """Refuse a view from `checked_batch` for the same reasons as `sample`, but deal nothing."""
    if view.rules.draws == "independent":
        _check_independent(view)
    else:
        _read_recall(view, _required_recall(view), pile_sizes(view))


@cache
def faces_by_value(rules: Rules) -> Faces:
    """Return `[11, N]`, in which row v starts with the faces of the cards worth v points.

    A view gives only a card's points, so it cannot tell a ten from a king. The known cards of each
    value are given the first faces of their row, and the unseen cards get the rest.
    """
    pack = to_faces(rules.pack)
    faces = np.zeros((VALUES, len(pack)), np.uint8)
    for value, count in enumerate(pack_counts(rules)):
        faces[value, :count] = pack[FACE_POINTS[pack] == value]
    return faces


# Sampling with a real deck.


def _required_recall(view: View) -> Recall:
    if view.recall is None:
        raise InputError('the table alone does not say which cards remain; ask for view="recall"')
    return view.recall


def _read_recall(view: View, recall: Recall, sizes: Ints) -> tuple[Cards, Ints]:
    """Check the remembered cards, and lay each game's piles end to end.

    Returns:
        The points of the cards, `[B, N]`, with `UNSEEN` for those that are not known, and the
        number of unseen cards at the start of each pile, `[B, S + 2]`.
    """
    pack_size = len(view.rules.pack)
    piles = _all_piles(recall)
    if piles.min() < UNSEEN or piles.max() > MOST_POINTS:  # This is the faster test.
        _refuse((piles < UNSEEN) | (piles > MOST_POINTS), "a card is not from -1 to 10")

    known = piles != UNSEEN
    in_pile = _leading_flags(pack_size, sizes)
    first_known = known.argmax(axis=2)
    none_known = (first_known == 0) & ~known[:, :, 0]
    hidden = np.where(none_known, sizes, first_known)

    _refuse(known & ~in_pile, "a pile lists more cards than it has")
    should_be_known = in_pile & ~_leading_flags(pack_size, hidden)
    _refuse(known != should_be_known, "a card is not known, but one before it is")
    face_down = _face_down_cards(view.rules)
    _refuse(hidden[:, STACK_PILES] > face_down, "a card that lies face up is not known")
    starting_stock = (pack_size - view.rules.stacks) // 2
    _refuse(
        hidden[:, STOCK_PILES] > starting_stock,
        f"a stock has more unseen cards than the {starting_stock} it began with",
    )

    points = piles[in_pile].reshape(len(view), pack_size)
    _check_against_pack(points, recall.unseen, view.rules)
    _check_against_table(points, recall.stacks, view)
    return points, hidden


def _check_against_pack(points: Cards, unseen: Ints, rules: Rules) -> None:
    """Check that the known cards, `[B, N]`, and the counts of `unseen` cards make up the pack."""
    # One `bincount` serves all the games. Each has a bin for `UNSEEN`, and one for each value.
    num_games = len(points)
    bins_per_game = VALUES + 1
    bins = np.arange(num_games)[:, None] * bins_per_game + (points - UNSEEN)
    counts = np.bincount(bins.ravel(), minlength=num_games * bins_per_game)
    known_counts = counts.reshape(num_games, bins_per_game)[:, 1:]

    in_pack = pack_counts(rules)
    _refuse(known_counts > in_pack, "it lists more cards of one value than the pack has")
    _refuse(known_counts + unseen != in_pack, "`unseen` is not the rest of the pack")


def _check_against_table(points: Cards, stacks: Cards, view: View) -> None:
    """Check that the listed cards give each stack the total and the top that the table shows."""
    face_down = _face_down_cards(view.rules)
    face_up_cards = stacks[:, :, face_down : view.heights.max()]
    totals = np.maximum(face_up_cards, 0).sum(axis=2, dtype=np.int32)
    _refuse(totals != view.totals, "a stack's total is not that of its cards")

    last_cards = np.take_along_axis(points, view.heights.cumsum(axis=1) - 1, axis=1)
    tops = np.where(view.heights > face_down, last_cards, NO_CARD)
    _refuse(tops != view.tops, "a stack's top is not its last card")


def _deal_unseen(rules: Rules, points: Cards, unseen: Ints, keys: Words) -> Faces:
    """Return the faces of the samples, `[B * K, N]`, given the known cards' `points`, `[B, N]`."""
    copies = len(keys) // len(points)

    # Sort the pack by value. In each game, the first cards of each value are the known ones.
    in_pack = np.array(pack_counts(rules))
    values, index_in_value = _leading_flags(len(rules.pack), in_pack).nonzero()
    sorted_packs = np.broadcast_to(faces_by_value(rules)[values, index_in_value], points.shape)
    is_unseen = index_in_value >= (in_pack - unseen)[:, values]  # [B, N]

    # Below ten points a card's face equals its points, so only the tens need to be given faces.
    faces = points.copy()
    faces[points == MOST_POINTS] = sorted_packs[~is_unseen & (values == MOST_POINTS)]

    # Gather each game's unseen cards in a pool, and shuffle that once for each sample.
    pool_sizes = unseen.sum(axis=1)
    in_pool = _leading_flags(pool_sizes.max(), pool_sizes)
    pools = np.zeros(in_pool.shape, np.uint8)
    pools[in_pool] = sorted_packs[is_unseen]
    shuffled_pools = shuffled(pools.T.repeat(copies, axis=1), keys, pool_sizes.repeat(copies))

    faces = faces.repeat(copies, axis=0)
    faces[faces == UNSEEN] = shuffled_pools[in_pool.repeat(copies, axis=0)]
    return faces.view(np.uint8)


# Sampling with independent draws.


def _sample_independent(view: View, sizes: Ints, keys: Words) -> Samples:
    """Give the stacks their cards. The cards in the stocks get their faces when they are drawn."""
    rules = view.rules
    _check_independent(view)

    has_hidden_base = _has_hidden_base(view)
    hidden = sizes.copy()
    hidden[:, STACK_PILES] = has_hidden_base
    num_face_up = view.heights - has_hidden_base

    # The samples of a game share their face-up cards, and differ in their face-down bases.
    copies = len(keys) // len(view)
    faces = _choose_face_up_cards(view, num_face_up)[:, None].repeat(copies, axis=1)  # [B, K, N]

    # A game's first S draws are its bases, so its later draws are independent of these.
    pack = to_faces(rules.pack)
    bases = pack[draw(keys[:, None], np.arange(rules.stacks), len(pack))]
    bases = bases.reshape(len(view), copies, rules.stacks)
    base_positions = view.heights.cumsum(axis=1) - view.heights
    games, stacks = has_hidden_base.nonzero()
    faces[games, :, base_positions[games, stacks]] = bases[games, :, stacks]
    return Samples(faces.reshape(-1, len(pack)), sizes, hidden)


def _has_hidden_base(view: View) -> Flags:
    return (view.heights > 0) & (view.rules.bases == "down")


def _check_independent(view: View) -> None:
    """Check that a game with independent draws could show `view`."""
    if view.recall is not None:
        known = _all_piles(view.recall) != UNSEEN
        _refuse(known, "it lists a card, but with independent draws none is known")
        _refuse(view.recall.unseen != pack_counts(view.rules), "`unseen` is not the whole pack")
    _check_stacks_can_be_drawn(view, num_face_up=view.heights - _has_hidden_base(view))


def _check_stacks_can_be_drawn(view: View, num_face_up: Ints) -> None:
    """Check that draws from the pack could give each stack its total, its top and its height."""
    shows_a_card = num_face_up > 0
    _refuse(shows_a_card == (view.tops == NO_CARD), "a stack's top does not fit its height")

    faces_for = _faces_for_totals(view.rules)
    top_points = np.maximum(view.tops, 0)
    cards_below = np.maximum(num_face_up - 1, 0)
    points_below = view.totals - top_points
    bad_top = shows_a_card & (faces_for[1, top_points] == _UNREACHABLE)
    bad_total = (points_below < 0) | (faces_for[cards_below, points_below] == _UNREACHABLE)
    _refuse(
        bad_top | bad_total, "no cards of the pack give a stack its total, its top and its height"
    )


def _choose_face_up_cards(view: View, num_face_up: Ints) -> Faces:
    """Return `[B, N]`, with face-up cards that add up to each stack's total, and 0 elsewhere."""
    faces_for = _faces_for_totals(view.rules)
    faces = np.zeros((len(view), len(view.rules.pack)), np.uint8)
    top_positions = view.heights.cumsum(axis=1) - 1
    points_left = view.totals.copy()

    # Work down from the top of all the stacks at once.
    for depth in range(num_face_up.max()):
        games, stacks = (num_face_up > depth).nonzero()
        if depth == 0:
            chosen = faces_for[1, view.tops[games, stacks]]
        else:
            chosen = faces_for[num_face_up[games, stacks] - depth, points_left[games, stacks]]
        points_left[games, stacks] -= FACE_POINTS[chosen]
        faces[games, top_positions[games, stacks] - depth] = chosen
    return faces


@cache
def _faces_for_totals(rules: Rules) -> NDArray[np.int8]:
    """Solve the coin-change problem for the faces of the pack, by dynamic programming.

    Entry `[k, total]` is a face that can be one of k draws that add up to `total`, or else
    `_UNREACHABLE`. To find the other draws, look up `k - 1` and what is left of the total.
    """
    pack_size = len(rules.pack)
    faces_for = np.full((pack_size + 1, pack_size * MOST_POINTS + 1), _UNREACHABLE, np.int8)
    faces_for[0, 0] = 0  # No cards add up to 0. Any face marks that as reachable.
    for count in range(pack_size):
        reachable = np.flatnonzero(faces_for[count] != _UNREACHABLE)
        for face in np.unique(to_faces(rules.pack)):
            faces_for[count + 1, reachable + FACE_POINTS[face]] = face
    return faces_for


# Checking a view's form and its table.


def _check_shapes(view: View) -> None:
    """Check that every field is an array of signed integers, with the shape that the rules give."""
    num_games = np.size(view.pending)
    if num_games == 0:
        raise InputError("the view has no games; give at least one")
    num_stacks = view.rules.stacks
    pack_size = len(view.rules.pack)

    expected: list[tuple[object, tuple[int, ...]]] = []
    expected += [(getattr(view, name), (num_games, num_stacks)) for name in _STACK_FIELDS]
    expected += [(getattr(view, name), (num_games,)) for name in _SCALAR_FIELDS]
    if view.recall is not None:
        if not isinstance(view.recall, Recall):
            raise InputError(f"a View's recall must be a Recall or None, not {shown(view.recall)}")
        expected += [
            (view.recall.stock, (num_games, pack_size)),
            (view.recall.opponent_stock, (num_games, pack_size)),
            (view.recall.stacks, (num_games, num_stacks, pack_size)),
            (view.recall.unseen, (num_games, VALUES)),
        ]
    for array, shape in expected:
        if not (isinstance(array, np.ndarray) and array.shape == shape and array.dtype.kind == "i"):
            raise InputError(
                f"the view's fields are not signed integer arrays for {num_stacks} stacks and "
                f"{pack_size} cards; give the view the rules that it was made for"
            )


def _with_standard_dtypes(view: View) -> View:
    """Return `view` with an int32 table, and with its recall in the layout that kernels take."""
    changes: dict[str, Any] = {
        name: _converted(array, np.int32)
        for name in _STACK_FIELDS + _SCALAR_FIELDS
        if (array := getattr(view, name)).dtype != np.int32
    }
    if view.recall is not None:
        changes["recall"] = Recall(
            stock=_converted(view.recall.stock, np.int8),
            opponent_stock=_converted(view.recall.opponent_stock, np.int8),
            stacks=_converted(view.recall.stacks, np.int8),
            unseen=_converted(view.recall.unseen, np.int32),
        )
    return replace(view, **changes)


def _converted(array: NDArray[Any], dtype: type[np.signedinteger[Any]]) -> NDArray[Any]:
    """Return `array` as contiguous `dtype`. Values are clipped, so a wrong one stays wrong."""
    if array.dtype != dtype:
        limits = np.iinfo(dtype)
        array = array.astype(np.int64).clip(limits.min, limits.max)
    return np.ascontiguousarray(array, dtype)


def _check_table(view: View) -> None:
    """Check that some game under the view's rules could show each table."""
    rules = view.rules
    pack_size = len(rules.pack)
    sizes = pile_sizes(view)

    # Every number must be in range.
    _refuse((sizes < 0) | (sizes > pack_size), f"a height or a stock is not from 0 to {pack_size}")
    _refuse(
        sizes.sum(axis=1) != pack_size, f"the stacks and stocks do not add up to {pack_size} cards"
    )
    _refuse((view.tops < NO_CARD) | (view.tops > MOST_POINTS), "a top is not from -1 to 10")
    _refuse(
        (view.totals < 0) | (view.totals > view.heights * MOST_POINTS),
        "a total is more or less than its stack can hold",
    )
    _refuse(
        (view.turns_left < 0) | (view.turns_left > rules.max_turns),
        f"`turns_left` is not from 0 to {rules.max_turns:,}",
    )
    _refuse((view.pending < PLACING) | (view.pending >= rules.stacks), "`pending` is no stack")

    # An empty stock ends the game, unless the opponent may still call the last card.
    awaits_call = view.pending != PLACING
    own_is_empty = view.stock == 0
    opponents_is_empty = view.opponent_stock == 0
    _refuse(own_is_empty & opponents_is_empty, "both stocks are empty")
    too_late_to_call = own_is_empty | (opponents_is_empty & (rules.caller == "placer"))
    _refuse(
        awaits_call & too_late_to_call,
        "a stack awaits a call, although an empty stock has ended the game",
    )

    # Where calls are followed by a new base, a stack has a base until the game ends.
    always_has_base = rules.after_call == "new_base"
    pending_heights = view.heights[np.arange(len(view)), view.pending]
    min_pending_height = 2 if always_has_base else 1
    _refuse(
        awaits_call & (pending_heights < min_pending_height),
        "a stack awaits a call, although no card has been placed on it",
    )
    if always_has_base:
        is_won = ~awaits_call & (own_is_empty | opponents_is_empty)
        _refuse((view.heights == 0) & ~is_won[:, None], "a stack has no base")


# Small helpers.


def _refuse(wrong: Flags, reason: str) -> None:
    """Raise `InputError` for the first game that has any flag set in `wrong`, `[B, ...]`."""
    if wrong.any():
        first_game = wrong.nonzero()[0][0]
        prefix = f"game {first_game}: " if len(wrong) > 1 else ""
        raise InputError(
            f"{prefix}no game could show this view: {reason}; compare it with one from Game.view"
        )


def _all_piles(recall: Recall) -> Cards:
    """Return the rows of all the piles, `[B, S + 2, N]`."""
    stocks = [recall.stock[:, None], recall.opponent_stock[:, None]]
    return np.concatenate([recall.stacks, *stocks], axis=1)


def _face_down_cards(rules: Rules) -> int:
    """Return how many cards lie face down in a stack that is not empty."""
    return 1 if rules.bases == "down" else 0


def _leading_flags(width: int, counts: NDArray[np.integer[Any]]) -> Flags:
    """Return `np.arange(width) < counts[..., None]`, by a look-up, which is faster."""
    rows_by_count = np.tri(width + 1, width, -1, np.bool_)
    return rows_by_count.take(counts, axis=0)
