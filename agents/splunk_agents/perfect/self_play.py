"""How often perfect play wins, draws and loses, found by playing every deal at once.

A position stands for all the deals that agree with the cards shown so far, and it splits when
another card is shown. Once it stands for a single deal, its margin is that deal's result.

A game can also circle while some cards stay unseen. The bot `perfect` is deterministic, so a game
that repeats a position goes on for ever, which is a draw. Brent's method finds such cycles: each
game remembers one earlier position, and replaces it whenever the number of steps reaches a power of
two.
"""

from itertools import count
from typing import NamedTuple

from splunk_agents.perfect.keys import count_deals, opening_keys
from splunk_agents.perfect.minimax import Table
from splunk_agents.perfect.outcomes import outcomes_of
from splunk_agents.perfect.scores import margin_of


class DealCounts(NamedTuple):
    """In how many distinct deals the first player wins, plays for ever, and loses."""

    wins: int
    draws: int
    losses: int


def count_results(table: Table) -> DealCounts:
    """Play the best action on both sides of every deal, with ties going to the lowest action."""
    rules = table.rules
    keys = opening_keys(rules)
    remembered = keys
    wins = draws = losses = 0
    for step in count(1):
        scores = table.action_scores(keys)
        is_settled = count_deals(keys, rules) == 1
        first_players_margin = margin_of(scores.max(axis=1)) * (1 - 2 * keys["player"])
        wins += int((first_players_margin[is_settled] > 0).sum())
        draws += int((first_players_margin[is_settled] == 0).sum())
        losses += int((first_players_margin[is_settled] < 0).sum())

        outcomes = outcomes_of(keys, rules)
        is_played = outcomes.action == scores.argmax(axis=1)[outcomes.parent]
        outcomes = outcomes.select(is_played & ~is_settled[outcomes.parent])
        deals = count_deals(outcomes.child, rules)

        actors = keys["player"][outcomes.parent]
        first_players_result = outcomes.result * (1 - 2 * actors)
        remembered = remembered[outcomes.parent]
        is_repeated = outcomes.child == remembered
        wins += int(deals[first_players_result > 0].sum())
        losses += int(deals[first_players_result < 0].sum())
        draws += int(deals[is_repeated].sum())

        goes_on = (outcomes.result == 0) & ~is_repeated
        if not goes_on.any():
            break
        keys = outcomes.child[goes_on]
        remembered = keys if step.bit_count() == 1 else remembered[goes_on]
    return DealCounts(wins, draws, losses)
