"""A match between two bots, in which every deal is played twice with the seats swapped."""

import warnings
from collections.abc import Iterator
from dataclasses import replace

from splunk_agents.judges import SolverJudge
from splunk_agents.names import BotLike, load_bot
from splunk_agents.solver.cache import solution
from splunk_agents.user.file_bot.bot import FileBot
from splunk_agents.user.file_bot.forking import forking_hosts
from splunk_agents.user.file_bot.limits import Limits, limits_of
from splunk_env.bots.protocol import Bot, name_of
from splunk_env.deals import LARGEST_NUMBER, check_seed
from splunk_env.records import Record, check_replaceable, write_records
from splunk_env.rules import Rules, RulesLike, as_rules
from splunk_env.support.errors import InputError, check_integer, located, shown
from splunk_env.support.progress import Progress
from splunk_env.support.text import PathLike
from splunk_experiments.matches.jobs import play_all, run_jobs
from splunk_experiments.matches.loop import Job, blocks
from splunk_experiments.matches.submissions import refuse_folder_of_bots
from splunk_experiments.matches.tally import MatchResult, Tally
from splunk_experiments.matches.trials import barring_fault, trial_job
from splunk_experiments.runs.arguments import check_path, check_switches
from splunk_experiments.runs.workers import Workers
from splunk_experiments.stats.sprt import Sprt

__all__ = ["MatchResult", "check_games", "match", "warn_of_unused_limits"]

_FIRST_SPRT_BLOCK = 128  # Blocks grow from this size, so that a quick decision wastes few games.


