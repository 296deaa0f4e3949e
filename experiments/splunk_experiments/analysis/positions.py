"""Positions as people type them."""

import re
from collections import Counter
from collections.abc import Sequence

from splunk_env.cards import JOKER, POINTS, UNKNOWN, points
from splunk_env.recall import UNSEEN, GameRecall
from splunk_env.rules import Rules
from splunk_env.support.errors import InputError, check_integer, located, shown
from splunk_env.view import NO_CARD, PLACING, GameView

_SUITS = str.maketrans("♠♤♥♡♦♢♣♧", "SSHHDDCC", "\ufe0e\ufe0f")
_SPELLINGS = {"10": "T", "JOKER": JOKER}
_RANK = "JOKER|10|[2-9TJQKA*?]"
_CARD = re.compile(f"({_RANK})([SHDC]?)")
_SUIT_FIRST = re.compile(f"([SHDC])({_RANK})")


def read_position(
    stacks: Sequence[str],
    stocks: Sequence[int],
    pending: int | None,
    rules: Rules,
    view: str = "table",
    coming: Sequence[str] = ("", ""),
) -> GameView:
    """The view of whoever acts, whose stock comes first. An impossible position is refused.

    `coming` has the first cards of each stock. Only a recall `view` can hold those, or a base
    that lies face down.
    """
    if isinstance(stacks, str) or not isinstance(stacks, Sequence) or len(stacks) != rules.stacks:
        raise InputError(f"these rules have {rules.stacks} stacks; give the cards of each of them")
    if not isinstance(stocks, Sequence) or len(stocks) != 2:
        raise InputError(f"stocks must be two sizes, yours first, not {shown(stocks)}")
    mine, theirs = (check_integer("a stock", size, 0, len(rules.pack)) for size in stocks)
    if pending is not None:
        pending = check_integer("pending", pending, 0, rules.stacks - 1)

    cards, ranks, in_stocks = [], [], []
    for stack, text in enumerate(stacks):
        with located(f"stack {stack}"):
            typed = read_cards(text)
            cards += typed
            ranks.append("".join(card[0] for card in typed))
            _check_stack(ranks[-1], stack == pending, rules)
            if rules.bases == "down":
                _check_can_remember(typed[:1], view, rules, "start the stack with ? for its base")
    for whose, text, size in zip(("your", "their"), coming, (mine, theirs), strict=True):
        with located(f"{whose} next cards"):
            in_stocks.append(typed := read_cards(text))
            _check_can_remember(typed, view, rules, "leave them out")
            if len(typed) > size:
                raise InputError(f"{len(typed)} are listed for a stock of {size}; list fewer")
    _check_cards([*cards, *in_stocks[0], *in_stocks[1]], rules)
    _check_sizes(len(cards), mine + theirs, rules)
    last_card_awaits = pending is not None and rules.caller == "opponent"
    if not mine or not (theirs or last_card_awaits):
        raise InputError("a stock is empty, so the game is over; give the position before that")

    faces, recall = [stack[rules.bases == "down" :] for stack in ranks], None
    if view == "recall":
        own, other = _pile(in_stocks[0], mine, rules), _pile(in_stocks[1], theirs, rules)
        recall = GameRecall.of(rules, own, other, [_pile(s, len(s), rules) for s in ranks])
    return GameView(
        totals=tuple(map(points, faces)),
        tops=tuple(POINTS[stack[-1]] if stack else NO_CARD for stack in faces),
        heights=tuple(map(len, ranks)),
        stock=mine,
        opponent_stock=theirs,
        pending=PLACING if pending is None else pending,
        turns_left=rules.max_turns,
        rules=rules,
        recall=recall,
    )


def _pile(cards: Sequence[str], size: int, rules: Rules) -> list[int]:
    """A pile of `size` that starts with `cards`, as a recall lists it."""
    known = POINTS if rules.draws == "deck" else {}
    return [known.get(card[0], UNSEEN) for card in cards] + [UNSEEN] * (size - len(cards))


def read_cards(text: object) -> list[str]:
    """Each card as its rank, and then its suit's letter if it has one: `10♥, k` is `TH`, `K`."""
    if not isinstance(text, str):
        raise InputError(f'give the cards as text, such as "K 5", not {shown(text)}')
    cards = []
    for typed in [] if text.strip() == "-" else re.findall(r"[^\s,;]+", text):
        word = typed.upper().translate(_SUITS)
        if swapped := _SUIT_FIRST.fullmatch(word):
            word = swapped[2] + swapped[1]
        if _CARD.sub("", word):
            raise InputError(
                f"{shown(typed)} is no card; use A, 2 to 10, J, Q or K with or without a suit, "
                "* for a joker, and ? for a card that you do not know"
            )
        cards += [_SPELLINGS.get(rank, rank) + suit for rank, suit in _CARD.findall(word)]
    return cards


def _check_stack(ranks: str, pending: bool, rules: Rules) -> None:
    new_base = rules.after_call == "new_base"
    if new_base and not ranks:
        raise InputError("it is empty, but under these rules a stack always has a base; give it")
    if rules.bases == "up" and UNKNOWN in ranks:
        raise InputError("every card lies face up under these rules; name it, or use other rules")
    if UNKNOWN in ranks[1:]:
        raise InputError("only the base lies face down; list it first, and name the other cards")
    if pending and len(ranks) <= new_base:
        raise InputError("it cannot await a call, as no card has been placed on it; add that card")


def _check_can_remember(cards: list[str], view: str, rules: Rules, fix: str) -> None:
    """Refuse to be told of face-down cards that would then be ignored."""
    if all(card[0] == UNKNOWN for card in cards):
        return
    if rules.draws != "deck":
        raise InputError(f"with independent draws no face-down card can be known; {fix}")
    if view != "recall":
        raise InputError(
            f"this judge would ignore a card that lies face down; {fix}, or add --judge td "
            '(judge="td"), which remembers'
        )


def _check_cards(cards: list[str], rules: Rules) -> None:
    pack, seen = Counter(rules.pack), [card for card in cards if card[0] != UNKNOWN]
    for rank, count in Counter(card[0] for card in seen).items():
        if not pack[rank]:
            fix = "add --jokers" if rank == JOKER else "check the cards and the rules"
            raise InputError(f"the pack has no {rank}; {fix}")
        if rules.draws == "deck" and count > pack[rank]:
            raise InputError(
                f"the position has {count} cards of rank {rank}, and the pack has {pack[rank]}; "
                "check the cards"
            )
    for card, count in Counter(card for card in seen if len(card) > 1).items():
        if rules.draws == "deck" and count > -(-pack[card[0]] // 4):
            raise InputError(f"the position has {card} {count} times; check the suits")


def _check_sizes(in_stacks: int, in_stocks: int, rules: Rules) -> None:
    if in_stacks >= len(rules.pack):
        raise InputError(f"the stacks hold {in_stacks} cards, which leaves no stock; remove some")
    if in_stacks + in_stocks != len(rules.pack):
        raise InputError(
            f"the stacks hold {in_stacks} cards and the stocks {in_stocks}, but the pack has "
            f"{len(rules.pack)}; make the stocks add up to {len(rules.pack) - in_stacks}"
        )
