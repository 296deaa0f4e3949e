"""Playing one agent against the opponents that score it, in the quickest way for each of them."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain

from splunk_agents.search.bot import Search
from splunk_agents.search.td_bot import TdBot
from splunk_env.bots.protocol import Bot, name_of
from splunk_env.rules import Rules
from splunk_experiments.matches.groups import MAX_GROUP_GAMES, in_groups
from splunk_experiments.matches.loop import Job, Leg, blocks, play_group
from splunk_experiments.matches.tally import Tally
from splunk_experiments.stats.scores import Estimate
from splunk_experiments.training.threads import Threads

Scores = dict[str, Estimate]
"""The agent's score against each opponent, by name."""


def play_opponents(
    agent: Bot, opponents: Mapping[str, Bot], rules: Rules, games: int, seed: int, threads: Threads
) -> Scores:
    """Play `games` games against each of `opponents`, none of which may be a file bot."""
    searchers = {name: bot for name, bot in opponents.items() if isinstance(bot, Search | TdBot)}
    if not isinstance(agent, TdBot) or not searchers:
        return _play_matches(agent, opponents, rules, games, seed, threads)

    from splunk_experiments.training.td.duels import duel  # This loads Numba.

    def play_duels() -> Scores:
        return {
            name: duel(agent, bot, rules, games, seed, threads) for name, bot in searchers.items()
        }

    others = {name: bot for name, bot in opponents.items() if name not in searchers}
    play_others = partial(_play_matches, agent, others, rules, games, seed, threads)
    # The duels come first, since a helper that has played the other games can still join them.
    parts: list[Callable[[], Scores]] = [play_duels, play_others]
    duel_scores, other_scores = threads.map(lambda play: play(), parts)
    scores = duel_scores | other_scores
    return {name: scores[name] for name in opponents}


def _play_matches(
    agent: Bot, opponents: Mapping[str, Bot], rules: Rules, games: int, seed: int, threads: Threads
) -> Scores:
    """Return the score that `match` gives against each opponent.

    The matches are stepped together, so that the agent decides for all of them in one call.
    """
    legs_by_opponent = {}
    for name, bot in opponents.items():
        whole = Job(rules, seed, range(games // 2), (agent, bot), (name_of(agent), name_of(bot)))
        legs_by_opponent[name] = [replace(whole, deals=each).legs() for each in blocks(games // 2)]

    played: dict[int, Leg] = {}  # The keys are the jobs' `id`s, since a bot need not be hashable.
    jobs = chain.from_iterable(chain.from_iterable(legs_by_opponent.values()))
    for group in in_groups(jobs, MAX_GROUP_GAMES):
        legs = play_group(group, report=lambda _: threads.check_not_stopping())
        played.update(zip(map(id, group), legs, strict=True))

    scores = {}
    for name, both_legs in legs_by_opponent.items():
        tally = Tally(test=None, luck_adjusted=False)
        for first, second in both_legs:
            tally.add(played[id(first)], played[id(second)])
        result = tally.result((name_of(agent), name), rules, seed)
        scores[name] = Estimate(result.score, result.interval)
    return scores