def match(
    a: BotLike,
    b: BotLike,
    rules: RulesLike = "open",
    games: int = 10_000,
    seed: int = 0,
    *,
    records: PathLike | None = None,
    force: bool = False,
    sprt: Sprt | bool = False,
    luck_adjusted: bool = False,
    workers: int = 1,
    scheduler: str | None = None,
    move_time: float = Limits.move_time,
    memory: float | str = Limits.memory,
    start_time: float = Limits.start_time,
    backend: str = "numba",
    progress: bool = True,
) -> MatchResult:
    """Play two bots against each other, and measure the first one's score.

    Every deal is played twice, with the seats swapped, which cancels much of the luck.

    Args:
        a: The first bot: an object, or any name that `load_bot` accepts.
        b: Its opponent.
        rules: A `Rules`, the name of a preset, or the path of a TOML file.
        games: How many games to play. It must be even. With `sprt`, it is the most to play.
        seed: Fixes the deals and the bots' random choices.
        records: A file to write every game to. Earlier records in it are replaced.
        force: Replace `records` even if it is read-only, holds a person's game, or holds
            something other than records.
        sprt: A sequential test that stops the match as soon as it can decide, or `True` for the
            default test.
        luck_adjusted: Take the luck of the cards, as the solver values it, out of the score.
        workers: How many local processes play. It does not change the result.
        scheduler: The address of a Dask scheduler, whose workers then play instead.
        move_time: The seconds that a file bot has for one decision.
        memory: The memory that a file bot may use, in gigabytes or as text such as `"500MB"`.
        start_time: The seconds that a file bot has to be imported.
        backend: The engine's back end, `"numba"` or `"numpy"`. It does not change the result.
        progress: Show progress on stderr.

    Returns:
        The first bot's score with its 95% interval, and the counts behind it.

    Raises:
        InputError: If an argument is not valid, or a bot object plays an illegal action.
    """
    rules = as_rules(rules)
    seed = check_seed(seed)
    games = check_games(games)
    test = _sequential_test(sprt)
    limits = limits_of(move_time, memory, start_time)
    check_switches(force=force, luck_adjusted=luck_adjusted, progress=progress)
    if records is not None:
        check_replaceable(check_path("records", records), force=force)
    elif force:
        warnings.warn("force has no effect, since no records are written", stacklevel=2)
    for name in (a, b):
        refuse_folder_of_bots(name, "name one of them, or enter them all in `splunk tournament`")
    bot_a = load_bot(a, rules)
    bot_b = load_bot(b, rules)
    if not isinstance(bot_a, FileBot) and not isinstance(bot_b, FileBot):
        warn_of_unused_limits(limits)
    if luck_adjusted:
        if test:
            raise InputError("a sequential test cannot be luck-adjusted; leave out one of the two")
        with located("luck is measured by the solver"):
            solution(rules, progress=progress)  # Solve once here, rather than in every worker.

    tally = Tally(test, luck_adjusted)
    with (
        forking_hosts(),
        Workers(workers, scheduler) as pool,
        Progress("match", games, "games", progress) as bar,
    ):
        whole_match = Job(
            rules,
            seed,
            deals=range(games // 2),
            bots=(
                after_trial(bot_a, limits, rules, seed, backend, pool),
                after_trial(bot_b, limits, rules, seed, backend, pool),
            ),
            names=(name_of(bot_a), name_of(bot_b)),
            recorded=records is not None,
            luck_judge=SolverJudge() if luck_adjusted else None,
            backend=backend,
        )
        played = _play(whole_match, tally, pool, bar)
        if records is None:
            list(played)  # There are no records to collect, but this makes the generator play.
        else:
            write_records(records, played, force=force)

    result = tally.result(whole_match.names, rules, seed)
    if records is not None and result.double_forfeits:
        warnings.warn(f"{records} holds no games, since neither bot could play", stacklevel=2)
    return result


def check_games(games: int, name: str = "games") -> int:
    """`games` as a positive, even integer. `name` is what an error message calls it."""
    games = check_integer(name, games, 2, LARGEST_NUMBER)
    if games % 2:
        raise InputError(f"{name} must be even, as each deal is played twice; try {games + 1}")
    return games


def warn_of_unused_limits(limits: Limits, before: Limits | None = None) -> None:
    """Say that no file bot plays, if the user has changed any of `limits` from what it was."""
    unchanged = vars(before or Limits())
    changed = [name for name, value in vars(limits).items() if value != unchanged[name]]
    if changed:
        warnings.warn(
            f"setting {' and '.join(changed)} has no effect: limits apply only to .py files and "
            "saved models, and none is playing",
            stacklevel=3,
        )


def _sequential_test(sprt: Sprt | bool) -> Sprt | None:
    if isinstance(sprt, Sprt):
        return sprt
    if not isinstance(sprt, bool):
        raise InputError(f"sprt must be True or a test such as Sprt(elo1=20), not {shown(sprt)}")
    return Sprt() if sprt else None


def after_trial(
    bot: Bot, limits: Limits, rules: Rules, seed: int, backend: str, pool: Workers
) -> Bot:
    """Give a file bot its limits and its trial. Any other bot is returned as it is."""
    if not isinstance(bot, FileBot):
        return bot
    limited = replace(bot, limits=limits)
    [(_, trial)] = run_jobs([trial_job(limited, rules, seed, backend)], pool)
    return replace(limited, barred=barring_fault(trial))


def _play(whole_match: Job, tally: Tally, pool: Workers, bar: Progress) -> Iterator[Record]:
    """Play a match block by block into `tally`, and yield its records if it is recorded."""
    first_block = _FIRST_SPRT_BLOCK if tally.test else None
    jobs = (
        job
        for block in blocks(len(whole_match.deals), first_block)
        for job in replace(whole_match, deals=block).legs()
    )
    # The legs come back in order, so a sequential test stops at the same deal on any workers.
    legs = (leg for _, leg in play_all(jobs, pool, bar))
    for first in legs:
        second = next(legs)
        deals = tally.add(first, second)
        for both_games in zip(first.records[:deals], second.records[:deals], strict=True):
            yield from both_games
        if tally.test_is_over:
            return
