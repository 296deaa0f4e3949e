"""Players that forget cards, or now and then play at random."""

import difflib
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from splunk_env.bots.baselines import Random
from splunk_env.bots.names import bot_kind, bot_options
from splunk_env.bots.notes import NewNotes, keeps_notes
from splunk_env.bots.protocol import Actions, Bot, digest, fingerprint_of, view_of_bot
from splunk_env.deals import derive_seed
from splunk_env.recall import UNSEEN, VALUES, Cards, Recall, pack_chances
from splunk_env.rules import Rules
from splunk_env.support.errors import InputError
from splunk_env.view import NO_CARD, View

OPTIONS = ("forget", "noise")


@dataclass(frozen=True)
class Fallible:
    """`bot`, forgetting a share `forget` of the cards and playing at random a share `noise`."""

    bot: Bot
    name: str
    forget: float = 0.0
    noise: float = 0.0

    def __post_init__(self) -> None:
        if self.forget and keeps_notes(self.bot) and self.view == "table":
            raise InputError(
                f'bot "{self.name}" remembers by its own notes, which forget cannot reach; '
                "leave that option out"
            )

    @property
    def view(self) -> str:
        return view_of_bot(self.bot)

    @property
    def fingerprint(self) -> str | None:
        own = fingerprint_of(self.bot)
        return own and digest(own, float(self.forget), float(self.noise))

    @property
    def new_notes(self) -> NewNotes | None:
        return getattr(self.bot, "new_notes", None)

    def act(self, view: View, rng: np.random.Generator, *notes_and_events: Any) -> Actions:
        actions = self.bot.act(forgetting(view, self.forget), rng, *notes_and_events)
        if not self.noise:
            return actions
        return np.where(rng.random(len(view)) < self.noise, Random().act(view, rng), actions)


def split_handicaps(name: str) -> tuple[str, dict[str, float]]:
    """A built-in's name without the options `forget` and `noise`, and those that it has."""
    ours: list[str] = []
    rest: list[str] = []
    for option in name.partition(":")[2].split(","):
        # A near miss counts, so that it is answered with the right spelling.
        key = option.partition("=")[0].strip().lower()
        (ours if difflib.get_close_matches(key, OPTIONS, cutoff=0.8) else rest).append(option)
    if not ours:
        return name, {}
    kind = bot_kind(name)
    options = bot_options(f"{kind}:{','.join(ours)}", OPTIONS)
    handicaps = {key: _share(name, key, value) for key, value in options.items()}
    return f"{kind}:{','.join(rest)}" if rest else kind, handicaps


def forgetting(view: View, share: float) -> View:
    """`view` with about `share` of its known cards back among the unseen. Top cards still show.

    Each card has a *lot* from 0 to 1, and is forgotten if that is below `share`. A bot keeps no
    state, so the lot is computed from known things that stay the same until the card moves: in a
    stock, the two cards beneath it; on the table, its stack and its height.
    """
    if view.recall is None or not share:
        return view
    lost_in_stock = _stock_lots(view.rules) < share
    recall = Recall(*(np.copy(array) for array in vars(view.recall).values()))

    def forget(cards: Cards, lost: NDArray[np.bool_]) -> None:
        places = np.nonzero(lost & (cards != UNSEEN))
        np.add.at(recall.unseen, (places[0], cards[places]), np.int32(1))
        cards[places] = UNSEEN

    for cards in (recall.stock, recall.opponent_stock):
        padded = np.concatenate([cards, np.full((len(cards), 2), UNSEEN, np.int8)], axis=1)
        forget(cards, lost_in_stock[cards, padded[:, 1:-1], padded[:, 2:]])
    laid = recall.stacks[:, :, : view.heights.max(initial=0)]
    places = np.arange(laid.shape[2])
    on_top = (places == view.heights[:, :, None] - 1) & (view.tops != NO_CARD)[:, :, None]
    forget(laid, (_table_lots(laid) < share) & ~on_top)
    return replace(view, recall=recall)


def _share(name: str, key: str, value: str) -> float:
    try:
        share = float(value)
    except ValueError:
        share = -1
    if not 0 <= share <= 1:
        raise InputError(f'bot "{name}": {key} must be a number from 0 to 1, as in {key}=0.25')
    return share


@cache
def _stock_lots(rules: Rules) -> NDArray[np.float64]:
    """A lot below 1 for a card and the two beneath it, `[12, 12, 12]`. Index -1 is for no card."""
    chances = pack_chances(rules)
    pairs = np.outer(chances, chances).ravel()
    lots = np.zeros((VALUES + 1,) * 3)
    for card in range(VALUES):
        # The pairs share out 0 to 1 by how common they are, so every value is forgotten as often.
        order = sorted(range(len(pairs)), key=lambda pair: derive_seed("forget", card, pair))
        middles = np.empty_like(pairs)
        middles[order] = np.cumsum(pairs[order]) - pairs[order] / 2
        lots[card, :-1, :-1] = (middles * (pairs > 0)).reshape(VALUES, VALUES)
    # The last two cards are forgotten only if they would be whatever came beneath them, so that
    # picking up a stack brings nothing back.
    lots[:, :, -1] = lots.max(axis=2)
    lots[:, -1, :] = lots.max(axis=(1, 2))[:, None]
    return lots


def _table_lots(cards: Cards) -> NDArray[np.float64]:
    """A lot below 1 for each card of the stacks `[B, S, any]`, spread evenly over the stacks."""
    _, stacks, height = cards.shape
    by_place = (np.arange(stacks)[:, None] + 0.5) / stacks + np.arange(height) * 2**0.5
    lots: NDArray[np.float64] = (by_place + cards * 5**0.5) % 1
    return lots
