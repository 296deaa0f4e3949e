"""The one record that a search reads its rules and its estimate from, and plays its moves on.

The *estimate* values a position at the horizon, in cards. Most of it is the placer's lead, where a
card weighs its *burden*: about 1, and less for a card that is good to hold. The rest is what the
next cards could win or lose on the stacks. A stack's *stake* is its height plus `extra_stake`,
and a card's *prize* there is the stake times its chance of taking the stack over the limit. Where
the opponent calls, prizes are negative.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from splunk_env.cards import MOST_POINTS
from splunk_env.recall import UNSEEN, VALUES, pack_chances
from splunk_env.rules import Rules

WORD = 16
"""A pile's *word* holds this many of its first cards, four bits each and the first lowest.

Turning a card is then a shift, and so is picking up a stack.
"""

UNKNOWN = UNSEEN & 15
"""A card that is not known, in a word."""

DEEPEST = WORD - 3
"""In d turns a player turns at most d + 1 cards, and the estimate looks at two more."""

TOTALS = 102
"""Totals from 101 up are all over any limit, so the estimate tells this many apart."""


class Weights(NamedTuple):
    """The terms of the estimate."""

    tempo: float  # for being the placer
    extra_stake: float
    now: float  # per best prize of the placer's top card
    then: float  # per best prize of their second card
    either: float  # per the better of those two
    reply: float  # per best prize of the other's top card, if the placer's best is nothing
    second_reply: float  # per its second-best prize
    spread: float  # per stack that the other's top card takes over, less the placer's
    top_burden: float  # per burden of the placer's top card, less the other's
    slope: float  # of burden, from a joker to a ten
    curve: float  # of burden, about the middle values


_Table = dict[tuple[str, str], tuple[float, ...]]

# By `caller` and `after_call`. Tuned by self-play with the usual deck, limit and stacks.
_WEIGHTS: _Table = {
    ("placer", "new_base"): (0.25, 1.2, 0.5, 0.15, 0.63, -0.04, -0.45, -0.14, 0.45, -0.44, -1.2),
    ("opponent", "new_base"): (0.5, 0.3, 1.36, 0.1, 0.2, -0.34, -0.22, 0.13, 0.65, 1.85, -1.9),
    ("placer", "empty"): (0.33, 0.55, 0.61, 0, 0.14, -0.5, -0.41, -0.13, 0.41, -0.82, -0.06),
    ("opponent", "empty"): (0.57, 0.48, 0.98, 0.05, 0.12, -0.33, -0.1, 0.22, 0.7, 1.09, -0.91),
}
# The same for a search that knows neither player's next card, tuned with independent draws.
_BLIND_WEIGHTS: _Table = {
    ("placer", "new_base"): (0.41, 1.54, 0.58, 0, 0, 0.12, -0.23, 0, 0, 0, 0),
    ("opponent", "new_base"): (0.32, 1.11, 0.39, 0, 0, -0.12, 0.03, 0, 0, 0, 0),
    ("placer", "empty"): (0.5, 2.35, 0.55, 0, 0, -0.1, 0.1, 0, 0, 0, 0),
    ("opponent", "empty"): (0.63, 0.69, 0.54, 0, 0, -0.19, -0.06, 0, 0, 0, 0),
}

WORKSPACE = np.dtype(
    [
        *[(name, "i8") for name in ("stacks", "limit")],
        *[(name, "?") for name in ("bases_down", "opponent_calls", "new_base", "from_deck")],
        # The stacks as the search has left them. `rows` and `stakes` follow from the others.
        *[(name, "u8", (8,)) for name in ("cards", "rows")],
        *[(name, "i8", (8,)) for name in ("heights", "totals", "merits")],
        *[(name, "f8", (8,)) for name in ("burdens", "stakes")],
        ("unseen", "i8", (VALUES,)),
        ("prunes", "?"),
        *[(name, "i8") for name in ("nodes", "budget", "drawn_at")],
        *[(name, "f8") for name in (*Weights._fields, "sign", "scale")],
        ("burden_of", "f8", (16,)),  # by card
        ("over", "f8", (2 * TOTALS, 16)),  # by a stack's row and a card: see `_chances_over`
    ],
    align=True,
)


@cache
def workspaces(rules: Rules) -> NDArray[Any]:
    """The usual `WORKSPACE` for these rules and the blind one, `[2]`, to be copied before use."""
    both = np.zeros(2, WORKSPACE)
    for record, weights in zip(both, (_WEIGHTS, _BLIND_WEIGHTS), strict=True):
        _prepare(record, rules, Weights(*weights[rules.caller, rules.after_call]))
    return both


def _prepare(record: Any, rules: Rules, weights: Weights) -> None:
    chances = pack_chances(rules)
    fields = weights._asdict() | {
        "stacks": rules.stacks,
        "limit": rules.limit,
        "bases_down": rules.bases == "down",
        "opponent_calls": rules.caller == "opponent",
        "new_base": rules.after_call == "new_base",
        "from_deck": rules.draws == "deck",
        "sign": 1 if rules.caller == "placer" else -1,
        "scale": 1 / (len(rules.pack) + 8),
        "burden_of": 1,
        "over": _chances_over(rules.limit, chances),
    }
    for name, value in fields.items():
        record[name] = value
    if rules.draws == "deck":
        points = np.arange(VALUES) / MOST_POINTS
        burdens = weights.slope * points + weights.curve * (points - 0.55) ** 2
        record["burden_of"][:VALUES] += burdens - burdens @ chances


def _chances_over(limit: int, chances: NDArray[np.float64]) -> NDArray[np.float64]:
    """The chance that each card takes a stack over, `[2 * TOTALS, 16]`.

    A stack's row is its total, plus `TOTALS` if that lacks its base. Here a card that is not known
    is a draw from the whole pack.
    """
    over = np.zeros((2, TOTALS, 16))
    for card, alone in [*enumerate(np.eye(VALUES)), (UNKNOWN, chances)]:
        for half, added in zip(over, (alone, np.convolve(alone, chances)), strict=True):
            half[:, card] = (np.arange(TOTALS)[:, None] + np.arange(len(added)) > limit) @ added
    return over.reshape(-1, 16)
