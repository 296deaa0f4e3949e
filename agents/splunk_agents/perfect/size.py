"""How large a game is, so that one which cannot be solved is refused before the work starts.

Most positions are late ones, in which every card is known. Such a position is an order of the pack,
cut into piles, and the order of the stacks does not matter. So the estimate is

    distinct orders of the pack × ways to choose the piles' sizes × a constant

where the constant allows for the positions with unseen cards. The true number can be a few times
larger or smaller, so the solver also checks the memory as it goes.
"""

import math
from functools import cache

from splunk_env.recall import pack_counts
from splunk_env.rules import Rules
from splunk_env.support.errors import InputError
from splunk_env.support.ram import check_fits, free_memory

MAX_CARDS = 16
"""The compiled position packs a pile into 64 bits, at four bits for a card."""

MAX_POSITIONS = 2**31 - 1
"""Positions are numbered by 32-bit integers."""

_MAX_QUICK_POSITIONS = 10**6
_UNSEEN_CARDS_FACTOR = {"up": 2, "down": 4}  # By `Rules.bases`. These were measured.

# The solver's peak use of memory for each position, which is reached when it saves the table. The
# list of a layer's turns grows with the number of stacks, so each stack adds an allowance.
_BYTES_PER_POSITION = 100
_BYTES_PER_STACK = 15

_DECKS_TO_SUGGEST = ("AAAA22223333", "AAA2223333", "AAA22233")  # The largest comes first.


def estimate_positions(rules: Rules) -> int:
    """Return roughly how many positions the solver has to list."""
    pack_size = len(rules.pack)
    orders = math.factorial(pack_size) // math.prod(map(math.factorial, pack_counts(rules)))

    # Each stock has a card, and so has each stack unless it may be empty. The rest are spare.
    spare_cards = pack_size - 2 - (rules.stacks if rules.after_call == "new_base" else 0)
    pile_sizes = 0
    for on_table in range(spare_cards + 1):
        ways_to_share_stocks = spare_cards - on_table + 1
        pile_sizes += _count_partitions(on_table, rules.stacks) * ways_to_share_stocks
    return orders * pile_sizes * _UNSEEN_CARDS_FACTOR[rules.bases]


def is_quick_to_solve(rules: Rules) -> bool:
    """Whether `rules` have a real pack that takes only seconds to solve, as the mini presets do."""
    is_small_pack = rules.draws == "deck" and len(rules.pack) <= MAX_CARDS
    return is_small_pack and estimate_positions(rules) <= _MAX_QUICK_POSITIONS


def check_small_pack(rules: Rules) -> None:
    """Refuse rules that no amount of memory would let us solve."""
    if rules.draws != "deck":
        raise InputError(
            'with draws = "independent" there are no cards to remember, so the recall view adds '
            'nothing; set draws = "deck", or use the solver of the table view'
        )
    positions = estimate_positions(rules)
    if len(rules.pack) > MAX_CARDS:
        raise InputError(
            f"a pack of {len(rules.pack)} cards has {_about(positions)} positions, and perfect "
            f"play is limited to {MAX_CARDS} cards; {_what_would_fit(rules)}"
        )
    if positions > MAX_POSITIONS:
        raise InputError(
            f"these rules have {_about(positions)} positions, and perfect play is limited to "
            f"{_about(MAX_POSITIONS)}; {_what_would_fit(rules)}"
        )


def check_memory(rules: Rules) -> None:
    """Refuse rules whose solution is not expected to fit in this machine's memory."""
    check_small_pack(rules)
    positions = estimate_positions(rules)
    check_fits(
        f"solving these rules ({_about(positions)} positions)",
        _bytes_needed(positions, rules),
        _what_would_fit(rules),
    )


def check_room(positions: int, rules: Rules) -> None:
    """Stop a search that has already found more positions than could be solved."""
    fix = "use fewer cards, or fewer different values"
    if positions > MAX_POSITIONS // 2:  # The next batch could otherwise overflow the numbers.
        raise InputError(f"there are too many positions, over {positions:,}; {fix}")
    what = f"solving the {positions:,} positions that have been found so far"
    check_fits(what, _bytes_needed(positions, rules), fix)


def _bytes_needed(positions: int, rules: Rules) -> int:
    return positions * (_BYTES_PER_POSITION + _BYTES_PER_STACK * rules.stacks)


def _what_would_fit(rules: Rules) -> str:
    """Suggest the largest of some packs that this machine could solve, played in the same way."""
    free = free_memory()
    for deck in _DECKS_TO_SUGGEST:
        smaller = rules.changed({"deck": deck, "jokers": False, "stacks": 2})
        size = _bytes_needed(estimate_positions(smaller), smaller)
        if size <= free:
            break
    return (
        f'use the preset mini or mini-hidden, or a rules file with deck = "{deck}", stacks = 2 and '
        f"limit = 5, which needs about {max(size / 1e9, 0.1):.1f} GB"
    )


def _about(count: int) -> str:
    """Write an estimate with two significant digits, as in `about 6,600,000` or `about 10^44`."""
    digits = len(str(count))
    if digits > 12:
        return f"about 10^{round(math.log10(count))}"
    return f"about {round(count, 2 - digits):,}"


@cache
def _count_partitions(cards: int, stacks: int) -> int:
    """Return in how many ways `cards` can be shared among stacks whose order does not matter."""
    if cards == 0:
        return 1
    if cards < 0 or stacks == 0:
        return 0
    # Either some stack gets no card, or each of them gets at least one.
    return _count_partitions(cards, stacks - 1) + _count_partitions(cards - stacks, stacks)
