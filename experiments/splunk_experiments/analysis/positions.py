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
) -> GameView:
    """The view of whoever acts, whose stock comes first. An impossible position is refused."""
    if isinstance(stacks, str) or not isinstance(stacks, Sequence) or len(stacks) != rules.stacks:
        raise InputError(f"these rules have {rules.stacks} stacks; give the cards of each of them")
    if not isinstance(stocks, Sequence) or len(stocks) != 2:
        raise InputError(f"stocks must be two sizes, yours first, not {shown(stocks)}")
    mine, theirs = (check_integer("a stock", size, 0, len(rules.pack)) for size in stocks)
    if pending is not None:
        pending = check_integer("pending", pending, 0, rules.stacks - 1)

    cards, ranks = [], []
    for stack, text in enumerate(stacks):
        with located(f"stack {stack}"):
            typed = read_cards(text)
            cards += typed
            ranks.append("".join(card[0] for card in typed))
            _check_stack(ranks[-1], stack == pending, rules)
    _check_pack(cards, mine + theirs, rules)
    last_card_awaits = pending is not None and rules.caller == "opponent"
    if not mine or not (theirs or last_card_awaits):
        raise InputError("a stock is empty, so the game is over; give the position before that")

    faces = [stack.lstrip(UNKNOWN) for stack in ranks]
    return GameView(
        totals=tuple(map(points, faces)),
        tops=tuple(POINTS[stack[-1]] if stack else NO_CARD for stack in faces),
        heights=tuple(map(len, ranks)),
        stock=mine,
        opponent_stock=theirs,
        pending=PLACING if pending is None else pending,
        turns_left=rules.max_turns,
        rules=rules,
        recall=_recall(ranks, mine, theirs, rules) if view == "recall" else None,
    )


def _recall(stacks: list[str], mine: int, theirs: int, rules: Rules) -> GameRecall:
    """The recall of someone who knows only the cards that lie face up."""
    known = POINTS if rules.draws == "deck" else {}
    piles = [[known.get(rank, UNSEEN) for rank in stack] for stack in stacks]
    return GameRecall.of(rules, [UNSEEN] * mine, [UNSEEN] * theirs, piles)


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
                "* for a joker, and ? for a face-down base"
            )
        cards += [_SPELLINGS.get(rank, rank) + suit for rank, suit in _CARD.findall(word)]
    return cards


def _check_stack(ranks: str, pending: bool, rules: Rules) -> None:
    new_base = rules.after_call == "new_base"
    if new_base and not ranks:
        raise InputError("it is empty, but under these rules a stack always has a base; give it")
    if rules.bases == "up" and UNKNOWN in ranks:
        raise InputError("every card lies face up under these rules; name it, or use other rules")
    if rules.bases == "down" and ranks and not ranks.startswith(UNKNOWN):
        raise InputError("its base lies face down under these rules; start the stack with ?")
    if UNKNOWN in ranks[1:]:
        raise InputError("only the base lies face down; list it first, and name the other cards")
    if pending and len(ranks) <= new_base:
        raise InputError("it cannot await a call, as no card has been placed on it; add that card")


def _check_pack(cards: list[str], in_stocks: int, rules: Rules) -> None:
    pack, seen = Counter(rules.pack), [card for card in cards if card[0] != UNKNOWN]
    for rank, count in Counter(card[0] for card in seen).items():
        if not pack[rank]:
            fix = "add --jokers" if rank == JOKER else "check the cards and the rules"
            raise InputError(f"the pack has no {rank}; {fix}")
        if rules.draws == "deck" and count > pack[rank]:
            raise InputError(
                f"the stacks show {count} cards of rank {rank}, and the pack has {pack[rank]}; "
                "check the cards"
            )
    for card, count in Counter(card for card in seen if len(card) > 1).items():
        if rules.draws == "deck" and count > -(-pack[card[0]] // 4):
            raise InputError(f"the stacks show {card} {count} times; check the suits")
    if len(cards) >= len(rules.pack):
        raise InputError(f"the stacks hold {len(cards)} cards, which leaves no stock; remove some")
    if len(cards) + in_stocks != len(rules.pack):
        raise InputError(
            f"the stacks hold {len(cards)} cards and the stocks {in_stocks}, but the pack has "
            f"{len(rules.pack)}; make the stocks add up to {len(rules.pack) - len(cards)}"
        )
