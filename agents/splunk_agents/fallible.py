"""The handicaps `forget` and `noise`, which make a bot forget cards or sometimes play at random.

Noise is simply an epsilon-greedy policy. Forgetting is harder, because a bot keeps no state, yet a
card that is forgotten on one move must still be forgotten on the next. So each known card gets a
*retention* from 0 to 1, and is forgotten if that is below `forget`. The retention looks random, but
it is a fixed function of things that stay the same until the card moves:

- in a stock, the card's points and those of the two cards beneath it;
- on the table, the card's points, its stack and its place in that stack.
"""

import difflib
import math
import warnings
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from splunk_env.bots.baselines import Random
from splunk_env.bots.names import bot_kind, bot_options
from splunk_env.bots.notes import NewNotes, keeps_notes
from splunk_env.bots.probabilities import probabilities_of
from splunk_env.bots.protocol import (
    Actions,
    Bot,
    Probabilities,
    digest,
    fingerprint_of,
    view_of_bot,
)
from splunk_env.deals import derive_seed
from splunk_env.recall import UNSEEN, VALUES, Cards, Recall, pack_chances
from splunk_env.rules import Rules
from splunk_env.support.arrays import Flags
from splunk_env.support.errors import InputError
from splunk_env.view import NO_CARD, Ints, View

HANDICAPS = ("forget", "noise")


@dataclass(frozen=True)
class Fallible:
    """A bot with handicaps.

    Attributes:
        bot: The bot without them.
        name: What results and records call it.
        forget: The share of the known cards that it forgets.
        noise: The probability that it plays a random legal action in place of its own.
    """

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
        if self.forget and not getattr(self.bot, "can_forget", True):
            raise InputError(
                f'bot "{self.name}" looks its moves up by the known cards, so it cannot forget; '
                "weaken it with noise, or use search:forget=..."
            )

    @property
    def view(self) -> str:
        return view_of_bot(self.bot)

    @property
    def fingerprint(self) -> str | None:
        inner_fingerprint = fingerprint_of(self.bot)
        if not inner_fingerprint:
            return None
        return digest(inner_fingerprint, float(self.forget), float(self.noise))

    @property
    def new_notes(self) -> NewNotes | None:
        return getattr(self.bot, "new_notes", None)

    def act(self, view: View, rng: np.random.Generator, *notes_and_events: Any) -> Actions:
        actions = self.bot.act(forgetting(view, self.forget), rng, *notes_and_events)
        if not self.noise:
            return actions
        plays_at_random = rng.random(len(view)) < self.noise
        return np.where(plays_at_random, Random().act(view, rng), actions)

    def action_probabilities(self, view: View) -> Probabilities:
        at_random = Random().action_probabilities(view)
        if self.noise == 1:
            return at_random
        own = probabilities_of(self.bot, forgetting(view, self.forget))
        return (1 - self.noise) * own + self.noise * at_random


def split_handicaps(name: str) -> tuple[str, dict[str, float]]:
    """Take the handicaps out of a bot's name.

    For example, `td:noise=0.1,depth=2` gives `("td:depth=2", {"noise": 0.1})`.
    """
    handicap_options = []
    other_options = []
    for option in name.partition(":")[2].split(","):
        key = option.partition("=")[0].strip().lower()
        # A near miss is counted as a handicap, so that its error suggests the right spelling.
        if difflib.get_close_matches(key, HANDICAPS, cutoff=0.8):
            handicap_options.append(option)
        else:
            other_options.append(option)
    if not handicap_options:
        return name, {}

    kind = bot_kind(name)
    texts = bot_options(f"{kind}:{','.join(handicap_options)}", HANDICAPS)
    handicaps = {key: _parse_handicap(name, key, text) for key, text in texts.items()}
    plain_name = f"{kind}:{','.join(other_options)}" if other_options else kind
    return plain_name, handicaps


def with_handicaps(bot: Bot, name: str, handicaps: dict[str, float]) -> Bot:
    """Give `bot` the handicaps that `split_handicaps` found in `name`, if there are any."""
    if not handicaps:
        return bot
    fallible = Fallible(bot, name, **handicaps)
    if fallible.forget and fallible.view == "table":
        warnings.warn(
            f'bot "{name}": forget has no effect, because this bot remembers no cards; '
            "leave that option out",
            stacklevel=4,
        )
    return fallible


