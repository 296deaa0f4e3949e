"""The rules, and each move, in words."""

from collections.abc import Sequence

from splunk_env.cards import JOKER, POINTS, points
from splunk_env.game import Game
from splunk_env.render.scene import card_label
from splunk_env.rules import Rules
from splunk_env.view import PLACING, GameView


def narrated_step(game: Game, action: int, names: Sequence[str]) -> str:
    """Play `action`, and say what both players saw. `names` are by seat."""
    rules, seat, stack, stacks = game.rules, game.player, game.pending, game.stacks
    cards_before = len(game.stocks[seat])
    game.step(action)
    if action < rules.stacks:
        if rules.bases == "down" and not stacks[action]:
            return f"{names[seat]} laid a card face down on stack {action}."
        card, total = _named(game.stacks[action][-1]), game.scene().totals[action]
        return f"{names[seat]} put {card} on stack {action}, making {total}."
    if action == rules.pass_action:
        return f"{names[seat]} passed."

    cards, right = stacks[stack], len(game.stocks[seat]) <= cards_before
    base = f"The base was {_named(cards[0])}. " if rules.bases == "down" else ""
    summed = "+".join(str(POINTS[card]) for card in cards) + " = " if len(cards) > 1 else ""
    winner = seat if right else 1 - seat
    laid = f" {names[winner]} laid a new base." if game.stacks[stack] else ""
    return (
        f'{names[seat]} called "over {rules.limit}" on stack {stack}. {base}'
        f"It held {summed}{points(cards)}: {'right' if right else 'wrong'}! "
        f"{names[1 - winner]} picked up {_count(len(cards))}.{laid}"
    )


def rules_in_brief(rules: Rules) -> list[str]:
    """What a newcomer must know, as paragraphs."""
    caller = "whoever placed it" if rules.caller == "placer" else "the other player"
    jokers = ". A joker (*) counts 0" if JOKER in rules.pack else ""
    bases = " A stack's face-down base (?) counts too." if rules.bases == "down" else ""
    after = " Whoever picks up places next." if rules.after_call == "new_base" else ""
    return [
        "Be the first to run out of cards. On your turn, pick a stack: the top card of your "
        f'stock goes on it, unseen until it lands. Then {caller} may call "over {rules.limit}". '
        f"If the stack is over {rules.limit}, the caller's opponent picks it all up. "
        f"If it is not, the caller does.{after}",
        f"An ace counts 1, and J, Q and K count 10{jokers}.{bases}",
    ]


def question(view: GameView) -> str:
    """What the person is to decide."""
    rules = view.rules
    if view.pending == PLACING:
        return "Which stack gets your next card?"
    stake = _count(view.heights[view.pending])
    return (
        f'Call "over {rules.limit}" on stack {view.pending}? '
        f"Right: the opponent takes {stake}. Wrong: you do."
    )


def _named(rank: str) -> str:
    names = {"A": "an ace", "8": "an 8", "J": "a jack", "Q": "a queen", "K": "a king"}
    return "a joker" if rank == JOKER else names.get(rank, f"a {card_label(rank)}")


def _count(cards: int) -> str:
    return f"{cards} card{'s' * (cards != 1)}"
