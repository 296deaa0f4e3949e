"""Which remembered cards a judge's choice depends on.

The method is ablation: forget one card, ask the judge again, and see how much of the chosen
action's lead is left.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from splunk_agents.judges import Judge
from splunk_env.recall import UNSEEN, GameRecall
from splunk_env.view import GameView, View

Pile = Literal["stock", "opponent_stock", "bases"]
"""A field of `GameRecall` that lists face-down cards."""

STOCK_DEPTH = 4
"""How many cards from the top of each stock are considered."""

_STOCKS: tuple[Pile, ...] = ("stock", "opponent_stock")
_MAX_DECIDING_CARDS = 3


class CardLocation(NamedTuple):
    """Where a face-down card lies.

    Attributes:
        pile: The player's own stock, the opponent's stock, or the bases of the stacks.
        offset: In a stock, how many cards lie above it. For a base, the number of its stack.
    """

    pile: Pile
    offset: int


def known_cards(view: GameView) -> list[CardLocation]:
    """The known face-down cards that will soon matter, the most urgent first.

    The order is both next cards, then the bases, and then the deeper cards of the stocks.
    """
    recall = view.recall
    if recall is None:
        return []
    locations = [CardLocation(stock, 0) for stock in _STOCKS]
    if view.rules.bases == "down":
        locations += [CardLocation("bases", stack) for stack in range(view.rules.stacks)]
    for depth in range(1, STOCK_DEPTH):
        locations += [CardLocation(stock, depth) for stock in _STOCKS]
    return [location for location in locations if _is_known(recall, location)]


def deciding_cards(view: GameView, action: int, judge: Judge) -> list[CardLocation]:
    """Up to three known cards, without any one of which `action` loses over half of its lead.

    The lead is the action's win chance minus that of the best other action. The cards below
    `STOCK_DEPTH` are forgotten throughout, because a single forgotten card could be deduced from
    all the others.
    """
    known = known_cards(view)
    views = [remembering_only(view, known)]
    views += [remembering_only(view, set(known) - {forgotten}) for forgotten in known]
    chances = judge.win_chances(View.of(views))
    leads = chances[:, action] - np.nanmax(np.delete(chances, action, axis=1), axis=1)
    full_lead = leads[0]
    leads_without_card = leads[1:]
    if full_lead <= 0:
        return []
    most_needed_first = np.argsort(leads_without_card, kind="stable")
    deciding = [card for card in most_needed_first if leads_without_card[card] < full_lead / 2]
    return [known[card] for card in sorted(deciding[:_MAX_DECIDING_CARDS])]


def remembering_only(view: GameView, kept: Collection[CardLocation]) -> GameView:
    """The recall view of a player who has forgotten every face-down card except those `kept`."""
    recall = view.recall
    assert recall is not None

    def after_forgetting(pile: Pile) -> list[int]:
        cards = enumerate(getattr(recall, pile))
        return [card if CardLocation(pile, offset) in kept else UNSEEN for offset, card in cards]

    stacks: Sequence[tuple[int, ...]] = recall.stacks
    if view.rules.bases == "down":
        pairs = zip(after_forgetting("bases"), stacks, strict=True)
        stacks = [(base, *stack[1:]) if stack else () for base, stack in pairs]
    stock = after_forgetting("stock")
    opponent_stock = after_forgetting("opponent_stock")
    return replace(view, recall=GameRecall.of(view.rules, stock, opponent_stock, stacks))


def _is_known(recall: GameRecall, location: CardLocation) -> bool:
    cards = getattr(recall, location.pile)
    return location.offset < len(cards) and cards[location.offset] != UNSEEN
