"""Asking one bot about the games of several jobs at once.

A call to a network costs about as much for one game as for a hundred, so a bot that plays in many
small jobs should be shown all their games in one batch. But its moves must be the ones that it
would make in each job alone, or a seed would not fix a result. Two things stand in the way:

- A bot draws from a separate generator in each job.
- A network's floats are rounded differently in batches of different sizes.

So games are pooled only for the kinds of bot that this module knows:

| the bot | how it is asked |
| --- | --- |
| a deterministic built-in | once, about all the games |
| a network that scores the actions | once, and again about any job in which two scores nearly tie |
| a `FunctionBot` | once, with the global generators seeded afresh for each job's games |
| any other | separately for each job |
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from splunk_agents.counter import Counter
from splunk_agents.networks.layouts import LAYOUTS
from splunk_agents.networks.policy import Agent, best_legal
from splunk_agents.networks.table_features import to_actions
from splunk_agents.search.td_bot import TdBot
from splunk_agents.solver.bot import Solver
from splunk_agents.user.functions import FunctionBot
from splunk_agents.user.policies import PolicyBot
from splunk_env.bots.baselines import Threshold
from splunk_env.bots.protocol import Actions, Bot
from splunk_env.engine.driver import Driver
from splunk_env.support.arrays import Bytes, Flags, Indices
from splunk_env.view import View

_DETERMINISTIC = (Threshold, Counter, Solver, TdBot)
"""These draw no random numbers, and work out each game's move without regard to the others."""

_ROUNDING_MARGIN = 1000
"""Two scores nearly tie if they differ by at most this many times the precision of their type."""

Scores = NDArray[np.floating[Any]]
"""A network's score for each action in B games, `[B, S + 2]`."""


class Batch(NamedTuple):
    """The games of one job in which a bot is to move, and the bot's generator in that job."""

    games: Indices
    rng: np.random.Generator


class _Choices(NamedTuple):
    """A network's actions in B games, `[B]`, and which of them rounding could have decided."""

    actions: Actions
    is_near_tie: Flags


class PooledBot:
    """A bot object that plays in several jobs on one engine. It must keep no notes.

    Asking it may reseed the global generators, so use it inside `preserved_globals`.
    """

    def __init__(self, bot: Bot) -> None:
        self._bot = bot
        self._may_give_scores = True

    def ask(self, engine: Driver, games: Indices, batches: Sequence[Batch]) -> Bytes:
        """The actions that the bot would choose in each of `batches` alone, joined in order.

        `games` must hold the games of all the batches, in the same order.
        """
        bot = self._bot
        if type(bot) is FunctionBot:
            parts = [(len(batch.games), batch.rng) for batch in batches]
            return bot.act_in_parts(engine.view_of(games, bot.view), parts)
        if len(batches) == 1 or type(bot) in _DETERMINISTIC:
            return engine.ask(bot, games, batches[0].rng)

        choices = _network_choices(bot, engine, games) if self._may_give_scores else None
        if choices is None:
            self._may_give_scores = False
            return np.concatenate([engine.ask(bot, batch.games, batch.rng) for batch in batches])
        return self._settle_near_ties(engine, batches, choices)

    def _settle_near_ties(
        self, engine: Driver, batches: Sequence[Batch], choices: _Choices
    ) -> Bytes:
        """Return the chosen actions, after asking again about each batch that has a near tie."""
        actions = choices.actions.astype(np.int8)
        if not choices.is_near_tie.any():
            return actions
        start = 0
        for batch in batches:
            rows = slice(start, start + len(batch.games))
            if choices.is_near_tie[rows].any():
                actions[rows] = engine.ask(self._bot, batch.games, batch.rng)
            start = rows.stop
        return actions


def _network_choices(bot: Bot, engine: Driver, games: Indices) -> _Choices | None:
    """What `bot` chooses, or `None` unless it is a greedy network that fits the table."""
    if type(bot) is Agent and not bot.explores and bot.rules.stacks == engine.rules.stacks:
        return _agent_choices(bot, engine.view_of(games, bot.view))
    if type(bot) is PolicyBot:
        return _policy_choices(bot, engine.view_of(games, bot.view))
    return None


def _agent_choices(agent: Agent, view: View) -> _Choices:
    inputs, stack_order = LAYOUTS[agent.layout].features(view)
    logits = agent.logits(inputs)
    actions = to_actions(best_legal(logits, view.pending), stack_order)
    return _Choices(actions, _near_ties(logits, view.action_mask))


def _policy_choices(bot: PolicyBot, view: View) -> _Choices | None:
    """The policy's choices, or `None` if it answers with anything but floating-point scores."""
    scores = bot.answer(view)
    is_legal = view.action_mask
    if scores.shape != is_legal.shape or scores.dtype.kind != "f" or np.isnan(scores).any():
        return None
    return _Choices(best_legal(scores, view.pending), _near_ties(scores, is_legal))


def _near_ties(scores: Scores, is_legal: Flags) -> Flags:
    """Say in which games, `[B]`, rounding could change which legal action scores highest."""
    ranked = np.sort(np.where(is_legal, scores, -np.inf), axis=1)
    best = ranked[:, -1]
    runner_up = ranked[:, -2]
    # Networks often compute in float32, whatever type they return.
    precision = max(np.finfo(scores.dtype).eps, np.finfo(np.float32).eps)
    margin = _ROUNDING_MARGIN * precision * np.maximum(np.abs(best), 1)
    with np.errstate(invalid="ignore"):  # Infinite scores give NaN, and count as a near tie.
        is_clear: Flags = best - runner_up > margin
    return ~is_clear
