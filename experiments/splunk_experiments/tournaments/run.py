"""Running a tournament from start to finish, and reading a finished one."""

import os
from contextlib import nullcontext
from typing import Any

from splunk_agents.user.file_bot.bot import FileBot
from splunk_env.rules import RulesLike
from splunk_env.support.errors import InputError
from splunk_env.support.outputs import check_writable
from splunk_env.support.progress import Progress
from splunk_env.support.text import PathLike
from splunk_experiments.matches.match import warn_of_unused_limits
from splunk_experiments.runs.arguments import check_path, check_switches
from splunk_experiments.runs.locks import check_unused, claimed, is_unused
from splunk_experiments.runs.workers import Workers
from splunk_experiments.tournaments.entrants import Bots
from splunk_experiments.tournaments.feedback.writing import warn_of_earlier_pages, write_feedback
from splunk_experiments.tournaments.planning import changes_of_field, make_plan
from splunk_experiments.tournaments.playing import play_plan
from splunk_experiments.tournaments.report import report_files
from splunk_experiments.tournaments.results import TournamentResult
from splunk_experiments.tournaments.schedule import Plan, fixtures
from splunk_experiments.tournaments.scoreboard import Scoreboard, check_results_fit
from splunk_experiments.tournaments.settings import Settings, change_of_deals
from splunk_experiments.tournaments.swiss import check_fully_paired, check_swiss
from splunk_experiments.tournaments.tournament_folder import TournamentFolder


def tournament(
    bots: Bots | None = None,
    rules: RulesLike | None = None,
    games: int | None = None,
    seed: int | None = None,
    *,
    out: PathLike | None = None,
    config: PathLike | None = None,
    resume: bool = False,
    workers: int = 1,
    scheduler: str | None = None,
    progress: bool = True,
    feedback: bool = False,
    **changes: Any,
) -> TournamentResult:
    """Play a round robin, a gauntlet or a Swiss tournament among some bots, and rate them.

    Every pairing plays its deals from both seats. If the run is interrupted, the standings so far
    are written to `out`, marked as incomplete.

    A setting that is not given here comes from `config`. Failing that, it comes from the tournament
    that is being resumed, and failing that, it has its default.

    Args:
        bots: A list of bots' names, folders of bots and bot objects, or a dictionary from names to
            bot objects. The path of a `.toml` file by itself is taken as `config`.
        rules: A `Rules`, the name of a preset, or the path of a TOML file. The default is `"open"`.
        games: How many games each pairing plays. It must be even, and the default is 1,000.
        seed: Fixes the deals and the bots' random choices. The default is 0.
        out: A new folder for the results and the report. Without one, nothing is written.
        config: A TOML file whose keys are `bots`, `rules`, `games`, `seed` and those of `changes`.
        resume: Continue the tournament in `out`, and play only the games that it lacks.
        workers: How many local processes play. It does not change the result.
        scheduler: The address of a Dask scheduler, whose workers then play instead.
        progress: Show progress on stderr.
        feedback: Also write `feedback/` in `out`, with a page for each entrant that says how it
            could play better. With `resume`, this works on a finished tournament too.
        **changes: Further settings. `swiss=8` plays eight Swiss rounds in place of a round robin.
            Each round pairs bots of similar rating that have not met, on fresh deals. `gauntlet`
            lists bots that meet all the others, who then do not meet each other. `anchor` names
            the bot that is rated 0, in place of the mean. `view="table"` admits only bots that use
            the table view and keep no notes. `jokers=True` adds two jokers. `move_time`, `memory`
            and `start_time` are the limits of file bots, as in `match`.

    Returns:
        The standings and the other tables.

    Raises:
        InputError: If a setting is not valid, a named bot cannot be loaded, or `out` cannot be
            used. A broken bot file raises nothing, and forfeits its games.
    """
    check_switches(resume=resume, progress=progress, feedback=feedback)
    if feedback and out is None:
        raise InputError("feedback is written in the tournament's folder; give `out`")
    if config is not None:
        check_path("config", config)
    folder = None if out is None else TournamentFolder(check_path("out", out))
    earlier = _earlier_plan(folder, resume)
    if folder:
        check_writable(report_files(folder.path))

    if config is None and (config := _lone_toml_file(bots)):
        bots = None
    changes |= {"bots": bots, "rules": rules, "games": games, "seed": seed}
    given = {name: value for name, value in changes.items() if value is not None}
    settings = _settings(earlier, config, given)

    plan, loaded_bots = make_plan(settings, earlier, earlier.checkpoints if earlier else [])
    if not any(isinstance(bot, FileBot) for bot in loaded_bots.values()):
        warn_of_unused_limits(settings.limits, earlier.settings.limits if earlier else None)
    check_swiss(plan)
    check_results_fit(plan)
    with (
        Workers(workers, scheduler) as pool,
        claimed(folder.path, new=earlier is None) if folder else nullcontext(),
    ):
        if earlier:
            for sentence in changes_of_field(earlier, plan, loaded_bots):
                Progress("tournament", None, "games", progress).say(sentence)
        result = play_plan(plan, loaded_bots, pool, folder, progress)
        if feedback:
            write_feedback(result, progress)
        elif folder:
            warn_of_earlier_pages(folder.path)
        return result


def read_tournament(folder: PathLike) -> TournamentResult:
    """Read the results of a finished tournament. None of its bots is needed.

    Args:
        folder: The folder that `tournament` was given as `out`.

    Returns:
        The same tables that `tournament` returned.

    Raises:
        InputError: If the folder holds no tournament, or an unfinished or damaged one.
    """
    stored = TournamentFolder(check_path("folder", folder))
    plan = stored.read_plan()
    check_fully_paired(plan, stored.path)
    check_results_fit(plan)
    board = Scoreboard(plan)
    for fixture in fixtures(plan.pairings(), plan.settings.games):
        board.add(fixture, stored.load(fixture))
    return board.result(stored.path)


def _earlier_plan(folder: TournamentFolder | None, resume: bool) -> Plan | None:
    """The plan of the tournament that is being resumed, or `None` for a new tournament."""
    if folder is None:
        if resume:
            raise InputError("there is nothing to resume without `out`; give the folder")
        return None
    if not resume:
        check_unused(folder.path)
    # A run that was killed before it wrote anything is resumed by starting it.
    return None if is_unused(folder.path) else folder.read_plan()


def _lone_toml_file(bots: Bots | None) -> PathLike | None:
    """The settings file, if one was given in place of the bots."""
    only = bots[0] if isinstance(bots, list | tuple) and len(bots) == 1 else bots
    if isinstance(only, str | os.PathLike) and str(only).lower().endswith(".toml"):
        return only
    return None


def _settings(earlier: Plan | None, config: PathLike | None, given: dict[str, Any]) -> Settings:
    if earlier is None:
        return Settings().overridden(config, given)
    settings = earlier.settings.overridden(config, given)
    if change := change_of_deals(earlier.settings, settings):
        raise InputError(
            f"cannot resume: the tournament has {change}; leave that out, or start a new one"
        )
    return settings