def forgetting(view: View, share: float) -> View:
    """Return `view` with about `share` of its known cards put back among the unseen.

    The top card of a stack is in plain sight, so it is never forgotten.
    """
    if view.recall is None or not share:
        return view
    recall = Recall(*(np.copy(array) for array in vars(view.recall).values()))

    for stock in (recall.stock, recall.opponent_stock):
        _forget(stock, _stock_retentions(stock, view.rules) < share, recall.unseen)

    stacks = recall.stacks[:, :, : view.heights.max(initial=0)]
    is_last = np.arange(stacks.shape[2]) == view.heights[:, :, None] - 1
    is_showing = is_last & (view.tops != NO_CARD)[:, :, None]
    _forget(stacks, (_stack_retentions(stacks) < share) & ~is_showing, recall.unseen)
    return replace(view, recall=recall)


def _parse_handicap(name: str, key: str, text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not 0 <= number <= 1:
        raise InputError(f'bot "{name}": {key} must be a number from 0 to 1, as in {key}=0.25')
    return number


def _forget(cards: Cards, is_forgotten: Flags, unseen: Ints) -> None:
    """In place, erase some of `cards`, `[B, ...]`, and count them in `unseen`, `[B, 11]`."""
    places = np.nonzero(is_forgotten & (cards != UNSEEN))
    games = places[0]
    np.add.at(unseen, (games, cards[places]), np.int32(1))
    cards[places] = UNSEEN


def _stock_retentions(stock: Cards, rules: Rules) -> NDArray[np.float64]:
    """The retention of each card of `stock`, `[B, N]`."""
    padding = np.full((len(stock), 2), UNSEEN, np.int8)
    padded = np.concatenate([stock, padding], axis=1)
    one_beneath = padded[:, 1:-1]
    two_beneath = padded[:, 2:]
    retentions: NDArray[np.float64] = _retentions_by_triple(rules)[stock, one_beneath, two_beneath]
    return retentions


@cache
def _retentions_by_triple(rules: Rules) -> NDArray[np.float64]:
    """The retention of a card in a stock, by its points and those of the two cards beneath it.

    The array is `[12, 12, 12]`, and the index -1 stands for no card.
    """
    card_probabilities = pack_chances(rules)
    pair_probabilities = np.outer(card_probabilities, card_probabilities).ravel()
    num_pairs = len(pair_probabilities)
    retentions = np.zeros((VALUES + 1, VALUES + 1, VALUES + 1))
    for card in range(VALUES):
        # The pairs divide the range from 0 to 1 in a scrambled order, each taking an interval as
        # long as its probability. So retentions are uniform, and every card is forgotten as often.
        order = sorted(range(num_pairs), key=lambda pair: derive_seed("forget", card, pair))
        lengths = pair_probabilities[order]
        midpoints = np.empty(num_pairs)
        midpoints[order] = np.cumsum(lengths) - lengths / 2
        midpoints[pair_probabilities == 0] = 0
        retentions[card, :-1, :-1] = midpoints.reshape(VALUES, VALUES)

    # A stock's last two cards are forgotten only if they would be whatever came beneath them.
    # Otherwise picking up a stack could bring a forgotten card back.
    retentions[:, :, -1] = retentions.max(axis=2)
    retentions[:, -1, :] = retentions.max(axis=(1, 2))[:, None]
    return retentions


def _stack_retentions(stacks: Cards) -> NDArray[np.float64]:
    """The retention of each card of `stacks`, `[B, S, height]`.

    Multiples of an irrational number, modulo 1, spread evenly between 0 and 1 (a Weyl sequence).
    """
    _, num_stacks, height = stacks.shape
    by_stack = (np.arange(num_stacks)[:, None] + 0.5) / num_stacks
    by_place = np.arange(height) * 2**0.5
    by_points = stacks * 5**0.5
    retentions: NDArray[np.float64] = (by_stack + by_place + by_points) % 1
    return retentions
