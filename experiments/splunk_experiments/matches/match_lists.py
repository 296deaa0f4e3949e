"""Playing a list of matches together, which is faster than playing them one after another."""

from collections.abc import Sequence
from dataclasses import replace

from splunk_agents.names import BotLike, load_bot
from splunk_agents.user.file_bot.forking import forking_hosts
from splunk_agents.user.file_bot.limits import Limits
from splunk_env.bots.protocol import Bot, name_of
from splunk_env.deals import check_seed
from splunk_env.rules import Rules, RulesLike, as_rules
from splunk_env.support.progress import Progress
from splunk_experiments.matches.jobs import play_in_groups
from splunk_experiments.matches.loop import Job, blocks
from splunk_experiments.matches.match import after_trial, check_games
from splunk_experiments.matches.tally import MatchResult, Tally
from splunk_experiments.runs.workers import Workers


def play_matches(
    pairs: Sequence[tuple[BotLike, BotLike]],
    rules: RulesLike,
    games: int,
    seed: int,
    *,
    workers: int = 1,
    progress: bool = False,
) -> list[MatchResult]:
    """Return what `match(a, b, rules, games, seed)` would for each pair `(a, b)`.

    A bot that is in several pairs sees their games in one batch where `pooling` allows it. For
    that, give the same object or the same name each time.
    """
    rules = as_rules(rules)
    seed = check_seed(seed)
    games = check_games(games)
    total_games = games * len(pairs)
    with (
        forking_hosts(),
        Workers(workers) as pool,
        Progress("matches", total_games, "games", progress) as bar,
    ):
        whole_matches = [
            Job(rules, seed, range(games // 2), bots, (name_of(bots[0]), name_of(bots[1])))
            for bots in _loaded_pairs(pairs, rules, seed, pool)
        ]
        legs_by_match = [
            [replace(whole_match, deals=block).legs() for block in blocks(games // 2)]
            for whole_match in whole_matches
        ]
        jobs = [job for legs in legs_by_match for both_jobs in legs for job in both_jobs]
        # Jobs are told apart by identity, since a bot need not be hashable.
        played = {id(job): leg for job, leg in play_in_groups(jobs, pool, bar)}

    results = []
    for whole_match, legs in zip(whole_matches, legs_by_match, strict=True):
        tally = Tally(test=None, luck_adjusted=False)
        for first, second in legs:
            tally.add(played[id(first)], played[id(second)])
        results.append(tally.result(whole_match.names, rules, seed))
    return results


def _loaded_pairs(
    pairs: Sequence[tuple[BotLike, BotLike]], rules: Rules, seed: int, pool: Workers
) -> list[tuple[Bot, Bot]]:
    """The bots of each pair. A name or an object that comes up again is loaded only once."""
    loaded: dict[str | int, Bot] = {}

    def load(bot: BotLike) -> Bot:
        key = bot if isinstance(bot, str) else id(bot)
        if key not in loaded:
            loaded[key] = after_trial(load_bot(bot, rules), Limits(), rules, seed, "numba", pool)
        return loaded[key]

    return [(load(a), load(b)) for a, b in pairs]
