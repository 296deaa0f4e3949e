"""Describing a move in words, for the terminal and the replay page."""

from collections.abc import Sequence

from splunk_env.cards import JOKER, POINTS, UNKNOWN, points
from splunk_env.events import Call, Event
from splunk_env.game import Game
from splunk_env.render.scene import card_label
from splunk_env.rules import Rules

_CARD_NAMES = {
    JOKER: "a joker",
    "A": "an ace",
    "8": "an 8",
    "J": "a jack",
    "Q": "a queen",
    "K": "a king",
}


def narrated_step(game: Game, action: int, names: Sequence[str]) -> str:
    """Play `action`, and describe what both players saw. `names` has a name for each seat."""
    return narration(game.step(action), game, names)


def narration(event: Event, game: Game, names: Sequence[str]) -> str:
    """Describe `event`, which must be the latest step of `game`."""
    name = names[event.seat]
    if event.call:
        outcome = _outcome_in_words(event.call, game.rules, names)
        return f'{name} called "over {game.rules.limit}" on stack {event.stack}. {outcome}'
    if event.card == UNKNOWN:
        return f"{name} laid a card face down on stack {event.stack}."
    if event.card:
        total = game.scene().totals[event.stack]
        return f"{name} put {card_in_words(event.card)} on stack {event.stack}, making {total}."
    return f"{name} passed."


def count_in_words(cards: int) -> str:
    """Return a number of cards in words, as in `1 card` and `2 cards`."""
    return "1 card" if cards == 1 else f"{cards} cards"


def card_in_words(rank: str) -> str:
    """Return a card's name with its article, as in `a 7` and `an ace`."""
    return _CARD_NAMES.get(rank, f"a {card_label(rank)}")


def _outcome_in_words(call: Call, rules: Rules, names: Sequence[str]) -> str:
    sentences = []
    if rules.bases == "down":
        sentences.append(f"The base was {card_in_words(call.cards[0])}.")
    sentences.append(f"It held {_sum_in_words(call.cards)}: {'right' if call.right else 'wrong'}!")
    sentences.append(f"{names[call.loser]} picked up {count_in_words(len(call.cards))}.")
    if call.new_base:
        sentences.append(f"{names[1 - call.loser]} laid a new base.")
    return " ".join(sentences)


def _sum_in_words(cards: str) -> str:
    """Return the points of `cards` as a sum, as in `3+1+2 = 6`."""
    terms = "+".join(str(POINTS[rank]) for rank in cards)
    return terms if len(cards) == 1 else f"{terms} = {points(cards)}"
