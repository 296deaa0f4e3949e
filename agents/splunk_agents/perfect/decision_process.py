"""The game against one fixed bot, as a Markov decision process.

The player who faces the bot is the *responder*. Once the bot's policy is known, its moves are just
more chance events, so only the responder has choices to make. A breadth-first search lists every
decision that can be reached from either seat, and asks the bot about its own in large batches.

A bot may treat the stacks differently, for instance by breaking ties towards the first. So, unlike
the solver, this search cannot use the symmetry between them.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from splunk_agents.perfect.index import Numbers, PositionIndex
from splunk_agents.perfect.keys import Keys, count_deals, opening_keys, view_of
from splunk_agents.perfect.outcomes import Outcomes, outcomes_of
from splunk_agents.perfect.size import check_room
from splunk_env.bots.probabilities import probabilities_of
from splunk_env.bots.protocol import Bot, Probabilities, view_of_bot
from splunk_env.rules import Rules
from splunk_env.support.arrays import Bytes, Indices
from splunk_env.support.progress import Progress
from splunk_env.view import View, as_table

RESPONDER, BOT = 0, 1
"""The two values of a key's `player`."""

WON, LOST = -1, -2
"""The numbers of the two ends of a game, for the responder. An array with an entry for each
position has two more at its end, which these select as negative indices."""

_BATCH = 2**15


class Process(NamedTuple):
    """Positions, the choices in each position, and the outcomes of each choice, as flat arrays.

    The responder has one choice for each legal action. A position of the bot's has a single choice,
    which has the outcomes of all the actions that the bot may play.

    Attributes:
        first_choices: `[positions + 1]`. Position p has the choices from `first_choices[p]` up to
            `first_choices[p + 1]`.
        actions: `[choices]`. The responder's action. It means nothing in a position of the bot's.
        first_outcomes: `[choices + 1]`. Where each choice's outcomes begin, in the same way.
        targets: `[outcomes]`. The number of the position that follows, or `WON` or `LOST`.
        probabilities: `[outcomes]`. They sum to 1 for each choice.
    """

    first_choices: Indices
    actions: Bytes
    first_outcomes: Indices
    targets: Numbers
    probabilities: NDArray[np.float64]


class Matchup(NamedTuple):
    """Everything that can happen against one bot.

    Attributes:
        keys: The positions, in the order of their numbers.
        process: The moves between them.
        openings: `[2, openings]`. The positions in which a game can start, for each seat that the
            responder can take.
        opening_probabilities: `[openings]`. How likely each of them is.
    """

    keys: Keys
    process: Process
    openings: Numbers
    opening_probabilities: NDArray[np.float64]


class _Piece(NamedTuple):
    """The part of a `Process` for one batch of positions, with counts in place of the offsets."""

    choice_counts: Bytes
    actions: Bytes
    outcome_counts: Bytes
    targets: Numbers
    probabilities: NDArray[np.float64]


def matchup_with(bot: Bot, rules: Rules, progress: bool) -> Matchup:
    """List every position that can arise when someone plays `bot`."""
    index = PositionIndex()
    opening = opening_keys(rules)
    openings = []
    for first_player in (RESPONDER, BOT):
        opening["player"] = first_player
        openings.append(index.add(opening))
    deals = count_deals(opening, rules)

    pieces = []
    explored = 0
    with Progress("explore", None, "positions", progress) as bar:
        while explored < len(index):
            keys = index.keys[explored : explored + _BATCH]
            pieces.append(_piece_for(keys, bot, rules, index))
            explored += len(keys)
            check_room(len(index), rules)
            bar.update(len(index))
    return Matchup(index.keys, _joined(pieces), np.array(openings), deals / deals.sum())


def _piece_for(keys: Keys, bot: Bot, rules: Rules, index: PositionIndex) -> _Piece:
    """Return the choices in some positions, and add the positions that follow to `index`."""
    # An outcome of the bot's action is weighted by the probability that the bot plays it.
    bot_acts = keys["player"] == BOT
    weights = np.ones((len(keys), rules.num_actions))
    if bot_acts.any():
        weights[bot_acts] = _policy(bot, view_of(keys[bot_acts], rules))
    outcomes = outcomes_of(keys, rules)
    outcomes = outcomes.select(weights[outcomes.parent, outcomes.action] > 0)
    probabilities = outcomes.probability * weights[outcomes.parent, outcomes.action]

    # All the bot's actions in a position are made into one choice, by giving them one label.
    labels = np.where(bot_acts[outcomes.parent], np.int8(0), outcomes.action)
    first_rows = outcomes._replace(action=labels).first_rows()
    return _Piece(
        choice_counts=np.bincount(outcomes.parent[first_rows]).astype(np.int8),
        actions=outcomes.action[first_rows],
        outcome_counts=np.diff(first_rows, append=len(labels)).astype(np.int8),
        targets=_targets(outcomes, keys, index),
        probabilities=probabilities,
    )


def _targets(outcomes: Outcomes, keys: Keys, index: PositionIndex) -> Numbers:
    actor_wins = outcomes.result > 0
    actor_is_responder = keys["player"][outcomes.parent] == RESPONDER
    targets = np.where(actor_wins == actor_is_responder, np.int32(WON), np.int32(LOST))
    targets[outcomes.result == 0] = index.add(outcomes.unfinished_children())
    return targets


def _policy(bot: Bot, view: View) -> Probabilities:
    """Ask the bot about `view`. One that sees only the table is asked once about each table."""
    if view_of_bot(bot) == "recall":
        return probabilities_of(bot, view)
    tables = np.ascontiguousarray(view.to_columns().T)
    as_bytes = tables.view(np.dtype((np.void, tables[0].nbytes))).ravel()
    _, first_games, table_of_game = np.unique(as_bytes, return_index=True, return_inverse=True)
    return probabilities_of(bot, as_table(view)[first_games])[table_of_game]


def _joined(pieces: list[_Piece]) -> Process:
    whole = _Piece(*(np.concatenate(field) for field in zip(*pieces, strict=True)))
    return Process(
        first_choices=np.cumulative_sum(whole.choice_counts, dtype=np.intp, include_initial=True),
        actions=whole.actions,
        first_outcomes=np.cumulative_sum(whole.outcome_counts, dtype=np.intp, include_initial=True),
        targets=whole.targets,
        probabilities=whole.probabilities,
    )
