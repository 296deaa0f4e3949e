"""Reading a position as a person types it, and refusing one that cannot occur."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from splunk_env.cards import JOKER, POINTS, UNKNOWN, points
from splunk_env.recall import UNSEEN, GameRecall
from splunk_env.rules import Rules
from splunk_env.support.errors import InputError, check_integer, located, shown
from splunk_env.view import NO_CARD, PLACING, GameView

# A suit's symbol becomes its letter. The two variation selectors that may follow one are dropped.
_SUIT_LETTERS = str.maketrans("♠♤♥♡♦♢♣♧", "SSHHDDCC", "\ufe0e\ufe0f")
_SUIT_COUNT = 4
_RANK_SPELLINGS = {"10": "T", "JOKER": JOKER}
_RANK = "JOKER|10|[2-9TJQKA*?]"
_RANK_THEN_SUIT = re.compile(f"({_RANK})([SHDC]?)")
_SUIT_THEN_RANK = re.compile(f"([SHDC])({_RANK})")
_WORD = re.compile(r"[^\s,;]+")
_EMPTY_STACK = "-"


class TypedCard(NamedTuple):
    """A card as it was typed.

    Attributes:
        rank: One character: a rank, `*` for a joker, or `?` for a card that is not known.
        suit: `S`, `H`, `D` or `C`, or `""` if none was typed. It serves only to catch typing slips.
    """

    rank: str
    suit: str


def read_position(
    stacks: Sequence[str],
    stocks: Sequence[int],
    pending: int | None,
    rules: Rules,
    view: str = "table",
    next_cards: Sequence[str] = ("", ""),
) -> GameView:
    """The view of the player to act.

    Args:
        stacks: The typed cards of each stack, base first.
        stocks: The sizes of the player's stock and of the opponent's.
        pending: The stack that awaits a call, or `None` if a card is to be placed.
        rules: The rules of the game.
        view: `"table"` or `"recall"`. Only a recall view can hold cards that lie face down.
        next_cards: The typed top cards of the player's stock and of the opponent's.

    Raises:
        InputError: If the position is impossible, or names cards that the view cannot hold.
    """
    if isinstance(stacks, str) or not isinstance(stacks, Sequence) or len(stacks) != rules.stacks:
        raise InputError(f"these rules have {rules.stacks} stacks; give the cards of each of them")
    if not isinstance(stocks, Sequence) or len(stocks) != 2:
        raise InputError(f"stocks must be two sizes, yours first, not {shown(stocks)}")
    own_size, opponent_size = (
        check_integer("a stock", size, 0, len(rules.pack)) for size in stocks
    )
    if pending is not None:
        pending = check_integer("pending", pending, 0, rules.stacks - 1)

    stack_cards = []
    for stack, text in enumerate(stacks):
        with located(f"stack {stack}"):
            stack_cards.append(_read_stack(text, stack == pending, view, rules))
    with located("your next cards"):
        own_cards = _read_stock(next_cards[0], own_size, view, rules)
    with located("their next cards"):
        opponent_cards = _read_stock(next_cards[1], opponent_size, view, rules)

    table_cards = [card for cards in stack_cards for card in cards]
    _check_pack_has([*table_cards, *own_cards, *opponent_cards], rules)
    _check_card_count(len(table_cards), own_size + opponent_size, rules)
    _check_not_over(own_size, opponent_size, pending, rules)

    recall = None
    if view == "recall":
        recall = GameRecall.of(
            rules,
            _recalled_points(own_cards, own_size, rules),
            _recalled_points(opponent_cards, opponent_size, rules),
            [_recalled_points(cards, len(cards), rules) for cards in stack_cards],
        )
    face_up = [_face_up_ranks(cards, rules) for cards in stack_cards]
    return GameView(
        totals=tuple(points(ranks) for ranks in face_up),
        tops=tuple(POINTS[ranks[-1]] if ranks else NO_CARD for ranks in face_up),
        heights=tuple(len(cards) for cards in stack_cards),
        stock=own_size,
        opponent_stock=opponent_size,
        pending=PLACING if pending is None else pending,
        turns_left=rules.max_turns,
        rules=rules,
        recall=recall,
    )


def read_cards(text: object) -> list[TypedCard]:
    """The cards in a text such as `"10♥, k"`, `"TA5"` or `"? 7"`."""
    if not isinstance(text, str):
        raise InputError(f'give the cards as text, such as "K 5", not {shown(text)}')
    if text.strip() == _EMPTY_STACK:
        return []
    return [card for word in _WORD.findall(text) for card in _read_word(word)]


def _read_word(typed: str) -> list[TypedCard]:
    """The cards in one word, which may hold several."""
    word = typed.upper().translate(_SUIT_LETTERS)
    if suit_first := _SUIT_THEN_RANK.fullmatch(word):
        suit, rank = suit_first.groups()
        word = rank + suit
    leftover = _RANK_THEN_SUIT.sub("", word)
    if leftover:
        raise InputError(
            f"{shown(typed)} is no card; use A, 2 to 10, J, Q or K with or without a suit, "
            "* for a joker, and ? for a card that you do not know"
        )
    found = _RANK_THEN_SUIT.findall(word)
    return [TypedCard(_RANK_SPELLINGS.get(rank, rank), suit) for rank, suit in found]


def _read_stack(text: str, awaits_call: bool, view: str, rules: Rules) -> list[TypedCard]:
    cards = read_cards(text)
    ranks = [card.rank for card in cards]
    # With `after_call = "empty"` a stack may be empty, and a placed card may be its base.
    min_height = 1 if rules.after_call == "new_base" else 0
    if len(cards) < min_height:
        raise InputError("it is empty, but under these rules a stack always has a base; give it")
    if rules.bases == "up" and UNKNOWN in ranks:
        raise InputError("every card lies face up under these rules; name it, or use other rules")
    if UNKNOWN in ranks[1:]:
        raise InputError("only the base lies face down; list it first, and name the other cards")
    if awaits_call and len(cards) == min_height:
        raise InputError("it cannot await a call, as no card has been placed on it; add that card")
    if rules.bases == "down":
        _check_can_remember(cards[:1], view, rules, fix="start the stack with ? for its base")
    return cards


def _read_stock(text: str, size: int, view: str, rules: Rules) -> list[TypedCard]:
    """The remembered top cards of a stock of `size` cards."""
    cards = read_cards(text)
    _check_can_remember(cards, view, rules, fix="leave them out")
    if len(cards) > size:
        raise InputError(f"{len(cards)} are listed for a stock of {size}; list fewer")
    return cards


def _face_up_ranks(stack: list[TypedCard], rules: Rules) -> str:
    visible = stack[1:] if rules.bases == "down" else stack
    return "".join(card.rank for card in visible)


def _recalled_points(cards: list[TypedCard], size: int, rules: Rules) -> list[int]:
    """A pile of `size` cards that starts with `cards`, in the form that `GameRecall` takes."""
    if rules.draws != "deck":
        return [UNSEEN] * size
    known = [POINTS.get(card.rank, UNSEEN) for card in cards]
    return known + [UNSEEN] * (size - len(cards))


def _check_can_remember(face_down: list[TypedCard], view: str, rules: Rules, fix: str) -> None:
    """Refuse to be told of face-down cards that would then be ignored."""
    if all(card.rank == UNKNOWN for card in face_down):
        return
    if rules.draws != "deck":
        raise InputError(f"with independent draws no face-down card can be known; {fix}")
    if view != "recall":
        raise InputError(
            f"this judge would ignore a card that lies face down; {fix}, or add --judge td "
            '(judge="td"), which remembers cards'
        )


def _check_pack_has(cards: list[TypedCard], rules: Rules) -> None:
    """Refuse cards that are not in the pack or, with a real deck, are named too often."""
    in_pack = Counter(rules.pack)
    named = [card for card in cards if card.rank != UNKNOWN]
    real_deck = rules.draws == "deck"
    for rank, count in Counter(card.rank for card in named).items():
        if not in_pack[rank]:
            fix = "add --jokers" if rank == JOKER else "check the cards and the rules"
            raise InputError(f"the pack has no {rank}; {fix}")
        if real_deck and count > in_pack[rank]:
            raise InputError(
                f"the position has {count} cards of rank {rank}, and the pack has "
                f"{in_pack[rank]}; check the cards"
            )
    for card, count in Counter(card for card in named if card.suit).items():
        copies_per_suit = math.ceil(in_pack[card.rank] / _SUIT_COUNT)
        if real_deck and count > copies_per_suit:
            raise InputError(
                f"the position has {card.rank}{card.suit} {count} times; check the suits"
            )


def _check_card_count(in_stacks: int, in_stocks: int, rules: Rules) -> None:
    pack_size = len(rules.pack)
    if in_stacks >= pack_size:
        raise InputError(f"the stacks hold {in_stacks} cards, which leaves no stock; remove some")
    if in_stacks + in_stocks != pack_size:
        raise InputError(
            f"the stacks hold {in_stacks} cards and the stocks {in_stocks}, but the pack has "
            f"{pack_size}; make the stocks add up to {pack_size - in_stacks}"
        )


def _check_not_over(own_size: int, opponent_size: int, pending: int | None, rules: Rules) -> None:
    """Refuse an empty stock, unless the opponent's last card can still be called."""
    can_call_last_card = pending is not None and rules.caller == "opponent"
    if own_size == 0 or (opponent_size == 0 and not can_call_last_card):
        raise InputError("a stock is empty, so the game is over; give the position before that")
