"""A move in words."""

from collections.abc import Sequence

from splunk_env.cards import JOKER, POINTS, UNKNOWN, points
from splunk_env.events import Event
from splunk_env.game import Game
from splunk_env.render.scene import card_label


def narrated_step(game: Game, action: int, names: Sequence[str]) -> str:
    """Play `action`, and say what both players saw. `names` are by seat."""
    return narration(game.step(action), game, names)


def narration(event: Event, game: Game, names: Sequence[str]) -> str:
    """The step that `game` has just made, in words."""
    rules, (seat, stack, card, call) = game.rules, event
    if card == UNKNOWN:
        return f"{names[seat]} laid a card face down on stack {stack}."
    if card:
        total = game.scene().totals[stack]
        return f"{names[seat]} put {card_in_words(card)} on stack {stack}, making {total}."
    if not call:
        return f"{names[seat]} passed."

    cards = call.cards
    base = f"The base was {card_in_words(cards[0])}. " if rules.bases == "down" else ""
    summed = "+".join(str(POINTS[card]) for card in cards) + " = " if len(cards) > 1 else ""
    laid = f" {names[1 - call.loser]} laid a new base." if call.new_base else ""
    return (
        f'{names[seat]} called "over {rules.limit}" on stack {stack}. {base}'
        f"It held {summed}{points(cards)}: {'right' if call.right else 'wrong'}! "
        f"{names[call.loser]} picked up {count_in_words(len(cards))}.{laid}"
    )


def count_in_words(cards: int) -> str:
    """A number of cards, as in `1 card` and `2 cards`."""
    return f"{cards} card{'s' * (cards != 1)}"


def card_in_words(rank: str) -> str:
    """A card, as in `a 7` and `an ace`."""
    names = {"A": "an ace", "8": "an 8", "J": "a jack", "Q": "a queen", "K": "a king"}
    return "a joker" if rank == JOKER else names.get(rank, f"a {card_label(rank)}")
