"""The formula by which `search` values a position at the horizon.

Most of it is the placer's lead, where a card's burden is about 1, and less if it is good to hold.
The rest is what the next cards could win or lose on the stacks. A stack's *stake* is its height
plus `extra_stake`, and a card's *prize* there is the stake times its chance of taking the stack
over the limit. Where the opponent calls, prizes are negative.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from splunk_agents.search.position import BITS, CARD, TOTALS, UNKNOWN, Record, Sides
from splunk_env.cards import MOST_POINTS
from splunk_env.recall import VALUES, pack_chances
from splunk_env.rules import LARGEST_PACK, Rules
from splunk_env.support.compiling import inlined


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


_ByRules = dict[tuple[str, str], tuple[float, ...]]

# By `caller` and `after_call`. Tuned by self-play with the usual deck, limit and stacks.
_WEIGHTS: _ByRules = {
    ("placer", "new_base"): (0.25, 1.2, 0.5, 0.15, 0.63, -0.04, -0.45, -0.14, 0.45, -0.44, -1.2),
    ("opponent", "new_base"): (0.5, 0.3, 1.36, 0.1, 0.2, -0.34, -0.22, 0.13, 0.65, 1.85, -1.9),
    ("placer", "empty"): (0.33, 0.55, 0.61, 0, 0.14, -0.5, -0.41, -0.13, 0.41, -0.82, -0.06),
    ("opponent", "empty"): (0.57, 0.48, 0.98, 0.05, 0.12, -0.33, -0.1, 0.22, 0.7, 1.09, -0.91),
}
# The same for a search that knows neither player's next card, tuned with independent draws.
_BLIND_WEIGHTS: _ByRules = {
    ("placer", "new_base"): (0.41, 1.54, 0.58, 0, 0, 0.12, -0.23, 0, 0, 0, 0),
    ("opponent", "new_base"): (0.32, 1.11, 0.39, 0, 0, -0.12, 0.03, 0, 0, 0, 0),
    ("placer", "empty"): (0.5, 2.35, 0.55, 0, 0, -0.1, 0.1, 0, 0, 0, 0),
    ("opponent", "empty"): (0.63, 0.69, 0.54, 0, 0, -0.19, -0.06, 0, 0, 0, 0),
}

EVALUATION = np.dtype(
    [
        *[(name, "f8") for name in (*Weights._fields, "scale")],
        ("burden_of", "f8", (16,)),  # by card
        ("stakes", "f8", (2 * LARGEST_PACK,)),  # by height
        ("over", "f8", (2 * TOTALS, 16)),  # by a stack's row and a card: see `_chances_over`
    ],
    align=True,
)


@inlined
def estimate(e: Record, p: Record, sides: Sides) -> float:
    """The placer's value, strictly between -1 and 1, by the `EVALUATION` `e`."""
    placer, other, lead = sides
    mine, later, theirs = placer[0] & CARD, placer[0] >> BITS & CARD, other[0] & CARD
    now = then = reply = second = -np.inf
    spread = 0.0
    for s in range(p.stacks):
        row, stake = p.rows[s], e.stakes[np.uint64(p.heights[s])]
        now, then = max(now, e.over[row, mine] * stake), max(then, e.over[row, later] * stake)
        prize = e.over[row, theirs] * stake
        second, reply = max(second, min(reply, prize)), max(reply, prize)
        spread += e.over[row, theirs] - e.over[row, mine]
    cards = lead + e.tempo + e.top_burden * (e.burden_of[mine] - e.burden_of[theirs])
    cards += e.now * now + e.then * then + e.either * max(now, then)
    cards += e.reply * reply * (now == 0) + e.second_reply * second + e.spread * spread
    return float(max(min(cards * e.scale, 0.999), -0.999))


@cache
def evaluations(rules: Rules) -> NDArray[Any]:
    """The usual `EVALUATION` for these rules and the blind one, `[2]`."""
    both = np.zeros(2, EVALUATION)
    for record, weights in zip(both, (_WEIGHTS, _BLIND_WEIGHTS), strict=True):
        _prepare(record, rules, Weights(*weights[rules.caller, rules.after_call]))
    return both


def _prepare(record: Any, rules: Rules, weights: Weights) -> None:
    chances = pack_chances(rules)
    for name, value in weights._asdict().items():
        record[name] = value
    sign = 1 if rules.caller == "placer" else -1
    record["stakes"] = sign * (np.arange(len(record["stakes"])) + weights.extra_stake)
    record["scale"], record["burden_of"] = 1 / (len(rules.pack) + 8), 1
    record["over"] = _chances_over(rules.limit, chances)
    if rules.draws == "deck":
        points = np.arange(VALUES) / MOST_POINTS
        burdens = weights.slope * points + weights.curve * (points - 0.55) ** 2
        record["burden_of"][:VALUES] += burdens - burdens @ chances


def _chances_over(limit: int, chances: NDArray[np.float64]) -> NDArray[np.float64]:
    """The chance that each card takes a stack over, `[2 * TOTALS, 16]`.

    Here a card that is not known is a draw from the whole pack.
    """
    over = np.zeros((2, TOTALS, 16))
    for card, alone in [*enumerate(np.eye(VALUES)), (UNKNOWN, chances)]:
        for half, added in zip(over, (alone, np.convolve(alone, chances)), strict=True):
            half[:, card] = (np.arange(TOTALS)[:, None] + np.arange(len(added)) > limit) @ added
    return over.reshape(-1, 16)
